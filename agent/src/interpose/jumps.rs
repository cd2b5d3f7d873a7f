//! The ways to leave a signal handler without returning. A handler that jumps out has recovered.

use super::jump_after;
use crate::arch::{self, SignalContext};
use crate::detect::running_handlers;
use crate::signals::mask;
use core::ffi::c_void;

jump_after!(siglongjmp, longjmp, _longjmp, __longjmp_chk => |function, buffer: *const c_void| {
    // SAFETY: the caller passes a buffer that `setjmp` filled.
    running_handlers::forget_left(unsafe { arch::jump_target(buffer) });
    function.address()
});

jump_after!(setcontext => |function, target: *mut SignalContext| {
    // SAFETY: the caller passes a context.
    unsafe { before_switch(target) };
    function.address()
});

jump_after!(swapcontext => |function, _saved: *mut SignalContext, target: *mut SignalContext| {
    // SAFETY: the caller passes a context.
    unsafe { before_switch(target) };
    function.address()
});

/// # Safety
/// `target` is null or a context that `getcontext` or the kernel wrote.
unsafe fn before_switch(target: *mut SignalContext) {
    // SAFETY: the caller's promise.
    if let Some(target) = unsafe { target.as_mut() }
        && crate::process::is_watched()
    {
        running_handlers::forget_left(arch::sp(target));
        mask::disguise_in_place(&mut target.mask);
    }
}
