//! A seccomp filter refused a system call.

use crate::evidence::Crash;
use crate::evidence::words::finding;
use lastgasp_report::{Finding, Kind};

macro_rules! named {
    ($($call:ident)*) => { [$((libc::$call, stringify!($call))),*] };
}

/// Those that filters commonly refuse.
const CALLS: &[(i64, &str)] = &named!(
    SYS_read SYS_write SYS_openat SYS_ioctl SYS_mmap SYS_mprotect SYS_socket SYS_connect SYS_bind SYS_clone SYS_clone3 SYS_execve
    SYS_ptrace SYS_getpid SYS_getppid SYS_uname SYS_mount SYS_unshare SYS_setns SYS_chroot SYS_personality SYS_bpf SYS_keyctl
    SYS_perf_event_open SYS_io_uring_setup SYS_userfaultfd SYS_membarrier SYS_rseq SYS_statx SYS_faccessat2 SYS_close_range
    SYS_pidfd_open SYS_memfd_create SYS_getrandom SYS_mbind SYS_get_mempolicy SYS_set_mempolicy SYS_move_pages SYS_sched_setaffinity
    SYS_process_vm_readv SYS_mlock SYS_setuid SYS_prctl
);

pub fn find(crash: &Crash) -> Option<Finding> {
    let number = crash.signal.system_call()?;
    let name = CALLS.iter().find(|call| call.0 == i64::from(number)).and_then(|call| call.1.strip_prefix("SYS_"));
    let call = name.map_or(number.to_string(), |name| format!("`{name}` ({number})"));
    let summary = format!("A seccomp filter forbids the system call {call}, made in {}.", crash.site());
    let advice = "allow that call in the sandbox: the container's seccomp profile, or the service's SystemCallFilter.";
    finding(Kind::Seccomp, summary, ["The kernel sent SIGSYS with the call's number.".to_owned()], advice)
}
