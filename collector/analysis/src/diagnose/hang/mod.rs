//! Why a living process does not get on: it is deadlocked, blocked or spinning.

mod advice;
mod blocked;
mod busy_loops;
mod chain;
mod deadlock;
mod endings;
mod library_locks;
mod loop_causes;
mod loop_frames;
mod remarks;
mod spinning;
mod tangles;
mod words;

use crate::evidence::wait::{Party, Reason, Waker};
use crate::evidence::{Blame, Evidence};
use crate::waits::Waits;
use chain::Chain;
use foldhash::HashMap;
use lastgasp_report::{self as report, Finding};

/// Further deadlocks and waits in one process are left to the stacks.
const MOST_FINDINGS: usize = 3;

#[derive(Default)]
pub struct Hang {
    /// Where the first finding's threads are, or else the main thread.
    pub sites: Vec<Blame>,
    /// By the index of each waiting trace.
    pub waits: HashMap<usize, report::Wait>,
    /// A failure that no finding tells of, since nothing shows that it matters.
    pub failure: Option<String>,
}

/// A finding, with the parties that it is about.
struct Found {
    finding: Finding,
    parties: Vec<Party>,
    sites: Vec<Blame>,
}

impl Found {
    fn asking_for_sample(mut self, pid: Option<u32>) -> Self {
        self.finding.ties.to_sample = pid;
        self
    }
}

pub fn explain(evidence: Evidence) -> (Vec<Finding>, Hang) {
    let waits = Waits::find(evidence);
    let mut found = deadlock::find(&waits);
    if found.is_empty() {
        found.extend(spinning::find(&waits));
        let told: Vec<_> = found.iter().flat_map(|found| found.parties.clone()).collect();
        let blocked = blocked::find(&waits, &told);
        // A loop matters most as what holds others up.
        let place = if blocked.first().is_some_and(|it| it.parties.iter().any(|it| told.contains(it))) {
            0
        } else {
            found.len()
        };
        found.splice(place..place, blocked);
    }
    found.truncate(MOST_FINDINGS);
    let lines = waits.own().iter().filter_map(|&party| {
        let (index, wait) = (waits.trace_index(party)?, waits.of(party)?);
        let line = report::Wait {
            text: words::wait_line(&waits, party, wait).into(),
            kind: words::kind(wait.reason).to_owned(),
            idle: (wait.reason.is_idle() || words::serves_runtime(&waits, party))
                && found.iter().all(|found| !found.parties.contains(&party)),
            holder: if let Some(Party::Thread(id)) = wait.waker.party() { Some(id) } else { None },
            processes: match &wait.waker {
                Waker::Processes(pids) => pids.iter().copied().filter(|&pid| pid != evidence.facts.pid).collect(),
                _ => Vec::new(),
            },
            remote: wait.is_remote,
            frames: words::waiting_frames(&evidence.traces[index], wait),
        };
        Some((index, line))
    });
    // A task that awaits another says less than that one.
    let main = || {
        let chain = Chain::from(&waits, foremost(&waits)?).parties;
        let joins = |pair: &&[Party]| {
            matches!(pair, [Party::Task(_), Party::Task(_)])
                && waits.of(pair[0]).is_some_and(|it| it.reason == Reason::Join)
        };
        Some(vec![words::site(&waits, chain[chain.windows(2).take_while(joins).count()])?])
    };
    let sites = found.first().map(|first| first.sites.clone()).or_else(main).unwrap_or_default();
    let is_told = |sentence: &String| found.iter().any(|it| it.finding.summary.contains(sentence));
    let failure = waits.departures().iter().find(|it| it.is_known_failure());
    let failure = failure.map(|it| it.sentence.clone()).filter(|sentence| !is_told(sentence));
    let hang = Hang { sites, waits: lines.collect(), failure };
    (found.into_iter().map(|found| found.finding).collect(), hang)
}

/// The main thread or task, unless that only idles in a runtime's own code while another has the program's.
fn foremost(waits: &Waits) -> Option<Party> {
    let (&main, has_own_code) = (waits.own().first()?, |party: &Party| waits.own_frames(*party).next().is_some());
    let is_idle = |party| waits.of(party).map(|wait| wait.reason.is_idle());
    let is_bystander = is_idle(main) == Some(true) && !has_own_code(&main);
    let others = waits.own().iter().copied().filter(|party| is_bystander && has_own_code(party));
    // One that runs comes first, and one that is idle last.
    Some(others.min_by_key(|&party| is_idle(party)).unwrap_or(main))
}
