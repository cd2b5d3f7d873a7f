//! The links from an ELF file to the separate files that hold its debug info.

use crate::image::Image;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Finds separate debug files. This crate opens no file itself.
pub trait DebugFiles {
    /// The file that `link` names, only if it matches. `from` is the file that holds the link.
    fn debug_file(&self, link: DebugLink, from: &Path) -> Option<&'static Image>;
}

/// How one file refers to another that has debug info.
#[derive(Clone, Copy, Debug)]
pub enum DebugLink<'a> {
    /// The build id, in hexadecimal.
    BuildId(&'a str),
    /// `.gnu_debuglink`: a file name, and the checksum of that file.
    Checksum { name: &'a Path, crc: u32, build_id: Option<&'a str> },
    /// `.gnu_debugaltlink`: what `dwz` moved to a shared file.
    Supplementary { path: &'a Path, build_id: &'a str },
    /// A file with no build id: a `.dwo`, a `.dwp`, or what `.debug_sup` names. The caller checks the ids inside it.
    Split { path: &'a Path },
}

impl Image {
    /// The file that `.gnu_debuglink` names.
    pub fn linked_debug_file(&self, files: &dyn DebugFiles) -> Option<&'static Self> {
        let (name, rest) = self.link(".gnu_debuglink")?;
        let crc = u32::from_le_bytes(*rest.last_chunk()?);
        files.debug_file(DebugLink::Checksum { name, crc, build_id: self.build_id().as_deref() }, &self.path)
    }

    /// The build id of the file that `dwz` moved part of this one's debug info to.
    pub fn supplementary_id(&self) -> Option<String> {
        self.link(".gnu_debugaltlink").map(|(_, build_id)| hex::encode(build_id))
    }

    pub fn supplementary(&self, files: &dyn DebugFiles) -> Option<&'static Self> {
        let Some((path, build_id)) = self.link(".gnu_debugaltlink") else {
            let (path, checksum) = self.debug_sup()?;
            let file = files.debug_file(DebugLink::Split { path }, &self.path)?;
            return (file.debug_sup()?.1 == checksum).then_some(file);
        };
        files.debug_file(DebugLink::Supplementary { path, build_id: &hex::encode(build_id) }, &self.path)
    }

    /// The path and the checksum in `.debug_sup`, after its version and flag. DWARF 5 puts this link in both files.
    fn debug_sup(&self) -> Option<(&'static Path, &'static [u8])> {
        path_and_rest(self.section(".debug_sup")?.1.get(3..)?)
    }

    fn link(&self, section: &str) -> Option<(&'static Path, &'static [u8])> {
        path_and_rest(self.section(section)?.1)
    }
}

fn path_and_rest(bytes: &[u8]) -> Option<(&Path, &[u8])> {
    let end = memchr::memchr(0, bytes)?;
    Some((Path::new(OsStr::from_bytes(&bytes[..end])), &bytes[end + 1..]))
}
