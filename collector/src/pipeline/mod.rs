//! Takes one crash from an agent's connection to a stored report.

mod allocator;
mod grouping;
mod progress;
mod reanalysis;
mod slots;
pub mod supervisor;
mod unfinished;

pub use progress::Progress;
pub use supervisor::limit_resources;
pub use unfinished::{Which, finish_each, finish_unfinished};

use crate::address_space;
use crate::debuginfod;
use crate::files::{self, ImageCache, ProcessFiles};
use crate::forward::Outgoing;
use crate::log::say;
use crate::parallel;
use crate::sources::agent::Crash;
use crate::sources::agent::{Captured, Held};
use anyhow::{Context, Result};
use lastgasp_analysis::{Detail, Process};
use lastgasp_report::{Report, render};
use lastgasp_snapshot::{Origin, Segments, Snapshot, core_file};
use lastgasp_store::{Pending, Store};
use lastgasp_wire::flag;
use slots::{Slots, Turn};
use std::fs::File;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use supervisor::Supervisor;

/// How the name of a run starts if its crashes are only tests, which are not forwarded.
pub const TRIAL_RUN: &str = "doctor-";

/// A worker that has grown past one of these makes way for a fresh one.
const SPENT_MEMORY: u64 = 512 << 20;
const SPENT_MEMORY_WHILE_BUSY: u64 = 4 << 30;
const SPENT_FILES: usize = 20_000;
/// With less address space to spare, the analysis is left to child processes.
const ROOM_FOR_ANALYSIS: u64 = 256 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Works for a daemon: it logs each report, and other collectors may serve other stores.
    Worker,
    /// Works for one process or command, and may end with it.
    OneShot,
}

pub struct Collector {
    pub store: Store,
    pub role: Role,
    /// Printed before a brief report.
    pub warning: Option<String>,
    pub library: ImageCache,
    pub slots: Slots,
    pub supervisor: Supervisor,
    /// Of the last crash's snapshot.
    last_size: AtomicU64,
    pub outgoing: Outgoing,
}

/// A report that is now in the store.
pub struct Filed {
    pub report: Report,
    pub repeat_in_run: bool,
}

impl Collector {
    pub fn new(store: Store, role: Role) -> Self {
        // A daemon should be small while it waits.
        Self::supervised(Supervisor::start(if role == Role::Worker { || () } else { warm_up }), store, role)
    }

    /// For one process or command. It takes a stand-in if the user's store is of no use, while `agent` is kept waiting.
    pub fn one_shot(agent: Option<&Arc<UnixStream>>) -> Result<Self> {
        let supervisor = Supervisor::start(warm_up);
        let _heartbeat = agent.map(|agent| supervisor.keep_waiting(agent));
        let (store, problem) = Store::writable_or_stand_in()?;
        let warning = problem.map(|error| format!("{error}. This report is kept in {}", store.path().display()));
        let collector = Self::supervised(supervisor, store, Role::OneShot);
        Ok(Self { warning: warning.or_else(|| collector.outgoing.warning()), ..collector })
    }

    fn supervised(supervisor: Supervisor, store: Store, role: Role) -> Self {
        let (slots, outgoing, library) = (Slots::new(&store), Outgoing::new(&store), ImageCache::new());
        Self { slots, outgoing, store, role, warning: None, last_size: 0.into(), library, supervisor }
    }

    /// Needs a thread of its own, whose priority it lowers.
    pub fn serve(&self, socket: Arc<UnixStream>) {
        if let Err(error) = self.try_serve(socket) {
            say(format_args!("{error:#}"));
        }
    }

    /// Gets memory and files ready for a crash like the last, which the calling thread should then serve.
    pub fn prepare(&self) {
        if let size @ 1.. = self.last_size.load(Relaxed)
            && self.slots.is_idle()
        {
            self.store.prepare(size + size / 8);
            allocator::keep_ready(3 * size as usize);
        }
    }

    pub fn is_spent(&self) -> bool {
        // What analyses in progress take is given back, and a new worker would only take as much again beside this one.
        let limit = if self.slots.is_idle() { SPENT_MEMORY } else { SPENT_MEMORY_WHILE_BUSY };
        self.images.file_count() > SPENT_FILES || allocator::own_memory() > limit
    }

    pub fn library(&self) -> &ImageCache {
        &self.images
    }

    /// Stores and analyses a snapshot that came from no agent.
    pub fn add(&self, snapshot: &Snapshot, memory: &Segments, files: &ProcessFiles) -> Result<Report> {
        let id = &snapshot.facts.id;
        match self.store.add_pending(id, |file| core_file::write(snapshot, memory, file))? {
            Some(pending) => {
                self.file_report(self.slots.for_analysis(|| ()), snapshot, memory, files, Detail::Full)?;
                self.wrap_up(pending)?;
            }
            None => finish_unfinished(&self.store, Which::All),
        }
        Ok(self.store.report(id)?)
    }

    fn try_serve(&self, socket: Arc<UnixStream>) -> Result<()> {
        let Some(mut held) = Held::receive(socket, self)? else { return Ok(()) };
        let Some(captured) = held.capture(self).inspect_err(|error| held.explain(error))? else { return Ok(()) };
        let Captured { pending, snapshot, memory, files } = captured;
        let id = pending.id().to_owned();
        let is_last_chance = self.outgoing.is_on() && self.role == Role::OneShot && held.may_end_collector();
        if self.images.has_lacked_room() || !address_space::has_room_for(ROOM_FOR_ANALYSIS) {
            // This process could abort at any allocation. A child that does is followed by one that attempts less.
            drop((pending, memory, files));
            let waiting = held.unless_released(is_last_chance);
            unfinished::finish_one(&self.store, &id, self.role);
            let filed = Filed { report: self.store.report(&id)?, repeat_in_run: false };
            self.announce(waiting, &filed, &snapshot, is_last_chance);
            return Ok(());
        }
        // Any number of crashes may be waiting, so one that has to reads its memory back from the store.
        let mut memory = Some(memory);
        // Before the release, so that a crash loop cannot run ahead of its reports.
        let turn = self.slots.for_analysis(|| memory = None);
        let mut waiting = held.unless_released(is_last_chance);
        let file = |memory: &Segments| self.file_report(turn, &snapshot, memory, &files, Detail::Full);
        let filed = match &memory {
            Some(memory) => file(memory),
            None => with_stored(pending.file(), |_, memory| file(memory)),
        };
        let filed = filed.inspect_err(|error| waiting.iter_mut().for_each(|held| held.explain(error)))?;
        self.announce(waiting, &filed, &snapshot, is_last_chance);
        if filed.report.partial {
            grouping::join_later(&self.store, &filed.report)?;
        }
        drop((files, filed, snapshot, memory));
        supervisor::give_way();
        self.last_size.store(pending.size(), Relaxed);
        self.wrap_up(pending)
    }

    /// Prints and sends what must be done before the process is released, and releases it.
    fn announce(&self, mut waiting: Option<Held>, filed: &Filed, snapshot: &Snapshot, is_last_chance: bool) {
        if let Some(held) = &mut waiting {
            held.print(filed, &snapshot.facts.environment, self.warning.as_deref());
        }
        if is_last_chance {
            self.outgoing.send_now(&filed.report.id);
        }
    }

    pub fn add_pending(&self, crash: &Crash, snapshot: &Snapshot, memory: &Segments) -> Result<Option<Pending>> {
        self.store.restore()?;
        let is_trial = snapshot.facts.run.as_ref().is_some_and(|run| run.starts_with(TRIAL_RUN));
        if !crash.has(flag::LIVE) && !is_trial {
            self.outgoing.enqueue(&snapshot.facts.id);
        }
        let pending = self.store.add_pending(&snapshot.facts.id, |file| core_file::write(snapshot, memory, file))?;
        // A copy that was cut off, or never written, must not displace a whole one.
        if crash.has(flag::RESENT) && crash.is_complete {
            self.store.note_resent(&snapshot.facts.id);
        }
        Ok(pending)
    }

    fn file_report(
        &self,
        _turn: Turn,
        snapshot: &Snapshot,
        memory: &Segments,
        files: &ProcessFiles,
        detail: Detail,
    ) -> Result<Filed> {
        let _watch = self.supervisor.watch(supervisor::ANALYSIS_LIMIT);
        let mut report = analyse(&self.store, snapshot, memory, files, detail);
        let added = self.store.add_report(&report)?;
        report.seen = Some(added.seen);
        if self.role == Role::Worker {
            let _ = std::io::stderr().write_all((render::headline(&report) + "\n").as_bytes());
        }
        Ok(Filed { report, repeat_in_run: added.repeat_in_run })
    }

    /// What nobody waits for.
    fn wrap_up(&self, pending: Pending) -> Result<()> {
        // The next crash of a storm would only take it again.
        if self.slots.is_idle() {
            allocator::return_free_memory();
        }
        let id = pending.id().to_owned();
        let archived = {
            let _slot = self.slots.for_archive();
            pending.archive()
        };
        self.images.save();
        if debuginfod::opted_in_servers().is_some() && debuginfod::fetch_missing(&self.store.report(&id)?, &self.images)
        {
            self.reanalyse(&id)?;
        }
        Ok(archived?)
    }
}

fn with_stored<T>(snapshot: &File, work: impl FnOnce(&Snapshot, &Segments) -> Result<T>) -> Result<T> {
    let bytes = files::map_whole(snapshot).context("cannot read the snapshot")?;
    let core = core_file::read(&bytes).context("cannot read the snapshot")?;
    work(&core.snapshot, &core.memory)
}

fn analyse(store: &Store, snapshot: &Snapshot, memory: &Segments, files: &ProcessFiles, detail: Detail) -> Report {
    let analyse = || lastgasp_analysis::analyse(&Process::new(snapshot, memory, files, detail));
    let (mut report, fingerprint) = if files.images.is_warm() {
        analyse()
    } else {
        let files = files.share();
        let prefetch = move || lastgasp_analysis::prefetch(&Process::new(snapshot, memory, &files, detail));
        parallel::join(prefetch, analyse).1
    };
    files.images.mark_warm();
    let stalled = files.root.stalled().into_iter().map(|stalled| (stalled.to_string(), "once it does"));
    let lacks_file = || {
        snapshot.facts.modules.iter().any(|module| module.origin == Origin::Missing && files.pinned(module).is_none())
    };
    let limit = address_space::limit().filter(|&limit| {
        files.images.has_lacked_room() || limit < 4 * ROOM_FOR_ANALYSIS && (detail < Detail::Full || lacks_file())
    });
    let cramped = limit.map(|limit| {
        (format!("the collector had only {} MiB of address space", limit >> 20), "under a higher `ulimit -v`")
    });
    report.notes.extend(stalled.chain(cramped).map(|(why, when)| {
        format!("Names and source lines may be missing, since {why}. `lastgasp reanalyze` adds them {when}.").into()
    }));
    grouping::join_known_bug(store, &mut report, &fingerprint);
    report.process.user = report.process.uid.and_then(user_name);
    report
}

/// On a cluster each look-up may be a round trip to a directory server.
fn user_name(uid: u32) -> Option<String> {
    static OWN: OnceLock<Option<String>> = OnceLock::new();
    let look_up = || nix::unistd::User::from_uid(uid.into()).ok().flatten().map(|user| user.name);
    if uid == nix::unistd::geteuid().as_raw() { OWN.get_or_init(look_up).clone() } else { look_up() }
}

/// What the first analysis would otherwise wait for.
fn warm_up() {
    lastgasp_analysis::warm_up();
    user_name(nix::unistd::geteuid().as_raw());
}
