//! The lock that orders changes to a store, and the journal that tells each host's index what they touched.
//!
//! The journal's first line is random and names its epoch. Each other line is a report's id and the groups concerned,
//! written *before* the change. It says only where to look, so a writer that is killed half way misleads nobody.

use crate::error::At;
use crate::{Result, Store, files};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;

pub(crate) const JOURNAL: &str = "journal";
/// This file also holds an upper estimate of the bytes stored, so that retention need not look before it has work.
const LOCK: &str = "lock";
/// A longer journal is started afresh, which makes each index rebuild itself.
const MAX_LENGTH: u64 = 32 << 20;
const EPOCH_LENGTH: usize = 16;

/// The store's lock. A writer holds it for one change, which takes microseconds.
pub(crate) struct Lock<'a> {
    store: &'a Store,
    file: File,
}

impl Store {
    pub(crate) fn lock(&self) -> Result<Lock<'_>> {
        let path = self.path().join(LOCK);
        let file = files::open_or_create(&path).at("lock", &path)?;
        files::lock(&file, true).at("lock", &path)?;
        Ok(Lock { store: self, file })
    }
}

impl Lock<'_> {
    pub fn announce(&self, id: &str, groups: &[&str]) -> Result<()> {
        let path = self.store.path().join(JOURNAL);
        // Starting with the newline keeps an entry apart from a torn one before it.
        let entry = format!("\n{}", [&[id], groups].concat().join(" "));
        let append = || match files::if_present(files::open_with(File::options().append(true), &path))? {
            Some(mut file) if (EPOCH_LENGTH as u64..MAX_LENGTH).contains(&file.metadata()?.len()) => {
                file.write_all(entry.as_bytes())
            }
            _ => self.store.replace(&path, format!("{:016x}{entry}", fastrand::u64(..)).as_bytes()),
        };
        append().at("write", &path)
    }

    pub fn usage(&self) -> u64 {
        let mut bytes = [0; 8];
        self.file.read_exact_at(&mut bytes, 0).map_or(0, |()| u64::from_le_bytes(bytes))
    }

    pub fn set_usage(&self, bytes: u64) {
        // This fails only on a full disk, where the next write says so.
        let _ = self.file.write_all_at(&bytes.to_le_bytes(), 0);
    }

    pub fn add_usage(&self, length: u64) {
        self.set_usage(self.usage().saturating_add(files::on_disk(length)));
    }
}

/// How far an index has read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Position {
    pub epoch: String,
    pub offset: u32,
}

/// The reports and groups that may have changed.
#[derive(Default)]
pub(crate) struct Touched {
    pub ids: BTreeSet<String>,
    pub groups: BTreeSet<String>,
}

/// Reads on from a position. Without `Touched`, the journal cannot say, and anything may have changed.
pub(crate) fn read(store: &Store, from: &Position) -> Result<(Position, Option<Touched>)> {
    let _owner = store.act_as_owner()?;
    Ok(try_read(store, from).unwrap_or_default())
}

fn try_read(store: &Store, from: &Position) -> io::Result<(Position, Option<Touched>)> {
    // Readers never wait for the lock: its holder may be another user, or stopped.
    let idle = files::open(&store.path().join(LOCK)).ok().filter(|lock| lock.try_lock_shared().is_ok());
    let mut file = files::open(&store.path().join(JOURNAL))?;
    let length = file.metadata()?.len();
    let is_settled = idle.is_some();
    drop(idle);

    let mut epoch = [0; EPOCH_LENGTH];
    file.read_exact_at(&mut epoch, 0)?;
    let epoch = String::from_utf8_lossy(&epoch).into_owned();
    let continues = epoch == from.epoch && u64::from(from.offset) <= length;
    let start = if continues { from.offset } else { EPOCH_LENGTH as u32 };
    file.seek(SeekFrom::Start(start.into()))?;
    let text = files::read_at_most(io::Read::take(file, length.saturating_sub(start.into())), 2 * MAX_LENGTH)?;
    // While a writer is at work the last entry may be ahead of its files, so it is read again next time.
    let done = if is_settled { text.len() } else { text.iter().rposition(|&byte| byte == b'\n').unwrap_or(0) };
    let touched = continues.then(|| {
        let mut touched = Touched::default();
        for entry in String::from_utf8_lossy(&text).split('\n').filter(|entry| !entry.is_empty()) {
            let mut names = entry.split(' ').map(str::to_owned);
            touched.ids.extend(names.next());
            touched.groups.extend(names);
        }
        touched
    });
    Ok((Position { epoch, offset: start + done as u32 }, touched))
}
