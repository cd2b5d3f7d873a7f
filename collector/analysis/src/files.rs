//! All that the analysis may ask of the world outside.

use crate::image::Image;
use lastgasp_report::Package;
use lastgasp_snapshot::ModuleFacts;
use std::path::Path;

/// The files that the crashed process could see.
pub trait Files {
    /// The file at `path`, only if it is the one that was loaded as `module`.
    fn binary(&self, module: &ModuleFacts, path: &Path) -> Option<&'static Image>;

    /// The separate debug file that `link` names, only if it matches. `from` is the file that holds the link.
    fn debug_file(&self, link: Link, from: &Path) -> Option<&'static Image>;

    /// The contents of a source file.
    fn source(&self, path: &Path) -> Option<Vec<u8>>;

    /// When a file was last modified, in nanoseconds since 1970.
    fn modified(&self, path: &Path) -> Option<i64>;

    /// The device and inode of a file, if it exists.
    fn identity(&self, path: &Path) -> Option<(u64, u64)>;

    /// The package that installed a file.
    fn package(&self, path: &Path) -> Option<Package>;
}

/// How one file refers to another that has debug info.
#[derive(Clone, Copy, Debug)]
pub enum Link<'a> {
    /// In hexadecimal.
    BuildId(&'a str),
    /// `.gnu_debuglink`: a file name, and the checksum of that file.
    Checksum { name: &'a Path, crc: u32, build_id: Option<&'a str> },
    /// `.gnu_debugaltlink`: what `dwz` moved to a shared file.
    Supplementary { path: &'a Path, build_id: &'a str },
    /// A file with no build id: a `.dwo`, a `.dwp`, or what `.debug_sup` names. The analysis checks the ids inside it.
    Split { path: &'a Path },
}
