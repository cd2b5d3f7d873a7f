//! Tells one file from another, and from its own earlier contents.

use lastgasp_snapshot::{FileVersion, Mapping};
use nix::sys::stat::{FileStat, fstat, major, minor};
use std::fs::File;

/// One state of one file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileIdentity {
    pub device: u64,
    pub inode: u64,
    pub version: FileVersion,
    /// When the file was last changed or renamed. Unlike the modification time, this cannot be set.
    pub changed: i64,
    pub is_regular: bool,
}

impl FileIdentity {
    pub fn of(file: &File) -> Option<Self> {
        fstat(file).ok().map(Self::from)
    }

    pub fn size(&self) -> u64 {
        self.version.size
    }

    pub fn is_mapped_by(&self, mapping: &Mapping) -> bool {
        (major(self.device), minor(self.device)) == mapping.device && self.inode == mapping.inode
    }
}

impl From<FileStat> for FileIdentity {
    fn from(file: FileStat) -> Self {
        let nanoseconds = |seconds: i64, fraction| seconds.saturating_mul(1_000_000_000).saturating_add(fraction);
        Self {
            device: file.st_dev,
            inode: file.st_ino,
            version: FileVersion {
                size: file.st_size as u64,
                modified: nanoseconds(file.st_mtime, file.st_mtime_nsec),
            },
            changed: nanoseconds(file.st_ctime, file.st_ctime_nsec),
            is_regular: file.st_mode & libc::S_IFMT == libc::S_IFREG,
        }
    }
}
