//! Does two things at once, for when a crashed process or a person is waiting.

use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu};
use nix::unistd::Pid;
use std::os::unix::thread::JoinHandleExt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread::{Builder, JoinHandle};

/// Does `aside` on another thread while this one does `main`, or afterwards if no other has started on it.
pub fn join<A: Send, M>(aside: impl FnOnce() -> A + Send, main: impl FnOnce() -> M) -> (A, M) {
    let (sender, jobs) = crossbeam_channel::bounded(1);
    let _ = sender.send(aside);
    let take_up = || jobs.try_recv().ok().map(|job| job());
    // SAFETY: the thread is joined below, even after a panic. A scoped one could not be moved.
    let helper = unsafe { Builder::new().spawn_unchecked(take_up) }.inspect(move_off_this_core);
    let here = catch_unwind(AssertUnwindSafe(|| (main(), take_up())));
    let there = helper.map_or(Ok(None), JoinHandle::join);
    let ((main, here), there) = here.and_then(|here| Ok((here, there?))).unwrap_or_else(|panic| resume_unwind(panic));
    (here.or(there).expect("one thread took it up"), main)
}

/// A scheduler that packs a virtual machine's work onto few CPUs leaves a new thread waiting behind its busy parent.
pub fn move_off_this_core<T>(thread: &JoinHandle<T>) {
    let (Ok(all), Ok(own)) = (sched_getaffinity(Pid::from_raw(0)), sched_getcpu()) else { return };
    // SAFETY: it takes no pointers. A filter that came from the crashed process may kill for the next call.
    let is_filtered = unsafe { libc::prctl(libc::PR_GET_SECCOMP) } != 0;
    let allow = |cpus: &CpuSet| {
        // SAFETY: the thread has not been joined, and a `CpuSet` is a `cpu_set_t`. An empty set is refused.
        unsafe { libc::pthread_setaffinity_np(thread.as_pthread_t(), size_of_val(cpus), (&raw const *cpus).cast()) }
    };
    let mut others = all;
    if !is_filtered && others.unset(own).is_ok() {
        allow(&others);
        // If the others are busy, it may come back.
        allow(&all);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::time::Duration;

    #[test]
    fn both_run_at_once() {
        let meeting = Barrier::new(2);
        let meet = |name| (meeting.wait(), name).1;
        assert_eq!(join(|| meet("aside"), || meet("main")), ("aside", "main"));
    }

    #[test]
    fn a_panic_waits_for_the_thread_that_borrows() {
        let (meeting, has_ended) = (Barrier::new(2), AtomicBool::new(false));
        let aside = || {
            meeting.wait();
            std::thread::sleep(Duration::from_millis(50));
            has_ended.store(true, SeqCst);
        };
        let main = || {
            meeting.wait();
            panic!("on purpose")
        };
        assert!(catch_unwind(|| join(aside, main)).is_err());
        assert!(has_ended.load(SeqCst));
    }
}
