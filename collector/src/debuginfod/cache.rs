//! The cache that elfutils and gdb share: a folder for each build id, and files that say how long things stay.

use crate::files::downloads::{DEBUG_INFO, EXECUTABLE, FOLDER, is_build_id};
use std::collections::HashSet;
use std::fs::{self, DirBuilder, DirEntry, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use tempfile::NamedTempFile;

/// A file that holds a number of seconds, and elfutils' default for it.
struct Period(&'static str, u64);

const MISS_LIFETIME: Period = Period("cache_miss_s", 600);
const UNUSED_LIFETIME: Period = Period("max_unused_age_s", 7 * 24 * 3600);
/// This file's modification time is that of the last cleaning.
const CLEANING_INTERVAL: Period = Period("cache_clean_interval_s", 24 * 3600);
/// elfutils marks a miss with an empty file in the download's place, but up to 0.186 it takes one for a download.
/// Such a mark would also keep gdb from asking other servers.
const MISSES: &str = "lastgasp-misses";
/// Each file that elfutils keeps for a build id has a name that starts with one of these.
const KINDS: [&str; 5] = [DEBUG_INFO, EXECUTABLE, "source", "section", "hdr"];

impl Period {
    fn read(&self) -> Duration {
        let text = FOLDER.as_ref().and_then(|folder| fs::read_to_string(folder.join(self.0)).ok());
        Duration::from_secs(text.and_then(|text| text.trim().parse().ok()).unwrap_or(self.1))
    }
}

/// A private file that can be renamed to `path`. Its name starts alike, so that cleaning finds one that was left.
pub fn draft(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    NamedTempFile::with_prefix_in(path.file_name().unwrap_or_default(), folder)
}

fn miss(url: &str) -> Option<PathBuf> {
    Some(FOLDER.as_ref()?.join(MISSES).join(format!("{:016x}", xxhash_rust::xxh3::xxh3_64(url.as_bytes()))))
}

pub fn is_recent_miss(url: &str) -> bool {
    miss(url).is_some_and(|path| is_modified_within(&path, MISS_LIFETIME.read()))
}

pub fn note_miss(url: &str) {
    let _ = miss(url).map(|path| draft(&path).map(|empty| empty.persist(&path)));
}

fn is_modified_within(path: &Path, period: Duration) -> bool {
    let modified = path.metadata().and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < period))
}

/// If a cleaning is due, removes what has not been read for long, except for the build ids that are in use.
pub fn clean(in_use: &HashSet<String>) {
    let Some(top) = FOLDER.as_ref() else { return };
    let (stamp, interval) = (top.join(CLEANING_INTERVAL.0), CLEANING_INTERVAL.read());
    if is_modified_within(&stamp, interval) {
        return;
    }
    if !stamp.exists() {
        let _ = fs::write(&stamp, interval.as_secs().to_string());
    }
    let _ = File::open(&stamp).and_then(|stamp| stamp.set_modified(SystemTime::now()));
    let (unused_lifetime, miss_lifetime) = (UNUSED_LIFETIME.read(), MISS_LIFETIME.read());
    // The user may have named a folder that holds other things too.
    for (name, folder) in entries(top).filter(|(_, entry)| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
        if name == MISSES {
            remove_unread(&folder.path(), miss_lifetime, |_| true);
        } else if is_build_id(&name) && !in_use.contains(&name) {
            remove_unread(&folder.path(), unused_lifetime, |name| KINDS.iter().any(|kind| name.starts_with(kind)));
        }
    }
}

/// The folder is removed with its last file.
fn remove_unread(folder: &Path, lifetime: Duration, is_ours: impl Fn(&str) -> bool) {
    for (_, file) in entries(folder).filter(|(name, _)| is_ours(name)) {
        let accessed = file.metadata().and_then(|metadata| metadata.accessed());
        if accessed.is_ok_and(|time| time.elapsed().is_ok_and(|age| age >= lifetime)) {
            let _ = fs::remove_file(file.path()).and_then(|()| fs::remove_dir(folder));
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = (String, DirEntry)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry)))
}
