//! The process that `lastgasp run` becomes, and how a process that is not its parent learns of its end.

use super::proc;
use crate::capture::stat::Stat;
use nix::unistd::{Pid, getpid};
use rustix::process::{PidfdFlags, pidfd_open};
use std::ffi::OsString;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::path::PathBuf;

pub struct Command {
    pub pid: Pid,
    /// As it was before `exec`.
    pub stat: Stat,
    /// As the kernel will name it, so that a kill before the first scan has the group of a later one.
    pub executable: String,
    pub arguments: Vec<String>,
    pub handle: Option<Handle>,
}

/// A pidfd, which Linux has from 5.3. It is readable once its process has ended.
pub struct Handle(OwnedFd);

impl Command {
    /// This is asked before the witness starts, since a short command may be gone by then.
    pub fn this_process(program: Option<PathBuf>, arguments: &[OsString]) -> Option<Self> {
        let path = program.and_then(|path| path.canonicalize().ok());
        let executable = path.unwrap_or_else(|| arguments[0].clone().into()).display().to_string();
        let arguments = arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect();
        Some(Self { pid: getpid(), stat: proc::stat(getpid())?, executable, arguments, handle: Handle::open(getpid()) })
    }

    pub fn descriptors(&self) -> impl Iterator<Item = RawFd> {
        self.handle.iter().map(|handle| handle.0.as_raw_fd())
    }
}

impl Handle {
    pub fn open(pid: Pid) -> Option<Self> {
        pidfd_open(rustix::process::Pid::from_raw(pid.as_raw())?, PidfdFlags::empty()).ok().map(Self)
    }

    /// The status of a process that its parent has reaped. Linux keeps it from 6.15.
    pub fn status(&self) -> Option<i32> {
        // SAFETY: zeroes are a valid request, and the kernel writes no more than the size in the request's number.
        unsafe {
            let mut info: libc::pidfd_info = std::mem::zeroed();
            info.mask = libc::PIDFD_INFO_EXIT.into();
            let is_told = libc::ioctl(self.0.as_raw_fd(), libc::PIDFD_GET_INFO, &raw mut info) == 0;
            (is_told && info.mask & u64::from(libc::PIDFD_INFO_EXIT) != 0).then_some(info.exit_code)
        }
    }

    /// Frees the memory of a killed process that is still held. Linux can from 5.15.
    pub fn release_memory(&self) {
        // SAFETY: it takes no pointers, and the kernel refuses it for a process that is not dying.
        unsafe { libc::syscall(libc::SYS_process_mrelease, self.0.as_raw_fd(), 0) };
    }
}

impl AsFd for Handle {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
