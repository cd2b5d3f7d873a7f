//! Stops one thread with ptrace, and lets it go on.

use nix::sys::ptrace;
use nix::unistd::Pid;
use std::time::{Duration, Instant};

/// A thread that is waiting for a disk or a device does not stop until that is done.
pub const STOP_TIMEOUT: Duration = Duration::from_secs(1);

/// Each thread, with the signal that it was about to take. They go on when this is dropped, and one that was still
/// stopping goes on when the calling thread ends.
pub struct Traced(pub Vec<(Pid, i32)>);

impl Drop for Traced {
    fn drop(&mut self) {
        for &(thread, signal) in &self.0 {
            // SAFETY: this request takes no pointer. nix's wrapper cannot pass a real-time signal on.
            unsafe { libc::ptrace(libc::PTRACE_DETACH, thread.as_raw(), 0_usize, signal as usize) };
        }
    }
}

/// The signal that has stopped a process, which `/proc` does not tell. The process stays stopped.
pub fn stop_signal(pid: Pid) -> Option<i32> {
    let deadline = Instant::now() + STOP_TIMEOUT;
    seize(pid).then_some(())?;
    let status = wait_for_status(pid, || Instant::now() >= deadline)?;
    let _traced = Traced(vec![(pid, signal_to_pass_on(status))]);
    (status >> 16 == libc::PTRACE_EVENT_STOP).then_some(libc::WSTOPSIG(status))
}

pub fn seize(thread: Pid) -> bool {
    ptrace::seize(thread, ptrace::Options::empty()).and_then(|()| ptrace::interrupt(thread)).is_ok()
}

/// Waits for the thread to stop. Returns the signal to pass on when the thread goes on, or 0.
pub fn wait(thread: Pid, is_late: impl Fn() -> bool) -> Option<i32> {
    wait_for_status(thread, is_late).map(signal_to_pass_on)
}

fn signal_to_pass_on(status: i32) -> i32 {
    if status >> 16 == 0 { libc::WSTOPSIG(status) } else { 0 }
}

fn wait_for_status(thread: Pid, is_late: impl Fn() -> bool) -> Option<i32> {
    for attempt in 0.. {
        let mut status = 0;
        // SAFETY: `status` outlives the call. nix's wrapper fails on a real-time signal.
        match unsafe { libc::waitpid(thread.as_raw(), &mut status, libc::__WALL | libc::WNOHANG) } {
            0 if attempt < 100 => std::thread::yield_now(),
            0 if attempt < 110 || !is_late() => std::thread::sleep(Duration::from_micros(100)),
            1.. if libc::WIFSTOPPED(status) => return Some(status),
            _ => break,
        }
    }
    None
}
