//! Finds the processes of a job whose findings tell of one hang.

use super::parts::Part;
use super::teams;
use crate::Report;
use std::collections::HashMap;

/// The reports that only suffer from another's hang, each in the group of that one.
pub fn regrouped(reports: &[Report]) -> Vec<Report> {
    let (mut by_pid, mut by_job, mut moved) = (HashMap::new(), HashMap::new(), Vec::new());
    for team in teams::of(reports) {
        for &report in &team.reports {
            let Some(finding) = report.hang() else { continue };
            let of_named = finding.ties.processes.iter().find_map(|pid| by_pid.get(pid).copied());
            let of_ranks = by_job.get(&report.process.job).copied().filter(|_| team.part == Part::WaitsForRanks);
            let group: &String = of_named.or(of_ranks).unwrap_or(&report.group);
            by_pid.insert(report.process.pid, group);
            if team.is_of_ranks() {
                by_job.entry(&report.process.job).or_insert(group);
            }
            moved.extend((*group != report.group).then(|| Report { group: group.clone(), ..report.clone() }));
        }
    }
    moved
}
