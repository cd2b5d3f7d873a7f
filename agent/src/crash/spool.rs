//! Leaves the stream in a store, for the next command or daemon to find.

use super::stream::Stream;
use super::{Crash, records};
use crate::settings;
use crate::sys::{self, Fd, syscall};
use crate::text::Text;
use core::ffi::CStr;
use lastgasp_wire::{flag, places};

const FOLDER: i32 = libc::O_PATH | libc::O_DIRECTORY;

/// False if no store could be written.
pub(super) fn write(crash: &Crash) -> bool {
    let limit = sys::set_soft_limit(libc::RLIMIT_FSIZE, libc::RLIM_INFINITY);
    let write_in = |store: Option<Fd>| store.is_some_and(|store| write_in(crash, &store).is_ok());
    let tag = settings::get().variable(places::STORE_VARIABLE).map(places::store_tag);
    let written = write_in(usual_store())
        || places::FALLBACK_STORES.iter().any(|prefix| write_in(private_store(libc::AT_FDCWD, prefix, tag)));
    if let Ok(limit) = limit {
        let _ = sys::set_soft_limit(libc::RLIMIT_FSIZE, limit);
    }
    written
}

fn usual_store() -> Option<Fd> {
    let settings = settings::get();
    let user = sys::user();
    if let Some(path) = settings.variable(places::STORE_VARIABLE) {
        let store = walk(&[path], |_| true)?;
        // Somebody else's folder, as a system daemon's is, holds a store for each user.
        return if user == 0 || owner(&store) == Some(user) {
            Some(store)
        } else {
            private_store(store.raw(), "", None)
        };
    }
    let name = places::USER_STORE.as_bytes();
    // Under `sudo -E`, HOME is another user's, who must not get root's memory.
    let may_create_in = |folder: &Fd| owner(folder).is_some_and(|owner| owner == user || owner == 0);
    match settings.directory("XDG_STATE_HOME") {
        Some(state) => walk(&[state, name], may_create_in),
        None => walk(&[settings.directory("HOME")?, places::DEFAULT_STATE_HOME.as_bytes(), name], may_create_in),
    }
    .filter(|store| owner(store) == Some(user))
}

fn owner(folder: &Fd) -> Option<u32> {
    sys::status(folder.raw()).ok().map(|status| status.st_uid)
}

/// Opens the folder at an absolute path, making what is missing of it.
fn walk(parts: &[&[u8]], may_create_in: impl Fn(&Fd) -> bool) -> Option<Fd> {
    let mut names = parts.iter().flat_map(|part| part.split(|&byte| byte == b'/')).filter(|name| !name.is_empty());
    names.try_fold(Fd::open(c"/", libc::O_PATH).ok()?, |parent, name| {
        let name = Text::<256>::join(&[name])?;
        if may_create_in(&parent) {
            enter(parent.raw(), name.c_str(), 0)
        } else {
            Fd::open_at(parent.raw(), name.c_str(), FOLDER)
        }
        .ok()
    })
}

/// Anyone can make a folder of this name, so it counts only if it is the user's own and private.
fn private_store(parent: i32, prefix: &str, tag: Option<u32>) -> Option<Fd> {
    let path = match tag {
        Some(tag) => Text::<64>::format(format_args!("{prefix}{}-{tag:x}", sys::user())),
        None => Text::format(format_args!("{prefix}{}", sys::user())),
    }?;
    let store = enter(parent, path.c_str(), libc::O_NOFOLLOW).ok()?;
    sys::status(store.raw())
        .is_ok_and(|status| status.st_uid == sys::user() && status.st_mode & 0o777 == 0o700)
        .then_some(store)
}

/// Opens a folder, making it first if need be.
fn enter(parent: i32, name: &CStr, flags: i32) -> sys::Result<Fd> {
    let open = || Fd::open_at(parent, name, FOLDER | flags);
    open().or_else(|_| {
        // SAFETY: the name ends in NUL.
        let _ = unsafe { syscall!(SYS_mkdirat, parent, name.as_ptr(), 0o700) };
        open()
    })
}

fn write_in(crash: &Crash, store: &Fd) -> sys::Result<()> {
    let text = |parts: &[&[u8]]| Text::<32>::join(parts).ok_or(libc::ENAMETOOLONG);
    let spool = enter(store.raw(), text(&[places::SPOOL.as_bytes()])?.c_str(), 0)?;
    let partial = text(&[&crash.name(), places::SPOOL_PARTIAL_SUFFIX.as_bytes()])?;
    let whole = text(&[&crash.name(), places::SPOOL_SUFFIX.as_bytes()])?;
    let file = Fd::open_at(spool.raw(), partial.c_str(), libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL)?;
    // SAFETY: it takes no pointers.
    let _ = unsafe { syscall!(SYS_flock, file.raw(), libc::LOCK_EX | libc::LOCK_NB) };
    let mut stream = Stream::new(&file, None);
    records::send_crash(&mut stream, crash, false);
    // After an error the part that was written stays, since it still makes a report.
    stream.flush().inspect_err(|_| crash.add_flag(flag::RESENT))?;
    // SAFETY: both names end in NUL.
    unsafe { syscall!(SYS_renameat, spool.raw(), partial.c_str().as_ptr(), spool.raw(), whole.c_str().as_ptr()) }
        .map(drop)
}
