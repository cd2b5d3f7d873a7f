//! `lastgasp snap`

use super::output;
use crate::pipeline::Collector;
use crate::sources::attach;
use lastgasp_report::render;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lastgasp snap 4121
  lastgasp snap 4121 && lastgasp show --full")]
pub struct Args {
    /// The process, which is stopped for a few milliseconds and then goes on
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i32::MAX.into()))]
    pid: u32,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let collector = Collector::one_shot(None)?;
    collector.warning.iter().for_each(crate::log::say);
    let (snapshot, memory, files) = attach::capture(args.pid, &collector.images)?;
    output::print(&render::brief(&collector.add(&snapshot, &memory, &files)?))
}
