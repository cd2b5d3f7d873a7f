//! Sets of signals.

use core::ffi::c_int;
use core::ops::{BitAnd, BitOr, Sub};
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP, sigset_t};

/// The kernel's `sigset_t`, which is the first word of libc's.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct SignalSet(pub u64);

impl SignalSet {
    pub const EMPTY: Self = Self(0);
    pub const ALL: Self = Self(!0);
    /// The signals that an instruction can raise. If one is blocked then, it kills the process without running a handler.
    pub const FAULTS: Self = Self::of(&[SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS]);
    pub const CRASHES: Self = Self(Self::FAULTS.0 | Self::of(&[SIGABRT]).0);
    /// The signals that a program can handle or block. glibc keeps 32 and 33 for itself.
    pub const SETTABLE: Self = Self(!Self::of(&[libc::SIGKILL, libc::SIGSTOP, 32, 33]).0);

    /// Numbers that are not signals are left out.
    pub const fn of(signals: &[c_int]) -> Self {
        match signals {
            [] => Self::EMPTY,
            [signal @ 1..=64, rest @ ..] => Self(1 << (*signal - 1) | Self::of(rest).0),
            [_, rest @ ..] => Self::of(rest),
        }
    }

    pub fn has(self, signal: c_int) -> bool {
        self.meets(Self::of(&[signal]))
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn signals(self) -> impl Iterator<Item = c_int> {
        (1..=64).filter(move |&signal| self.has(signal))
    }

    pub fn read(set: &sigset_t) -> Self {
        // SAFETY: a `sigset_t` is an array of words.
        unsafe { core::ptr::from_ref(set).cast::<Self>().read() }
    }

    pub fn to_libc(self) -> sigset_t {
        let mut words = [0; size_of::<sigset_t>() / size_of::<Self>()];
        words[0] = self.0;
        // SAFETY: a `sigset_t` is an array of words.
        unsafe { core::mem::transmute(words) }
    }
}

impl BitOr for SignalSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for SignalSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for SignalSet {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
