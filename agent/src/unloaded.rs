//! Remembers where unloaded libraries were, since a stale pointer into one is a common crash.

use crate::text::Text;
use crate::{next, process, sys};
use core::ffi::{c_int, c_void};
use findshlibs::{SharedLibrary, TargetSharedLibrary};
use lastgasp_wire::Range;
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;

const REMEMBERED: usize = 16;

struct Library {
    range: Range,
    path: Text<512>,
}

struct History {
    count: usize,
    libraries: [Library; REMEMBERED],
}

/// Only ever tried, never awaited, so that it is safe in a handler and after `fork`.
#[unsafe(link_section = ".bss.large_later")]
static HISTORY: Mutex<History> = Mutex::new(History {
    count: 0,
    libraries: [const { Library { range: Range { start: 0, end: 0 }, path: Text::new() } }; REMEMBERED],
});

/// Oldest first.
pub fn each(mut visit: impl FnMut(&Range, &[u8])) {
    let Ok(history) = HISTORY.try_lock() else { return };
    for index in history.count.saturating_sub(REMEMBERED)..history.count {
        let library = &history.libraries[index % REMEMBERED];
        visit(&library.range, library.path.bytes());
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    // One call can unload many libraries: all that only this one needed.
    let before = keeping_errno(loaded);
    // SAFETY: the caller's argument.
    let result = unsafe { next::dlclose()(handle) };
    keeping_errno(|| remember_missing(before));
    result
}

fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let errno = sys::errno().get();
    let result = work();
    sys::errno().set(errno);
    result
}

/// In the loader's order.
fn loaded() -> Vec<Library> {
    let mut libraries = Vec::new();
    if process::is_watched() {
        TargetSharedLibrary::each(|library| {
            if let Some(path) = Text::join(&[library.name().as_bytes()])
                && libraries.try_reserve(1).is_ok()
            {
                let start = library.actual_load_addr().0 as u64;
                libraries.push(Library { range: Range { start, end: start + library.len() as u64 }, path });
            }
        });
    }
    libraries
}

fn remember_missing(mut libraries: Vec<Library>) {
    // The loader keeps its order, so each search starts where the last one ended.
    let mut next = 0;
    if !libraries.is_empty() {
        TargetSharedLibrary::each(|library| {
            let start = library.actual_load_addr().0 as u64;
            if let Some(offset) = libraries[next..].iter().position(|known| known.range.start == start) {
                libraries[next + offset].range.end = 0;
                next += offset + 1;
            }
        });
    }
    let Ok(mut history) = HISTORY.try_lock() else { return };
    for library in libraries.into_iter().filter(|library| library.range.end != 0) {
        let slot = history.count % REMEMBERED;
        history.libraries[slot] = library;
        history.count += 1;
    }
}
