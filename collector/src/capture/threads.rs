//! Stops a process's threads with ptrace and reads their registers.

use super::ptrace::Tracee;
use super::stat::nested_ids;
use super::stops::{STOP_TIMEOUT, Traced, seize, wait};
use super::{Live, cpu};
use bstr::ByteSlice;
use foldhash::HashSet;
use lastgasp_snapshot::cpu::{Architecture, Registers};
use lastgasp_snapshot::{Snapshot, Thread, auxiliary};
use nix::dir::Dir;
use nix::fcntl::AtFlags;
use nix::sys::stat::fstatat;
use nix::unistd::Pid;
use std::time::Instant;

/// The threads are listed again after each round, since those that still ran may have started others.
const MAX_ROUNDS: usize = 8;
/// No CPU has a larger register set.
const MAX_SET_SIZE: usize = 16 << 10;

/// How many threads were found in each state.
#[derive(Clone, Copy, Default)]
pub struct Outcome {
    pub stopped: usize,
    /// The threads whose registers could not be read.
    pub missed: usize,
    /// Those of the missed that could be traced, but did not come out of the kernel in time.
    pub unresponsive: usize,
}

/// One thread's id, as `/proc`, the collector and the process itself each number it. PID namespaces make them differ.
struct Task {
    in_proc: u32,
    for_collector: Pid,
    for_process: u32,
}

/// Adds every thread that the snapshot does not have yet. For a sample, `spared` has the threads to leave alone, and no
/// other is awaited in state D or stopped in a transfer, since the process is to go on.
pub fn stop(live: &Live, snapshot: &mut Snapshot, spared: Option<&[u32]>) -> (Traced, Outcome) {
    let (mut traced, mut outcome, deadline) = (Traced(Vec::new()), Outcome::default(), Instant::now() + STOP_TIMEOUT);
    let known: HashSet<u32> =
        snapshot.threads.iter().map(|thread| thread.id).chain(spared.into_iter().flatten().copied()).collect();
    let is_late = |task: &Task| Instant::now() >= deadline || spared.is_some() && state(live, task) == Some(b'D');
    let is_left = |task: &Task| spared.is_some() && is_in_transfer(live, task);
    let (mut listed, mut numbering) = (HashSet::default(), None);
    for _ in 0..MAX_ROUNDS {
        let new: Vec<_> = list(live).into_iter().filter(|&id| listed.insert(id)).collect();
        if new.is_empty() || listed.len() == known.len() {
            break;
        }
        let numbering = numbering.get_or_insert_with(|| Numbering::of(live, snapshot));
        let tasks =
            new.into_iter().filter_map(|id| numbering.task(live, id)).filter(|task| !known.contains(&task.for_process));
        // All are asked first, so that they stop side by side.
        let asked: Vec<_> = tasks
            .map(|task| (is_left(&task), task))
            .map(|(is_left, task)| (is_left, !is_left && numbering.is_traceable && interrupt(live, &task), task))
            .collect();
        for (was_left, was_asked, task) in asked {
            let signal = was_asked.then(|| wait(task.for_collector, || is_late(&task))).flatten();
            traced.0.extend(signal.map(|signal| (task.for_collector, signal)));
            match signal.and_then(|_| read(&task, snapshot.architecture)) {
                Some(thread) => {
                    snapshot.facts.thread_names.entry(thread.id).or_insert_with(|| {
                        let name = live.contents(&format!("task/{}/comm", task.in_proc)).unwrap_or_default();
                        name.trim_ascii_end().to_str_lossy().into_owned()
                    });
                    snapshot.threads.push(thread);
                }
                None if is_alive(live, &task) => {
                    outcome.missed += 1;
                    outcome.unresponsive += usize::from(was_left || was_asked && signal.is_none());
                }
                None => {}
            }
        }
    }
    outcome.missed = outcome.missed.saturating_sub(numbering.map_or(0, |numbering| numbering.emulator_threads));
    outcome.stopped = traced.0.len();
    (traced, outcome)
}

/// Stops one thread for as long as it takes to read its registers. If it does not stop in time, it goes on only when the
/// calling thread ends.
pub fn glimpse(live: &Live, id: Pid, architecture: Architecture) -> Option<Thread> {
    let task = Task { in_proc: id.as_raw() as u32, for_collector: id, for_process: 0 };
    let deadline = Instant::now() + STOP_TIMEOUT;
    let signal =
        (!is_in_transfer(live, &task) && interrupt(live, &task)).then(|| wait(id, || Instant::now() >= deadline))??;
    let _traced = Traced(vec![(id, signal)]);
    read(&task, architecture)
}

impl Outcome {
    /// Says how many threads the snapshot lacks, after `recovered` came by another way.
    pub fn note_missed(&self, snapshot: &mut Snapshot, recovered: usize) {
        if let missed @ 1.. = self.missed.saturating_sub(recovered) {
            snapshot.facts.missed_threads = missed;
            snapshot
                .facts
                .notes
                .push(format!("Threads are missing ({missed}): they could not be stopped to read their registers."));
        }
    }
}

/// How the ids in the process's `/proc` relate to the collector's and the process's own.
struct Numbering {
    /// The collector's place among the nested PID namespaces, if there are several.
    level: Option<usize>,
    is_traceable: bool,
    /// qemu-user has one thread of its own.
    emulator_threads: usize,
}

impl Numbering {
    fn of(live: &Live, snapshot: &Snapshot) -> Self {
        let ids = nested_ids(live.contents("status"));
        let level = ids.iter().rposition(|&id| id == live.pid.as_raw() as u32);
        // Under an emulator, ptrace would give the emulator's registers.
        let entry = live.contents("auxv").and_then(|auxv| auxiliary(&auxv, libc::AT_ENTRY));
        let is_emulated = entry.is_some() && entry != snapshot.auxiliary(libc::AT_ENTRY);
        let is_qemu = is_emulated && live.contents("maps").is_some_and(|maps| maps.contains_str("/qemu-"));
        Self {
            emulator_threads: is_qemu.into(),
            level: level.filter(|_| ids.len() > 1),
            is_traceable: !is_emulated && (level.is_some() || ids.is_empty()),
        }
    }

    fn task(&self, live: &Live, in_proc: u32) -> Option<Task> {
        let ids =
            self.level.map_or_else(|| vec![in_proc], |_| nested_ids(live.contents(&format!("task/{in_proc}/status"))));
        Some(Task {
            in_proc,
            for_collector: Pid::from_raw(*ids.get(self.level.unwrap_or(0))? as i32),
            for_process: *ids.last()?,
        })
    }
}

/// The folder of threads has two links, and one for each. Asking is much quicker than listing it.
pub fn has_one_thread(live: &Live) -> bool {
    fstatat(&live.folder, "task", AtFlags::empty()).is_ok_and(|folder| folder.st_nlink == 3)
}

fn list(live: &Live) -> Vec<u32> {
    let folder = live.open("task").and_then(|folder| Dir::from_fd(folder.into()).ok());
    folder
        .into_iter()
        .flatten()
        .map_while(Result::ok)
        .filter_map(|entry| entry.file_name().to_str().ok()?.parse().ok())
        .collect()
}

/// A main thread that has exited stays listed.
fn is_alive(live: &Live, task: &Task) -> bool {
    state(live, task).is_some_and(|state| !b"ZX".contains(&state))
}

fn state(live: &Live, task: &Task) -> Option<u8> {
    Some(super::stat::Stat::parse(&live.contents(&format!("task/{}/stat", task.in_proc))?)?.state)
}

fn is_in_transfer(live: &Live, task: &Task) -> bool {
    super::survey::is_in_transfer(live.pid.as_raw() as u32, task.for_collector.as_raw() as u32)
}

fn interrupt(live: &Live, task: &Task) -> bool {
    // SAFETY: signal 0 only checks that the thread is the peer's, whatever folder the peer passed.
    let is_peers = unsafe { libc::syscall(libc::SYS_tgkill, live.pid.as_raw(), task.for_collector.as_raw(), 0) } == 0;
    is_peers && seize(task.for_collector)
}

/// Its buffer would cost a process with one thread four page faults.
#[inline(never)]
fn read(task: &Task, architecture: Architecture) -> Option<Thread> {
    let mut buffer = [0; MAX_SET_SIZE];
    let (tracee, id) = (Tracee(task.for_collector), task.for_process);
    let mut thread = Thread::from_sets(architecture, id, |set| tracee.register_set(set, &mut buffer).map(Vec::from))?;
    cpu::undo_interruption(tracee, &mut thread.registers);
    Some(thread)
}

/// The registers of a thread that the calling thread has stopped.
pub fn registers_of(thread: Pid) -> Option<Registers> {
    let task = Task { in_proc: 0, for_collector: thread, for_process: 0 };
    read(&task, Architecture::default()).map(|thread| thread.registers)
}
