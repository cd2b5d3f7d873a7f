//! What a thread or a task waits for, and who can end that wait.

use lastgasp_snapshot::Facts;

/// Something that can wait, and can end another's wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Party {
    /// A thread of the process, by its id.
    Thread(u32),
    /// A task that is on no thread, by its address.
    Task(u64),
    /// A thread of another process.
    Foreign { pid: u32, thread: u32 },
}

/// A task of a runtime whose locks belong to tasks. One that is on a thread has that thread as its party.
pub struct Task {
    pub party: Party,
    pub name: String,
    pub is_main: bool,
    pub wait: Option<Wait>,
}

#[derive(Clone)]
pub struct Wait {
    pub reason: Reason,
    /// What it waits for, as a sentence names it, such as `` `table_mutex` `` or `a full pipe`. Whatever the program
    /// chose from its data, such as a path, is in double quotes.
    pub object: String,
    pub thing: Thing,
    /// The function of the system's that wants the lock, where the lock's name says little.
    pub inside: Option<String>,
    /// The script's object that it waits for. A variable that holds this gives a better name.
    pub script_object: Option<u64>,
    /// The stream that a task waits to read from or write to. Capture looks for its other end.
    pub descriptor: Option<i32>,
    /// It is on a socket that is connected to an address.
    pub is_remote: bool,
    pub waker: Waker,
    /// It has no timeout, and nobody but the waker can end it.
    pub is_endless: bool,
    /// How many of the innermost frames only do the waiting, if that is more than the system's and the interpreter's.
    pub depth: usize,
    /// The next step, if this wait is part of a deadlock.
    pub advice: Option<&'static str>,
    /// The next step, if nobody seems to be left to end it.
    pub advice_if_left: Option<&'static str>,
    /// Sentences that say what else is known of it.
    pub remarks: Vec<String>,
    /// One of those tells how the party that was to end it has failed.
    pub tells_of_failure: bool,
    /// A healthy program seldom waits like this, so the wait and its advice are worth telling without a proof.
    pub is_suspect: bool,
}

/// What is waited for, as far as a rule needs to know more than the reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thing {
    LoaderLock,
    /// An item of a queue or a channel.
    Item,
    /// An event or a condition variable that somebody is meant to signal.
    Notification,
    /// A change in what a loop tests between its sleeps.
    Change,
    /// The result of work that no thread has begun.
    QueuedWork,
    /// A turn on the thread that is its waker. Its object is a clause, such as `is ready to run`.
    Turn,
    /// The wait is meant to last for ever, as one for an event that nobody else knows.
    Nothing,
    /// Whatever a poll of many descriptors brings.
    Events,
    Connection,
    Pipe,
    Socket,
    Terminal,
    /// A file that is being opened.
    Path,
    Database,
    Other,
}

/// A thread, a task or a child that can end no wait any more.
#[derive(Clone)]
pub struct Departure {
    /// Such as `Task "reader" failed with KeyError in parse (feed.py:8).`
    pub sentence: String,
    pub has_failed: bool,
    /// Its pid, if it is a child.
    pub child: Option<u32>,
    /// The next step, where mending the failure is not it.
    pub advice: Option<&'static str>,
}

/// What is known of a variable that a loop uses.
#[derive(Clone, Default)]
pub struct Tested {
    /// Such as `is False` or `has 3 items`.
    pub state: String,
    pub number: Option<f64>,
    /// It is a number that was the same in all samples of its running thread.
    pub is_still: bool,
    /// It is a string or bytes of no length, which a read gives at the end of its input. This is its literal, such as `b''`.
    pub empty_text: Option<&'static str>,
    pub is_global: bool,
    /// Only this process can change it.
    pub is_private: bool,
    /// The wait for its end, if it stands for a thread, a task or a child that has not ended.
    pub end: Option<Wait>,
}

/// A thread that sleeps between attempts to lock a file. No system call shows which file.
pub struct LockAttempt {
    pub thread: u32,
    /// The strings in its variables, of which one may be the path.
    pub paths: Vec<String>,
    pub is_by_database: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Lock,
    /// The lock that an interpreter's threads take turns with. It is waited for all the time.
    InterpreterLock,
    /// The end of a thread or a task.
    Join,
    /// Something that it has asked another thread for, such as a future's result or room in a queue.
    Result,
    Input,
    Output,
    Child,
    FileLock,
    /// The other ranks of a job.
    Peers,
    /// A garbage collection, which cannot start until another thread has come to a safepoint.
    Collection,
    /// It is in state D.
    Kernel,
    Stopped,
    /// A condition variable or the like, of which nothing more is known.
    Wakeup,
    Work,
    Sleep,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Waker {
    One(Party),
    /// It is up to this one, but any other thread or task of the process could step in.
    Likely(Party),
    /// Any other thread or task of the same process.
    AnyInProcess,
    /// Any thread of these processes.
    Processes(Vec<u32>),
    /// Nobody can, for the reason that this clause gives.
    Nobody(String),
    /// The lock's owner did not come along when the process was forked.
    LostInFork,
    Unknown,
}

/// A kind of deadlock for which a runtime may have a next step of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tangle {
    /// A thread wants a lock that it holds.
    OwnLock,
    /// A parent waits for a child that is blocked on a pipe to it.
    FullPipe,
    /// A parent reads one pipe of a child that is blocked on another.
    OtherPipe,
    /// Code that the loader calls waits for the interpreter's lock, whose holder waits for the loader.
    InLoader,
    /// A library that holds its own lock waits for the interpreter's, whose holder waits for the library's.
    LibraryLock,
    Fork,
    /// A parent waits for a child that reads from it.
    OpenPipe,
    /// A process has filled a pipe that only it could read.
    OwnPipe,
    /// A loop never lets other tasks run.
    Spin,
    /// A loop keeps a task that is ready from its thread.
    StarvingLoop,
    /// A call that blocks its thread does the same.
    StarvingCall,
    /// A thread spins inside the runtime, for a lock.
    SpinLock,
    /// A thread does not come to a safepoint, so no other can collect garbage.
    Collection,
    /// A loop is in code that was compiled at run time, and has no name.
    NamelessLoop,
}

impl Wait {
    /// A wait that may end by itself.
    pub fn new(reason: Reason, object: impl Into<String>) -> Self {
        Self {
            reason,
            object: object.into(),
            thing: Thing::Other,
            inside: None,
            script_object: None,
            descriptor: None,
            is_remote: false,
            waker: Waker::Unknown,
            is_endless: false,
            depth: 0,
            advice: None,
            advice_if_left: None,
            remarks: Vec::new(),
            tells_of_failure: false,
            is_suspect: false,
        }
    }

    pub fn of(self, thing: Thing) -> Self {
        Self { thing, ..self }
    }

    pub fn if_left(self, advice: &'static str) -> Self {
        Self { advice_if_left: Some(advice), ..self }
    }

    pub fn suspect(self, advice: &'static str) -> Self {
        Self { advice: Some(advice), is_suspect: true, ..self }
    }

    pub fn remarking(mut self, sentence: impl Into<String>) -> Self {
        self.remarks.push(sentence.into());
        self
    }

    /// The wait of a helper thread, which ends no other's wait.
    pub fn inert(object: &str) -> Self {
        Self::new(Reason::Work, object).of(Thing::Nothing).ended_by(Waker::Nobody(String::new()), true)
    }

    pub fn ended_by(self, waker: Waker, is_endless: bool) -> Self {
        Self { waker, is_endless, ..self }
    }
}

impl Departure {
    pub fn failure(sentence: String) -> Self {
        Self { has_failed: true, ..Self::plain(sentence) }
    }

    /// One that is worth telling only if nobody else is left.
    pub fn plain(sentence: String) -> Self {
        Self { sentence, has_failed: false, child: None, advice: None }
    }

    /// A failure with a next step of its own is a guess, or may be of a runtime's own task.
    pub fn is_known_failure(&self) -> bool {
        self.has_failed && self.advice.is_none()
    }

    /// `code` is an exit status, or minus the signal that ended it.
    pub fn of_child(facts: &Facts, name: &str, pid: u32, code: i32) -> Self {
        let crash = facts.activity.iter().flat_map(|activity| &activity.crashes).find(|crash| crash.pid == pid);
        let end = match (crash, code) {
            (Some(crash), _) => format!("{}, as report {} tells", crash.ending, crash.id),
            (_, 0) => "has ended".to_owned(),
            (_, 1..) => format!("has failed with status {code}"),
            _ => format!("was ended by {}", lastgasp_snapshot::signal_name(code.saturating_neg())),
        };
        Self { has_failed: code != 0, child: Some(pid), ..Self::plain(format!("Its child {name} (pid {pid}) {end}.")) }
    }
}

impl Waker {
    pub fn party(&self) -> Option<Party> {
        if let Self::One(party) | Self::Likely(party) = self { Some(*party) } else { None }
    }

    pub fn has_process(&self, pid: u32) -> bool {
        matches!(self, Self::Processes(pids) if pids.contains(&pid))
    }
}

impl Reason {
    /// Whether a healthy thread with nothing to do waits like this.
    pub fn is_idle(self) -> bool {
        matches!(self, Self::Wakeup | Self::Work | Self::Sleep)
    }

    pub fn is_lock(self) -> bool {
        matches!(self, Self::Lock | Self::InterpreterLock)
    }
}
