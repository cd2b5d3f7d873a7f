//! What the analysis knows of each CPU. The snapshot says which CPU applies, and the rest sees it only as an [`Arch`].

mod fault;
mod instruction;
mod interface;
mod x86_64;

pub use fault::{Division, Fault, NeededFeature, Support, TrapInstruction};
pub use instruction::{Flow, Instruction, MAX_INSTRUCTION_SIZE, MemoryOperand, Operand, Operation};
pub use interface::{Arch, ExtendedRegister, Meaning, SavedFault, Target};

use crate::process::Process;
use lastgasp_snapshot::cpu::Architecture;

pub fn of(architecture: Architecture) -> &'static dyn Arch {
    match architecture {
        Architecture::X86_64 => &x86_64::X86_64,
    }
}

impl Process<'_> {
    pub(crate) fn arch(&self) -> &'static dyn Arch {
        of(self.snapshot.architecture)
    }
}
