//! Why a process crashed, and in what circumstances.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One cause or circumstance. Every view shows it, so it holds no string read from a variable or through a register.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub kind: Kind,
    /// One sentence, with "probably" where the evidence only suggests.
    pub summary: String,
    pub evidence: Vec<String>,
    /// The one next step.
    pub advice: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    LibraryClash,
    Assertion,
    UncaughtException,
    RustPanic,
    FatalError,
    Abort,
    MissingCpuFeature,
    TruncatedFile,
    FilesystemFull,
    LibraryOverwritten,
    HeapCorruption,
    OutOfBounds,
    MissingGil,
    TruncatedPointer,
    DeadCallback,
    StackOverflow,
    HandlerDisplaced,
    ResourceLimit,
    DivideByZero,
    MisalignedAccess,
    ReadOnlyWrite,
    TrapInstruction,
    StackSmashing,
    UnloadedLibrary,
    BadJump,
    BitFlip,
    SentSignal,
    Seccomp,
    NullPointer,
    WildPointer,
    DuringImport,
    DuringLibraryLoad,
    AtExit,
    AfterFork,
    ThreadRace,
    /// One that a later release has added.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

impl Kind {
    /// Whether it tells when the crash happened, rather than why.
    pub fn is_circumstance(self) -> bool {
        matches!(self, Self::DuringImport | Self::DuringLibraryLoad | Self::AtExit | Self::AfterFork | Self::ThreadRace)
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
