//! One summary of the samples of many processes. Those with the same stack are merged, and the odd one out comes first.

mod causes;
mod parts;
mod ranks;
mod teams;

pub use causes::regrouped;

use super::brief::{self, escape_show_command};
use super::page::{FAINT, PLAIN, Page, STRONG};
use super::stack::Layout;
use super::{hang, names, words};
use crate::{Finding, Kind, Language, Report};
use indexmap::IndexMap;
use parts::{Part, is_about, tells_of_failure, waits_for};
use teams::Team;

/// So many teams get a stack, and so many more a line.
const STACKS: usize = 3;
const LINES: usize = 8;
const LONGEST_LINE: usize = 240;
/// Beside the majority and the odd one out, so many sets of ranks get a clause. The rest are counted.
const MORE_CLAUSES: usize = 3;

/// The summary, with ANSI styles. Of one process it is the brief report.
pub fn job(reports: &[Report]) -> String {
    let numbered = ranks::numbered(reports);
    let reports = numbered.as_deref().unwrap_or(reports);
    let teams = match reports {
        [] => return String::new(),
        [only] => return brief::brief(only),
        _ => teams::of(reports),
    };
    let (mut page, first) = (Page::styled(), teams[0].first());
    let hosts: std::collections::HashSet<_> = reports.iter().map(|report| &report.system.host).collect();
    let hosts = if hosts.len() > 1 { format!(" on {} machines", hosts.len()) } else { String::new() };
    let job = first.process.job.as_ref().map(|job| format!(" of job {}", words::shared(job, 40))).unwrap_or_default();
    page.line(STRONG, &format!("lastgasp: {} processes{job}{hosts}{}", reports.len(), verdict(reports)));
    conclusion(page.gap(), &teams, reports);

    let with_stack = teams.iter().take(STACKS).take_while(|team| team.part < Part::Launcher).count().max(1);
    for team in &teams[..with_stack] {
        let report = team.first();
        page.gap().put(STRONG, &words::shared(&team.title(), LONGEST_LINE)).line(FAINT, &format!("  {}", report.id));
        let layout = Layout { frames: if with_stack > 2 { 5 } else { 8 }, width: 52, source: true };
        hang::leading_stack(&mut page, report, layout);
    }
    page.gap();
    for team in teams[with_stack..].iter().take(LINES) {
        let line = words::shared(&format!("{} {}.", team.title(), doing(team)), LONGEST_LINE);
        page.put(PLAIN, &line).line(FAINT, &format!("  {}", team.first().id));
    }
    if let count @ 1.. = teams.iter().skip(with_stack + LINES).map(|team| team.reports.len()).sum() {
        page.line(FAINT, &format!("({count} more are not shown; `lastgasp list` has them all)"));
    }
    let mut last = Page::styled();
    last.put(PLAIN, "All about the first: ").line(STRONG, &format!("lastgasp show {} --full", first.id));
    page.gap();
    escape_show_command(&page.finish()) + &last.finish()
}

/// Such as `, of which 2 are deadlocked`. Only that is proved, so the other findings are left to the conclusion.
fn verdict(reports: &[Report]) -> String {
    match reports.iter().filter(|report| report.hang().is_some_and(|it| it.kind == Kind::Deadlock)).count() {
        0 => String::new(),
        count if count == reports.len() => " are deadlocked".to_owned(),
        1 => ", of which 1 is deadlocked".to_owned(),
        count => format!(", of which {count} are deadlocked"),
    }
}

fn conclusion(page: &mut Page, teams: &[Team], reports: &[Report]) {
    let (odd, has_waiting_ranks) = (&teams[0], teams.iter().any(|team| team.part == Part::WaitsForRanks));
    page.indented(STRONG, &words::shared(&format!("{}.", clauses(teams).join("; ")), 4 * LONGEST_LINE));
    let missing = ranks::missing(reports).filter(|_| has_waiting_ranks);
    if let Some(missing) = &missing {
        page.indented(PLAIN, &format!("There is no sample of {missing}, which ended or ran on another machine."));
    }
    match odd.part {
        Part::WaitsForRanks if missing.is_none() => ranks::explain(page, teams),
        Part::WaitsForRanks => {}
        _ => findings(page, teams, reports, has_waiting_ranks),
    }
}

/// What most processes do, what the odd one does, and then what every other rank does.
fn clauses(teams: &[Team]) -> Vec<String> {
    // Stacks may differ further out than a clause tells.
    let mut alike = IndexMap::<_, Team>::new();
    for team in teams {
        let alone = Team { part: team.part, reports: vec![team.first()] };
        let key = (team.part, team.first().program(), doing(&alone));
        alike.entry(key).or_insert(Team { part: team.part, reports: Vec::new() }).reports.extend(&team.reports);
    }
    let teams: Vec<_> = alike.into_values().collect();
    let largest = |part| teams.iter().filter(|team| team.part == part).max_by_key(|team| team.reports.len());
    let odd = &teams[0];
    let usual = largest(odd.part).filter(|usual| usual.reports.len() > odd.reports.len());
    let majority = largest(Part::WaitsForRanks).or(usual).filter(|majority| !std::ptr::eq(*majority, odd));
    let is_untold = |team: &&Team| team.is_of_ranks() && !majority.is_some_and(|it| std::ptr::eq(it, *team));
    let others: Vec<_> = teams[1..].iter().filter(is_untold).collect();
    let (told, rest) = others.split_at(others.len().min(MORE_CLAUSES));

    // The finding that follows tells of the wait, so a clause that is compared with no other need not.
    let is_alone = majority.is_none() && others.is_empty() && !odd.is_of_ranks();
    let clause = |team: &Team| match (team.part, team.first().hang().map(|finding| finding.kind)) {
        (Part::Deadlocked, _) => format!("{} {} deadlocked", team.subject(), team.verb("is")),
        (_, Some(Kind::Blocked)) if is_alone => format!("{} {} blocked", team.subject(), team.verb("is")),
        (_, Some(Kind::Spinning)) if is_alone => format!("{} {} spinning", team.subject(), team.verb("is")),
        _ => format!("{} {}", team.subject(), doing(team)),
    };
    // Where all wait, no rank is more at fault than another, and each place matters.
    let first = majority.map(|team| match odd.part {
        Part::WaitsForRanks => clause(team),
        _ => format!("{} {}", team.subject(), state(team)),
    });
    let rest = match rest.iter().map(|team| team.reports.len()).sum() {
        0 => None,
        1 => Some("1 more rank is elsewhere".to_owned()),
        count => Some(format!("{count} more ranks are elsewhere")),
    };
    first.into_iter().chain([odd].iter().chain(told).map(|team| clause(team))).chain(rest).collect()
}

/// The first team's finding, and what those of the others add to it.
fn findings(page: &mut Page, teams: &[Team], reports: &[Report], has_waiting_ranks: bool) {
    let has_step = |report: &Report| report.hang().is_some_and(|it| !it.advice.is_empty() && !is_done(it, reports));
    let mut answer = |report: &Report, is_first: bool| {
        let mut report = report.clone();
        report.findings.iter_mut().filter(|it| is_done(it, reports)).for_each(|it| it.advice.clear());
        if !is_first {
            page.indented(PLAIN, &format!("In {}:", words::who(&report)));
        }
        brief::answer(page, &report);
    };
    let first = teams[0].first();
    // A process that waits to be fed has nothing to add, unless the first waits for it.
    let is_bystander = |team: &&Team| match team.part {
        Part::WaitsForRanks => true,
        Part::Helper => waits_for(team.first()) == Some("input") && !is_about(first, team.first()),
        _ => false,
    };
    let mut others = teams[1..].iter().filter(|team| !is_bystander(team)).map(Team::first);
    first.hang().inspect(|_| answer(first, true));
    let adds = |other: &&Report| match first.hang() {
        None => !has_waiting_ranks,
        // Only the process in which something has failed knows of that.
        Some(own) if tells_of_failure(other) => !tells_of_failure(first) && own.kind == Kind::Blocked,
        Some(_) => !has_step(first) && (is_about(first, other) || other.process.parent == Some(first.process.pid)),
    };
    others.find(|other| has_step(other) && adds(other)).inspect(|other| answer(other, false));
    let failure = reports.iter().find_map(|report| Some((report, report.failure_note.as_ref()?)));
    if let Some((report, note)) = failure.filter(|_| !reports.iter().any(tells_of_failure)) {
        page.indented(FAINT, &words::shared(&format!("Note on {}: {note}", words::who(report)), 2 * LONGEST_LINE));
    }
}

/// Whether a next step only asks for samples that the summary has.
fn is_done(finding: &Finding, reports: &[Report]) -> bool {
    finding.ties.to_sample.is_some_and(|pid| reports.iter().any(|report| report.process.pid == pid))
}

/// Such as `wait in MPI_Allreduce`.
fn state(team: &Team) -> String {
    let report = team.first();
    let is_spinning = report.hang().is_some_and(|finding| finding.kind == Kind::Spinning);
    let text = match report.leading_wait() {
        Some(wait) => wait.text.as_str(),
        None if is_spinning => "spins",
        None => "is running",
    };
    let (verb, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
    // The same code may wait for another child or file in each process.
    let differs = |other: &&Report| other.leading_wait().is_some_and(|wait| wait.text.as_str() != text);
    let alike = if verb == "waits" && team.reports.iter().any(differs) { " alike, the first" } else { "" };
    format!("{}{alike}{rest}", team.verb(verb))
}

/// Such as `waits to read from "data.h5", in load (train.py:31)`.
fn doing(team: &Team) -> String {
    let (report, state) = (team.first(), state(team));
    let script = || report.leading_thread()?.frames.iter().find(|it| it.language != Language::Native && !it.plumbing);
    let frame = report.user_frame().or(report.blamed_frame()).or_else(script).filter(|_| team.part != Part::Launcher);
    let place = frame.and_then(|frame| Some((frame, names::place(frame, report.process.directory.as_deref())?)));
    place.map_or(state.clone(), |(frame, place)| format!("{state}, in {} ({place})", names::function(frame, 60)))
}
