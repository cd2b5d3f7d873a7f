//! Why a process crashed, in what circumstances, and in whose code.
//!
//! A rule is a function from a [`Crash`] to a finding, in a file of its own.

mod bindings;
mod blame;
mod causes;
mod circumstances;
mod crash;
mod last_words;
mod layer;
mod plumbing;
mod pointer;
mod recursion;
mod words;

pub use causes::asserted_condition;
pub use last_words::LastWords;
pub use layer::{Layer, bare_name, library_stem, plain_name};
pub use plumbing::mark_plumbing;
pub use recursion::cycle;

use crate::arch::Fault;
use crate::process::Process;
use crate::stack::Stack;
use crash::Crash;
use lastgasp_report::{Finding, Report};

type Rule = fn(&Crash) -> Option<Finding>;

/// Reads the memory that the rules need beyond stacks.
pub fn touch(process: &Process) {
    if process.snapshot.signal.is_some() {
        last_words::touch(process);
        bindings::touch(process);
    }
}

/// Fills in the abort message, the blame and the findings. Returns what the program said, for the fingerprint.
pub fn explain<'a>(
    process: &'a Process<'a>,
    stacks: &[Stack<'a>],
    fault: &Fault,
    report: &mut Report,
) -> Option<LastWords> {
    let mut crash = Crash::new(process, stacks, fault, &report.runtimes)?;
    crash.last_words = last_words::recover(&crash);
    crash.blame = blame::blame(&crash);
    report.blame = crash.blame.clone();
    report.signal.as_mut()?.message = crash.last_words.as_ref().and_then(LastWords::message);
    report.findings = causes::find(&crash);
    report.findings.extend(circumstances::RULES.iter().filter_map(|rule| rule(&crash)));
    crash.last_words
}
