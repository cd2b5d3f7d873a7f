//! Why a process crashed, and in what circumstances.

use crate::walk::walk_fields;
use crate::{Prose, UnknownName};
use macro_rules_attribute::macro_rules_derive;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One cause or circumstance. Every view shows it, so it holds no string read from a variable or through a register.
#[macro_rules_derive(walk_fields)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub kind: Kind,
    /// One sentence, with "probably" where the evidence only suggests.
    pub summary: Prose,
    pub evidence: Vec<Prose>,
    /// The one next step. It is empty where the evidence supports none.
    pub advice: Prose,
    /// The summary ends with all of `signal.message`, which a view then need not repeat.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub quotes_message: bool,
    /// Whose fault it probably is. Absent where the evidence does not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at_fault: Option<AtFault>,
    /// What a hang has to do with other processes.
    #[serde(default, skip_serializing_if = "crate::Ties::is_empty")]
    pub ties: crate::Ties,
    /// The trace and the frame that a rule blames in place of the innermost. Only the report's `blame` keeps it.
    #[serde(skip)]
    pub blamed_frame: Option<(usize, usize)>,
}

impl Finding {
    /// A circumstance is the cause where the evidence shows whose fault it makes the crash.
    pub fn is_cause(&self) -> bool {
        !self.kind.is_circumstance() || self.at_fault.is_some()
    }
}

/// Who made the mistake, relative to the frame that the report's `blame` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(transform = crate::json::plain_list)]
pub enum AtFault {
    // The code of that frame has the bug.
    Code,
    // The program misused that code.
    Caller,
    // That code only met damage that other code had done.
    EarlierCode,
    // That code allocated a block, and code that is not known misused it.
    UserOfBlock,
    // No code is wrong: the installation, a limit or another process is the cause.
    Nobody,
    #[serde(untagged)]
    #[schemars(!untagged, skip)]
    Unknown(UnknownName),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(transform = crate::json::plain_list)]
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
    UseAfterFree,
    BufferOverflow,
    DoubleFree,
    InvalidFree,
    AbiMismatch,
    OutOfMemory,
    Killed,
    TimeLimit,
    FatalExit,
    Deadlock,
    Blocked,
    Spinning,
    LibraryBug,
    StaleHandle,
    WrongSignature,
    CompilerCrash,
    #[serde(untagged)]
    #[schemars(!untagged, skip)]
    Unknown(UnknownName),
}

impl Kind {
    /// The names of all kinds that this release knows.
    pub fn names() -> Vec<String> {
        let names = schemars::schema_for!(Self).get("enum").cloned().unwrap_or_default();
        serde_json::from_value(names).unwrap_or_default()
    }

    pub fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok().filter(|kind| !matches!(kind, Self::Unknown(_)))
    }

    /// Whether it is `HeapCorruption`, or one of the kinds that tell such damage more exactly.
    pub fn is_heap_misuse(self) -> bool {
        matches!(
            self,
            Self::HeapCorruption | Self::UseAfterFree | Self::BufferOverflow | Self::DoubleFree | Self::InvalidFree
        )
    }

    /// Whether it tells why a living process does not get on.
    pub fn is_hang(self) -> bool {
        matches!(self, Self::Deadlock | Self::Blocked | Self::Spinning)
    }

    /// Whether it tells when the crash happened, rather than why.
    pub fn is_circumstance(self) -> bool {
        matches!(self, Self::DuringImport | Self::DuringLibraryLoad | Self::AtExit | Self::AfterFork)
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
