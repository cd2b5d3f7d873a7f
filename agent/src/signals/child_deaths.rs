//! Tells a crash from a wrapper that ends with its child's signal, as `timeout`, `strace` and `npm` do.

use super::fault::Fault;
use crate::signal_set::SignalSet;
use crate::sys;
use core::ffi::c_int;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use core::time::Duration;

/// A wrapper passes the signal on at once, after any cleaning up.
const LONGEST_DELAY: Duration = Duration::from_secs(3);

/// For each signal, the time in milliseconds by which it would be passed on, or 0.
static DUE: [AtomicU64; 32] = [const { AtomicU64::new(0) }; _];

fn now() -> u64 {
    sys::clock(libc::CLOCK_MONOTONIC).as_millis() as u64
}

/// Takes a child's status, as `waitpid` gives it. A shell in between turns a signal into 128 and its number.
pub fn note_status(status: c_int) {
    let signal = match status {
        _ if libc::WIFSIGNALED(status) => libc::WTERMSIG(status),
        // A program raises SIGABRT for its own reasons too, so only a child's real death by it counts.
        _ if libc::WIFEXITED(status) && libc::WEXITSTATUS(status) != 128 + libc::SIGABRT => {
            libc::WEXITSTATUS(status) - 128
        }
        _ => return,
    };
    if SignalSet::CRASHES.has(signal) {
        DUE[signal as usize].store(now() + LONGEST_DELAY.as_millis() as u64, Relaxed);
    }
}

pub fn is_passed_on(fault: &Fault) -> bool {
    let due = DUE.get(fault.signal() as usize).map_or(0, |due| due.load(Relaxed));
    due != 0 && now() <= due && fault.was_sent_by_self() && !fault.is_abort()
}

/// Forgets the deaths in a child of `fork`, which has had no children. Reading first spares it a copy of the page.
pub fn reset() {
    DUE.iter().filter(|due| due.load(Relaxed) != 0).for_each(|due| due.store(0, Relaxed));
}
