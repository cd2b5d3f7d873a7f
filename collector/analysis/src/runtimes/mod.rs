//! The frames of interpreters, read from outside and placed among the native ones.

mod julia;
mod numba;
mod python;

pub use python::jit as python_jit;

use crate::attempt;
use crate::process::Process;
use crate::stack::Stack;
use lastgasp_report::Report;

/// Reads all that [`add_frames`] will.
pub fn touch<'a>(process: &'a Process<'a>, notes: &mut Vec<String>) {
    attempt(notes, "Python frames", || python::touch(process));
    attempt(notes, "Julia frames", || julia::touch(process));
}

pub fn add_frames<'a>(process: &'a Process<'a>, stacks: &mut Vec<Stack<'a>>, report: &mut Report) {
    let Report { notes, runtimes, .. } = report;
    let mut remarks = Vec::new();
    attempt(notes, "Python frames", || runtimes.extend(python::add_frames(process, stacks, &mut remarks)));
    attempt(notes, "Julia frames", || runtimes.extend(julia::add_frames(process, stacks, &mut remarks)));
    attempt(notes, "names of Numba's functions", || numba::rename(stacks));
    notes.append(&mut remarks);
}
