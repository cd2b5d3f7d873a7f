//! `lastgasp collect`: the one-shot collector that an agent spawns, with the connection as its standard input.

use crate::collect::{Collector, Role, limit_resources};
use lastgasp_store::Store;
use std::os::fd::AsFd;

pub fn run() -> anyhow::Result<()> {
    let connection = std::io::stdin().as_fd().try_clone_to_owned()?;
    limit_resources();
    let collector = match Store::writable() {
        Ok(store) => Collector::new(store, Role::OneShot),
        Err(error) => {
            let Some(store) = Store::fallback() else { return Err(error.into()) };
            let warning = format!("{error}. This crash is kept in {}", store.path().display());
            Collector::new(store, Role::OneShot).with_warning(warning)
        }
    };
    collector.serve(connection.into());
    collector.outgoing.flush();
    Ok(())
}
