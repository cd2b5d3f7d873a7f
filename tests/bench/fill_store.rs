//! fill_store REPORT STORE COUNT: adds so many variants of a JSON report, as 500 bugs over the past weeks.

use lastgasp_report::Report;
use lastgasp_store::Store;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, report, path, count] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("REPORT STORE COUNT".into());
    };
    let store = Store::open(path)?;
    let mut report: Report = serde_json::from_slice(&std::fs::read(report)?)?;
    let (count, digits) = (count.parse()?, report.id.len());
    let hasher = RandomState::new();
    let scattered = |number: u64| format!("{:0<digits$.digits$}", format!("{:016x}", hasher.hash_one(number)));
    report.time -= Duration::from_secs(20 * count);
    for number in 0..count {
        (report.id, report.group) = (scattered(number), scattered(number % 500));
        report.time += Duration::from_secs(20);
        store.add_report(&report)?;
    }
    Ok(())
}
