//! `lastgasp agent-path`

use crate::install;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  LD_PRELOAD=$(lastgasp agent-path) python train.py")]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<()> {
    let agent = install::locate()?.agent;
    Ok(std::io::stdout().write_all(&[agent.as_os_str().as_bytes(), b"\n"].concat())?)
}
