//! One ELF file, parsed no further than the questions asked of it need.

mod headers;
mod imports;
mod package;
mod relocatable;
mod sections;
mod symbols;

pub use headers::Headers;
pub use symbols::Symbol;

use crate::cache::{NoCache, Scan};
use crate::dwarf::DebugInfo;
use crate::unwind::CallFrameInfo;
use crate::{Cache, Files, Link};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable};
use object::{LittleEndian as LE, elf};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

pub type Elf = elf::FileHeader64<LE>;

/// Below this many bytes of input, building a table is quicker than fetching it from the cache.
const WORTH_CACHING: usize = 16 << 10;

pub struct Image {
    pub path: PathBuf,
    pub data: &'static [u8],
    headers: Headers<'static>,
    cache: Box<dyn Cache>,
    sections: OnceLock<SectionTable<'static, Elf>>,
    symbols: OnceLock<symbols::Symbols>,
    imports: OnceLock<&'static [imports::Import]>,
    call_frames: OnceLock<CallFrameInfo>,
    has_dwarf: OnceLock<bool>,
    /// Many files may share one that `dwz` wrote.
    pub(crate) dwarf_sections: OnceLock<crate::dwarf::Sections>,
    debug_info: OnceLock<Option<DebugInfo>>,
}

impl Image {
    pub fn new(path: PathBuf, data: &'static [u8], cache: Box<dyn Cache>) -> Option<&'static Self> {
        let headers = Headers::parse(data)?;
        let (sections, symbols, imports, call_frames, debug_info) = Default::default();
        Some(Box::leak(Box::new(Self {
            path,
            data,
            headers,
            cache,
            sections,
            symbols,
            imports,
            call_frames,
            has_dwarf: OnceLock::new(),
            dwarf_sections: OnceLock::new(),
            debug_info,
        })))
    }

    pub(crate) fn without_file(path: PathBuf, data: &'static [u8]) -> Option<&'static Self> {
        Self::new(path, data, Box::new(NoCache))
    }

    pub fn headers(&self) -> &Headers<'static> {
        &self.headers
    }

    pub fn build_id(&self) -> Option<String> {
        // The file that `dwz` writes has sections but no segments.
        self.headers.build_id().or_else(|| {
            let sections = self.headers.segments.is_empty().then(|| self.sections())?;
            let (_, section) = sections.section_by_name(LE, b".note.gnu.build-id")?;
            Some(hex::encode(section.notes(LE, self.data).ok()??.next().ok()??.desc()))
        })
    }

    /// The file's bytes from `address` to the end of its segment, and whether the process may have changed them.
    pub fn loaded_bytes(&self, address: u64) -> Option<(&'static [u8], bool)> {
        self.headers.loads().find_map(|load| {
            let skip = address.checked_sub(load.p_vaddr(LE)).filter(|&skip| skip < load.p_filesz(LE))?;
            Some((&load.data(LE, self.data).ok()?[skip as usize..], load.p_flags(LE).contains(elf::PF_W)))
        })
    }

    pub fn sections(&self) -> &SectionTable<'static, Elf> {
        self.sections.get_or_init(|| self.headers.file.sections(LE, self.data).unwrap_or_default())
    }

    pub(crate) fn call_frames(&'static self) -> &'static CallFrameInfo {
        self.call_frames.get_or_init(|| CallFrameInfo::new(self))
    }

    pub fn has_dwarf(&self) -> bool {
        let is_present = |name| self.section(name).is_some_and(|(_, bytes)| !bytes.is_empty());
        *self.has_dwarf.get_or_init(|| is_present(".debug_info") || is_present(".zdebug_info"))
    }

    pub fn debug_info(&'static self, files: &dyn Files) -> Option<&'static DebugInfo> {
        self.debug_info.get_or_init(|| DebugInfo::new(self, self.supplementary(files))).as_ref()
    }

    /// The file that `.gnu_debuglink` names.
    pub(crate) fn linked_debug_file(&self, files: &dyn Files) -> Option<&'static Self> {
        let (name, rest) = self.link(".gnu_debuglink")?;
        let crc = u32::from_le_bytes(*rest.last_chunk()?);
        files.debug_file(Link::Checksum { name, crc, build_id: self.build_id().as_deref() }, &self.path)
    }

    /// The build id of the file that `dwz` moved part of this one's debug info to.
    pub fn supplementary_id(&self) -> Option<String> {
        self.link(".gnu_debugaltlink").map(|(_, build_id)| hex::encode(build_id))
    }

    pub fn supplementary(&self, files: &dyn Files) -> Option<&'static Self> {
        let Some((path, build_id)) = self.link(".gnu_debugaltlink") else {
            let (path, checksum) = self.debug_sup()?;
            let file = files.debug_file(Link::Split { path }, &self.path)?;
            return (file.debug_sup()?.1 == checksum).then_some(file);
        };
        files.debug_file(Link::Supplementary { path, build_id: &hex::encode(build_id) }, &self.path)
    }

    /// DWARF 5's form of that link, which both files have: after a version and a flag, a path and a checksum.
    fn debug_sup(&self) -> Option<(&'static Path, &'static [u8])> {
        path_and_rest(self.section(".debug_sup")?.1.get(3..)?)
    }

    fn link(&self, section: &str) -> Option<(&'static Path, &'static [u8])> {
        path_and_rest(self.section(section)?.1)
    }

    /// A table that `build` derives from about `input_size` bytes of this file, kept on disk if that pays.
    pub(crate) fn table<Row>(&self, name: &str, input_size: usize, build: impl FnOnce() -> Vec<Row>) -> &'static [Row]
    where
        Row: FromBytes + IntoBytes + Immutable + Unaligned,
    {
        if input_size >= WORTH_CACHING { self.cache.table(name, build) } else { build().leak() }
    }

    pub(crate) fn scan(&self) -> Scan<'_> {
        Scan::new(&*self.cache)
    }
}

fn path_and_rest(bytes: &[u8]) -> Option<(&Path, &[u8])> {
    let end = memchr::memchr(0, bytes)?;
    Some((Path::new(OsStr::from_bytes(&bytes[..end])), &bytes[end + 1..]))
}
