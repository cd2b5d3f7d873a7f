//! The store through its interface, on a real directory.

mod counts;
mod damage;
mod queries;
mod retention;
mod snapshots;

use jiff::Timestamp;
use lastgasp_report::{Report, VERSION};
use lastgasp_store::{Filter, RowRange, Store, Stores};
use std::io::Write;
use tempfile::TempDir;

fn scratch() -> (TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path().join("store")).unwrap();
    (folder, store)
}

fn id(number: u32) -> String {
    format!("{number:016x}")
}

/// The time of the crash with this number: one every hour from 1970 on.
fn time(number: u32) -> Timestamp {
    Timestamp::from_second(i64::from(number) * 3600).unwrap()
}

fn report(number: u32, group: &str) -> Report {
    let mut report =
        Report { version: VERSION, id: id(number), time: time(number), group: group.into(), ..Report::default() };
    report.process.executable = "/bin/program".into();
    report
}

/// Stores a crash as a collector does, with a snapshot of this many bytes that do not compress.
fn crash(store: &Store, report: &Report, snapshot: usize) {
    let mut bytes = vec![0; snapshot];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let pending = store.add_pending(&report.id, |file| file.write_all(&bytes)).unwrap().unwrap();
    store.add_report(report).unwrap();
    pending.archive().unwrap();
}

/// The numbers of the matching reports, as they are listed.
fn listed(store: &Store, filter: &Filter) -> Vec<u32> {
    let rows = Stores::from(store.clone()).list(filter, RowRange::ALL).unwrap();
    rows.iter().map(|row| u32::from_str_radix(&row.id, 16).unwrap()).collect()
}

/// Each group and its count, by name.
fn counts(store: &Store) -> Vec<(String, u64)> {
    let groups = Stores::from(store.clone()).groups(&Filter::default()).unwrap();
    let mut counts: Vec<_> = groups.into_iter().map(|group| (group.group, group.seen.count)).collect();
    counts.sort();
    counts
}
