//! Keeps the fault signals deliverable in threads that block them, as many libraries' workers block everything.
//!
//! The thread remembers which ones the program believes blocked, and the kernel blocks a witness in their place. The
//! memory counts only while the witness is blocked, so a mask restored behind the agent's back (by `sigreturn`,
//! `siglongjmp` or a raw system call) ends it.

use super::{forwarded, set::Set};
use crate::{arch, local, next, process, sys};
use core::ffi::c_int;
use libc::{SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK, sigset_t};

/// Linux never sends it.
const WITNESS: Set = Set::of(&[libc::SIGSTKFLT]);

/// What the kernel blocks when the program asks for `wanted`.
pub fn disguised(wanted: Set) -> Set {
    if wanted.meets(Set::FAULTS) { (wanted - Set::FAULTS) | WITNESS } else { wanted }
}

/// Records that the program now believes `wanted` to be its mask.
pub fn remember(wanted: Set) {
    local::get().hidden.set(if wanted.meets(Set::FAULTS) { wanted & (Set::FAULTS | WITNESS) } else { Set::EMPTY });
}

/// What the program believes blocked when the kernel blocks `real`.
pub fn believed(real: Set) -> Set {
    let hidden = local::get().hidden.get();
    if hidden != Set::EMPTY && real.meets(WITNESS) { (real - WITNESS) | hidden } else { real }
}

/// A mask is inherited through `exec`.
pub fn start() {
    let inherited = sys::change_mask(SIG_BLOCK, Set::EMPTY);
    if inherited.meets(Set::FAULTS) {
        remember(inherited);
        sys::change_mask(SIG_SETMASK, disguised(inherited));
    }
}

/// Makes the kernel's mask the one that the program believes in.
pub fn reveal() {
    sys::change_mask(SIG_SETMASK, believed(sys::change_mask(SIG_BLOCK, Set::EMPTY)));
    remember(Set::EMPTY);
}

type Change = unsafe extern "C" fn(c_int, *const sigset_t, *mut sigset_t) -> c_int;

/// # Safety
/// The pointers are null or valid.
unsafe fn change(next: Change, how: c_int, set: *const sigset_t, old: *mut sigset_t) -> c_int {
    forwarded::innermost(arch::current_sp());
    // SAFETY: the caller's promise.
    unsafe {
        let given = set.as_ref().map(Set::read);
        let blocks_faults = how != SIG_UNBLOCK && given.is_some_and(|set| set.meets(Set::FAULTS));
        if !(process::is_watched() && blocks_faults) && local::get().hidden.get() == Set::EMPTY {
            return next(how, set, old);
        }
        let before = believed(sys::change_mask(SIG_BLOCK, Set::EMPTY));
        let wanted = match (how, given) {
            (_, None) => before,
            (SIG_BLOCK, Some(set)) => before | set,
            (SIG_UNBLOCK, Some(set)) => before - set,
            (SIG_SETMASK, Some(set)) => set,
            _ => return next(how, set, old),
        };
        // A signal that was pending arrives during the call, and must find the new belief.
        remember(wanted);
        let result =
            if given.is_some() { next(SIG_SETMASK, &disguised(wanted).to_libc(), core::ptr::null_mut()) } else { 0 };
        if let Some(old) = old.as_mut() {
            before.write(old);
        }
        result
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigprocmask(how: c_int, set: *const sigset_t, old: *mut sigset_t) -> c_int {
    // SAFETY: the caller's arguments.
    unsafe { change(next::sigprocmask(), how, set, old) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_sigmask(how: c_int, set: *const sigset_t, old: *mut sigset_t) -> c_int {
    // SAFETY: the caller's arguments.
    unsafe { change(next::pthread_sigmask(), how, set, old) }
}
