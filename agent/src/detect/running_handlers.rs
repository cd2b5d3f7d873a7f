//! The faults that handlers of the program's are working on. If the process ends meanwhile, the first is the crash.

use super::stuck_handlers;
use crate::arch::{self, SignalContext};
use crate::loader::runtimes::Runtime;
use crate::signal_set::SignalSet;
use crate::signals::{fault::Fault, mask};
use crate::{stacks, sys};
use core::cell::Cell;
use core::ffi::c_int;

/// How much stack a handler is taken to use at most, unless it is on an alternate stack.
const DEEPEST_HANDLER: usize = 8 << 20;
/// A record that lies less than this above the stack pointer is on the same stack, and so can be read.
const NEAR_STACK_POINTER: usize = 4 << 10;
const SEAL: usize = 0x5a17_c3d2_9e4b_7081;

/// The record of a handler that is working on a fault. It lies on the stack, just above the handler's own frames.
pub struct RunningHandler {
    /// The seal shows that the memory has not been reused since a handler left by a way that the agent does not see.
    seal: usize,
    /// The handler has been left once the stack pointer is not between this and the record.
    floor: usize,
    outer: *const RunningHandler,
    /// The mask that the program believed in when the fault came.
    outer_mask: SignalSet,
    pub fault: Fault,
    pub handler: usize,
}

/// The last fault whose handler returned. A signal that the handler raised arrives next, at the same place.
#[derive(Clone, Copy)]
struct Returned {
    place: (usize, usize),
    info: libc::siginfo_t,
}

/// A copy of the outermost fault whose handler runs on an alternate stack. If the handler overflows that stack, the kernel
/// writes the next signal's frame over the first.
#[derive(Clone, Copy)]
struct SavedFault {
    info: libc::siginfo_t,
    context: SignalContext,
}

arch::per_thread! {
    innermost_record: Cell<*const RunningHandler>
}

arch::per_thread! {
    last_returned: Cell<Returned>
}

arch::per_thread! {
    saved_fault: Cell<SavedFault>
}

/// Runs `call`, which calls `handler`, with the fault on record.
pub fn during(fault: Fault, handler: usize, outer_mask: SignalSet, call: impl FnOnce()) {
    let (sp, alternate) = (arch::current_sp(), fault.alternate_stack());
    let floor = if alternate.contains(&sp) { alternate.start } else { sp.saturating_sub(DEEPEST_HANDLER) };
    let mut record = RunningHandler { seal: 0, floor, outer: innermost_record().get(), outer_mask, fault, handler };
    let registers = arch::digest(fault.context());
    if record.outer.is_null() {
        if alternate.contains(&sp) {
            save(&fault);
        }
        stuck_handlers::start(&fault, handler);
    }
    let address = &raw mut record;
    // SAFETY: the record is this frame's own. The writes are volatile because only a signal handler may read them.
    unsafe {
        (&raw mut (*address).seal).write_volatile(address as usize ^ SEAL);
        innermost_record().set(address);
        call();
        leave(&*address);
        (&raw mut (*address).seal).write_volatile(0);
    }
    if !fault.was_sent() {
        last_returned().set(Returned { place: (fault.pc(), fault.sp()), info: *fault.info() });
        stuck_handlers::count_return(&fault, handler, registers);
    }
}

/// This is out of line, so that other handlers do not pay for its stack.
#[inline(never)]
fn save(fault: &Fault) {
    saved_fault().set(SavedFault { info: *fault.info(), context: arch::without_extended_state(fault.context()) });
}

fn leave(record: &RunningHandler) {
    mask::remember(record.outer_mask);
    match record.outer.is_null() {
        true => forget_all(),
        false => innermost_record().set(record.outer),
    }
}

/// Declares that no fault on this thread's record is a crash.
pub fn forget_all() {
    innermost_record().set(core::ptr::null());
    stuck_handlers::stop();
}

/// The record at `address`, unless its memory has gone to another use.
fn intact(address: *const RunningHandler) -> Option<&'static RunningHandler> {
    let is_near = (address as usize).wrapping_sub(arch::current_sp()) < NEAR_STACK_POINTER;
    // SAFETY: the memory is readable, and the seal shows that it still holds the record.
    unsafe {
        (!address.is_null()
            && (is_near || sys::is_readable(address as usize))
            && (*address).seal == address as usize ^ SEAL)
            .then(|| &*address)
    }
}

/// The innermost fault whose handler is running at `sp`. Those whose handlers are not are forgotten.
pub fn innermost(sp: usize) -> Option<&'static RunningHandler> {
    while !innermost_record().get().is_null() {
        match intact(innermost_record().get()) {
            Some(record) if (record.floor..=innermost_record().get() as usize).contains(&sp) => return Some(record),
            Some(record) => leave(record),
            None => forget_all(),
        }
    }
    None
}

/// Forgets the handlers that are no longer running once the stack pointer is `sp`.
pub fn forget_left(sp: usize) {
    innermost(sp);
}

/// Whether this thread has a record, which may be of a handler that was left unseen.
pub fn is_any_on_record() -> bool {
    !innermost_record().get().is_null()
}

/// The crash, if the process ends at `sp`. Julia says itself which faults are fatal: its threads wait for the collector
/// inside the handler, and SIGTERM makes the main one exit from wherever it is.
pub fn first_fault(sp: usize) -> Option<Fault> {
    let records = core::iter::successors(innermost(sp), |record| intact(record.outer));
    records.filter(|record| !Runtime::Julia.owns(record.handler)).last().map(|record| record.fault)
}

/// The fault whose handler has run off the end of its alternate stack, if that is what caused `fault`.
pub fn overflowed_handler(fault: &Fault) -> Option<Fault> {
    /// The stack may have no guard page, so the handler can get some way.
    const REACH: usize = 32 << 20;
    let alternate = fault.alternate_stack();
    let has_overflowed = alternate.contains(&(innermost_record().get() as usize))
        && fault.signal() == libc::SIGSEGV
        && (alternate.start.saturating_sub(REACH)..=alternate.start).contains(&fault.sp())
        && !stacks::is_on_own_stack(fault.sp())
        && !Runtime::Julia.is_loaded();
    let saved = saved_fault().as_ptr();
    // SAFETY: the copy lasts until this thread's next outermost handler starts.
    has_overflowed.then(|| unsafe { Fault::new(&raw const (*saved).info, &raw mut (*saved).context) })
}

/// The details of the fault, if `raised` is only what its handler raised before returning.
pub fn cause_of(raised: &Fault) -> Option<libc::siginfo_t> {
    let returned = last_returned().get();
    (returned.place == (raised.pc(), raised.sp()) && raised.was_sent_by_self()).then_some(returned.info)
}

/// Calls a handler of the program's, and notices if an exception unwinds out of it.
#[unsafe(naked)]
pub unsafe extern "C" fn call(signal: c_int, info: *mut libc::siginfo_t, context: *mut SignalContext, handler: usize) {
    arch::call_with_personality!(personality)
}

/// The unwinder calls this for the frame under a handler, when an exception or `pthread_exit` leaves it.
extern "C" fn personality(_version: c_int, actions: c_int) -> c_int {
    const CLEANUP_PHASE: c_int = 2;
    const CONTINUE_UNWIND: c_int = 8;
    if actions & CLEANUP_PHASE != 0
        && let Some(record) = intact(innermost_record().get())
    {
        leave(record);
    }
    CONTINUE_UNWIND
}
