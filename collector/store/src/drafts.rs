//! Files that are written under a passing name, and then renamed into place.

use crate::files::{is_at, lock, open_to_lock, remove, stems};
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tempfile::NamedTempFile;

/// For a report, and the tally of a new bug.
const EMPTY_SPARES: usize = 2;
const MOST_RESERVED: u64 = 2 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Drafts {
    pub folder: PathBuf,
    spares: Arc<Mutex<Spares>>,
}

#[derive(Debug, Default)]
struct Spares {
    empty: Vec<NamedTempFile>,
    /// Holds zeros, since writing over a file's pages is quicker than getting new ones.
    reserved: Option<NamedTempFile>,
}

impl Drafts {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, spares: Arc::default() }
    }

    pub fn empty(&self) -> io::Result<NamedTempFile> {
        let spare = self.spares().empty.pop();
        self.or_new(spare)
    }

    /// The writer must cut it off where it stops.
    pub fn reserved(&self) -> io::Result<NamedTempFile> {
        let spare = self.spares().reserved.take();
        self.or_new(spare)
    }

    /// Makes the next crash's drafts ahead of it.
    pub fn prepare(&self, snapshot_size: u64) -> io::Result<()> {
        while self.spares().empty.len() < EMPTY_SPARES {
            let spare = self.create()?;
            self.spares().empty.push(spare);
        }
        if self.spares().reserved.is_none() {
            let mut spare = self.create()?;
            io::copy(&mut io::repeat(0).take(snapshot_size.min(MOST_RESERVED)), spare.as_file_mut())?;
            spare.rewind()?;
            self.spares().reserved = Some(spare);
        }
        Ok(())
    }

    /// Removes the drafts of writers that were killed.
    pub fn sweep(&self) {
        for name in stems(&self.folder, "").unwrap_or_default() {
            let path = self.folder.join(name);
            if let Ok(file) = open_to_lock(&path)
                && file.try_lock().is_ok()
            {
                let _ = remove(&path);
            }
        }
    }

    /// The store may have been deleted since a spare was made.
    fn or_new(&self, spare: Option<NamedTempFile>) -> io::Result<NamedTempFile> {
        spare.filter(is_in_place).map_or_else(|| self.create(), Ok)
    }

    /// It is locked for as long as its writer lives, which tells `sweep` to leave it.
    fn create(&self) -> io::Result<NamedTempFile> {
        loop {
            let draft = tempfile::Builder::new().prefix("").rand_bytes(12).tempfile_in(&self.folder)?;
            lock(draft.as_file(), true)?;
            if is_in_place(&draft) {
                return Ok(draft);
            }
        }
    }

    fn spares(&self) -> MutexGuard<'_, Spares> {
        self.spares.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_in_place(draft: &NamedTempFile) -> bool {
    is_at(draft.as_file(), draft.path())
}
