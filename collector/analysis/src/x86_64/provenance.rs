//! Traces a register's value back through the instructions that must have run just before a frame's own.

use super::registers::{Registers, SP, dwarf_number};
use super::{MAX_INSTRUCTION_SIZE, decode, disassembly};
use crate::process::Process;
use crate::unwind::MachineFrame;
use gimli::{Register, X86_64};
use iced_x86::{FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind};
use lastgasp_snapshot::Memory;

/// The registers that pass a call's first integers and pointers.
pub const ARGUMENTS: [Register; 6] = [X86_64::RDI, X86_64::RSI, X86_64::RDX, X86_64::RCX, X86_64::R8, X86_64::R9];

const MAX_FUNCTION_SIZE: u64 = 256 << 10;
const MAX_STEPS: usize = 48;

/// A register as it was before one instruction of a [`Trace`].
#[derive(Clone, Copy)]
pub struct Held {
    pub register: Register,
    step: usize,
}

#[derive(Clone, Copy)]
pub struct MemoryOperand {
    pub base: Option<Held>,
    pub index: Option<Held>,
    pub displacement: u64,
    pub size: u64,
}

#[derive(Clone, Copy)]
pub enum Source {
    Register(Held),
    Load(MemoryOperand),
    /// The address itself, as a sum.
    Sum(MemoryOperand),
}

/// Code that can only have been entered at its start, and that ends with the frame's instruction.
pub struct Trace {
    steps: Vec<Instruction>,
    registers: Registers,
}

impl Trace {
    pub fn of(process: &Process, frame: &MachineFrame) -> Option<Self> {
        let address = frame.code_address();
        let function = disassembly::function_at(process, address)?;
        let size = Some(function.end - function.start).filter(|&size| size <= MAX_FUNCTION_SIZE)?;
        let code = process.some_bytes(function.start, size as usize);
        let nearby = address.saturating_sub((MAX_STEPS * MAX_INSTRUCTION_SIZE) as u64)..=address;
        let (mut steps, mut joins) = (Vec::new(), Vec::new());
        for instruction in decode(&code, function.start) {
            steps.extend(nearby.contains(&instruction.ip()).then_some(instruction));
            joins.extend(Some(instruction.near_branch_target()).filter(|target| nearby.contains(target)));
        }
        let last = steps.last()?;
        if frame.address != if frame.is_interrupted() { last.ip() } else { last.next_ip() } {
            return None;
        }
        let falls_through = |step: &Instruction| {
            use FlowControl::{Call, ConditionalBranch, IndirectCall, Next};
            matches!(step.flow_control(), Next | ConditionalBranch | Call | IndirectCall)
                && !joins.contains(&step.next_ip())
        };
        let before = steps.iter().rev().skip(1).take(MAX_STEPS).take_while(|step| falls_through(step)).count();
        Some(Self { steps: steps.split_off(steps.len() - 1 - before), registers: frame.registers })
    }

    /// A register as the frame's instruction found it.
    pub fn last(&self, register: Register) -> Held {
        Held { register, step: self.steps.len() - 1 }
    }

    pub fn is_last(&self, held: Held) -> bool {
        held.step == self.steps.len() - 1
    }

    pub fn address_of(&self, held: Held) -> u64 {
        self.steps[held.step].ip()
    }

    /// Known if nothing has changed it since.
    pub fn value(&self, held: Held) -> Option<u64> {
        let since = &self.steps[held.step..self.steps.len() - 1];
        self.registers.get(held.register).filter(|_| !since.iter().any(|step| writes(step, held.register)))
    }

    /// The memory operand of the frame's instruction that has these registers.
    pub fn access(&self, used: &iced_x86::UsedMemory) -> Option<MemoryOperand> {
        let held = |register| dwarf_number(register).map(|register| self.last(register));
        let (base, index, displacement) = (held(used.base()), held(used.index()), used.displacement());
        is_flat(used.segment()).then_some(MemoryOperand { base, index, displacement, size: 0 })
    }

    /// Where the frame's instruction, a call or jump, takes its target from.
    pub fn branch_target(&self) -> Option<Source> {
        let last = self.steps.last()?;
        self.operand(self.steps.len() - 1, 0).filter(|_| last.is_call_near_indirect() || last.is_jmp_near_indirect())
    }

    pub fn divisor(&self) -> Option<Source> {
        let divides = matches!(self.steps.last()?.mnemonic(), Mnemonic::Div | Mnemonic::Idiv);
        self.operand(self.steps.len() - 1, 0).filter(|_| divides)
    }

    /// Another register that it was copied to, and that still has the same value.
    pub fn copy_of(&self, held: Held) -> Option<Held> {
        let mut unchanged = (0..held.step).rev().take_while(|&step| !writes(&self.steps[step], held.register));
        unchanged.find_map(|step| {
            let (copy, since) = (&self.steps[step], &self.steps[step + 1..held.step]);
            let is_copy = copy.mnemonic() == Mnemonic::Mov
                && copy.op1_register().size() == 8
                && dwarf_number(copy.op1_register()) == Some(held.register);
            let register = dwarf_number(copy.op0_register()).filter(|_| is_copy)?;
            (!since.iter().any(|step| writes(step, register))).then_some(Held { register, ..held })
        })
    }

    /// What the last instruction that set the register made it from.
    pub fn source(&self, held: Held) -> Option<Source> {
        let step = self.steps[..held.step].iter().rposition(|step| writes(step, held.register))?;
        let instruction = &self.steps[step];
        let destination = instruction.op0_register();
        if dwarf_number(destination) != Some(held.register) || destination.size() < 4 {
            return None;
        }
        let sum = MemoryOperand { base: Some(Held { step, ..held }), index: None, displacement: 0, size: 0 };
        match (instruction.mnemonic(), self.operand(step, 1)) {
            (Mnemonic::Mov | Mnemonic::Movsxd | Mnemonic::Movsx | Mnemonic::Movzx, source) => source,
            (Mnemonic::Lea, Some(Source::Load(address))) => Some(Source::Sum(address)),
            (Mnemonic::Add, Some(Source::Register(other))) => {
                Some(Source::Sum(MemoryOperand { index: Some(other), ..sum }))
            }
            (Mnemonic::Add, None) => {
                Some(Source::Sum(MemoryOperand { displacement: instruction.try_immediate(1).ok()?, ..sum }))
            }
            _ => None,
        }
    }

    fn operand(&self, step: usize, number: u32) -> Option<Source> {
        let instruction = &self.steps[step];
        let held = |register| dwarf_number(register).map(|register| Held { register, step });
        match instruction.op_kind(number) {
            OpKind::Register => held(instruction.op_register(number)).map(Source::Register),
            OpKind::Memory if is_flat(instruction.memory_segment()) => Some(Source::Load(MemoryOperand {
                base: held(instruction.memory_base()),
                index: held(instruction.memory_index()),
                displacement: instruction.memory_displacement64(),
                size: instruction.memory_size().size() as u64,
            })),
            _ => None,
        }
    }
}

fn is_flat(segment: iced_x86::Register) -> bool {
    !matches!(segment, iced_x86::Register::FS | iced_x86::Register::GS)
}

fn writes(instruction: &Instruction, register: Register) -> bool {
    if instruction.mnemonic() == Mnemonic::Call {
        return register != SP && !super::is_preserved(register);
    }
    InstructionInfoFactory::new().info(instruction).used_registers().iter().any(|used| {
        !matches!(used.access(), OpAccess::Read | OpAccess::CondRead)
            && dwarf_number(used.register().full_register()) == Some(register)
    })
}
