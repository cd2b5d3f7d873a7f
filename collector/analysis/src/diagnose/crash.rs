//! The analysed crash, as the rules see it.

use super::{LastWords, Layer, bare_name};
use crate::arch::Fault;
use crate::process::{Module, Process};
use crate::stack::{Frame, Stack};
use lastgasp_report::{AccessKind, Blame, Language, Runtime};
use lastgasp_snapshot::{Facts, Maps, Memory, SigInfo, words};

/// How many of a stack's frames the rules look at. A deeper one is a recursion.
const DEPTH: usize = 512;

pub struct Crash<'a> {
    pub process: &'a Process<'a>,
    pub facts: &'a Facts,
    pub maps: &'a Maps,
    pub signal: SigInfo,
    pub fault: &'a Fault,
    /// The crashed thread's first.
    pub stacks: &'a [Stack<'a>],
    /// The innermost frames of the crashed thread.
    pub frames: &'a [Frame<'a>],
    pub runtimes: &'a [Runtime],
    pub last_words: Option<LastWords>,
    pub blame: Option<Blame>,
}

impl<'a> Crash<'a> {
    pub fn new(
        process: &'a Process<'a>,
        stacks: &'a [Stack<'a>],
        fault: &'a Fault,
        runtimes: &'a [Runtime],
    ) -> Option<Self> {
        let snapshot = process.snapshot;
        let (facts, maps, frames) = (&snapshot.facts, &snapshot.maps, innermost(stacks.first()?));
        Some(Self {
            process,
            facts,
            maps,
            signal: snapshot.signal?,
            fault,
            stacks,
            frames,
            runtimes,
            last_words: None,
            blame: None,
        })
    }

    /// Whether an instruction raised the signal `number`.
    pub fn is_fault(&self, number: i32) -> bool {
        self.signal.number() == number && self.signal.is_fault()
    }

    /// Whether the thread sent the signal to itself.
    pub fn is_raised(&self) -> bool {
        let is_own = self.signal.sender().is_none_or(|(pid, _)| pid == self.facts.pid);
        let in_raise = || self.calls_within(8, &["abort", "raise", "gsignal"]);
        let signals_itself = self.fault.is_signal_to(self.stacks[0].thread.id, self.signal.number());
        // A process that is not dumpable shows no registers to tell by.
        let is_presumed = self.facts.not_dumpable && self.signal.code() == libc::SI_TKILL;
        !self.signal.is_fault() && is_own && (signals_itself || is_presumed || in_raise())
    }

    pub fn is_abort(&self) -> bool {
        self.signal.number() == libc::SIGABRT && self.is_raised()
    }

    /// The address that could not be read, written or executed.
    pub fn address(&self) -> Option<u64> {
        self.fault.access.map(|access| access.address.0)
    }

    pub fn access(&self) -> Option<AccessKind> {
        self.fault.access?.kind
    }

    /// The address of a failed read or write, if no access at all is allowed there.
    pub fn stray_address(&self) -> Option<u64> {
        self.address().filter(|&address| self.access() != Some(AccessKind::Execute) && !self.is_readable(address))
    }

    pub fn is_readable(&self, address: u64) -> bool {
        self.maps.at(address).is_some_and(|mapping| mapping.readable)
    }

    /// The registers at the fault, then the top of the stack: where the crashing code keeps its values.
    pub fn values_at_hand(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let stack = self.process.some_bytes(self.fault.registers.sp().wrapping_sub(64), 512);
        let stack: Vec<_> = words(&stack).map(|word| ("the stack", word)).collect();
        self.fault.data_registers().chain(stack)
    }

    pub fn runtime(&self, language: Language) -> Option<&Runtime> {
        self.runtimes.iter().find(|runtime| runtime.language == language)
    }

    /// The language of the innermost script frame, which decides what advice is of use.
    pub fn language(&self) -> Language {
        let mut languages = self
            .frames
            .iter()
            .map(|frame| frame.shown.language)
            .chain(self.runtimes.iter().map(|runtime| runtime.language));
        languages.find(|&language| language != Language::Native).unwrap_or_default()
    }

    pub fn loaded(&self, prefix: &str) -> Option<&Module<'a>> {
        self.process.modules.iter().find(|module| module.name().starts_with(prefix))
    }

    /// Whether the fault is in code that Numba compiled.
    pub fn is_in_numba(&self) -> bool {
        let is_generated =
            self.frames.first().is_some_and(|frame| frame.loaded_from().is_none_or(|module| module.facts.is_jit()));
        is_generated && self.maps.is_executable(self.fault.address) && self.loaded("libllvmlite").is_some()
    }

    /// Whether one of the innermost `depth` frames has one of these bare names.
    pub fn calls_within(&self, depth: usize, names: &[&str]) -> bool {
        self.frames.iter().take(depth).any(|frame| names.contains(&frame.name()))
    }

    /// The innermost frames, as far as they are native and in one of `layers`.
    pub fn leading(&self, layers: &[Layer]) -> &'a [Frame<'a>] {
        let count = self.frames.iter().take_while(|frame| frame.is_native() && layers.contains(&frame.layer())).count();
        &self.frames[..count]
    }

    /// The blamed frame, else the innermost.
    pub fn culprit(&self) -> Option<&'a Frame<'a>> {
        self.stacks[0].frames.get(self.blame.as_ref().map_or(0, |blame| blame.frame))
    }
}

pub fn innermost<'s, 'a>(stack: &'s Stack<'a>) -> &'s [Frame<'a>] {
    &stack.frames[..stack.frames.len().min(DEPTH)]
}

impl<'a> Frame<'a> {
    /// Its function's bare name, or nothing.
    pub(super) fn name(&self) -> &str {
        bare_name(self.shown.function.as_deref().unwrap_or_default())
    }

    pub(super) fn layer(&self) -> Layer {
        Layer::of(&self.shown)
    }

    pub(super) fn is_native(&self) -> bool {
        self.shown.language == Language::Native
    }

    pub(super) fn loaded_from(&self) -> Option<&'a Module<'a>> {
        self.native.as_ref()?.module
    }

    pub(super) fn is_signal_return(&self) -> bool {
        self.native.as_ref().is_some_and(|native| native.machine.is_signal_frame)
    }

    /// Whether its module's file name starts with `prefix`.
    pub(super) fn is_in(&self, prefix: &str) -> bool {
        self.loaded_from().is_some_and(|module| module.name().starts_with(prefix))
    }
}
