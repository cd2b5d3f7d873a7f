//! The ways to end a process without a crash signal. In a handler of a fault they end a crash, and while another thread
//! reports a crash they must wait.

use crate::signals::{forwarded, mask, own::KernelAction, table};
use crate::{arch, crash, next, process, sys};
use core::ffi::c_int;

/// Returning from `main` reaches `exit` inside libc, where it cannot be interposed.
#[used]
#[unsafe(link_section = ".fini_array")]
static FINISH: extern "C" fn() = before_exit;

extern "C" fn before_exit() {
    if let Some(fault) = forwarded::first_fault(arch::current_sp())
        && process::owns_memory()
    {
        crash::report_doomed(&fault);
    }
    crash::turn::let_crash_finish();
}

macro_rules! exits {
    ($($name:ident => $next:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(status: c_int) {
            before_exit();
            // SAFETY: the caller's argument.
            unsafe { next::$next()(status) }
        }
    )*};
}
exits!(exit => exit, _exit => _exit, _Exit => _exit, quick_exit => quick_exit);

#[unsafe(no_mangle)]
unsafe extern "C" fn abort() {
    stop_ignoring_abort();
    before_signal_to_self(libc::SIGABRT);
    // SAFETY: it takes no arguments.
    unsafe { next::abort()() }
}

/// libc is about to, where the agent cannot see it.
#[inline(never)]
fn stop_ignoring_abort() {
    if table::is_watched(libc::SIGABRT) && table::exchange(libc::SIGABRT, None).sa_sigaction == libc::SIG_IGN {
        table::exchange(libc::SIGABRT, Some(table::Action::DEFAULT));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn raise(signal: c_int) -> c_int {
    before_signal_to_self(signal);
    // SAFETY: the caller's argument.
    unsafe { next::raise()(signal) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kill(target: libc::pid_t, signal: c_int) -> c_int {
    if forwarded::innermost(arch::current_sp()).is_some() && (target == 0 || target == sys::pid()) {
        before_signal_to_self(signal);
    }
    // SAFETY: the caller's arguments.
    unsafe { next::kill()(target, signal) }
}

/// The signal may be one that the agent does not handle, or may go to a thread that knows nothing of the fault.
#[inline(never)]
fn before_signal_to_self(signal: c_int) {
    let Some(fault) = forwarded::first_fault(arch::current_sp()) else { return };
    if table::ends_process(signal) && process::owns_memory() && !process::is_init() {
        crash::report_doomed(&fault);
        // The handler's stack may have no room for the frame of a second signal, as Rust's has not.
        KernelAction::plain(libc::SIG_DFL).install(signal);
    }
    // From a handler, the signal must stay pending until the handler returns.
    mask::reveal();
}
