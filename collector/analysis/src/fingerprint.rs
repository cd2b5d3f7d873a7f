//! The name that all crashes of one bug share.

use crate::stack::Stack;
use lastgasp_report::Report;

pub fn group(report: &Report, stacks: &[Stack]) -> String {
    let frames = stacks.iter().take(1).flat_map(|stack| &stack.frames).take(8);
    let functions: Vec<_> = frames.map(|frame| frame.shown.function.as_deref().unwrap_or_default()).collect();
    let key = format!("{:?} {functions:?}", report.signal.as_ref().map(|signal| signal.number));
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(key.as_bytes()))
}
