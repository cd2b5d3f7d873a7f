//! Asks a file system a question from a child process, which can be left behind. A thread that was stuck would keep
//! this process from ending.

use crate::{FRESH, lock, open_streams};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// An agent gives a daemon 2 s, and has time for a one-shot collector to find the same after that.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(1500);

#[derive(Default)]
struct Health {
    answered: Option<Instant>,
    /// The child that still waits for an answer.
    waiting: Option<Pid>,
}

type DeviceAndPoint = (String, PathBuf);

static KNOWN: Mutex<BTreeMap<DeviceAndPoint, Arc<Mutex<Health>>>> = Mutex::new(BTreeMap::new());

/// Whether the file system at `point` answers. Where no child can be started, it is taken to.
pub fn answers(device: &str, root: BorrowedFd, point: &Path) -> bool {
    let health = Arc::clone(lock(&KNOWN).entry((device.to_owned(), point.to_owned())).or_default());
    let mut health = lock(&health);
    health.waiting.take_if(|child| has_ended(*child));
    if health.waiting.is_none() && health.answered.is_none_or(|time| time.elapsed() > FRESH) {
        health.waiting = start(root, point).filter(|&child| !ends_in_time(child));
        health.answered = health.waiting.is_none().then(Instant::now);
    }
    health.waiting.is_none()
}

fn start(root: BorrowedFd, point: &Path) -> Option<Pid> {
    // No cache knows this name, so the question reaches the server.
    let unknown = point.join(format!(".lastgasp-{:x}", fastrand::u64(..)));
    let (unknown, streams) = (CString::new(unknown.into_os_string().into_vec()).ok()?, open_streams());
    // SAFETY: this is `fork` without SIGCHLD, so that a program which `lastgasp run` becomes never waits for the child.
    // The child makes only system calls, on memory of its own.
    unsafe {
        let child = libc::syscall(libc::SYS_clone, 0, 0, 0, 0, 0);
        if child == 0 {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::fchdir(root.as_raw_fd());
            // Others wait for these to end, and closing a file may get stuck already.
            for &stream in &streams {
                libc::close(stream);
            }
            libc::syscall(libc::SYS_close_range, 0, u32::MAX, 0);
            libc::access(unknown.as_ptr(), libc::F_OK);
            libc::_exit(0);
        }
        (child > 0).then(|| Pid::from_raw(child as i32))
    }
}

fn has_ended(child: Pid) -> bool {
    waitpid(child, Some(WaitPidFlag::WNOHANG | WaitPidFlag::__WALL)) != Ok(WaitStatus::StillAlive)
}

fn ends_in_time(child: Pid) -> bool {
    let start = Instant::now();
    while !has_ended(child) {
        if start.elapsed() > ANSWER_TIMEOUT {
            return false;
        }
        std::thread::sleep(start.elapsed() / 8);
    }
    true
}
