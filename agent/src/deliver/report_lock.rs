//! One thread reports at a time, and a process has one crash.

use super::{Aftermath, guard, other_threads};
use crate::arch;
use crate::signals::fault::Fault;
use crate::sys::{self, Deadline};
use core::sync::atomic::{AtomicI32, AtomicU32, AtomicU64, Ordering::*};
use core::time::Duration;

/// No report takes this long. A lock that is held for longer was copied from another process by a raw `clone`.
pub const LONGEST: Duration = Duration::from_secs(40);
/// How long other threads leave the crashed one to end the process its way.
const TIME_FOR_CRASHED_THREAD: Duration = Duration::from_secs(2);
/// A process that outlives its crash by this long has recovered, and can crash again.
const TIME_TO_RECOVER: Duration = Duration::from_secs(20);

/// The reporting thread's id.
static HOLDER: AtomicU32 = AtomicU32::new(0);
/// The process and thread whose crash was reported, and when.
static CRASHED_PID: AtomicI32 = AtomicI32::new(0);
static CRASHED_TID: AtomicI32 = AtomicI32::new(0);
static CRASHED_AT: AtomicU64 = AtomicU64::new(0);

/// The thread that holds the lock runs on this stack, since the one that the signal came on may have next to no room.
#[repr(align(64))]
struct ScratchStack(#[expect(dead_code)] [u8; 512 << 10]);
static mut SCRATCH: ScratchStack = ScratchStack([0; _]);

/// Runs `work` on the scratch stack, unless the process's crash has been reported already.
pub(super) fn run_locked(fault: &Fault, aftermath: Aftermath, mut work: impl FnMut()) -> bool {
    let me = sys::tid() as u32;
    let deadline = Deadline::after(LONGEST);
    while let Err(holder) = HOLDER.compare_exchange(0, me, Acquire, Relaxed) {
        if holder == me {
            return false;
        }
        other_threads::stop_if_asked(fault);
        if !sys::wait(&HOLDER, holder, deadline) {
            let _ = HOLDER.compare_exchange(holder, 0, Relaxed, Relaxed);
        }
    }
    let is_first = since_crash().is_none();
    if is_first {
        let (data, call) = guard::as_callback(&mut work);
        // SAFETY: the stack is the holder's.
        unsafe { arch::call_on_stack(data, call, (&raw mut SCRATCH).add(1) as usize) };
        if aftermath != Aftermath::Continues {
            CRASHED_AT.store(sys::clock(libc::CLOCK_MONOTONIC).as_nanos() as u64, Relaxed);
            CRASHED_TID.store(me as i32, Relaxed);
            CRASHED_PID.store(sys::pid(), Release);
        }
    }
    HOLDER.store(0, Release);
    wake_waiters();
    wait_for_crashed_thread();
    is_first
}

pub fn is_mine() -> bool {
    HOLDER.load(Relaxed) == sys::tid() as u32
}

/// Only the holder and its helper processes run on the scratch stack.
pub fn is_on_scratch_stack(sp: usize) -> bool {
    sp.wrapping_sub(&raw const SCRATCH as usize) < size_of::<ScratchStack>()
}

pub fn wake_waiters() {
    sys::wake(&HOLDER);
}

/// Holds back a thread that would end the process while another's crash should.
pub fn let_crash_finish() {
    if HOLDER.load(Acquire) != 0 && !is_mine() && crate::process::owns_memory() {
        let deadline = Deadline::after(LONGEST);
        while let holder @ 1.. = HOLDER.load(Acquire)
            && sys::wait(&HOLDER, holder, deadline)
        {}
    }
    wait_for_crashed_thread();
}

fn since_crash() -> Option<Duration> {
    let crashed = CRASHED_PID.load(Acquire);
    (crashed != 0 && crashed == sys::pid())
        .then(|| sys::clock(libc::CLOCK_MONOTONIC).saturating_sub(Duration::from_nanos(CRASHED_AT.load(Relaxed))))
        .filter(|&time| time < TIME_TO_RECOVER)
}

fn wait_for_crashed_thread() {
    if let Some(time) = since_crash()
        && CRASHED_TID.load(Relaxed) != sys::tid()
    {
        let deadline = Deadline::after(TIME_FOR_CRASHED_THREAD.saturating_sub(time));
        while sys::wait(&AtomicU32::new(0), 0, deadline) {}
    }
}

/// Frees the lock in a child of `fork`, which has none of the other threads.
pub fn reset() {
    // Reading first spares the child a copy of the page.
    if HOLDER.load(Relaxed) != 0 || CRASHED_PID.load(Relaxed) != 0 {
        HOLDER.store(0, Relaxed);
        CRASHED_PID.store(0, Relaxed);
        other_threads::reset();
    }
}
