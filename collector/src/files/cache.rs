//! Decompressed sections and sorted tables on disk, so that only the first crash in a library pays for them.

use super::library::map;
use lastgasp_analysis::Cache;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

/// Raised when the layout of any entry changes.
const FORMAT: u32 = 1;
const MAX_SIZE: u64 = 2 << 30;

pub struct DiskCache {
    folder: PathBuf,
    unsaved: Mutex<Vec<(String, &'static [u8])>>,
}

/// The entries derived from one file.
pub struct FileCache {
    pub cache: Arc<DiskCache>,
    pub prefix: String,
}

impl Cache for FileCache {
    fn get_or_build(&self, name: &str, build: &mut dyn FnMut() -> Vec<u8>) -> &'static [u8] {
        let name = format!("{FORMAT}-{}-{name}", self.prefix);
        self.cache.get(&name).unwrap_or_else(|| {
            let built = &*build().leak();
            self.cache.unsaved.lock().unwrap_or_else(PoisonError::into_inner).push((name, built));
            built
        })
    }
}

/// `XDG_CACHE_HOME`, or its default.
pub fn cache_home() -> Option<PathBuf> {
    lastgasp_store::xdg_home("XDG_CACHE_HOME", ".cache")
}

/// An entry's modification time is set from its name and length. Any later write moves it, which shows damage without
/// reading an entry that may be a gigabyte long. Whole seconds, since some file systems keep no more.
fn seal(name: &str, length: u64) -> SystemTime {
    let hash = crc32fast::hash(format!("{name} {length}").as_bytes());
    SystemTime::UNIX_EPOCH + Duration::from_secs((1 << 30) + u64::from(hash >> 4))
}

impl DiskCache {
    pub fn of_user() -> Option<Self> {
        Some(Self { folder: cache_home()?.join("lastgasp/symbols"), unsaved: Mutex::default() })
    }

    fn get(&self, name: &str) -> Option<&'static [u8]> {
        let file = super::Root::own().open_any(&self.folder.join(name))?;
        let metadata = file.metadata().ok().filter(|metadata| metadata.uid() == nix::unistd::geteuid().as_raw())?;
        (metadata.modified().ok()? == seal(name, metadata.len())).then(|| map(&file))?
    }

    /// A cache that cannot be written costs only time.
    pub fn save(&self) {
        let unsaved = std::mem::take(&mut *self.unsaved.lock().unwrap_or_else(PoisonError::into_inner));
        if !unsaved.is_empty() && self.make_folder().is_ok() {
            let mut fitting =
                unsaved.iter().filter(|(name, bytes)| bytes.len() as u64 <= MAX_SIZE / 2 && self.get(name).is_none());
            let _ = fitting.try_for_each(|(name, bytes)| self.put(name, bytes));
            let _ = self.trim();
        }
    }

    fn make_folder(&self) -> io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        lastgasp_store::make_private_directory(&self.folder)
    }

    fn put(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        // The store needs the last of a disk more than the cache does.
        let disk = nix::sys::statvfs::statvfs(&self.folder)?;
        if disk.blocks_available() * disk.fragment_size() < 10 * bytes.len() as u64 {
            return Ok(());
        }
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        draft.write_all(bytes)?;
        draft.as_file().sync_data()?;
        draft.as_file().set_modified(seal(name, bytes.len() as u64))?;
        draft.persist(self.folder.join(name)).map(drop::<File>).map_err(|error| error.error)
    }

    /// Removes the entries that were used longest ago.
    fn trim(&self) -> io::Result<()> {
        let entries =
            fs::read_dir(&self.folder)?.flatten().filter_map(|entry| Some((entry.metadata().ok()?, entry.path())));
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.atime().max(metadata.ctime())));
        let mut size = 0;
        for (metadata, path) in entries {
            size += metadata.len().next_multiple_of(4096);
            if size > MAX_SIZE {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}
