//! libc's ways to set a disposition, turned to the table for the signals that the agent watches.

use super::table::{self, Action};
use super::{mask, set::Set};
use crate::{julia, next};
use core::ffi::c_int;
use libc::{SIG_ERR, sighandler_t};

const SIG_HOLD: sighandler_t = 2;

fn exchange(signal: c_int, new: Option<Action>) -> libc::sigaction {
    if new.is_some_and(|new| new.handler == libc::SIG_DFL) {
        julia::notice_reset(signal);
    }
    table::exchange(signal, new)
}

macro_rules! like_sigaction {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
            // SAFETY: the caller's pointers are null or valid.
            unsafe {
                if !table::is_watched(signal) {
                    return next::$name()(signal, new, old);
                }
                let previous = exchange(signal, new.as_ref().map(Action::from_libc));
                if !old.is_null() {
                    old.write(previous);
                }
            }
            0
        }
    )*};
}
like_sigaction!(sigaction, __sigaction);

macro_rules! like_signal {
    ($next:ident, $action:expr, $($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(signal: c_int, handler: sighandler_t) -> sighandler_t {
            if table::is_watched(signal) && handler != SIG_ERR {
                return exchange(signal, Some($action(signal, handler))).sa_sigaction;
            }
            // SAFETY: the caller's arguments.
            unsafe { next::$next()(signal, handler) }
        }
    )*};
}
like_signal!(signal, lasting, signal, bsd_signal, ssignal);
like_signal!(sysv_signal, one_shot, sysv_signal, __sysv_signal);

fn lasting(signal: c_int, handler: sighandler_t) -> Action {
    Action { handler, flags: libc::SA_RESTART, mask: Set::of(&[signal]) }
}

fn one_shot(_signal: c_int, handler: sighandler_t) -> Action {
    Action { handler, flags: libc::SA_RESETHAND | libc::SA_NODEFER, mask: Set::EMPTY }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigset(signal: c_int, handler: sighandler_t) -> sighandler_t {
    if !table::is_watched(signal) || handler == SIG_ERR {
        // SAFETY: the caller's arguments.
        return unsafe { next::sigset()(signal, handler) };
    }
    let holds = handler == SIG_HOLD;
    let previous = exchange(signal, (!holds).then_some(Action { handler, ..Action::DEFAULT })).sa_sigaction;
    let mut blocked = Set::EMPTY.to_libc();
    // SAFETY: both sets are valid.
    unsafe {
        mask::sigprocmask(
            if holds { libc::SIG_BLOCK } else { libc::SIG_UNBLOCK },
            &Set::of(&[signal]).to_libc(),
            &mut blocked,
        )
    };
    if Set::read(&blocked).has(signal) { SIG_HOLD } else { previous }
}
