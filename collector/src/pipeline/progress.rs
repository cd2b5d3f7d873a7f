//! Tells a thread that waits for a stalled file system from one that is busy, or waits for its turn.

use std::time::{Duration, Instant};

pub struct Progress {
    /// The thread's folder in `/proc`.
    folder: String,
    /// How often it had left a CPU when it was last looked at, and since when that has not changed.
    switches: (String, Instant),
}

impl Progress {
    pub fn of_this_thread() -> Self {
        Self { folder: format!("/proc/self/task/{}", nix::unistd::gettid()), switches: (String::new(), Instant::now()) }
    }

    /// For how long it has been seen in one and the same wait for a file. `None` if it is not in one.
    pub fn stalled_for(&mut self) -> Option<Duration> {
        let read = |name| std::fs::read_to_string(format!("{}/{name}", self.folder)).unwrap_or_default();
        let (status, place) = (read("status"), read("wchan"));
        // A wait for FUSE looks like an ordinary sleep until a signal comes.
        let waits_for_file = status.contains("\nState:\tD") || place.contains("fuse") || place == "request_wait_answer";
        let switches: String = status.lines().filter(|line| line.contains("ctxt_switches")).collect();
        if waits_for_file && switches == self.switches.0 {
            return Some(self.switches.1.elapsed());
        }
        self.switches = (switches, Instant::now());
        None
    }
}
