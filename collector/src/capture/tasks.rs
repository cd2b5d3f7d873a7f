//! Counts the processes and threads that count against a process's limits.

use super::Live;
use bstr::ByteSlice;
use lastgasp_snapshot::Facts;
use std::fs;
use std::path::{Path, PathBuf};

pub fn count(facts: &mut Facts, live: &Live) {
    if let Some((limit, tasks)) = tightest_cgroup(live) {
        facts.limits.insert("pids.max".to_owned(), limit);
        facts.cgroup_tasks = Some(tasks);
    }
    // Reading every process takes milliseconds, and the whole machine seldom has enough tasks to come near the limit.
    if facts.limits.get("RLIMIT_NPROC").zip(of_machine()).is_some_and(|(&limit, tasks)| tasks >= limit / 2) {
        facts.user_tasks = facts.uid.and_then(of_user);
    }
}

/// The number of tasks on the machine, which `/proc/loadavg` gives after the slash.
fn of_machine() -> Option<u64> {
    fs::read_to_string("/proc/loadavg").ok()?.split_once('/')?.1.split(' ').next()?.parse().ok()
}

/// The number of a user's tasks that the collector can see, without its own.
fn of_user(uid: u32) -> Option<u64> {
    let threads = |process: fs::DirEntry| {
        process.file_name().to_str()?.parse().ok().filter(|&pid: &u32| pid != std::process::id())?;
        let status = fs::read(process.path().join("status")).ok()?;
        let number = |name: &[u8]| -> Option<u64> {
            status
                .lines()
                .find_map(|line| line.strip_prefix(name))?
                .to_str()
                .ok()?
                .split_whitespace()
                .next()?
                .parse()
                .ok()
        };
        number(b"Threads:").filter(|_| number(b"Uid:") == Some(uid.into()))
    };
    Some(fs::read_dir("/proc").ok()?.flatten().filter_map(threads).sum())
}

/// The limit with the least room, of the process's cgroup and those above it, and how many tasks count against it.
fn tightest_cgroup(live: &Live) -> Option<(u64, u64)> {
    let groups = live.contents("cgroup")?;
    let folder = |marker: &str, mount: &str| {
        let path = groups.lines().find_map(|line| line.split_once_str(marker))?.1;
        Some(PathBuf::from(format!("{mount}{}", path.to_str().ok()?)))
    };
    let group = folder(":pids:", "/sys/fs/cgroup/pids").or_else(|| folder("0::", "/sys/fs/cgroup"))?;
    let number = |folder: &Path, name| fs::read_to_string(folder.join(name)).ok()?.trim().parse::<u64>().ok();
    let groups = group.ancestors().take_while(|folder| folder.starts_with("/sys/fs/cgroup"));
    let limits = groups.filter_map(|folder| Some((number(folder, "pids.max")?, number(folder, "pids.current")?)));
    limits.min_by_key(|(limit, tasks)| limit.saturating_sub(*tasks))
}
