//! A thread waits for something that can be named, and that may yet come.

use super::chain::Chain;
use super::{Found, MOST_FINDINGS, advice, endings, remarks, words};
use crate::evidence::wait::{Party, Reason, Thing, Wait, Waker};
use crate::waits::Waits;
use foldhash::HashSet;
use lastgasp_report::Kind;

/// `told` are the threads that another finding is about.
pub fn find(waits: &Waits, told: &[Party]) -> Vec<Found> {
    let (mut found, mut met, mut objects) = (Vec::new(), HashSet::from_iter(told.iter().copied()), HashSet::default());
    let main = waits.own().first().copied();
    // A thread in the background that reads or waits for a child is at its usual work, unless the main thread needs it.
    let is_main_held_up = main.and_then(|it| waits.of(it)).is_some_and(|it| it.reason == Reason::Result);
    // A child that has filled its pipe says most, whatever form the parent's wait takes. Suspect waits come next.
    let mut starts = waits.own().to_vec();
    starts.sort_by_key(|&party| !waits.of(party).is_some_and(|wait| wait.is_suspect));
    let leads_to = |writer| main.is_some_and(|main| Chain::from(waits, main).parties.contains(&writer));
    starts.splice(..0, unread_writer(waits).filter(|&writer| !leads_to(writer)));
    for party in starts {
        let Some(wait) = waits.of(party).filter(|_| found.len() < MOST_FINDINGS && !met.contains(&party)) else {
            continue;
        };
        let is_needed = Some(party) == main || is_main_held_up && !words::serves_runtime(waits, party);
        let is_idle = wait.reason.is_idle() && !wait.is_suspect;
        if !is_needed && is_idle || !objects.insert((&wait.object, wait.reason as u8)) {
            continue;
        }
        let chain = Chain::from(waits, party);
        let passes_on = |party: &Party| {
            waits.of(*party).is_some_and(|it| {
                (matches!(it.reason, Reason::Join | Reason::Result) || it.thing == Thing::Change)
                    && it.waker.party().is_some()
            })
        };
        let is_circle = chain.back_to.is_some() && chain.waits(waits).all(|wait| wait.waker.party().is_some());
        let is_retold = chain.parties.iter().any(|it| met.contains(it) && !told.contains(it));
        if !is_retold
            && (is_circle && chain.parties.iter().all(|&it| waits.has_lasted(it))
                || is_suspect(waits, party, wait)
                || Some(party) == main && endings::find(waits, &chain).is_some()
                || Some(party) == main && polls_in_vain(waits, &chain)
                || Some(party) == main && is_left_alone(waits, &chain)
                || chain.parties.iter().find(|it| !passes_on(it)).is_some_and(|&it| is_blocked(waits, it, is_needed)))
        {
            met.extend(&chain.parties);
            let (step, to_sample) = advice::on_blocked(waits, &chain);
            found.extend(words::found(waits, Kind::Blocked, &chain, step).map(|it| it.asking_for_sample(to_sample)));
        }
    }
    found
}

/// A thread of another process that has filled a pipe to this one, while this one's main thread waits.
fn unread_writer(waits: &Waits) -> Option<Party> {
    let own = waits.evidence.facts.pid;
    waits.of(*waits.own().first()?)?;
    let others = waits.evidence.facts.activity.iter().flat_map(|activity| activity.processes.iter().skip(1));
    let mut threads = others.flat_map(|process| waits.members(process.pid)).copied();
    threads.find(|&it| waits.of(it).is_some_and(|wait| wait.reason == Reason::Output && wait.waker.has_process(own)))
}

/// A wait for a thread that is running is not suspect.
fn is_suspect(waits: &Waits, party: Party, wait: &Wait) -> bool {
    let is_in_vain = |other| waits.of(other).is_some() && waits.has_lasted(other);
    // A wait that nobody can end is no passing one, although a timeout has just begun it anew.
    wait.is_suspect
        && (waits.has_lasted(party) || matches!(wait.waker, Waker::Nobody(_)))
        && (wait.reason != Reason::Join || wait.waker.party().is_some_and(is_in_vain))
}

fn is_blocked(waits: &Waits, party: Party, is_needed: bool) -> bool {
    let Some(wait) = waits.of(party) else { return false };
    match wait.reason {
        // Threads take turns with it, unless its holder sleeps.
        Reason::InterpreterLock => {
            matches!(wait.waker, Waker::One(holder) if waits.of(holder).is_some() && waits.has_lasted(holder))
        }
        _ if !waits.has_lasted(party) => false,
        Reason::Collection => true,
        Reason::Lock | Reason::FileLock | Reason::Output | Reason::Kernel | Reason::Stopped => true,
        Reason::Input | Reason::Child | Reason::Peers => is_needed,
        Reason::Join | Reason::Result | Reason::Wakeup | Reason::Work | Reason::Sleep => false,
    }
}

/// Whether a loop waits for a change that nobody is at work on.
fn polls_in_vain(waits: &Waits, chain: &Chain) -> bool {
    let Some(wait) = chain.waits(waits).find(|it| it.reason != Reason::Join).filter(|it| it.thing == Thing::Change)
    else {
        return false;
    };
    match (wait.waker.party(), chain.parties.last()) {
        (Some(_), Some(&last)) => {
            // A wait with a timeout may be only a pause in the work.
            waits.of(last).is_some_and(|it| it.is_endless || !it.reason.is_idle() || it.thing == Thing::Change)
                && waits.has_lasted(last)
                && !waits.is_anybody_at_work()
        }
        _ => remarks::is_left(waits, chain),
    }
}

/// Whether the main thread expects something of others that are all idle, or of one that may have failed.
fn is_left_alone(waits: &Waits, chain: &Chain) -> bool {
    let Some((party, wait)) = chain.loose_end(waits) else { return false };
    let expects = |wait: &Wait| !matches!(wait.thing, Thing::Nothing | Thing::Events | Thing::Connection);
    let is_running = |party: &Party| waits.of(*party).is_none() && waits.trace(*party).is_some();
    let process = waits.process(waits.evidence.facts.pid);
    // A signal's handler may put an item, and so may a parent that is not in sight.
    let is_closed = wait.waker == Waker::AnyInProcess && process.is_some_and(|own| !own.awaits_signals);
    let has_children = process.is_some_and(|own| !own.children.is_empty());
    // A timeout brings nothing where a loop only waits again.
    let waits_again = || remarks::guard(waits, chain).is_some_and(|(_, poll)| !poll.code.is_service());
    let has_asked = wait.reason == Reason::Result
        || wait.thing == Thing::Item && (has_children || is_closed)
        || is_closed && waits_again();
    if waits.is_stuck(party) {
        // To wait for a thread's end is to expect something, unless a task only passes an endless wait on.
        let is_thread = |party: &Party| matches!(party, Party::Thread(_));
        return chain.parties.iter().any(|it| {
            waits.of(*it).is_some_and(|wait| if wait.reason == Reason::Join { is_thread(it) } else { expects(wait) })
        });
    }
    // It waits for one connection or message, as from a child that it has started.
    let has_failure = waits.first_failure().is_some();
    let script = waits.frames(party).iter().find(|frame| !frame.is_native()).filter(|frame| frame.is_own_work());
    let asks = |line: &str| ["select(", "poll(", ".recv"].iter().any(|call| line.contains(call));
    let awaits_message = wait.thing == Thing::Events && script.and_then(|it| it.source.as_deref()).is_some_and(asks);
    let awaits_caller = (wait.thing == Thing::Connection || awaits_message) && matches!(party, Party::Thread(_));
    (expects(wait) || awaits_caller && has_failure && waits.is_outside_loops(party))
        && (has_asked && waits.has_lasted(party) && waits.is_quiet_but_for(&chain.parties)
            || has_failure && !waits.own().iter().any(is_running))
}
