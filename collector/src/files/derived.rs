//! One file's entries in the disk cache.

use super::cache::{DiskCache, Unsaved};
use super::mapping::{keep, map};
use lastgasp_binary::{Cache, Fill};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// A smaller entry stays on the heap, and is written when nobody waits.
const WORTH_MAPPING: usize = 256 << 10;
/// The kernel may cache the bytes of one write as a unit, and then maps them all when one is read.
const LONGEST_WRITE: usize = 64 << 10;

pub struct Derived {
    cache: Option<Arc<DiskCache>>,
    prefix: String,
}

impl Derived {
    pub fn new(cache: Option<Arc<DiskCache>>, prefix: String) -> Self {
        Self { cache, prefix }
    }

    fn full_name(&self, name: &str) -> String {
        format!("{}-{name}", self.prefix)
    }
}

impl Cache for Derived {
    fn get(&self, name: &str) -> Option<&'static [u8]> {
        Some(keep(self.cache.as_ref()?.get(&self.full_name(name))?))
    }

    fn write(&self, name: &str, size: usize, fill: Fill) -> Option<&'static [u8]> {
        let cache = self.cache.as_ref().filter(|_| size >= WORTH_MAPPING)?;
        let draft = cache.draft(size as u64)?;
        draft.set_len(size as u64).ok()?;
        fill(&|offset, bytes| {
            let mut pieces = bytes.chunks(LONGEST_WRITE).zip((offset as u64..).step_by(LONGEST_WRITE));
            pieces.try_for_each(|(piece, offset)| draft.write_all_at(piece, offset).ok())
        })?;
        let bytes = keep(map(&draft, size as u64).ok()?);
        cache.save_later(self.full_name(name), Unsaved::Draft(draft));
        Some(bytes)
    }

    fn add(&self, name: &str, bytes: &'static [u8]) {
        self.cache.iter().for_each(|cache| cache.save_later(self.full_name(name), Unsaved::Bytes(bytes)));
    }
}
