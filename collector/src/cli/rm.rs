//! `lastgasp rm`

use super::stored::Chosen;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lastgasp rm 7f3a9c
  lastgasp rm 7f3a9c 34a7ac")]
pub struct Args {
    /// The id of each report, or the start of it
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    // One mistyped id deletes nothing.
    let found: anyhow::Result<Vec<_>> = args.ids.into_iter().map(|id| Chosen { id: Some(id) }.find()).collect();
    Ok(found?.iter().try_for_each(|(store, id)| store.remove(id))?)
}
