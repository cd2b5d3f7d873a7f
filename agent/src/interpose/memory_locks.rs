//! Keeps the agent's stacks from making `mlockall` fail. The kernel compares the whole address space with the limit on
//! locked memory, which is often 8 MiB, and each thread's alternate stack adds 1 MiB to that.

use crate::loader::next::next;
use crate::proc::{Mapping, Proc};
use crate::sys::{self, syscall};
use crate::{process, stacks};
use core::ffi::c_int;

#[unsafe(no_mangle)]
extern "C" fn mlockall(flags: c_int) -> c_int {
    // SAFETY: it takes no pointers.
    let lock_all = |flags: c_int| unsafe { next!(mlockall, flags) } as c_int;
    let result = lock_all(flags);
    let is_over_limit = result != 0 && sys::errno().get() == libc::ENOMEM;
    if !is_over_limit || !process::is_watched() || process::has_own_filter() || !fits_without_stacks() {
        return result;
    }
    each_other_mapping(|Mapping { range, .. }| {
        // SAFETY: locking changes no memory. `mlockall` too ignores a mapping that cannot be locked.
        let _ = unsafe {
            match flags & libc::MCL_ONFAULT {
                0 => syscall!(SYS_mlock, range.start, range.len()),
                _ => syscall!(SYS_mlock2, range.start, range.len(), libc::MLOCK_ONFAULT),
            }
        };
    });
    if flags & libc::MCL_FUTURE != 0 { lock_all(flags & !libc::MCL_CURRENT) } else { 0 }
}

fn fits_without_stacks() -> bool {
    let mut size = 0;
    each_other_mapping(|mapping| size += mapping.range.len() as u64);
    size > 0 && sys::limit(libc::RLIMIT_MEMLOCK).is_ok_and(|limit| size <= limit.rlim_cur)
}

fn each_other_mapping(mut visit: impl FnMut(&Mapping)) {
    Proc::find().each_mapping(|mapping| {
        if !(mapping.path.is_empty() && mapping.permissions == b"rw-p" && stacks::is_large_stacks(&mapping.range)) {
            visit(mapping);
        }
    });
}
