//! `lastgasp forward`

use crate::forward::Settings;
use anyhow::{Result, ensure};
use lastgasp_report::text::counted;
use lastgasp_store::Stores;
use std::io::Write;
use std::time::Duration;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  LASTGASP_SENTRY_DSN=https://KEY@sentry.example.org/7 lastgasp forward
  lastgasp forward --otlp-endpoint http://localhost:4318")]
pub struct Args {
    #[command(flatten)]
    settings: Settings,
}

pub fn run(args: Args) -> Result<()> {
    let forwarders = args.settings.forwarders().collect::<Result<Vec<_>>>()?;
    ensure!(
        !forwarders.is_empty(),
        "there is nowhere to forward to; set LASTGASP_SENTRY_DSN or LASTGASP_OTLP_ENDPOINT"
    );
    let stores = Stores::readable()?;
    let mut outcome = Ok(());
    for forwarder in forwarders {
        match stores.iter().map(|store| forwarder.flush(store, Duration::ZERO)).sum::<Result<usize>>() {
            Ok(sent) => writeln!(std::io::stdout(), "Sent {} to {}.", counted(sent, "report"), forwarder.protocol())?,
            Err(error) => outcome = Err(error),
        }
    }
    outcome
}
