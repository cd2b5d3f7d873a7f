//! A one-shot collector inherits the crashed process's hard `ulimit -v`. Mapping a file counts against that, though it
//! takes no memory, and a collector whose heap cannot grow aborts. So files are left out before it comes to that.

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use std::sync::LazyLock;

/// What files leave for the heap and the stacks: enough for a crash of ordinary size.
const RESERVE: u64 = 10 << 20;

static LIMIT: LazyLock<Option<u64>> =
    LazyLock::new(|| getrlimit(Resource::RLIMIT_AS).ok().map(|(soft, _)| soft).filter(|&soft| soft != RLIM_INFINITY));

/// In bytes.
pub fn limit() -> Option<u64> {
    *LIMIT
}

/// Whether so many bytes of files may be mapped.
pub fn has_room_for(size: u64) -> bool {
    limit().is_none_or(|limit| size.saturating_add(usage()[0] + RESERVE) <= limit)
}

/// The bytes that this process has mapped, those that are resident, and those of them that belong to files.
pub fn usage() -> [u64; 3] {
    let status = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let mut pages = status.split(' ').map(|pages| pages.parse().unwrap_or(0_u64));
    [(); 3].map(|()| pages.next().unwrap_or(0) * rustix::param::page_size() as u64)
}
