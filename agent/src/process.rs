//! Which process the agent's memory belongs to.

use crate::signals::{overdue, relay};
use crate::text::file_name;
use crate::{deliver, local, sys};
use core::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};

static OWNER: AtomicI32 = AtomicI32::new(0);
static FORKED: AtomicBool = AtomicBool::new(false);
static HAS_OWN_FILTER: AtomicBool = AtomicBool::new(false);
static IS_QEMU: AtomicBool = AtomicBool::new(false);

/// `program` is the first argument.
pub fn start(program: &[u8]) {
    IS_QEMU.store(file_name(program).starts_with(b"qemu-"), Relaxed);
    OWNER.store(sys::pid(), Relaxed);
    // SAFETY: the agent is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(after_fork)) };
}

pub extern "C" fn after_fork() {
    OWNER.store(sys::pid(), Relaxed);
    FORKED.store(true, Relaxed);
    // A handler that forks a helper has not made the helper crash.
    local::get().forwarded.set(core::ptr::null());
    overdue::reset();
    relay::reset();
    deliver::tracer::remember(0);
    deliver::turn::reset();
}

/// Whether the agent has started and is not disabled.
pub fn is_watched() -> bool {
    OWNER.load(Relaxed) != 0
}

/// False in a child of `vfork`, whose writes would change its parent.
pub fn owns_memory() -> bool {
    OWNER.load(Relaxed) == sys::pid()
}

pub fn is_forked() -> bool {
    FORKED.load(Relaxed) || !owns_memory()
}

pub fn note_own_filter() {
    HAS_OWN_FILTER.store(true, Relaxed);
}

/// Whether the program has installed a seccomp filter. That may kill it for a call that it would never make itself, so
/// the agent then makes none that it can do without.
pub fn has_own_filter() -> bool {
    HAS_OWN_FILTER.load(Relaxed)
}

/// Whether this is the emulator itself, and not the program that it runs.
pub fn is_qemu() -> bool {
    IS_QEMU.load(Relaxed)
}

/// The first process of a PID namespace ignores signals that are sent to it, and takes all the others with it.
pub fn is_init() -> bool {
    sys::pid() == 1
}
