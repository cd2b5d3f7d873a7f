//! The phrases that findings have in common.

use super::{Crash, Evidence};
use crate::process::Module;
use crate::trace::names::plain_name;
use crate::trace::{Frame, Layer};
use lastgasp_report::redact::credentials;
use lastgasp_report::render::names;
use lastgasp_report::text::clip;
use lastgasp_report::{AccessKind, AtFault, Finding, Kind, Prose};

pub use lastgasp_report::text::size;

/// The advice of a finding whose evidence supports no next step.
pub const NO_STEP: &str = "";

pub fn finding(
    kind: Kind,
    summary: impl Into<String>,
    evidence: impl IntoIterator<Item = String>,
    advice: impl Into<String>,
) -> Option<Finding> {
    let evidence = evidence.into_iter().map(Prose).collect();
    Some(Finding {
        kind,
        summary: Prose(summary.into()),
        evidence,
        advice: Prose(advice.into()),
        quotes_message: false,
        at_fault: None,
        ties: Default::default(),
        blamed_frame: None,
    })
}

/// Records whose fault it is. A finding without this claims only where the crash was.
pub fn blaming(at_fault: impl Into<Option<AtFault>>, finding: Option<Finding>) -> Option<Finding> {
    finding.map(|finding| Finding { at_fault: at_fault.into(), ..finding })
}

/// Moves the blame to a frame of any trace, by their indices.
pub fn blaming_frame(trace: usize, frame: usize, finding: Option<Finding>) -> Option<Finding> {
    finding.map(|finding| Finding { blamed_frame: Some((trace, frame)), ..finding })
}

/// Records whether the finding's summary ends with all of the program's message.
pub fn quoting(quotes_message: bool, finding: Option<Finding>) -> Option<Finding> {
    finding.map(|finding| Finding { quotes_message, ..finding })
}

/// Such as `7,402`.
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// The next step where the evidence shows a bug in a package.
pub fn newest_release(package: &str) -> String {
    format!("try the newest release of {package}; if that crashes too, report it: `--format markdown` gives the text.")
}

/// A frame's function without its parameters, or its module and offset if it has no name.
pub fn function_name(frame: &Frame) -> String {
    match frame.function.as_deref().filter(|_| frame.is_native()) {
        Some(function) => names::shorten(&plain_name(function), 60).into_owned(),
        None => names::function(&frame.location(), 60),
    }
}

/// Such as `_core.so`.
pub fn short_name(module: &Module) -> String {
    names::module(module.name()).into_owned()
}

/// Such as `libfoo.so (pip package foo 1.2)`, or its whole path if no package has it.
pub fn with_package(module: &Module) -> String {
    module
        .package()
        .map_or_else(|| module.path.display().to_string(), |package| format!("{} ({package})", short_name(module)))
}

/// In a sentence about a wait, double quotes mark what the program chose from its data.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "'"))
}

/// The same for a text that may be long, and may hold a credential. Half a key has no known shape, so it is masked first.
pub fn excerpt(text: &str, limit: usize) -> String {
    let text = text.replace('"', "'");
    let masked = credentials(&text);
    // The views mask again, and take all that follows a label with an open quote for its value.
    let keeps_its_end = |it: &String| credentials(&format!("{it}.")).ends_with("\".");
    (1..=limit).rev().map(|limit| quoted(&clip(&masked, limit))).find(keeps_its_end).unwrap_or_else(|| quoted("…"))
}

/// A number that the program holds. One of several digits could be a secret, and is marked as its data.
pub fn number(text: &str) -> String {
    let digits = text.trim_end_matches(".0").matches(|it: char| it.is_ascii_digit()).count();
    if digits <= 1 { text.to_owned() } else { quoted(text) }
}

/// A string, a symbol or an enumerator that the program holds, if it is a usual name of a state. Any other could be a secret.
pub fn state_name(text: &str) -> Option<String> {
    #[rustfmt::skip]
    const WORDS: [&str; 44] = [
        "aborted", "active", "busy", "canceled", "cancelled", "closed", "complete", "completed", "connected", "connecting",
        "crashed", "created", "dead", "deleted", "disconnected", "done", "down", "error", "errored", "expired", "failed",
        "failure", "finished", "idle", "in", "killed", "new", "not", "ok", "open", "paused", "pending", "progress", "queued",
        "ready", "running", "started", "starting", "stopped", "succeeded", "success", "terminated", "timeout", "waiting",
    ];
    text.split('_').all(|word| WORDS.contains(&&*word.to_lowercase())).then(|| quoted(text))
}

/// What follows a sentence about an error, in a finding about a wait.
pub fn its_message(message: &str) -> String {
    const LONGEST: usize = 160;
    let line = message.lines().find(|line| !line.trim().is_empty());
    line.map(|it| format!(" Its message is {}.", excerpt(it.trim(), LONGEST))).unwrap_or_default()
}

impl Evidence<'_> {
    /// Such as `init_extension (ext/module.cpp:354)`.
    pub fn describe(&self, frame: &Frame) -> String {
        let nameless = self.runtime_of(frame.language).map_or(&[][..], |runtime| runtime.vocabulary().nameless_code);
        let function = if nameless.contains(&frame.name()) { "the code".to_owned() } else { function_name(frame) };
        let place = names::place(&frame.location(), self.facts.directory.as_deref());
        place.map_or_else(|| function.clone(), |place| format!("{function} ({place})"))
    }
}

impl Crash<'_> {
    /// The same for the blamed frame.
    pub fn site(&self) -> String {
        self.culprit().map_or_else(|| "unknown code".to_owned(), |frame| self.describe(frame))
    }

    /// The blamed frame, and the function that faulted on its behalf: `strlen, called from parse (a.c:3)`.
    pub fn fault_site(&self) -> String {
        let callee = self.leading(&[Layer::System]).last().map(|frame| frame.name()).filter(|_| self.blame.is_some());
        let suffixes = self.process.arch().variant_suffixes().iter();
        match callee.map(|name| &name[..suffixes.filter_map(|suffix| name.find(suffix)).min().unwrap_or(name.len())]) {
            None => match self.runtimes.iter().find_map(|runtime| runtime.compiler_of_crashed_code(self)) {
                Some(compiler) if self.frames[0].module().is_none() => {
                    format!("code that {compiler} compiled, called from {}", self.site())
                }
                _ => match self.failed_for_script() {
                    Some(frame) => format!("{}, called from {}", function_name(frame), self.site()),
                    None => self.site(),
                },
            },
            Some("") => {
                format!("{}, called from {}", self.frames[0].module().map(short_name).unwrap_or_default(), self.site())
            }
            Some(callee) => format!("{callee}, called from {}", self.site()),
        }
    }

    /// The function of a compiled part of the standard library that faulted, where the script that called it is blamed.
    fn failed_for_script(&self) -> Option<&Frame<'_>> {
        let frame = self.frames.first().filter(|frame| frame.layer == Layer::Bridge && frame.function.is_some())?;
        self.culprit().filter(|culprit| !culprit.is_native()).map(|_| &frame.frame)
    }

    /// `read`, `write` or `jump`.
    pub fn access_noun(&self) -> &'static str {
        match self.access() {
            Some(AccessKind::Read) => "read",
            Some(AccessKind::Write) => "write",
            Some(AccessKind::Execute) => "jump",
            None => "memory access",
        }
    }

    /// The name of the instruction, if it is one that is there to stop the program.
    pub fn trap_mnemonic(&self) -> Option<String> {
        self.fault
            .mnemonic
            .clone()
            .filter(|_| self.signal.is_fault() && self.fault.trap_instruction.is_some() && !self.frames.is_empty())
    }

    /// Says what such an instruction means here.
    pub fn trap_finding(&self, meaning: &str, advice: impl Into<String>) -> Option<Finding> {
        let (mnemonic, site) = (self.trap_mnemonic()?, self.site());
        let evidence = format!("`{mnemonic}` stops a program on every CPU, so no feature is missing.");
        finding(
            Kind::TrapInstruction,
            format!("Trap instruction `{mnemonic}` in {site}: {meaning}."),
            [evidence],
            advice,
        )
    }

    /// A step that means changing the blamed code, which is of no use where that is a package's.
    pub fn if_own_code<'t>(&self, advice: &'t str) -> &'t str {
        if self.blamed_package().is_some() { NO_STEP } else { advice }
    }

    /// The same for a step that needs a compiler.
    pub fn if_own_native_code<'t>(&self, advice: &'t str) -> &'t str {
        if self.culprit().is_some_and(|frame| frame.is_native()) { self.if_own_code(advice) } else { NO_STEP }
    }
}
