//! The instruction at which a thread took its signal, and what it shows of the cause.

use super::MemoryOperand;
use crate::process::MachineFrame;
use gimli::Register;
use lastgasp_report::Access;
use lastgasp_snapshot::cpu::Registers;

pub struct Fault {
    /// Where the instruction is. After a breakpoint, the program counter may be past it already.
    pub address: u64,
    pub registers: Registers,
    /// The innermost frame, at that instruction.
    pub frame: MachineFrame,
    /// The instruction's name, if it can be read and is valid.
    pub mnemonic: Option<String>,
    pub access: Option<Access>,
    /// Why there is no access to show, if the kernel gives no address for this kind of fault.
    pub why_no_address: Option<&'static str>,
    /// The operand that made the access.
    pub operand: Option<MemoryOperand>,
    /// The index in the lane that failed, if the operand has a vector of them. Its displacement includes that index.
    pub lane_index: Option<u64>,
    /// The registers that the bad address came from.
    pub address_registers: Vec<Register>,
    /// How many more times the instruction was to repeat, if it is one that fills or copies a stretch of memory.
    pub repeats_left: Option<u64>,
    pub misalignment: Option<Misalignment>,
    /// It is set if the instruction exists only to stop the program.
    pub trap_instruction: Option<TrapInstruction>,
    pub failed_check: Option<FailedCheck>,
    /// Whether a return failed, and the function that made it is on the stack.
    pub is_return: bool,
    /// Whether the bad address is where the last return would have found its target.
    pub may_have_returned: bool,
    pub division: Division,
    /// For an illegal instruction, the feature that it needs and that the processor supports least.
    pub needed_feature: Option<NeededFeature>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TrapInstruction {
    Breakpoint,
    /// A compiler puts it after a failed check, or where it takes the code to be unreachable.
    Unreachable,
}

#[derive(Clone, Copy)]
pub enum Misalignment {
    /// The instruction takes any address, but the process or the kind of memory has asked for a check.
    Checked,
    /// The operand must be at a multiple of this.
    Operand(usize),
    /// The same for an atomic operation.
    Atomic(usize),
}

/// A check by which the CPU guards the flow of control, or the system.
#[derive(Clone, Copy)]
pub enum FailedCheck {
    ReturnSignature,
    PointerSignature,
    /// An indirect branch went to an instruction that is not marked as a target.
    LandingPad,
    /// The instruction names a system register or operation that is absent, or closed to programs.
    SystemAccess,
}

#[derive(Clone, Copy)]
pub enum Division {
    ByZero,
    /// The quotient does not fit, as with `INT_MIN / -1`.
    Overflow,
    Unknown,
}

pub struct NeededFeature {
    pub name: String,
    pub support: Support,
    /// The kind of processor to build for instead, and the compiler's option that does so.
    pub build_target: String,
    pub build_option: String,
    /// Sentences that say how this is known.
    pub evidence: Vec<String>,
}

/// The variants go from the best case to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Support {
    Present,
    /// The snapshot does not describe the processor, or not this feature of it.
    Unknown,
    /// A process must set the feature up. `step` is what it probably left out, and `advice` says how to do that.
    NotSetUp {
        step: &'static str,
        advice: &'static str,
    },
    TurnedOff,
    Absent,
}

impl Fault {
    /// The value of the failed operand's base register.
    pub fn base(&self) -> Option<u64> {
        self.frame.registers.get(self.operand?.base?)
    }

    /// Whether the thread has just come back from `tgkill` with these arguments. The kernel leaves them in the
    /// registers that pass a function's second and third.
    pub fn is_signal_to(&self, thread: u32, signal: i32) -> bool {
        let registers = &self.frame.registers;
        let argument = |number: usize| registers.get(registers.abi.arguments[number]).map(|value| value as u32);
        (argument(1), argument(2)) == (Some(thread), Some(signal as u32))
    }

    /// The names and values of the general registers that can hold a program's own values.
    pub fn data_registers(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.frame.registers.abi.data_registers().filter_map(|register| self.named(register))
    }

    /// Each register that the bad address came from, as `name = value`.
    pub fn describe_address_registers(&self) -> Vec<String> {
        let registers = self.address_registers.iter().filter_map(|&register| self.named(register));
        registers.map(|(name, value)| format!("{name} = {value:#x}")).collect()
    }

    fn named(&self, register: Register) -> Option<(&'static str, u64)> {
        Some((self.frame.registers.abi.name(register), self.frame.registers.get(register)?))
    }
}
