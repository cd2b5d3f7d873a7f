//! CPython's frames.

use crate::Process;
use crate::stack::Stack;
use lastgasp_report::Runtime;

pub fn touch(_process: &Process) {}

pub fn add_frames<'a>(_: &'a Process<'a>, _: &mut Vec<Stack<'a>>, _: &mut Vec<String>) -> Option<Runtime> {
    None
}
