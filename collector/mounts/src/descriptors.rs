//! Finds what a stuck process would keep others waiting for, without asking any file about itself.

use std::fs;
use std::os::fd::RawFd;

/// This process's pipes and sockets.
pub fn open_streams() -> Vec<RawFd> {
    descriptors(|descriptor| {
        let target = fs::read_link(format!("/proc/self/fd/{descriptor}")).unwrap_or_default();
        ["pipe:", "socket:"].iter().any(|kind| target.to_string_lossy().starts_with(kind))
    })
}

/// The files that this process has locked. A lock on one that it was passed is another's.
pub fn locked_files() -> Vec<RawFd> {
    let holder = format!(" WRITE {} ", std::process::id());
    descriptors(|descriptor| {
        let facts = fs::read_to_string(format!("/proc/self/fdinfo/{descriptor}")).unwrap_or_default();
        facts.lines().any(|line| line.starts_with("lock:") && line.contains(&holder))
    })
}

fn descriptors(is_wanted: impl Fn(&RawFd) -> bool) -> Vec<RawFd> {
    let entries = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(is_wanted).collect()
}
