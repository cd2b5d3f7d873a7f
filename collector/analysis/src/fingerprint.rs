//! The name that all crashes of one bug share.
//!
//! It is made of what survives another run and a rebuild: names, never addresses or native line numbers. The cause is
//! left out, since one bad pointer is null in one run and wild in the next.

use crate::arch;
use crate::diagnose::{LastWords, Layer, bare_name, cycle, library_stem, plain_name};
use crate::process::Process;
use crate::stack::{Frame, Stack};
use lastgasp_report::text::file_name;
use lastgasp_report::{Kind, Language, Report};
use std::rc::Rc;

/// The blamed function and its caller. More would split a bug by the ways that lead to it.
const DEPTH: usize = 2;
/// How far to look for a caller that is not the same function again.
const REACH: usize = 1 << 16;

/// What a group's name is made of.
pub struct Fingerprint {
    signal: Option<i32>,
    parts: Vec<String>,
    line: Option<Line>,
    said: Option<String>,
}

/// The blamed line. Its text stays the same when lines are added above it.
struct Line {
    /// Where it goes among the other parts.
    position: usize,
    text: Option<String>,
    number: Option<u32>,
    is_native: bool,
}

impl Line {
    fn of(frame: &Frame, position: usize) -> Self {
        let text = frame.undecoded_source.clone().or_else(|| frame.shown.source.clone());
        Self { position, text, number: frame.shown.line, is_native: frame.shown.language == Language::Native }
    }

    fn part(&self, text: Option<&str>) -> Option<String> {
        match text {
            Some(text) if self.is_native => Some(text.split_whitespace().collect()),
            Some(text) => Some(text.trim().to_owned()),
            None => self.number.filter(|_| !self.is_native).map(|number| number.to_string()),
        }
    }
}

impl Fingerprint {
    pub fn group(&self) -> String {
        self.name(self.line.as_ref().and_then(|line| line.text.as_deref()))
    }

    /// The group of the same crash if its blamed line had this text, or its source file were missing. `None` if no
    /// line is part of the name.
    pub fn group_with_source(&self, text: Option<&str>) -> Option<String> {
        self.line.as_ref().map(|_| self.name(text))
    }

    fn name(&self, text: Option<&str>) -> String {
        let mut parts = self.parts.clone();
        if let Some(line) = &self.line
            && let Some(part) = line.part(text)
        {
            parts.insert(line.position, part);
        }
        let key = format!("{:?} {parts:?} {:?}", self.signal, self.said);
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(key.as_bytes()))
    }

    pub(crate) fn of(process: &Process, report: &Report, stacks: &[Stack], last_words: Option<&LastWords>) -> Self {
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
        let parts = match report.cause().map(|cause| cause.kind) {
            // Where the process happened to be says nothing.
            _ if is_from_outside => vec![file_name(&report.process.executable).to_owned(), outermost_script(frames)],
            Some(Kind::StackOverflow) => recursion(process, frames),
            _ => Vec::new(),
        };
        let (parts, line) = if parts.is_empty() {
            callers(process, report, frames, last_words.is_none() && number == Some(libc::SIGABRT))
        } else {
            (parts, None)
        };
        Self { signal: number, parts, line, said: last_words.and_then(constant_part) }
    }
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

fn callers(process: &Process, report: &Report, frames: &[Frame], is_bare_abort: bool) -> (Vec<String>, Option<Line>) {
    let (skipped, frames) = frames.split_at(report.blame.as_ref().map_or(0, |blame| blame.frame).min(frames.len()));
    let Some(blamed) = frames.first() else { return (vec![file_name(&report.process.executable).to_owned()], None) };
    let mut parts = vec![identity(process, blamed)];
    if blamed.shown.language != Language::Native {
        // One line can reach several bugs of the interpreter.
        let is_interpreter = |frame: &&Frame| matches!(Layer::of(&frame.shown), Layer::Python | Layer::Julia);
        let failed_in = skipped.iter().find(|frame| Layer::of(&frame.shown) != Layer::System).filter(is_interpreter);
        parts.extend(
            failed_in
                .filter(|_| report.cause().is_none_or(|cause| cause.kind != Kind::HeapCorruption))
                .map(|frame| identity(process, frame)),
        );
        // A script's line is its bug.
        return (parts, Some(Line::of(blamed, 1)));
    }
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
    // One function may have several bugs. Compilers merge calls to `abort`, so only a fault's line can be trusted.
    let is_fault = report.signal.as_ref().is_some_and(|signal| signal.number != libc::SIGABRT);
    let line = is_fault.then(|| Line::of(blamed, parts.len()));
    (parts, line)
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
