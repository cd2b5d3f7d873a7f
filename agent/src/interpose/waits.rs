//! The calls that sleep until a signal comes. Some set a mask while they do.
//!
//! Each is reached by a jump unless it concerns the agent, so that a sleeping thread has no frame of the agent's.

use crate::loader::next::Function;
use crate::signals::{forwarded, mask, overdue, set::Set};
use crate::{arch, local, process};

type Arguments = [usize; 6];

macro_rules! waits {
    ($($name:ident $((mask is argument $mask:literal))?),* $(,)?) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
            #[inline(never)]
            unsafe extern "C" fn with_care(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
                // SAFETY: the caller's arguments.
                unsafe { wait(Function::$name, [a, b, c, d, e, f], None$(.or(Some($mask)))?) }
            }
            // SAFETY: the caller's arguments, of which the mask is null or valid.
            unsafe {
                if !local::get().forwarded.get().is_null() $(|| blocks_faults([a, b, c, d, e, f][$mask]))? {
                    return with_care(a, b, c, d, e, f);
                }
                Function::$name.call([a, b, c, d, e, f])
            }
        }
    )*};
}
waits!(
    pause, sleep, usleep, nanosleep, clock_nanosleep, poll, __poll_chk, select, epoll_wait,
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
unsafe fn blocks_faults(mask: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { (mask as *const Set).as_ref() }.is_some_and(|mask| mask.meets(mask::DISGUISED)) && process::is_watched()
}

/// # Safety
/// The arguments are what the function requires.
unsafe fn wait(hidden: Function, arguments: Arguments, mask_index: Option<usize>) -> usize {
    // A handler that was left unseen must not have its timer end this sleep.
    forwarded::innermost(arch::current_sp());
    // SAFETY: the caller's promise, with a mask that stands for the caller's.
    unsafe {
        let call = |mut arguments: Arguments| {
            overdue::undisturbed(|last_result| {
                // Only `sleep` says how much time was left. The others start over, as sleeping longer is always allowed.
                if let Some(seconds_left) = last_result.filter(|_| hidden == Function::sleep) {
                    arguments[0] = (seconds_left as u32).saturating_add(1) as usize;
                }
                hidden.call(arguments)
            })
        };
        let Some(index) = mask_index.filter(|&index| blocks_faults(arguments[index])) else { return call(arguments) };
        mask::while_waiting(*(arguments[index] as *const Set), |disguised| {
            let (mut arguments, set) = (arguments, disguised.to_libc());
            arguments[index] = &raw const set as usize;
            call(arguments)
        })
    }
}
