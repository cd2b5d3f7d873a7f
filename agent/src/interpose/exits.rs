//! The ways to end a process without a crash signal. In a handler of a fault they end a crash, and while another thread
//! reports a crash they must wait.

use super::jump_after;
use crate::signals::fault::Fault;
use crate::signals::{forwarded, mask, own::KernelAction, table};
use crate::{arch, deliver, process, sys};
use core::ffi::c_int;

/// Returning from `main` reaches `exit` inside libc, where it cannot be interposed.
#[used]
#[unsafe(link_section = ".fini_array")]
static FINISH: extern "C" fn() = before_failure;

/// For an end whose status is not known.
pub extern "C" fn before_failure() {
    before_exit(libc::EXIT_FAILURE);
}

pub fn before_exit(status: c_int) {
    if let Some(fault) = forwarded::first_fault(arch::current_sp())
        && process::owns_memory()
    {
        if status == libc::EXIT_SUCCESS || is_instruction_probe(&fault) {
            forwarded::forget_all();
        } else {
            deliver::report_doomed(&fault);
        }
    }
    deliver::turn::let_crash_finish();
}

/// A program may try an instruction in a child, whose status gives the answer. A crash handler would take SIGSEGV too.
fn is_instruction_probe(fault: &Fault) -> bool {
    fault.signal() == libc::SIGILL
        && process::is_forked()
        && table::get(libc::SIGILL).handler != table::get(libc::SIGSEGV).handler
}

jump_after!(exit, _exit, _Exit, quick_exit => |function, status: c_int| {
    before_exit(status);
    function.address()
});

jump_after!(abort => |function| {
    // A handler of SIGABRT may find no room on the stack, and the kernel then kills without a word.
    if let Some(fault) = forwarded::first_fault(arch::current_sp())
        && process::owns_memory()
    {
        deliver::report_doomed(&fault);
    }
    before_signal_to_self(libc::SIGABRT);
    function.address()
});

jump_after!(raise => |function, signal: c_int| {
    before_signal_to_self(signal);
    function.address()
});

jump_after!(kill => |function, target: libc::pid_t, signal: c_int| {
    if forwarded::innermost(arch::current_sp()).is_some() && (target == 0 || target == sys::pid()) {
        before_signal_to_self(signal);
    }
    function.address()
});

/// The signal may be one that the agent does not handle, or may go to a thread that knows nothing of the fault.
#[inline(never)]
fn before_signal_to_self(signal: c_int) {
    let Some(fault) = forwarded::first_fault(arch::current_sp()) else { return };
    if process::owns_memory() && !process::is_init() {
        if table::ends_process(signal) {
            deliver::report_doomed(&fault);
            // The handler's stack may have no room for the frame of a second signal, as Rust's has not.
            KernelAction::plain(libc::SIG_DFL).install(signal);
        } else if passes_fault_on(&fault, signal) {
            deliver::report_doomed(&fault);
        }
    }
    // From a handler, the signal must stay pending until the handler returns.
    mask::reveal();
}

/// Whether the handler gives up and sends the signal to the one before it, as `faulthandler` does. That one no longer
/// learns where the fault was, so it cannot recover, and it may overflow a stack that was made for the first.
fn passes_fault_on(fault: &Fault, signal: c_int) -> bool {
    let successor = table::get(signal);
    signal == fault.signal()
        && !fault.was_sent()
        && successor.has_handler()
        && forwarded::innermost(arch::current_sp()).is_some_and(|current| current.handler != successor.handler)
}
