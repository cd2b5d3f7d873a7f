//! From a file's path to its package, in a form that is searched where it lies in the cache.
//!
//! The layout is a count, that many rows in order of hash, and then a line `NAME VERSION` for each package.

use bstr::ByteSlice;
use lastgasp_report::Package;
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
struct Row {
    hash: U64,
    /// Where the package's line starts.
    line: U32,
}

#[derive(Clone, Copy)]
pub struct Index {
    manager: &'static str,
    rows: &'static [Row],
    lines: &'static [u8],
}

impl Index {
    pub fn new(manager: &'static str, bytes: &'static [u8]) -> Option<Self> {
        let (count, rest) = U32::read_from_prefix(bytes).ok()?;
        let (rows, lines) = <[Row]>::ref_from_prefix_with_elems(rest, count.get() as usize).ok()?;
        Some(Self { manager, rows, lines })
    }

    /// Where several packages list the file, it returns only what they agree on.
    pub fn find(&self, key: &[u8]) -> Option<Package> {
        let hash = xxh3_64(key);
        let rows =
            self.rows[self.rows.partition_point(|row| row.hash < hash)..].iter().take_while(|row| row.hash == hash);
        let mut owners = rows.filter_map(|row| {
            self.lines.get(row.line.get() as usize..)?.lines().next()?.to_str().ok()?.split_once(' ')
        });
        let (name, version) = owners.next()?;
        let version = owners.try_fold(version, |version, other| {
            (other.0 == name).then_some(if other.1 == version { version } else { "" })
        })?;
        Some(Package {
            manager: self.manager.to_owned(),
            name: name.to_owned(),
            version: Some(version.to_owned()).filter(|version| !version.is_empty()),
        })
    }
}

#[derive(Default)]
pub struct Builder {
    rows: Vec<Row>,
    lines: String,
}

impl Builder {
    /// Adds a package, and returns what adds its files. Only those that can appear in a stack are kept.
    pub fn package(&mut self, name: &str, version: &str) -> impl FnMut(&[u8]) + use<'_> {
        let line = U32::new(self.lines.len() as u32);
        self.lines += &format!("{name} {version}\n");
        move |file| self.rows.extend(may_be_code(file).then(|| Row { hash: xxh3_64(file).into(), line }))
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.rows.sort_unstable_by_key(|row| row.hash.get());
        [U32::new(self.rows.len() as u32).as_bytes(), self.rows.as_bytes(), self.lines.as_bytes()].concat()
    }
}

fn may_be_code(file: &[u8]) -> bool {
    let is_data = ["share/", "include/"].iter().any(|folder| file.starts_with(folder.as_bytes()));
    !is_data && ![".pyc", ".pyi", ".h", ".hpp", ".gz", ".json", ".txt"].iter().any(|end| file.ends_with(end.as_bytes()))
}
