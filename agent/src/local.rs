//! What the agent keeps for each thread.

use crate::signals::forwarded::{Forwarded, Returned, SavedFault};
use crate::signals::{overdue::Watch, set::Set};
use crate::stacks::Stack;
use core::cell::Cell;

/// A frame that overflows a stack can take the stack pointer this far past its end.
const OVERFLOW_REACH: usize = 64 << 10;

/// Starts as zeroes. Only its own thread uses it, though also from signal handlers.
#[repr(C)]
pub struct Local {
    /// The alternate stack that the agent gave this thread.
    pub stack: Cell<Option<Stack>>,
    /// The lowest and highest address of the stack that the thread started on.
    own_stack: Cell<(usize, usize)>,
    /// See `signals::mask`.
    pub hidden: Cell<Set>,
    /// The innermost fault that a handler of the program's is working on.
    pub forwarded: Cell<*const Forwarded>,
    pub is_closing_library: Cell<bool>,
    /// The process, program counter and stack pointer of the last crash that this thread reported.
    pub reported: Cell<(i32, usize, usize)>,
    pub watch: Watch,
    pub returned: Cell<Returned>,
    pub saved: Cell<SavedFault>,
}

pub fn get() -> &'static Local {
    // SAFETY: zeroes are a valid `Local`, it lasts as long as the thread, and the reference cannot be sent to another.
    unsafe { &*crate::arch::local() }
}

impl Local {
    pub fn note_own_stack(&self, top: usize, size: usize) {
        self.own_stack.set((top.saturating_sub(size).saturating_sub(OVERFLOW_REACH), top));
    }

    pub fn is_on_own_stack(&self, sp: usize) -> bool {
        let (bottom, top) = self.own_stack.get();
        (bottom..=top).contains(&sp)
    }
}
