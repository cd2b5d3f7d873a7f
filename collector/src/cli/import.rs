//! `lastgasp import`

use super::output;
use crate::files::{self, ProcessFiles, Root};
use crate::pipeline::Collector;
use crate::sources;
use crate::transfer::bundle::{Bundle, is_bundle};
use crate::transfer::input;
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use lastgasp_report::text::printable;
use lastgasp_report::{Report, render};
use lastgasp_snapshot::core_file;
use lastgasp_store::Store;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lastgasp import core.4121
  coredumpctl dump python | lastgasp import /dev/stdin")]
pub struct Args {
    /// A kernel core, plain or compressed with zstd, or a bundle from `lastgasp export`
    file: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let report = import(&args.file, Store::writable()?);
    let report = report.with_context(|| format!("cannot import {}", printable(&args.file.to_string_lossy())))?;
    output::print(&render::brief(&report))
}

fn import(path: &Path, store: Store) -> Result<Report> {
    let file = File::open(path)?;
    let time = Timestamp::try_from(file.metadata()?.modified()?)?;
    let bytes = files::map_whole(&input::unpacked(file, store.path())?)?;
    let collector = Collector::new(store);
    let (report, is_analysed) = if is_bundle(&bytes) {
        (add_bundle(Bundle::read(&bytes)?, collector.store())?, false)
    } else {
        let files = ProcessFiles::new(&collector.images, Root::own());
        let core = core_file::read(&bytes)?;
        let (snapshot, memory) =
            if core.is_snapshot { (core.snapshot, core.memory) } else { sources::core::capture(core, time, &files) };
        let is_new = !collector.store().has_report(&snapshot.facts.id);
        (collector.add(&snapshot, &memory, &files)?, is_new)
    };
    // Only debug files can improve the report that a bundle brings, or that an earlier import made.
    let has_debug_files = !files::own_folders().is_empty();
    if has_debug_files && !is_analysed && collector.store().has_snapshot(&report.id) && !report.has_unknown_names() {
        return collector.reanalyse_offline(&report.id);
    }
    Ok(report)
}

fn add_bundle(Bundle { report, snapshot }: Bundle, store: &Store) -> Result<Report> {
    let mut pending = None;
    if let Some(bytes) = snapshot {
        let core = core_file::read(bytes).context("the bundle's snapshot cannot be read")?;
        ensure!(core.snapshot.facts.id == report.id, "the bundle's snapshot is of another crash than its report");
        pending = store.add_pending(&report.id, |file| file.write_all(bytes))?;
    }
    if !store.has_report(&report.id) {
        store.add_report(&report)?;
    }
    pending.map(|pending| pending.archive()).transpose()?;
    Ok(store.report(&report.id)?)
}
