//! `lastgasp collect`: the one-shot collector that an agent spawns, with the connection as its standard input.

use crate::pipeline::{Collector, limit_resources};
use std::os::fd::AsFd;
use std::sync::Arc;

pub fn run() -> anyhow::Result<()> {
    let connection = Arc::new(std::io::stdin().as_fd().try_clone_to_owned()?.into());
    limit_resources();
    let collector = Collector::one_shot(Some(&connection))?;
    collector.serve(connection, |_| true);
    collector.outgoing.flush();
    Ok(())
}
