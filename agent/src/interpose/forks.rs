//! The ways to copy a process that run no `pthread_atfork` handler. The agent would take the copy for a child of `vfork`.

use crate::loader::next::{Function, next};
use crate::process;
use core::ffi::{c_int, c_long};

fn noting_child(result: usize) -> usize {
    if result as libc::pid_t == 0 && process::is_watched() {
        process::after_fork();
    }
    result
}

/// glibc has it from 2.34.
#[unsafe(no_mangle)]
unsafe extern "C" fn _Fork() -> libc::pid_t {
    // SAFETY: neither takes an argument.
    unsafe { if Function::_Fork.is_missing() { libc::fork() } else { noting_child(next!(_Fork)) as libc::pid_t } }
}

/// Whether `clone` with these flags makes a copy that has its parent's thread-local storage.
pub fn is_copy(flags: usize) -> bool {
    flags & (libc::CLONE_VM | libc::CLONE_SETTLS) as usize == 0
}

/// `syscall`, for one that copies the process and keeps the stack.
pub unsafe extern "C" fn by_system_call(number: c_long, a: usize, b: usize, c: usize, d: usize, e: usize) -> usize {
    // SAFETY: the caller's arguments.
    noting_child(unsafe { next!(syscall, number, a, b, c, d, e) })
}

type Routine = unsafe extern "C" fn(usize) -> c_int;

#[unsafe(no_mangle)]
unsafe extern "C" fn clone(
    routine: Option<Routine>,
    stack: usize,
    flags: c_int,
    argument: usize,
    a: usize,
    b: usize,
    c: usize,
) -> c_int {
    unsafe extern "C" fn begin(call: usize) -> c_int {
        noting_child(0);
        // SAFETY: the child has its own copy of `clone`'s frame, which holds the call.
        unsafe {
            let (routine, argument) = *(call as *const (Routine, usize));
            routine(argument)
        }
    }
    type Clone = unsafe extern "C" fn(Option<Routine>, usize, c_int, usize, usize, usize, usize) -> c_int;
    // SAFETY: that is its signature, and these are the caller's arguments or others that stand for them.
    unsafe {
        let hidden = core::mem::transmute::<usize, Clone>(Function::clone.address());
        match routine.filter(|_| is_copy(flags as usize)).map(|routine| (routine, argument)) {
            Some(call) => hidden(Some(begin), stack, flags, &raw const call as usize, a, b, c),
            None => hidden(routine, stack, flags, argument, a, b, c),
        }
    }
}
