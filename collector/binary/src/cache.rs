//! Keeps what is slow to derive from one file: decompressed sections and sorted tables.

use std::sync::Mutex;
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

/// Takes bytes at an offset, from any thread.
pub type Output<'a> = &'a (dyn Fn(usize, &[u8]) -> Option<()> + Sync);
/// Makes an entry's contents.
pub type Fill<'a> = &'a dyn Fn(Output) -> Option<()>;

pub trait Cache: Send + Sync {
    fn get(&self, name: &str) -> Option<&'static [u8]>;

    /// Makes an entry that takes no room on the heap, if it can and that pays.
    fn write(&self, name: &str, size: usize, fill: Fill) -> Option<&'static [u8]>;

    /// Makes an entry of what is on the heap for good.
    fn add(&self, name: &str, bytes: &'static [u8]);
}

/// For a file that is only in memory.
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

    /// For contents that are made piece by piece, and so need never be on the heap.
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
