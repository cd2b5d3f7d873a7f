//! Whether a command can load the agent.

use bstr::ByteSlice;
use nix::unistd::{getegid, geteuid};
use object::elf::{self, FileHeader64, ProgramHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian, ReadCache};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The kernel follows this many `#!` lines, and reads this much of each.
const MOST_INTERPRETERS: usize = 4;
const FIRST_BYTES: u64 = 256;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("is statically linked")]
    Static,
    #[error("is 32-bit or for another kind of CPU")]
    Foreign,
    #[error("is built for musl")]
    Musl,
    #[error("is setuid or setgid")]
    Privileged,
    #[error("was linked for smaller pages than this kernel has")]
    SmallPages,
}

impl Obstacle {
    pub fn consequence(self) -> &'static str {
        match self {
            Self::SmallPages => "it cannot start; link it with -Wl,-z,max-page-size=65536",
            _ => "its crashes will not be reported; `lastgasp import` reads a core file",
        }
    }
}

/// Returns `None` if the program can load the agent, and also if that cannot be told.
pub fn obstacle(mut path: PathBuf) -> Option<Obstacle> {
    for _ in 0..=MOST_INTERPRETERS {
        // Opening a FIFO would block.
        let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        let file = File::open(&path).ok()?;
        let mut start = Vec::new();
        (&file).take(FIRST_BYTES).read_to_end(&mut start).ok()?;
        if start.starts_with(&elf::ELFMAG) {
            return elf_obstacle(&path, file).or(changes_identity(&metadata).then_some(Obstacle::Privileged));
        }
        path = OsStr::from_bytes(start.strip_prefix(b"#!")?.trim_ascii_start().split(u8::is_ascii_whitespace).next()?)
            .into();
    }
    None
}

fn elf_obstacle(path: &Path, file: File) -> Option<Obstacle> {
    let data = &ReadCache::new(file);
    let is_native = |header: &&FileHeader64<_>| {
        header.is_little_endian() && u32::from(header.e_machine(LittleEndian).0) == lastgasp_wire::arch::MACHINE
    };
    let Some(header) = FileHeader64::<LittleEndian>::parse(data).ok().filter(is_native) else {
        return Some(Obstacle::Foreign);
    };
    let segments = header.program_headers(LittleEndian, data).ok()?;
    let is_unmappable = |segment: &ProgramHeader64<_>| {
        let shift = segment.p_vaddr(LittleEndian).wrapping_sub(segment.p_offset(LittleEndian));
        segment.p_type(LittleEndian) == elf::PT_LOAD
            && segment.p_filesz(LittleEndian) > 0
            && !shift.is_multiple_of(rustix::param::page_size() as u64)
    };
    if segments.iter().any(is_unmappable) {
        return Some(Obstacle::SmallPages);
    }
    match segments.iter().find_map(|segment| segment.interpreter(LittleEndian, data).ok()?) {
        Some(loader) => loader.contains_str("ld-musl").then_some(Obstacle::Musl),
        // The loader itself can be run as a command.
        None => (!path.file_name()?.as_bytes().starts_with(b"ld-")).then_some(Obstacle::Static),
    }
}

fn changes_identity(file: &fs::Metadata) -> bool {
    (file.mode() & libc::S_ISUID != 0 && file.uid() != geteuid().as_raw())
        || (file.mode() & libc::S_ISGID != 0 && file.gid() != getegid().as_raw())
}
