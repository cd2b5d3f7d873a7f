//! Files that are written under a passing name, and then renamed into place.

use crate::files::{is_at, lock, open_to_lock, remove, stems};
use std::fs::File;
use std::io::{self, ErrorKind, Seek};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

#[derive(Clone, Debug)]
pub(crate) struct Drafts {
    pub folder: PathBuf,
}

impl Drafts {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// A draft is locked for as long as its writer lives, which tells `sweep` to leave it.
    pub fn empty(&self) -> io::Result<NamedTempFile> {
        loop {
            let draft = tempfile::Builder::new().prefix("").rand_bytes(12).tempfile_in(&self.folder)?;
            lock(draft.as_file(), true)?;
            if is_at(draft.as_file(), draft.path()) {
                return Ok(draft);
            }
        }
    }

    /// Makes the file at `path`, locked, unless there is one.
    pub fn write_new(&self, path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<File> {
        let mut draft = self.empty()?;
        write(draft.as_file_mut())?;
        draft.rewind()?;
        match draft.persist_noclobber(path) {
            Ok(file) => Ok(file),
            Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists || path.symlink_metadata().is_ok() => {
                Err(ErrorKind::AlreadyExists.into())
            }
            // AFS and some FUSE file systems have neither hard links nor `RENAME_NOREPLACE`. If two collectors of one
            // crash then both go on, the second report replaces the first.
            Err(refused) => Ok(refused.file.persist(path)?),
        }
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
}
