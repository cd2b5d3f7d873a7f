//! Settings for glibc's allocator. Each page of fresh memory costs a fault, which in a virtual machine takes up to 15 µs.

use crate::address_space;

/// How much freed memory an arena keeps.
const KEPT: usize = 4 << 20;
/// A larger block is mapped by itself, and given back when it is freed.
const LARGEST_BLOCK: usize = 1 << 20;
const WORTH_RETURNING: u64 = 128 << 20;

/// Makes the arenas grow in large steps. By default a thread's arena grows by one system call for each page.
pub fn tune() {
    // SAFETY: it takes no pointers.
    unsafe {
        if address_space::limit().is_some() {
            // Each further arena reserves 64 MiB.
            libc::mallopt(libc::M_ARENA_MAX, 1);
        } else {
            libc::mallopt(libc::M_TOP_PAD, KEPT as i32);
        }
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_BLOCK as i32);
    }
}

/// glibc keeps what each thread's arena has freed, which after a large crash is a lot.
pub fn return_free_memory() {
    if own_memory() > WORTH_RETURNING {
        // SAFETY: it takes no pointers.
        unsafe { libc::malloc_trim(0) };
    }
}

/// The bytes of memory that this process has written to. Mapped files do not count.
pub fn own_memory() -> u64 {
    let [_, resident, of_files] = address_space::usage();
    resident.saturating_sub(of_files)
}
