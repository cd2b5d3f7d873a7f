//! Recovers the arguments of a call from the instructions that lead to it.

use super::function::function_around;
use crate::arch::{Instruction, Operand, Operation};
use crate::process::{MachineFrame, Process};
use foldhash::HashMap;
use gimli::Register;

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Constant(u64),
    /// What this register held when the function was entered.
    Entry(Register),
}

/// An argument of a call in progress: a constant in the caller, or a copy in a register that calls preserve.
pub fn argument(process: &Process, caller: &MachineFrame, callee: &MachineFrame, number: usize) -> Option<u64> {
    let abi = process.arch().abi();
    let passed = *abi.arguments.get(number)?;
    let kept_by = |frame: &MachineFrame, values: &HashMap<Register, Value>, wanted: Value| {
        frame.registers.get(*abi.preserved.iter().find(|register| values.get(register) == Some(&wanted))?)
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
    match values_before(process, end.wrapping_sub(1))?.get(process.arch().abi().arguments.get(number)?)? {
        Value::Constant(constant) => Some(*constant),
        Value::Entry(_) => None,
    }
}

/// The argument of the first call in the function at `start`, which keeps it in a register to try that call again.
pub fn retried_argument(process: &Process, start: u64, frame: &MachineFrame) -> Option<u64> {
    let ((instructions, _), abi) = (function_around(process, start)?, process.arch().abi());
    let passed = instructions.iter().take_while(|step| !step.is_call()).filter_map(|step| match step.operation {
        Operation::Copy { to, from } if to.register(8) == Some(abi.arguments[0]) => Some(from),
        _ => None,
    });
    frame.registers.get(passed.last()?.register(8).filter(|kept| abi.preserved.contains(kept))?)
}

/// What is known of the registers on the straight path that leads to `address`.
fn values_before(process: &Process, address: u64) -> Option<HashMap<Register, Value>> {
    let (instructions, before) = function_around(process, address)?;
    let joins: Vec<_> = instructions.iter().filter_map(Instruction::jump_target).collect();
    let arguments = process.arch().abi().arguments.iter();
    let mut values: HashMap<_, _> = arguments.map(|&register| (register, Value::Entry(register))).collect();
    for instruction in &instructions[..before] {
        let (to, value) = match instruction.operation {
            Operation::Address { to, of } => (to, of.constant_address().map(Value::Constant)),
            Operation::Copy { to, from: Operand::Constant(constant) } => (to, Some(Value::Constant(constant))),
            Operation::Copy { to, from } => (to, from.register(8).and_then(|from| values.get(&from).copied())),
            _ => (Operand::Other, None),
        };
        values.retain(|&register, _| !instruction.writes(register));
        values.extend(to.register(1).zip(value));
        // Compilers merge calls that differ only in their arguments.
        if joins.contains(&instruction.end) || !instruction.falls_through() {
            values.clear();
        }
    }
    Some(values)
}
