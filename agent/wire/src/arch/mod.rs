//! The payloads of the CPU that this is compiled for.

mod x86_64;

pub use x86_64::*;
