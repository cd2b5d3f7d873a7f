//! Keeping a store within its size.

mod plan;

use crate::error::At;
use crate::store::{INDEXES, PENDING, REPORTS, SNAPSHOTS};
use crate::tally::Tally;
use crate::{Error, Result, Store, files};
use lastgasp_wire::places::MAX_SIZE_VARIABLE;
use lastgasp_wire::size;
use nix::sys::statvfs::statvfs;
use plan::{Loss, StoredCrash};
use std::time::Duration;

/// How many bugs keep their counts after losing their last report.
const MAX_EMPTY_GROUPS: u32 = 10_000;
/// An index that has not changed for so long probably belongs to a host or container that is gone.
const INDEX_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);
const RETENTION_LOCK: &str = "retention.lock";

/// Reads a size as people type it: `500M`, `1.5 GB` or `2GiB`, in powers of 1024.
pub fn parse_size(text: &str) -> Result<u64> {
    size::parse(text).ok_or_else(|| Error::BadSize(text.to_owned()))
}

impl Store {
    /// Drops snapshots and reports if the store has outgrown its size.
    pub fn retain(&self) -> Result<()> {
        self.retain_if_over(u64::MAX)
    }

    pub(crate) fn retain_if_over(&self, estimate: u64) -> Result<()> {
        let configured = match std::env::var(MAX_SIZE_VARIABLE) {
            Ok(text) if self.max_size.is_none() && !text.is_empty() => parse_size(&text).map(Some),
            _ => Ok(self.max_size),
        };
        // A mistyped size is an error, but does not switch retention off.
        let max_size = configured.as_ref().ok().copied().flatten().unwrap_or_else(|| self.default_max_size());
        if estimate > max_size {
            self.shrink(max_size)?;
        }
        configured.map(drop)
    }

    fn default_max_size(&self) -> u64 {
        size::default(statvfs(self.path()).map_or(0, |disk| disk.blocks().saturating_mul(disk.fragment_size())))
    }

    fn shrink(&self, max_size: u64) -> Result<()> {
        let path = self.path().join(RETENTION_LOCK);
        let turn = self.act_as_owner().and_then(|_owner| files::open_or_create(&path).at("lock", &path))?;
        if !files::lock(&turn, false).at("lock", &path)? {
            return Ok(());
        }
        let usage = || self.act_as_owner().and_then(|_owner| Ok(self.lock()?.usage()));
        // Other collectors skip retention while this one is at it, so it repeats for what they stored meanwhile.
        loop {
            let before = usage()?;
            let remaining = self.drop_excess(max_size)?;
            let _owner = self.act_as_owner()?;
            let lock = self.lock()?;
            let added = lock.usage().saturating_sub(before);
            lock.set_usage(remaining + added);
            if added == 0 || remaining + added <= max_size {
                break;
            }
        }
        self.forget_empty_groups()?;
        self.remove_old_indexes()
    }

    /// Returns the bytes that remain.
    fn drop_excess(&self, max_size: u64) -> Result<u64> {
        let sql = "SELECT id, bug, executable, report_size, snapshot_size FROM reports ORDER BY time, id";
        let stored: Vec<StoredCrash> = self.query_index(|index| {
            let read = |row: &rusqlite::Row| {
                let (id, group, executable, report, snapshot): (_, _, _, i64, i64) = row.try_into()?;
                Ok(StoredCrash { id, group, executable, report: report as u64, snapshot: snapshot as u64 })
            };
            index.prepare(sql)?.query_map([], read)?.collect()
        })?;
        let mut size: u64 = stored.iter().map(|crash| crash.report + crash.snapshot).sum();
        // Going a tenth below the limit spreads the cost of this over many crashes.
        for loss in plan::losses(&stored, size.saturating_sub(max_size - max_size / 10)) {
            if self.apply(loss)? {
                size -= loss.bytes();
            }
        }
        Ok(size)
    }

    /// Deletes the snapshot or report, and says whether it could.
    fn apply(&self, loss: Loss) -> Result<bool> {
        let _owner = self.act_as_owner()?;
        let lock = self.lock()?;
        let (kind, crash) = match loss {
            Loss::Snapshot(crash) => (SNAPSHOTS, crash),
            // Its pending snapshot would bring it back, to be counted again.
            Loss::Report(crash) if self.file(PENDING, &crash.id)?.exists() => return Ok(false),
            Loss::Report(crash) => (REPORTS, crash),
        };
        lock.announce(&crash.id, &[&crash.group])?;
        if matches!(loss, Loss::Report(_)) {
            if self.raw_tally(&crash.group).in_doubt.is_some_and(|(id, _)| id == crash.id) {
                self.append_tally(&lock, &crash.group, &self.tally(&crash.group))?;
            }
            // It may have been archived since the plan was made.
            let snapshot = self.file(SNAPSHOTS, &crash.id)?;
            files::remove(&snapshot).at("remove", &snapshot)?;
        }
        let path = self.file(kind, &crash.id)?;
        files::remove(&path).at("remove", &path)?;
        Ok(true)
    }

    fn forget_empty_groups(&self) -> Result<()> {
        let sql = "SELECT bug FROM bugs WHERE stored = 0 ORDER BY last DESC LIMIT -1 OFFSET ?";
        let groups: Vec<String> =
            self.query_index(|index| index.prepare(sql)?.query_map([MAX_EMPTY_GROUPS], |row| row.get(0))?.collect())?;
        let _owner = self.act_as_owner()?;
        for group in groups {
            let lock = self.lock()?;
            // A crash in doubt has come since the index was read.
            if self.raw_tally(&group).in_doubt.is_none() {
                lock.announce("-", &[&group])?;
                self.replace_tally(&lock, &group, &Tally::default())?;
            }
        }
        Ok(())
    }

    fn remove_old_indexes(&self) -> Result<()> {
        let _owner = self.act_as_owner()?;
        let folder = self.path().join(INDEXES);
        for path in files::stems(&folder, "").at("read", &folder)?.iter().map(|name| folder.join(name)) {
            let age = path.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > INDEX_LIFETIME) {
                files::remove(&path).at("remove", &path)?;
            }
        }
        Ok(())
    }
}
