//! `lastgasp show`

use super::output;
use super::stored::Chosen;
use lastgasp_report::render;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lastgasp show
  lastgasp show 7f3a9c --full
  lastgasp show --format markdown > bug.md")]
pub struct Args {
    #[command(flatten)]
    report: Chosen,
    /// Every thread, variable, register and library
    #[arg(long)]
    full: bool,
    /// All of it, as JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// A bug report to paste, or all of it as one web page
    #[arg(long, value_enum)]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Markdown,
    Html,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let report = args.report.report()?;
    if args.json {
        return output::print_json(&report);
    }
    let render = match args.format {
        Some(Format::Markdown) => render::markdown,
        Some(Format::Html) => render::html,
        None if args.full => render::full,
        None => render::brief,
    };
    output::print(&render(&report))
}
