//! The general registers of a thread.

use super::signal_frame::SignalContext;
use std::ops::Range;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// The kernel's `user_regs_struct`.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct UserRegisters {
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

/// The names of [`UserRegisters::general`], which is in the order of DWARF's register numbers.
pub const GENERAL_NAMES: [&str; 17] = [
    "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rip",
];

impl UserRegisters {
    pub fn from_context(context: &SignalContext, fs_base: u64) -> Self {
        let [r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, eflags, segments, ..] =
            context.0;
        let [cs, gs, fs, ss] = [0, 16, 32, 48].map(|shift| segments >> shift & 0xffff);
        let orig_rax = u64::MAX;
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

    /// glibc's thread descriptor is at the thread pointer, and static thread-local storage is just below it.
    pub fn thread_data(&self) -> [Range<u64>; 2] {
        const DESCRIPTOR_SIZE: u64 = 2304;
        const STORAGE_SIZE: u64 = 1024;
        let pointer = self.fs_base;
        [pointer.saturating_sub(STORAGE_SIZE)..pointer, pointer..pointer.saturating_add(DESCRIPTOR_SIZE)]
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
