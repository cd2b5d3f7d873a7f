//! Memory for the time of an `exec`. The caller's stack may be tiny, and `malloc` may not be called.

use crate::sys::syscall;
use crate::{arch, process};
use core::cell::Cell;

arch::per_thread! {
    /// The address and length of the mapping that this thread's last child of `vfork` made. If the child's `exec`
    /// succeeded, the mapping has stayed in this process.
    leftover_mapping: Cell<(usize, usize)>
}

/// A mapping that starts as zeroes.
pub struct Scratch {
    start: usize,
    length: usize,
}

impl Scratch {
    pub fn new(length: usize) -> Option<Self> {
        let (rights, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: it is a new mapping.
        let start = unsafe { syscall!(SYS_mmap, 0, length, rights, flags, -1i32, 0) }.ok()?;
        if !process::owns_memory() && !process::shares_thread_storage() {
            free_leftover();
            leftover_mapping().set((start, length));
        }
        Some(Self { start, length })
    }

    /// Holds `offset` zeroes and then the pieces that `write` passes. It calls `write` twice, first to measure them.
    pub fn with_text(offset: usize, write: impl Fn(&mut dyn FnMut(&[u8]))) -> Option<Self> {
        let mut length = offset;
        write(&mut |piece| length += piece.len());
        let (mut scratch, mut end) = (Self::new(length)?, offset);
        write(&mut |piece| {
            if let Some(place) = scratch.bytes().get_mut(end..end + piece.len()) {
                place.copy_from_slice(piece);
            }
            end += piece.len();
        });
        (end == length).then_some(scratch)
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is this value's own.
        unsafe { core::slice::from_raw_parts_mut(self.start as *mut u8, self.length) }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if leftover_mapping().get().0 == self.start {
            leftover_mapping().take();
        }
        // SAFETY: the mapping is this value's own.
        let _ = unsafe { syscall!(SYS_munmap, self.start, self.length) };
    }
}

pub fn free_leftover() {
    if let (start @ 1.., length) = leftover_mapping().take() {
        drop(Scratch { start, length });
    }
}
