//! `lastgasp schema`

use std::io::Write;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<()> {
    Ok(std::io::stdout().write_all(lastgasp_report::json_schema().as_bytes())?)
}
