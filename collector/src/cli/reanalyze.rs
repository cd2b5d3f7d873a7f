//! `lastgasp reanalyze`

use super::output;
use super::stored::{self, Chosen};
use crate::pipeline::Collector;
use lastgasp_report::render;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lastgasp reanalyze --debug-dir build/symbols
  DEBUGINFOD_URLS=https://debuginfod.debian.net lastgasp reanalyze 7f3a9c")]
pub struct Args {
    #[command(flatten)]
    report: Chosen,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (store, id) = args.report.find()?;
    let report = Collector::new(stored::become_owner(store)?).reanalyse(&id)?;
    output::print(&render::brief(&report))
}
