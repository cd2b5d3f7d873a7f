//! Finds out whether the program that is about to be started can load the agent.

use super::program_file::ProgramFile;
use super::scratch::Scratch;
use super::spawn_actions::{self, Actions};
use crate::loader::{next::next, objects};
use crate::sys::{self, syscall};
use crate::text::{Path, file_name};
use crate::{arch, settings};
use core::ffi::{CStr, c_char, c_int};
use libc::{Elf64_Ehdr, Elf64_Phdr};

/// The kernel follows this many `#!` lines, and reads this much of each.
const MOST_INTERPRETERS: usize = 4;
const FIRST_BYTES: usize = 256;
/// This much of a loader holds its headers and its build id.
const LOADER_BYTES: usize = 1024;

pub type Arguments = *const *const c_char;

pub struct Target {
    /// The path starts from this folder. An empty path means the descriptor's own file.
    folder: c_int,
    path: *const c_char,
    /// Whether a name without a slash is looked up in `PATH`.
    searches: bool,
    arguments: Arguments,
    /// What `posix_spawn` does before it follows the path.
    pub actions: *const Actions,
}

#[derive(PartialEq, Eq)]
pub enum Support {
    /// The program has this process's own glibc.
    Loads,
    /// Its loader would complain of the agent, or refuse to start.
    Refuses,
    /// It is static or privileged, has another glibc, or cannot be read.
    Unknown,
}

/// These would take too much of the caller's stack.
struct Buffers {
    path: Path,
    text: [u8; 4096],
}

impl Target {
    pub fn at(folder: c_int, path: *const c_char, arguments: Arguments) -> Self {
        Self { folder, path, searches: false, arguments, actions: core::ptr::null() }
    }

    pub fn named(path: *const c_char, arguments: Arguments) -> Self {
        Self::at(libc::AT_FDCWD, path, arguments)
    }

    pub fn on_path(name: *const c_char, arguments: Arguments) -> Self {
        Self { searches: true, ..Self::named(name, arguments) }
    }

    /// Tells `Loads` from `Unknown` only if the agent is to be added.
    ///
    /// # Safety
    /// The arguments and the actions are null or valid.
    pub unsafe fn support(&self, adds_agent: bool) -> Support {
        let is_readable = sys::is_readable(self.path as usize & !7);
        let Some(mut scratch) = is_readable.then(|| Scratch::new(size_of::<Buffers>())).flatten() else {
            return Support::Unknown;
        };
        // SAFETY: zeroes are valid buffers, and a mapping is aligned. The rest is the caller's promise.
        unsafe { self.examine(&mut *scratch.bytes().as_mut_ptr().cast(), adds_agent) }.unwrap_or(Support::Unknown)
    }

    /// # Safety
    /// As for `support`, and the path is a string.
    unsafe fn examine(&self, buffers: &mut Buffers, adds_agent: bool) -> Option<Support> {
        // SAFETY: the caller's promise.
        let (path, changed) =
            unsafe { (CStr::from_ptr(self.path), spawn_actions::final_directory(self.actions).ok()?) };
        let directory = changed.as_ref().map_or(libc::AT_FDCWD, sys::Fd::raw);
        let file = match self.searches && !path.to_bytes().contains(&b'/') {
            true => search(directory, path.to_bytes(), &mut buffers.path),
            false => ProgramFile::open(if changed.is_some() { directory } else { self.folder }, path),
        };
        let mut file = follow_scripts(directory, file?, buffers)?;
        if adds_agent && is_own_loader(&file, &mut buffers.text) {
            // SAFETY: the caller's promise.
            file = ProgramFile::open(directory, unsafe { program_of_loader(self.arguments) }?)?;
        }
        // SAFETY: ELF's headers are plain data.
        let header =
            unsafe { file.read_value::<Elf64_Ehdr>(0) }.filter(|header| header.e_ident.starts_with(b"\x7fELF"))?;
        if header.e_ident[libc::EI_CLASS] != libc::ELFCLASS64
            || u32::from(header.e_machine) != lastgasp_wire::arch::MACHINE
        {
            return Some(Support::Refuses);
        }
        let loader = loader_path(&file, &header, &mut buffers.text)?;
        // After `chroot` or `setuid`, the agent's file may be out of reach.
        if file_name(loader.to_bytes()).starts_with(b"ld-musl")
            || !arch::can_access(settings::get().agent_c_path(), libc::R_OK)
        {
            return Some(Support::Refuses);
        }
        let loader = adds_agent.then(|| ProgramFile::open_unlocked(directory, loader))??;
        (is_own_loader(&loader, &mut buffers.text) && !is_privileged(&file, &mut buffers.text))
            .then_some(Support::Loads)
    }
}

#[inline(never)]
fn search(directory: c_int, name: &[u8], path: &mut Path) -> Option<ProgramFile> {
    // SAFETY: `getenv` gives null or a string.
    let list = unsafe { (next!(getenv, c"PATH".as_ptr()) as *const c_char).as_ref().map(|list| CStr::from_ptr(list)) };
    list.unwrap_or(c"/bin:/usr/bin").to_bytes().split(|&byte| byte == b':').find_map(|folder| {
        path.set(&[if folder.is_empty() { b"." } else { folder }, b"/", name])?;
        let mode = sys::status_at(directory, path.c_str(), 0).ok()?.st_mode;
        (mode & libc::S_IFMT == libc::S_IFREG && mode & 0o111 != 0).then(|| ProgramFile::open(directory, path.c_str()))
    })?
}

/// Gives the program that runs a script, or else the file itself.
fn follow_scripts(directory: c_int, mut file: ProgramFile, buffers: &mut Buffers) -> Option<ProgramFile> {
    for _ in 0..=MOST_INTERPRETERS {
        let start = file.read_at(&mut buffers.text[..FIRST_BYTES], 0)?;
        let interpreter = match start.strip_prefix(b"#!") {
            Some(line) => line.trim_ascii_start().split(|byte| byte.is_ascii_whitespace() || *byte == 0).next()?,
            None if start.contains(&0) => return Some(file),
            // `execvp` gives any other text to the shell.
            None => b"/bin/sh",
        };
        buffers.path.set(&[interpreter]).filter(|()| !interpreter.is_empty())?;
        file = ProgramFile::open(directory, buffers.path.c_str())?;
    }
    None
}

/// The program that glibc's loader runs when it is started as a command.
///
/// # Safety
/// The arguments are null or valid.
unsafe fn program_of_loader<'a>(arguments: Arguments) -> Option<&'a CStr> {
    const WITH_VALUE: [&[u8]; 3] = [b"--library-path", b"--preload", b"--argv0"];
    // SAFETY: the caller's promise. A NUL follows each argument.
    unsafe {
        let program = settings::entries(arguments).skip(1).step_by(2).find(|word| !WITH_VALUE.contains(word))?;
        program.contains(&b'/').then(|| CStr::from_ptr(program.as_ptr().cast()))
    }
}

fn loader_path<'a>(file: &ProgramFile, header: &Elf64_Ehdr, buffer: &'a mut [u8]) -> Option<&'a CStr> {
    let offsets =
        (0..header.e_phnum).map(|index| header.e_phoff.wrapping_add(u64::from(index) * size_of::<Elf64_Phdr>() as u64));
    // SAFETY: ELF's headers are plain data.
    let mut segments = offsets.map_while(|offset| unsafe { file.read_value::<Elf64_Phdr>(offset) });
    let loader = segments.find(|segment| segment.p_type == libc::PT_INTERP)?;
    CStr::from_bytes_until_nul(file.read_at(buffer, loader.p_offset)?).ok()
}

/// A container may have an older glibc at the same path, which could not load the agent.
fn is_own_loader(file: &ProgramFile, buffer: &mut [u8]) -> bool {
    // SAFETY: the loader's first page stays mapped.
    let own = unsafe { &*(objects::loader_base() as *const [u8; LOADER_BYTES]) };
    file.read_at(&mut buffer[..LOADER_BYTES], 0) == Some(own)
}

/// The loader would ignore the agent, so nothing would take the agent's variables away again.
#[inline(never)]
fn is_privileged(file: &ProgramFile, buffer: &mut [u8]) -> bool {
    // SAFETY: the name ends in NUL, and with no buffer the kernel writes nothing. The other calls take no arguments.
    unsafe {
        sys::status(file.raw()).ok().is_none_or(|status| status.st_mode & (libc::S_ISUID | libc::S_ISGID) != 0)
            || syscall!(SYS_getuid) != syscall!(SYS_geteuid)
            || syscall!(SYS_getgid) != syscall!(SYS_getegid)
            // Neither a loader nor a shell makes this call, so an inherited filter might kill for it.
            || has_no_seccomp_filter(buffer)
                && syscall!(SYS_fgetxattr, file.raw(), c"security.capability".as_ptr(), 0, 0).is_ok()
    }
}

fn has_no_seccomp_filter(buffer: &mut [u8]) -> bool {
    let file = ProgramFile::open_unlocked(libc::AT_FDCWD, c"/proc/thread-self/status");
    let status = file.and_then(|file| file.read_at(buffer, 0)).unwrap_or_default();
    status.split(|&byte| byte == b'\n').any(|line| line == b"Seccomp:\t0")
}
