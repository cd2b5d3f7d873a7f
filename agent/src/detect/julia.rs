//! What Julia needs beyond other programs.

use super::running_handlers;
use crate::loader::runtimes::Runtime;
use crate::{arch, deliver};
use core::ffi::c_int;
use core::time::Duration;

/// How long Julia's crash handler may go on after the report. It hangs for ever on a corrupt heap.
const HANDLER_TIME: Duration = Duration::from_secs(10);

/// Julia's handler resets the signal first when the fault is fatal, and never otherwise. The report cannot wait for the
/// handler's end: it may hang, or another thread may die first at a safepoint, whose signal is no longer handled.
pub fn notice_reset(signal: c_int) {
    if let Some(current) = running_handlers::innermost(arch::current_sp())
        && current.fault.signal() == signal
        && Runtime::Julia.owns(current.handler)
        && deliver::report_before_exit(&current.fault)
    {
        deliver::watchdog::arm(&current.fault, HANDLER_TIME);
    }
}
