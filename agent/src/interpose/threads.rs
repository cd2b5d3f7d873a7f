//! Gives each new thread an alternate stack, and keeps the fault signals deliverable in it.

use crate::loader::next::{Function, next};
use crate::signals::{mask, set::Set, table};
use crate::stacks::{self, Launch, Stack};
use crate::{arch, local, process, sys};
use core::ffi::{c_int, c_void};
use core::sync::atomic::{AtomicU32, Ordering::*};
use libc::pthread_attr_t;

/// The most stack that a thread has used by the time that it calls `settle`, and will give back.
const SETTLING_FRAMES: usize = 1024;

/// What a thread runs. It is returned in two registers.
#[repr(C)]
pub struct Call {
    routine: usize,
    argument: usize,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: usize,
    attributes: *const pthread_attr_t,
    routine: usize,
    argument: usize,
) -> c_int {
    // SAFETY: the caller's arguments, or a routine and argument that stand for theirs.
    unsafe {
        equipped(Call { routine, argument }, attributes.as_ref(), |call| {
            next!(pthread_create, thread, attributes, call.routine, call.argument) as c_int
        })
    }
}

/// C11's, which does not go through `pthread_create`. Its routine returns an `int`, which the tail jump passes on.
#[unsafe(no_mangle)]
unsafe extern "C" fn thrd_create(thread: usize, routine: usize, argument: usize) -> c_int {
    // SAFETY: as in `pthread_create`.
    equipped(
        Call { routine, argument },
        None,
        |call| unsafe { next!(thrd_create, thread, call.routine, call.argument) } as c_int,
    )
}

/// Has `create`, which returns 0 on success, start a thread that takes a stack and then makes the call.
fn equipped(call: Call, attributes: Option<&pthread_attr_t>, create: impl FnOnce(Call) -> c_int) -> c_int {
    let Some((stack, stack_size)) = take_stack(attributes) else { return create(call) };
    let launch =
        Launch { routine: call.routine, argument: call.argument, hidden: local::get().hidden.get(), stack_size };
    // SAFETY: the stack is this call's own until the thread has it.
    unsafe { stack.launch().write(launch) };
    let error = create(Call { routine: arch::thread_entry as *const () as usize, argument: stack.id() });
    if error != 0 {
        stack.give_back();
    }
    error
}

/// An alternate stack for a new thread, and the size of that thread's own.
fn take_stack(attributes: Option<&pthread_attr_t>) -> Option<(Stack, usize)> {
    process::is_watched().then(exit_key)??;
    let mut size = 0;
    // SAFETY: zeroes are what `pthread_attr_init` writes for the size, which then reads as the default.
    unsafe { libc::pthread_attr_getstacksize(attributes.unwrap_or(&core::mem::zeroed()), &mut size) };
    let had_small = stacks::are_small();
    let stack = Stack::take(size)?;
    if stacks::are_small() && !had_small {
        Set::ALL.signals().for_each(table::adopt);
    }
    Some((stack, size))
}

/// The first thing that a new thread does. Returns what it does next.
pub unsafe extern "C" fn begin(stack: Stack) -> Call {
    // SAFETY: `equipped` wrote it.
    let launch = unsafe { stack.launch().read() };
    local::get().hidden.set(launch.hidden);
    settle(stack, launch.stack_size);
    Call { routine: launch.routine, argument: launch.argument }
}

/// Does the same for a thread that libc started itself.
pub fn equip_current() {
    match local::get().stack.get().is_none().then(|| take_stack(None)).flatten() {
        Some((stack, size)) => settle(stack, size),
        None => mask::adopt(),
    }
}

fn settle(stack: Stack, own_stack_size: usize) {
    local::get().note_own_stack(arch::current_sp() + SETTLING_FRAMES, own_stack_size);
    stack.install();
    // Its attributes may have given it a mask.
    mask::adopt();
    if let Some(key) = exit_key() {
        // SAFETY: the key exists.
        unsafe { libc::pthread_setspecific(key, stack.id() as *const c_void) };
    }
}

/// A key's destructor runs however the thread ends.
fn exit_key() -> Option<libc::pthread_key_t> {
    /// One more than the key.
    static KEY: AtomicU32 = AtomicU32::new(0);

    extern "C" fn end(stack: *mut c_void) {
        if let Some(stack) = Stack::with_id(stack as usize) {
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

/// Hides the agent's stack, since Julia and Rust would use it in place of their own, and puts it back when the program's goes.
#[unsafe(no_mangle)]
unsafe extern "C" fn sigaltstack(new: *const libc::stack_t, old: *mut libc::stack_t) -> c_int {
    // SAFETY: the caller's arguments, which are read only after the kernel has accepted them.
    unsafe {
        let result = Function::sigaltstack.call([new as usize, old as usize]) as c_int;
        if result != 0 {
            return result;
        }
        if !old.is_null() && stacks::ours(&*old).is_some() {
            *old = sys::NO_STACK;
        }
        if let Some(ours) = local::get().stack.get()
            && !new.is_null()
            && sys::alternate_stack(None).is_ok_and(|now| now.ss_flags & libc::SS_DISABLE != 0)
        {
            ours.install();
        }
    }
    0
}
