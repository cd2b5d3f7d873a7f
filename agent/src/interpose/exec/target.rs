//! Whether the program that is about to be started can load the agent.

use crate::loader::{next::next, objects};
use crate::settings;
use crate::sys::{self, Fd, syscall};
use crate::text::{Path, file_name};
use core::ffi::{CStr, c_char, c_int};
use libc::{Elf64_Ehdr, Elf64_Phdr};

/// The kernel follows this many `#!` lines, and reads this much of each.
const MOST_INTERPRETERS: usize = 4;
const FIRST_BYTES: usize = 256;
/// Holds a loader's headers and its build id.
const LOADER_BYTES: usize = 1024;

#[derive(Clone, Copy)]
pub enum Target {
    /// A path from a folder. An empty one means the descriptor's own file.
    At(c_int, *const c_char),
    /// A name that is looked up in `PATH` unless it has a slash.
    OnPath(*const c_char),
}

#[derive(PartialEq, Eq)]
pub enum Fit {
    /// It has this process's own glibc.
    Loads,
    /// Its loader would complain of the agent, or refuse to start.
    Refuses,
    /// It is static or privileged, has another glibc, or cannot be read.
    Unknown,
}

impl Target {
    /// # Safety
    /// The path is null or a string.
    pub unsafe fn fit(self) -> Fit {
        let (Self::At(_, path) | Self::OnPath(path)) = self;
        if path.is_null() {
            return Fit::Unknown;
        }
        // SAFETY: the caller's promise.
        let path = unsafe { CStr::from_ptr(path) };
        let file = match self {
            Self::At(file, _) if path.is_empty() => {
                sys::control(file, libc::F_DUPFD_CLOEXEC, 3).ok().map(|fd| Fd::adopt(fd as usize))
            }
            Self::At(folder, _) => open(folder, path),
            Self::OnPath(_) if path.to_bytes().contains(&b'/') => open(libc::AT_FDCWD, path),
            Self::OnPath(_) => search(path.to_bytes()),
        };
        // After `chroot` or `setuid`, the agent's file may be out of reach.
        match file.and_then(|file| examine(&file, MOST_INTERPRETERS)) {
            Some(_) if !can_access(libc::AT_FDCWD, settings::get().agent_c_path(), libc::R_OK) => Fit::Refuses,
            fit => fit.unwrap_or(Fit::Unknown),
        }
    }
}

fn search(name: &[u8]) -> Option<Fd> {
    // SAFETY: `getenv` gives null or a string.
    let list = unsafe { (next!(getenv, c"PATH".as_ptr()) as *const c_char).as_ref().map(|list| CStr::from_ptr(list)) };
    list.unwrap_or(c"/bin:/usr/bin").to_bytes().split(|&byte| byte == b':').find_map(|folder| {
        let path = Path::join(&[if folder.is_empty() { b"." } else { folder }, b"/", name])?;
        can_access(libc::AT_FDCWD, path.c_str(), libc::X_OK).then(|| open(libc::AT_FDCWD, path.c_str()))
    })?
}

fn can_access(folder: c_int, path: &CStr, rights: c_int) -> bool {
    // SAFETY: the path ends in NUL.
    unsafe { syscall!(SYS_faccessat, folder, path.as_ptr(), rights) }.is_ok()
}

fn open(folder: c_int, path: &CStr) -> Option<Fd> {
    Fd::open_at(folder, path, libc::O_RDONLY | libc::O_NONBLOCK | libc::O_NOCTTY).ok()
}

/// Fills as much of `into` as the file has, and returns how much that is.
fn read_at(file: &Fd, into: &mut [u8], offset: u64) -> Option<usize> {
    // SAFETY: the kernel writes within the slice.
    unsafe { syscall!(SYS_pread64, file.raw(), into.as_mut_ptr(), into.len(), offset) }.ok()
}

/// # Safety
/// Any bytes are a valid `T`.
unsafe fn read<T>(file: &Fd, offset: u64) -> Option<T> {
    let mut value = core::mem::MaybeUninit::<T>::zeroed();
    // SAFETY: the caller's promise.
    unsafe {
        let bytes = core::slice::from_raw_parts_mut(value.as_mut_ptr().cast(), size_of::<T>());
        (read_at(file, bytes, offset)? == size_of::<T>()).then(|| value.assume_init())
    }
}

/// `None` unless the file leads to a dynamic loader.
fn examine(file: &Fd, interpreters_left: usize) -> Option<Fit> {
    let mut text = [0; FIRST_BYTES + 1];
    read_at(file, &mut text[..FIRST_BYTES], 0)?;
    if let Some(line) = text.strip_prefix(b"#!") {
        let interpreter = line.trim_ascii_start().split(|byte| byte.is_ascii_whitespace() || *byte == 0).next()?;
        let interpreter = crate::text::Text::<FIRST_BYTES>::join(&[interpreter])?;
        return examine(&open(libc::AT_FDCWD, interpreter.c_str())?, interpreters_left.checked_sub(1)?);
    }
    // SAFETY: ELF's headers are plain data.
    let header: Elf64_Ehdr = unsafe { read(file, 0) }.filter(|_| text.starts_with(b"\x7fELF"))?;
    if header.e_ident[libc::EI_CLASS] != libc::ELFCLASS64 || u32::from(header.e_machine) != lastgasp_wire::arch::MACHINE
    {
        return Some(Fit::Refuses);
    }
    let offsets =
        (0..header.e_phnum).map(|index| header.e_phoff.wrapping_add(u64::from(index) * size_of::<Elf64_Phdr>() as u64));
    // SAFETY: as above.
    let mut segments = offsets.map_while(|offset| unsafe { read::<Elf64_Phdr>(file, offset) });
    let loader = segments.find(|segment| segment.p_type == libc::PT_INTERP)?;
    read_at(file, &mut text[..FIRST_BYTES], loader.p_offset)?;
    let loader = CStr::from_bytes_until_nul(&text).ok()?;
    Some(if file_name(loader.to_bytes()).starts_with(b"ld-musl") {
        Fit::Refuses
    } else if is_own_loader(loader) && !is_privileged(file) {
        Fit::Loads
    } else {
        Fit::Unknown
    })
}

/// A container may have an older glibc at the same path, which could not load the agent.
fn is_own_loader(path: &CStr) -> bool {
    // SAFETY: bytes are plain data, and the loader's first page stays mapped.
    unsafe {
        open(libc::AT_FDCWD, path).and_then(|file| read::<[u8; LOADER_BYTES]>(&file, 0))
            == Some(*(objects::loader_base() as *const [u8; LOADER_BYTES]))
    }
}

/// The loader would ignore the agent, so nothing would take the agent's variables away again.
fn is_privileged(file: &Fd) -> bool {
    // SAFETY: the name ends in NUL, and with no buffer the kernel writes nothing. The other calls take no arguments.
    unsafe {
        sys::status(file.raw()).ok().is_none_or(|status| status.st_mode & (libc::S_ISUID | libc::S_ISGID) != 0)
            || syscall!(SYS_fgetxattr, file.raw(), c"security.capability".as_ptr(), 0, 0).is_ok()
            || syscall!(SYS_getuid) != syscall!(SYS_geteuid)
            || syscall!(SYS_getgid) != syscall!(SYS_getegid)
    }
}
