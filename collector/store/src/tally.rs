//! How often a bug was seen. A tally outlives the reports that it counts, so retention changes no count.
//!
//! A tally and a report cannot change in one step. So the tally is written first, with the crash *in doubt*: it counts
//! exactly when its report is in place and names this group. Whenever the writer is killed, the count is right.

use crate::error::At;
use crate::journal::Lock;
use crate::store::TALLIES;
use crate::{Result, Store, Summary, files};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use lastgasp_report::Seen;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;

/// Each state is appended as a line, since ext4 starts a flush when a rename replaces a file. A file that
/// reaches this length is replaced all the same.
const COMPACT_AT: u64 = 32 << 10;
const MAX_LENGTH: u64 = 1 << 20;
const MAX_DAYS: usize = 366;
const MAX_RUNS: usize = 32;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tally {
    pub seen: Seen,
    /// The number of crashes on each date, in UTC.
    pub days: BTreeMap<Date, u64>,
    /// Describes the bug once all its reports are gone.
    pub sample: Summary,
    /// The most recent runs that met the bug, each with the id of its first crash.
    runs: Vec<(String, String)>,
    pub in_doubt: Option<(String, Timestamp)>,
}

impl Tally {
    pub fn count(&mut self, time: Timestamp) {
        self.seen = merge(self.seen, Seen { count: 1, first: time, last: time });
        let day = self.days.entry(day_of(time)).or_default();
        *day = day.saturating_add(1);
        if self.days.len() > MAX_DAYS {
            self.days.pop_first();
        }
    }

    pub fn uncount(&mut self, time: Timestamp) {
        self.seen.count = self.seen.count.saturating_sub(1);
        self.days.entry(day_of(time)).and_modify(|count| *count = count.saturating_sub(1));
        self.days.retain(|_, count| *count > 0);
    }

    /// Notes a crash in a run, and says whether another came before it.
    pub fn is_repeat(&mut self, run: &str, id: &str) -> bool {
        let run = &run[..run.floor_char_boundary(128)];
        let known = self.runs.iter().position(|(known, _)| known == run);
        let entry = known.map_or_else(|| (run.to_owned(), id.to_owned()), |index| self.runs.remove(index));
        let is_repeat = entry.1 != id;
        self.runs.insert(0, entry);
        self.runs.truncate(MAX_RUNS);
        is_repeat
    }
}

pub(crate) fn merge(one: Seen, other: Seen) -> Seen {
    match (one.count, other.count) {
        (0, _) => other,
        (_, 0) => one,
        _ => Seen {
            count: one.count.saturating_add(other.count),
            first: one.first.min(other.first),
            last: one.last.max(other.last),
        },
    }
}

fn day_of(time: Timestamp) -> Date {
    Offset::UTC.to_datetime(time).date()
}

impl Store {
    /// The group's tally as it was written; empty if there is none that can be read.
    pub(crate) fn raw_tally(&self, group: &str) -> Tally {
        let read = || {
            let _owner = self.act_as_owner().ok()?;
            let lines = files::read_at_most(files::open(&self.file(TALLIES, group).ok()?).ok()?, MAX_LENGTH).ok()?;
            lines.rsplit(|&byte| byte == b'\n').find_map(|line| serde_json::from_slice(line).ok())
        };
        read().unwrap_or_default()
    }

    /// The group's tally with nothing in doubt.
    pub(crate) fn tally(&self, group: &str) -> Tally {
        let mut tally = self.raw_tally(group);
        if let Some((id, time)) = tally.in_doubt.take()
            && self.summary(&id).is_some_and(|(summary, _)| summary.group == group)
        {
            tally.count(time);
        }
        tally
    }

    pub(crate) fn append_tally(&self, lock: &Lock, group: &str, tally: &Tally) -> Result<()> {
        let path = self.file(TALLIES, group)?;
        match files::open_with(File::options().append(true), &path) {
            Ok(mut file) if file.metadata().at("write", &path)?.len() < COMPACT_AT => {
                file.write_all(&line(tally)).at("write", &path)
            }
            _ => self.replace_tally(lock, group, tally),
        }
    }

    /// Writes the tally in place of all its earlier states. A tally that counts nothing is removed.
    pub(crate) fn replace_tally(&self, _: &Lock, group: &str, tally: &Tally) -> Result<()> {
        let path = self.file(TALLIES, group)?;
        if tally.seen.count == 0 && tally.in_doubt.is_none() {
            return files::remove(&path).at("remove", &path);
        }
        self.replace(&path, &line(tally)).at("write", &path)
    }
}

/// Starting with the newline keeps a state apart from a torn one before it.
fn line(tally: &Tally) -> Vec<u8> {
    let mut line = vec![b'\n'];
    serde_json::to_writer(&mut line, tally).expect("a tally is plain data");
    line
}
