//! What can go wrong, each in one line that names the cause and the remedy.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {cause}{}", path.display(), remedy(cause))]
    File { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot use the store {}: {cause}", path.display())]
    Stalled { path: PathBuf, cause: lastgasp_mounts::Stalled },
    #[error("cannot read the index: {0}")]
    Index(rusqlite::Error),
    #[error("{} was written in format {version}, which this lastgasp does not know; it is left as it is, for a newer lastgasp to read", path.display())]
    UnknownFormat { path: PathBuf, version: String },
    #[error("{0:?} cannot name a report or a group: use up to 64 letters, digits, `-` and `_`")]
    BadName(String),
    #[error("no crashes are stored yet; `lastgasp run -- COMMAND` catches them")]
    Empty,
    #[error("no report has the id {0:?}; `lastgasp list` shows them all")]
    UnknownId(String),
    #[error("the id {prefix:?} is ambiguous: it fits {}; give more of it", candidates.join(", "))]
    AmbiguousId { prefix: String, candidates: Vec<String> },
    #[error("report {id} is damaged ({cause}); `lastgasp reanalyze {id}` remakes it and `lastgasp rm {id}` deletes it")]
    Damaged { id: String, cause: io::Error },
    #[error("the snapshot of {0} is gone: retention drops snapshots when the store outgrows LASTGASP_MAX_SIZE")]
    NoSnapshot(String),
    #[error("{0:?} is not a size; write one such as 500M or 2GiB")]
    BadSize(String),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Index(error)
    }
}

fn remedy(cause: &io::Error) -> &'static str {
    match cause.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            "; the disk is full: free some space, or set LASTGASP_STORE to a directory on another"
        }
        ErrorKind::InvalidData => "",
        _ => "; set LASTGASP_STORE to a directory that you can write",
    }
}

/// Says which file an I/O error is about.
pub(crate) trait At<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::File { action, path: path.to_owned(), cause })
    }
}
