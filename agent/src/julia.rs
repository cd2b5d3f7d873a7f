//! What Julia needs beyond other programs.

use crate::signals::forwarded;
use crate::{arch, crash, next, process};
use core::ffi::{CStr, c_char, c_int};
use core::ops::Range;
use core::time::Duration;

/// How long Julia's crash handler may go on after the report. It hangs for ever on a corrupt heap.
const HANDLER_TIME: Duration = Duration::from_secs(10);

/// The public part of glibc's `struct link_map`.
#[repr(C)]
struct LinkMap {
    bias: usize,
    name: *const c_char,
    dynamic: usize,
    next: *const LinkMap,
}

#[repr(C)]
struct LoaderState {
    version: c_int,
    first: *const LinkMap,
}

unsafe extern "C" {
    static _r_debug: LoaderState;
    fn secure_getenv(name: *const c_char) -> *const c_char;
}

/// Where the code of Julia's runtime is. It takes no lock, since a signal handler asks.
fn runtime() -> Option<Range<usize>> {
    // SAFETY: the loader keeps the list well linked, and the runtime comes before any library that gets unloaded.
    unsafe {
        core::iter::successors(_r_debug.first.as_ref(), |library| library.next.as_ref())
            .filter(|library| !library.name.is_null())
            .find(|library| {
                CStr::from_ptr(library.name)
                    .to_bytes()
                    .rsplit(|&byte| byte == b'/')
                    .next()
                    .is_some_and(|name| name.starts_with(b"libjulia-internal"))
            })
            .map(|library| library.bias..library.dynamic)
    }
}

pub fn is_its_handler(handler: usize) -> bool {
    runtime().is_some_and(|code| code.contains(&handler))
}

/// Julia's handler resets the signal first when the fault is fatal, and never otherwise. The report cannot wait for the
/// handler's end: it may hang, or another thread may die first at a safepoint, whose signal is no longer handled.
pub fn notice_reset(signal: c_int) {
    if let Some(current) = forwarded::innermost(arch::current_sp())
        && current.fault.signal() == signal
        && is_its_handler(current.handler)
        && crash::report_doomed(&current.fault)
    {
        crash::watchdog::arm(&current.fault, HANDLER_TIME);
    }
}

/// Julia describes its compiled code to debuggers only if it finds this variable. Answering here, and not through the
/// environment, keeps it from the program and its children.
#[unsafe(no_mangle)]
unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
    // SAFETY: the caller passes a string.
    unsafe {
        // An allocator asks as it starts, which may be inside `dlsym`.
        let value = if next::is_resolved() { next::getenv()(name) } else { secure_getenv(name) };
        let is_wanted = value.is_null() && CStr::from_ptr(name) == c"ENABLE_GDBLISTENER" && process::is_watched();
        if is_wanted && runtime().is_some() { c"1".as_ptr() } else { value }
    }
}
