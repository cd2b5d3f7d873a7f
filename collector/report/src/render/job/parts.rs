//! What each process of a job has to do with its stall, by who started it and whom it waits for.

use crate::{Kind, Report};
use std::collections::{HashMap, HashSet};

const MOST_GENERATIONS: usize = 64;

/// The likeliest cause comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Deadlocked,
    /// A rank that does not wait for the others, or any busy or blocked process in a job without ranks.
    Worker,
    WaitsForRanks,
    /// It waits for work, or stands beside the ranks.
    Helper,
    /// It waits for processes that are in the summary too.
    Launcher,
}

/// A host and a pid.
type Key<'a> = (&'a Option<String>, u32);

pub struct Family<'a> {
    by_pid: HashMap<Key<'a>, &'a Report>,
    parents: HashSet<Key<'a>>,
    /// Those with a child that is held up by something outside the job or in itself, and has a next step.
    parents_of_stuck: HashSet<Key<'a>>,
    /// Those whose end or output another process waits for.
    awaited: HashSet<Key<'a>>,
    /// Numbered ranks wait for each other.
    has_waiting_ranks: bool,
}

impl<'a> Family<'a> {
    pub fn of(reports: &'a [Report]) -> Self {
        let expecting = reports.iter().filter(|it| matches!(waits_for(it), Some("child" | "input")));
        let by_pid: HashMap<_, _> = reports.iter().map(|it| (key(it), it)).collect();
        let stuck = reports.iter().filter(|it| has_step(it) && !wakers(it).any(|waker| by_pid.contains_key(&waker)));
        // A parent that waits just as its child does is one of the same team.
        let is_like_parent = |child: &Report| {
            let parent = parent_key(child).and_then(|parent| by_pid.get(&parent).map(|it| it.leading_wait().cloned()));
            parent.flatten().zip(child.leading_wait()).is_some_and(|(one, other)| one.text == other.text)
        };
        Self {
            parents: reports.iter().filter_map(parent_key).collect(),
            parents_of_stuck: stuck.filter(|it| !is_like_parent(it)).filter_map(parent_key).collect(),
            by_pid,
            awaited: expecting.flat_map(wakers).collect(),
            has_waiting_ranks: reports.iter().any(|it| waits_for(it) == Some("ranks"))
                && reports.iter().any(|it| it.process.rank.is_some()),
        }
    }

    pub fn part_of(&self, report: &'a Report) -> Part {
        let parent = self.parent_of(report).filter(|parent| waits_for(parent) != Some("child"));
        // A rank's own children inherit its number.
        let is_rank = report.process.rank.is_some() && parent.is_none_or(|it| it.process.rank != report.process.rank);
        let is_parent = self.parents.contains(&key(report));
        let is_idle = report.leading_wait().is_some_and(|wait| wait.idle);
        match waits_for(report) {
            _ if report.hang().is_some_and(|finding| finding.kind == Kind::Deadlock) => Part::Deadlocked,
            Some("ranks") => Part::WaitsForRanks,
            Some("child") if is_parent => Part::Launcher,
            _ if is_rank => Part::Worker,
            Some("input") if self.awaited_by(report).any(|other| self.descends(other, report)) => Part::Launcher,
            Some("input" | "result" | "join") if is_parent && report.hang().is_none() => Part::Launcher,
            Some("work" | "result" | "join") if self.parents_of_stuck.contains(&key(report)) => Part::Launcher,
            _ if is_idle && is_parent => Part::Launcher,
            _ if is_idle || self.has_waiting_ranks || self.is_fed(report) => Part::Helper,
            _ => Part::Worker,
        }
    }

    /// The processes of the job that can end its wait.
    pub fn awaited_by(&self, report: &'a Report) -> impl Iterator<Item = &'a Report> {
        wakers(report).filter_map(|key| self.by_pid.get(&key).copied())
    }

    pub fn is_awaited(&self, report: &'a Report) -> bool {
        self.awaited.contains(&key(report))
    }

    /// Whether it only reads what another process of the job gives it, as `tee` does. A client has asked for its answer.
    fn is_fed(&self, report: &'a Report) -> bool {
        report.leading_wait().is_some_and(|wait| wait.kind == "input" && !wait.remote)
            && self.awaited_by(report).next().is_some()
    }

    fn parent_of(&self, report: &'a Report) -> Option<&'a Report> {
        self.by_pid.get(&parent_key(report)?).copied()
    }

    fn descends(&self, report: &'a Report, ancestor: &Report) -> bool {
        let line = std::iter::successors(self.parent_of(report), |&it| self.parent_of(it));
        line.take(MOST_GENERATIONS).any(|it| std::ptr::eq(it, ancestor))
    }
}

pub fn waits_for(report: &Report) -> Option<&str> {
    Some(&report.leading_wait()?.kind)
}

/// Whether its finding has a next step other than to take more samples.
pub fn has_step(report: &Report) -> bool {
    report.hang().is_some_and(|it| !it.advice.is_empty() && it.ties.to_sample.is_none())
}

/// Whether the finding of one process is about the other.
pub fn is_about(report: &Report, other: &Report) -> bool {
    report.hang().is_some_and(|finding| finding.ties.processes.contains(&other.process.pid))
}

pub fn tells_of_failure(report: &Report) -> bool {
    report.hang().is_some_and(|finding| finding.ties.tells_of_failure)
}

fn key(report: &Report) -> Key<'_> {
    (&report.system.host, report.process.pid)
}

fn parent_key(report: &Report) -> Option<Key<'_>> {
    Some((&report.system.host, report.process.parent?))
}

fn wakers(report: &Report) -> impl Iterator<Item = Key<'_>> {
    report.leading_wait().into_iter().flat_map(|wait| &wait.processes).map(|&pid| (&report.system.host, pid))
}
