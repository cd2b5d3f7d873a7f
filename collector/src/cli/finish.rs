//! `lastgasp finish`: the child process that makes reports of what was left in a store.

use crate::pipeline::{finish_each, limit_resources};
use lastgasp_analysis::Detail;
use lastgasp_store::Store;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Write a line to stderr for each report
    #[arg(long)]
    log: bool,
    /// From 0, the least, to 2
    detail: u8,
    store: PathBuf,
    /// Spooled streams' paths and pending snapshots' ids
    items: Vec<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    limit_resources();
    let detail = [Detail::Bare, Detail::Symbols].get(usize::from(args.detail)).copied().unwrap_or(Detail::Full);
    finish_each(Store::open(args.store)?, detail, &args.items, args.log);
    Ok(())
}
