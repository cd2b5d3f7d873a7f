//! `lastgasp forward`

use crate::forward::Settings;
use crate::log::say;
use anyhow::{Result, ensure};
use lastgasp_report::text::counted;
use lastgasp_store::Stores;
use std::io::Write;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  LASTGASP_SENTRY_DSN=https://KEY@sentry.example.org/7 lastgasp forward
  lastgasp forward --otlp-endpoint http://localhost:4318")]
pub struct Args {
    #[command(flatten)]
    settings: Settings,
    /// Also send the reports that the server refused before, as after a wrong key has been put right
    #[arg(long)]
    refused: bool,
}

pub fn run(args: Args) -> Result<()> {
    let forwarders = args.settings.forwarders().collect::<Result<Vec<_>>>()?;
    ensure!(
        !forwarders.is_empty(),
        "there is nowhere to forward to; set LASTGASP_SENTRY_DSN or LASTGASP_OTLP_ENDPOINT"
    );
    let stores = Stores::readable()?;
    let (mut has_failed, mut refused) = (false, 0);
    for forwarder in forwarders {
        let mut sent = 0;
        for store in stores.iter() {
            let queued = if args.refused { forwarder.outbox(store).queue_refused_again() } else { Ok(()) };
            let tried = queued.map_err(Into::into).and_then(|()| forwarder.send_each(store, &mut sent));
            let told = forwarder.tell_refusals(store).map(|count| refused += count);
            for error in [tried, told].into_iter().filter_map(Result::err) {
                say(format_args!("{error:#}"));
                has_failed = true;
            }
        }
        writeln!(std::io::stdout(), "Sent {} to {}.", counted(sent, "report"), forwarder.protocol())?;
    }
    ensure!(refused == 0, "once the cause is put right, `lastgasp forward --refused` sends refused reports again");
    ensure!(!has_failed, "some reports are still queued");
    Ok(())
}
