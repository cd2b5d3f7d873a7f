//! What a report holds. Its JSON form is a promise: fields are added, never renamed. Unknown is `null` or absent.

use crate::{Address, Finding};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::collections::BTreeMap;

/// The format version of the reports that this release writes.
pub const VERSION: u32 = 1;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Report {
    pub version: u32,
    pub id: String,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub time: Timestamp,
    /// The fingerprint that all crashes of one bug share.
    pub group: String,
    /// How often the bug was seen. Filled in from the store when the report is read.
    pub seen: Option<Seen>,
    pub process: Process,
    /// Absent in a report of a live process.
    pub signal: Option<Signal>,
    pub instruction: Option<Instruction>,
    /// The likeliest cause first; circumstances follow the causes.
    pub findings: Vec<Finding>,
    pub blame: Option<Blame>,
    /// What is missing from this report, and why.
    pub notes: Vec<String>,
    /// The process was killed, or stopped answering, before all of it was captured.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    pub runtimes: Vec<Runtime>,
    /// The crashed thread first.
    pub threads: Vec<Thread>,
    /// The faulting function, or the part of it around the fault.
    pub disassembly: Vec<Instruction>,
    pub modules: Vec<Module>,
    pub memory_map: Vec<Region>,
    pub system: System,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Seen {
    pub count: u64,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub first: Timestamp,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last: Timestamp,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Process {
    /// As the process saw it, in its own PID namespace.
    pub pid: u32,
    pub executable: String,
    pub command_line: Vec<String>,
    /// The name that it was started by, such as `python`.
    pub name: String,
    pub directory: Option<String>,
    pub uid: Option<u32>,
    pub user: Option<String>,
    /// The `lastgasp run` that it belonged to.
    pub run: Option<String>,
    /// The batch job's id.
    pub job: Option<String>,
    /// Its rank in an MPI or distributed job.
    pub rank: Option<u32>,
    pub container: Option<String>,
    /// Only the variables on the allow-list.
    pub environment: BTreeMap<String, String>,
    /// The resource and cgroup limits that are not unlimited.
    pub limits: BTreeMap<String, u64>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Signal {
    /// Such as `SIGSEGV`.
    pub name: String,
    pub number: i32,
    /// Such as `SEGV_MAPERR`.
    pub code: Option<String>,
    /// The address that the kernel reported.
    pub address: Option<Address>,
    /// The memory access that failed.
    pub access: Option<Access>,
    /// The process that sent the signal, if one did.
    pub sender_pid: Option<u32>,
    /// What the program said as it aborted.
    pub message: Option<String>,
    /// The pieces of `message` that the program's own files hold, which forwarding may send.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixed_text: Vec<String>,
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

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Instruction {
    pub address: Address,
    /// Such as `48 8b 7d 00`.
    pub bytes: String,
    /// Intel syntax, with named targets.
    pub text: String,
    /// Bytes from the start of the function.
    pub offset: Option<u64>,
    /// The constant string or symbol that it refers to.
    pub comment: Option<String>,
    /// For the faulting instruction, the registers that led to the fault, such as `rbp = 0x0`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operands: Vec<String>,
}

/// Whose code crashed.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Blame {
    /// The index, in the crashed thread, of the first frame that is not libc or interpreter plumbing.
    pub frame: usize,
    pub package: Option<Package>,
    /// The index, in the crashed thread, of the user's last Python or Julia frame.
    pub user_frame: Option<usize>,
}

/// An interpreter in the process.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Runtime {
    pub language: Language,
    pub version: Option<String>,
    pub free_threaded: Option<bool>,
    pub finalizing: Option<bool>,
    /// Where the top-level expression that Julia was evaluating starts, as `file:line`.
    pub expression: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Thread {
    /// The kernel's id.
    pub id: u32,
    pub name: Option<String>,
    pub crashed: bool,
    pub python_name: Option<String>,
    /// Absent for a thread that Python does not know, and where there is no GIL.
    pub holds_gil: Option<bool>,
    /// In the order in which they are shown.
    pub registers: indexmap::IndexMap<String, String>,
    /// By register: its decoded flags or value, or what it points to. May hold strings from memory.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub register_notes: BTreeMap<String, String>,
    /// Innermost first, none folded away.
    pub frames: Vec<Frame>,
    /// Why the stack ends before its outermost frame.
    pub incomplete: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    Native,
    Python,
    Julia,
    /// One that a later release has added.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Frame {
    pub language: Language,
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The module's path.
    pub module: Option<String>,
    /// The program counter or return address.
    pub address: Option<Address>,
    /// The same in the module's own file, as `addr2line` takes it.
    pub module_offset: Option<Address>,
    pub inlined: bool,
    /// Interpreter, import or foreign-call machinery, which the brief report folds.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub plumbing: bool,
    pub found_by: Option<FoundBy>,
    /// The text of `line`.
    pub source: Option<String>,
    /// The same with `…` for its string literals and comments, if it is a line that Markdown shows.
    pub source_without_literals: Option<String>,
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
    /// One that a later release has added.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Variable {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// The whole nested rendering, or `<optimized out>` or `<not captured>`. For private views only.
    pub value: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub argument: bool,
    /// The value alone if it is a number, an enumerator or an address, which the brief report and Markdown may show.
    pub scalar: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Module {
    pub path: String,
    pub build_id: Option<String>,
    pub package: Option<Package>,
    pub start: Address,
    pub end: Address,
    /// Where its names came from. Absent if no stack touches the module.
    pub symbols: Option<Symbols>,
    /// Why its file could not be used.
    pub problem: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Symbols {
    pub detail: SymbolDetail,
    /// The separate debug file, if there is one.
    pub debug_file: Option<String>,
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

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Package {
    /// `pip`, `conda`, `deb`, `julia`, or the type in the ELF package note, such as `rpm`.
    pub manager: String,
    pub name: String,
    pub version: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Region {
    pub start: Address,
    pub end: Address,
    /// Such as `r-xp`.
    pub permissions: String,
    pub offset: Address,
    pub path: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct System {
    pub host: Option<String>,
    pub os: Option<String>,
    pub kernel: Option<String>,
    pub architecture: String,
    pub cpu: Option<String>,
    /// Such as `x86-64-v3`.
    pub cpu_level: Option<String>,
    pub gpu_driver: Option<String>,
}
