//! The sentences that say who waits for what, and where.

use super::chain::Chain;
use super::{Found, remarks};
use crate::evidence::Blame;
use crate::evidence::wait::{Departure, Party, Reason, Thing, Wait, Waker};
use crate::evidence::words::{finding, quoted};
use crate::trace::{ClassifiedFrame, ClassifiedTrace, Layer};
use crate::waits::Waits;
use foldhash::HashSet;
use lastgasp_report::render::names;
use lastgasp_report::text::{counted, upper_first};
use lastgasp_report::{self as report, Finding, Kind, Ties};

/// The rest of a longer chain is only counted.
const MOST_SENTENCES: usize = 4;

/// A finding with a sentence for each party of the chain, and then the remarks.
pub fn found(waits: &Waits, kind: Kind, chain: &Chain, advice: impl Into<String>) -> Option<Found> {
    let parties = &chain.parties;
    let sentences = parties.iter().enumerate().take(MOST_SENTENCES).map(|(index, &party)| {
        let waiters = [index.checked_sub(1), (chain.back_to == Some(index)).then(|| parties.len() - 1)];
        let wanted = waiters.into_iter().flatten().filter(|&it| it != index).filter_map(|it| waits.of(parties[it]));
        let mut held = wanted.filter(|wait| wait.reason.is_lock() && wait.waker.party() == Some(party));
        let holds = held.next().map(|wait| format!("holds {} and ", wait.object)).unwrap_or_default();
        let place = whereabouts(waits, party).map(|place| format!(" {place}")).unwrap_or_default();
        let doing = waits.of(party).map_or("is running".to_owned(), |wait| doing(waits, party, wait, false));
        // A script's function that waits for other ranks is both the call and the place.
        let call = waits.of(party).filter(|it| it.reason == Reason::Peers).map(|it| format!(" in {}", it.object));
        let place = call.and_then(|it| place.strip_prefix(&it).filter(|it| it.starts_with(" ("))).unwrap_or(&place);
        // The place is the waiter's, and not that of the safepoint.
        let has_clause = doing.contains(", ") || waits.of(party).is_some_and(|it| it.reason == Reason::Collection);
        let comma = if has_clause && !doing.ends_with(',') && !place.is_empty() { "," } else { "" };
        (party, upper_first(&format!("{} {holds}{doing}{comma}{place}.", name(waits, party))))
    });
    let mut summary = Vec::from_iter(joiner(waits, chain));
    for (party, sentence) in sentences {
        summary.push(sentence);
        for remark in waits.of(party).iter().flat_map(|wait| &wait.remarks) {
            summary.extend((!summary.contains(remark)).then(|| remark.clone()));
        }
    }
    let rest = parties.len().checked_sub(MOST_SENTENCES).filter(|&rest| rest > 0);
    let rest = rest.map(|rest| format!("It goes on like that through {}.", counted(rest, "more thread")));
    summary.extend(rest.into_iter().chain(remarks::all(waits, kind, chain)));
    let proof = "None of these waits has a timeout, and whoever could end one is waiting too, or gone.".to_owned();
    // A thread that is only in a standard library, as the main one is at exit, is not to blame if another can be.
    let mut sites: Vec<_> = parties.iter().filter_map(|&party| site(waits, party)).collect();
    sites.sort_by_key(|site| !waits.evidence.traces[site.trace].frames[site.frame].is_own_work());
    // The views lead with the blamed stack, also where no code of the program's is left on it.
    let bare_site = || {
        let index = waits.trace_index(*parties.first()?)?;
        let frame = waits.evidence.traces[index].frames.len().checked_sub(1)?;
        Some(Blame { package: None, ..Blame::at(&waits.evidence, index, frame)? })
    };
    let is_task = matches!(parties.first(), Some(Party::Task(_)));
    sites.extend((sites.is_empty() && is_task).then(bare_site).flatten());
    let finding = finding(kind, summary.join(" "), (kind == Kind::Deadlock).then_some(proof), advice)?;
    Some(Found { finding: Finding { ties: ties(waits, chain), ..finding }, sites, parties: parties.clone() })
}

fn ties(waits: &Waits, chain: &Chain) -> Ties {
    let (mut seen, departures) = (HashSet::from_iter([waits.evidence.facts.pid]), remarks::departures(waits, chain));
    let told = || chain.parties.iter().copied().take(MOST_SENTENCES);
    let other_end = |party| match waits.of(party)? {
        Wait { reason: Reason::Child, waker: Waker::Processes(pids), .. } if pids.len() > 1 => None,
        Wait { waker: Waker::Processes(pids), .. } => pids.iter().copied().find(|&pid| pid != waits.pid_of(party)),
        _ => None,
    };
    let on_chain = told().flat_map(|party| [Some(waits.pid_of(party)), other_end(party)]);
    let named = on_chain.chain(departures.iter().map(|it| it.child)).flatten();
    Ties {
        processes: named.filter(|&pid| seen.insert(pid)).collect(),
        tells_of_failure: departures.iter().any(Departure::is_known_failure)
            || told().any(|party| waits.of(party).is_some_and(|wait| wait.tells_of_failure)),
        to_sample: None,
    }
}

/// The main thread's wait for the end of the chain's first party, since it might otherwise have been the one to wake that.
fn joiner(waits: &Waits, chain: &Chain) -> Option<String> {
    let (&main, &first) = (waits.own().first().filter(|it| !chain.parties.contains(it))?, chain.parties.first()?);
    let wait = waits.of(main).filter(|it| it.reason == Reason::Join && it.waker.party() == Some(first))?;
    waits.of(first).filter(|it| it.waker == Waker::AnyInProcess)?;
    let place = place(waits, &site(waits, main)?);
    Some(upper_first(&format!("{} {} {place}.", name(waits, main), doing(waits, main, wait, false))))
}

/// What stands in a stack in place of the frames that do the waiting.
pub fn wait_line(waits: &Waits, party: Party, wait: &Wait) -> String {
    doing(waits, party, wait, true).trim_end_matches(',').to_owned()
}

/// Such as ``waits for `table_mutex` ``. A finding names a lock's holder in its next sentence.
fn doing(waits: &Waits, party: Party, wait: &Wait, names_holder: bool) -> String {
    let object = &wait.inside.as_ref().map_or(wait.object.clone(), |call| format!("{}, inside {call},", wait.object));
    let others = match &wait.waker {
        Waker::Processes(pids) => Some(processes(waits, party, pids)),
        Waker::Likely(peer) if wait.thing == Thing::Socket => Some(format!("with {}", name(waits, *peer))),
        _ => None,
    };
    let by = |role: &str| others.as_ref().map(|others| format!(", whose {role} is {others}")).unwrap_or_default();
    let waker = wait.waker.party().map_or(wait.waker.clone(), Waker::One);
    match (wait.reason, &waker) {
        (Reason::Sleep, _) if wait.thing == Thing::Change => "sleeps between the tests of a loop".to_owned(),
        (Reason::Sleep, _) => "sleeps".to_owned(),
        (_, Waker::One(other)) if wait.thing == Thing::Turn => {
            format!("{object}, and waits for {} to yield", name(waits, *other))
        }
        (Reason::Stopped, _) => format!("has been stopped by {object}"),
        (Reason::Kernel, _) => format!("waits inside the kernel (state D){object}"),
        (Reason::Peers, _) if names_holder => format!("waits in {object}"),
        (Reason::Peers, _) => format!("waits for other ranks in {object}"),
        (Reason::Collection, Waker::One(late)) => {
            format!("waits to collect garbage until {} comes to a safepoint", name(waits, *late))
        }
        (Reason::Join, Waker::One(other)) if *other == party => "waits for its own end".to_owned(),
        (Reason::Result, Waker::One(other)) if wait.thing != Thing::QueuedWork => {
            format!("waits for {object} from {}", name(waits, *other))
        }
        (Reason::Join, Waker::One(other)) => format!("waits for {} to end", name(waits, *other)),
        (Reason::Join, _) => format!("waits for {object} to end"),
        (Reason::Child, Waker::Processes(pids)) if pids.len() > 1 => {
            format!("waits for one of {} children", pids.len())
        }
        (Reason::Child, _) => {
            format!("waits for {} to end", others.map_or(object.clone(), |it| format!("its child {it}")))
        }
        (Reason::Input, _) if wait.thing == Thing::Path => format!("waits to open {object}"),
        (Reason::Input, _) => format!("waits to read from {object}{}", by("other end")),
        (Reason::Output, _) => format!("waits to write to {object}{}", by("other end")),
        (Reason::FileLock, _) => format!("waits for {object}{}", by("holder")),
        (Reason::Work, Waker::Processes(_)) if wait.thing != Thing::Item && object != "work" => {
            format!("waits for work from {object}")
        }
        (Reason::Work, _) => format!("waits for {object}"),
        (_, Waker::Nobody(why)) => format!("waits for {}, {why}", object.trim_end_matches(',')),
        (_, Waker::LostInFork) => format!("waits for {object}, which was locked when the process was forked"),
        (_, Waker::One(other)) if *other == party && wait.reason.is_lock() => {
            format!("waits for {}, which it holds itself", object.trim_end_matches(','))
        }
        (_, Waker::One(other)) if names_holder && wait.reason.is_lock() => {
            format!("waits for {}, which {} holds", object.trim_end_matches(','), name(waits, *other))
        }
        _ => format!("waits for {object}"),
    }
}

pub fn kind(reason: Reason) -> &'static str {
    match reason {
        Reason::Lock | Reason::InterpreterLock => "lock",
        Reason::Join => "join",
        Reason::Result => "result",
        Reason::Input => "input",
        Reason::Output => "output",
        Reason::Child => "child",
        Reason::FileLock => "file-lock",
        Reason::Peers => "ranks",
        Reason::Collection => "collection",
        Reason::Kernel => "kernel",
        Reason::Stopped => "stopped",
        Reason::Wakeup | Reason::Work => "work",
        Reason::Sleep => "sleep",
    }
}

/// Such as `sort (pid 812) and 2 more`. The waiter's own process is named only if there is no other.
fn processes(waits: &Waits, waiter: Party, pids: &[u32]) -> String {
    let others: Vec<_> = pids.iter().copied().filter(|&pid| pid != waits.pid_of(waiter)).collect();
    match others[..] {
        [] => "in the same process".to_owned(),
        [pid] => process_name(waits, pid, waits.pid_of(waiter)),
        [pid, ..] => format!("{} and {} more", process_name(waits, pid, waits.pid_of(waiter)), others.len() - 1),
    }
}

/// As a sentence about the process `waiter` names it.
fn process_name(waits: &Waits, pid: u32, waiter: u32) -> String {
    match waits.process(pid) {
        _ if pid == waits.evidence.facts.pid && waits.process(waiter).is_some_and(|it| it.parent == pid) => {
            format!("its parent (pid {pid})")
        }
        Some(process) => format!("{} (pid {pid})", quoted(&process.name)),
        None => format!("pid {pid}"),
    }
}

/// A thread goes by the name that its program gave it, if it has one.
pub fn name(waits: &Waits, party: Party) -> String {
    let mut tasks = waits.evidence.present_runtimes().flat_map(|runtime| runtime.tasks());
    let (id, names) = match (party, tasks.find(|task| task.party == party)) {
        (_, Some(task)) => return task.name.clone(),
        (Party::Task(_), None) => return "a task".to_owned(),
        (Party::Foreign { pid, .. }, _) => return process_name(waits, pid, pid),
        (Party::Thread(id), _) => (id, &waits.evidence.facts.thread_names),
    };
    let mut thread = report::Thread { id, ..report::Thread::default() };
    waits.evidence.present_runtimes().for_each(|runtime| runtime.describe_thread(&mut thread));
    let native = names.get(&id).filter(|&name| Some(name) != names.get(&waits.main_thread));
    match (thread.script_name(), native) {
        (Some(name), _) => quoted(name),
        _ if id == waits.main_thread => "the main thread".to_owned(),
        (None, Some(name)) => format!("thread {id} {}", quoted(name)),
        (None, None) => format!("thread {id}"),
    }
}

/// How many of the innermost frames only do the waiting.
pub fn waiting_frames(trace: &ClassifiedTrace, wait: &Wait) -> usize {
    let rest = trace.frames.iter().skip(wait.depth);
    let count =
        wait.depth + rest.take_while(|frame| frame.is_plumbing || frame.is_native() && !frame.is_own_work()).count();
    // A thread that has no code of the program's still shows whose it is.
    let system = trace.frames.iter().position(|frame| frame.layer != Layer::System);
    if count < trace.frames.len() { count } else { system.unwrap_or(0) }
}

/// Whether it is a task with no code of the program's, as one is that listens for a runtime's messages.
pub fn serves_runtime(waits: &Waits, party: Party) -> bool {
    let is_task = || {
        let mut tasks = waits.evidence.present_runtimes().flat_map(|runtime| runtime.tasks());
        matches!(party, Party::Task(_)) || tasks.any(|task| task.party == party)
    };
    waits.own().first() != Some(&party) && waits.own_frames(party).next().is_none() && is_task()
}

/// The innermost frame of the program's or of a package's, outside the wait.
pub fn site(waits: &Waits, party: Party) -> Option<Blame> {
    let index = waits.trace_index(party)?;
    let (frames, depth) = (&waits.evidence.traces[index].frames, waits.of(party).map_or(0, |wait| wait.depth));
    let find = |test: fn(&ClassifiedFrame) -> bool| frames.iter().skip(depth).position(test);
    let frame = find(|frame| frame.is_own_work()).or_else(|| find(|frame| !frame.is_native() && !frame.is_plumbing))?;
    let blame = Blame::at(&waits.evidence, index, depth + frame)?;
    // A standard library only waits as it was told to.
    Some(Blame { package: blame.package.filter(|_| frames[depth + frame].is_own_work()), ..blame })
}

/// Whether the thread waits in a library that a script or the program has called.
pub fn is_in_library(waits: &Waits, party: Party) -> bool {
    let mut native = waits.frames(party).iter().take_while(|frame| frame.is_native());
    let module = native.find(|frame| frame.layer == Layer::Own).and_then(|frame| frame.module());
    module.is_some_and(|module| *module.path != *waits.evidence.facts.executable)
}

/// A party that runs compiled code with no name is not at the line of the nearest frame that has one.
fn whereabouts(waits: &Waits, party: Party) -> Option<String> {
    let (frames, site) = (waits.frames(party), site(waits, party));
    let mut inside = frames.iter().take(site.as_ref().map_or(frames.len(), |site| site.frame));
    match waits.of(party).is_none() && inside.any(|frame| frame.is_bare()) {
        true => Some(nameless_place(waits, site.as_ref())),
        false => Some(place(waits, &site?)),
    }
}

pub fn nameless_place(waits: &Waits, caller: Option<&Blame>) -> String {
    let caller = caller.map(|site| waits.evidence.describe(&waits.evidence.traces[site.trace].frames[site.frame]));
    format!("in compiled code that has no name{}", caller.map(|it| format!(", called from {it}")).unwrap_or_default())
}

/// Such as `in lookup (table.cpp:40), called from serve.py:18`.
pub fn place(waits: &Waits, site: &Blame) -> String {
    let (evidence, frames) = (&waits.evidence, &waits.evidence.traces[site.trace].frames);
    let caller = site.user_frame.filter(|&frame| frame != site.frame).map(|frame| frames[frame].location());
    let caller = caller.and_then(|frame| names::place(&frame, evidence.facts.directory.as_deref()));
    let caller = caller.map(|place| format!(", called from {place}")).unwrap_or_default();
    format!("in {}{caller}", evidence.describe(&frames[site.frame]))
}
