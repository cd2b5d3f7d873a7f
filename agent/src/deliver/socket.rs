//! Finds a daemon and connects to it.

use super::conversation::Deadlines;
use super::helper;
use crate::proc::Proc;
use crate::settings;
use crate::sys::{self, Deadline, Fd, syscall};
use crate::text::{Path, Text, decimal};
use lastgasp_wire::places;

/// Tries each socket that may have a daemon until `attempt` succeeds.
pub fn each<T>(mut attempt: impl FnMut(&Path) -> Option<T>) -> Option<T> {
    let mut at = |parts: &[&[u8]]| attempt(&Path::join(parts)?);
    if let Some(path) = settings::get().variable(places::SOCKET_VARIABLE) {
        return at(&[path]);
    }
    // A job often lacks the `XDG_RUNTIME_DIR` that its user's daemon has, or the other way round.
    let user = decimal(sys::user());
    let (before, after) = places::FALLBACK_SOCKET;
    match settings::get().directory("XDG_RUNTIME_DIR") {
        Some(runtime) => at(&[runtime, b"/", places::USER_SOCKET.as_bytes()]),
        None => at(&[b"/run/user/", user.bytes(), b"/", places::USER_SOCKET.as_bytes()]),
    }
    .or_else(|| at(&[before.as_bytes(), user.bytes(), after.as_bytes()]))
    .or_else(|| at(&[places::SYSTEM_SOCKET.as_bytes()]))
}

/// Refuses a listener that is neither this user nor root, before anything has been sent.
pub fn connect(path: &Path, deadlines: &Deadlines) -> sys::Result<Fd> {
    look_up(path, deadlines.for_look_up())?;
    let deadline = deadlines.for_daemon();
    // SAFETY: it takes no pointers.
    let socket = Fd::adopt(unsafe { syscall!(SYS_socket, libc::AF_UNIX, libc::SOCK_STREAM | libc::SOCK_CLOEXEC, 0) }?);
    match Text::join(&[path.bytes()]) {
        Some(short) => connect_to(&socket, &short, deadline)?,
        None => {
            let file = Fd::open(path.c_str(), libc::O_PATH)?;
            let short = Text::format(format_args!("/proc/thread-self/fd/{}", file.raw())).ok_or(libc::ENAMETOOLONG)?;
            connect_to(&socket, &short, deadline)?;
        }
    }
    let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: 0 };
    let mut length = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the kernel writes at most `length` bytes.
    unsafe {
        syscall!(SYS_getsockopt, socket.raw(), libc::SOL_SOCKET, libc::SO_PEERCRED, &raw mut peer, &raw mut length)
    }?;
    if peer.uid != 0 && peer.uid != sys::user() && !may_be_host_root(peer.uid, path) {
        return Err(libc::EACCES);
    }
    super::tracer::allow(peer.pid);
    Ok(socket)
}

/// Succeeds once the kernel knows the path, so that connecting to it waits for no file system.
fn look_up(path: &Path, deadline: Deadline) -> sys::Result<()> {
    // That file system is always in memory.
    if path.bytes().starts_with(b"/run/") {
        return Ok(());
    }
    let how = [(libc::O_PATH | libc::O_CLOEXEC) as u64, 0, libc::RESOLVE_CACHED];
    // SAFETY: the path ends in NUL, and the array is an `open_how`.
    match unsafe { syscall!(SYS_openat2, libc::AT_FDCWD, path.c_str().as_ptr(), how.as_ptr(), size_of_val(&how)) } {
        Ok(fd) => {
            sys::close(fd as i32);
            Ok(())
        }
        Err(libc::ENOENT) => Err(libc::ENOENT),
        // The file system has to be asked, or the kernel is older than 5.12.
        Err(_) => match helper::ask(deadline, || Fd::open(path.c_str(), libc::O_PATH).is_ok().into()) {
            Some(1) => Ok(()),
            _ => Err(libc::ENOENT),
        },
    }
}

/// In a user namespace the host's root has no id, and looks like any other user without one. It is believed only at
/// the system's socket, whose folder is root's, and at the one that the user named.
fn may_be_host_root(listener: u32, path: &Path) -> bool {
    const UNMAPPED: u32 = 65534;
    let is_vouched_for =
        path.bytes() == places::SYSTEM_SOCKET.as_bytes() || settings::get().variable(places::SOCKET_VARIABLE).is_some();
    let mut is_in_namespace = false;
    if listener == UNMAPPED && is_vouched_for {
        // Outside a user namespace, every id is mapped.
        Proc::find().read("uid_map", |map| is_in_namespace = !map.ends_with(b" 4294967295\n"));
    }
    is_in_namespace
}

fn connect_to(socket: &Fd, path: &Text<108>, deadline: Deadline) -> sys::Result<()> {
    let mut address = libc::sockaddr_un { sun_family: libc::AF_UNIX as u16, sun_path: [0; 108] };
    address.sun_path.iter_mut().zip(path.bytes()).for_each(|(to, &from)| *to = from as _);
    loop {
        // A full backlog cannot be polled for, but the wait for it obeys the timeout for sending. Zero would mean none.
        let left = deadline.left().ok_or(libc::ETIMEDOUT)?;
        let timeout = libc::timeval { tv_sec: left.as_secs() as i64, tv_usec: left.subsec_micros().max(1).into() };
        // SAFETY: the kernel only reads them.
        let result = unsafe {
            syscall!(
                SYS_setsockopt,
                socket.raw(),
                libc::SOL_SOCKET,
                libc::SO_SNDTIMEO,
                &raw const timeout,
                size_of_val(&timeout)
            )?;
            syscall!(SYS_connect, socket.raw(), &raw const address, size_of_val(&address))
        };
        if result != Err(libc::EINTR) {
            return result.map(drop);
        }
    }
}
