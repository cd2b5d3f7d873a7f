//! `lastgasp manuals`

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use std::fs;
use std::path::{Path, PathBuf};

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/lastgasp"),
    (Shell::Fish, "fish/vendor_completions.d/lastgasp.fish"),
    (Shell::Zsh, "zsh/vendor-completions/_lastgasp"),
];

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lastgasp manuals ~/.local/share")]
pub struct Args {
    /// Such as /usr/share or ~/.local/share
    folder: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let mut command = public_commands();
    for (shell, file) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, "lastgasp", &mut script);
        write(&args.folder.join(file), &script)?;
    }
    for command in command.get_subcommands().chain([&command]) {
        let source = concat!("lastgasp ", env!("CARGO_PKG_VERSION"));
        let manual = clap_mangen::Man::new(command.clone().after_help(None::<&str>)).source(source);
        let mut page = Vec::new();
        manual.render(&mut page)?;
        page.extend(command.get_after_help().map(|text| examples(&text.to_string())).unwrap_or_default().bytes());
        write(&args.folder.join("man/man1").join(manual.get_filename()), &page)?;
    }
    Ok(())
}

/// The completion scripts would offer hidden commands too.
fn public_commands() -> clap::Command {
    let all = super::Cli::command();
    clap::Command::new("lastgasp")
        .version(env!("CARGO_PKG_VERSION"))
        .about(all.get_about().cloned().unwrap_or_default())
        .after_help(all.get_after_help().cloned().unwrap_or_default())
        .args(all.get_arguments())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()).cloned())
        .subcommand_required(true)
        .disable_help_subcommand(true)
}

/// The section of examples. Its lines are kept apart, which clap_mangen would not do.
fn examples(text: &str) -> String {
    let mut section = clap_mangen::roff::Roff::new();
    section.control("SH", ["EXAMPLES"]).control("nf", []);
    section.text([clap_mangen::roff::roman(text.trim_start_matches("Examples:\n"))]).control("fi", []);
    section.to_roff()
}

fn write(path: &Path, contents: &[u8]) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, contents));
    written.with_context(|| format!("cannot write {}", path.display()))
}
