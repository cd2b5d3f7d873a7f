//! Decides what the kernel would have done with a signal: run the program's handler, leave it pending, or kill.

use super::fault::Fault;
use super::own::{self, Purpose};
use super::table::{self, Action};
use super::{forwarded, mask, set::Set};
use crate::sys::{self, syscall};
use crate::{arch, crash, process, stacks};
use core::ffi::c_int;
use libc::{siginfo_t, ucontext_t};

/// A fault this close to the stack pointer may be the stack's own.
const NEAR_STACK: usize = 16 << 20;

/// `frame` is the stack pointer at entry. The program's own alternate stack may be small, so this uses little.
pub unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut ucontext_t, frame: usize) {
    // SAFETY: both lie in the signal frame, which outlives this call.
    let fault = unsafe { Fault::new(info, context) };
    if signal == own::SIGNAL {
        match (Purpose::of(&fault), own::displaced_handler()) {
            (Some(Purpose::RollCall), _) => crash::roll_call::answer(&fault),
            (Some(Purpose::GuardExpired), _) => crash::guard::expire(&fault),
            (Some(Purpose::Watchdog), _) => crash::watchdog::expire(&fault),
            // SAFETY: glibc installed it as a handler of this signal.
            (None, Some(handler)) => unsafe { arch::call_handler(signal, info, context, handler) },
            (None, None) => {}
        }
        return;
    }
    if crash::guard::recover(&fault) {
        return;
    }

    let action = table::get(signal);
    let is_in_handler = forwarded::innermost(fault.sp()).is_some();
    let blocked = mask::believed(fault.mask());
    let is_crash_signal = Set::CRASHES.has(signal);
    if !is_crash_signal {
        // Julia, for one, sends SIGUSR2 to its own threads.
        if !(action.has_handler() && fault.info().si_code == libc::SI_TKILL && fault.was_sent_by_self()) {
            crash::report_live(&fault);
        }
    } else if (blocked - fault.mask()).has(signal) && !(is_in_handler && action.handler == libc::SIG_DFL) {
        return if fault.was_sent() { leave_pending(&fault) } else { die(&fault) };
    } else if action.handler == libc::SIG_DFL {
        return die(&fault);
    }
    if !action.has_handler() {
        return;
    }

    if let Some(top) = misplaced_frame_top(&fault, action, frame) {
        let below = fault.sp().wrapping_sub(arch::RED_ZONE);
        let may_be_overflow =
            fault.address().abs_diff(fault.sp()) < NEAR_STACK || fault.info().si_code == libc::SI_KERNEL;
        if may_be_overflow
            && !(sys::is_readable(below.wrapping_sub(8)) && sys::is_readable(below.wrapping_sub(top - frame)))
        {
            // The kernel would have found no room to run the handler.
            return die(&fault);
        }
        if action.flags & libc::SA_ONSTACK == 0 {
            // SAFETY: this is the kernel's frame, and the kernel would have put it there.
            unsafe { arch::reenter_below(below, frame..top, signal, info, context) }
        }
    }
    if action.flags & libc::SA_RESETHAND != 0 {
        reset(signal, action);
    }
    let call = || {
        mask::remember(blocked | action.blocks(signal));
        sys::errno().set(fault.errno);
        // SAFETY: the program installed it as a handler of this signal.
        unsafe { arch::call_handler(signal, info, context, action.handler) }
    };
    if !is_crash_signal {
        call();
        return mask::remember(blocked);
    }
    forwarded::during(fault, action.handler, call);
    // `abort` now resets the signal, where the agent cannot see it, and raises it again.
    if signal == libc::SIGABRT && fault.is_abort() {
        crash::report_doomed(&forwarded::first_fault(fault.sp()).unwrap_or(fault));
    }
}

/// The end of the signal frame, if it is a SIGSEGV's and only the agent caused it to be on an alternate stack.
fn misplaced_frame_top(fault: &Fault, action: Action, frame: usize) -> Option<usize> {
    let range = fault.alternate_stack();
    let has_switched =
        range.contains(&frame) && !range.contains(&fault.sp()) && arch::is_kernel_frame(frame, fault.context());
    (fault.signal() == libc::SIGSEGV
        && has_switched
        && (action.flags & libc::SA_ONSTACK == 0 || stacks::is_ours(&fault.context().uc_stack)))
    .then_some(range.end)
}

#[inline(never)]
fn reset(signal: c_int, action: Action) {
    table::exchange(signal, Some(Action { handler: libc::SIG_DFL, ..action }));
}

/// Blocks the signal in earnest and sends it again, to wait for `sigwait`, another thread or an unblocking.
#[inline(never)]
fn leave_pending(fault: &Fault) {
    let signal = Set::of(&[fault.signal()]);
    sys::change_mask(libc::SIG_BLOCK, signal);
    let mask = fault.mask() | signal;
    fault.edit_context(|context| mask.write(&mut context.uc_sigmask));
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
            crash::report_doomed(&first);
        }
        return;
    }
    if process::is_qemu() && fault.info().si_code == libc::SI_USER && fault.was_sent_by_self() {
        // This is how it passes on the death of its guest, whose own agent has reported that.
        return crash::end_with(fault.info(), fault);
    }
    crash::report_and_die(&first, fault);
}
