//! Keeps the fault signals deliverable in threads that block them, as many libraries' workers block everything.
//!
//! The thread remembers which ones the program last blocked, and the kernel blocks a witness in their place. The memory
//! counts only while the witness is blocked, so it goes and comes back with a mask that is restored behind the agent's
//! back, by `sigreturn`, `siglongjmp` or `swapcontext`.

use crate::signal_set::SignalSet;
use crate::{arch, process, sys};
use core::cell::Cell;
use core::ffi::c_int;
use libc::{SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK};

/// The witness is a signal that Linux never sends.
const WITNESS: SignalSet = SignalSet::of(&[libc::SIGSTKFLT]);
/// The signals that the kernel's mask does not tell the truth about.
pub const DISGUISED: SignalSet = SignalSet(SignalSet::FAULTS.0 | WITNESS.0);

/// What the kernel blocks when the program asks for `wanted`.
pub fn disguised(wanted: SignalSet) -> SignalSet {
    if wanted.meets(SignalSet::FAULTS) { (wanted - SignalSet::FAULTS) | WITNESS } else { wanted }
}

/// What a thread remembers of the masks that it disguised.
///
/// A mask that is restored unseen may have the witness too, and yet hide other signals than the last one did. That
/// matters most to a thread that blocks everything but SIGSEGV, whose handler mends its faults. So such a mask is also
/// kept whole, and is recognised by its other signals.
#[derive(Clone, Copy)]
pub struct Hidden {
    /// The part of [`DISGUISED`] that the last mask blocked.
    last: SignalSet,
    /// The last mask that hid some signals but let SIGSEGV through, or an empty set.
    allowing_segv: SignalSet,
    /// The signals that any of the masks let through.
    ever_allowed: SignalSet,
}

arch::per_thread! {
    pub hidden: Cell<Hidden>
}

impl Hidden {
    fn believed(self, real: SignalSet) -> SignalSet {
        if !real.meets(WITNESS) || real & SignalSet::FAULTS == SignalSet::FAULTS {
            return real;
        }
        let hidden = match self.last {
            // A new thread has its creator's mask a moment before it has the memory. Most masks with a fault have them all.
            SignalSet::EMPTY => DISGUISED,
            _ if self.allowing_segv != SignalSet::EMPTY && look_alike(self.allowing_segv, real) => self.allowing_segv,
            last => last,
        };
        (real - WITNESS) | (hidden & DISGUISED)
    }
}

/// Whether the kernel's mask would be the same for both, given that it has the witness.
fn look_alike(first: SignalSet, second: SignalSet) -> bool {
    (first - DISGUISED) & SignalSet::SETTABLE == (second - DISGUISED) & SignalSet::SETTABLE
}

/// Records that the program now believes `wanted` to be its mask.
pub fn remember(wanted: SignalSet) {
    if wanted.meets(DISGUISED) {
        let old = hidden().get();
        let allowing_segv = match wanted.has(libc::SIGSEGV) {
            false => wanted,
            true if look_alike(old.allowing_segv, wanted) => SignalSet::EMPTY,
            true => old.allowing_segv,
        };
        let ever_allowed = old.ever_allowed | (DISGUISED - wanted);
        hidden().set(Hidden { last: wanted & DISGUISED, allowing_segv, ever_allowed });
    }
}

/// Goes back to an earlier memory, as the kernel has gone back to the mask of that time.
pub fn restore(earlier: Hidden) {
    hidden().set(Hidden { ever_allowed: hidden().get().ever_allowed, ..earlier });
}

/// What the program believes blocked when the kernel blocks `real`.
pub fn believed(real: SignalSet) -> SignalSet {
    hidden().get().believed(real)
}

/// Whether a belief that the signal is blocked holds for every mask that could have been restored unseen.
pub fn is_certain(signal: c_int) -> bool {
    !hidden().get().ever_allowed.has(signal)
}

pub fn has_hidden_any() -> bool {
    hidden().get().last != SignalSet::EMPTY
}

fn in_kernel() -> SignalSet {
    sys::change_mask(SIG_BLOCK, SignalSet::EMPTY)
}

/// Disguises a mask that the kernel is about to be given by a way that the agent cannot interpose.
pub fn disguise_in_place(mask: &mut SignalSet) {
    if mask.meets(SignalSet::FAULTS) {
        remember(*mask);
        *mask = disguised(*mask);
    }
}

/// Disguises the mask that the program inherited through `exec`.
pub fn start() {
    let inherited = in_kernel();
    remember(inherited);
    if inherited.meets(SignalSet::FAULTS) {
        adopt();
    }
}

/// Disguises a mask that the thread got unseen, as from its attributes or from libc.
pub fn adopt() {
    let real = in_kernel();
    if real.meets(SignalSet::FAULTS) {
        let wanted = believed(real);
        remember(wanted);
        sys::change_mask(SIG_SETMASK, disguised(wanted));
    }
}

/// Makes the kernel's mask the one that the program believes in. Returns false if it was so already.
pub fn reveal() -> bool {
    let real = if has_hidden_any() { in_kernel() } else { SignalSet::EMPTY };
    let differs = believed(real) != real;
    if differs {
        sys::change_mask(SIG_SETMASK, believed(real));
    }
    differs
}

/// Runs `wait` with the mask to give a call that blocks `wanted` only while it sleeps.
pub fn while_waiting<T>(wanted: SignalSet, wait: impl FnOnce(SignalSet) -> T) -> T {
    let (outer, real) = (hidden().get(), in_kernel());
    // A handler is told of the mask from before the wait, and would leave a signal that only the wait allows pending.
    let allowed = (outer.believed(real) - wanted) & SignalSet::FAULTS;
    if allowed != SignalSet::EMPTY {
        sys::change_mask(SIG_SETMASK, outer.believed(real));
    }
    remember(wanted);
    // A fault signal that was sent is blocked in earnest while it is pending, and would end every wait at once.
    let result = wait(disguised(wanted) | (real & wanted & SignalSet::FAULTS));
    restore(outer);
    if allowed != SignalSet::EMPTY {
        sys::change_mask(SIG_SETMASK, disguised(outer.believed(real)));
    }
    result
}

/// Does `sigprocmask` as the program should see it. `call` makes the real change, and writes the kernel's mask to `old`.
///
/// # Safety
/// The pointers are null or valid.
pub unsafe fn change(
    how: c_int,
    set: *const SignalSet,
    old: *mut SignalSet,
    call: impl FnOnce(c_int, *const SignalSet) -> c_int,
) -> c_int {
    if !process::is_watched() {
        return call(how, set);
    }
    let hidden = hidden().get();
    // A mask that is recognised by its other signals must be remembered anew when those change.
    let matters = |set: &&SignalSet| set.meets(DISGUISED) || hidden.allowing_segv != SignalSet::EMPTY;
    // SAFETY: the caller's promise.
    let wanted = unsafe { set.as_ref() }.filter(matters).and_then(|&set| match how {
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
        *old = hidden.believed(*old);
    }
    result
}
