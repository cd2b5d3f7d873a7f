//! The ELF files that this process has mapped, kept for the next crash that needs them.

use super::cache::DiskCache;
use super::derived::Derived;
use super::downloads::DEBUG_INFO;
use super::identity::FileIdentity;
use super::mapping::{keep, map};
use crate::address_space;
use lastgasp_binary::Cache;
use lastgasp_binary::image::Image;
use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub struct ImageCache {
    images: Mutex<HashMap<FileIdentity, Option<&'static Image>>>,
    tables: Mutex<HashMap<String, Arc<OnceLock<&'static [u8]>>>>,
    cache: Option<Arc<DiskCache>>,
    is_warm: AtomicBool,
    has_lacked_room: AtomicBool,
}

impl ImageCache {
    pub fn new() -> Self {
        Self { cache: DiskCache::of_user().map(Arc::new), ..Self::without_disk() }
    }

    pub fn without_disk() -> Self {
        Self {
            images: Mutex::default(),
            tables: Mutex::default(),
            cache: None,
            is_warm: false.into(),
            has_lacked_room: false.into(),
        }
    }

    /// Mapping a file also pins it: it stays readable when it is deleted.
    pub fn load(&self, path: &Path, file: &File, identity: FileIdentity) -> Option<&'static Image> {
        // Separate debug info is mostly compressed, and needs its room several times over.
        let is_debug_file = path.extension().is_some_and(|it| it == "debug") || path.ends_with(DEBUG_INFO);
        if self.known(&identity).is_none()
            && !address_space::has_room_for(identity.size().saturating_mul(if is_debug_file { 5 } else { 1 }))
        {
            self.has_lacked_room.store(true, Relaxed);
            return None;
        }
        let load = || {
            // The name leaves out the device, whose number differs between hosts that share a home.
            let prefix = format!("{:x}-{:x}-{:x}", identity.inode, identity.size(), identity.changed);
            let derived = Derived::new(self.cache.clone(), prefix);
            Image::new(path.to_owned(), keep(map(file, identity.size()).ok()?), Box::new(derived))
        };
        *self.images.lock().unwrap_or_else(PoisonError::into_inner).entry(identity).or_insert_with(load)
    }

    /// Finds a file that is mapped already, and so need not be opened.
    pub fn known(&self, identity: &FileIdentity) -> Option<&'static Image> {
        *self.images.lock().unwrap_or_else(PoisonError::into_inner).get(identity)?
    }

    /// A table that is derived from no one ELF file. Its name must change whenever its contents would.
    pub fn table(&self, name: String, build: impl FnOnce() -> Vec<u8>) -> &'static [u8] {
        let once =
            Arc::clone(self.tables.lock().unwrap_or_else(PoisonError::into_inner).entry(name.clone()).or_default());
        once.get_or_init(|| <dyn Cache>::table(&Derived::new(self.cache.clone(), "table".to_owned()), &name, build))
    }

    /// Whether it has been through a crash, so that the usual files are mapped and indexed.
    pub fn is_warm(&self) -> bool {
        self.is_warm.load(Relaxed)
    }

    pub fn mark_warm(&self) {
        self.is_warm.store(true, Relaxed);
    }

    /// Whether a file was left out because of a limit on the address space.
    pub fn has_lacked_room(&self) -> bool {
        self.has_lacked_room.load(Relaxed)
    }

    pub fn file_count(&self) -> usize {
        self.images.lock().unwrap_or_else(PoisonError::into_inner).len()
    }

    /// Writes what was derived since the last call to the disk cache. It is slow, so it comes after the report.
    pub fn save(&self) {
        self.cache.iter().for_each(|cache| cache.save());
    }
}
