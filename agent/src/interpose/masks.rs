//! libc's ways to set a thread's signal mask. `signals::mask` says what the agent does with them.

use crate::arch;
use crate::detect::running_handlers;
use crate::loader::next::Function;
use crate::signal_set::SignalSet;
use crate::signals::mask;
use core::ffi::c_int;
use libc::{SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK};

macro_rules! like_sigprocmask {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(how: c_int, set: *const SignalSet, old: *mut SignalSet) -> c_int {
            running_handlers::forget_left(arch::current_sp());
            // SAFETY: the caller's arguments, or others that stand for them.
            unsafe {
                mask::change(how, set, old, |how, set| Function::$name.call([how as usize, set as usize, old as usize]) as c_int)
            }
        }
    )*};
}
like_sigprocmask!(sigprocmask, pthread_sigmask);

/// Returns the previous mask.
pub fn change(how: c_int, set: SignalSet) -> SignalSet {
    let mut old = SignalSet::EMPTY.to_libc();
    // SAFETY: both sets are valid.
    unsafe { sigprocmask(how, core::ptr::from_ref(&set.to_libc()).cast(), (&raw mut old).cast()) };
    SignalSet::read(&old)
}

#[unsafe(no_mangle)]
extern "C" fn sigblock(signals: u32) -> u32 {
    change(SIG_BLOCK, SignalSet(signals.into())).0 as u32
}

#[unsafe(no_mangle)]
extern "C" fn sigsetmask(signals: u32) -> u32 {
    change(SIG_SETMASK, SignalSet(signals.into())).0 as u32
}

#[unsafe(no_mangle)]
extern "C" fn sighold(signal: c_int) -> c_int {
    change_one(Function::sighold, SIG_BLOCK, signal)
}

#[unsafe(no_mangle)]
extern "C" fn sigrelse(signal: c_int) -> c_int {
    change_one(Function::sigrelse, SIG_UNBLOCK, signal)
}

fn change_one(hidden: Function, how: c_int, signal: c_int) -> c_int {
    if !mask::DISGUISED.has(signal) {
        // SAFETY: it takes no pointers.
        return unsafe { hidden.call([signal as usize]) } as c_int;
    }
    change(how, SignalSet::of(&[signal]));
    0
}
