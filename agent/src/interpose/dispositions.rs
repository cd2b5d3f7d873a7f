//! libc's ways to set a disposition. The program sees the handlers that it set, and never the agent's.

use super::masks;
use crate::loader::next::Function;
use crate::signal_set::SignalSet;
use crate::signals::table::{self, Action};
use crate::{detect::julia, process};
use core::ffi::c_int;
use libc::{SIG_ERR, sighandler_t};

const SIG_HOLD: sighandler_t = 2;

fn note_handler(signal: c_int, handler: sighandler_t) {
    if handler == libc::SIG_DFL {
        julia::notice_reset(signal);
    }
}

macro_rules! like_sigaction {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
            // SAFETY: the caller's arguments.
            unsafe { exchange(Function::$name, signal, new, old) }
        }
    )*};
}
like_sigaction!(sigaction, __sigaction);

/// # Safety
/// The pointers are null or valid.
unsafe fn exchange(hidden: Function, signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let call = || hidden.call([signal as usize, new as usize, old as usize]) as c_int;
        if !process::is_watched() {
            return call();
        }
        let action = new.as_ref().map(Action::from_libc);
        action.inspect(|action| note_handler(signal, action.handler));
        if hidden.is_foreign() {
            return table::step_aside(signal, call);
        }
        let Some(previous) = table::exchange(signal, action) else { return -1 };
        if !old.is_null() {
            old.write(previous);
        }
        0
    }
}

macro_rules! like_signal {
    ($action:expr, $($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(signal: c_int, handler: sighandler_t) -> sighandler_t {
            replace(Function::$name, signal, $action(signal, handler))
        }
    )*};
}
like_signal!(lasting, signal, bsd_signal, ssignal);
like_signal!(one_shot, sysv_signal, __sysv_signal);

fn lasting(signal: c_int, handler: sighandler_t) -> Action {
    Action { handler, flags: libc::SA_RESTART, mask: SignalSet::of(&[signal]) }
}

fn one_shot(_signal: c_int, handler: sighandler_t) -> Action {
    Action { handler, flags: libc::SA_RESETHAND | libc::SA_NODEFER, mask: SignalSet::EMPTY }
}

/// Does the work of a function that takes a signal and a handler, installs `action`, and returns the previous handler.
fn replace(hidden: Function, signal: c_int, action: Action) -> sighandler_t {
    // SAFETY: neither argument is a pointer that it follows.
    let call = || unsafe { hidden.call([signal as usize, action.handler]) };
    if !process::is_watched() || action.handler == SIG_ERR {
        return call();
    }
    note_handler(signal, action.handler);
    if hidden.is_foreign() {
        table::step_aside(signal, call)
    } else if table::is_watched(signal) {
        table::exchange(signal, Some(action)).map_or(SIG_ERR, |previous| previous.sa_sigaction)
    } else {
        let previous = table::as_believed(signal, call());
        if signal == libc::SIGALRM {
            table::adopt(signal);
        }
        previous
    }
}

#[unsafe(no_mangle)]
extern "C" fn sigset(signal: c_int, handler: sighandler_t) -> sighandler_t {
    if !table::is_watched(signal) || handler == SIG_ERR {
        return replace(Function::sigset, signal, Action { handler, ..Action::DEFAULT });
    }
    let (previous, how) = match handler {
        SIG_HOLD => (table::believed(signal).handler, libc::SIG_BLOCK),
        _ => (replace(Function::sigset, signal, Action { handler, ..Action::DEFAULT }), libc::SIG_UNBLOCK),
    };
    if masks::change(how, SignalSet::of(&[signal])).has(signal) { SIG_HOLD } else { previous }
}

#[unsafe(no_mangle)]
extern "C" fn sigignore(signal: c_int) -> c_int {
    let ignore = Action { handler: libc::SIG_IGN, ..Action::DEFAULT }.to_libc();
    // SAFETY: the action is valid.
    unsafe { exchange(Function::sigaction, signal, &ignore, core::ptr::null_mut()) }
}

/// libc reads the disposition, changes a flag and writes it back, all past the table.
#[unsafe(no_mangle)]
extern "C" fn siginterrupt(signal: c_int, interrupts: c_int) -> c_int {
    // SAFETY: it takes no pointers.
    let call = || unsafe { Function::siginterrupt.call([signal as usize, interrupts as usize]) } as c_int;
    if process::is_watched() { table::step_aside(signal, call) } else { call() }
}
