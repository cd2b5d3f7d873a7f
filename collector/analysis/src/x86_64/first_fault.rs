//! A fault whose handler ended the process by raising the signal again. A kernel core shows only the second signal.

use super::{ExtendedState, SP};
use crate::process::Process;
use crate::unwind::{MachineFrame, Unwinder};
use lastgasp_snapshot::cpu::x86_64::UserRegisters;
use lastgasp_snapshot::cpu::x86_64::signal_frame::{Exception, SignalContext};
use lastgasp_snapshot::cpu::{Registers, Trap};
use lastgasp_snapshot::{SigInfo, Thread};
use libc::{SI_KERNEL, SIGBUS, SIGFPE, SIGILL, SIGSEGV};

/// The CPU sets this in the flags that it saves at a fault, and not at a system call.
const RESUME_FLAG: u64 = 1 << 16;
const SEGV_MAPERR: i32 = 1;
const SEGV_ACCERR: i32 = 2;
const ILL_ILLOPN: i32 = 2;
const FPE_INTDIV: i32 = 1;

pub struct FirstFault {
    pub signal: SigInfo,
    pub trap: Trap,
    /// The crashed thread as it was then.
    pub thread: Thread,
    /// An address in the handler.
    pub handler: u64,
}

pub fn first_fault<'a>(process: &'a Process<'a>) -> Option<FirstFault> {
    let snapshot = process.snapshot;
    snapshot.event.signal()?.sender().filter(|sender| sender.0 == snapshot.facts.pid)?;
    let (frames, _) = Unwinder::new(process, &|_| None).unwind(&snapshot.crashed_thread()?.registers);
    frames.windows(2).filter(|pair| pair[1].is_signal_frame).find_map(|pair| saved_fault(process, &pair[0], &pair[1]))
}

/// The kernel writes no `siginfo_t` for a handler without `SA_SIGINFO`, such as faulthandler's, so this rebuilds it.
fn saved_fault(process: &Process, handler: &MachineFrame, trampoline: &MachineFrame) -> Option<FirstFault> {
    let (number, thread) = (process.snapshot.event.signal()?.number(), process.snapshot.crashed_thread()?);
    let saved = trampoline.registers.get(SP)?;
    let context = SignalContext::read(process, saved)?;
    let registers = UserRegisters::from_context(&context, thread.registers.x86_64()?.fs_base);
    let (trap, accessed) = (context.exception(), context.fault_address());
    let (code, address) = match (number, trap.number) {
        // A signal that was sent finds the trap number of an earlier fault, or 0.
        _ if registers.eflags & RESUME_FLAG == 0 => return None,
        (SIGSEGV, Exception::PAGE_FAULT) if process.snapshot.maps.at(accessed).is_some() => (SEGV_ACCERR, accessed),
        (SIGSEGV, Exception::PAGE_FAULT) => (SEGV_MAPERR, accessed),
        (SIGBUS, Exception::PAGE_FAULT) => (libc::BUS_ADRERR, accessed),
        (SIGSEGV, Exception::GENERAL_PROTECTION) | (SIGBUS, Exception::STACK_SEGMENT) => (SI_KERNEL, 0),
        (SIGILL, Exception::INVALID_OPCODE) => (ILL_ILLOPN, registers.rip),
        (SIGFPE, Exception::DIVIDE_ERROR) => (FPE_INTDIV, registers.rip),
        _ => return None,
    };
    let extended_state = ExtendedState::saved_by_signal(process, saved).unwrap_or_default();
    Some(FirstFault {
        signal: SigInfo::new(number, code, address),
        trap: Trap::X86_64(trap),
        thread: Thread { id: thread.id, registers: Registers::X86_64(registers), extended_state },
        handler: handler.code_address(),
    })
}
