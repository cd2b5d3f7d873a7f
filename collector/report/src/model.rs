//! What a report holds. Its JSON form is a promise: fields are added, never renamed. Unknown is `null` or absent.

use crate::contents::*;
use crate::walk::walk_fields;
use crate::{Address, Event, Finding, Trace, UnknownName};
use jiff::Timestamp;
use macro_rules_attribute::macro_rules_derive;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::collections::BTreeMap;

/// The format version of the reports that this release writes.
pub const VERSION: u32 = 1;

#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Report {
    pub version: u32,
    pub id: Name,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub time: Timestamp,
    /// The fingerprint that all crashes of one bug share.
    pub group: Name,
    /// How often the bug was seen. Filled in from the store when the report is read.
    pub seen: Option<Seen>,
    pub process: Process,
    pub event: Event,
    /// The signal that came with the event, if one did.
    pub signal: Option<Signal>,
    /// The status that the process exited with, if its event is `exited`.
    pub exit_status: Option<i32>,
    /// What the program said as it exited.
    pub exit_message: Option<Message>,
    /// The pieces of `exit_message` that the program's own files hold, which forwarding may send.
    #[serde(skip_serializing_if = "FixedText::is_empty")]
    pub exit_fixed_text: FixedText,
    pub instruction: Option<Instruction>,
    /// The likeliest cause first; circumstances follow the causes.
    pub findings: Vec<Finding>,
    pub blame: Option<Blame>,
    /// What is missing from this report, and why.
    pub notes: Vec<Prose>,
    /// The one of a sample's notes that tells of a thread, a task or a child that has failed.
    pub failure_note: Option<Prose>,
    /// The process was killed, or stopped answering, before all of it was captured.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// The last lines that the process printed to stdout and stderr, oldest first. For private views only.
    pub output: PrintedLines,
    /// The use of memory up to a kill or a time limit.
    pub memory: Option<crate::MemoryUse>,
    pub runtimes: Vec<Runtime>,
    /// The crashed thread first.
    pub threads: Vec<Thread>,
    /// Where the misused block was allocated and freed, under `--check-heap`. In a sample, the suspended tasks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub traces: Vec<Trace>,
    /// The faulting function, or the part of it around the fault.
    pub disassembly: Vec<Instruction>,
    pub modules: Vec<Module>,
    pub memory_map: Vec<Region>,
    pub system: System,
}

#[macro_rules_derive(walk_fields)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Seen {
    pub count: u64,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub first: Timestamp,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last: Timestamp,
}

#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Process {
    /// As the process saw it, in its own PID namespace.
    pub pid: u32,
    /// Its parent's id, in a sample.
    pub parent: Option<u32>,
    pub executable: Name,
    pub command_line: CommandLine,
    /// The name that it was started by, such as `python`.
    pub name: ProgramName,
    pub directory: Option<Name>,
    pub uid: Option<u32>,
    pub user: Option<Name>,
    /// The `lastgasp run` that it belonged to.
    pub run: Option<Name>,
    /// The batch job's id.
    pub job: Option<Name>,
    /// Its rank in an MPI or distributed job.
    pub rank: Option<u32>,
    pub container: Option<Name>,
    /// How long it had run, in milliseconds.
    pub age_ms: Option<u64>,
    /// The bytes that it had in memory.
    pub resident: Option<u64>,
    /// The most bytes that it ever had in memory.
    pub peak_resident: Option<u64>,
    /// The path of each file that it had open, by descriptor. For private views only.
    pub open_files: OpenFiles,
    /// Only the variables on the allow-list.
    pub environment: AllowedVariables,
    /// The resource and cgroup limits that are not unlimited.
    pub limits: BTreeMap<Name, u64>,
}

#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Signal {
    /// Such as `SIGSEGV`.
    pub name: Name,
    pub number: i32,
    /// Such as `SEGV_MAPERR`.
    pub code: Option<Name>,
    /// The address that the kernel reported.
    pub address: Option<Address>,
    /// The memory access that failed.
    pub access: Option<Access>,
    /// The process that sent the signal, if one did.
    pub sender_pid: Option<u32>,
    /// What the program said as it aborted.
    pub message: Option<Message>,
    /// The pieces of `message` that the program's own files hold, which forwarding may send.
    #[serde(skip_serializing_if = "FixedText::is_empty")]
    pub fixed_text: FixedText,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Access {
    pub kind: Option<AccessKind>,
    /// The effective address, which the kernel does not always report.
    pub address: Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AccessKind {
    Read,
    Write,
    Execute,
}

#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Instruction {
    pub address: Address,
    #[serde(flatten)]
    pub code: InstructionText,
    /// Bytes from the start of the function.
    pub offset: Option<u64>,
    /// The constant string or symbol that it refers to.
    pub comment: Option<ConstantText>,
    /// For the faulting instruction, the registers that led to the fault, such as `rbp = 0x0`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operands: Vec<Prose>,
}

/// Whose code crashed.
#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Blame {
    /// The index, among `threads` and then `traces`, of the stack that both frames are in.
    pub trace: usize,
    /// The index, in that stack, of the first frame that is not libc or interpreter plumbing.
    pub frame: usize,
    pub package: Option<Package>,
    /// The index, in that stack, of the user's last Python or Julia frame.
    pub user_frame: Option<usize>,
}

/// An interpreter in the process.
#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Runtime {
    pub language: Language,
    pub version: Option<Name>,
    pub free_threaded: Option<bool>,
    pub finalizing: Option<bool>,
    /// Where the top-level expression that Julia was evaluating starts, as `file:line`.
    pub expression: Option<Name>,
}

#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Thread {
    /// The kernel's id.
    pub id: u32,
    pub name: Option<ThreadName>,
    pub crashed: bool,
    pub python_name: Option<ThreadName>,
    /// Absent for a thread that Python does not know, and where there is no GIL.
    pub holds_gil: Option<bool>,
    /// What it waits for, in a sample or at a time limit. Absent if it is running.
    pub wait: Option<crate::Wait>,
    #[serde(flatten)]
    pub registers: RegisterTexts,
    /// Innermost first, none folded away.
    pub frames: Vec<Frame>,
    /// Why the stack ends before its outermost frame.
    pub incomplete: Option<Prose>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(transform = crate::json::plain_list)]
pub enum Language {
    #[default]
    Native,
    Python,
    Julia,
    #[serde(untagged)]
    #[schemars(!untagged, skip)]
    Unknown(UnknownName),
}

#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Frame {
    pub language: Language,
    pub function: Option<Name>,
    pub file: Option<Name>,
    pub line: Option<u32>,
    /// The module's path.
    pub module: Option<Name>,
    /// The program counter or return address.
    pub address: Option<Address>,
    /// The same address in the module's own file, as `addr2line` takes it.
    pub module_offset: Option<Address>,
    pub inlined: bool,
    /// Interpreter, import or foreign-call machinery, which the brief report folds.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub plumbing: bool,
    pub found_by: Option<FoundBy>,
    /// The text of `line`.
    pub source: Option<SourceLine>,
    /// That text with `…` for its string literals and comments, if it is a line that Markdown shows.
    pub source_without_literals: Option<SourceWithoutLiterals>,
    pub variables: Vec<Variable>,
}

/// How the unwinder came to a native frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FoundBy {
    /// The thread's registers.
    Registers,
    /// Call frame information.
    Cfi,
    /// The context that a signal interrupted.
    SignalContext,
    FramePointer,
    /// The return address that a call left on top of the stack.
    ReturnAddress,
    /// Debug info says that a tail call replaced this frame.
    TailCall,
    /// The backtrace that the agent took inside the process.
    Agent,
    #[serde(untagged)]
    #[schemars(!untagged, skip)]
    Unknown(UnknownName),
}

#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Variable {
    pub name: Name,
    #[serde(rename = "type")]
    pub type_name: Option<Name>,
    /// The whole nested rendering, or `<optimized out>` or `<not captured>`. For private views only.
    pub value: ValueText,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub argument: bool,
    /// The value alone if it is a number, an enumerator or an address, which the brief report and Markdown may show.
    pub scalar: Option<ScalarText>,
    /// Such as `shape=(3, 4) dtype=float32` or `len=7`, which any view may show.
    pub shape: Option<Name>,
}

#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Module {
    pub path: Name,
    pub build_id: Option<Name>,
    pub package: Option<Package>,
    pub start: Address,
    pub end: Address,
    /// Where its names came from. Absent if no stack touches the module.
    pub symbols: Option<Symbols>,
    /// Why its file could not be used.
    pub problem: Option<Name>,
}

#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Symbols {
    pub detail: SymbolDetail,
    /// The separate debug file, if there is one.
    pub debug_file: Option<Name>,
}

/// From the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SymbolDetail {
    None,
    Exports,
    SymbolTable,
    Dwarf,
}

#[macro_rules_derive(walk_fields)]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Package {
    /// `pip`, `conda`, `deb`, `julia`, or the type in the ELF package note, such as `rpm`.
    pub manager: Name,
    pub name: Name,
    pub version: Option<Name>,
}

#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Region {
    pub start: Address,
    pub end: Address,
    /// Such as `r-xp`.
    pub permissions: Name,
    pub offset: Address,
    pub path: Option<Name>,
}

#[macro_rules_derive(walk_fields)]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct System {
    pub host: Option<Name>,
    pub os: Option<Name>,
    pub kernel: Option<Name>,
    pub architecture: Name,
    pub cpu: Option<Name>,
    /// Such as `x86-64-v3`.
    pub cpu_level: Option<Name>,
    pub gpu_driver: Option<Name>,
}
