//! Reads a file that is about to be run, without disturbing the caller.

use crate::process;
use crate::sys::{self, Fd, FileId, syscall};
use core::ffi::{CStr, c_int};

/// The search for a descriptor ends after this many closed ones in a row.
const LONGEST_GAP: c_int = 256;

pub enum ProgramFile {
    Opened(Fd),
    /// A descriptor of the program's. Closing any other for the same file would drop the program's POSIX locks on it.
    Borrowed(c_int),
}

impl ProgramFile {
    /// An empty path means the file that `folder` itself is open on.
    pub fn open(folder: c_int, path: &CStr) -> Option<Self> {
        if path.is_empty() {
            return Some(Self::Borrowed(folder));
        }
        let file = regular_file(folder, path)?;
        // A child of `vfork` inherits no lock.
        let borrowed = process::owns_memory().then(|| programs_descriptor(file)).flatten();
        borrowed.map(Self::Borrowed).or_else(|| Self::open_unlocked(folder, path))
    }

    /// Opens a file that no program locks.
    pub fn open_unlocked(folder: c_int, path: &CStr) -> Option<Self> {
        Fd::open_at(folder, path, libc::O_RDONLY | libc::O_NONBLOCK | libc::O_NOCTTY).ok().map(Self::Opened)
    }

    pub fn raw(&self) -> c_int {
        match self {
            Self::Opened(fd) => fd.raw(),
            Self::Borrowed(fd) => *fd,
        }
    }

    /// Fills as much of `buffer` as the file has, and returns that part.
    pub fn read_at<'a>(&self, buffer: &'a mut [u8], offset: u64) -> Option<&'a [u8]> {
        // SAFETY: the kernel writes within the slice.
        let count = unsafe { syscall!(SYS_pread64, self.raw(), buffer.as_mut_ptr(), buffer.len(), offset) }.ok()?;
        Some(&buffer[..count])
    }

    /// # Safety
    /// Any bytes are a valid `T`.
    pub unsafe fn read_value<T>(&self, offset: u64) -> Option<T> {
        let mut value = core::mem::MaybeUninit::<T>::zeroed();
        // SAFETY: the caller's promise.
        unsafe {
            let bytes = core::slice::from_raw_parts_mut(value.as_mut_ptr().cast(), size_of::<T>());
            (self.read_at(bytes, offset)?.len() == size_of::<T>()).then(|| value.assume_init())
        }
    }
}

#[inline(never)]
fn regular_file(folder: c_int, path: &CStr) -> Option<FileId> {
    let status = sys::status_at(folder, path, 0).ok()?;
    (status.st_mode & libc::S_IFMT == libc::S_IFREG).then(|| FileId::of(&status))
}

/// A file that is open for writing cannot be run, so only the descriptors for reading are compared.
#[inline(never)]
fn programs_descriptor(file: FileId) -> Option<c_int> {
    let mut last_open = 0;
    for fd in 0.. {
        let Ok(flags) = sys::control(fd, libc::F_GETFL, 0) else {
            if fd - last_open > LONGEST_GAP {
                break;
            }
            continue;
        };
        last_open = fd;
        let is_for_reading = flags & (libc::O_ACCMODE | libc::O_PATH) == libc::O_RDONLY;
        if is_for_reading && sys::status(fd).is_ok_and(|status| FileId::of(&status) == file) {
            return Some(fd);
        }
    }
    None
}
