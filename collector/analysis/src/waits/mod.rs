//! What each thread waits for, in this process and in those that it depends on, and which of them can never go on.

mod acquisitions;
mod collectives;
mod departures;
mod futexes;
mod handlers;
mod lock_attempts;
mod locks;
mod openmp;
mod peers;
pub mod polls;
mod proof;
mod queues;
mod system_calls;
mod turns;

pub use futexes::callee;
pub use handlers::interrupted_call;
pub use lock_attempts::of_databases;
pub use system_calls::describe as describe_stream;

use crate::evidence::variables::{self, Reach};
use crate::evidence::wait::{Departure, Party, Reason, Thing, Wait, Waker};
use crate::evidence::{Evidence, Runtimes};
use crate::process::Process;
use crate::trace::{ClassifiedFrame, ClassifiedTrace, Role};
use foldhash::{HashMap, HashSet};
use lastgasp_snapshot::activity::{ProcessState, State, ThreadState};
use lastgasp_snapshot::{Call, Memory};

pub struct Waits<'a> {
    pub evidence: Evidence<'a>,
    pub main_thread: u32,
    /// Each process's threads and tasks, the main one first.
    members: HashMap<u32, Vec<Party>>,
    /// The index of the trace of each of this process's own.
    traces: HashMap<Party, usize>,
    /// A party that is not here is running.
    waits: HashMap<Party, Wait>,
    /// What the kernel said of this process's threads shortly before they were stopped.
    earlier: HashMap<u32, &'a ThreadState>,
    /// Those that can never go on.
    stuck: HashSet<Party>,
    /// Those whose waits have no timeout, whether or not a signal's handler could end them.
    untimed: HashSet<Party>,
    /// Those that sleep in a loop, and whether it has work to do between its sleeps.
    looping: HashMap<Party, bool>,
    departures: Vec<Departure>,
}

/// Reads the locks that the threads wait for, so that capture keeps them.
pub fn read_needed_memory(process: &Process) {
    let stopped = process.snapshot.threads.iter().map(|thread| thread.registers.interrupted_call(process));
    let own = process.snapshot.facts.activity.iter().filter_map(|activity| activity.own());
    let unstopped = own.flat_map(|own| &own.threads).filter(|thread| thread.position.is_some());
    for call in stopped.chain(unstopped.map(|thread| thread.call)) {
        match call.map(|call| call.meaning(process.snapshot.architecture)) {
            Some(Call::Futex(futex)) => drop(process.some_bytes(futex.address.saturating_sub(16), 64)),
            Some(Call::Open(path)) => drop(process.c_string(path, libc::PATH_MAX as usize)),
            _ => {}
        }
    }
}

/// Whether the samples of its busy threads show a computation. At capture, this keeps the memory that tells.
pub fn advances(process: &Process, runtimes: &Runtimes) -> bool {
    let is_programs = |&address: &u64| !runtimes.iter().any(|runtime| runtime.is_bookkeeping(address));
    let motion = process.snapshot.facts.activity.as_ref().and_then(|activity| activity.motion.as_ref());
    motion.is_some_and(|motion| motion.advances || motion.advancing_words.iter().any(is_programs))
}

impl<'a> Waits<'a> {
    pub fn find(evidence: Evidence<'a>) -> Self {
        let processes = evidence.facts.activity.iter().flat_map(|activity| &activity.processes);
        let earlier = processes.clone().take(1).flat_map(|own| &own.threads).map(|it| (it.id, it)).collect();
        let (members, traces, waits, stuck, untimed, looping, departures) = Default::default();
        let surveyed_main = processes.clone().next().and_then(|own| own.threads.first());
        let main_thread = surveyed_main.map_or(evidence.facts.pid, |thread| thread.id);
        let mut all =
            Self { evidence, main_thread, members, traces, waits, earlier, stuck, untimed, looping, departures };
        let threads = futexes::Threads::of(&evidence);
        for (index, trace) in evidence.traces.iter().enumerate().filter(|(_, trace)| trace.is_thread()) {
            let party = Party::Thread(trace.thread_id);
            all.traces.insert(party, index);
            all.add(evidence.facts.pid, party, all.of_own_thread(trace, &threads));
        }
        all.traces.extend(evidence.traces.iter().enumerate().filter_map(|(index, trace)| match trace.role {
            Role::Task(address) => Some((Party::Task(address), index)),
            _ => None,
        }));
        for runtime in evidence.present_runtimes() {
            for task in runtime.tasks().iter().filter(|task| matches!(task.party, Party::Task(_))) {
                let trace = all.trace(task.party);
                let wait = trace.and_then(|trace| runtime.wait_of(trace, task.wait.as_ref())).or(task.wait.clone());
                all.add(evidence.facts.pid, task.party, wait.map(|wait| all.with_name(wait)));
            }
        }
        let tasks = || evidence.present_runtimes().flat_map(|runtime| runtime.tasks());
        let main = tasks().find(|task| task.is_main).map_or(Party::Thread(main_thread), |task| task.party);
        all.members.values_mut().for_each(|own| own.sort_by_key(|&party| party != main));
        for process in processes.skip(1) {
            for thread in &process.threads {
                let wait = system_calls::of_surveyed(&evidence, thread);
                all.add(process.pid, Party::Foreign { pid: process.pid, thread: thread.id }, wait);
            }
        }
        all.follow_polls();
        all.follow_sockets();
        all.follow_acquisitions();
        all.follow_queues();
        all.follow_turns();
        all.untimed = all.waits.iter().filter(|(_, wait)| wait.is_endless).map(|(&party, _)| party).collect();
        // A runtime that runs tasks on its threads has handlers of its own for all these signals.
        if tasks().all(|task| matches!(task.party, Party::Task(_))) {
            all.allow_for_signals();
        }
        all.stuck = proof::stuck(&all.members, &all.waits, evidence.facts);
        all.departures = all.find_departures();
        all
    }

    fn add(&mut self, pid: u32, party: Party, wait: Option<Wait>) {
        let children = self.process(pid).map(|process| &process.children).filter(|children| !children.is_empty());
        let wait = wait.map(|wait| system_calls::with_stream(&self.evidence, wait));
        // A runtime may know that it waits for a child, and not for which.
        let wait = wait.map(|wait| match (wait.reason, &wait.waker, children) {
            (Reason::Child, Waker::Unknown, Some(children)) => wait.ended_by(Waker::Processes(children.clone()), false),
            _ => wait,
        });
        self.members.entry(pid).or_default().push(party);
        self.waits.extend(wait.map(|wait| (party, wait)));
    }

    fn of_own_thread(&self, trace: &ClassifiedTrace, threads: &futexes::Threads) -> Option<Wait> {
        let (evidence, earlier) = (&self.evidence, self.earlier.get(&trace.thread_id).copied());
        let seen = match trace.thread().filter(|_| earlier.is_none_or(|it| it.state != State::Stopped)) {
            None => return system_calls::of_surveyed(evidence, earlier?),
            // The kernel's workers for io_uring run none of the program's code.
            Some(_) if trace.frames.is_empty() => return Some(Wait::inert("work")),
            Some(thread) => thread.registers.interrupted_call(evidence.process).and_then(|call| {
                // What the survey found holds only if the thread has been in this call ever since.
                let same = |it: &&ThreadState| {
                    it.state == State::Asleep && it.call.is_some_and(|it| it.arguments == call.arguments)
                };
                match call.meaning(evidence.process.snapshot.architecture) {
                    Call::Futex(futex) => futexes::wait(evidence, trace, futex, threads),
                    call => Some(system_calls::wait(evidence, call, earlier.filter(same), true)),
                }
            }),
        };
        let of_runtime = || evidence.present_runtimes().find_map(|runtime| runtime.wait_of(trace, seen.as_ref()));
        let known = collectives::wait(trace, seen.is_some()).or_else(|| lock_attempts::wait(evidence, trace));
        Some(self.with_name(known.or_else(of_runtime).or(seen)?))
    }

    fn with_name(&self, mut wait: Wait) -> Wait {
        if let Some(object) = wait.script_object {
            let holders =
                variables::all(self.evidence.runtimes, Reach::Far).filter(|variable| variable.object == object);
            // A global has the same name in every thread.
            let best = holders.min_by_key(|it| (it.depth > 0 || !it.is_global, it.depth, !it.is_global));
            wait.object = best.map_or(wait.object, |variable| format!("`{}`", variable.path));
        }
        wait
    }

    /// A signal's handler runs on the main thread, and may end a wait that any thread could.
    fn allow_for_signals(&mut self) {
        let processes = self.evidence.facts.activity.iter().flat_map(|activity| &activity.processes);
        for process in processes.filter(|process| process.awaits_signals) {
            let is_thread = |party: &&Party| !matches!(party, Party::Task(_));
            let Some(&main) = self.members(process.pid).iter().find(is_thread) else { continue };
            if let Some(wait) = self.waits.get_mut(&main) {
                let is_own = wait.waker.has_process(process.pid);
                // A native lock is waited for again after a handler.
                let times_out = process.handles_alarm && (!wait.reason.is_lock() || wait.script_object.is_some());
                wait.is_endless &=
                    !matches!(wait.waker, Waker::AnyInProcess | Waker::Likely(_)) && !is_own && !times_out;
            }
            // A main thread that joins others runs its handlers too, so it may wake them.
            if self.waits.get(&main).is_some_and(|wait| wait.reason == Reason::Join) {
                for wait in self.waits.values_mut().filter(|wait| wait.reason == Reason::Work) {
                    wait.is_endless = false;
                }
            }
        }
    }

    pub fn of(&self, party: Party) -> Option<&Wait> {
        self.waits.get(&party)
    }

    pub fn is_stuck(&self, party: Party) -> bool {
        self.stuck.contains(&party)
    }

    pub fn is_looping(&self, party: Party) -> bool {
        self.looping.contains_key(&party)
    }

    /// Whether a thread, a task or another process runs, or is in a sleep after which it may do anything.
    pub fn is_anybody_at_work(&self) -> bool {
        let is_seen = |party: &&Party| !matches!(party, Party::Task(_)) || self.trace(**party).is_some();
        self.members.values().flatten().filter(is_seen).any(|party| {
            self.of(*party).is_none_or(|it| it.reason == Reason::Sleep && self.looping.get(party) != Some(&false))
        })
    }

    /// Whether all the others, in this process and in those around it, only wait for each other. That proves nothing, since
    /// some of these waits have timeouts.
    pub fn is_quiet_but_for(&self, excepted: &[Party]) -> bool {
        let own = self.evidence.facts.pid;
        let is_passive = |party: &Party| {
            let (Some(wait), is_own) = (self.of(*party), self.pid_of(*party) == own) else { return false };
            match (wait.reason, wait.thing) {
                (_, Thing::Item) | (Reason::Join | Reason::Child, _) => true,
                (Reason::Input | Reason::Work, Thing::Pipe) => wait.waker.has_process(own),
                (Reason::Wakeup, _) if !is_own => true,
                _ => self.untimed.contains(party),
            }
        };
        self.members.values().flatten().filter(|party| !excepted.contains(party)).all(is_passive)
    }

    pub fn members(&self, pid: u32) -> &[Party] {
        self.members.get(&pid).map_or(&[], Vec::as_slice)
    }

    /// This process's threads and tasks, the main thread first.
    pub fn own(&self) -> &[Party] {
        self.members(self.evidence.facts.pid)
    }

    pub fn pid_of(&self, party: Party) -> u32 {
        if let Party::Foreign { pid, .. } = party { pid } else { self.evidence.facts.pid }
    }

    pub fn trace_index(&self, party: Party) -> Option<usize> {
        self.traces.get(&party).copied()
    }

    /// `None` for another process's thread, and for a task that has no stack.
    pub fn trace(&self, party: Party) -> Option<&'a ClassifiedTrace<'a>> {
        self.evidence.traces.get(self.trace_index(party)?)
    }

    /// A party's innermost frames, if it has any.
    pub fn frames(&self, party: Party) -> &'a [ClassifiedFrame<'a>] {
        self.trace(party).map(ClassifiedTrace::innermost).unwrap_or_default()
    }

    /// Those of them that are the program's or a package's.
    pub fn own_frames(&self, party: Party) -> impl Iterator<Item = &'a ClassifiedFrame<'a>> + use<'a> {
        self.frames(party).iter().filter(|frame| frame.is_own_work())
    }

    pub fn process(&self, pid: u32) -> Option<&'a ProcessState> {
        self.evidence.facts.activity.as_ref()?.process(pid)
    }

    /// False if the thread was running a moment before the stop, so that its wait may be a passing one. A thread that
    /// waits by spinning keeps all but the top of its stack as it is.
    pub fn has_lasted(&self, party: Party) -> bool {
        const TOP_OF_STACK: u64 = 512;
        let Party::Thread(id) = party else { return true };
        let motion = self.evidence.facts.activity.iter().filter_map(|activity| activity.motion.as_ref());
        let busy = motion.flat_map(|motion| &motion.threads).find(|busy| busy.id == id && busy.samples > 2);
        let sp = || Some(self.trace(party)?.thread()?.registers.sp());
        self.is_looping(party)
            || self.earlier.get(&id).is_none_or(|earlier| earlier.state != State::Running)
            || busy.zip(sp()).is_some_and(|(busy, sp)| busy.settled_from < sp.saturating_add(TOP_OF_STACK))
    }
}
