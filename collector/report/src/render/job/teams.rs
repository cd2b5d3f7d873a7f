//! Sorts a job's processes into teams, each of which does one thing.

use super::parts::{Family, Part, has_step, is_about, tells_of_failure, waits_for};
use crate::render::words;
use crate::{Language, Report};
use indexmap::IndexMap;

pub struct Team<'a> {
    pub part: Part,
    pub reports: Vec<&'a Report>,
}

/// The odd one out is first.
pub fn of(reports: &[Report]) -> Vec<Team<'_>> {
    let (family, mut teams) = (Family::of(reports), IndexMap::<_, Vec<_>>::new());
    for report in reports {
        let part = family.part_of(report);
        // Without line numbers, only the wait tells two calls in one function apart.
        let call = report.leading_wait().filter(|_| part == Part::WaitsForRanks).map(|wait| wait.text.as_str());
        teams.entry((part, report.program(), waits_for(report), call, places(report))).or_default().push(report);
    }
    let mut teams: Vec<_> = teams.into_iter().map(|(key, reports)| Team { part: key.0, reports }).collect();
    // Of two teams of one size, one that waits for another process of the job is more likely held up by that.
    teams.sort_by_cached_key(|team| {
        let report = team.first();
        let is_awaited = team.part == Part::Helper && team.reports.iter().any(|it| family.is_awaited(it));
        let is_downstream = family.awaited_by(report).next().is_some();
        let size = if team.part == Part::Helper { 0 } else { team.reports.len() };
        (team.part, size, is_downstream, !is_awaited, team.reports.len())
    });
    if let Some(index) = leading_script(&family, &teams) {
        teams[index].part = Part::Worker;
        teams[..=index].rotate_right(1);
    }
    teams
}

/// A script that has started the first team, and is itself what holds the job up.
fn leading_script<'a>(family: &Family<'a>, teams: &[Team<'a>]) -> Option<usize> {
    let (part, first) = (teams.first()?.part, teams[0].first());
    let is_piped = match waits_for(first) {
        Some("output") => first.runtimes.is_empty() || !has_step(first),
        Some("input") => first.runtimes.is_empty(),
        _ => false,
    };
    // Workers that only wait for each other have lost the one of whose end their parent knows.
    let is_left = matches!(waits_for(first), Some("result" | "work" | "lock")) && !tells_of_failure(first);
    let leads = |script: &Report| match part {
        // An idle process is the cause only if the script waits for it, and knows no more.
        Part::Helper => has_step(script) || !family.is_awaited(first) || family.awaited_by(first).next().is_some(),
        Part::Worker if first.process.rank.is_none() && has_step(script) => {
            is_piped && is_about(script, first) || is_left && tells_of_failure(script)
        }
        _ => false,
    };
    let scripts =
        (0..teams.len()).filter(|&it| teams[it].part == Part::Launcher && !teams[it].first().runtimes.is_empty());
    // Of several, the innermost has the work.
    scripts.filter(|&it| leads(teams[it].first())).max_by_key(|&it| has_step(teams[it].first()))
}

/// The calls of the leading thread. One that runs is in another line and another helper at each moment, so only its
/// scripts' functions count, or else those from the blamed one outwards.
fn places(report: &Report) -> Vec<(&Option<String>, Option<u32>)> {
    let Some(thread) = report.leading_thread() else { return Vec::new() };
    let is_scripted = thread.frames.iter().any(|frame| frame.language != Language::Native);
    let skipped = thread.wait.as_ref().map_or(report.blame.as_ref().map_or(0, |blame| blame.frame), |wait| wait.frames);
    let frames = thread.frames.iter().skip(skipped).filter(|frame| !frame.plumbing);
    let frames = frames.filter(|frame| thread.wait.is_some() || !is_scripted || frame.language != Language::Native);
    frames.map(|frame| (&frame.function, frame.line.filter(|_| thread.wait.is_some()))).collect()
}

impl<'a> Team<'a> {
    pub fn first(&self) -> &'a Report {
        self.reports[0]
    }

    pub fn is_of_ranks(&self) -> bool {
        self.part == Part::WaitsForRanks || self.ranks().is_some()
    }

    fn ranks(&self) -> Option<Vec<u32>> {
        self.reports.iter().map(|report| report.process.rank.filter(|_| self.part < Part::Helper)).collect()
    }

    /// Such as `rank 17`, `63 ranks` or `sort (pid 812)`.
    pub fn subject(&self) -> String {
        match (self.ranks().as_deref(), self.reports.len()) {
            (Some([rank]), _) => format!("rank {rank}"),
            (Some(_), count) => format!("{count} ranks"),
            (None, 1) => words::who(self.first()),
            (None, count) => format!("{count} {} processes", words::shared(self.first().program(), 60)),
        }
    }

    /// The subject, with which processes they are.
    pub fn title(&self) -> String {
        let pids = || self.reports.iter().map(|report| report.process.pid).collect();
        match (self.ranks(), &self.reports[..]) {
            (Some(_), [only]) => format!("{} on {}", words::who(only), only.system.host.as_deref().unwrap_or("?")),
            (None, [only]) => words::who(only),
            (Some(ranks), _) => format!("{} ({})", self.subject(), ranges(ranks)),
            (None, _) => format!("{} (pids {})", self.subject(), ranges(pids())),
        }
    }

    /// The form of a verb such as `waits` that goes with the subject.
    pub fn verb<'v>(&self, singular: &'v str) -> &'v str {
        match singular {
            _ if self.reports.len() == 1 => singular,
            "is" => "are",
            "has" => "have",
            _ => singular.trim_end_matches('s'),
        }
    }
}

/// Such as `0-16, 18-63`.
pub fn ranges(mut numbers: Vec<u32>) -> String {
    const MOST: usize = 6;
    numbers.sort_unstable();
    let runs = numbers.chunk_by(|one, next| next - one <= 1).map(|run| match run {
        [first, .., last] if first != last => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let runs: Vec<_> = runs.take(MOST + 1).collect();
    if runs.len() > MOST { runs[..MOST].join(", ") + ", …" } else { runs.join(", ") }
}
