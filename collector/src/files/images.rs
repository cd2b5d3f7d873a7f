//! The ELF files that this process has mapped, kept for the next crash that needs them.

use super::cache::DiskCache;
use super::derived::{Derived, keep};
use crate::address_space;
use crate::debuginfod::DEBUG_INFO;
use lastgasp_binary::Cache;
use lastgasp_binary::image::Image;
use lastgasp_snapshot::{FileVersion, Mapping};
use memmap2::{Mmap, MmapOptions};
use nix::sys::stat::{FileStat, major, minor};
use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// One state of one file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity {
    device: u64,
    pub inode: u64,
    pub version: FileVersion,
    /// As [`changed`] gives it.
    pub changed: i64,
}

impl Identity {
    pub fn is_mapped_by(&self, mapping: &Mapping) -> bool {
        (major(self.device), minor(self.device)) == mapping.device && self.inode == mapping.inode
    }
}

impl From<&Metadata> for Identity {
    fn from(file: &Metadata) -> Self {
        Self { device: file.dev(), inode: file.ino(), version: version(file), changed: changed(file) }
    }
}

impl From<FileStat> for Identity {
    fn from(file: FileStat) -> Self {
        let version =
            FileVersion { size: file.st_size as u64, modified: nanoseconds(file.st_mtime, file.st_mtime_nsec) };
        Self {
            device: file.st_dev,
            inode: file.st_ino,
            version,
            changed: nanoseconds(file.st_ctime, file.st_ctime_nsec),
        }
    }
}

pub struct Library {
    images: Mutex<HashMap<Identity, Option<&'static Image>>>,
    tables: Mutex<HashMap<String, Arc<OnceLock<&'static [u8]>>>>,
    cache: Option<Arc<DiskCache>>,
    has_served: AtomicBool,
    has_lacked_room: AtomicBool,
}

impl Library {
    pub fn new() -> Self {
        Self { cache: DiskCache::of_user().map(Arc::new), ..Self::without_cache() }
    }

    pub fn without_cache() -> Self {
        Self {
            images: Mutex::default(),
            tables: Mutex::default(),
            cache: None,
            has_served: false.into(),
            has_lacked_room: false.into(),
        }
    }

    /// Mapping a file also pins it: it stays readable when it is deleted.
    pub fn image(&self, path: &Path, file: &File, metadata: &Metadata) -> Option<&'static Image> {
        let identity = Identity::from(metadata);
        // Separate debug info is mostly compressed, and needs its room several times over.
        let is_debug_file = path.extension().is_some_and(|it| it == "debug") || path.ends_with(DEBUG_INFO);
        if self.known(&identity).is_none()
            && !address_space::has_room_for(metadata.len().saturating_mul(if is_debug_file { 5 } else { 1 }))
        {
            self.has_lacked_room.store(true, Relaxed);
            return None;
        }
        let load = || {
            // Without the device, whose number differs between hosts that share a home.
            let prefix = format!("{:x}-{:x}-{:x}", identity.inode, identity.version.size, identity.changed);
            let derived = Derived::new(self.cache.clone(), prefix);
            Image::new(path.to_owned(), keep(map(file, metadata.len()).ok()?), Box::new(derived))
        };
        *self.images.lock().unwrap_or_else(PoisonError::into_inner).entry(identity).or_insert_with(load)
    }

    /// A file that is mapped already, and so need not be opened.
    pub fn known(&self, identity: &Identity) -> Option<&'static Image> {
        *self.images.lock().unwrap_or_else(PoisonError::into_inner).get(identity)?
    }

    /// A table that is derived from no one ELF file. Its name must change whenever its contents would.
    pub fn table(&self, name: String, build: impl FnOnce() -> Vec<u8>) -> &'static [u8] {
        let once =
            Arc::clone(self.tables.lock().unwrap_or_else(PoisonError::into_inner).entry(name.clone()).or_default());
        once.get_or_init(|| <dyn Cache>::table(&Derived::new(self.cache.clone(), "table".to_owned()), &name, build))
    }

    /// Whether it has been through a crash, so that the usual files are mapped and indexed.
    pub fn has_served(&self) -> bool {
        self.has_served.load(Relaxed)
    }

    pub fn note_served(&self) {
        self.has_served.store(true, Relaxed);
    }

    /// Whether a file was left out because of a limit on the address space.
    pub fn has_lacked_room(&self) -> bool {
        self.has_lacked_room.load(Relaxed)
    }

    pub fn file_count(&self) -> usize {
        self.images.lock().unwrap_or_else(PoisonError::into_inner).len()
    }

    /// Writes what was derived since the last call to the disk cache. Not for while somebody waits.
    pub fn save(&self) {
        self.cache.iter().for_each(|cache| cache.save());
    }
}

pub fn version(metadata: &Metadata) -> FileVersion {
    FileVersion { size: metadata.len(), modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()) }
}

/// When the file was last changed or renamed, which unlike its modification time cannot be set.
pub fn changed(metadata: &Metadata) -> i64 {
    nanoseconds(metadata.ctime(), metadata.ctime_nsec())
}

fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.saturating_mul(1_000_000_000).saturating_add(fraction)
}

pub fn map_whole(file: &File) -> std::io::Result<Mmap> {
    map(file, file.metadata()?.len())
}

pub(super) fn map(file: &File, length: u64) -> std::io::Result<Mmap> {
    // SAFETY: another process could change the file. Every reader treats the bytes as untrusted and checks its
    // bounds, so that gives a wrong detail or a SIGBUS, after which a new worker tries again.
    unsafe { MmapOptions::new().len(length as usize).map(file) }
}
