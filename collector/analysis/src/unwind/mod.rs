//! Finds the frames of a thread's stack.

mod call_frame_rules;
mod first_fault;
mod unwinder;

pub use first_fault::first_fault;
pub use unwinder::{GeneratedCode, Unwinder, certain_backtrace};
