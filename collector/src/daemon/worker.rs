//! A worker: it serves one user's crashes, as that user, and keeps their symbols warm in between.

use super::channel::{Channel, Received};
use crate::forward::BackgroundSender;
use crate::log::say;
use crate::pipeline::{self, Collector};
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
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

/// More connections than this at once are closed, and their agents go on to one-shot collectors.
const MAX_CONNECTIONS: u64 = 4096;
/// A crash needs its connection, the descriptors that the agent passes, and its snapshot.
const DESCRIPTORS_PER_CRASH: u64 = 8;
/// An agent writes as soon as it has connected, but in a storm it may wait long for a CPU.
const FIRST_BYTE_DEADLINE: Duration = Duration::from_secs(30);
const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(30);
/// A pause of this length ends a burst of crashes.
const LULL: Duration = Duration::from_secs(1);
const NO_THREAD: &str = "cannot start a thread, so a crash has to start a collector of its own";

struct Worker {
    store: Store,
    collector: Collector,
    sender: BackgroundSender,
    connections: AtomicUsize,
    max_connections: usize,
    /// It is updated after each crash, so that the next need not wait for the answer.
    is_overgrown: AtomicBool,
    /// This becomes readable when the worker takes no more connections.
    closing: PipeReader,
}

/// Serves the connections that arrive on stdin until it has been idle, has grown too large, or is told to stop.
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
    let collector = Collector::for_daemon(store.clone());
    let sender = collector.outgoing.send_in_background();
    let worker = Worker {
        store,
        collector,
        sender,
        connections: 0.into(),
        max_connections,
        is_overgrown: false.into(),
        closing,
    };
    let (served, crashes) = crossbeam_channel::bounded(1);
    thread::scope(|scope| {
        // Each of the other threads ends when one of these is dropped.
        let (_open, served) = (open, served);
        thread::Builder::new().spawn_scoped(scope, || housekeeping(&worker.store, crashes)).context(NO_THREAD)?;
        let start = |connection| worker.start(scope, connection, served.clone());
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
            if is_signalled || !has_message || self.is_overgrown.load(Relaxed) {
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
    fn start<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, connection: UnixStream, served: Sender<()>) {
        let spawn = || {
            let thread = thread::Builder::new().spawn_scoped(scope, move || self.serve(connection, &served));
            thread.inspect_err(|error| say(format_args!("{NO_THREAD}: {error}")))
        };
        let has_room = self.connections.fetch_add(1, Relaxed) < self.max_connections;
        if !has_room || spawn().is_err() {
            self.connections.fetch_sub(1, Relaxed);
        }
    }

    fn serve(&self, connection: UnixStream, served: &Sender<()>) {
        if self.has_data(&connection) {
            self.collector.serve(connection.into(), |incoming| self.accepts(incoming.wanted_store()));
            self.is_overgrown.store(self.collector.is_overgrown(), Relaxed);
            self.sender.wake();
            let _ = served.try_send(());
        }
        self.connections.fetch_sub(1, Relaxed);
    }

    /// A crash is left to a one-shot collector if it belongs in another store, or if this one has stalled.
    fn accepts(&self, wanted_store: Option<&Path>) -> bool {
        self.store.answers().inspect_err(|error| say(error)).is_ok()
            && wanted_store.is_none_or(|wanted| names_store(wanted, self.store.path()))
    }

    /// A client that says nothing, such as a check that the daemon is there, is not logged and does not hold up a stop.
    fn has_data(&self, connection: &UnixStream) -> bool {
        if wait([connection.as_fd(), self.closing.as_fd()], Some(FIRST_BYTE_DEADLINE)) == Ok([false, true]) {
            let _ = wait([connection.as_fd()], Some(LULL));
        }
        recv(connection.as_raw_fd(), &mut [0], MsgFlags::MSG_PEEK | MsgFlags::MSG_DONTWAIT) == Ok(1)
    }
}

/// Whether `wanted` is the store, or the folder of a system daemon's stores, which are named by their user ids.
fn names_store(wanted: &Path, store: &Path) -> bool {
    let identity = |path: &Path| {
        lastgasp_mounts::check(path).ok()?;
        path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
    };
    let all_users = store.parent().filter(|_| store.ends_with(nix::unistd::geteuid().to_string()));
    identity(wanted).is_some_and(|wanted| [store].into_iter().chain(all_users).any(|it| identity(it) == Some(wanted)))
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
fn housekeeping(store: &Store, crashes: Receiver<()>) {
    loop {
        for store in Stores::readable().iter().flat_map(Stores::iter).filter(|store| store.foreign_owner().is_none()) {
            pipeline::finish_abandoned(store);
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
