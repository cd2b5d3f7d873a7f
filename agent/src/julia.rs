//! What Julia needs beyond other programs.

use crate::loader::{next::next, runtimes::Runtime};
use crate::signals::forwarded;
use crate::{arch, deliver};
use core::ffi::{CStr, c_char, c_int};
use core::time::Duration;

/// How long Julia's crash handler may go on after the report. It hangs for ever on a corrupt heap.
const HANDLER_TIME: Duration = Duration::from_secs(10);

/// Julia's handler resets the signal first when the fault is fatal, and never otherwise. The report cannot wait for the
/// handler's end: it may hang, or another thread may die first at a safepoint, whose signal is no longer handled.
pub fn notice_reset(signal: c_int) {
    if let Some(current) = forwarded::innermost(arch::current_sp())
        && current.fault.signal() == signal
        && Runtime::Julia.owns(current.handler)
        && deliver::report_doomed(&current.fault)
    {
        deliver::watchdog::arm(&current.fault, HANDLER_TIME);
    }
}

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
