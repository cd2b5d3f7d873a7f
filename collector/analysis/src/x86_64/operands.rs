//! What the faulting instruction and its operands show of the cause.

use super::code::function_around;
use super::fault::{is_canonical, is_misaligned_vector};
use super::{Fault, Registers, Source, Trace, instruction_at};
use crate::process::Process;
use crate::unwind::MachineFrame;
use iced_x86::{Mnemonic, OpKind, Register};
use lastgasp_report::FoundBy;
use lastgasp_snapshot::Memory;
use lastgasp_snapshot::cpu::x86_64::GENERAL_NAMES;

/// An address as a start and a distance from it.
#[derive(Clone, Copy)]
pub struct Indexing {
    pub start: u64,
    pub index: u64,
    pub scale: u64,
}

pub enum Division {
    ByZero,
    /// The quotient does not fit, as with `INT_MIN / -1`.
    Overflow,
    Unknown,
}

impl Fault {
    /// Such as `pinsrq`.
    pub fn mnemonic(&self) -> Option<String> {
        self.instruction
            .filter(|instruction| !instruction.is_invalid())
            .map(|instruction| format!("{:?}", instruction.mnemonic()).to_lowercase())
    }

    fn is_one_of(&self, mnemonics: &[Mnemonic]) -> bool {
        self.instruction.is_some_and(|instruction| mnemonics.contains(&instruction.mnemonic()))
    }

    /// Whether the instruction exists only to stop the program.
    pub fn is_trap(&self) -> bool {
        self.is_one_of(&[Mnemonic::Ud0, Mnemonic::Ud1, Mnemonic::Ud2, Mnemonic::Int3, Mnemonic::Int1, Mnemonic::Hlt])
    }

    pub fn is_return(&self) -> bool {
        self.is_one_of(&[Mnemonic::Ret])
    }

    /// Whether the thread has just come back from `tgkill` with these arguments.
    pub fn is_signal_to(&self, thread: u32, signal: i32) -> bool {
        self.registers.x86_64().is_some_and(|it| (it.rsi as u32, it.rdx as i32) == (thread, signal))
    }

    /// The general registers that hold a program's own values.
    pub fn data_registers(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        GENERAL_NAMES.into_iter().zip(self.registers.general()).filter(|(name, _)| !matches!(*name, "rip" | "rsp"))
    }

    /// The value of the failed operand's base register.
    pub fn base(&self) -> Option<u64> {
        self.register(self.operand?.base())
    }

    /// The alignment that the failed operand needed and lacked.
    pub fn missed_alignment(&self) -> Option<usize> {
        let (operand, address) = (self.operand?, self.access?.address.0);
        (is_canonical(address) && is_misaligned_vector(&operand, address)).then(|| operand.memory_size().size().min(64))
    }

    /// The ways to read the address as a start plus an index. A sum of two registers can be read both ways.
    pub fn indexings(&self, process: &Process) -> Vec<Indexing> {
        let parts = || {
            let operand = self.operand?;
            match self.register(operand.index()) {
                Some(index) => Some((self.base().unwrap_or(operand.displacement()), index, operand.scale().into())),
                None => {
                    self.added_to_base(process).and_then(|added| Some((self.base()?.wrapping_sub(added), added, 1)))
                }
            }
        };
        let Some((start, index, scale)) = parts() else { return Vec::new() };
        let swapped = (scale == 1).then_some(Indexing { start: index, index: start, scale });
        [Indexing { start, index, scale }].into_iter().chain(swapped).collect()
    }

    /// Unoptimized code adds the index to the pointer just before the access.
    fn added_to_base(&self, process: &Process) -> Option<u64> {
        let frame = MachineFrame::new(self.address, FoundBy::Registers, Registers::of_thread(&self.registers));
        let trace = Trace::of(process, &frame)?;
        let Source::Sum(sum) = trace.source(trace.access(&self.operand?)?.base?)? else { return None };
        // An index in `lea` is scaled, so there the pointer is what is known.
        let known = sum.base.and_then(|base| trace.value(base));
        known
            .map(|known| self.base().unwrap_or(known).wrapping_sub(known))
            .filter(|_| sum.index.is_some())
            .or_else(|| trace.value(sum.index?))
    }

    /// Whether the function adds a variable amount to the base register anywhere, as a loop over a stride does.
    pub fn steps_its_pointer(&self, process: &Process) -> bool {
        let (Some(operand), Some((instructions, _))) = (self.operand, function_around(process, self.address)) else {
            return false;
        };
        instructions.iter().filter(|it| it.op0_register() == operand.base()).any(|it| match it.mnemonic() {
            Mnemonic::Add | Mnemonic::Sub => matches!(it.op1_kind(), OpKind::Register | OpKind::Memory),
            Mnemonic::Lea => it.memory_index() != Register::None,
            _ => false,
        })
    }

    pub fn division(&self, process: &Process) -> Division {
        let divisor = instruction_at(process, self.address)
            .filter(|_| self.is_one_of(&[Mnemonic::Div, Mnemonic::Idiv]))
            .and_then(|it| match it.op0_kind() {
                OpKind::Register => self.register(it.op0_register()),
                _ => process.unsigned(
                    it.virtual_address(0, 0, |register, _, _| self.register(register))?,
                    it.memory_size().size(),
                ),
            });
        match divisor.filter(|_| !process.snapshot.facts.not_dumpable) {
            Some(0) => Division::ByZero,
            Some(_) => Division::Overflow,
            None => Division::Unknown,
        }
    }
}
