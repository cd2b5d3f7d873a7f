//! Crashes as files for other tools and other machines.

pub mod bundle;
pub mod gdb;
pub mod input;
pub mod minidump;

use std::ops::Range;

/// In order, with those that touch or overlap made one.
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
