//! Keeps what is slow to derive from one file: decompressed sections and sorted tables.

use std::sync::Mutex;
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

/// Writes bytes at an offset in an entry. Any thread may call it.
pub type Output<'a> = &'a (dyn Fn(usize, &[u8]) -> Option<()> + Sync);
/// Makes an entry's contents.
pub type Fill<'a> = &'a dyn Fn(Output) -> Option<()>;

pub trait Cache: Send + Sync {
    fn get(&self, name: &str) -> Option<&'static [u8]>;

    /// Writes an entry straight to disk and maps it. Returns `None` if that is impossible, or the entry is too small to gain.
    fn write(&self, name: &str, size: usize, fill: Fill) -> Option<&'static [u8]>;

    /// Stores bytes that stay on the heap as an entry, so that later processes find them.
    fn add(&self, name: &str, bytes: &'static [u8]);
}

/// The cache of a file that is only in memory keeps nothing.
pub struct NoCache;

impl Cache for NoCache {
    fn get(&self, _: &str) -> Option<&'static [u8]> {
        None
    }

    fn write(&self, _: &str, _: usize, _: Fill) -> Option<&'static [u8]> {
        None
    }

    fn add(&self, _: &str, _: &'static [u8]) {}
}

impl dyn Cache + '_ {
    pub fn table<Row>(&self, name: &str, build: impl FnOnce() -> Vec<Row>) -> &'static [Row]
    where
        Row: FromBytes + IntoBytes + Immutable + Unaligned,
    {
        let bytes = self.get(name).unwrap_or_else(|| {
            let rows = build();
            let bytes = rows.as_bytes();
            self.write(name, bytes.len(), &|output| output(0, bytes)).unwrap_or_else(|| self.leak(name, rows))
        });
        <[Row]>::ref_from_bytes(bytes).unwrap_or_default()
    }

    /// Gets or makes an entry whose contents come piece by piece, so that they need never be on the heap as a whole.
    pub(crate) fn streamed(&self, name: &str, size: usize, fill: Fill) -> Option<&'static [u8]> {
        self.get(name).or_else(|| self.write(name, size, fill)).or_else(|| {
            let all = Mutex::new(vec![0_u8; size]);
            fill(&|offset, bytes| {
                all.lock().ok()?.get_mut(offset..offset + bytes.len()).map(|place| place.copy_from_slice(bytes))
            })?;
            Some(self.leak(name, all.into_inner().ok()?))
        })
    }

    fn leak<Row: IntoBytes + Immutable + 'static>(&self, name: &str, rows: Vec<Row>) -> &'static [u8] {
        let bytes = Box::leak(rows.into_boxed_slice()).as_bytes();
        self.add(name, bytes);
        bytes
    }
}
