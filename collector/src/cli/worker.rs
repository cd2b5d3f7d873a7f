//! `lastgasp worker`, which the daemon starts.

use crate::daemon::{Account, account, worker};
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_parser = super::daemon::duration)]
    idle_timeout: Duration,
    /// Wait for the first crash however long it takes
    #[arg(long)]
    resident: bool,
    /// Become this user, as UID:GID
    #[arg(long, requires = "store")]
    user: Option<Account>,
    /// That user's store, which root creates
    #[arg(long)]
    store: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    if let Some((user, store)) = args.user.zip(args.store) {
        account::enter(user, &store)?;
    }
    worker::run(args.idle_timeout, args.resident)
}
