//! What the kernel said of a living process and of those that it waits for, and what changed while it was watched.

use crate::cpu::SystemCall;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    /// The process itself, and then its children and those that any of these wait for.
    pub processes: Vec<ProcessState>,
    /// The monotonic clock shortly before the stop, in milliseconds.
    pub clock_ms: Option<u64>,
    /// Absent if no thread was using the CPU.
    pub motion: Option<Motion>,
    /// The addresses of the coroutines that only a search of the heap finds.
    pub coroutines: Vec<u64>,
    pub wanted_locks: Vec<WantedLock>,
    /// The other end of each descriptor that a task waits to read from.
    pub streams: Vec<(i32, Target)>,
    /// The last lines of the file that its standard error goes to, if it has lost a child. That may have written there too.
    pub shared_errors: Vec<String>,
    /// The crashes of its run since it started, the newest first, if it has lost a child.
    pub crashes: Vec<EarlierCrash>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EarlierCrash {
    pub pid: u32,
    pub executable: String,
    /// Its report's id.
    pub id: String,
    /// Such as `crashed with SIGSEGV in parse (feed.c:8)`.
    pub ending: String,
}

/// The file that a thread keeps trying to lock, with sleeps in between.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WantedLock {
    pub thread: u32,
    pub is_by_database: bool,
    pub file: Target,
}

/// All ids of processes are the collector's, and a thread's id is its own process's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProcessState {
    pub pid: u32,
    pub parent: u32,
    pub name: String,
    /// The process was made by `fork`, with no `exec` since.
    pub forked: bool,
    /// It has a handler for a signal by which programs are told to do something, such as SIGUSR1 or SIGTERM.
    pub awaits_signals: bool,
    /// It has one for SIGALRM, which gives a timeout to calls that have none.
    pub handles_alarm: bool,
    /// It handles, ignores or blocks SIGTERM.
    pub survives_termination: bool,
    /// The kernel has stopped it for using a terminal that belongs to another group of processes.
    pub is_stopped_for_terminal: bool,
    pub children: Vec<u32>,
    /// It has collected the status of at least one child.
    pub has_reaped: bool,
    /// As `wait` gives it, if the process has ended.
    pub exit_status: Option<i32>,
    /// The main thread first, if it has not ended. A process that has ended has none.
    pub threads: Vec<ThreadState>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ThreadState {
    pub id: u32,
    pub state: State,
    pub call: Option<SystemCall>,
    /// Its stack pointer and program counter, if it could not be stopped.
    pub position: Option<(u64, u64)>,
    /// Where in the kernel it waits, in state D.
    pub kernel_function: Option<String>,
    pub target: Option<Target>,
}

/// Every thread was looked at twice. All that are not `Running` were therefore in their states at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// It ran between the two looks.
    Running,
    Asleep,
    /// State D, from which neither a signal nor ptrace can wake it.
    Uninterruptible,
    /// A signal or a debugger has stopped it.
    Stopped,
    /// The collector may not look.
    #[default]
    #[serde(other)]
    Unknown,
}

/// What a system call waits on, and who is at its other end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Target {
    pub kind: TargetKind,
    /// A file's path, or the address that a socket is connected to.
    pub name: Option<String>,
    pub inode: Option<u64>,
    pub holders: Vec<Holder>,
    /// No process but these can end the wait.
    pub has_all_holders: bool,
    /// It is memory that the process shares with its parent.
    pub is_parents_too: bool,
    /// It is a connection that still waits in its server's queue.
    pub is_unaccepted: bool,
    /// The descriptor of standard output or error, if the one that a task writes to is a copy of that.
    pub copy_of: Option<i32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TargetKind {
    Pipe,
    Socket,
    Terminal,
    File,
    Children,
    SharedMemory,
    /// Such as an eventfd.
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub pid: u32,
    pub descriptor: Option<i32>,
}

/// What changed over several samples of the threads that used the CPU.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Motion {
    pub milliseconds: u64,
    /// A register or many words of memory kept taking new values, or the process read, wrote or took more memory.
    pub advances: bool,
    /// The addresses of the words that kept taking new values, if they were few.
    pub advancing_words: Vec<u64>,
    /// The addresses of the words that changed, among those that an interpreter's frames and variables are in.
    pub changed_script_words: Vec<u64>,
    /// How many reads the process made. Absent if one of them gave a byte.
    pub empty_reads: Option<u64>,
    pub threads: Vec<BusyThread>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BusyThread {
    pub id: u32,
    /// The thread had used the CPU before each of these.
    pub samples: usize,
    /// From this address on, its stack was the same in all of them.
    pub settled_from: u64,
    /// Its CPU has a link register, and that was the same in all of them.
    pub has_kept_link: bool,
    pub futile_call: Option<FutileCall>,
}

/// A call on one descriptor that gave nothing, or the same error, each time that a sample caught its end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FutileCall {
    pub name: String,
    /// Not every CPU keeps that until the call's end.
    pub descriptor: Option<i32>,
    pub target: Option<Target>,
    /// 0 for a read at the end of its input.
    pub error: i32,
    /// How many samples caught it.
    pub count: usize,
}

impl ProcessState {
    /// Its exit status, or minus the signal that ended it.
    pub fn exit_code(&self) -> Option<i32> {
        let status = self.exit_status?;
        Some(if libc::WIFSIGNALED(status) { -libc::WTERMSIG(status) } else { libc::WEXITSTATUS(status) })
    }
}

impl Activity {
    pub fn own(&self) -> Option<&ProcessState> {
        self.processes.first()
    }

    pub fn has_lost_child(&self) -> bool {
        let has_ended = |&pid: &u32| self.process(pid).is_some_and(|child| child.exit_status.is_some());
        self.own().is_some_and(|own| own.has_reaped || own.children.iter().any(has_ended))
    }

    pub fn process(&self, pid: u32) -> Option<&ProcessState> {
        self.processes.iter().find(|process| process.pid == pid)
    }
}
