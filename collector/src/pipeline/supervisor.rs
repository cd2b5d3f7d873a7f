//! Tells waiting agents that the collector is alive, and ends the collector when a crash's data makes it run away, or
//! a file system has stalled under it.
//!
//! Ending is safe at any moment: an agent whose crash is not stored tries its next way, and a stored one is finished later.

use super::allocator::{self, own_memory};
use super::progress::Progress;
use crate::log::say;
use crate::sources::agent::{has_hung_up, send_heartbeat};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, Signal};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

pub const CAPTURE_LIMIT: Duration = Duration::from_secs(20);
pub const ANALYSIS_LIMIT: Duration = Duration::from_secs(120);
/// How long a thread may be stuck in one wait for a file.
const STALL_LIMIT: Duration = Duration::from_secs(8);
/// The same limit, once the agent has given up and gone another way.
const STALL_LIMIT_WITHOUT_AGENT: Duration = Duration::from_millis(1500);
const MEMORY_LIMIT: u64 = 10 << 30;
const TICK: Duration = Duration::from_millis(400);
const STACK_SIZE: usize = 512 << 10;

struct Duty {
    task: Task,
    /// The progress of the thread that asked for the task.
    progress: Mutex<Progress>,
}

enum Task {
    /// It does not keep the connection open, and so lapses when the process is released.
    Heartbeat(Weak<UnixStream>),
    Deadline(Instant),
}

/// The duty lasts until this is dropped.
pub struct Watch {
    _duty: Arc<Duty>,
}

pub struct Supervisor(Arc<Mutex<Vec<Weak<Duty>>>>);

impl Supervisor {
    /// Starts the supervisor's thread, which calls `first` before it takes up its duties.
    pub fn start(first: fn()) -> Self {
        // The allocator must be tuned before a second thread gets an arena.
        allocator::tune();
        let duties = Arc::<Mutex<Vec<Weak<Duty>>>>::default();
        let shared = Arc::downgrade(&duties);
        // At a limit on threads, the work goes on unsupervised.
        let _ = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
            first();
            while let ((), Some(duties)) = (std::thread::sleep(TICK), shared.upgrade()) {
                let mut duties = duties.lock().unwrap_or_else(PoisonError::into_inner);
                duties.retain(|duty| duty.upgrade().inspect(|duty| duty.perform()).is_some());
                if !duties.is_empty() && own_memory() > MEMORY_LIMIT {
                    give_up("took too much memory");
                }
            }
        });
        Self(duties)
    }

    /// Tells the agent to wait, for as long as the calling thread is not stalled.
    pub fn keep_waiting(&self, agent: &Arc<UnixStream>) -> Watch {
        self.add(Task::Heartbeat(Arc::downgrade(agent)))
    }

    /// Ends the collector if the calling thread's work takes longer than `limit`, or stalls.
    pub fn watch(&self, limit: Duration) -> Watch {
        self.add(Task::Deadline(Instant::now() + limit))
    }

    fn add(&self, task: Task) -> Watch {
        let duty = Arc::new(Duty { task, progress: Progress::of_this_thread().into() });
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::downgrade(&duty));
        Watch { _duty: duty }
    }
}

impl Duty {
    fn perform(&self) {
        let stalled_for = self.progress.lock().unwrap_or_else(PoisonError::into_inner).stalled_for();
        let limit = match &self.task {
            Task::Heartbeat(agent) => match agent.upgrade() {
                None => return,
                Some(agent) if stalled_for.is_none() => return send_heartbeat(&agent),
                Some(agent) if has_hung_up(&agent) => STALL_LIMIT_WITHOUT_AGENT,
                Some(_) => STALL_LIMIT,
            },
            Task::Deadline(deadline) if Instant::now() > *deadline => give_up("took too long"),
            Task::Deadline(_) => STALL_LIMIT,
        };
        if stalled_for > Some(limit) {
            give_up("waited too long for a file system");
        }
    }
}

/// A thread that is stuck keeps the process's descriptors open, so whatever others wait for is let go of first: a
/// crashed process's stderr, the way to a worker, and locks.
fn give_up(why: &str) -> ! {
    // Each step may get stuck too.
    nix::unistd::alarm::set(1);
    say(format_args!("the work on a crash {why}; it will be tried again with less detail"));
    if let Ok(nothing) = std::fs::File::open("/dev/null") {
        for stream in lastgasp_mounts::open_streams() {
            // SAFETY: the descriptor stays open for its owner, who gets errors from it until the process has ended.
            unsafe { libc::dup2(nothing.as_raw_fd(), stream) };
        }
    }
    for file in lastgasp_mounts::locked_files() {
        // SAFETY: it takes no pointers.
        unsafe { libc::flock(file, libc::LOCK_UN) };
    }
    std::process::exit(1)
}

/// A process that works on crashes must leave no core full of other processes' memory, and needs many descriptors.
pub fn limit_resources() {
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    let _ = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
    // A write past the file size limit then fails with an error that can be handled.
    let _ = SigSet::from(Signal::SIGXFSZ).thread_block();
}

/// For the rest of its life, the calling thread runs after those that a process or a person is waiting for.
pub fn lower_priority() {
    // SAFETY: it takes no pointers. On Linux it applies to the calling thread alone.
    unsafe { libc::nice(10) };
}
