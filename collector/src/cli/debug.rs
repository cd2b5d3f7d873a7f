//! `lastgasp debug`

use super::stored::{self, Chosen};
use crate::debuginfod;
use crate::files::{self, ImageCache, ProcessFiles, Root};
use crate::transfer::gdb;
use anyhow::{Context, Result};
use lastgasp_analysis::{Detail, Process};
use lastgasp_snapshot::core_file;
use lastgasp_snapshot::cpu::Architecture;
use nix::sys::signal::{SigSet, Signal};
use std::ffi::OsString;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lastgasp debug
  lastgasp debug 7f3a9c -- -batch -ex 'thread apply all bt'")]
pub struct Args {
    #[command(flatten)]
    report: Chosen,
    /// More arguments for gdb
    #[arg(last = true, value_name = "GDB-ARGS")]
    gdb_arguments: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let (store, id) = args.report.find()?;
    let store = stored::become_owner(store)?;
    let (bytes, images) = (files::map_whole(&store.snapshot(&id)?)?, ImageCache::new());
    debuginfod::fetch_missing(&store.report(&id)?, &images);
    let core = core_file::read(&bytes).context("cannot read the snapshot")?;
    let files = ProcessFiles::new(&images, Root::own());
    crate::capture::pin_modules_missing_at_capture(&core.snapshot, &core.memory, &files);
    let process = Process::new(&core.snapshot, &core.memory, &files, Detail::Full);

    let scratch = tempfile::Builder::new()
        .prefix("lastgasp-")
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .tempdir()?;
    let mut command = gdb::command(&process, &core.memory, scratch.path())?;
    let mut gdb = command.args(args.gdb_arguments).spawn().with_context(|| {
        let program = command.get_program().display();
        let need = Some(core.snapshot.architecture).filter(|&it| it != Architecture::default());
        let need = need.map(|it| format!(", which a snapshot from {} needs", it.name())).unwrap_or_default();
        format!("cannot start {program}{need}; install it, or use `lastgasp show --full`")
    })?;
    // Ctrl-C is for gdb, and this process has the snapshot's copy to delete afterwards.
    SigSet::from_iter([Signal::SIGINT, Signal::SIGQUIT, Signal::SIGHUP]).thread_block()?;
    let status = gdb.wait()?;
    drop(scratch);
    std::process::exit(status.code().unwrap_or(1))
}
