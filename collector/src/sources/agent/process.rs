//! A process that waits in its agent for the collector's word.

use super::printer;
use crate::capture::{self, AskForBacktrace, Live, Stopped};
use crate::files::{ProcessFiles, Root};
use crate::log::say;
use crate::pipeline::supervisor::{CAPTURE_LIMIT, Watch};
use crate::pipeline::{Collector, Filed, Role};
use crate::sources::agent::{Connection, Crash};
use anyhow::{Context, Result};
use lastgasp_report::render;
use lastgasp_snapshot::{Segments, Snapshot};
use lastgasp_store::Pending;
use lastgasp_wire::{flag, reply, role};
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::Pid;
use std::fs::File;
use std::io::{BufReader, IsTerminal};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;

/// Dropping it releases the process.
pub struct Held {
    stream: BufReader<Connection>,
    crash: Crash,
    pid: Pid,
    descriptors: Vec<(u8, OwnedFd)>,
    stopped: Option<Stopped>,
    _heartbeat: Watch,
}

pub struct Captured<'a> {
    pub pending: Pending,
    pub snapshot: Snapshot,
    pub memory: Segments<'static>,
    pub files: ProcessFiles<'a>,
}

impl Held {
    /// `None` if the crash belongs in another store, or the daemon's has stalled.
    pub fn receive(socket: Arc<UnixStream>, collector: &Collector) -> Result<Option<Self>> {
        // Who it is comes from the kernel, never from the stream.
        let peer = getsockopt(&socket, PeerCredentials).context("the connection is not a Unix socket")?;
        let _heartbeat = collector.supervisor.keep_waiting(&socket);
        let mut stream = BufReader::with_capacity(32 << 10, Connection::new(socket));
        let mut crash =
            Crash::begin(&mut stream).with_context(|| format!("refused a stream from pid {}", peer.pid()))?;
        if collector.role == Role::Worker
            && (collector.store.answers().inspect_err(|error| say(error)).is_err()
                || crash.wanted_store.as_ref().is_some_and(|wanted| !is_same_folder(wanted, collector.store.path())))
        {
            crash.finish(&mut stream);
            stream.get_ref().replies.send(reply::DECLINED);
            return Ok(None);
        }
        crash.snapshot.facts.uid = Some(peer.uid());
        let connection = stream.get_mut();
        let descriptors = crash.roles.iter().copied().zip(connection.descriptors.drain(..)).collect();
        Ok(Some(Self { stream, crash, pid: Pid::from_raw(peer.pid()), descriptors, stopped: None, _heartbeat }))
    }

    /// Stores the snapshot and pins the files that it needs. `None` if the same crash came by another way before.
    pub fn capture<'a>(&mut self, collector: &'a Collector) -> Result<Option<Captured<'a>>> {
        let passed = self.descriptor(role::PROC).zip(self.descriptor(role::MEMORY));
        let live = passed
            .filter(|_| self.stream.get_ref().is_open())
            .and_then(|(folder, memory)| Live::new(self.pid, folder, memory));
        let root = self
            .descriptor(role::ROOT)
            .map_or_else(Root::own, |root| Root::of_process(root, |name| live.as_ref()?.open(name)));
        self.crash.snapshot.facts.host = capture::describe_host(&root, live.as_ref());
        let files = ProcessFiles::new(&collector.images, root);
        // An agent is still writing to a daemon. To another it always goes on to unwind, which before glibc 2.35 takes a
        // lock that a stopped thread may hold.
        if collector.role == Role::Worker && !self.crash.snapshot.auxv.is_empty() {
            self.stop_threads(live.as_ref());
        }
        self.crash.finish(&mut self.stream);
        self.crash.complete_cpu();
        if self.crash.is_complete && self.stream.get_ref().is_open() {
            self.add_threads(live.as_ref());
        }

        let (_slot, _watch) = (collector.slots.for_capture(), collector.supervisor.watch(CAPTURE_LIMIT));
        let mut snapshot = std::mem::take(&mut self.crash.snapshot);
        let (sent, lacks_backtrace) = (self.crash.take_memory(), snapshot.facts.backtrace.is_empty());
        let can_ask = self.crash.is_complete && lacks_backtrace;
        let ask: AskForBacktrace = &mut || {
            self.ask(reply::SEND_BACKTRACE);
            std::mem::take(&mut self.crash.snapshot.facts.backtrace)
        };
        let memory = capture::of_crash(&mut snapshot, sent, live.as_ref(), &files, can_ask.then_some(ask));
        if !snapshot.facts.partial && (!self.stream.get_ref().is_open() || live.is_some_and(|live| live.has_ended())) {
            snapshot.facts.partial = true;
            snapshot.facts.notes.push("This report is partial: the process ended while it was captured.".to_owned());
        }
        let pending = collector.add_pending(&self.crash, &snapshot, &memory)?;
        self.reply(reply::STORED);
        Ok(pending.map(|pending| Captured { pending, snapshot, memory, files }))
    }

    /// By ptrace, and failing that by asking the agent to collect them.
    fn add_threads(&mut self, live: Option<&Live>) {
        self.stop_threads(live);
        let before = self.crash.snapshot.threads.len();
        if self.stopped.as_ref().is_none_or(|stopped| stopped.outcome.stopped == 0 && stopped.outcome.missed > 0) {
            self.ask(reply::SEND_THREADS);
        }
        let recovered = self.crash.snapshot.threads.len() - before;
        self.stopped.iter().for_each(|stopped| stopped.outcome.note_missed(&mut self.crash.snapshot, recovered));
    }

    fn stop_threads(&mut self, live: Option<&Live>) {
        if let (None, Some(live)) = (&self.stopped, live) {
            self.stopped = Some(Stopped::all(live, &mut self.crash.snapshot));
        }
    }

    /// Releases the process, unless it waits for its report. Its other threads then stay stopped, as in a dead process.
    pub fn unless_released(mut self, must_wait: bool) -> Option<Self> {
        if self.crash.has(flag::LIVE) {
            self.stopped = None;
        }
        (must_wait || self.crash.has(flag::AWAITS_REPORT)).then_some(self)
    }

    /// Whether it is PID 1 or a child of it: a container's or a service's main process, which takes all others along.
    pub fn may_end_collector(&self) -> bool {
        let status = || std::fs::read_to_string(format!("/proc/{}/status", self.pid));
        !self.crash.has(flag::LIVE)
            && (self.pid.as_raw() == 1 || status().is_ok_and(|status| status.contains("\nPPid:\t1\n")))
    }

    pub fn print(&mut self, filed: &Filed, environment: &[String], warning: Option<&str>) {
        let Some(stderr) = self.descriptor(role::STDERR).map(File::from) else { return };
        let is_repeat = filed.repeat_in_run && !self.crash.has(flag::LIVE);
        let text = match warning {
            _ if is_repeat => render::headline(&filed.report) + "\n",
            Some(warning) => format!("lastgasp: {warning}\n{}", render::brief(&filed.report)),
            None => render::brief(&filed.report),
        };
        // The process's environment decides on colour, not a daemon's.
        let is_plain = |variable: &String| {
            variable == "TERM=dumb" || variable.strip_prefix("NO_COLOR=").is_some_and(|value| !value.is_empty())
        };
        let has_colour = stderr.is_terminal() && !environment.iter().any(is_plain);
        let text = if has_colour { text } else { anstream::adapter::strip_str(&text).to_string() };
        if printer::print(&stderr, &text).is_ok() {
            self.reply(reply::PRINTED);
        }
    }

    /// Says why there is no report where it would have been printed, since a one-shot collector has no log.
    pub fn explain(&mut self, error: &anyhow::Error) {
        if let Some(stderr) = self.descriptor(role::STDERR) {
            let _ = printer::print(&stderr.into(), &format!("lastgasp: {error:#}\n"));
        }
    }

    fn ask(&mut self, kind: u32) {
        self.stream.get_mut().ask(kind);
        self.crash.read_to_end(&mut self.stream);
    }

    fn descriptor(&mut self, role: u8) -> Option<OwnedFd> {
        let index = self.descriptors.iter().position(|passed| passed.0 == role)?;
        Some(self.descriptors.swap_remove(index).1)
    }

    fn reply(&self, kind: u32) {
        self.stream.get_ref().replies.send(kind);
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // In this order: the program's own handler may need the other threads, and a traced thread cannot be reaped.
        self.stopped = None;
        self.reply(reply::RELEASE);
    }
}

/// A system daemon's store for a user is a numbered folder in the one that it was given.
fn is_same_folder(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| {
        lastgasp_mounts::check(path).ok()?;
        path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
    };
    identity(one).is_some_and(|one| {
        [Some(other), other.parent().filter(|_| other.ends_with(nix::unistd::geteuid().to_string()))]
            .into_iter()
            .flatten()
            .any(|other| identity(other) == Some(one))
    })
}
