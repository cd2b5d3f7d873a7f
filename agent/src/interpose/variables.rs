//! Answers `getenv`.

use crate::loader::{next::next, runtimes::Runtime};
use core::ffi::{CStr, c_char};

/// Julia describes its compiled code to debuggers only if it finds this variable. Answering here, and not through the
/// environment, keeps it from the program and its children.
#[unsafe(no_mangle)]
unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
    // SAFETY: the caller passes a string.
    unsafe {
        let value = next!(getenv, name) as *const c_char;
        let is_wanted = value.is_null() && Runtime::Julia.is_loaded() && CStr::from_ptr(name) == c"ENABLE_GDBLISTENER";
        if is_wanted { c"1".as_ptr() } else { value }
    }
}
