//! Alternate signal stacks, without which a stack overflow cannot be handled.

use crate::sys::{self, PAGE, syscall};
use crate::threads::Launch;
use crate::{local, next};
use core::ffi::{c_int, c_void};
use core::num::NonZeroUsize;
use core::sync::atomic::{AtomicUsize, Ordering::*};

/// Far more than the agent needs: the program's own `SA_ONSTACK` handlers land here if it set no stack itself.
const SIZE: usize = 1 << 20;
/// A mapping for each thread would bring a process to the kernel's limit on mappings sooner.
const MOST_PER_MAPPING: usize = 16;

/// The first free stack. The top bits count changes, so that a stale exchange fails.
static FREE: AtomicUsize = AtomicUsize::new(0);
const ADDRESS_MASK: usize = (1 << 48) - 1;
static MAPPED: AtomicUsize = AtomicUsize::new(0);

/// Lies above each stack.
#[repr(C, align(64))]
pub struct Header {
    next_free: AtomicUsize,
    pub launch: Launch,
}

/// The lowest address of a stack. Stacks are reused, and never unmapped.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Stack(NonZeroUsize);

impl Stack {
    pub fn take() -> Option<Self> {
        let rest = |head: usize| Some(changed(head, Self::at(head & ADDRESS_MASK)?.next_free().load(Relaxed)));
        FREE.fetch_update(AcqRel, Acquire, rest).map_or_else(|_| Self::map_more(), |head| Self::at(head & ADDRESS_MASK))
    }

    pub fn give_back(self) {
        let _ = FREE.fetch_update(AcqRel, Acquire, |head| {
            self.next_free().store(head & ADDRESS_MASK, Relaxed);
            Some(changed(head, self.0.get()))
        });
    }

    fn map_more() -> Option<Self> {
        let count = MAPPED.load(Relaxed).clamp(1, MOST_PER_MAPPING);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        let length = PAGE + count * SIZE;
        // SAFETY: a new mapping, whose lowest page stays a guard.
        let first = unsafe {
            let start = syscall!(SYS_mmap, 0, length, libc::PROT_NONE, flags, -1i32, 0).ok()?;
            // After `mlockall` the stacks would all be resident, and use up the program's allowance. Only a locked
            // mapping refuses this advice, and a seccomp filter that allows threads may not expect `munlock`.
            if syscall!(SYS_madvise, start, length, libc::MADV_DONTNEED).is_err() {
                let _ = syscall!(SYS_munlock, start, length);
            }
            if syscall!(SYS_mprotect, start + PAGE, length - PAGE, libc::PROT_READ | libc::PROT_WRITE).is_err() {
                let _ = syscall!(SYS_munmap, start, length);
                return None;
            }
            start + PAGE
        };
        MAPPED.fetch_add(count, Relaxed);
        (1..count).filter_map(|index| Self::at(first + index * SIZE)).for_each(Self::give_back);
        Self::at(first)
    }

    pub fn at(address: usize) -> Option<Self> {
        NonZeroUsize::new(address).map(Self)
    }

    pub fn address(self) -> *mut c_void {
        self.0.get() as *mut c_void
    }

    pub fn header(self) -> *mut Header {
        (self.0.get() + SIZE - size_of::<Header>()) as *mut Header
    }

    fn next_free(self) -> &'static AtomicUsize {
        // SAFETY: the header stays mapped.
        unsafe { &(*self.header()).next_free }
    }

    fn description(self) -> libc::stack_t {
        libc::stack_t { ss_sp: self.address(), ss_flags: 0, ss_size: SIZE - size_of::<Header>() }
    }

    /// Gives the stack to the calling thread. One that a sanitizer has already set stays in use.
    pub fn install(self) {
        local::get().stack.set(Some(self));
        self.replace_with(&self.description());
    }

    /// Takes the stack from the calling thread, which is ending.
    pub fn retire(self) {
        if self.replace_with(&sys::NO_STACK) {
            local::get().stack.set(None);
            self.give_back();
        }
    }

    /// Changes the thread's alternate stack unless it is the program's. False if the thread is running on it.
    fn replace_with(self, new: &libc::stack_t) -> bool {
        let Ok(old) = sys::alternate_stack(Some(new)) else { return false };
        if old.ss_flags & libc::SS_DISABLE == 0 && old.ss_sp != self.address() {
            let _ = sys::alternate_stack(Some(&old));
        }
        true
    }
}

fn changed(head: usize, address: usize) -> usize {
    (head | ADDRESS_MASK).wrapping_add(1) | address
}

pub fn is_ours(stack: &libc::stack_t) -> bool {
    local::get().stack.get().is_some_and(|ours| ours.address() == stack.ss_sp)
}

/// Hides the agent's stack, since Julia and Rust would use it in place of their own, and puts it back when the program's goes.
#[unsafe(no_mangle)]
unsafe extern "C" fn sigaltstack(new: *const libc::stack_t, old: *mut libc::stack_t) -> c_int {
    // SAFETY: the caller's arguments, which are read only after the kernel has accepted them.
    unsafe {
        let result = next::sigaltstack()(new, old);
        if result != 0 {
            return result;
        }
        if !old.is_null() && is_ours(&*old) {
            *old = sys::NO_STACK;
        }
        if let Some(ours) = local::get().stack.get()
            && !new.is_null()
            && sys::alternate_stack(None).is_ok_and(|now| now.ss_flags & libc::SS_DISABLE != 0)
        {
            ours.install();
        }
    }
    0
}
