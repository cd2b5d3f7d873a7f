//! The conversation with an agent, from its first record until its process has been captured.

use super::connection::Connection;
use super::process::WaitingProcess;
use super::stream::{Captured, Decoder};
use crate::capture::{Live, Stopped, gather};
use crate::files::{ProcessFiles, Root};
use anyhow::{Context, Result};
use lastgasp_snapshot::cpu::Model;
use lastgasp_wire::{reply, role};
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::Pid;
use std::io::BufReader;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;

/// A process whose records have arrived, and which is yet to be captured.
pub struct Incoming {
    pub process: WaitingProcess,
    stream: BufReader<Connection>,
    decoder: Decoder,
    /// `None` if the process passed no way to read it, or has ended.
    live: Option<Live>,
    root: Root,
}

impl Incoming {
    /// Reads the agent's records up to their end.
    pub fn receive(socket: Arc<UnixStream>) -> Result<Self> {
        // The process's ids come from the kernel, never from the stream.
        let peer = getsockopt(&socket, PeerCredentials).context("the connection is not a Unix socket")?;
        let pid = Pid::from_raw(peer.pid());
        let mut stream = BufReader::with_capacity(32 << 10, Connection::new(Arc::clone(&socket)));
        let mut decoder = Decoder::read(&mut stream).with_context(|| format!("refused a stream from pid {pid}"))?;
        decoder.snapshot.facts.uid = Some(peer.uid());
        if decoder.is_complete {
            // An agent of version 0.1.0 does not describe the CPU to a daemon.
            decoder.snapshot.facts.cpu.get_or_insert_with(Model::of_this_machine);
        }

        let mut passed: Vec<_> = decoder.roles.iter().copied().zip(stream.get_mut().descriptors.drain(..)).collect();
        let mut take = |role| Some(passed.swap_remove(passed.iter().position(|passed| passed.0 == role)?).1);
        let process = WaitingProcess::new(socket, pid, take(role::STDERR), &decoder);
        let proc = take(role::PROC).zip(take(role::MEMORY)).filter(|_| process.is_connected());
        let live = proc.and_then(|(folder, memory)| Live::new(pid, folder, memory));
        let root =
            take(role::ROOT).map_or_else(Root::own, |root| Root::of_process(root, |name| live.as_ref()?.open(name)));
        Ok(Self { process, stream, decoder, live, root })
    }

    /// The store that the process's environment names.
    pub fn wanted_store(&self) -> Option<&Path> {
        self.decoder.wanted_store.as_deref()
    }

    pub fn root(&self) -> Root {
        self.root.clone()
    }

    /// Sends the agent on to its next way out.
    pub fn decline(self) {
        self.process.reply(reply::DECLINED);
    }

    /// Stops the process's other threads, and adds them to the snapshot.
    pub fn add_threads(&mut self) {
        if !self.decoder.is_complete || !self.process.is_connected() {
            return;
        }
        self.process.stopped = self.live.as_ref().map(|live| Stopped::all(live, &mut self.decoder.snapshot));
        let outcome = self.process.stopped.as_ref().map(|stopped| stopped.outcome);
        let before = self.decoder.snapshot.threads.len();
        // Where ptrace is refused, the agent collects the threads itself.
        if outcome.is_none_or(|outcome| outcome.stopped == 0 && outcome.missed > 0) {
            ask(&mut self.stream, reply::SEND_THREADS, &mut self.decoder);
        }
        let recovered = self.decoder.snapshot.threads.len() - before;
        outcome.inspect(|outcome| outcome.note_missed(&mut self.decoder.snapshot, recovered));
    }

    /// Reads the process's memory, and pins the files that it has loaded.
    pub fn capture(self, files: &ProcessFiles) -> (Captured, WaitingProcess) {
        let Self { process, mut stream, decoder, live, .. } = self;
        let (is_complete, notes) = (decoder.is_complete, decoder.snapshot.facts.notes.len());
        let mut captured = decoder.capture(live.as_ref(), files);
        let snapshot = &mut captured.snapshot;
        // An agent unwinds for a daemon only on request, since that adds a fifth to the time of a PyTorch report.
        if is_complete && snapshot.facts.backtrace.is_empty() {
            let mut answer = Decoder::default();
            ask(&mut stream, reply::SEND_BACKTRACE, &mut answer);
            snapshot.facts.backtrace = answer.snapshot.facts.backtrace;
            // The backtrace may lead to an embedded interpreter, whose memory is then needed too.
            if let Some(live) = live.as_ref().filter(|live| !live.has_ended()) {
                snapshot.facts.notes.truncate(notes);
                captured.memory = captured.memory.with(gather(snapshot, live, Some(live), files));
            }
        }
        let facts = &mut snapshot.facts;
        if !facts.partial && (!process.is_connected() || live.is_some_and(|live| live.has_ended())) {
            facts.partial = true;
            facts.notes.push("This report is partial: the process ended while it was captured.".to_owned());
        }
        (captured, process)
    }
}

/// Sends a request, and decodes the records that answer it.
fn ask(stream: &mut BufReader<Connection>, request: u32, decoder: &mut Decoder) {
    stream.get_mut().request(request);
    decoder.read_to_end(stream);
}
