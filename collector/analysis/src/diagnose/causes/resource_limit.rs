//! An allocation or a new thread was refused at a limit, and the program did not survive that.

use crate::diagnose::Crash;
use crate::diagnose::LastWords;
use crate::diagnose::pointer::NULL_REGION;
use crate::diagnose::words::{finding, size};
use lastgasp_report::{Finding, Kind};
use lastgasp_snapshot::Mapping;

/// The default of `vm.max_map_count`.
const MAX_MAPPINGS: usize = 65_530;
/// What a new thread needs for its stack and its arena.
const THREAD_MEMORY: u64 = 128 << 20;

pub fn find(crash: &Crash) -> Option<Finding> {
    let thrown = match &crash.last_words {
        Some(words @ LastWords::Exception { .. }) => words.message()?,
        _ => String::new(),
    };
    // `errno` may be old, so the crash must also be of the kind that an unchecked failure leads to.
    let is_unchecked = crash.is_abort() && crash.libc_message().is_none() && thrown.is_empty()
        || crash.pointer().is_some_and(|pointer| pointer < NULL_REGION || pointer == u64::MAX);
    let failed_with = |errno| is_unchecked && crash.facts.errno == Some(errno);
    let (what, (limit, evidence)) = if thrown.starts_with("std::bad_alloc") || failed_with(libc::ENOMEM) {
        ("an allocation failed", memory_limit(crash, u64::MAX)?)
    } else if thrown.contains("Resource temporarily unavailable") || failed_with(libc::EAGAIN) {
        ("a thread could not start", task_limit(crash).or_else(|| memory_limit(crash, THREAD_MEMORY))?)
    } else {
        return None;
    };
    finding(
        Kind::ResourceLimit,
        format!("Probably {what} at the limit of {limit}, in {}.", crash.site()),
        [evidence],
        "raise that limit, or use less: fewer threads (OMP_NUM_THREADS) also take less memory.",
    )
}

/// A limit on memory that has less than `room` left.
fn memory_limit(crash: &Crash, room: u64) -> Option<(String, String)> {
    let by_size = [("RLIMIT_AS", "ulimit -v"), ("RLIMIT_DATA", "ulimit -d")].into_iter().find_map(|(name, command)| {
        let counts = |mapping: &&Mapping| name == "RLIMIT_AS" || mapping.writable && !mapping.shared;
        let used = crash.maps.iter().filter(counts).map(Mapping::size).fold(0, u64::saturating_add);
        let limit = *crash.facts.limits.get(name).filter(|limit| limit.saturating_sub(used) < room)?;
        Some((
            format!("{} of memory ({name}, `{command}`)", size(limit)),
            format!("The process had mapped {}.", size(used)),
        ))
    });
    let count = crash.maps.len();
    by_size.or_else(|| {
        (count.abs_diff(MAX_MAPPINGS) < 16)
            .then(|| (format!("{MAX_MAPPINGS} mappings (vm.max_map_count)"), format!("The process had {count}.")))
    })
}

fn task_limit(crash: &Crash) -> Option<(String, String)> {
    let (limits, threads) = (&crash.facts.limits, crash.stacks.len() as u64);
    let of_cgroup = limits
        .get("pids.max")
        .zip(crash.facts.cgroup_tasks)
        .filter(|(limit, tasks)| tasks.saturating_add(2) >= **limit);
    if let Some((limit, tasks)) = of_cgroup {
        return Some((format!("{limit} tasks (the cgroup's pids.max)"), format!("The cgroup had {tasks}.")));
    }
    // The user's other processes count too, and are not known. The default is in the tens of thousands.
    let limit =
        limits.get("RLIMIT_NPROC").filter(|&&limit| limit <= 4096.max(2 * threads) && crash.facts.uid != Some(0))?;
    Some((
        format!("{limit} processes and threads (RLIMIT_NPROC, `ulimit -u`)"),
        format!("This process alone had {threads}."),
    ))
}
