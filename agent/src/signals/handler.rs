//! Decides what the kernel would have done with a signal: run the program's handler, leave it pending, or kill.

use super::fault::Fault;
use super::own::{self, Purpose};
use super::table::{self, Action};
use super::{forwarded, mask, overdue, set::Set, snap};
use crate::arch::{self, SignalContext};
use crate::loader::runtimes::Runtime;
use crate::sys::{self, syscall};
use crate::{deliver, go, process, stacks};
use core::ffi::c_int;
use libc::siginfo_t;

/// A fault this close to the stack pointer may be the stack's own.
const NEAR_STACK: usize = 16 << 20;

/// `frame` is the stack pointer at entry. The program's own alternate stack may be small, so this uses little.
pub unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut SignalContext, frame: usize) {
    // SAFETY: both lie in the signal frame, which outlives this call.
    let fault = unsafe {
        // The kernel writes no details if the agent's handler was put back, unseen, without `SA_SIGINFO`.
        if (*info).si_signo != signal {
            info.write(arch::guess_details(signal, &*context));
        }
        Fault::new(info, context)
    };
    if signal == own::SIGNAL {
        match (Purpose::of(&fault), own::displaced_handler()) {
            (Some(Purpose::RollCall), _) => deliver::roll_call::answer(&fault),
            (Some(Purpose::GuardExpired), _) => deliver::guard::expire(&fault),
            (Some(Purpose::Watchdog), _) => deliver::watchdog::expire(&fault),
            (Some(Purpose::HandlerOverdue), _) => overdue::expire(&fault),
            // SAFETY: glibc installed it as a handler of this signal.
            (None, Some(handler)) => unsafe { arch::call_handler(signal, info, context, handler) },
            (None, None) => {}
        }
        return;
    }
    if deliver::guard::recover(&fault) {
        return;
    }
    if let Some(first) = forwarded::overflowed_handler(&fault) {
        deliver::report_doomed(&first);
    }

    let action = table::get(signal);
    let is_in_handler = forwarded::innermost(fault.sp()).is_some();
    let blocked = mask::believed(fault.mask());
    let is_crash_signal = Set::CRASHES.has(signal);
    if (blocked - fault.mask()).has(signal) && !(is_in_handler && action.handler == libc::SIG_DFL) {
        return if fault.is_forced() { die(&fault) } else { leave_pending(&fault) };
    }
    if !action.has_handler() {
        if !is_crash_signal {
            snap::answer(&fault, action);
        } else if action.handler == libc::SIG_DFL || fault.is_forced() {
            die(&fault);
        } else {
            report_if_abort(&fault);
        }
        return;
    }

    if let Some(top) = misplaced_frame_top(&fault, action, frame) {
        let below = fault.sp().wrapping_sub(arch::RED_ZONE);
        let may_be_overflow = signal == libc::SIGSEGV
            && (fault.address().abs_diff(fault.sp()) < NEAR_STACK || fault.info().si_code == libc::SI_KERNEL);
        if may_be_overflow
            && !(sys::is_readable(below.wrapping_sub(8)) && sys::is_readable(below.wrapping_sub(top - frame)))
        {
            // The kernel would have found no room to run the handler.
            return die(&fault);
        }
        if must_leave_alternate_stack(&fault, action) {
            // SAFETY: this is the kernel's frame, and the kernel would have put it there.
            unsafe { arch::reenter_below(below, frame..top, signal, info, context) }
        }
    }
    if action.flags & libc::SA_RESETHAND != 0 {
        reset(signal, action);
    }
    let call = || {
        // The handler may read the mask that the thread returns to, and change it.
        fault.edit_context(|context| context.mask = blocked);
        mask::remember(blocked | action.blocks(signal));
        sys::errno().set(fault.errno);
        // SAFETY: the program installed it as a handler of this signal.
        unsafe { arch::call_handler(signal, info, context, action.handler) }
    };
    if is_crash_signal {
        if go::dies_of(&fault, action.handler) {
            deliver::report_doomed(&fault);
        }
        forwarded::during(fault, action.handler, blocked, call);
        report_if_abort(&fault);
    } else {
        snap::answer(&fault, action);
        call();
    }
    mask::remember(fault.mask());
    fault.edit_context(|context| context.mask = mask::disguised(context.mask));
}

/// `abort` now resets the signal, where the agent cannot see it, and raises it again.
fn report_if_abort(fault: &Fault) {
    if fault.is_abort() {
        deliver::report_doomed(&forwarded::first_fault(fault.sp()).unwrap_or(*fault));
    }
}

/// The end of the signal frame, if only the agent caused it to be on an alternate stack.
fn misplaced_frame_top(fault: &Fault, action: Action, frame: usize) -> Option<usize> {
    let range = fault.alternate_stack();
    let has_switched =
        range.contains(&frame) && !range.contains(&fault.sp()) && arch::is_kernel_frame(frame, fault.context());
    (has_switched && (action.flags & libc::SA_ONSTACK == 0 || stacks::ours(&fault.context().stack).is_some()))
        .then_some(range.end)
}

/// Go asks the kernel for the alternate stack, so it knows of the agent's and insists on it.
fn must_leave_alternate_stack(fault: &Fault, action: Action) -> bool {
    action.flags & libc::SA_ONSTACK == 0
        || stacks::ours(&fault.context().stack).is_some_and(|ours| ours.is_small()) && !Runtime::Go.owns(action.handler)
}

#[cold]
#[inline(never)]
fn reset(signal: c_int, action: Action) {
    table::exchange(signal, Some(Action { handler: libc::SIG_DFL, ..action }));
}

/// Blocks the signal in earnest and sends it again, to wait for `sigwait`, another thread or an unblocking.
#[cold]
#[inline(never)]
fn leave_pending(fault: &Fault) {
    let signal = Set::of(&[fault.signal()]);
    sys::change_mask(libc::SIG_BLOCK, signal);
    fault.edit_context(|context| context.mask = context.mask | signal);
    if fault.info().si_code == libc::SI_TKILL {
        let _ = sys::queue_signal(sys::tid(), fault.info());
    } else {
        // SAFETY: the kernel only reads the details. It lets none but the main thread pass on those of `kill`.
        let _ = unsafe {
            syscall!(SYS_rt_sigqueueinfo, sys::pid(), fault.signal(), &raw const *fault.info())
                .or_else(|_| syscall!(SYS_kill, sys::pid(), fault.signal()))
        };
    }
}

/// Reports the first fault, and lets this one kill the process when the handler returns.
#[cold]
#[inline(never)]
fn die(fault: &Fault) {
    let cause = forwarded::cause_of(fault);
    let first = forwarded::first_fault(fault.sp()).unwrap_or_else(|| match &cause {
        // SAFETY: both outlive the report.
        Some(info) => unsafe { fault.with_info(info) },
        None => *fault,
    });
    if fault.was_sent() && process::is_init() {
        // The kernel would have dropped it. `abort` goes on until it faults.
        if fault.is_abort() {
            deliver::report_doomed(&first);
        }
        return;
    }
    if process::is_qemu() && fault.info().si_code == libc::SI_USER && fault.was_sent_by_self() {
        // This is how it passes on the death of its guest, whose own agent has reported that.
        return deliver::end_with(fault.info(), fault);
    }
    deliver::report_and_die(&first, fault);
}
