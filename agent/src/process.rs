//! Facts about this process: whether the agent watches it, and whether it is the one that the agent's memory belongs to.

use crate::sys;
use crate::text::file_name;
use core::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};

static OWNER: AtomicI32 = AtomicI32::new(0);
static FORKED: AtomicBool = AtomicBool::new(false);
static HAS_OWN_FILTER: AtomicBool = AtomicBool::new(false);
static SHARES_THREAD_STORAGE: AtomicBool = AtomicBool::new(false);
static IS_QEMU: AtomicBool = AtomicBool::new(false);

/// `program` is the first argument.
pub fn start(program: &[u8]) {
    IS_QEMU.store(file_name(program).starts_with(b"qemu-"), Relaxed);
    OWNER.store(sys::pid(), Relaxed);
}

pub fn note_fork() {
    OWNER.store(sys::pid(), Relaxed);
    FORKED.store(true, Relaxed);
}

/// Whether the agent has started and is not disabled.
pub fn is_watched() -> bool {
    OWNER.load(Relaxed) != 0
}

/// This is false in a child of `vfork`, whose writes would change its parent.
pub fn owns_memory() -> bool {
    OWNER.load(Relaxed) == sys::pid()
}

pub fn is_forked() -> bool {
    FORKED.load(Relaxed) || !owns_memory()
}

pub fn note_own_filter() {
    HAS_OWN_FILTER.store(true, Relaxed);
}

/// Whether the program has installed a seccomp filter since it started. A filter that it inherited does not count. The
/// filter may kill it for a call that it would never make itself, so the agent leaves out some that it can do without.
pub fn has_own_filter() -> bool {
    HAS_OWN_FILTER.load(Relaxed)
}

pub fn note_shared_thread_storage() {
    SHARES_THREAD_STORAGE.store(true, Relaxed);
}

/// Whether a child of `clone` may be running beside its parent with the same thread-local storage.
pub fn shares_thread_storage() -> bool {
    SHARES_THREAD_STORAGE.load(Relaxed)
}

/// Whether this is the emulator itself, and not the program that it runs.
pub fn is_qemu() -> bool {
    IS_QEMU.load(Relaxed)
}

/// The first process of a PID namespace ignores signals that are sent to it, and takes all the others with it.
pub fn is_init() -> bool {
    sys::pid() == 1
}
