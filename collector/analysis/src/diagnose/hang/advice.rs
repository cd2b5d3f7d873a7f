//! The next step for a chain of waits.

use super::chain::Chain;
use super::{endings, remarks, tangles};
use crate::evidence::wait::{Party, Reason, Tangle, Thing, Wait, Waker};
use crate::evidence::words::NO_STEP;
use crate::waits::Waits;
use lastgasp_snapshot::Event;

pub const FOR_RANKS: &str = "`lastgasp snap --tree` on the job's launcher shows which rank the others wait for.";
pub const AFTER_FAILURE: &str =
    "mend that failure if it kept this wait from ending, and have the waiter learn of a failure: pass the error on.";
const NOT_SHARED: &str = "a forked child has only a copy of a queue or an event of threads. If another process was to end that wait, \
                          use the kind that processes share. If a thread was, start it in the child.";
const RELEASE_FIRST: &str = "release that lock before a wait that may depend on it.";
pub const READ_WHILE_WRITING: &str =
    "read the other process's output while writing to it, on a second thread or task, or with `poll`.";
pub const IN_HANDLER: &str = "a signal's handler must take no lock, as `malloc` and `printf` do: only set a flag there, and do the work afterwards.";

pub fn on_deadlock(waits: &Waits, core: &Chain) -> &'static str {
    let is_held = || core.waits(waits).any(|wait| wait.reason == Reason::Lock && wait.waker.party().is_some());
    endings::on_kept_pipe(waits, core)
        .or_else(|| on_lost_partner(waits, core))
        .or_else(|| on_pump(waits, core))
        .or_else(|| tangles::advice(waits, core))
        .or_else(|| is_held().then_some(RELEASE_FIRST))
        .or_else(|| on_loose_end(waits, core))
        .unwrap_or(NO_STEP)
}

/// With the step comes the process to sample, if that is all that it asks for.
pub fn on_blocked(waits: &Waits, chain: &Chain) -> (String, Option<u32>) {
    let (Some(&last), own) = (chain.parties.last(), waits.evidence.facts.pid) else {
        return (NO_STEP.to_owned(), None);
    };
    let (pid, reason) = (waits.pid_of(last), waits.of(last).map(|wait| wait.reason));
    let is_unread = |wait: &Wait| wait.reason == Reason::Output && wait.waker.has_process(own);
    let of_waits = |test: fn(&Wait) -> bool| {
        chain
            .waits(waits)
            .filter(|wait| test(wait))
            .find_map(|wait| wait.advice.or(wait.advice_if_left.filter(|_| wait.is_suspect)))
    };
    let unread = || {
        let &writer =
            chain.parties.iter().find(|&&it| waits.pid_of(it) != own && waits.of(it).is_some_and(is_unread))?;
        (chain.waits(waits).all(|wait| wait.reason == Reason::Output).then_some(READ_WHILE_WRITING))
            .or_else(|| of_runtime(waits, chain, Tangle::FullPipe))
            .or(Some(match is_descendant(waits, waits.pid_of(writer)) {
                true => "keep reading every pipe of the child's, or send its output to a file.",
                false => "keep reading what that process writes, also while waiting for something else.",
            }))
    };
    let step = on_collection(waits, chain)
        .or_else(|| endings::on_kept_pipe(waits, chain).filter(|_| chain.back_to.is_some()))
        .or_else(unread)
        .or_else(|| on_lost_partner(waits, chain).filter(|_| endings::find(waits, chain).is_none()))
        .or_else(|| on_pump(waits, chain))
        .or_else(|| tangles::advice(waits, &chain.clone().starting_at(chain.back_to?)))
        .or_else(|| of_waits(|wait| wait.is_suspect || wait.reason == Reason::InterpreterLock))
        .or_else(|| on_holder(waits, chain))
        .or_else(|| on_silent_peer(waits, chain))
        .or_else(|| on_loose_end(waits, chain))
        .or_else(|| Some(endings::find(waits, chain)?.advice))
        .or_else(|| on_outsider(waits, chain));
    let step = match (step, reason) {
        (_, Some(Reason::Stopped)) => (waits.of(last).and_then(|wait| wait.advice).map(str::to_owned))
            .unwrap_or_else(|| format!("unless a debugger has it, `kill -CONT {pid}` lets it go on.")),
        (_, Some(Reason::Kernel)) => {
            "if it waits for a disk, a device or a file server, check that this answers; `dmesg` may say more."
                .to_owned()
        }
        (Some(step), _) => step.to_owned(),
        // At a time limit the job is about to end, so there will be nothing left to sample.
        _ if waits.evidence.process.snapshot.event != Event::Sampled => NO_STEP.to_owned(),
        (_, Some(Reason::Peers)) => return (FOR_RANKS.to_owned(), Some(own)),
        _ if pid != own && chain.has(waits, Reason::Child) => {
            return (format!("`lastgasp snap --tree {own}` shows what it is doing."), Some(own));
        }
        _ if pid != own => return (format!("`lastgasp snap {pid}` shows what that process is doing."), Some(pid)),
        _ => NO_STEP.to_owned(),
    };
    (step, None)
}

pub fn of_runtime(waits: &Waits, chain: &Chain, tangle: Tangle) -> Option<&'static str> {
    let trace = chain.parties.iter().find_map(|&party| waits.trace(party))?;
    waits.evidence.present_runtimes().find_map(|runtime| runtime.advice_on_deadlock(tangle, trace))
}

pub fn on_collection(waits: &Waits, chain: &Chain) -> Option<&'static str> {
    let late = chain.waits(waits).find(|wait| wait.reason == Reason::Collection)?.waker.party()?;
    of_runtime(waits, &Chain { parties: vec![late], back_to: None }, Tangle::Collection)
}

fn is_descendant(waits: &Waits, pid: u32) -> bool {
    const MOST_GENERATIONS: usize = 16;
    let line = std::iter::successors(Some(pid), |&pid| Some(waits.process(pid)?.parent));
    line.take(MOST_GENERATIONS).any(|pid| pid == waits.evidence.facts.pid)
}

pub fn on_fork(waits: &Waits, chain: &Chain) -> &'static str {
    of_runtime(waits, chain, Tangle::Fork)
        .unwrap_or("fork before any thread starts, or call `exec` right after `fork`.")
}

/// For those that are left waiting on a queue, a pipe or a barrier when one of its users has failed.
fn on_lost_partner(waits: &Waits, chain: &Chain) -> Option<&'static str> {
    let failure = remarks::departures(waits, chain).into_iter().find(|departure| departure.has_failed)?;
    let is_explained = chain.reads_other_pipe(waits) || chain.has(waits, Reason::Lock);
    (remarks::awaits_partner(waits, chain) && !is_explained).then(|| {
        failure
            .advice
            .unwrap_or("mend that failure if it kept this wait from ending, and stop the others when one fails.")
    })
}

fn on_pump(waits: &Waits, chain: &Chain) -> Option<&'static str> {
    remarks::pump(waits, chain).map(|_| {
        "check that an answer comes, and that handling it changes what that loop tests. Give the loop a deadline too."
    })
}

/// For a lock whose holder waits for what some other thread is to do.
fn on_holder(waits: &Waits, chain: &Chain) -> Option<&'static str> {
    let (holder, _) = chain.loose_end(waits).filter(|(_, wait)| wait.reason == Reason::Result)?;
    let lock = chain.waits(waits).find(|wait| wait.reason == Reason::Lock && wait.waker.party() == Some(holder))?;
    lock.advice.or(Some(RELEASE_FIRST))
}

/// For a read from a socket, whatever the other end does in place of sending.
fn on_silent_peer(waits: &Waits, chain: &Chain) -> Option<&'static str> {
    let is_reader = |wait: &&Wait| wait.reason == Reason::Input && wait.thing == Thing::Socket;
    let wait =
        chain.parties.iter().filter(|&&it| waits.trace(it).is_some()).find_map(|&it| waits.of(it).filter(is_reader))?;
    let has_failure = remarks::departures(waits, chain).iter().any(|departure| departure.has_failed);
    (!has_failure && endings::find(waits, chain).is_none()).then_some(())?;
    wait.advice_if_left.or(Some("find why the other end sends no more, and give the read a timeout."))
}

/// For a wait that any thread could end, and none does.
fn on_loose_end(waits: &Waits, chain: &Chain) -> Option<&'static str> {
    let (party, wait) = chain.loose_end(waits)?;
    let failure = remarks::departures(waits, chain).into_iter().find(|departure| departure.has_failed);
    let is_joined = chain
        .parties
        .iter()
        .any(|&it| matches!(it, Party::Thread(_)) && waits.of(it).is_some_and(|it| it.reason == Reason::Join));
    match failure {
        _ if remarks::is_locking_in_handler(waits, party) => Some(IN_HANDLER),
        _ if remarks::is_alone_after_fork(waits, chain) => {
            let is_message = matches!(wait.thing, Thing::Item | Thing::Notification) && wait.object.ends_with('`');
            Some(if is_message && remarks::is_in_users_code(waits, party) { NOT_SHARED } else { on_fork(waits, chain) })
        }
        Some(_) if wait.reason == Reason::Lock => Some(
            "if it ended while it held that lock, the lock stays taken: release it on every path, and kill no holder.",
        ),
        Some(failure) => failure.advice.or(Some(AFTER_FAILURE)),
        None if wait.thing == Thing::Change => wait.advice_if_left,
        None if !remarks::is_left(waits, chain) => None,
        None if is_joined && wait.reason == Reason::Work && wait.thing != Thing::Notification => {
            Some("tell that thread to stop before waiting for it to end, and each other such thread too.")
        }
        None if wait.reason == Reason::Result && has_held_up_helper(waits, chain, party) => {
            Some("the next of these may be the one to end the first wait, and is held up itself: begin with its wait.")
        }
        None if remarks::guard(waits, chain).is_some() => {
            Some("make what that loop tests come about on every path, and wake all that wait after each change.")
        }
        None => wait.advice_if_left,
    }
}

/// Whether the chain goes on from this party to one that waits for something else, and is not idle.
fn has_held_up_helper(waits: &Waits, chain: &Chain, party: Party) -> bool {
    let next = chain.parties.iter().skip_while(|&&it| it != party).nth(1).and_then(|&it| waits.of(it));
    next.zip(waits.of(party)).is_some_and(|(next, own)| !next.reason.is_idle() && next.object != own.object)
}

/// A script waits for a command, whose input only a forked copy of the script still has open. A shell forks in order to write.
fn is_kept_open_by_fork(waits: &Waits, chain: &Chain) -> bool {
    let &[script, command, copy, ..] = &chain.parties[..] else { return false };
    let is_forked =
        |party| waits.process(waits.pid_of(party)).map(|it| it.forked && it.parent == waits.evidence.facts.pid);
    waits.evidence.present_runtimes().next().is_some()
        && waits.of(script).is_some_and(|wait| wait.reason == Reason::Child)
        && waits.of(command).is_some_and(|wait| (wait.reason, wait.thing) == (Reason::Input, Thing::Pipe))
        && (is_forked(command), is_forked(copy)) == (Some(false), Some(true))
}

fn has_only_ended_children(waits: &Waits) -> bool {
    let children = waits.process(waits.evidence.facts.pid).map(|own| &own.children);
    children.is_some_and(|all| all.iter().all(|&pid| waits.members(pid).is_empty()))
}

/// For a wait that only somebody outside the process can end.
fn on_outsider(waits: &Waits, chain: &Chain) -> Option<&'static str> {
    let (&last, own) = (chain.parties.last()?, waits.evidence.facts.pid);
    let (wait, is_own) = (waits.of(last)?, waits.pid_of(last) == own);
    let reads_input = |wait: &Wait| wait.reason == Reason::Input && wait.object.starts_with("standard input");
    // The process at the other end has nothing on its way.
    let is_passive = is_own || matches!(wait.reason, Reason::Wakeup | Reason::Work | Reason::Child);
    // A later command of a pipeline wants no more than the earlier one gives.
    let parent = |pid| waits.process(pid).map(|process| process.parent);
    let is_in_pipeline = chain.parties.get(1).is_some_and(|&it| parent(waits.pid_of(it)) == parent(own));
    let wants_input =
        !is_in_pipeline && chain.waits(waits).next().is_some_and(|it| reads_input(it) && !it.waker.has_process(own));
    Some(match (wait.reason, wait.thing) {
        _ if wants_input && is_passive => {
            "it wants input, perhaps for a prompt that is not shown: give it some and end that, or start it with /dev/null to read."
        }
        _ if chain.waits(waits).any(|wait| wait.thing == Thing::Database) => {
            "that process has a transaction open: have it commit sooner, or close its connection."
        }
        _ if !is_own && wait.waker == Waker::AnyInProcess => return remarks::departures(waits, chain).first()?.advice,
        _ if !is_own && remarks::is_pipe_inherited(waits, chain) && !remarks::departures(waits, chain).is_empty() => {
            "a process that the child left behind still has the pipe: send that one's output elsewhere, or use a file."
        }
        _ if is_kept_open_by_fork(waits, chain) => {
            "if that command waits for the end of its input, the forked child keeps that from coming: close the pipe there too."
        }
        (Reason::Input, Thing::Terminal) if !is_own => {
            "that process wants input, perhaps for a prompt that is not shown: give it an answer, or /dev/null to read."
        }
        (Reason::Input, _) if is_own && wait.object.ends_with("/ptmx\"") && has_only_ended_children(waits) => {
            "no child is left to write, and a terminal has no end while its other side is open: close that once the child has it."
        }
        (Reason::Input, Thing::Path) => "if that is a named pipe, it opens only when its other end is opened too.",
        _ => return None,
    })
}
