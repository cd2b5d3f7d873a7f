//! The frames of interpreters, read from outside and placed among the native ones.

mod python;

use crate::stack::Stack;
use crate::{Process, attempt};
use lastgasp_report::Report;

/// Reads all that [`add_frames`] will.
pub fn touch(process: &Process) {
    attempt(&mut Vec::new(), "Python frames", || python::touch(process));
}

pub fn add_frames<'a>(process: &'a Process<'a>, stacks: &mut Vec<Stack<'a>>, report: &mut Report) {
    let Report { notes, runtimes, .. } = report;
    let mut remarks = Vec::new();
    attempt(notes, "Python frames", || runtimes.extend(python::add_frames(process, stacks, &mut remarks)));
    notes.append(&mut remarks);
}
