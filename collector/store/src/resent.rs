//! A crash that reached two stores counts once.
//!
//! An agent that gives up on a daemon sends its crash to a one-shot collector or the spool, and the daemon may still
//! store what it got. The second store notes the id, and its copy is the one that stays, because the process was still
//! there to be read.

use crate::store::{PENDING, RESENT};
use crate::{Result, Store, Stores, files};
use std::time::{Duration, Instant};

/// How long the first copy may take to appear.
const NOTE_LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// How long to wait for a collector that is still archiving that copy.
const PATIENCE: Duration = Duration::from_secs(3);

impl Store {
    /// Notes that the crash was sent twice. A failure is ignored, since at worst the crash is then listed twice.
    pub fn note_resent(&self, id: &str) {
        let (Ok(_owner), Ok(path)) = (self.act_as_owner(), self.file(RESENT, id)) else { return };
        let _ =
            crate::make_private_directory(&self.path().join(RESENT.folder)).and_then(|()| files::open_or_create(&path));
    }

    /// The ids that are noted, once the old notes are cleared away.
    fn resent_ids(&self) -> Result<Vec<String>> {
        let is_old = |path: &std::path::Path| {
            path.metadata()
                .and_then(|note| note.modified())
                .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > NOTE_LIFETIME))
        };
        let mut ids = self.names(RESENT)?;
        ids.retain(|id| !self.file(RESENT, id).is_ok_and(|path| is_old(&path) && files::remove(&path).is_ok()));
        Ok(ids)
    }

    fn remove_copy(&self, id: &str, deadline: Instant) -> Result<()> {
        while self.claim(id, false)?.is_none() && self.file(PENDING, id)?.exists() {
            if Instant::now() > deadline {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        self.remove(id)
    }
}

impl Stores {
    /// Deletes the copies that were stored first. It does so only in the user's own stores, since a note can be forged.
    pub fn remove_copies(&self) {
        let own = || self.iter().filter(|store| store.foreign_owner().is_none());
        let deadline = Instant::now() + PATIENCE;
        for keeper in own() {
            for id in keeper.resent_ids().unwrap_or_default() {
                for other in own().filter(|other| other.path() != keeper.path() && other.has_report(&id)) {
                    if keeper.has_report(&id) {
                        let _ = other.remove_copy(&id, deadline);
                    }
                }
            }
        }
    }
}
