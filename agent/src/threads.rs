//! Gives each new thread an alternate stack.

use crate::next::{self, ThreadRoutine};
use crate::signals::set::Set;
use crate::stacks::Stack;
use crate::{arch, local, process};
use core::ffi::{c_int, c_void};
use core::sync::atomic::{AtomicU32, Ordering::*};

/// Returned in two registers.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Call {
    routine: ThreadRoutine,
    argument: *mut c_void,
}

/// What a new thread gets from its creator.
#[derive(Clone, Copy)]
pub struct Launch {
    call: Call,
    hidden: Set,
    key: libc::pthread_key_t,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut libc::pthread_t,
    attributes: *const libc::pthread_attr_t,
    routine: ThreadRoutine,
    argument: *mut c_void,
) -> c_int {
    let equipment = process::is_watched().then(|| Some((exit_key()?, Stack::take()?))).flatten();
    // SAFETY: the caller's arguments; the stack is this call's own until the thread has it.
    unsafe {
        let Some((key, stack)) = equipment else {
            return next::pthread_create()(thread, attributes, routine, argument);
        };
        (*stack.header()).launch = Launch { call: Call { routine, argument }, hidden: local::get().hidden.get(), key };
        let error = next::pthread_create()(thread, attributes, arch::thread_entry, stack.address());
        if error != 0 {
            stack.give_back();
        }
        error
    }
}

/// The first thing that a new thread does. Returns what it does next.
pub unsafe extern "C" fn begin(stack: Stack) -> Call {
    // SAFETY: `pthread_create` wrote the launch, and the key exists.
    unsafe {
        let launch = (*stack.header()).launch;
        local::get().hidden.set(launch.hidden);
        stack.install();
        libc::pthread_setspecific(launch.key, stack.address());
        launch.call
    }
}

/// A key's destructor runs however the thread ends.
fn exit_key() -> Option<libc::pthread_key_t> {
    /// One more than the key.
    static KEY: AtomicU32 = AtomicU32::new(0);

    extern "C" fn end(stack: *mut c_void) {
        if let Some(stack) = Stack::at(stack as usize) {
            stack.retire();
        }
    }

    if KEY.load(Acquire) == 0 {
        let mut key = 0;
        // SAFETY: the key is deleted only if it lost the race and was never used.
        unsafe {
            if libc::pthread_key_create(&mut key, Some(end)) == 0
                && KEY.compare_exchange(0, key + 1, AcqRel, Acquire).is_err()
            {
                libc::pthread_key_delete(key);
            }
        }
    }
    KEY.load(Acquire).checked_sub(1)
}
