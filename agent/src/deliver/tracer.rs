//! Yama lets only ancestors trace a process, and one other process that it names. MPI ranks name any process, to read
//! each other's memory, so the program's choice is put back after a report.

use crate::sys::syscall;
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// What the program gave `PR_SET_PTRACER`, which the kernel has no way to tell.
static CHOSEN: AtomicUsize = AtomicUsize::new(0);
static IS_REPLACED: AtomicBool = AtomicBool::new(false);

pub fn remember(tracer: usize) {
    if CHOSEN.load(Relaxed) != tracer {
        CHOSEN.store(tracer, Relaxed);
    }
}

pub fn allow(collector: i32) {
    // The kernel takes -1 of either width for any process.
    if CHOSEN.load(Relaxed) as i32 != -1 {
        IS_REPLACED.store(true, Relaxed);
        set(collector as usize);
    }
}

pub fn restore() {
    if IS_REPLACED.swap(false, Relaxed) {
        set(CHOSEN.load(Relaxed));
    }
}

fn set(tracer: usize) {
    // SAFETY: it takes no pointers.
    let _ = unsafe { syscall!(SYS_prctl, libc::PR_SET_PTRACER, tracer) };
}
