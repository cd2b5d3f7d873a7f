//! Gets the other threads' registers where ptrace is refused: each is signalled, answers, and waits to be dismissed.

use super::{proc::Proc, records, turn};
use crate::signals::fault::Fault;
use crate::signals::own::{self, Purpose};
use crate::sys::{self, Deadline};
use core::sync::atomic::{AtomicPtr, AtomicU32, Ordering::*};
use core::time::Duration;
use lastgasp_wire::Thread;

/// A thread that is stopped, or deep in a driver, never answers.
const TIME: Duration = Duration::from_millis(500);

/// Lies on the stack of the thread that waits.
struct Answer {
    thread: Thread,
    stopped: Fault,
    next: *mut Answer,
    dismissed: AtomicU32,
}

/// Ends the list while a roll call is open. Null means that none is.
const OPEN: *mut Answer = core::ptr::dangling_mut();
static ANSWERS: AtomicPtr<Answer> = AtomicPtr::new(core::ptr::null_mut());
static COUNT: AtomicU32 = AtomicU32::new(0);

/// Visits each thread that answers in time. They stay stopped for the next way out, which may ask again.
pub fn call(proc: &Proc, mut visit: impl FnMut(&Thread, &Fault)) {
    if ANSWERS.load(Acquire).is_null() {
        COUNT.store(0, Relaxed);
        ANSWERS.store(OPEN, Release);
        own::listen();
        turn::wake_waiters();
        let (me, mut called) = (sys::tid(), 0);
        // A main thread that has exited is still listed.
        let exited = proc.main_thread_has_exited().then(sys::pid);
        proc.each_thread(|thread| {
            called += u32::from(thread != me && Some(thread) != exited && Purpose::RollCall.send(thread).is_ok())
        });
        let deadline = Deadline::after(TIME);
        while let count = COUNT.load(Acquire)
            && count < called
            && sys::wait(&COUNT, count, deadline)
        {}
    }
    let mut next = ANSWERS.load(Acquire);
    while next != OPEN {
        // SAFETY: its thread waits until it is dismissed.
        let answer = unsafe { &*next };
        visit(&answer.thread, &answer.stopped);
        next = answer.next;
    }
}

/// Returns at once unless a roll call is open.
#[inline(never)]
pub fn answer(stopped: &Fault) {
    if ANSWERS.load(Acquire).is_null() || turn::is_mine() {
        return;
    }
    let mut answer = Answer {
        thread: records::describe_thread(stopped),
        stopped: *stopped,
        next: OPEN,
        dismissed: AtomicU32::new(0),
    };
    let answer = &raw mut answer;
    // SAFETY: it is this frame's own, and only `dismissed` is written once it is on the list.
    unsafe {
        let join = |first: *mut Answer| {
            (*answer).next = first;
            (!first.is_null()).then_some(answer)
        };
        if ANSWERS.fetch_update(AcqRel, Acquire, join).is_ok() {
            COUNT.fetch_add(1, Release);
            sys::wake(&COUNT);
            while (*answer).dismissed.load(Acquire) == 0 {
                sys::wait(&(*answer).dismissed, 0, Deadline::after(turn::LONGEST));
            }
        }
    }
}

pub fn dismiss() {
    let mut next = ANSWERS.swap(core::ptr::null_mut(), AcqRel);
    while !next.is_null() && next != OPEN {
        // SAFETY: it lasts until `dismissed` is set. Waking an address that has gone to another use is harmless.
        unsafe {
            let dismissed = &raw const (*next).dismissed;
            next = (*next).next;
            (*dismissed).store(1, Release);
            sys::wake(dismissed);
        }
    }
}

pub fn reset() {
    ANSWERS.store(core::ptr::null_mut(), Relaxed);
}
