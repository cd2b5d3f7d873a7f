//! The language runtimes, which are read from outside. Nothing elsewhere in the analysis names one.

mod julia;
mod python;

use crate::attempt::attempt;
use crate::evidence::Runtime;
use crate::process::Process;

/// Every runtime, as it is in this process. One that cannot be read is left out, with a note.
pub fn read<'a>(process: &'a Process<'a>, notes: &mut Vec<String>) -> Vec<Box<dyn Runtime + 'a>> {
    let python = attempt(notes, &python::VOCABULARY.frames(), |_| Box::new(python::Python::read(process)) as _);
    let julia = attempt(notes, &julia::VOCABULARY.frames(), |_| Box::new(julia::Julia::read(process)) as _);
    [python, julia].into_iter().flatten().collect()
}
