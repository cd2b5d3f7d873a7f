//! Rebuilds a fault from its signal frame. The kernel writes no `siginfo_t` for a handler without `SA_SIGINFO`.

use super::fault::examine;
use crate::arch::{SavedFault, Support};
use crate::process::Process;
use lastgasp_report::AccessKind;
use lastgasp_snapshot::cpu::aarch64::UserRegisters;
use lastgasp_snapshot::cpu::aarch64::signal_frame::{self, SignalContext};
use lastgasp_snapshot::cpu::{Registers, Trap};
use lastgasp_snapshot::{SigInfo, Thread};
use libc::{SIGBUS, SIGILL, SIGSEGV, SIGTRAP};

const ILL_ILLOPC: i32 = 1;

/// `frame` is the stack pointer of the signal's trampoline.
pub fn read(process: &Process, thread: &Thread, frame: u64, number: i32) -> Option<SavedFault> {
    let context = SignalContext::read(process, frame)?;
    let registers = UserRegisters::from_context(&context, thread.registers.aarch64()?);
    let (exception, accessed) = (signal_frame::exception(process, frame), context.fault_address);
    let is_misaligned = exception.is_some_and(|it| it.syndrome().is_alignment_fault()) || context.pc % 4 != 0;
    let signal = match number {
        SIGSEGV => SavedFault::of_page_fault(process, accessed),
        SIGBUS if is_misaligned => {
            SigInfo::new(number, libc::BUS_ADRALN, if accessed == 0 { context.pc } else { accessed })
        }
        SIGBUS => SigInfo::new(number, libc::BUS_ADRERR, accessed),
        SIGILL => SigInfo::new(number, ILL_ILLOPC, context.pc),
        SIGTRAP => SigInfo::new(number, libc::TRAP_BRKPT, context.pc),
        _ => return None,
    };
    let extended_state = signal_frame::extended_state(process, frame).unwrap_or_default();
    let thread = Thread { id: thread.id, registers: Registers::Aarch64(registers), extended_state };
    // A signal that was sent finds the record of an earlier fault, so the instruction must be one that explains it.
    let fault = examine(process, &signal, &thread)?;
    let explains = match number {
        SIGSEGV | SIGBUS => fault.operand.is_some() || fault.access?.kind == Some(AccessKind::Execute),
        _ => {
            fault.trap_instruction.is_some()
                || fault.failed_check.is_some()
                || fault.needed_feature.is_some_and(|it| it.support != Support::Present)
        }
    };
    explains.then(|| SavedFault { signal, trap: exception.map(Trap::Aarch64), thread })
}
