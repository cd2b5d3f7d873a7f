//! Follows the loading and unloading of libraries.

use super::{exits, jump_after};
use crate::loader::next::next;
use crate::loader::objects;
use crate::loader::runtimes::{self, Runtime};
use crate::loader::{redirect, unloaded};
use crate::signals::{set::Set, table};
use crate::{arch, local, process};
use core::ffi::{CStr, c_char, c_int, c_void};

jump_after!(dlopen => |function, path: *const c_char, flags: c_int| {
    // SAFETY: the caller passes null or a string.
    let path = if path.is_null() { b"" } else { unsafe { CStr::from_ptr(path) }.to_bytes() };
    let name = crate::text::file_name(path);
    let bypasses_agent = flags & libc::RTLD_DEEPBIND != 0 || name.starts_with(b"libc.so") || name.starts_with(b"libpthread");
    if bypasses_agent && process::is_watched() {
        redirect::once();
    }
    function.address()
});

/// Every object calls this profiler's hook just before its own constructors.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn __gmon_start__() {
    arch::jump_with_return_address!(before_constructors)
}

unsafe extern "C" fn before_constructors(caller: usize) {
    // SAFETY: the loader makes these calls one at a time.
    unsafe { crate::start_late() };
    if !process::is_watched() {
        return;
    }
    // SAFETY: the caller is an object's initialiser.
    if let Some(object) = unsafe { objects::being_initialised(caller) }
        && runtimes::recognise(object) == Some(Runtime::Sanitizer)
        && let Some(set_callback) = object.address_of(runtimes::SET_DEATH_CALLBACK)
    {
        // A sanitizer's handler ends the process by a raw system call, but calls this first.
        // SAFETY: this is the function's signature.
        unsafe { core::mem::transmute::<usize, extern "C" fn(extern "C" fn())>(set_callback)(exits::before_failure) };
    }
    if Runtime::Sanitizer.is_loaded() {
        // It has installed its handlers through glibc's own `sigaction`.
        Set::CRASHES
            .signals()
            .filter(|&signal| Runtime::Sanitizer.owns(table::believed(signal).handler))
            .for_each(table::adopt);
    }
}

/// It does not list the libraries before and after, since a child of `fork` could inherit the list's lock held.
#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    let outer = local::get().is_closing_library.replace(process::is_watched());
    // SAFETY: the caller's argument.
    let result = unsafe { next!(dlclose, handle) };
    local::get().is_closing_library.set(outer);
    result as c_int
}

/// Every library calls this with an address of its own, as it is unloaded or the process exits.
#[unsafe(no_mangle)]
unsafe extern "C" fn __cxa_finalize(library: *mut c_void) {
    // SAFETY: inside `dlclose`, the caller is being unloaded.
    unsafe {
        if local::get().is_closing_library.get() {
            unloaded::remember(library);
        }
        next!(__cxa_finalize, library);
    }
}

macro_rules! like_dladdr {
    ($($name:ident),*) => {$(
        /// Gives back the names that `redirect` took, for the backtraces that Julia and profilers print.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(address: usize, info: *mut libc::Dl_info, extra: usize, flags: c_int) -> c_int {
            // SAFETY: the caller's arguments. On success the details have been written.
            unsafe {
                let result = next!($name, address, info, extra, flags) as c_int;
                if result != 0 && (*info).dli_sname.is_null() && let Some((name, start)) = redirect::function_at(address) {
                    ((*info).dli_sname, (*info).dli_saddr) = (name, start as *mut c_void);
                }
                result
            }
        }
    )*};
}
like_dladdr!(dladdr, dladdr1);
