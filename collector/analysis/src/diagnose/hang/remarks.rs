//! What a finding says after it has followed the waits: why nobody ends them, and who is gone.

use super::chain::Chain;
use super::{endings, library_locks};
use crate::evidence::is_users;
use crate::evidence::wait::{Departure, Party, Reason, Thing, Waker};
use crate::waits::polls::Poll;
use crate::waits::{Waits, callee, interrupted_call};
use lastgasp_report::Kind;

const MOST_DEPARTURES: usize = 2;

pub fn all(waits: &Waits, kind: Kind, chain: &Chain) -> Vec<String> {
    let mut sentences = Vec::new();
    if let Some(&party) = chain.parties.iter().find(|&&party| is_locking_in_handler(waits, party)) {
        sentences.push("That call is in a signal's handler.".to_owned());
        sentences.extend(interruption(waits, party));
    }
    sentences.extend(library_locks::remark(waits, chain));
    sentences.extend(endings::find(waits, chain).and_then(|refusal| refusal.remark).map(str::to_owned));
    if let Some((party, poll)) = guard(waits, chain).or_else(|| pump(waits, chain)) {
        sentences.extend(waits.describe(&poll).into_iter().chain(waits.change(party, &poll).map(|it| it.sentence)));
    }
    sentences.extend(why_endless(waits, kind, chain).map(str::to_owned));
    sentences.extend(departures(waits, chain).into_iter().map(|departure| departure.sentence));
    sentences
}

/// The loop around the chain's wait for a notification, which says what that wait is really for.
pub fn guard<'w>(waits: &Waits<'w>, chain: &Chain) -> Option<(Party, Poll<'w>)> {
    let (party, _) = chain.loose_end(waits).filter(|it| it.1.thing == Thing::Notification)?;
    Some((party, waits.loop_of(party).filter(|poll| poll.code.guards_wait())?))
}

/// The loop that keeps reading from a socket until a callback has changed what it tests. It may have had its answer.
pub fn pump<'w>(waits: &Waits<'w>, chain: &Chain) -> Option<(Party, Poll<'w>)> {
    const MOST_CALLERS: usize = 3;
    let is_reader =
        |party: &Party| waits.of(*party).is_some_and(|it| (it.reason, it.thing) == (Reason::Input, Thing::Socket));
    let party = chain.parties.first().copied().filter(is_reader)?;
    let poll = waits.own_frames(party).take(MOST_CALLERS).find_map(|frame| waits.loop_at(frame))?;
    let is_up_to_callback = !poll.code.is_service() && !poll.code.has_limit() && poll.code.assigns_no_test();
    (is_up_to_callback && waits.change(party, &poll).is_some_and(|it| it.is_unattended)).then_some((party, poll))
}

pub fn is_locking_in_handler(waits: &Waits, party: Party) -> bool {
    let frames = waits.frames(party);
    waits.of(party).is_some_and(|wait| wait.reason == Reason::Lock) && frames.iter().any(|it| it.is_signal_return())
}

/// Names the call of the system's in which the signal came.
fn interruption(waits: &Waits, party: Party) -> Option<String> {
    let (inside, caller) = interrupted_call(waits.trace(party)?)?;
    let outermost = || Some(inside.last()?.name().trim_start_matches("__libc_").to_owned()).filter(|it| !it.is_empty());
    let name = callee(&waits.evidence, caller).or_else(outermost);
    let is_abort = inside.iter().any(|frame| frame.name() == "abort") && name.as_deref() != Some("abort");
    let how = if is_abort { "came from an `abort` inside" } else { "interrupted" };
    let call = name.map_or("a call of libc's".to_owned(), |name| format!("`{name}`"));
    Some(format!("The signal {how} {call}, called from {}.", waits.evidence.describe(caller)))
}

/// Whether nobody seems to be left to end the chain's last wait.
pub fn is_left(waits: &Waits, chain: &Chain) -> bool {
    chain.loose_end(waits).is_some_and(|(party, wait)| {
        waits.is_stuck(party)
            || waits.is_quiet_but_for(&chain.parties)
            || wait.thing == Thing::Change && !waits.is_anybody_at_work()
    })
}

/// Whether it waits for another thread, in a forked process that has only the one.
pub fn is_alone_after_fork(waits: &Waits, chain: &Chain) -> bool {
    let wants_thread =
        chain.loose_end(waits).is_some_and(|(_, wait)| wait.waker == Waker::AnyInProcess && !wait.is_suspect);
    wants_thread && waits.evidence.facts.forked && waits.evidence.threads().count() == 1 && waits.own().len() == 1
}

fn why_endless(waits: &Waits, kind: Kind, chain: &Chain) -> Option<&'static str> {
    if kind == Kind::Blocked && chain.back_to.is_some() && chain.waits(waits).all(|wait| wait.waker.party().is_some()) {
        return Some("That cannot end, unless a timeout, a signal or another thread steps in.");
    }
    let (party, wait) = chain.loose_end(waits).filter(|_| is_left(waits, chain))?;
    Some(match (waits.is_stuck(party), waits.own().len()) {
        _ if is_alone_after_fork(waits, chain) => {
            "The process was made by `fork`, and none of its parent's other threads came along to end that wait."
        }
        _ if matches!(wait.reason, Reason::Sleep | Reason::Peers) => return None,
        (true, _) if wait.waker == Waker::Processes(vec![waits.evidence.facts.pid]) => {
            "No other process is left that could write to it."
        }
        (true, 1) => "There is no other thread to end that wait.",
        (true, _) => "Nothing else in the process can run, so nobody is left to end that wait.",
        (false, _) if wait.reason == Reason::Input => return None,
        (false, _) => "No other thread or child process is at work.",
    })
}

/// Whether a child's own child has inherited a pipe that this process reads.
pub fn is_pipe_inherited(waits: &Waits, chain: &Chain) -> bool {
    let own = waits.evidence.facts.pid;
    let is_stranger =
        |party: &Party| waits.process(waits.pid_of(*party)).is_some_and(|it| it.parent != own && it.pid != own);
    chain.parties.windows(2).any(|pair| {
        let is_read = waits.of(pair[0]).is_some_and(|it| it.reason == Reason::Input && it.thing == Thing::Pipe);
        is_read && waits.pid_of(pair[0]) == own && is_stranger(&pair[1])
    })
}

/// Whether the chain ends at something that this process shares with its children, so that any of them could be the partner.
pub fn awaits_partner(waits: &Waits, chain: &Chain) -> bool {
    let (own, Some(&last)) = (waits.evidence.facts.pid, chain.parties.last()) else { return false };
    let is_of_child = waits.process(waits.pid_of(last)).is_some_and(|it| it.parent == own);
    waits.of(last).is_some_and(|wait| match wait.reason {
        Reason::Output => waits.pid_of(last) == own && wait.waker.has_process(own),
        Reason::Input | Reason::Work => is_of_child && wait.waker.has_process(own),
        Reason::Wakeup => is_of_child && wait.waker == Waker::Unknown,
        _ => false,
    })
}

/// Those that may have been meant to end the wait. One that ended well matters only if nobody else is left.
pub fn departures(waits: &Waits, chain: &Chain) -> Vec<Departure> {
    let (own, is_inherited) = (waits.evidence.facts.pid, is_pipe_inherited(waits, chain));
    let mut all = match chain.loose_end(waits) {
        None if is_inherited => waits.ended_children(),
        None if awaits_partner(waits, chain) && waits.first_failure().is_some() => waits.departures().to_vec(),
        // The thread that was to read may be gone.
        None if chain.waits(waits).any(|it| it.reason == Reason::Output && it.waker.has_process(own)) => {
            Vec::from_iter(waits.departures().iter().filter(|departure| departure.child.is_none()).cloned())
        }
        None => {
            let last = chain.parties.last().and_then(|&last| waits.process(waits.pid_of(last)));
            Vec::from_iter(last.filter(|process| process.parent == own).and_then(|child| waits.of_child(child)))
        }
        Some((_, wait)) => {
            // No child can hold a lock of this process's threads.
            let is_private = wait.reason == Reason::Lock && wait.waker == Waker::AnyInProcess;
            Vec::from_iter(waits.departures().iter().filter(|it| !is_private || it.child.is_none()).cloned())
        }
    };
    let has_failure = all.iter().any(|departure| departure.has_failed);
    all.retain(|departure| departure.has_failed || !has_failure && (is_inherited || is_left(waits, chain)));
    all.truncate(MOST_DEPARTURES);
    all
}

/// Whether the code that began the party's wait is the user's, and not a package's.
pub fn is_in_users_code(waits: &Waits, party: Party) -> bool {
    waits.own_frames(party).next().is_some_and(|it| is_users(it))
}
