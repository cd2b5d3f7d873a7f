//! Starts a collector for this one crash.

use super::{helper, tracer};
use crate::settings;
use crate::signal_set::SignalSet;
use crate::signals::internal::KernelAction;
use crate::sys::{self, Deadline, Fd, syscall};
use crate::text::{Path, Text};
use core::ffi::{c_char, c_int};
use lastgasp_wire::places;

const MOST_VARIABLES: usize = 128;
/// An unlimited stack would change the layout of the collector's memory.
const STACK_LIMIT: u64 = 8 << 20;

/// Returns the connection to it, which is already closed if it could not be run.
pub fn spawn(deadline: Deadline) -> sys::Result<Fd> {
    let collector = helper::start(deadline, become_collector)?;
    tracer::allow(collector.pid);
    Ok(collector.connection)
}

fn become_collector(connection: &Fd) {
    // SAFETY: it takes no pointers. Ctrl-C should not reach a collector that outlives the process.
    let _ = unsafe { syscall!(SYS_setsid) };
    for resource in [
        libc::RLIMIT_AS,
        libc::RLIMIT_DATA,
        libc::RLIMIT_NOFILE,
        libc::RLIMIT_FSIZE,
        libc::RLIMIT_CPU,
        libc::RLIMIT_NPROC,
    ] {
        let _ = sys::set_soft_limit(resource, libc::RLIM_INFINITY);
    }
    let _ = sys::set_soft_limit(libc::RLIMIT_STACK, STACK_LIMIT);
    arrange_descriptors(connection.raw());
    for signal in SignalSet::ALL.signals() {
        KernelAction::plain(libc::SIG_DFL).install(signal);
    }
    sys::change_mask(libc::SIG_SETMASK, SignalSet::EMPTY);

    let settings = settings::get();
    if let Some(path) = settings.variable(places::COLLECTOR_VARIABLE) {
        return execute(&[path]);
    }
    let agent = settings.agent_path();
    if let Some(slash) = agent.iter().rposition(|&byte| byte == b'/') {
        places::COLLECTOR_FILES.iter().for_each(|file| execute(&[&agent[..=slash], file.as_bytes()]));
    }
}

/// Leaves the connection as stdin, nothing as stdout and stderr, and no others.
fn arrange_descriptors(connection: c_int) {
    // SAFETY: none takes a pointer but `openat`, whose path ends in NUL.
    unsafe {
        let _ = syscall!(SYS_dup3, connection, 0, 0);
        let _ = sys::control(0, libc::F_SETFD, 0);
        if syscall!(SYS_close_range, 1, u32::MAX, 0).is_err() {
            let end = sys::limit(libc::RLIMIT_NOFILE).map_or(1024, |limit| limit.rlim_cur.min(1 << 16));
            (1..end as c_int).for_each(sys::close);
        }
        for _ in 1..=2 {
            let _ = syscall!(SYS_openat, libc::AT_FDCWD, c"/dev/null".as_ptr(), libc::O_WRONLY);
        }
    }
}

/// Returns only if it fails.
fn execute(path: &[&[u8]]) {
    let (Some(path), Some(command)) = (Path::join(path), Text::<16>::join(&[places::ONE_SHOT_COMMAND.as_bytes()]))
    else {
        return;
    };
    let arguments = [path.c_str().as_ptr(), command.c_str().as_ptr(), core::ptr::null()];
    let mut environment = [core::ptr::null::<c_char>(); MOST_VARIABLES + 1];
    // An agent that is preloaded system-wide would answer a crash of the collector with another collector.
    let inert = Text::<32>::join(&[places::DISABLE_VARIABLE.as_bytes(), b"=1"]).unwrap_or(Text::new());
    let entries = core::iter::once(inert.bytes()).chain(settings::get().environment());
    for (slot, entry) in environment[..MOST_VARIABLES].iter_mut().zip(entries) {
        *slot = entry.as_ptr().cast();
    }
    // SAFETY: each string ends in NUL, and each array in null.
    let _ = unsafe { syscall!(SYS_execve, arguments[0], arguments.as_ptr(), environment.as_ptr()) };
}
