//! Files that are written under a passing name, and then renamed into place.

use crate::files::{give_name, is_at, lock, nameless_file, open_to_lock, remove, stems};
use std::fs::File;
use std::io::{self, ErrorKind, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tempfile::NamedTempFile;

/// For a report, and the tally of a new bug.
const EMPTY_SPARES: usize = 2;
const MOST_RESERVED: u64 = 2 << 20;
const LARGEST_BLOCK: u64 = 64 << 10;

#[derive(Clone, Debug)]
pub(crate) struct Drafts {
    pub folder: PathBuf,
    spares: Arc<Mutex<Spares>>,
}

#[derive(Debug, Default)]
struct Spares {
    empty: Vec<NamedTempFile>,
    /// Has no name, and holds zeros: writing over a file's pages is quicker than getting new ones.
    reserved: Option<File>,
}

impl Drafts {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, spares: Arc::default() }
    }

    pub fn empty(&self) -> io::Result<NamedTempFile> {
        let spare = self.spares().empty.pop();
        // The store may have been deleted since the spare was made.
        spare.filter(is_in_place).map_or_else(|| self.create(), Ok)
    }

    /// Makes the file at `path`, locked, unless there is one. Zeros may follow what `write` wrote, whose size is returned.
    pub fn write_new(&self, path: &Path, write: impl Fn(&mut File) -> io::Result<()>) -> io::Result<(File, u64)> {
        let fill = |file: &mut File| {
            let size = write(file).and_then(|()| file.stream_position())?;
            file.rewind().map(|()| size)
        };
        // On a disk that has filled since, the snapshot would fit and its report not. Failing sends the crash elsewhere.
        let can_grow = |file: &mut File| file.metadata().and_then(|all| file.write_all_at(&[0], all.len())).is_ok();
        let reserved = self.spares().reserved.take_if(can_grow);
        if let Some(mut file) = reserved {
            let size = fill(&mut file)?;
            if give_name(&file, path).is_ok() {
                return Ok((file, size));
            }
        }
        let mut draft = self.empty()?;
        let size = fill(draft.as_file_mut())?;
        let file = match draft.persist_noclobber(path) {
            Ok(file) => file,
            Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists || path.symlink_metadata().is_ok() => {
                return Err(ErrorKind::AlreadyExists.into());
            }
            // AFS and some FUSE file systems have neither hard links nor `RENAME_NOREPLACE`. If two collectors of one
            // crash then both go on, the second report replaces the first.
            Err(refused) => refused.file.persist(path)?,
        };
        Ok((file, size))
    }

    /// Makes the next crash's drafts ahead of it.
    pub fn prepare(&self, snapshot_size: u64) -> io::Result<()> {
        while self.spares().empty.len() < EMPTY_SPARES {
            let spare = self.create()?;
            self.spares().empty.push(spare);
        }
        if self.spares().reserved.is_none() {
            let mut spare = nameless_file(&self.folder)?;
            lock(&spare, true)?;
            spare.write_all(&vec![0; snapshot_size.min(MOST_RESERVED).next_multiple_of(LARGEST_BLOCK) as usize])?;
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
