//! The signal that `--snap-on` names, which asks for a report of the running process.

use super::table::{self, Action};
use super::{fault::Fault, set::Set};
use crate::sys::{self, syscall};
use crate::{deliver, settings};
use core::ffi::c_int;

/// Whether the report is all that the signal does. Only one that has no meaning of its own is used up.
pub fn consumes(signal: c_int) -> bool {
    signal == settings::get().snap_on && matches!(signal, libc::SIGUSR1 | libc::SIGUSR2 | 32..)
}

/// Reports if this is the signal, and gives it its default effect unless the program has a handler.
#[inline(never)]
pub fn answer(request: &Fault, action: Action) {
    let signal = request.signal();
    // Julia, for one, sends SIGUSR2 to its own threads.
    let is_programs_own =
        action.has_handler() && request.info().si_code == libc::SI_TKILL && request.was_sent_by_self();
    if signal != settings::get().snap_on || is_programs_own {
        return;
    }
    deliver::report_live(request);
    if action.handler == libc::SIG_DFL && !consumes(signal) {
        // The process ends or stops as soon as the signal is unblocked.
        table::step_aside(signal, || {
            // SAFETY: it takes no pointers.
            let _ = unsafe { syscall!(SYS_tgkill, sys::pid(), sys::tid(), signal) };
            sys::change_mask(libc::SIG_SETMASK, sys::change_mask(libc::SIG_UNBLOCK, Set::of(&[signal])));
        });
    }
}
