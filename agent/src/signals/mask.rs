//! Keeps the fault signals deliverable in threads that block them, as many libraries' workers block everything.
//!
//! The thread remembers which ones the program last blocked, and the kernel blocks a witness in their place. The memory
//! counts only while the witness is blocked, so it goes and comes back with a mask that is restored behind the agent's
//! back, by `sigreturn`, `siglongjmp` or `swapcontext`.

use super::{forwarded, set::Set};
use crate::{arch, local, process, sys};
use core::ffi::c_int;
use libc::{SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK};

/// Linux never sends it.
const WITNESS: Set = Set::of(&[libc::SIGSTKFLT]);
/// The signals that the kernel's mask does not tell the truth about.
pub const DISGUISED: Set = Set(Set::FAULTS.0 | WITNESS.0);

/// What the kernel blocks when the program asks for `wanted`.
pub fn disguised(wanted: Set) -> Set {
    if wanted.meets(Set::FAULTS) { (wanted - Set::FAULTS) | WITNESS } else { wanted }
}

/// Records that the program now believes `wanted` to be its mask.
pub fn remember(wanted: Set) {
    if wanted.meets(DISGUISED) {
        local::get().hidden.set(wanted & DISGUISED);
    }
}

/// What the program believes blocked when the kernel blocks `real`.
pub fn believed(real: Set) -> Set {
    believed_with(local::get().hidden.get(), real)
}

fn believed_with(hidden: Set, real: Set) -> Set {
    // A new thread has its creator's mask a moment before it has the memory. Most masks with a fault have them all.
    let hidden = if hidden == Set::EMPTY { DISGUISED } else { hidden };
    let is_disguised = real.meets(WITNESS) && real & Set::FAULTS != Set::FAULTS;
    if is_disguised { (real - WITNESS) | hidden } else { real }
}

fn in_kernel() -> Set {
    sys::change_mask(SIG_BLOCK, Set::EMPTY)
}

/// For a mask that the kernel is about to be given by a way that the agent cannot interpose.
pub fn disguise_in_place(mask: &mut Set) {
    if mask.meets(Set::FAULTS) {
        remember(*mask);
        *mask = disguised(*mask);
    }
}

/// A mask is inherited through `exec`.
pub fn start() {
    let inherited = in_kernel();
    remember(inherited);
    if inherited.meets(Set::FAULTS) {
        adopt();
    }
}

/// Disguises a mask that the thread got unseen, as from its attributes or from libc.
pub fn adopt() {
    let real = in_kernel();
    if real.meets(Set::FAULTS) {
        let wanted = believed(real);
        remember(wanted);
        sys::change_mask(SIG_SETMASK, disguised(wanted));
    }
}

/// Makes the kernel's mask the one that the program believes in. False if it was so already.
pub fn reveal() -> bool {
    let real = if local::get().hidden.get() == Set::EMPTY { Set::EMPTY } else { in_kernel() };
    let differs = believed(real) != real;
    if differs {
        sys::change_mask(SIG_SETMASK, believed(real));
    }
    differs
}

/// Runs `wait` with the mask to give a call that blocks `wanted` only while it sleeps.
pub fn while_waiting<T>(wanted: Set, wait: impl FnOnce(Set) -> T) -> T {
    let outer = local::get().hidden.get();
    // A fault signal that was sent is blocked in earnest while it is pending, and would end every wait at once.
    let pending = in_kernel() & wanted & Set::FAULTS;
    remember(wanted);
    let result = wait(disguised(wanted) | pending);
    local::get().hidden.set(outer);
    result
}

/// `sigprocmask`, as the program should see it. `call` makes the real change, and writes the kernel's mask to `old`.
///
/// # Safety
/// The pointers are null or valid.
pub unsafe fn change(
    how: c_int,
    set: *const Set,
    old: *mut Set,
    call: impl FnOnce(c_int, *const Set) -> c_int,
) -> c_int {
    if !process::is_watched() {
        return call(how, set);
    }
    forwarded::innermost(arch::current_sp());
    let hidden = local::get().hidden.get();
    // SAFETY: the caller's promise.
    let wanted = unsafe { set.as_ref() }.filter(|set| set.meets(DISGUISED)).and_then(|&set| match how {
        SIG_BLOCK => Some(believed(in_kernel()) | set),
        SIG_UNBLOCK => Some(believed(in_kernel()) - set),
        SIG_SETMASK => Some(set),
        _ => None,
    });
    let result = match wanted {
        Some(wanted) => {
            // A signal that was pending arrives during the call, and must find the new belief.
            remember(wanted);
            call(SIG_SETMASK, core::ptr::from_ref(&disguised(wanted).to_libc()).cast())
        }
        None => call(how, set),
    };
    // SAFETY: the caller's promise.
    if let Some(old) = unsafe { old.as_mut() }.filter(|_| result == 0) {
        *old = believed_with(hidden, *old);
    }
    result
}
