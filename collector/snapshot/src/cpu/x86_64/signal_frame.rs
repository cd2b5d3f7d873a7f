//! What the kernel saves on the stack when it calls a signal handler.

use crate::memory::Memory;
use serde::{Deserialize, Serialize};
use zerocopy::IntoBytes;

/// Where `uc_mcontext` is in a `ucontext_t`.
const CONTEXT_OFFSET: u64 = 40;

/// The `gregs` of an `mcontext_t`.
pub struct SignalContext(pub [u64; 23]);

/// The CPU exception behind a signal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exception {
    pub number: u64,
    pub error: u64,
}

impl Exception {
    pub const DIVIDE_ERROR: u64 = 0;
    pub const INVALID_OPCODE: u64 = 6;
    pub const STACK_SEGMENT: u64 = 12;
    pub const GENERAL_PROTECTION: u64 = 13;
    pub const PAGE_FAULT: u64 = 14;
}

impl SignalContext {
    /// `frame` is the address of a `ucontext_t`, which is the stack pointer of the signal's trampoline.
    pub fn read(memory: &dyn Memory, frame: u64) -> Option<Self> {
        let mut words = [0_u64; 23];
        memory.read(frame.checked_add(CONTEXT_OFFSET)?, words.as_mut_bytes()).map(|()| Self(words))
    }

    pub fn exception(&self) -> Exception {
        let [.., error, number, _signal_mask, _cr2] = self.0;
        Exception { number, error }
    }

    /// The address of the thread's last page fault.
    pub fn fault_address(&self) -> u64 {
        let [.., cr2] = self.0;
        cr2
    }
}

/// The address of the extended state that goes with the `ucontext_t` at `frame`.
pub fn extended_state_address(memory: &dyn Memory, frame: u64) -> Option<u64> {
    memory.word(frame.checked_add(CONTEXT_OFFSET + size_of::<SignalContext>() as u64)?)
}

/// The stack pointer and the program counter of each saved context in `stack`.
pub fn scan(stack: &[u8]) -> impl Iterator<Item = [u64; 2]> {
    // A saved context has `rsp`, `rip`, `eflags`, then the selectors: `cs` is 0x33, and `ss` 0x2b or, before Linux 4.6, 0.
    let is_context =
        |flags: u64, selectors: u64| selectors & !(0x2b << 48) == 0x33 && flags >> 22 == 0 && flags & 0x202 == 0x202;
    stack.as_chunks::<8>().0.windows(4).filter_map(move |saved| {
        let word = |index: usize| u64::from_le_bytes(saved[index]);
        (saved[3][0] == 0x33 && is_context(word(2), word(3))).then(|| [word(0), word(1)])
    })
}
