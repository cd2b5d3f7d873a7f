//! Reads the file actions of `posix_spawn`. Their layout is glibc's own, but has not changed since it gained `chdir`.

use crate::sys::{self, Fd};
use core::ffi::{CStr, c_char, c_int};

const DUPLICATE: c_int = 1;
const OPEN: c_int = 2;
const CHANGE_TO_PATH: c_int = 3;
const CHANGE_TO_DESCRIPTOR: c_int = 4;

/// `posix_spawn_file_actions_t`.
#[repr(C)]
pub struct Actions {
    allocated: c_int,
    count: c_int,
    first: *const Action,
}

#[repr(C)]
struct Action {
    kind: c_int,
    operands: Operands,
}

#[repr(C)]
union Operands {
    descriptors: [c_int; 2],
    path: *const c_char,
    largest: [usize; 3],
}

/// Opens the directory that the actions change to, if they change it. It fails if that cannot be told beforehand.
///
/// # Safety
/// `actions` is null or valid.
pub unsafe fn final_directory(actions: *const Actions) -> sys::Result<Option<Fd>> {
    // SAFETY: the caller's promise. The kind of an action says which operands it has.
    unsafe {
        let Some(actions) = actions.as_ref().filter(|actions| actions.count > 0) else { return Ok(None) };
        let actions = core::slice::from_raw_parts(actions.first, actions.count as usize);
        let replaces = |action: &Action, fd| match action.kind {
            DUPLICATE => action.operands.descriptors[1] == fd,
            OPEN => action.operands.descriptors[0] == fd,
            _ => false,
        };
        let mut directory = None;
        for (index, action) in actions.iter().enumerate() {
            let (from, path) = match action.kind {
                CHANGE_TO_PATH => {
                    (directory.as_ref().map_or(libc::AT_FDCWD, Fd::raw), CStr::from_ptr(action.operands.path))
                }
                CHANGE_TO_DESCRIPTOR => (action.operands.descriptors[0], c"."),
                _ => continue,
            };
            if action.kind == CHANGE_TO_DESCRIPTOR && actions[..index].iter().any(|earlier| replaces(earlier, from)) {
                return Err(libc::EBADF);
            }
            directory = Some(Fd::open_at(from, path, libc::O_PATH | libc::O_DIRECTORY)?);
        }
        Ok(directory)
    }
}
