//! Leaves the stream in a store, for the next command or daemon to find.

use super::conversation::Deadlines;
use super::spool_room::{self, Name};
use super::stream::Stream;
use super::{Delivery, helper, records};
use crate::settings;
use crate::sys::{self, Deadline, Fd, syscall};
use crate::text::Text;
use core::ffi::CStr;
use lastgasp_wire::{flag, places};

const FOLDER: i32 = libc::O_PATH | libc::O_DIRECTORY;

/// How an attempt on one store ends.
const FAILED: u8 = 0;
const KEPT: u8 = 1;
const NO_ROOM: u8 = 2;

/// Returns false if no store kept the crash.
pub(super) fn write(delivery: &Delivery, deadlines: &Deadlines) -> bool {
    let limit = sys::set_soft_limit(libc::RLIMIT_FSIZE, libc::RLIM_INFINITY);
    let tag = settings::get().variable(places::STORE_VARIABLE).map(places::store_tag);
    let name = Name::of(delivery);
    let outcome = attempt(delivery, &name, deadlines.for_spool(true), &usual_store).or_else(|| {
        // The usual store may have a part of the crash, or get all of it when its file system recovers.
        delivery.add_flag(flag::RESENT);
        places::FALLBACK_STORES.iter().find_map(|prefix| {
            attempt(delivery, &name, deadlines.for_spool(false), &|| private_store(libc::AT_FDCWD, prefix, tag))
        })
    });
    if let Ok(limit) = limit {
        let _ = sys::set_soft_limit(libc::RLIMIT_FSIZE, limit);
    }
    outcome == Some(KEPT)
}

/// Returns `None` if the next store should be tried.
fn attempt(delivery: &Delivery, name: &Name, deadline: Deadline, open_store: &dyn Fn() -> Option<Fd>) -> Option<u8> {
    let describe = |file: &Fd| {
        let mut stream = Stream::new(file, None);
        records::send_crash(&mut stream, delivery, false);
        stream.flush()
    };
    let keep = |fill: &dyn Fn(&Fd) -> sys::Result<()>| {
        open_store().and_then(|store| write_in(&store, name, fill).ok()).unwrap_or(FAILED)
    };
    // Only the crashed thread can describe the crash, and only a helper may wait for the store.
    // SAFETY: the name ends in NUL.
    let outcome = match unsafe { syscall!(SYS_memfd_create, c"lastgasp".as_ptr(), libc::MFD_CLOEXEC) }.map(Fd::adopt) {
        Ok(memory) => {
            // A stream that a limit has cut off still makes a report.
            let _ = describe(&memory);
            helper::ask(deadline, || keep(&|file| copy(&memory, file)))?
        }
        Err(_) => keep(&describe),
    };
    (outcome != FAILED).then_some(outcome)
}

fn copy(from: &Fd, to: &Fd) -> sys::Result<()> {
    let (mut buffer, mut offset) = ([0_u8; 16 << 10], 0);
    // SAFETY: the kernel writes within the buffer.
    while let count @ 1.. = unsafe { syscall!(SYS_pread64, from.raw(), buffer.as_mut_ptr(), buffer.len(), offset) }? {
        offset += Some(sys::write(to.raw(), &buffer[..count])?).filter(|&count| count > 0).ok_or(libc::EIO)?;
    }
    if offset > 0 { Ok(()) } else { Err(libc::EFBIG) }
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

fn write_in(store: &Fd, name: &Name, fill: &dyn Fn(&Fd) -> sys::Result<()>) -> sys::Result<u8> {
    let text = |parts: &[&[u8]]| Text::<64>::join(parts).ok_or(libc::ENAMETOOLONG);
    let spool = enter(store.raw(), text(&[places::SPOOL.as_bytes()])?.c_str(), 0)?;
    let partial = text(&[name.bytes(), places::SPOOL_PARTIAL_SUFFIX.as_bytes()])?;
    let whole = text(&[name.bytes(), places::SPOOL_SUFFIX.as_bytes()])?;
    let file = Fd::open_at(spool.raw(), partial.c_str(), libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL)?;
    // SAFETY: it takes no pointers.
    let _ = unsafe { syscall!(SYS_flock, file.raw(), libc::LOCK_EX | libc::LOCK_NB) };
    // SAFETY: the name ends in NUL.
    let remove = || unsafe { syscall!(SYS_unlinkat, spool.raw(), partial.c_str().as_ptr(), 0) };
    if let Err(error) = fill(&file) {
        // The part that was written stays, since it still makes a report.
        if sys::status(file.raw())?.st_size == 0 {
            remove()?;
        }
        return Err(error);
    }
    // Measuring after the write keeps the bound when many processes crash at once.
    if !spool_room::admits(&spool, name) {
        remove()?;
        spool_room::count_dropped(&spool);
        return Ok(NO_ROOM);
    }
    // SAFETY: both names end in NUL.
    unsafe { syscall!(SYS_renameat, spool.raw(), partial.c_str().as_ptr(), spool.raw(), whole.c_str().as_ptr()) }?;
    Ok(KEPT)
}
