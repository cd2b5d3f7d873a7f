//! Crashes as files for other tools and other machines.

pub mod bundle;
pub mod gdb;
pub mod input;
pub mod minidump;

use lastgasp_analysis::Process;
use lastgasp_snapshot::{Memory, PAGE_SIZE, Segments};
use std::ops::Range;

/// Completes each module's first page from its file: elfutils finds no module in part of a page.
pub fn whole_pages<'a>(process: &Process, memory: Segments<'a>) -> Segments<'a> {
    let starts = process.modules.iter().map(|module| module.facts.range.start);
    memory.with(Segments::new(
        starts.map(|start| (start, process.some_bytes(start, PAGE_SIZE as usize).into())).collect(),
    ))
}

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
