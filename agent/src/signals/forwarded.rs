//! The faults that handlers of the program's are working on. If the process ends meanwhile, the first is the crash.

use super::{fault::Fault, mask, overdue, set::Set};
use crate::arch::{self, SignalContext};
use crate::loader::runtimes::Runtime;
use crate::{local, sys};
use core::ffi::c_int;

/// How much stack a handler is taken to use at most, unless it is on an alternate stack.
const DEEPEST_HANDLER: usize = 8 << 20;
const SEAL: usize = 0x5a17_c3d2_9e4b_7081;

/// Lies on the stack, just above the handler's own frames.
pub struct Forwarded {
    /// Shows that the memory has not been reused since a handler left by a way that the agent does not see.
    seal: usize,
    /// The handler has been left once the stack pointer is not between this and the record.
    floor: usize,
    outer: *const Forwarded,
    /// The mask that the program believed in when the fault came.
    outer_mask: Set,
    pub fault: Fault,
    pub handler: usize,
}

/// The last fault whose handler returned. A signal that the handler raised arrives next, at the same place.
#[derive(Clone, Copy)]
pub struct Returned {
    place: (usize, usize),
    info: libc::siginfo_t,
}

/// A copy of the outermost fault whose handler runs on an alternate stack. If the handler overflows that stack, the kernel
/// writes the next signal's frame over the first.
#[derive(Clone, Copy)]
pub struct SavedFault {
    info: libc::siginfo_t,
    context: SignalContext,
}

/// Runs `call`, which calls `handler`, with the fault on record.
pub fn during(fault: Fault, handler: usize, outer_mask: Set, call: impl FnOnce()) {
    let local = local::get();
    let (sp, alternate) = (arch::current_sp(), fault.alternate_stack());
    let floor = if alternate.contains(&sp) { alternate.start } else { sp.saturating_sub(DEEPEST_HANDLER) };
    let mut record = Forwarded { seal: 0, floor, outer: local.forwarded.get(), outer_mask, fault, handler };
    let registers = arch::digest(fault.context());
    if record.outer.is_null() {
        if alternate.contains(&sp) {
            save(&fault);
        }
        overdue::start(&fault, handler);
    }
    let address = &raw mut record;
    // SAFETY: the record is this frame's own. The writes are volatile because only a signal handler may read them.
    unsafe {
        (&raw mut (*address).seal).write_volatile(address as usize ^ SEAL);
        local.forwarded.set(address);
        call();
        leave(&*address);
        (&raw mut (*address).seal).write_volatile(0);
    }
    if !fault.was_sent() {
        local.returned.set(Returned { place: (fault.pc(), fault.sp()), info: *fault.info() });
        overdue::count_return(&fault, handler, registers);
    }
}

/// Out of line, so that other handlers do not pay for its stack.
#[inline(never)]
fn save(fault: &Fault) {
    local::get().saved.set(SavedFault { info: *fault.info(), context: arch::without_extended_state(fault.context()) });
}

fn leave(record: &Forwarded) {
    mask::remember(record.outer_mask);
    match record.outer.is_null() {
        true => forget_all(),
        false => local::get().forwarded.set(record.outer),
    }
}

/// No fault on this thread's record is a crash.
pub fn forget_all() {
    local::get().forwarded.set(core::ptr::null());
    overdue::stop();
}

/// The record at `address`, unless its memory has gone to another use.
fn intact(address: *const Forwarded) -> Option<&'static Forwarded> {
    let is_near = (address as usize).wrapping_sub(arch::current_sp()) < sys::PAGE;
    // SAFETY: the memory is readable, and the seal shows that it still holds the record.
    unsafe {
        (!address.is_null()
            && (is_near || sys::is_readable(address as usize))
            && (*address).seal == address as usize ^ SEAL)
            .then(|| &*address)
    }
}

/// The innermost fault whose handler is running at `sp`. Those whose handlers are not are forgotten.
pub fn innermost(sp: usize) -> Option<&'static Forwarded> {
    let local = local::get();
    while !local.forwarded.get().is_null() {
        match intact(local.forwarded.get()) {
            Some(record) if (record.floor..=local.forwarded.get() as usize).contains(&sp) => return Some(record),
            Some(record) => leave(record),
            None => forget_all(),
        }
    }
    None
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
    let (local, alternate) = (local::get(), fault.alternate_stack());
    let has_overflowed = alternate.contains(&(local.forwarded.get() as usize))
        && fault.signal() == libc::SIGSEGV
        && (alternate.start.saturating_sub(REACH)..=alternate.start).contains(&fault.sp())
        && !local.is_on_own_stack(fault.sp())
        && !Runtime::Julia.is_loaded();
    let saved = local.saved.as_ptr();
    // SAFETY: the copy lasts until this thread's next outermost handler starts.
    has_overflowed.then(|| unsafe { Fault::new(&raw const (*saved).info, &raw mut (*saved).context) })
}

/// The details of the fault, if `raised` is only what its handler raised before returning.
pub fn cause_of(raised: &Fault) -> Option<libc::siginfo_t> {
    let returned = local::get().returned.get();
    (returned.place == (raised.pc(), raised.sp()) && raised.was_sent_by_self()).then_some(returned.info)
}

/// Called by the unwinder for the frame under a handler, when an exception or `pthread_exit` leaves it.
pub extern "C" fn personality(_version: c_int, actions: c_int) -> c_int {
    const CLEANUP_PHASE: c_int = 2;
    const CONTINUE_UNWIND: c_int = 8;
    if actions & CLEANUP_PHASE != 0
        && let Some(record) = intact(local::get().forwarded.get())
    {
        leave(record);
    }
    CONTINUE_UNWIND
}
