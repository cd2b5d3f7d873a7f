//! The signal that `--snap-on` names, which asks for a report of the running process.

use crate::signals::{fault::Fault, table::Action};
use crate::{deliver, settings};
use core::ffi::c_int;

/// Whether the report is all that the signal does. Only one that has no meaning of its own is used up.
pub fn consumes(signal: c_int) -> bool {
    signal == settings::get().snap_on && matches!(signal, libc::SIGUSR1 | libc::SIGUSR2 | 32..)
}

/// Reports on the process if this is the signal that asks for that.
#[inline(never)]
pub fn answer(request: &Fault, action: Action) {
    let signal = request.signal();
    // Julia, for one, sends SIGUSR2 to its own threads.
    let is_programs_own =
        action.has_handler() && request.info().si_code == libc::SI_TKILL && request.was_sent_by_self();
    if signal == settings::get().snap_on && !is_programs_own {
        deliver::report_live(request);
    }
}
