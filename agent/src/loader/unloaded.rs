//! Remembers where unloaded libraries were, since a stale pointer into one is a common crash.

use super::objects;
use crate::text::Text;
use core::ffi::{CStr, c_void};
use lastgasp_wire::Range;
use try_lock::TryLock;

const REMEMBERED: usize = 16;

struct Library {
    range: Range,
    path: Text<512>,
}

struct History {
    count: usize,
    libraries: [Library; REMEMBERED],
}

/// The lock is only tried and never awaited, so that it is safe in a handler and after `fork`.
static HISTORY: TryLock<History> = TryLock::new(History {
    count: 0,
    libraries: [const { Library { range: Range { start: 0, end: 0 }, path: Text::new() } }; REMEMBERED],
});

/// Visits the libraries, oldest first.
pub fn each(mut visit: impl FnMut(&Range, &[u8])) {
    let Some(history) = HISTORY.try_lock() else { return };
    for index in history.count.saturating_sub(REMEMBERED)..history.count {
        let library = &history.libraries[index % REMEMBERED];
        visit(&library.range, library.path.bytes());
    }
}

/// Remembers the library that holds `address`.
///
/// # Safety
/// `dlclose` is running that library's destructors, so it is still mapped and this thread has the loader's lock.
pub unsafe fn remember(address: *const c_void) {
    // SAFETY: zeroes are a valid `Dl_info`, and by the caller's promise what it points to stays.
    let (start, length, path) = unsafe {
        let mut info: libc::Dl_info = core::mem::zeroed();
        if libc::dladdr(address, &mut info) == 0 || info.dli_fname.is_null() {
            return;
        }
        let segments = || objects::segments(info.dli_fbase as usize);
        let bounds = segments().next().zip(segments().last());
        let length = bounds.map_or(0, |(first, last)| last.p_vaddr + last.p_memsz - first.p_vaddr);
        (info.dli_fbase as u64, length, CStr::from_ptr(info.dli_fname).to_bytes())
    };
    if let (Some(path), Some(mut history)) = (Text::join(&[path]), HISTORY.try_lock()) {
        let slot = history.count % REMEMBERED;
        history.libraries[slot] = Library { range: Range { start, end: start + length }, path };
        history.count += 1;
    }
}
