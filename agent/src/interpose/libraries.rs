//! Follows the loading and unloading of libraries.

use super::jump_after;
use crate::loader::next::{REDIRECTED, next};
use crate::loader::{redirect, unloaded};
use crate::{arch, process};
use core::cell::Cell;
use core::ffi::{CStr, c_char, c_int, c_void};

jump_after!(dlopen => |function, _path: *const c_char, flags: c_int| {
    before_opening(flags);
    function.address()
});

jump_after!(dlmopen => |function, _namespace: usize, _path: *const c_char, flags: c_int| {
    before_opening(flags);
    function.address()
});

fn before_opening(flags: c_int) {
    if flags & libc::RTLD_DEEPBIND != 0 && process::is_watched() {
        redirect::once();
    }
}

// The search from any library's handle goes on to glibc, and never passes the agent.
jump_after!(dlsym, dlvsym => |function, handle: *mut c_void, name: *const c_char| {
    if process::is_watched() && ![libc::RTLD_DEFAULT, libc::RTLD_NEXT].contains(&handle) && !name.is_null() {
        // SAFETY: the caller passes a string.
        let name = unsafe { CStr::from_ptr(name) }.to_bytes();
        if REDIRECTED.iter().any(|redirected| redirected.name().as_bytes() == name) {
            redirect::once();
        }
    }
    function.address()
});

arch::per_thread! {
    is_closing_library: Cell<bool>
}

/// The agent does not list the libraries before and after, since a child of `fork` could inherit the list's lock held.
#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    let outer = is_closing_library().replace(process::is_watched());
    // SAFETY: the caller's argument.
    let result = unsafe { next!(dlclose, handle) };
    is_closing_library().set(outer);
    result as c_int
}

/// Every library calls this with an address of its own, as it is unloaded or the process exits.
#[unsafe(no_mangle)]
unsafe extern "C" fn __cxa_finalize(library: *mut c_void) {
    // SAFETY: inside `dlclose`, the caller is being unloaded.
    unsafe {
        if is_closing_library().get() {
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
