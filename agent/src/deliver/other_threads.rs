//! Gets the other threads' registers where ptrace is refused: each is signalled, answers, and waits to be resumed.

use super::{records, report_lock};
use crate::proc::Proc;
use crate::signals::fault::Fault;
use crate::signals::internal::{self, Purpose};
use crate::sys::{self, Deadline};
use core::sync::atomic::{AtomicPtr, AtomicU32, Ordering::*};
use core::time::Duration;
use lastgasp_wire::Thread;

/// A thread that is stopped, or deep in a driver, never answers.
const TIME: Duration = Duration::from_millis(500);

/// An entry in the list of stopped threads. It lies on the stack of the thread that it describes.
struct StoppedThread {
    thread: Thread,
    stopped: Fault,
    next: *mut StoppedThread,
    resumed: AtomicU32,
}

/// This value ends the list while threads are being asked to stop. At other times the list is null.
const OPEN: *mut StoppedThread = core::ptr::dangling_mut();
static STOPPED: AtomicPtr<StoppedThread> = AtomicPtr::new(core::ptr::null_mut());
static COUNT: AtomicU32 = AtomicU32::new(0);

/// Visits each thread that answers in time. They stay stopped for the next way out, which may ask again.
pub fn stop_and_visit(proc: &Proc, mut visit: impl FnMut(&Thread, &Fault)) {
    if STOPPED.load(Acquire).is_null() {
        COUNT.store(0, Relaxed);
        STOPPED.store(OPEN, Release);
        internal::listen();
        report_lock::wake_waiters();
        let (me, mut called) = (sys::tid(), 0);
        // A main thread that has exited is still listed.
        let exited = proc.main_thread_has_exited().then(sys::pid);
        proc.each_thread(|thread| {
            called += u32::from(thread != me && Some(thread) != exited && Purpose::StopThread.send(thread).is_ok())
        });
        let deadline = Deadline::after(TIME);
        while let count = COUNT.load(Acquire)
            && count < called
            && sys::wait(&COUNT, count, deadline)
        {}
    }
    let mut next = STOPPED.load(Acquire);
    while next != OPEN {
        // SAFETY: its thread waits until it is resumed.
        let answer = unsafe { &*next };
        visit(&answer.thread, &answer.stopped);
        next = answer.next;
    }
}

/// Gives this thread's registers and waits, if the reporting thread has asked for that.
#[inline(never)]
pub fn stop_if_asked(stopped: &Fault) {
    if STOPPED.load(Acquire).is_null() || report_lock::is_mine() {
        return;
    }
    let mut answer = StoppedThread {
        thread: records::describe_thread(stopped),
        stopped: *stopped,
        next: OPEN,
        resumed: AtomicU32::new(0),
    };
    let answer = &raw mut answer;
    // SAFETY: it is this frame's own, and only `resumed` is written once it is on the list.
    unsafe {
        let join = |first: *mut StoppedThread| {
            (*answer).next = first;
            (!first.is_null()).then_some(answer)
        };
        if STOPPED.fetch_update(AcqRel, Acquire, join).is_ok() {
            COUNT.fetch_add(1, Release);
            sys::wake(&COUNT);
            while (*answer).resumed.load(Acquire) == 0 {
                sys::wait(&(*answer).resumed, 0, Deadline::after(report_lock::LONGEST));
            }
        }
    }
}

pub fn resume() {
    let mut next = STOPPED.swap(core::ptr::null_mut(), AcqRel);
    while !next.is_null() && next != OPEN {
        // SAFETY: it lasts until `resumed` is set. Waking an address that has gone to another use is harmless.
        unsafe {
            let resumed = &raw const (*next).resumed;
            next = (*next).next;
            (*resumed).store(1, Release);
            sys::wake(resumed);
        }
    }
}

pub fn reset() {
    STOPPED.store(core::ptr::null_mut(), Relaxed);
}
