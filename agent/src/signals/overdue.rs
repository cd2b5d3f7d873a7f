//! Notices a handler of the program's that never gets past a fault: it hangs, or it returns to the same fault for ever.
//! The crash is then reported, and the process left as it is.

use super::fault::Fault;
use super::own::{Purpose, Timer};
use super::{forwarded, mask};
use crate::loader::runtimes::Runtime;
use crate::{arch, deliver, local, process, sys};
use core::cell::Cell;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use core::time::Duration;

/// The time comes in two parts, so that a process which was only stopped or frozen gets to finish its handler.
const FIRST_WAIT: Duration = Duration::from_secs(7);
const SECOND_WAIT: Duration = Duration::from_secs(1);
/// Faults that are further apart are not one loop.
const LONGEST_TURN: Duration = Duration::from_secs(2);

/// Sites whose faults a handler has got past. A timer would double the cost of a write barrier or a null check.
#[unsafe(link_section = ".bss.large_later")]
static RECOVERED: [AtomicUsize; 512] = [const { AtomicUsize::new(0) }; _];

/// A thread's part. It starts as zeroes.
#[repr(C)]
pub struct Watch {
    timer: Cell<Option<Timer>>,
    site: Cell<usize>,
    has_waited: Cell<bool>,
    /// The timer has cut a system call short.
    has_interrupted: Cell<bool>,
    repeats: Cell<Repeats>,
}

#[derive(Clone, Copy, Default)]
struct Repeats {
    registers: u64,
    count: u64,
    first: Duration,
    last: Duration,
}

/// Whether a long stay in the handler means a crash. Julia's threads wait for its collector there, also behind a handler
/// that chains to Julia's, and a handler of SIGSYS may be making a system call for the program.
fn must_be_quick(fault: &Fault, handler: usize) -> bool {
    const SEGV_ACCERR: i32 = 2;
    let may_be_safepoint = fault.signal() == libc::SIGSEGV && fault.info().si_code == SEGV_ACCERR;
    !(Runtime::Julia.owns(handler) || may_be_safepoint && Runtime::Julia.is_loaded() || fault.signal() == libc::SIGSYS)
}

/// Starts the clock for the thread's outermost handler.
pub fn start(fault: &Fault, handler: usize) {
    let site = fault.pc() ^ (fault.info().si_code as usize) << 56;
    let is_known = RECOVERED[site % RECOVERED.len()].load(Relaxed) == site && site != 0;
    if !is_known && must_be_quick(fault, handler) && !process::has_own_filter() {
        start_timer(fault, site);
    }
}

#[cold]
fn start_timer(fault: &Fault, site: usize) {
    let watch = &local::get().watch;
    if !fault.was_sent() || fault.is_abort() {
        // Every abort is raised at one place, so getting past one says nothing of the next.
        watch.site.set(if fault.was_sent() { 0 } else { site });
        watch.has_waited.set(false);
        watch.timer.set(Timer::start(Purpose::HandlerOverdue, FIRST_WAIT).ok());
    }
}

/// The outermost handler has been left.
pub fn stop() {
    let watch = &local::get().watch;
    if let Some(timer) = watch.timer.take() {
        timer.cancel();
        RECOVERED[watch.site.get() % RECOVERED.len()].store(watch.site.get(), Relaxed);
    }
}

/// In a child of `fork`, which inherits no timer.
pub fn reset() {
    local::get().watch.timer.set(None);
}

#[cold]
pub fn expire(timer_signal: &Fault) {
    let watch = &local::get().watch;
    watch.has_interrupted.set(arch::was_call_interrupted(timer_signal.context()));
    let (Some(fault), Some(timer)) = (forwarded::first_fault(timer_signal.sp()), watch.timer.take()) else { return };
    timer.cancel();
    if !watch.has_waited.replace(true) {
        return watch.timer.set(Timer::start(Purpose::HandlerOverdue, SECOND_WAIT).ok());
    }
    // A handler that was left unseen leaves its record behind, and the thread may since have gone deeper than that.
    let is_in_handler = fault.alternate_stack().contains(&timer_signal.sp())
        || mask::believed(timer_signal.mask()).has(fault.signal())
        || deliver::is_on_call_stack(&fault);
    if is_in_handler {
        deliver::report_doomed(&fault);
    }
}

/// Makes a call that sleeps, and makes it again if only the timer woke it. `sleep` gets the last result, if there is one.
pub fn undisturbed(mut sleep: impl FnMut(Option<usize>) -> usize) -> usize {
    let has_interrupted = &local::get().watch.has_interrupted;
    has_interrupted.set(false);
    let mut result = sleep(None);
    while has_interrupted.replace(false) {
        result = sleep(Some(result));
    }
    result
}

/// A handler has returned to a fault. `registers` is their digest from before it ran.
pub fn count_return(fault: &Fault, handler: usize, registers: u64) {
    let cell = &local::get().watch.repeats;
    let mut repeats = cell.get();
    if repeats.registers != registers || arch::digest(fault.context()) != registers {
        return cell.set(Repeats { registers, ..Repeats::default() });
    }
    repeats.count += 1;
    // A quick loop need not read the clock at each turn.
    if repeats.count < 256 || repeats.count.is_multiple_of(16) {
        let now = sys::clock(libc::CLOCK_MONOTONIC);
        if now - repeats.last > LONGEST_TURN {
            repeats.first = now;
        } else if now - repeats.first > FIRST_WAIT {
            repeats.first = now;
            if must_be_quick(fault, handler) && will_fault_again(fault) {
                deliver::report_doomed(fault);
            }
        }
        repeats.last = now;
    }
    cell.set(repeats);
}

/// A write barrier's handler has made the access possible.
#[cold]
fn will_fault_again(fault: &Fault) -> bool {
    let address = fault.address() & !7;
    match fault.signal() {
        libc::SIGSEGV | libc::SIGBUS => {
            !sys::is_readable(address) || arch::was_write(fault.context()) && !sys::is_writable(address)
        }
        libc::SIGILL | libc::SIGFPE => true,
        _ => false,
    }
}
