//! The front: it asks the kernel who connected and passes the connection to that user's worker. It never waits on a
//! client or a worker. Whenever it has to close a connection, the agent goes on to a one-shot collector.

use super::Account;
use super::channel::Channel;
use super::launch::Launcher;
use crate::log::say;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::Signal;
use nix::sys::signalfd::SignalFd;
use std::collections::{HashMap, VecDeque};
use std::io::ErrorKind;
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Child;
use std::time::{Duration, Instant};

/// The connections that may wait for one worker that is not receiving.
const MAX_WAITING: usize = 1024;
/// Beyond this many users at once, the worker that has been idle longest retires.
const MAX_USERS: usize = 64;
/// This counts the workers that are retiring too.
const MAX_WORKERS: usize = 4 * MAX_USERS;
/// How long workers get to finish when the daemon stops. What they leave pending, the next command finishes.
const GRACE: Duration = Duration::from_secs(10);

pub struct Front {
    launcher: Launcher,
    routes: HashMap<Account, Route>,
    workers: Vec<Worker>,
}

/// The way to a user's current worker.
struct Route {
    channel: Channel,
    pid: u32,
    waiting: VecDeque<UnixStream>,
    last_used: Option<Instant>,
}

struct Worker {
    child: Child,
    user: Account,
}

impl Front {
    pub fn new(launcher: Launcher) -> Self {
        let users = launcher.users_with_unfinished_work();
        let mut front = Self { launcher, routes: HashMap::new(), workers: Vec::new() };
        // The daemon's own user has a worker from the start, so that the first crash finds it warm.
        for user in std::iter::once(Account::own()).chain(users) {
            front.start_worker(user, VecDeque::new());
        }
        front
    }

    /// Returns when a signal asks the daemon to stop.
    pub fn serve(&mut self, listener: &UnixListener, signals: &SignalFd) -> anyhow::Result<()> {
        loop {
            let blocked = self.routes.iter().filter(|(_, route)| !route.waiting.is_empty());
            let (users, channels): (Vec<_>, Vec<_>) =
                blocked.map(|(user, route)| (*user, PollFd::new(route.channel.as_fd(), PollFlags::POLLOUT))).unzip();
            let mut watched = [listener.as_fd(), signals.as_fd()].map(|it| PollFd::new(it, PollFlags::POLLIN)).to_vec();
            watched.extend(channels);
            // The wait is limited because a worker that retires with a full channel does not wake this process.
            let timeout = if users.is_empty() { PollTimeout::NONE } else { 100_u8.into() };
            match poll(&mut watched, timeout) {
                Ok(_) | Err(Errno::EINTR) => {}
                Err(error) => return Err(error.into()),
            }
            let [is_called, is_signalled] = [0, 1].map(|index| watched[index].any() == Some(true));
            users.into_iter().for_each(|user| self.pass_on(user));
            if is_called {
                self.accept(listener);
            }
            while is_signalled && let Some(signal) = signals.read_signal()? {
                if signal.ssi_signo != Signal::SIGCHLD as u32 {
                    return Ok(());
                }
                self.reap();
            }
        }
    }

    fn accept(&mut self, listener: &UnixListener) {
        let connection = match listener.accept() {
            Ok((connection, _)) => connection,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return,
            // Out of descriptors: whoever holds the most gives one up.
            Err(_) => {
                let longest = self.routes.values_mut().max_by_key(|route| route.waiting.len());
                if longest.and_then(|route| route.waiting.pop_back()).is_none() {
                    std::thread::sleep(Duration::from_millis(10));
                }
                return;
            }
        };
        let user = match Account::of_peer(&connection) {
            Ok(peer) if peer.uid == Account::own().uid => Account::own(),
            Ok(peer) if self.launcher.users.is_some() => peer,
            _ => return,
        };
        // The first heartbeat goes out at once, since an agent of version 0.1.0 waits up to 10 ms for it.
        crate::sources::agent::send_heartbeat(&connection);
        match self.routes.get_mut(&user) {
            Some(route) if route.waiting.len() >= MAX_WAITING => return,
            Some(route) => route.waiting.push_back(connection),
            None => self.start_worker(user, [connection].into()),
        }
        self.pass_on(user);
    }

    /// Sends as many waiting connections as the user's worker takes now, and replaces one that has retired.
    fn pass_on(&mut self, user: Account) {
        let mut may_replace = true;
        while let Some(route) = self.routes.get_mut(&user)
            && let Some(connection) = route.waiting.front()
        {
            match route.channel.send(connection) {
                Ok(()) => route.last_used = Some(Instant::now()),
                Err(Errno::EAGAIN) => return,
                Err(Errno::EPIPE | Errno::ECONNRESET) if std::mem::take(&mut may_replace) => {
                    self.replace_worker(user);
                    continue;
                }
                Err(_) => {}
            }
            route.waiting.pop_front();
        }
    }

    fn replace_worker(&mut self, user: Account) {
        let waiting = self.routes.remove(&user).map(|route| route.waiting);
        self.start_worker(user, waiting.unwrap_or_default());
    }

    fn start_worker(&mut self, user: Account, waiting: VecDeque<UnixStream>) {
        if self.workers.len() >= MAX_WORKERS {
            return;
        }
        if self.routes.len() >= MAX_USERS
            && let Some((&idlest, _)) = self.routes.iter().min_by_key(|(_, route)| route.last_used)
        {
            self.routes.remove(&idlest);
        }
        match self.launcher.launch(user) {
            Ok((child, channel)) => {
                self.routes.insert(user, Route { channel, pid: child.id(), waiting, last_used: None });
                self.workers.push(Worker { child, user });
            }
            Err(error) => say(format_args!("cannot start a worker for user {}: {error}", user.uid)),
        }
    }

    fn reap(&mut self) {
        for (Worker { child, user }, status) in self.ended_workers() {
            if !status.success() {
                say(format_args!("the worker for user {} ended with {status}", user.uid));
            }
            let Some(route) = self.routes.get(&user).filter(|route| route.pid == child.id()) else { continue };
            // A successor finishes what a dead worker left pending. One that dies before any crash has none, or a
            // worker that cannot start would be started for ever.
            if route.last_used.is_some() && (!status.success() || user == Account::own() || !route.waiting.is_empty()) {
                self.replace_worker(user);
            } else {
                self.routes.remove(&user);
            }
        }
    }

    fn ended_workers(&mut self) -> Vec<(Worker, std::process::ExitStatus)> {
        let status = |worker: &mut Worker| worker.child.try_wait().ok().flatten();
        let ended = self.workers.extract_if(.., |worker| status(worker).is_some());
        ended.filter_map(|mut worker| status(&mut worker).map(|status| (worker, status))).collect()
    }

    /// Lets the workers finish the crashes that they hold.
    pub fn stop(mut self, signals: &SignalFd) {
        self.routes.clear();
        let deadline = Instant::now() + GRACE;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            while signals.read_signal().is_ok_and(|signal| signal.is_some()) {}
            self.ended_workers();
            if self.workers.is_empty() {
                return;
            }
            let _ = poll(&mut [PollFd::new(signals.as_fd(), PollFlags::POLLIN)], left.as_millis() as u16);
        }
        for Worker { mut child, .. } in self.workers {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
