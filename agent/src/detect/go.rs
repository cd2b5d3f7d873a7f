//! What Go needs beyond other programs.

use crate::loader::runtimes::Runtime;
use crate::signals::{fault::Fault, table};
use crate::stacks;

/// Whether Go's handler is about to end the process, which it does by a raw system call.
///
/// It recovers only from faults in Go code, which runs on stacks of Go's own making. Any other fault goes to the handler
/// that was there before, if there was one.
pub fn dies_of(fault: &Fault, handler: usize) -> bool {
    let has_no_other_handler = || {
        let previous = table::previous_handler(fault.signal());
        previous <= libc::SIG_IGN || Runtime::Go.owns(previous)
    };
    // C code in the same file may have a handler too, but only Go's takes SIGURG as well.
    Runtime::Go.owns(handler)
        && table::get(libc::SIGURG).handler == handler
        && stacks::is_on_own_stack(fault.sp())
        && has_no_other_handler()
        && (!fault.was_sent() || fault.is_abort())
}
