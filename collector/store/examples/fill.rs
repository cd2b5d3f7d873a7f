//! Fills a store with copies of a report, for measuring: `fill STORE COUNT [REPORT.json]`.
//!
//! The copies are spread over 90 days, 200 hosts and about 1,000 bugs, a few of which have most of the crashes.

use jiff::{SignedDuration, Timestamp};
use lastgasp_report::{Finding, Frame, Kind, Report, Signal, Thread, VERSION};
use lastgasp_store::Store;
use std::time::Instant;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, count, template @ ..] = &arguments[..] else {
        return Err("usage: fill STORE COUNT [REPORT.json]".into());
    };
    let (store, count): (_, u32) = (Store::open(path)?, count.parse()?);
    let mut report = match template.first() {
        Some(path) => serde_json::from_slice(&std::fs::read(path)?)?,
        None => small_report(),
    };
    let (mut random, span) = (fastrand::Rng::with_seed(1), SignedDuration::from_hours(90 * 24));
    let (first, start) = (Timestamp::now() - span, Instant::now());
    for number in 0..count {
        let bug = 1000_f64.powf(random.f64()) as u64;
        report.id = format!("{:016x}", random.u64(..));
        report.time = first + span.mul_f64(f64::from(number) / f64::from(count));
        report.group = format!("{:016x}", fastrand::Rng::with_seed(bug).u64(..));
        report.process.pid = random.u32(2..4_000_000);
        report.process.name = format!("program{}", bug % 20);
        report.system.host = Some(format!("node{:03}", random.u32(..200)));
        store.add_report(&report)?;
    }
    let added = start.elapsed();
    store.refresh_index()?;
    eprintln!("{:?} to add each report, {:?} to index them all", added / count.max(1), start.elapsed() - added);
    Ok(())
}

fn small_report() -> Report {
    let frame = Frame { function: Some("init_extension".into()), ..Frame::default() };
    let summary = "Null pointer: `state` is NULL in init_extension (ext/module.cpp:354).".into();
    let mut report = Report {
        version: VERSION,
        signal: Some(Signal { name: "SIGSEGV".into(), number: 11, ..Signal::default() }),
        findings: vec![Finding { kind: Kind::NullPointer, summary, evidence: vec![], advice: String::new() }],
        threads: vec![Thread { crashed: true, frames: vec![frame], ..Thread::default() }],
        ..Report::default()
    };
    report.process.executable = "/opt/conda/envs/train/bin/python3.12".into();
    report
}
