//! The calls that any handled signal cuts short, even with `SA_RESTART`. Some set a mask while they do.
//!
//! Each is reached by a jump unless it concerns the agent, so that a sleeping thread has no frame of the agent's.

use crate::detect::{running_handlers, stuck_handlers};
use crate::loader::next::Function;
use crate::signal_set::SignalSet;
use crate::signals::mask;
use crate::{arch, process};

type Arguments = [usize; 6];

macro_rules! waits {
    ($($name:ident $((mask is argument $mask:literal))?),* $(,)?) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
            #[inline(never)]
            unsafe extern "C" fn wait_with_agent(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
                // SAFETY: the caller's arguments.
                unsafe { wait(Function::$name, [a, b, c, d, e, f], None$(.or(Some($mask)))?) }
            }
            // SAFETY: the caller's arguments, of which the mask is null or valid.
            unsafe {
                if running_handlers::is_any_on_record() $(|| needs_disguise([a, b, c, d, e, f][$mask]))? {
                    return wait_with_agent(a, b, c, d, e, f);
                }
                Function::$name.call([a, b, c, d, e, f])
            }
        }
    )*};
}
waits!(
    pause, sleep, usleep, nanosleep, clock_nanosleep, poll, __poll_chk, select, epoll_wait,
    sem_timedwait, sem_clockwait, sigtimedwait, sigwaitinfo, msgrcv, msgsnd, semop, semtimedop,
    sigsuspend (mask is argument 0),
    ppoll (mask is argument 3),
    __ppoll_chk (mask is argument 3),
    epoll_pwait (mask is argument 4),
    epoll_pwait2 (mask is argument 4),
    pselect (mask is argument 5),
);

/// # Safety
/// `mask` is null or the address of a signal set.
#[inline(always)]
unsafe fn needs_disguise(mask: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { (mask as *const SignalSet).as_ref() }
        .is_some_and(|mask| mask.meets(mask::DISGUISED) || mask::has_hidden_any())
        && process::is_watched()
}

/// # Safety
/// The arguments are what the function requires.
unsafe fn wait(hidden: Function, arguments: Arguments, mask_index: Option<usize>) -> usize {
    // A handler that was left unseen must not have its timer end this sleep.
    running_handlers::forget_left(arch::current_sp());
    // SAFETY: the caller's promise, with a mask that stands for the caller's.
    unsafe {
        let call = |mut arguments: Arguments| {
            stuck_handlers::retry_if_woken(|last_result| {
                // Only `sleep` says how much time was left. The others start over, as sleeping longer is always allowed.
                if let Some(seconds_left) = last_result.filter(|_| hidden == Function::sleep) {
                    arguments[0] = (seconds_left as u32).saturating_add(1) as usize;
                }
                hidden.call(arguments)
            })
        };
        let Some(index) = mask_index.filter(|&index| needs_disguise(arguments[index])) else { return call(arguments) };
        mask::while_waiting(*(arguments[index] as *const SignalSet), |disguised| {
            let (mut arguments, set) = (arguments, disguised.to_libc());
            arguments[index] = &raw const set as usize;
            call(arguments)
        })
    }
}
