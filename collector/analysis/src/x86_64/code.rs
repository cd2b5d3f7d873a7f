//! What a function's instructions show where debug info is missing: arguments, and a likeness that survives relinking.

use super::decode;
use super::disassembly::function_at;
use super::registers::dwarf_number;
use crate::process::Process;
use crate::unwind::MachineFrame;
use foldhash::HashMap;
use iced_x86::{FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};
use lastgasp_snapshot::Memory;

const MAX_FUNCTION: u64 = 64 << 10;
pub const ARGUMENTS: [Register; 6] =
    [Register::RDI, Register::RSI, Register::RDX, Register::RCX, Register::R8, Register::R9];
pub const PRESERVED: [Register; 6] =
    [Register::RBX, Register::RBP, Register::R12, Register::R13, Register::R14, Register::R15];

/// The instructions of the function around `address`, and how many of them end at or before it.
pub fn function_around(process: &Process, address: u64) -> Option<(Vec<Instruction>, usize)> {
    let range = function_at(process, address).filter(|range| address - range.start < MAX_FUNCTION)?;
    let code = process.some_bytes(range.start, (range.end - range.start).min(MAX_FUNCTION) as usize);
    let instructions: Vec<_> = decode(&code, range.start).collect();
    let before = instructions.partition_point(|instruction| instruction.next_ip() <= address);
    (before < instructions.len()).then_some((instructions, before))
}

/// The instructions around `address` without the addresses in them, which move whenever other code changes.
pub fn likeness(process: &Process, address: u64) -> Option<String> {
    const REACH: usize = 24;
    let (instructions, before) = function_around(process, address)?;
    let near = &instructions[before.saturating_sub(REACH)..instructions.len().min(before + REACH)];
    let small = |number: u64| if (number as i64).unsigned_abs() < 4096 { number } else { 0 };
    let shapes = near.iter().map(|it| {
        let offset = if it.is_ip_rel_memory_operand() { 0 } else { small(it.memory_displacement64()) };
        let constant = (0..it.op_count()).find_map(|operand| it.try_immediate(operand).ok()).map(small);
        // A constant argument may be a line number.
        let constant = constant.filter(|_| it.mnemonic() != Mnemonic::Mov || it.op0_kind() != OpKind::Register);
        let offset = it.op_kinds().any(|kind| kind == OpKind::Memory).then_some(offset);
        (it.mnemonic(), it.op0_register(), offset, constant)
    });
    Some(format!("{before} {:?}", shapes.collect::<Vec<_>>()))
}

pub fn writes(instruction: &Instruction) -> Vec<Register> {
    let mut factory = InstructionInfoFactory::new();
    let used = factory.info(instruction).used_registers().iter();
    used.filter(|used| !matches!(used.access(), OpAccess::Read | OpAccess::CondRead))
        .map(|used| used.register().full_register())
        .collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Constant(u64),
    /// What this register held when the function was entered.
    Entry(Register),
}

/// An argument of a call in progress: a constant in the caller, or a copy in a register that calls preserve.
pub fn argument(process: &Process, caller: &MachineFrame, callee: &MachineFrame, number: usize) -> Option<u64> {
    let passed = *ARGUMENTS.get(number)?;
    let kept_by = |frame: &MachineFrame, values: &HashMap<Register, Value>, wanted: Value| {
        let keeper = PRESERVED.iter().find(|register| values.get(register) == Some(&wanted))?;
        frame.registers.get(dwarf_number(*keeper)?)
    };
    let at_call = values_before(process, caller.code_address()).unwrap_or_default();
    match at_call.get(&passed) {
        Some(Value::Constant(constant)) => Some(*constant),
        entry => entry
            .and_then(|&entry| kept_by(caller, &at_call, entry))
            .or_else(|| kept_by(callee, &values_before(process, callee.code_address())?, Value::Entry(passed))),
    }
}

/// An argument of the call that returns to `end`, if it is a constant.
pub fn constant_argument(process: &Process, end: u64, number: usize) -> Option<u64> {
    match values_before(process, end.wrapping_sub(1))?.get(ARGUMENTS.get(number)?)? {
        Value::Constant(constant) => Some(*constant),
        Value::Entry(_) => None,
    }
}

/// The argument of the first call in the function at `start`, which keeps it in a register to try that call again.
pub fn retried_argument(process: &Process, start: u64, frame: &MachineFrame) -> Option<u64> {
    let (instructions, _) = function_around(process, start)?;
    let before_call = instructions.iter().take_while(|step| step.mnemonic() != Mnemonic::Call);
    let passes =
        before_call.filter(|step| step.mnemonic() == Mnemonic::Mov && step.op0_register() == ARGUMENTS[0]).last()?;
    frame.registers.get(dwarf_number(Some(passes.op1_register()).filter(|kept| PRESERVED.contains(kept))?)?)
}

/// The places outside the function at `address` to which it jumps directly.
pub fn jumps_out_of(process: &Process, address: u64) -> Vec<u64> {
    let (instructions, _) = function_around(process, address).unwrap_or_default();
    let inside = instructions.first().map_or(0, Instruction::ip)..instructions.last().map_or(0, Instruction::next_ip);
    let jumps = instructions.iter().filter(|step| step.is_jmp_short_or_near() || step.is_jcc_short_or_near());
    jumps.map(Instruction::near_branch_target).filter(|target| !inside.contains(target)).collect()
}

/// What is known of the registers on the straight path that leads to `address`.
fn values_before(process: &Process, address: u64) -> Option<HashMap<Register, Value>> {
    let (instructions, before) = function_around(process, address)?;
    let joins: Vec<_> = instructions
        .iter()
        .filter(|it| !it.is_call_near())
        .map(Instruction::near_branch_target)
        .filter(|&target| target != 0)
        .collect();
    let mut values: HashMap<_, _> = ARGUMENTS.into_iter().map(|register| (register, Value::Entry(register))).collect();
    for instruction in &instructions[..before] {
        let value = match (instruction.mnemonic(), instruction.op0_kind(), instruction.op1_kind()) {
            (Mnemonic::Lea, ..) if instruction.is_ip_rel_memory_operand() => {
                Some(Value::Constant(instruction.ip_rel_memory_address()))
            }
            (Mnemonic::Mov, OpKind::Register, OpKind::Register) => values.get(&instruction.op1_register()).copied(),
            (Mnemonic::Mov, OpKind::Register, _) => instruction.try_immediate(1).ok().map(Value::Constant),
            _ => None,
        };
        let written = writes(instruction);
        values.retain(|register, _| !written.contains(register));
        values.extend(value.map(|value| (instruction.op0_register().full_register(), value)));
        match instruction.flow_control() {
            // Compilers merge calls that differ only in their arguments.
            _ if joins.contains(&instruction.next_ip()) => values.clear(),
            FlowControl::Call | FlowControl::IndirectCall => values.retain(|register, _| PRESERVED.contains(register)),
            FlowControl::Next | FlowControl::ConditionalBranch => {}
            _ => values.clear(),
        }
    }
    Some(values)
}

/// The address in memory that an interrupted frame's instruction loads from.
pub fn address_read(process: &Process, frame: &MachineFrame) -> Option<u64> {
    let instruction = super::instruction_at(process, frame.address).filter(|it| it.op1_kind() == OpKind::Memory)?;
    let value = |register: Register| {
        if register.is_segment_register() { Some(0) } else { frame.registers.get(dwarf_number(register)?) }
    };
    instruction.virtual_address(1, 0, |register, _, _| value(register))
}
