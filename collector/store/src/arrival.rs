//! A crash that is dated in the future, by a clock that was wrong, would stay the newest. It takes the time of its arrival.

use jiff::{SignedDuration, Timestamp};

/// The clocks of hosts that share a store may differ by this much.
const SKEW: SignedDuration = SignedDuration::from_secs(60);

/// A time after this one is taken to come from a wrong clock.
pub fn horizon() -> Timestamp {
    Timestamp::now() + SKEW
}

/// The time by which a crash is listed and counted.
pub fn listed_time(dated: Timestamp, stored: Option<Timestamp>) -> Timestamp {
    // A file may have been written under the wrong clock too.
    if dated > horizon() { stored.unwrap_or(dated).min(Timestamp::now()) } else { dated }
}
