//! The crashes that have yet to be sent somewhere: an empty file for each, so that queueing costs next to nothing.

use crate::error::At;
use crate::store::PENDING;
use crate::{Error, Result, Store, files};
use jiff::Timestamp;
use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

const OUTBOXES: &str = "outbox";
const SUFFIX: &str = ".queued";
/// Marks a crash that the destination refused. The file holds the reason until somebody has been told.
const REFUSED: &str = "refused";
const LONGEST_REASON: u64 = 1 << 16;
const SENDER_LOCK: &str = "sender";
const PAUSE: &str = "paused-until";
/// A crash is queued just before it is stored, so only an old entry without one is stale.
const LONGEST_STORING: Duration = Duration::from_secs(600);

/// The queue for one destination.
pub struct Outbox<'a> {
    store: &'a Store,
    folder: PathBuf,
}

/// A queued crash. Holding this keeps other senders off it; dropping it leaves it queued.
pub struct QueuedCrash<'a> {
    store: &'a Store,
    path: PathBuf,
    _lock: File,
}

impl Store {
    /// `destination` must be fit to name a folder.
    pub fn outbox(&self, destination: &str) -> Outbox<'_> {
        Outbox { store: self, folder: self.path().join(OUTBOXES).join(destination) }
    }
}

impl Outbox<'_> {
    pub fn add(&self, id: &str) -> Result<()> {
        let (_owner, path) = (self.store.act_as_owner()?, self.entry(id)?);
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder).at("create", &self.folder)?;
        files::open_or_create(&path).map(drop).at("write", &path)
    }

    /// Makes the queue outlast a power cut.
    pub fn sync(&self) -> Result<()> {
        let _owner = self.store.act_as_owner()?;
        self.folder.ancestors().take(3).try_for_each(|folder: &Path| files::sync(folder).at("sync", folder))
    }

    pub fn ids(&self) -> Result<Vec<String>> {
        let _owner = self.store.act_as_owner()?;
        let mut ids = files::stems(&self.folder, SUFFIX).at("read", &self.folder)?;
        ids.retain(|id| self.entry(id).is_ok());
        Ok(ids)
    }

    pub fn holds(&self, id: &str) -> bool {
        self.store.act_as_owner().is_ok_and(|_owner| self.entry(id).is_ok_and(|path| path.exists()))
    }

    /// `None` if it was sent meanwhile, somebody is sending it, or it has no report. An entry whose crash was deleted
    /// is removed.
    pub fn claim(&self, id: &str) -> Result<Option<QueuedCrash<'_>>> {
        let (_owner, path) = (self.store.act_as_owner()?, self.entry(id)?);
        let Some(file) = files::if_present(files::open_to_lock(&path)).at("open", &path)? else { return Ok(None) };
        if !files::lock(&file, false).at("lock", &path)? || !files::is_at(&file, &path) {
            return Ok(None);
        }
        // In this order, a crash that is being finished is found in one place or the other.
        let is_pending = self.store.file(PENDING, id)?.exists();
        if self.store.has_report(id) {
            return Ok(Some(QueuedCrash { store: self.store, path, _lock: file }));
        }
        let age = file.metadata().and_then(|metadata| metadata.modified()).at("read", &path)?.elapsed();
        if !is_pending && age.is_ok_and(|age| age > LONGEST_STORING) {
            files::remove(&path).at("remove", &path)?;
        }
        Ok(None)
    }

    /// Takes a crash off the queue, and keeps the reason for that.
    pub fn set_aside(&self, queued: QueuedCrash, reason: &str) -> Result<()> {
        let (_owner, path) = (self.store.act_as_owner()?, queued.path.with_extension(REFUSED));
        self.store.replace(&path, reason.as_bytes()).at("write", &path)?;
        queued.remove()?;
        // Listing the refused crashes also removes those whose reports retention has dropped.
        self.refused().map(|refused| refused.for_each(drop))
    }

    /// The crashes that were set aside, each with its file. One whose report was deleted is removed when it is reached.
    fn refused(&self) -> Result<impl Iterator<Item = (String, PathBuf)>> {
        let ids = files::stems(&self.folder, &format!(".{REFUSED}")).at("read", &self.folder)?;
        Ok(ids.into_iter().filter_map(|id| {
            let path = self.entry(&id).ok()?.with_extension(REFUSED);
            if !self.store.has_report(&id) {
                let _ = files::remove(&path);
                return None;
            }
            Some((id, path))
        }))
    }

    /// Up to `limit` of the refused crashes that still have their reasons.
    pub fn new_refusals(&self, limit: usize) -> Result<Vec<(String, String)>> {
        let _owner = self.store.act_as_owner()?;
        let with_reason = |(id, path): (String, PathBuf)| {
            let reason = files::read_at_most(files::open(&path).ok()?, LONGEST_REASON).ok()?;
            (!reason.is_empty()).then(|| (id, String::from_utf8_lossy(&reason).into_owned()))
        };
        Ok(self.refused()?.filter_map(with_reason).take(limit).collect())
    }

    pub fn forget_reason(&self, id: &str) -> Result<()> {
        let (_owner, path) = (self.store.act_as_owner()?, self.entry(id)?.with_extension(REFUSED));
        files::if_present(files::open_to_lock(&path).and_then(|file| file.set_len(0))).map(drop).at("write", &path)
    }

    pub fn queue_refused_again(&self) -> Result<()> {
        let _owner = self.store.act_as_owner()?;
        self.refused()?.try_for_each(|(id, path)| self.add(&id).and_then(|()| files::remove(&path).at("remove", &path)))
    }

    /// The right to work through the whole queue, for as long as the file is open. `None` if somebody has it.
    pub fn become_sender(&self) -> Result<Option<File>> {
        let (_owner, path) = (self.store.act_as_owner()?, self.folder.join(SENDER_LOCK));
        let file = files::open_or_create(&path).at("lock", &path)?;
        Ok(files::lock(&file, false).at("lock", &path)?.then_some(file))
    }

    /// The time before which the destination asked to be left alone.
    pub fn paused_until(&self) -> Option<Timestamp> {
        let _owner = self.store.act_as_owner().ok()?;
        let text = files::read_at_most(files::open(&self.folder.join(PAUSE)).ok()?, 64).ok()?;
        str::from_utf8(&text).ok()?.parse().ok()
    }

    pub fn pause_until(&self, time: Timestamp) -> Result<()> {
        let (_owner, path) = (self.store.act_as_owner()?, self.folder.join(PAUSE));
        self.store.replace(&path, time.to_string().as_bytes()).at("write", &path)
    }

    fn entry(&self, id: &str) -> Result<PathBuf, Error> {
        self.store.file(PENDING, id).map(|_| self.folder.join(format!("{id}{SUFFIX}")))
    }
}

impl QueuedCrash<'_> {
    /// Takes the crash off the queue.
    pub fn remove(self) -> Result<()> {
        let _owner = self.store.act_as_owner()?;
        files::remove(&self.path).at("remove", &self.path)
    }
}
