//! A thread's context on x86-64.

use lastgasp_snapshot::cpu::x86_64::UserRegisters;
use lastgasp_snapshot::cpu::x86_64::extended_state::FXSAVE_SIZE;
use minidump_common::format::{CONTEXT_AMD64, ContextFlagsAmd64};

pub fn context(registers: &UserRegisters, extended_state: &[u8]) -> CONTEXT_AMD64 {
    let mut context = CONTEXT_AMD64 {
        context_flags: ContextFlagsAmd64::CONTEXT_AMD64_FULL.bits(),
        cs: registers.cs as u16,
        ss: registers.ss as u16,
        eflags: registers.eflags as u32,
        float_save: extended_state.first_chunk().copied().unwrap_or([0; FXSAVE_SIZE]),
        ..Default::default()
    };
    macro_rules! copy {
        ($($name:ident)*) => { $(context.$name = registers.$name;)* };
    }
    copy!(rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 rip);
    context
}
