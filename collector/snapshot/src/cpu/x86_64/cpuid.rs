//! What the `CPUID` instruction says of a processor.

use crate::bytes::text;
use serde::{Deserialize, Serialize};
use zerocopy::IntoBytes;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cpuid {
    /// The sets of registers that the kernel has turned on.
    pub xcr0: u64,
    /// Each has its leaf, its subleaf, and the values of `eax`, `ebx`, `ecx` and `edx`.
    pub leaves: Vec<(u32, u32, [u32; 4])>,
}

impl Cpuid {
    pub fn leaf(&self, leaf: u32, subleaf: u32) -> Option<[u32; 4]> {
        self.leaves.iter().find(|entry| (entry.0, entry.1) == (leaf, subleaf)).map(|entry| entry.2)
    }

    pub fn brand(&self) -> Option<String> {
        let leaves = [self.leaf(0x8000_0002, 0)?, self.leaf(0x8000_0003, 0)?, self.leaf(0x8000_0004, 0)?];
        Some(text(leaves.as_bytes()).trim().to_owned())
    }
}
