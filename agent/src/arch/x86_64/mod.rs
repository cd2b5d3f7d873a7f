//! Everything that depends on the architecture.

use crate::local::Local;
use crate::signals::set::Set;
use core::arch::{asm, global_asm, naked_asm};
use core::ffi::{c_int, c_void};
use lastgasp_wire::arch::Context;
use libc::{REG_CR2, REG_ERR, REG_RAX, REG_RCX, REG_RIP, REG_RSP, REG_TRAPNO, siginfo_t};

/// A leaf function may use this much below the stack pointer.
pub const RED_ZONE: usize = 128;
/// The first of `gregs`, in order.
pub const REGISTER_NAMES: [&str; 18] = [
    "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp",
    "rip", "eflags",
];

/// The kernel's `ucontext`. libc's type starts alike but is longer, and in a signal frame would overlap the `siginfo_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SignalContext {
    flags: u64,
    link: usize,
    pub stack: libc::stack_t,
    machine: libc::mcontext_t,
    pub mask: Set,
}

// Rust's own thread-locals go through `__tls_get_addr`, which can allocate. This one is at a fixed offset.
global_asm!(
    ".pushsection .tbss, \"awT\", @nobits",
    ".balign 16",
    ".globl lastgasp_local",
    ".hidden lastgasp_local",
    "lastgasp_local: .zero {size}",
    ".popsection",
    size = const size_of::<Local>(),
);

pub fn local() -> *const Local {
    let address;
    // SAFETY: the ABI's initial-exec sequence.
    unsafe {
        asm!("mov {0}, fs:0", "add {0}, [rip + lastgasp_local@GOTTPOFF]", out(reg) address, options(nostack, pure, nomem))
    };
    address
}

/// # Safety
/// The arguments are what the call requires.
#[inline(always)]
pub unsafe fn syscall(number: i64, [a, b, c, d, e, f]: [usize; 6]) -> i64 {
    let result;
    // SAFETY: the caller's promise.
    unsafe {
        asm!("syscall", inlateout("rax") number => result, in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") f,
            lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    result
}

/// Copies without `memcpy`, which a sanitizer would check.
///
/// # Safety
/// The source is readable, or a fault is guarded against.
pub unsafe fn copy(from: usize, to: *mut u8, length: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        asm!("rep movsb", inout("rsi") from => _, inout("rdi") to => _, inout("rcx") length => _, options(nostack))
    };
}

#[inline(always)]
pub fn current_sp() -> usize {
    let sp;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) sp, options(nostack, nomem)) };
    sp
}

#[cfg(panic = "abort")]
pub fn trap() -> ! {
    // SAFETY: it only raises SIGILL.
    unsafe { asm!("ud2", options(noreturn)) }
}

pub fn pc(context: &SignalContext) -> usize {
    context.machine.gregs[REG_RIP as usize] as usize
}

pub fn sp(context: &SignalContext) -> usize {
    context.machine.gregs[REG_RSP as usize] as usize
}

/// The registers of the calling thread, as a handler of its own received them.
pub fn registers(context: &SignalContext) -> Context {
    let fs_base;
    // SAFETY: the ABI keeps the thread pointer's own value at its offset 0.
    unsafe { asm!("mov {}, fs:0", out(reg) fs_base, options(nostack, readonly)) };
    Context { gregs: context.machine.gregs.map(|value| value as u64), fs_base }
}

/// Keeps where the thread was, and none of its data.
pub fn position_only(registers: &Context) -> Context {
    let kept = |index| index == REG_RIP as usize || index == REG_RSP as usize;
    Context { gregs: core::array::from_fn(|index| if kept(index) { registers.gregs[index] } else { 0 }), fs_base: 0 }
}

pub fn extended_state(context: &SignalContext) -> &[u8] {
    const FXSAVE_SIZE: usize = 512;
    const FP_XSTATE_MAGIC1: u32 = 0x4650_5853;
    let state = context.machine.fpregs.cast::<u8>();
    if state.is_null() {
        return &[];
    }
    // SAFETY: the kernel saved at least the FXSAVE area, whose `_fpx_sw_bytes` say whether more follows, and how much.
    unsafe {
        let [magic, _, _, _, size] = state.add(464).cast::<[u32; 5]>().read_unaligned();
        core::slice::from_raw_parts(state, if magic == FP_XSTATE_MAGIC1 { size as usize } else { FXSAVE_SIZE })
    }
}

/// A copy that does not point into the signal frame.
pub fn without_extended_state(context: &SignalContext) -> SignalContext {
    let mut copy = *context;
    copy.machine.fpregs = core::ptr::null_mut();
    copy
}

/// Differs if a general register or the faulting address does, unless two changes cancel out.
pub fn digest(context: &SignalContext) -> u64 {
    context.machine.gregs.iter().fold(0, |digest: u64, &value| digest.wrapping_add(value as u64))
}

const PAGE_FAULT: i64 = 14;

pub fn was_write(context: &SignalContext) -> bool {
    context.machine.gregs[REG_TRAPNO as usize] == PAGE_FAULT && context.machine.gregs[REG_ERR as usize] & 2 != 0
}

/// `syscall` leaves the address after it in `rcx`.
fn is_after_system_call(context: &SignalContext) -> bool {
    context.machine.gregs[REG_RCX as usize] == context.machine.gregs[REG_RIP as usize]
}

/// Whether the signal made a system call fail with `EINTR`.
pub fn was_call_interrupted(context: &SignalContext) -> bool {
    is_after_system_call(context) && context.machine.gregs[REG_RAX as usize] == -i64::from(libc::EINTR)
}

/// What the registers tell of a signal for which the kernel wrote no details.
#[cold]
pub fn guess_details(signal: c_int, context: &SignalContext) -> siginfo_t {
    let registers = &context.machine.gregs;
    let (code, address) = match registers[REG_TRAPNO as usize] {
        _ if is_after_system_call(context) => (libc::SI_USER, 0),
        // The page was absent, or was there and refused the access.
        PAGE_FAULT if signal == libc::SIGSEGV => {
            (1 + (registers[REG_ERR as usize] & 1) as c_int, registers[REG_CR2 as usize])
        }
        _ => (libc::SI_KERNEL, 0),
    };
    let mut words = [0; 16];
    words[2] = address;
    // SAFETY: `siginfo_t` is 128 plain bytes, with `si_addr` as the third word.
    let mut info: siginfo_t = unsafe { core::mem::transmute(words) };
    (info.si_signo, info.si_code) = (signal, code);
    info
}

/// Makes the thread repeat the instruction that raised the signal. False if none did.
pub fn repeat(context: &mut SignalContext, info: &siginfo_t) -> bool {
    context.machine.gregs[REG_RIP as usize] -= match (info.si_signo, info.si_code) {
        // The thread has already passed an `int3` or a `syscall`.
        (libc::SIGTRAP, libc::SI_KERNEL) => 1,
        (libc::SIGSYS, _) => 2,
        (libc::SIGTRAP, _) | (libc::SIGBUS, libc::BUS_MCEERR_AO) => return false,
        _ => 0,
    };
    true
}

/// Linux has set this flag since 4.6, and qemu-user does not.
pub fn may_be_emulated(context: &SignalContext) -> bool {
    const UC_SIGCONTEXT_SS: u64 = 2;
    context.flags & UC_SIGCONTEXT_SS == 0
}

/// Gives a system call that seccomp trapped an error as its result.
pub fn fail_syscall(context: &mut SignalContext) {
    context.machine.gregs[REG_RAX as usize] = -i64::from(libc::ENOSYS);
}

/// The stack pointer in a `jmp_buf`, which glibc scrambles with the thread's pointer guard.
///
/// # Safety
/// `setjmp` filled the buffer.
pub unsafe fn jump_target(buffer: *const c_void) -> usize {
    let guard: usize;
    // SAFETY: glibc's layout of the thread's header and of the buffer is part of its ABI.
    unsafe {
        asm!("mov {}, fs:0x30", out(reg) guard, options(nostack, readonly));
        buffer.cast::<usize>().add(6).read().rotate_right(17) ^ guard
    }
}

/// The handler that the kernel knows. qemu-user enters it with a misaligned stack.
#[unsafe(naked)]
pub unsafe extern "C" fn signal_entry(signal: c_int, info: *mut siginfo_t, context: *mut SignalContext) {
    naked_asm!(
        ".cfi_startproc",
        "mov rcx, rsp",
        "push rbp", ".cfi_def_cfa_offset 16", ".cfi_offset rbp, -16",
        "mov rbp, rsp", ".cfi_def_cfa_register rbp",
        "and rsp, -16",
        "call {handle}",
        "leave", ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        handle = sym crate::signals::handler::handle,
    )
}

/// Whether the kernel entered the handler with this stack pointer, and not another handler that chains to it.
pub fn is_kernel_frame(frame: usize, context: &SignalContext) -> bool {
    frame + size_of::<usize>() == core::ptr::from_ref(context) as usize
}

/// Moves the kernel's signal frame down from `to`, and enters the handler again there.
///
/// # Safety
/// `frame` is the kernel's whole frame, holding `info` and `context`, and the memory below `to` is free stack.
pub unsafe fn reenter_below(
    to: usize,
    frame: core::ops::Range<usize>,
    signal: c_int,
    info: *mut siginfo_t,
    context: *mut SignalContext,
) -> ! {
    // The extended state must stay aligned to 64.
    let shift = to.wrapping_sub(frame.end) & !63;
    let moved = |address: usize| address.wrapping_add(shift);
    // SAFETY: the caller's promise. `sigreturn` finds the frame by the stack pointer, and its one pointer is mended.
    unsafe {
        copy(frame.start, moved(frame.start) as *mut u8, frame.len());
        let context = moved(context as usize) as *mut SignalContext;
        let state = &raw mut (*context).machine.fpregs;
        if !(*state).is_null() {
            *state = moved(*state as usize) as *mut _;
        }
        asm!("mov rsp, {frame}", "jmp {entry}", frame = in(reg) moved(frame.start), entry = sym signal_entry,
            in("edi") signal, in("rsi") moved(info as usize), in("rdx") context, options(noreturn));
    }
}

/// Calls a handler of the program's, and tells `forwarded` if an exception unwinds out of it.
#[unsafe(naked)]
pub unsafe extern "C" fn call_handler(
    signal: c_int,
    info: *mut siginfo_t,
    context: *mut SignalContext,
    handler: usize,
) {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x1b, {personality}",
        "push rax", ".cfi_def_cfa_offset 16",
        "xor eax, eax",
        "call rcx",
        "pop rax", ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        personality = sym crate::signals::forwarded::personality,
    )
}

/// Starts a thread, and leaves no frame under its routine for `pthread_exit` to unwind through.
#[unsafe(naked)]
pub unsafe extern "C" fn thread_entry(stack: *mut c_void) -> *mut c_void {
    naked_asm!(
        ".cfi_startproc",
        "push rax", ".cfi_def_cfa_offset 16",
        "call {begin}",
        "pop rcx", ".cfi_def_cfa_offset 8",
        "mov rdi, rdx",
        "jmp rax",
        ".cfi_endproc",
        begin = sym crate::interpose::threads::begin,
    )
}

/// The body of a naked function that calls `$before` with its own arguments, and jumps to the address that it returns.
macro_rules! call_and_jump {
    ($before:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            ".irp register, rax, rdi, rsi, rdx, rcx, r8, r9",
            "push \\register",
            ".cfi_adjust_cfa_offset 8",
            ".endr",
            "call {before}",
            "mov r11, rax",
            ".irp register, r9, r8, rcx, rdx, rsi, rdi, rax",
            "pop \\register",
            ".cfi_adjust_cfa_offset -8",
            ".endr",
            "jmp r11",
            ".cfi_endproc",
            before = sym $before,
        )
    };
}
pub(crate) use call_and_jump;

/// The body of a naked function that goes on as `$target`, with its return address as the argument.
macro_rules! jump_with_return_address {
    ($target:path) => {
        core::arch::naked_asm!("mov rdi, [rsp]", "jmp {target}", target = sym $target)
    };
}
pub(crate) use jump_with_return_address;

/// The body of a naked variadic function that calls `$target` with its first argument and an array of all the others.
/// It moves the return address down, so that those from registers lie just below those on the stack.
macro_rules! call_with_array {
    ($target:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "pop r11", ".cfi_adjust_cfa_offset -8", ".cfi_register rip, r11",
            ".irp register, r9, r8, rcx, rdx, rsi, r11",
            "push \\register",
            ".cfi_adjust_cfa_offset 8",
            ".endr",
            ".cfi_offset rip, -48",
            "lea rsi, [rsp + 8]",
            "call {target}",
            "pop r11", ".cfi_adjust_cfa_offset -8", ".cfi_register rip, r11",
            "add rsp, 40", ".cfi_adjust_cfa_offset -40",
            "push r11", ".cfi_adjust_cfa_offset 8", ".cfi_offset rip, -8",
            "ret",
            ".cfi_endproc",
            target = sym $target,
        )
    };
}
pub(crate) use call_with_array;

/// Calls `work(data)` with the stack pointer at `top`. Unwinders find their way back to the old stack.
#[unsafe(naked)]
pub unsafe extern "C" fn call_on_stack(data: *mut c_void, work: unsafe extern "C" fn(*mut c_void), top: usize) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, rdx",
        "call rsi",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// Where a guarded call goes on if it is abandoned.
#[derive(Default)]
#[repr(C)]
pub struct Recovery {
    sp: usize,
    pc: usize,
}

/// Calls `work(data)`, which a signal handler can cut short with [`abandon`].
#[unsafe(naked)]
pub unsafe extern "C" fn call_guarded(
    data: *mut c_void,
    work: unsafe extern "C" fn(*mut c_void),
    recovery: *mut Recovery,
) {
    naked_asm!(
        ".cfi_startproc",
        ".irp register, rbp, rbx, r12, r13, r14, r15, rax",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".cfi_rel_offset \\register, 0",
        ".endr",
        "lea rax, [rip + 2f]",
        "mov [rdx], rsp",
        "mov [rdx + 8], rax",
        "call rsi",
        "2:",
        ".irp register, rax, r15, r14, r13, r12, rbx, rbp",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "ret",
        ".cfi_endproc",
    )
}

/// Does nothing if the guarded call has not begun.
pub fn abandon(context: &mut SignalContext, recovery: &Recovery) {
    if recovery.pc != 0 {
        context.machine.gregs[REG_RSP as usize] = recovery.sp as i64;
        context.machine.gregs[REG_RIP as usize] = recovery.pc as i64;
    }
}

/// `clone`, with a child that runs `work(data)` on the stack at `top` and then exits. Returns as the system call does.
#[unsafe(naked)]
pub unsafe extern "C" fn clone(
    flags: usize,
    top: usize,
    work: unsafe extern "C" fn(*mut c_void),
    data: *mut c_void,
) -> i64 {
    naked_asm!(
        ".cfi_startproc",
        "mov r9, rcx",
        "mov eax, {clone}",
        "syscall",
        "test rax, rax",
        "jz 2f",
        "ret",
        "2:", ".cfi_undefined rip",
        "mov rdi, r9",
        "call rdx",
        "xor edi, edi",
        "mov eax, {exit}",
        "syscall",
        ".cfi_endproc",
        clone = const libc::SYS_clone,
        exit = const libc::SYS_exit_group,
    )
}
