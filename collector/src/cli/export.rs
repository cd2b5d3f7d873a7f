//! `lastgasp export`

use super::stored::{self, Chosen};
use crate::files;
use crate::log::say;
use crate::transfer::{bundle::Bundle, erase, minidump};
use anyhow::{Context, Result};
use lastgasp_report::Report;
use lastgasp_snapshot::core_file::{self, Core};
use lastgasp_store::Store;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lastgasp export --format bundle -o crash.lastgasp
  lastgasp export 7f3a9c --format core -o core && eu-stack --core core")]
pub struct Args {
    #[command(flatten)]
    report: Chosen,
    #[arg(long, value_enum)]
    format: Format,
    /// The file to write, which only you can read
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// For gdb and eu-stack
    Core,
    /// For minidump-stackwalk
    Minidump,
    /// For `lastgasp import` on another machine
    Bundle,
}

pub fn run(args: Args) -> Result<()> {
    let (store, id) = args.report.find()?;
    let snapshot =
        (args.format != Format::Bundle || store.has_snapshot(&id)).then(|| store.snapshot(&id)).transpose()?;
    let cannot_write = || format!("cannot write {}", args.output.display());
    // The file is opened before root gives up its rights. Its old contents stay until the new ones are ready.
    let mut output = File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600)
        .open(&args.output)
        .with_context(cannot_write)?;
    let is_file = output.metadata()?.is_file();
    if is_file {
        output.set_permissions(PermissionsExt::from_mode(0o600)).with_context(cannot_write)?;
    }
    let bytes = encode(args.format, &stored::become_owner(store)?, &id, snapshot)?;
    if is_file {
        output.set_len(0).with_context(cannot_write)?;
    }
    output.write_all(&bytes).with_context(cannot_write)?;
    say(format_args!(
        "wrote {}. The environment's values are overwritten, but process memory may hold other secrets: share it with care",
        args.output.display()
    ));
    Ok(())
}

fn encode(format: Format, store: &Store, id: &str, snapshot: Option<File>) -> Result<Vec<u8>> {
    let mut report = match store.report(id) {
        // The other formats hold no report.
        Err(_) if format != Format::Bundle => Report::default(),
        report => Report { seen: None, ..report? },
    };
    let mut core = Vec::new();
    if let Some(file) = &snapshot {
        let stored = files::map_whole(file)?;
        let Core { mut snapshot, mut memory, .. } = core_file::read(&stored).context("cannot read the snapshot")?;
        erase::erase_environment(&mut report, &mut snapshot, &mut memory);
        if format == Format::Minidump {
            return minidump::encode(&snapshot, &memory);
        }
        core_file::write(&snapshot, &memory, &mut core)?;
    } else {
        erase::withhold_possible_values(&mut report);
    }
    if format == Format::Core {
        return Ok(core);
    }
    let mut bundle = Vec::new();
    Bundle { report, snapshot: snapshot.map(|_| &core[..]) }.write(&mut bundle)?;
    Ok(bundle)
}
