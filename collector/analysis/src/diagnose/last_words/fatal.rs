//! The message that was passed to a function such as `Py_FatalError`, which prints it and keeps no copy.

use super::{Crash, LastWords, text_at};
use crate::arch;

/// A bare name, who speaks through it, and which arguments are text. Outer functions come first.
const REPORTERS: [(&str, &str, &[usize]); 6] = [
    ("Py_FatalError", "Python", &[0]),
    ("Py_FatalErrorFunc", "Python", &[0, 1]),
    ("Py_FatalErrorFormat", "Python", &[0, 1]),
    ("PyObject_AssertFailed", "Python", &[2]),
    ("fatal_error", "Python", &[2, 3]),
    ("llvm::report_fatal_error", "LLVM", &[]),
];

pub fn last_words(crash: &Crash) -> Option<LastWords> {
    let frames = &crash.frames[..crash.frames.len().min(16)];
    let mut calls = REPORTERS
        .iter()
        .filter_map(|&(name, speaker, arguments)| {
            let is_reporter = |frame: &crate::stack::Frame| {
                frame.name() == name && (speaker != "Python" || frame.layer() == super::super::Layer::Python)
            };
            Some((frames.iter().rposition(is_reporter)?, speaker, arguments))
        })
        .peekable();
    let speaker = calls.peek()?.1;
    let text = calls.find_map(|(index, _, arguments)| {
        let callee = frames[index].native.as_ref().filter(|_| !frames[index].shown.inlined)?;
        let caller = frames[index + 1..].iter().find_map(|frame| frame.native.as_ref())?;
        let text = |&number: &usize| {
            text_at(crash.process, arch::argument(crash.process, &caller.machine, &callee.machine, number)?)
        };
        let (last, before) = arguments.split_last()?;
        Some(before.iter().filter_map(text).chain([text(last)?]).collect::<Vec<_>>().join(": "))
    });
    Some(LastWords::Fatal { speaker, text })
}
