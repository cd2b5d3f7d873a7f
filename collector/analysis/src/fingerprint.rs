//! The name that all crashes of one bug share.
//!
//! It is made of what survives another run and a rebuild: names, never addresses or native line numbers. The cause is
//! left out, since one bad pointer is null in one run and wild in the next.

use crate::diagnose::{LastWords, Layer, bare_name, cycle, library_stem, plain_name};
use crate::stack::{Frame, Stack};
use crate::{Process, arch};
use lastgasp_report::text::file_name;
use lastgasp_report::{Kind, Language, Report};
use std::rc::Rc;

/// The blamed function and its caller. More would split a bug by the ways that lead to it.
const DEPTH: usize = 2;
/// How far to look for a caller that is not the same function again.
const REACH: usize = 1 << 16;

pub fn group(process: &Process, report: &Report, stacks: &[Stack], last_words: Option<&LastWords>) -> String {
    let frames = stacks.first().map_or(&[][..], |stack| &stack.frames);
    let signal = report.signal.as_ref();
    // A bad pointer gives SIGBUS in place of SIGSEGV if it happens to be in `rbp`.
    let number = signal.map(|signal| {
        if signal.code.as_deref() == Some("SI_KERNEL") && signal.access.is_some() {
            libc::SIGSEGV
        } else {
            signal.number
        }
    });
    let is_from_outside =
        signal.and_then(|signal| signal.sender_pid).is_some_and(|sender| sender != report.process.pid);
    let mut parts = match report.cause().map(|cause| cause.kind) {
        // Where the process happened to be says nothing.
        _ if is_from_outside => vec![file_name(&report.process.executable).to_owned(), outermost_script(frames)],
        Some(Kind::StackOverflow) => recursion(process, frames),
        _ => Vec::new(),
    };
    if parts.is_empty() {
        parts = callers(process, report, frames, last_words.is_none() && number == Some(libc::SIGABRT));
    }
    let key = format!("{number:?} {parts:?} {:?}", last_words.and_then(constant_part));
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(key.as_bytes()))
}

fn outermost_script(frames: &[Frame]) -> String {
    let script =
        frames.iter().rfind(|frame| frame.shown.language != Language::Native && Layer::of(&frame.shown) == Layer::Own);
    script.and_then(|frame| frame.shown.file.as_deref()).map(file_name).unwrap_or_default().to_owned()
}

/// The functions of the cycle, wherever in it the stack ran out.
fn recursion(process: &Process, frames: &[Frame]) -> Vec<String> {
    let mut members: Vec<_> = cycle(frames).into_iter().map(|frame| identity(process, frame)).collect();
    members.sort_unstable();
    members.dedup();
    members
}

fn callers(process: &Process, report: &Report, frames: &[Frame], is_bare_abort: bool) -> Vec<String> {
    let (skipped, frames) = frames.split_at(report.blame.as_ref().map_or(0, |blame| blame.frame).min(frames.len()));
    let Some(blamed) = frames.first() else { return vec![file_name(&report.process.executable).to_owned()] };
    let mut parts = vec![identity(process, blamed)];
    if blamed.shown.language != Language::Native {
        // A script's line is its bug. The text of the line stays the same when lines are added above it.
        let line = blamed.shown.source.as_ref().map(|text| text.trim().to_owned());
        parts.extend(line.or(blamed.shown.line.map(|line| line.to_string())));
        // One line can reach several bugs of the interpreter.
        let is_interpreter = |frame: &&Frame| matches!(Layer::of(&frame.shown), Layer::Python | Layer::Julia);
        let failed_in = skipped.iter().find(|frame| Layer::of(&frame.shown) != Layer::System).filter(is_interpreter);
        parts.extend(
            failed_in
                .filter(|_| report.cause().is_none_or(|cause| cause.kind != Kind::HeapCorruption))
                .map(|frame| identity(process, frame)),
        );
        return parts;
    }
    // One function may have several bugs. Compilers merge calls to `abort`, so only a fault's line can be trusted.
    let is_fault = report.signal.as_ref().is_some_and(|signal| signal.number != libc::SIGABRT);
    let line = blamed.shown.source.as_deref().filter(|_| is_fault).map(|text| text.split_whitespace().collect());
    // Programs abort through helpers of their own, such as `die` and `check`.
    let depth = DEPTH + usize::from(is_bare_abort);
    let mut previous = blamed;
    // A recursion comes to the same few places again and again.
    let mut seen = foldhash::HashSet::default();
    let is_new = |frame: &&Frame| {
        frame.native.as_ref().is_none_or(|native| seen.insert((Rc::as_ptr(&native.call), frame.shown.plumbing)))
    };
    let is_own = |frame: &&Frame| !frame.shown.plumbing && Layer::of(&frame.shown) == Layer::Own;
    for frame in frames.iter().take(REACH).filter(is_new).filter(is_own) {
        // A bug in an extension is the same bug from every script, unless the extension was only told to abort.
        let is_script = frame.shown.language != Language::Native;
        if parts.len() == depth || is_script && !is_bare_abort {
            break;
        }
        if std::mem::replace(&mut previous, frame).shown.address != frame.shown.address
            || frame.shown.function.is_some()
        {
            parts.extend(
                Some(identity(process, frame))
                    .filter(|part| !parts.contains(part) && !is_same_function(process, blamed, frame)),
            );
        }
    }
    parts.extend(line);
    parts
}

/// A stripped function that calls itself is stopped at two places.
fn is_same_function(process: &Process, one: &Frame, other: &Frame) -> bool {
    let start = |frame: &Frame| {
        Some(
            arch::function_at(
                process,
                frame.native.as_ref().filter(|_| frame.shown.function.is_none())?.machine.code_address(),
            )?
            .start,
        )
    };
    start(one).is_some_and(|one| Some(one) == start(other))
}

fn identity(process: &Process, frame: &Frame) -> String {
    let shown = &frame.shown;
    if shown.language != Language::Native {
        // Julia numbers its anonymous functions in the order in which it meets them.
        let function = shown.function.as_deref().unwrap_or_default();
        let function = if function.contains('#') { without_numbers(function) } else { function.to_owned() };
        return format!("{} {function}", file_name(shown.file.as_deref().unwrap_or_default()));
    }
    let code = match (&shown.function, &frame.native) {
        // One template may stand for hundreds of kernels, which only its arguments tell apart.
        (Some(function), _) if function.split('(').next().is_some_and(|name| name.contains('<')) => {
            function.split(" [clone").next().unwrap_or_default().to_owned()
        }
        (Some(function), _) => bare_name(&plain_name(function)).to_owned(),
        (None, Some(native)) if native.module.is_some() => arch::likeness(process, native.machine.code_address())
            .unwrap_or_else(|| format!("{:?}", shown.module_offset)),
        (None, _) => String::new(),
    };
    format!("{} {code}", library_stem(shown.module.as_deref().unwrap_or_default()))
}

/// What tells one check from another in the same function, without the values that it failed on.
fn constant_part(last_words: &LastWords) -> Option<String> {
    match last_words {
        LastWords::Libc(message) => crate::diagnose::asserted_condition(message).map(str::to_owned),
        LastWords::Exception { type_name, .. } => Some(type_name.clone()),
        LastWords::Panic { text, .. } => text.as_deref()?.split([':', '"', '\'', '/']).next().map(without_numbers),
        LastWords::Fatal { text, .. } => text.as_deref().map(without_numbers),
    }
}

fn without_numbers(text: &str) -> String {
    text.replace(|letter: char| letter.is_ascii_digit(), "")
}
