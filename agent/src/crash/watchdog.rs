//! Ends a process whose own crash handler hangs.

use crate::local;
use crate::signals::fault::Fault;
use crate::signals::forwarded;
use crate::signals::own::{Purpose, Timer};
use core::time::Duration;

/// The calling thread dies of `fault`'s signal after `time`.
pub fn arm(fault: &Fault, time: Duration) {
    forwarded::note(fault);
    let _ = Timer::start(Purpose::Watchdog, time);
}

pub fn expire(timer: &Fault) {
    super::end_with(&local::get().returned.get().info, timer);
}
