//! Survives a fault or a hang in the agent's own reading of a corrupt process.

use super::report_lock;
use crate::arch::{self, Recovery};
use crate::signal_set::SignalSet;
use crate::signals::fault::Fault;
use crate::signals::internal::{Purpose, Timer};
use core::ffi::c_void;
use core::sync::atomic::{AtomicPtr, Ordering::SeqCst};
use core::time::Duration;

/// The innermost guarded call of the reporting thread, and the one that has a time limit.
static CURRENT: AtomicPtr<Recovery> = AtomicPtr::new(core::ptr::null_mut());
static TIMED: AtomicPtr<Recovery> = AtomicPtr::new(core::ptr::null_mut());

/// Turns a closure into the argument and function that assembly can call.
pub fn as_callback<F: FnMut()>(work: &mut F) -> (*mut c_void, unsafe extern "C" fn(*mut c_void)) {
    unsafe extern "C" fn call<F: FnMut()>(work: *mut c_void) {
        // SAFETY: it is the pointer that came with this function.
        unsafe { (*work.cast::<F>())() }
    }
    (core::ptr::from_mut(work).cast(), call::<F>)
}

/// Runs `work` until it ends or faults. After a fault, its destructors do not run.
pub fn run(mut work: impl FnMut()) {
    let mut recovery = Recovery::default();
    let outer = CURRENT.swap(&raw mut recovery, SeqCst);
    let (data, call) = as_callback(&mut work);
    // SAFETY: both outlive the call.
    unsafe { arch::call_guarded(data, call, &raw mut recovery) };
    CURRENT.store(outer, SeqCst);
}

/// Does the same, and also gives up after `time`.
pub fn run_for(time: Duration, mut work: impl FnMut()) {
    let timer = Timer::start(Purpose::GuardExpired, time);
    run(|| {
        TIMED.store(CURRENT.load(SeqCst), SeqCst);
        work();
        TIMED.store(core::ptr::null_mut(), SeqCst);
    });
    TIMED.store(core::ptr::null_mut(), SeqCst);
    if let Ok(timer) = timer {
        timer.cancel();
    }
}

/// Deals with a signal if the reporting thread got it.
pub fn recover(fault: &Fault) -> bool {
    let recovery = CURRENT.load(SeqCst);
    let is_in_helper = fault.signal() == libc::SIGSYS && report_lock::is_on_scratch_stack(fault.sp());
    if recovery.is_null() || !(report_lock::is_mine() || is_in_helper) || !SignalSet::CRASHES.has(fault.signal()) {
        return false;
    }
    match fault.signal() {
        // libgcc aborts on unwind tables that make no sense.
        libc::SIGABRT if fault.was_sent_by_self() => abandon(fault, recovery),
        _ if fault.was_sent() => {}
        libc::SIGSYS => fault.edit_context(arch::fail_syscall),
        _ => abandon(fault, recovery),
    }
    true
}

pub fn expire(timer: &Fault) {
    abandon(timer, TIMED.load(SeqCst));
}

fn abandon(fault: &Fault, recovery: *const Recovery) {
    TIMED.store(core::ptr::null_mut(), SeqCst);
    // SAFETY: it is null, or lies in the frame of a call that is still running on this thread.
    if let Some(recovery) = unsafe { recovery.as_ref() } {
        fault.edit_context(|context| arch::abandon(context, recovery));
    }
}
