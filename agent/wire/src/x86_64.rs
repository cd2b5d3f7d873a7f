//! The payloads that depend on the architecture.

use crate::payload;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// `EM_X86_64`.
pub const MACHINE: u32 = 62;

payload! { 192,
pub struct Context {
    /// `mcontext_t::gregs`, which holds the trap number, the page fault's error code and `cr2` as well.
    pub gregs: [u64; 23],
    pub fs_base: u64,
}, Context }

payload! { 8,
pub struct Cpu {
    /// The register states that the kernel has switched on; 0 without `OSXSAVE`.
    pub xcr0: u64,
}, Cpu }

payload! { 24,
pub struct CpuidLeaf {
    pub leaf: u32,
    pub subleaf: u32,
    /// `eax`, `ebx`, `ecx`, `edx`.
    pub values: [u32; 4],
}, CpuidLeaf }
