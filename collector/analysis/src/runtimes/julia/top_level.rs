//! The top-level expression being evaluated, where no frame tells it: in `using`, or while it is expanded or compiled.

use super::Julia;
use super::interpreted::{TOP_LEVEL, frame};
use super::plumbing::is_in_runtime;
use crate::dwarf::Place;
use crate::stack::{Frame, Stack};
use lastgasp_report::Language;
use lastgasp_snapshot::Memory;

/// Julia keeps one place for the whole process, which is the innermost evaluation's.
pub fn place(julia: &Julia) -> Option<Place> {
    let variable = |name| Some(julia.library.export(name)?.range.start);
    let line = julia.process.unsigned(variable("jl_lineno")?, 4).filter(|&line| line > 0)?;
    let file = julia.process.c_string(julia.process.word(variable("jl_filename")?)?, libc::PATH_MAX as usize)?;
    let file = String::from_utf8(file).ok().filter(|file| file != "none")?;
    Some(Place { file: Some(file), line: Some(line as u32) })
}

/// Does nothing if several threads are evaluating, since the place could be any one's.
pub fn insert(julia: &Julia, stacks: &mut [Stack]) {
    let is_evaluation = |frame: &Frame| {
        is_in_runtime(frame)
            && frame.shown.function.as_deref().is_some_and(|name| name.ends_with("jl_toplevel_eval_flex"))
    };
    let mut evaluating =
        stacks.iter_mut().filter_map(|stack| Some((stack.frames.iter().position(is_evaluation)?, &mut stack.frames)));
    let (Some((index, frames)), None) = (evaluating.next(), evaluating.next()) else { return };
    let callee = frames[..index].iter().rfind(|frame| frame.shown.language == Language::Julia);
    if index > 0
        && callee.is_none_or(|callee| callee.shown.function.as_deref() != Some(TOP_LEVEL))
        && let Some(place) = place(julia)
    {
        frames.insert(index, Frame { shown: frame(Some(TOP_LEVEL.to_owned()), place, false), native: None });
    }
}
