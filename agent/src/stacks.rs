//! Alternate signal stacks, without which a stack overflow cannot be handled.

use crate::loader::runtimes::Runtime;
use crate::signals::set::Set;
use crate::sys::{self, PAGE, syscall};
use crate::{local, process};
use core::num::NonZeroUsize;
use core::sync::atomic::{AtomicUsize, Ordering::*};

/// Far more than the agent needs, since the program's `SA_ONSTACK` handlers run here if it set no stack itself.
static FULL: Pool = Pool::new(1 << 20);
/// Under a limit on address space, the program's handlers run on the thread's own stack instead. Go's cannot.
static MEDIUM: Pool = Pool::new(64 << 10);
/// It holds the largest signal frame that x86-64 has, with AMX, and the agent's first steps.
static SMALL: Pool = Pool::new(16 << 10);

/// A mapping for each thread would bring a process to the kernel's limit on mappings sooner.
const MOST_PER_MAPPING: usize = 16;
const ADDRESS_MASK: usize = (1 << 48) - 1;

struct Pool {
    size: usize,
    /// The first free stack. The top bits count changes, so that a stale exchange fails.
    free: AtomicUsize,
    mapped: AtomicUsize,
}

/// What a new thread gets from its creator.
pub struct Launch {
    pub routine: usize,
    pub argument: usize,
    pub hidden: Set,
    pub stack_size: usize,
}

/// Lies above each stack.
#[repr(C, align(64))]
struct Header {
    pool: &'static Pool,
    next_free: AtomicUsize,
    launch: Launch,
}

/// The address of a stack's header. Stacks are reused, and never unmapped.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Stack(NonZeroUsize);

impl Pool {
    const fn new(size: usize) -> Self {
        Self { size, free: AtomicUsize::new(0), mapped: AtomicUsize::new(0) }
    }

    fn take_free(&self) -> Option<Stack> {
        let rest = |head: usize| Some(changed(head, Stack::with_id(head & ADDRESS_MASK)?.next_free().load(Relaxed)));
        Stack::with_id(self.free.fetch_update(AcqRel, Acquire, rest).ok()? & ADDRESS_MASK)
    }

    fn map_more(&'static self) -> Option<Stack> {
        let count = self.mapped.load(Relaxed).clamp(1, MOST_PER_MAPPING);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        let length = PAGE + count * self.size;
        // SAFETY: a new mapping, whose lowest page stays a guard.
        let first = unsafe {
            let start = syscall!(SYS_mmap, 0, length, libc::PROT_NONE, flags, -1i32, 0).ok()?;
            // After `mlockall` the stacks would all be resident, and use up the program's allowance. Only a locked
            // mapping refuses this advice, and a seccomp filter that allows threads may not expect `munlock`.
            if syscall!(SYS_madvise, start, length, libc::MADV_DONTNEED).is_err() {
                let _ = syscall!(SYS_munlock, start, length);
            }
            // Before Linux 6.7 `MAP_STACK` does not imply this, and writing a header would fill a huge page.
            if count > 1 && !process::has_own_filter() {
                let _ = syscall!(SYS_madvise, start, length, libc::MADV_NOHUGEPAGE);
            }
            if syscall!(SYS_mprotect, start + PAGE, length - PAGE, libc::PROT_READ | libc::PROT_WRITE).is_err() {
                let _ = syscall!(SYS_munmap, start, length);
                return None;
            }
            start + PAGE
        };
        self.mapped.fetch_add(count, Relaxed);
        let mut stacks =
            (1..=count).filter_map(|number| Stack::with_id(first + number * self.size - size_of::<Header>()));
        // SAFETY: no other thread knows of these stacks yet.
        stacks.clone().for_each(|stack| unsafe { (&raw mut (*stack.header()).pool).write(self) });
        let taken = stacks.next();
        stacks.for_each(Stack::give_back);
        taken
    }
}

impl Stack {
    /// For a thread whose own stack has this size. Under a limit it adds less than a quarter to that. Smaller threads
    /// get stacks only while these take a small part of the limit.
    pub fn take(own_size: usize) -> Option<Self> {
        FULL.take_free().or_else(|| {
            let Some(limit) = address_limit() else { return FULL.map_more() };
            let pool = if own_size >= 8 * MEDIUM.size || Runtime::Go.is_loaded() { &MEDIUM } else { &SMALL };
            let is_affordable = own_size > 4 * pool.size || pool.mapped.load(Relaxed) * pool.size < limit / 50;
            pool.take_free().or_else(|| is_affordable.then(|| pool.map_more())?)
        })
    }

    pub fn give_back(self) {
        let _ = self.pool().free.fetch_update(AcqRel, Acquire, |head| {
            self.next_free().store(head & ADDRESS_MASK, Relaxed);
            Some(changed(head, self.id()))
        });
    }

    pub fn id(self) -> usize {
        self.0.get()
    }

    pub fn with_id(id: usize) -> Option<Self> {
        NonZeroUsize::new(id).map(Self)
    }

    /// Whether it is too small for the program's handlers.
    pub fn is_small(self) -> bool {
        self.pool().size < FULL.size
    }

    pub fn launch(self) -> *mut Launch {
        // SAFETY: the header stays mapped.
        unsafe { &raw mut (*self.header()).launch }
    }

    fn header(self) -> *mut Header {
        self.id() as *mut Header
    }

    fn pool(self) -> &'static Pool {
        // SAFETY: the header stays mapped, and this is written only before the stack's first use.
        unsafe { (*self.header()).pool }
    }

    fn next_free(self) -> &'static AtomicUsize {
        // SAFETY: the header stays mapped.
        unsafe { &(*self.header()).next_free }
    }

    fn description(self) -> libc::stack_t {
        let size = self.pool().size - size_of::<Header>();
        libc::stack_t { ss_sp: (self.id() - size) as _, ss_flags: 0, ss_size: size }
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
        if old.ss_flags & libc::SS_DISABLE == 0 && old.ss_sp != self.description().ss_sp {
            let _ = sys::alternate_stack(Some(&old));
        }
        true
    }
}

fn changed(head: usize, address: usize) -> usize {
    (head | ADDRESS_MASK).wrapping_add(1) | address
}

/// `ulimit -v` and `ulimit -d` count a mapping in full, even if it is never touched.
fn address_limit() -> Option<usize> {
    let limits = [libc::RLIMIT_AS, libc::RLIMIT_DATA].into_iter().filter(|_| !process::has_own_filter());
    let lowest = limits.filter_map(|resource| Some(sys::limit(resource).ok()?.rlim_cur)).min()?;
    (lowest != libc::RLIM_INFINITY).then_some(lowest as usize)
}

/// Whether any thread has been given a small stack.
pub fn are_small() -> bool {
    MEDIUM.mapped.load(Relaxed) + SMALL.mapped.load(Relaxed) > 0
}

/// The agent's stack for this thread, if that is the one described.
pub fn ours(stack: &libc::stack_t) -> Option<Stack> {
    local::get().stack.get().filter(|ours| ours.description().ss_sp == stack.ss_sp)
}
