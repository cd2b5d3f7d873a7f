//! The payloads of an x86-64 process.

use crate::payload::payload;
use core::arch::asm;
use core::arch::x86_64::__cpuid_count;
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

/// Passes the leaves for features, the brand and the layout of the extended state. Each traps in a virtual machine.
pub fn describe_cpu(mut each: impl FnMut(CpuidLeaf)) -> Cpu {
    const OSXSAVE: u32 = 1 << 27;
    const EXTENDED: u32 = 0x8000_0000;
    let mut read = |leaf, subleaf| {
        let result = __cpuid_count(leaf, subleaf);
        each(CpuidLeaf { leaf, subleaf, values: [result.eax, result.ebx, result.ecx, result.edx] });
        result
    };
    let highest = read(0, 0).eax;
    let has_xsave = read(1, 0).ecx & OSXSAVE != 0;
    if highest >= 7 && read(7, 0).eax >= 1 {
        read(7, 1);
    }
    for leaf in EXTENDED + 1..=read(EXTENDED, 0).eax.min(EXTENDED + 4) {
        read(leaf, 0);
    }
    if !has_xsave {
        return Cpu { xcr0: 0 };
    }
    let (low, high): (u32, u32);
    // SAFETY: OSXSAVE says that the instruction exists.
    #[expect(unsafe_code)]
    unsafe {
        asm!("xgetbv", in("ecx") 0, out("eax") low, out("edx") high, options(nostack, nomem))
    };
    // Subleaf 1 has features; then come the places of the AVX and AVX-512 registers.
    for component in [1, 2, 5, 6, 7].into_iter().filter(|component| low & (1 << component) != 0) {
        read(0xd, component);
    }
    Cpu { xcr0: u64::from(high) << 32 | u64::from(low) }
}
