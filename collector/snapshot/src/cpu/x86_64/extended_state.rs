//! The floating-point and vector registers, as an `XSAVE` area or as the `FXSAVE` area that it starts with.

use object::elf::{self, NoteType};
use std::ops::Range;
use zerocopy::{FromBytes, IntoBytes};

pub const FXSAVE_SIZE: usize = 512;
/// ptrace and cores keep `XCR0` in these bytes, and signal frames keep their own bookkeeping.
pub const SOFTWARE_BYTES: Range<usize> = 464..FXSAVE_SIZE;
/// The register sets that hold it, the fullest first.
pub const SETS: [NoteType; 2] = [elf::NT_X86_XSTATE, elf::NT_FPREGSET];

/// The sets that a core has for it, in the kernel's order.
pub fn sets(state: &[u8]) -> Vec<(NoteType, &[u8])> {
    let legacy = state.get(..FXSAVE_SIZE).map(|legacy| (elf::NT_FPREGSET, legacy));
    legacy.into_iter().chain((state.len() > FXSAVE_SIZE).then_some((elf::NT_X86_XSTATE, state))).collect()
}

/// Turns a signal frame's area into the form that ptrace and cores have.
pub fn from_signal_frame(saved: &[u8]) -> Vec<u8> {
    const XSAVE_MAGIC: u32 = 0x4650_5853;
    let mut state = saved.to_vec();
    let Some(Ok(([magic, _, features_low, features_high, size], _))) =
        saved.get(SOFTWARE_BYTES).map(<[u32; 5]>::read_from_prefix)
    else {
        return Vec::new();
    };
    state[SOFTWARE_BYTES].fill(0);
    if magic == XSAVE_MAGIC {
        state[SOFTWARE_BYTES][..8].copy_from_slice([features_low, features_high].as_bytes());
    }
    state.truncate(if magic == XSAVE_MAGIC { FXSAVE_SIZE.max(size as usize) } else { FXSAVE_SIZE });
    state
}

/// AMD's area leaves no gap for MPX after the AVX state. Before version 14, gdb knows only Intel's, which does.
pub fn use_intel_layout(state: &mut Vec<u8>) {
    const AVX_END: usize = 832;
    const MPX_SIZE: usize = 256;
    const AMD_SIZES: [usize; 2] = [2432, 2440];
    if AMD_SIZES.contains(&state.len()) {
        state.splice(AVX_END..AVX_END, [0; MPX_SIZE]);
    }
}
