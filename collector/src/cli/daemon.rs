//! `lastgasp daemon`

use crate::daemon::{self, Settings};
use jiff::{Span, SpanRelativeTo};
use lastgasp_store::parse_size;
use lastgasp_wire::places::{MAX_SIZE_VARIABLE, SOCKET_VARIABLE, STORE_VARIABLE};
use std::ffi::OsString;
use std::time::Duration;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lastgasp daemon &
  lastgasp daemon --store /scratch/crashes --max-size 10G")]
pub struct Args {
    /// Where to listen [default: $XDG_RUNTIME_DIR/lastgasp/socket; for root, /run/lastgasp/socket]
    #[arg(long, env = SOCKET_VARIABLE, value_name = "PATH")]
    socket: Option<OsString>,
    /// Where reports go [default: ~/.local/state/lastgasp; for root, /var/lib/lastgasp]
    #[arg(long, env = STORE_VARIABLE, value_name = "DIR")]
    store: Option<OsString>,
    /// The size of each user's store, such as 500M [default: a tenth of the disk, up to 1G]
    #[arg(long, env = MAX_SIZE_VARIABLE, value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,
    /// How long after a user's last crash their symbols stay in memory
    #[arg(long, env = "LASTGASP_IDLE_TIMEOUT", value_name = "DURATION", value_parser = duration, default_value = "5m")]
    idle_timeout: Duration,
    #[command(flatten)]
    forward: crate::forward::Settings,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    // An empty variable counts as unset, as it does for the agent.
    let path = |path: Option<OsString>| path.filter(|path| !path.is_empty()).map(std::path::absolute).transpose();
    let (socket, store) = (path(args.socket)?, path(args.store)?);
    args.forward.check()?;
    daemon::run(Settings {
        socket,
        store,
        max_size: args.max_size,
        idle_timeout: args.idle_timeout,
        forward: args.forward,
    })
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let parse = || Duration::try_from(text.parse::<Span>()?.to_duration(SpanRelativeTo::days_are_24_hours())?);
    text.parse().map(Duration::from_secs).or_else(|_| parse()).map_err(|_| "write a duration such as 90s, 5m or 1h 30m")
}
