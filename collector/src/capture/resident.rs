//! A process's memory, but for the pages that would have to come from a stalled file system.

use super::Live;
use crate::files::Root;
use lastgasp_snapshot::{Memory, Snapshot};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// The bits of an entry in `pagemap` for a page that is in memory, or in swap.
const PRESENT_OR_SWAPPED: u64 = 3 << 62;

pub struct Resident<'a> {
    live: &'a Live,
    stalled: Vec<Range<u64>>,
    pagemap: Option<File>,
    page_size: u64,
}

impl<'a> Resident<'a> {
    /// `None` if no mapped file is on a stalled file system.
    pub fn of(live: &'a Live, snapshot: &Snapshot, root: &Root) -> Option<Self> {
        let files = snapshot.maps.chunk_by(|one, other| one.path == other.path);
        let stalled = files.filter(|parts| parts[0].is_file() && !root.answers(&parts[0].path));
        let stalled: Vec<_> = stalled.flatten().map(|part| part.range.clone()).collect();
        (!stalled.is_empty()).then(|| Self {
            live,
            stalled,
            pagemap: live.open("pagemap"),
            page_size: snapshot.page_size(),
        })
    }

    fn can_read(&self, page: u64) -> bool {
        let mut entry = [0; 8];
        !self.stalled.iter().any(|range| range.contains(&page))
            || self
                .pagemap
                .as_ref()
                .is_some_and(|pagemap| pagemap.read_exact_at(&mut entry, page / self.page_size * 8).is_ok())
                && u64::from_ne_bytes(entry) & PRESENT_OR_SWAPPED != 0
    }
}

impl Memory for Resident<'_> {
    fn read_some(&self, address: u64, buffer: &mut [u8]) -> usize {
        let end = address.saturating_add(buffer.len() as u64);
        let gap = (address - address % self.page_size..end)
            .step_by(self.page_size as usize)
            .find(|&page| !self.can_read(page));
        self.live.read_some(address, &mut buffer[..gap.unwrap_or(end).saturating_sub(address) as usize])
    }
}
