//! What the commands that read the store share.

use super::delay;
use crate::log::say;
use lastgasp_store::{Store, Stores};

/// The `[ID]` of a command that works on one report.
#[derive(clap::Args)]
pub struct Chosen {
    /// The report's id, or the start of it [default: the newest]
    #[arg(value_name = "ID")]
    pub id: Option<String>,
}

impl Chosen {
    /// The store that holds the report, and its whole id.
    pub fn find(&self) -> anyhow::Result<(Store, String)> {
        let stores = self.stores()?;
        let (store, id) = stores.find(self.id.as_deref())?;
        Ok((store.clone(), id))
    }

    pub fn report(&self) -> anyhow::Result<lastgasp_report::Report> {
        Ok(self.stores()?.report(self.id.as_deref())?)
    }

    /// A report that is already there does not wait for other crashes.
    fn stores(&self) -> anyhow::Result<Stores> {
        let stores = readable()?;
        if self.id.is_none() || stores.find(self.id.as_deref()).is_err() {
            finish(&stores);
        }
        Ok(stores)
    }
}

/// Takes on the ids of the store's owner, since root must not parse another user's snapshot or open the files that it
/// names.
pub fn become_owner(store: Store) -> anyhow::Result<Store> {
    let Some(owner) = store.foreign_owner() else { return Ok(store) };
    nix::unistd::setgroups(&[])?;
    nix::unistd::setgid(owner.gid)?;
    nix::unistd::setuid(owner.uid)?;
    Ok(Store::open(store.path())?)
}

/// Every store that the user may read, with a report for each crash that has reached it.
pub fn finished_stores() -> anyhow::Result<Stores> {
    let stores = readable()?;
    finish(&stores);
    Ok(stores)
}

fn readable() -> anyhow::Result<Stores> {
    delay::watch_this_thread();
    let stores = Stores::readable()?;
    stores.stalled.iter().for_each(|error| say(format_args!("{error}; its crashes are left out")));
    Ok(stores)
}

fn finish(stores: &Stores) {
    for store in stores.iter() {
        let message = format!("waiting for the crashes in {} to be analysed", store.path().display());
        let _notice = store.has_unfinished().then(|| delay::unless_soon(message));
        crate::pipeline::finish_all(store);
    }
    stores.remove_copies();
}
