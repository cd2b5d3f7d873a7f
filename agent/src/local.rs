//! What the agent keeps for each thread.

use crate::signals::{forwarded::Forwarded, forwarded::Returned, set::Set};
use crate::stacks::Stack;
use core::cell::Cell;

/// Starts as zeroes. Only its own thread uses it, though also from signal handlers.
#[repr(C)]
pub struct Local {
    /// The alternate stack that the agent gave this thread.
    pub stack: Cell<Option<Stack>>,
    /// See `signals::mask`.
    pub hidden: Cell<Set>,
    /// The innermost fault that a handler of the program's is working on.
    pub forwarded: Cell<*const Forwarded>,
    pub returned: Cell<Returned>,
}

pub fn get() -> &'static Local {
    // SAFETY: zeroes are a valid `Local`, it lasts as long as the thread, and the reference cannot be sent to another.
    unsafe { &*crate::arch::local() }
}
