//! Crashes as files for other tools and other machines.

pub mod bundle;
pub mod erase;
pub mod gdb;
pub mod input;
pub mod minidump;

use lastgasp_snapshot::{Memory, Segments};
use std::ops::Range;

/// Sorts the ranges, and merges those that touch or overlap.
fn joined(ranges: impl IntoIterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut ranges: Vec<_> = ranges.into_iter().collect();
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        last.end = last.end.max(if touches { next.end } else { 0 });
        touches
    });
    ranges
}

/// The memory in as few pieces as it can be.
fn contiguous(memory: &Segments) -> Vec<(u64, Vec<u8>)> {
    let runs = joined(memory.ranges());
    runs.into_iter().map(|run| (run.start, memory.some_bytes(run.start, (run.end - run.start) as usize))).collect()
}
