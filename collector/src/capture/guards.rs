//! Since Linux 6.13 a guard page can lie inside a mapping (`MADV_GUARD_INSTALL`), where the memory map does not show it.
//! glibc 2.42 and later end each thread's stack with one.

use super::Live;
use lastgasp_snapshot::{Memory, Snapshot};

/// How far a guard is followed on each side of the fault. A longer one gives the same cause.
const MAX_PAGES: usize = 1024;

/// Gives the guard that the thread ran into a mapping of its own, as a guard made by `mprotect` has.
pub fn reveal(snapshot: &mut Snapshot, live: Option<&Live>) {
    // For such a guard the kernel says that nothing is mapped.
    let signal = snapshot.event.signal().filter(|signal| signal.code_name() == Some("SEGV_MAPERR"));
    let Some(address) = signal.and_then(|signal| signal.address()) else { return };
    let Some(mapping) = snapshot.maps.at(address).filter(|mapping| mapping.writable && !mapping.is_device()) else {
        return;
    };
    let page_size = snapshot.page_size();
    let page = address - address % page_size;
    let is_guard = |page: &u64| mapping.range.contains(page) && live.is_some_and(|live| live.word(*page).is_none());
    // Another thread may have mapped the page since the fault.
    if live.is_some() && !is_guard(&page) {
        return;
    }
    let distances = || (page_size..).step_by(page_size as usize).take(MAX_PAGES);
    let first = distances().map(|distance| page.wrapping_sub(distance)).take_while(is_guard).last();
    let last = distances().map(|distance| page.wrapping_add(distance)).take_while(is_guard).last();
    snapshot.maps = snapshot.maps.with_guard(first.unwrap_or(page)..last.unwrap_or(page).saturating_add(page_size));
}
