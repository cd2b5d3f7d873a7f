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
    // SAFETY: the caller's arguments, or a routine and argument that stand for theirs.
    equipped(Call { routine, argument }, |call| unsafe {
        next::pthread_create()(thread, attributes, call.routine, call.argument)
    })
}

/// C11's, which does not go through `pthread_create`. Its routine returns an `int`, which the tail jump passes on.
#[unsafe(no_mangle)]
unsafe extern "C" fn thrd_create(thread: *mut libc::pthread_t, routine: ThreadRoutine, argument: *mut c_void) -> c_int {
    const THRD_ERROR: c_int = 2;
    let Some(create) = next::thrd_create() else { return THRD_ERROR };
    // SAFETY: as in `pthread_create`.
    equipped(Call { routine, argument }, |call| unsafe { create(thread, call.routine, call.argument) })
}

/// Has `create`, which returns 0 on success, start a thread that takes a stack and then makes the call.
fn equipped(call: Call, create: impl FnOnce(Call) -> c_int) -> c_int {
    let equipment = process::is_watched().then(|| Some((exit_key()?, Stack::take()?))).flatten();
    let Some((key, stack)) = equipment else { return create(call) };
    // SAFETY: the stack is this call's own until the thread has it.
    unsafe { (*stack.header()).launch = Launch { call, hidden: local::get().hidden.get(), key } };
    let error = create(Call { routine: arch::thread_entry, argument: stack.address() });
    if error != 0 {
        stack.give_back();
    }
    error
}

/// The first thing that a new thread does. Returns what it does next.
pub unsafe extern "C" fn begin(stack: Stack) -> Call {
    // SAFETY: `equipped` wrote the launch, and the key exists.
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
