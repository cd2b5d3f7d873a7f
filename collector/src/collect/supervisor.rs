//! Tells waiting agents that the collector is alive, and ends the collector when a crash's data makes it run away.
//!
//! Ending is safe at any moment: an agent whose crash is not stored tries its next way, and a stored one is finished later.

use super::allocator::own_memory;
use crate::intake::Replies;
use crate::log::say;
use crate::second_core;
use lastgasp_wire::reply;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, Signal};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

pub const CAPTURE_LIMIT: Duration = Duration::from_secs(20);
pub const ANALYSIS_LIMIT: Duration = Duration::from_secs(120);
const MEMORY_LIMIT: u64 = 10 << 30;
const TICK: Duration = Duration::from_millis(400);

enum Duty {
    Heartbeat(Replies),
    Deadline(Instant),
}

/// The duty lasts until this is dropped.
pub struct Watch {
    _duty: Arc<Duty>,
}

pub struct Supervisor(Arc<Mutex<Vec<Weak<Duty>>>>);

impl Supervisor {
    /// Its thread does `first`, beside the caller, before it takes up its duties.
    pub fn start(first: fn()) -> Self {
        let duties = Arc::<Mutex<Vec<Weak<Duty>>>>::default();
        let shared = Arc::downgrade(&duties);
        // At a limit on threads, the work goes on unsupervised.
        let thread = std::thread::Builder::new().spawn(move || {
            first();
            while let ((), Some(duties)) = (std::thread::sleep(TICK), shared.upgrade()) {
                let mut duties = duties.lock().unwrap_or_else(PoisonError::into_inner);
                duties.retain(|duty| duty.upgrade().inspect(|duty| duty.perform()).is_some());
                if !duties.is_empty() && own_memory() > MEMORY_LIMIT {
                    give_up("too much memory");
                }
            }
        });
        thread.iter().for_each(second_core::move_off_this_core);
        Self(duties)
    }

    pub fn keep_waiting(&self, agent: Replies) -> Watch {
        self.add(Duty::Heartbeat(agent))
    }

    pub fn watch(&self, limit: Duration) -> Watch {
        self.add(Duty::Deadline(Instant::now() + limit))
    }

    fn add(&self, duty: Duty) -> Watch {
        let duty = Arc::new(duty);
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::downgrade(&duty));
        Watch { _duty: duty }
    }
}

impl Duty {
    fn perform(&self) {
        match self {
            Self::Heartbeat(agent) => agent.send(reply::WORKING),
            Self::Deadline(deadline) if Instant::now() > *deadline => give_up("too long"),
            Self::Deadline(_) => {}
        }
    }
}

fn give_up(what: &str) -> ! {
    say(format_args!("a crash took {what} to work on; it will be tried again with less detail"));
    std::process::exit(1)
}

/// For a process that works on crashes: no core full of other processes' memory, and room for a storm's descriptors.
pub fn limit_resources() {
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    let _ = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
    // A write past the file size limit then fails with an error that can be handled.
    let _ = SigSet::from(Signal::SIGXFSZ).thread_block();
}

/// For the rest of its life, the calling thread runs after those that a process or a person is waiting for.
pub fn give_way() {
    // SAFETY: it takes no pointers. On Linux it applies to the calling thread alone.
    unsafe { libc::nice(10) };
}
