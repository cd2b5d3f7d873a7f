//! Puts a crash in the group that the store has for its bug, where the fingerprint alone would start another.
//!
//! That happens when one crash's source file could be read and another's could not, and when a process was killed before
//! its stack was captured. A store that cannot be searched leaves the crash with its own fingerprint.

use anyhow::Result;
use lastgasp_analysis::Fingerprint;
use lastgasp_report::{FoundBy, Frame, Report};
use lastgasp_snapshot::cpu::MIN_PAGE_SIZE;
use lastgasp_store::{Filter, RowRange, Store, Stores, Summary};
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// How many groups, and how many reports of each, are compared with a crash.
const MAX_GROUPS: usize = 16;
const MAX_REPORTS: usize = 8;
/// A partial report shows too little to be matched with any but the crashes of its own moment.
const SAME_MOMENT: Duration = Duration::from_secs(60);
const MAX_AT_ONE_MOMENT: usize = 256;
/// How long a partial report waits for the analyses that were under way beside its own.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub fn join_known_bug(store: &Store, report: &mut Report, fingerprint: &Fingerprint) {
    let of_twin = report.partial.then(|| group_of_whole_twins(store, report)).flatten();
    if let Some(group) = of_twin.or_else(|| group_of_same_line(store, report, fingerprint)) {
        report.group = group;
    }
}

/// A launcher kills the other ranks when the first has died, and the first one's analysis may still be running then.
pub fn join_later(store: &Store, partial: &Report) -> Result<()> {
    let (mut awaited, deadline) = (store.pending_ids()?, Instant::now() + LONGEST_WAIT);
    loop {
        awaited.retain(|id| !store.has_report(id));
        match group_of_whole_twins(store, partial) {
            Some(group) if group == partial.group => return Ok(()),
            Some(group) => return Ok(store.add_report(&Report { group, seen: None, ..partial.clone() }).map(drop)?),
            None if awaited.is_empty() || Instant::now() > deadline => return Ok(()),
            None => std::thread::sleep(Duration::from_millis(20)),
        }
    }
}

/// A group that the store has counted keeps its crashes, so only a new name is ever replaced.
fn group_of_same_line(store: &Store, report: &Report, fingerprint: &Fingerprint) -> Option<String> {
    // A name such as `<string>` is no file, so no crash there has a source line.
    let ours = report.culprit().filter(|frame| frame.file.as_ref().is_some_and(|file| file.contains(['/', '.'])))?;
    let without_source = fingerprint.group_with_source(None).filter(|_| !store.has_group(&report.group))?;
    let candidates = match ours.source {
        Some(_) => store.has_group(&without_source).then(|| of_group(&without_source))?,
        None => Filter { text: Summary::of(report).function, ..Filter::default() },
    };
    let stores = Stores::from(store.clone());
    let same_line = |theirs: &Frame| match (&ours.source, &theirs.source) {
        (Some(ours), Some(theirs)) => ours.split_whitespace().eq(theirs.split_whitespace()),
        _ => ours.line.is_some() && ours.line == theirs.line,
    };
    let found = stores.groups(&candidates).ok()?.into_iter().take(MAX_GROUPS).find(|known| {
        // The oldest report gave the group its name.
        let oldest = RowRange { offset: (known.stored as usize).saturating_sub(1), limit: 1 };
        let rows = [oldest, RowRange::first(MAX_REPORTS)].into_iter();
        let rows = rows.flat_map(|page| stores.list(&of_group(&known.group), page).unwrap_or_default());
        let (mut has_same_callers, mut has_same_line) = (false, false);
        rows.filter_map(|row| store.report(&row.id).ok()?.culprit().cloned()).any(|theirs| {
            has_same_callers |= known.group == without_source
                || fingerprint.group_with_source(theirs.source.as_deref().map(String::as_str)).as_ref()
                    == Some(&known.group);
            has_same_line |= same_line(&theirs);
            has_same_callers && has_same_line
        })
    });
    found.map(|known| known.group)
}

fn of_group(group: &str) -> Filter {
    Filter { group: Some(group.to_owned()), ..Filter::default() }
}

/// The group of the whole reports that agree with all that a partial one shows, unless they are of several groups.
fn group_of_whole_twins(store: &Store, partial: &Report) -> Option<String> {
    let moment = Filter {
        since: partial.time.checked_sub(SAME_MOMENT).ok(),
        until: partial.time.checked_add(SAME_MOMENT).ok(),
        executable: Some(partial.process.executable.clone()).filter(|path| !path.is_empty()),
        job: partial.process.job.clone(),
        ..Filter::default()
    };
    let (mut compared, mut groups) = (HashSet::new(), HashSet::new());
    for row in Stores::from(store.clone()).list(&moment, RowRange::first(MAX_AT_ONE_MOMENT)).ok()? {
        let kind = (row.group, row.executable, row.summary);
        if !compared.contains(&kind)
            && let Some(whole) = store.report(&row.id).ok().filter(|report| !report.partial)
        {
            compared.insert(kind);
            groups.extend(is_part_of(partial, &whole).then_some(whole.group));
        }
    }
    let is_certain = groups.len() == 1;
    groups.into_iter().find(|group| is_certain || *group == partial.group)
}

fn is_part_of(partial: &Report, whole: &Report) -> bool {
    let (Some(ours), Some(theirs)) = (&partial.signal, &whole.signal) else { return false };
    let (our_places, their_places) = (places(partial), places(whole));
    (ours.number, &ours.code) == (theirs.number, &theirs.code)
        && (ours.message.is_none() || ours.message == theirs.message)
        && partial.instruction.iter().zip(&whole.instruction).all(|(ours, theirs)| ours.code.bytes == theirs.code.bytes)
        && !our_places.is_empty()
        && their_places.starts_with(&our_places)
}

/// Where in its page each of the innermost machine frames is, as far as none is a guess. That needs no memory map, and
/// is the same wherever a module was loaded.
fn places(report: &Report) -> Vec<u64> {
    // Further out, one bug is reached in many ways.
    const DEPTH: usize = 12;
    let frames = report.crashed_thread().into_iter().flat_map(|thread| &thread.frames);
    let machine = frames.filter(|frame| !frame.inlined && frame.found_by.is_some_and(|by| by != FoundBy::TailCall));
    let certain = machine.take_while(|frame| matches!(frame.found_by, Some(FoundBy::Registers | FoundBy::Cfi)));
    certain.filter_map(|frame| Some(frame.address?.0 % MIN_PAGE_SIZE)).take(DEPTH).collect()
}
