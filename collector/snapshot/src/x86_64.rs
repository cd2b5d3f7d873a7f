//! What a snapshot holds that depends on the architecture.

pub use lastgasp_wire::x86_64::Context;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

pub const NAME: &str = "x86_64";
pub const MACHINE: object::elf::Machine = object::elf::EM_X86_64;
/// The bytes below the stack pointer that a function may use without moving it.
pub const RED_ZONE: u64 = 128;
/// The size of the `FXSAVE` area, which every `XSAVE` area starts with.
pub const LEGACY_STATE_SIZE: usize = 512;
/// Where ptrace and cores keep `XCR0` in that area, and signal frames keep their own bookkeeping.
const SOFTWARE_BYTES: Range<usize> = 464..LEGACY_STATE_SIZE;

/// The kernel's `user_regs_struct`.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Registers {
    pub r15: u64,
    pub r14: u64,
    pub r13: u64,
    pub r12: u64,
    pub rbp: u64,
    pub rbx: u64,
    pub r11: u64,
    pub r10: u64,
    pub r9: u64,
    pub r8: u64,
    pub rax: u64,
    pub rcx: u64,
    pub rdx: u64,
    pub rsi: u64,
    pub rdi: u64,
    pub orig_rax: u64,
    pub rip: u64,
    pub cs: u64,
    pub eflags: u64,
    pub rsp: u64,
    pub ss: u64,
    pub fs_base: u64,
    pub gs_base: u64,
    pub ds: u64,
    pub es: u64,
    pub fs: u64,
    pub gs: u64,
}

/// The names of [`Registers::general`], which is in the order of DWARF's register numbers.
pub const GENERAL_NAMES: [&str; 17] = [
    "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rip",
];

impl Registers {
    pub fn from_context(context: &Context) -> Self {
        let [r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, eflags, segments, ..] =
            context.gregs;
        let [cs, gs, fs, ss] = [0, 16, 32, 48].map(|shift| segments >> shift & 0xffff);
        let (orig_rax, fs_base) = (u64::MAX, context.fs_base);
        Self {
            r15,
            r14,
            r13,
            r12,
            rbp,
            rbx,
            r11,
            r10,
            r9,
            r8,
            rax,
            rcx,
            rdx,
            rsi,
            rdi,
            orig_rax,
            rip,
            cs,
            eflags,
            rsp,
            ss,
            fs_base,
            fs,
            gs,
            ..Self::default()
        }
    }

    pub fn pc(&self) -> u64 {
        self.rip
    }

    pub fn sp(&self) -> u64 {
        self.rsp
    }

    /// glibc's thread descriptor is at this address, and static thread-local storage just below it.
    pub fn thread_pointer(&self) -> u64 {
        self.fs_base
    }

    pub fn general(&self) -> [u64; 17] {
        let Self { rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15, rip, .. } = *self;
        [rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15, rip]
    }

    /// Every register with its name, in the order that gdb shows them.
    pub fn named(&self) -> Vec<(&'static str, u64)> {
        let general = self.general();
        let rest = [
            ("eflags", self.eflags),
            ("cs", self.cs),
            ("ss", self.ss),
            ("ds", self.ds),
            ("es", self.es),
            ("fs", self.fs),
            ("gs", self.gs),
            ("fs_base", self.fs_base),
            ("gs_base", self.gs_base),
        ];
        [0, 3, 2, 1]
            .into_iter()
            .chain(4..17)
            .map(|number| (GENERAL_NAMES[number], general[number]))
            .chain(rest)
            .collect()
    }
}

/// The CPU exception behind a signal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trap {
    pub number: u64,
    pub error: u64,
}

impl Trap {
    pub const DIVIDE_ERROR: u64 = 0;
    pub const INVALID_OPCODE: u64 = 6;
    pub const STACK_SEGMENT: u64 = 12;
    pub const GENERAL_PROTECTION: u64 = 13;
    pub const PAGE_FAULT: u64 = 14;

    pub fn from_context(context: &Context) -> Self {
        Self { number: context.gregs[libc::REG_TRAPNO as usize], error: context.gregs[libc::REG_ERR as usize] }
    }
}

/// The CPU as the process saw it, which under an emulator is not the host's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cpu {
    pub xcr0: u64,
    /// Leaf, subleaf, and `eax`, `ebx`, `ecx`, `edx`.
    pub leaves: Vec<(u32, u32, [u32; 4])>,
}

impl Cpu {
    pub fn leaf(&self, leaf: u32, subleaf: u32) -> Option<[u32; 4]> {
        self.leaves.iter().find(|entry| (entry.0, entry.1) == (leaf, subleaf)).map(|entry| entry.2)
    }

    pub fn brand(&self) -> Option<String> {
        let leaves = [self.leaf(0x8000_0002, 0)?, self.leaf(0x8000_0003, 0)?, self.leaf(0x8000_0004, 0)?];
        Some(crate::text(leaves.as_bytes()).trim().to_owned())
    }
}

/// Turns the extended state of a signal frame into the form that ptrace and cores have.
pub fn extended_state_from_signal_frame(saved: &[u8]) -> Vec<u8> {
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
    state.truncate(if magic == XSAVE_MAGIC { LEGACY_STATE_SIZE.max(size as usize) } else { LEGACY_STATE_SIZE });
    state
}

/// AMD's `XSAVE` area leaves no gap for MPX after the AVX state. Before version 14, gdb knows only Intel's, which does.
pub fn use_intel_layout(state: &mut Vec<u8>) {
    const AVX_END: usize = 832;
    const MPX_SIZE: usize = 256;
    const AMD_SIZES: [usize; 2] = [2432, 2440];
    if AMD_SIZES.contains(&state.len()) {
        state.splice(AVX_END..AVX_END, [0; MPX_SIZE]);
    }
}

pub struct Interrupted {
    pub sp: u64,
    pub pc: u64,
}

/// What the signal frames in `stack` saved. A handler may be on another stack than the code it interrupted.
pub fn interrupted_places(stack: &[u8]) -> impl Iterator<Item = Interrupted> {
    // A saved context has `rsp`, `rip`, `eflags`, then the selectors: `cs` is 0x33, and `ss` 0x2b or, before Linux 4.6, 0.
    let is_context =
        |flags: u64, selectors: u64| selectors & !(0x2b << 48) == 0x33 && flags >> 22 == 0 && flags & 0x202 == 0x202;
    stack.as_chunks::<8>().0.windows(4).filter_map(move |saved| {
        let word = |index: usize| u64::from_le_bytes(saved[index]);
        (saved[3][0] == 0x33 && is_context(word(2), word(3))).then(|| Interrupted { sp: word(0), pc: word(1) })
    })
}
