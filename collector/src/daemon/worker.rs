//! A worker: it serves one user's crashes, as that user, and keeps their symbols warm in between.

use super::channel::{Channel, Received};
use super::standby::Standby;
use crate::forward::BackgroundSender;
use crate::log::say;
use crate::pipeline::{self, Collector, Role};
use anyhow::Context;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use lastgasp_store::{Store, Stores};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::signal::Signal;
use nix::sys::signalfd::SignalFd;
use nix::sys::socket::{MsgFlags, recv};
use std::fs::File;
use std::io::PipeReader;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

/// More connections than this at once are closed, and their agents go on to one-shot collectors.
const MAX_CONNECTIONS: u64 = 4096;
/// The connection, those that the agent passes, and the snapshot.
const DESCRIPTORS_PER_CRASH: u64 = 8;
/// An agent writes as soon as it has connected, but in a storm it may wait long for a CPU.
const FIRST_BYTE_DEADLINE: Duration = Duration::from_secs(30);
const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(30);
/// A pause of this length ends a burst of crashes.
const LULL: Duration = Duration::from_secs(1);
const NO_THREAD: &str = "cannot start a thread, so a crash has to start a collector of its own";

struct Worker {
    collector: Collector,
    sender: BackgroundSender,
    connections: AtomicUsize,
    max_connections: usize,
    /// As of the last crash, so that the next need not wait for the answer.
    is_spent: AtomicBool,
    /// Becomes readable when the worker takes no more connections.
    closing: PipeReader,
}

/// Serves the connections that arrive on stdin until it has been idle, is spent, or is told to stop.
pub fn run(idle_timeout: Duration, resident: bool) -> anyhow::Result<()> {
    let signals = super::catch(&[Signal::SIGTERM, Signal::SIGINT])?;
    let _ = nix::sys::prctl::set_name(c"lastgasp");
    let channel = Channel(std::io::stdin().as_fd().try_clone_to_owned()?);
    // Children must not keep the channel open after this process has died.
    nix::unistd::dup2_stdin(File::open("/dev/null")?)?;
    pipeline::limit_resources();

    let store = Store::writable()?;
    let (closing, open) = std::io::pipe()?;
    let (descriptors, _) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let max_connections = MAX_CONNECTIONS.min(descriptors / DESCRIPTORS_PER_CRASH) as usize;
    let collector = Collector::new(store.clone(), Role::Worker);
    let sender = collector.outgoing.send_in_background();
    let worker = Worker { collector, sender, connections: 0.into(), max_connections, is_spent: false.into(), closing };
    let (served, crashes) = crossbeam_channel::bounded(1);
    thread::scope(|scope| {
        // Each of the other threads ends when one of these is dropped.
        let (_open, served) = (open, served);
        thread::Builder::new().spawn_scoped(scope, || keep_house(&store, crashes)).context(NO_THREAD)?;
        let (worker, also_served) = (&worker, served.clone());
        let serve = move |connection| worker.serve(connection, &also_served);
        let standby = Arc::new(Standby::start(scope, || worker.collector.prepare(), serve));
        super::unmap_start_up_code();
        let start = |connection| worker.start(scope, connection, &standby, &served);
        worker.receive_all(&channel, &signals, start, idle_timeout, resident)
    })
}

impl Worker {
    fn receive_all(
        &self,
        channel: &Channel,
        signals: &SignalFd,
        start: impl Fn(UnixStream),
        idle_timeout: Duration,
        resident: bool,
    ) -> anyhow::Result<()> {
        let mut timeout = (!resident).then_some(idle_timeout.max(LULL));
        loop {
            let [has_message, is_signalled] = wait([channel.as_fd(), signals.as_fd()], timeout)?;
            if !is_signalled && !has_message && self.collector.outgoing.has_queued() {
                timeout = Some(idle_timeout.max(LULL));
                continue;
            }
            if is_signalled || !has_message || self.is_spent.load(Relaxed) {
                channel.refuse_more()?;
            }
            match channel.receive()? {
                Received::Connection(connection) => start(connection),
                Received::Dropped => {}
                Received::End => return Ok(()),
            }
            timeout = Some(idle_timeout);
        }
    }

    /// Each crash has a thread of its own.
    fn start<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        connection: UnixStream,
        standby: &Arc<Standby<UnixStream>>,
        served: &Sender<()>,
    ) {
        let in_new_thread = |connection| {
            let (standby, served) = (Arc::clone(standby), served.clone());
            let thread = thread::Builder::new().spawn_scoped(scope, move || {
                self.serve(connection, &served);
                // Nothing is prepared during a burst.
                if self.connections.load(Relaxed) == 0 {
                    standby.renew();
                }
            });
            thread.inspect_err(|error| say(format_args!("{NO_THREAD}: {error}")))
        };
        let has_room = self.connections.fetch_add(1, Relaxed) < self.max_connections;
        if !has_room || standby.offer(connection).is_some_and(|connection| in_new_thread(connection).is_err()) {
            self.connections.fetch_sub(1, Relaxed);
        }
    }

    fn serve(&self, connection: UnixStream, served: &Sender<()>) {
        if self.speaks(&connection) {
            self.collector.serve(connection.into());
            self.is_spent.store(self.collector.is_spent(), Relaxed);
            self.sender.wake();
            let _ = served.try_send(());
        }
        self.connections.fetch_sub(1, Relaxed);
    }

    /// A client that says nothing, such as a check that the daemon is there, is not logged and does not hold up a stop.
    fn speaks(&self, connection: &UnixStream) -> bool {
        if wait([connection.as_fd(), self.closing.as_fd()], Some(FIRST_BYTE_DEADLINE)) == Ok([false, true]) {
            let _ = wait([connection.as_fd()], Some(LULL));
        }
        recv(connection.as_raw_fd(), &mut [0], MsgFlags::MSG_PEEK | MsgFlags::MSG_DONTWAIT) == Ok(1)
    }
}

/// Which of the descriptors can be read; none, if the time ran out.
fn wait<const N: usize>(descriptors: [BorrowedFd; N], timeout: Option<Duration>) -> nix::Result<[bool; N]> {
    let mut watched = descriptors.map(|descriptor| PollFd::new(descriptor, PollFlags::POLLIN));
    let timeout = timeout.map_or(PollTimeout::NONE, |timeout| timeout.try_into().unwrap_or(PollTimeout::MAX));
    loop {
        match poll(&mut watched, timeout) {
            Err(Errno::EINTR) => {}
            other => return other.map(|_| watched.map(|descriptor| descriptor.any() != Some(false))),
        }
    }
}

/// Finishes what others left, now and then, and indexes new reports after each burst. Ends when `crashes` closes.
fn keep_house(store: &Store, crashes: Receiver<()>) {
    loop {
        for store in Stores::readable().iter().flat_map(Stores::iter).filter(|store| store.foreign_owner().is_none()) {
            pipeline::finish_unfinished(store, pipeline::Which::Abandoned);
        }
        match crashes.recv_timeout(HOUSEKEEPING_INTERVAL) {
            Ok(()) => {
                let deadline = Instant::now() + HOUSEKEEPING_INTERVAL;
                while Instant::now() < deadline && crashes.recv_timeout(LULL).is_ok() {}
                if let Err(error) = store.refresh_index() {
                    say(error);
                }
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
