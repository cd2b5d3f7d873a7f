//! The process's own files in `/proc`.

use crate::sys::{self, Fd, syscall};
use crate::text::{Text, file_name, parse_number};
use core::ffi::{CStr, c_int};

pub struct Proc(Text<48>);

impl Proc {
    /// Once the main thread has exited, `/proc/self` has no memory, root or executable, but each thread's own folder has.
    pub fn find() -> Self {
        let mut buffer = [0; 40];
        let has_main_thread = read_link(c"/proc/self/exe", &mut buffer).err() != Some(libc::ENOENT);
        let thread = if has_main_thread { None } else { read_link(c"/proc/thread-self", &mut buffer).ok() };
        let name = thread.map_or(&b"self"[..], file_name);
        Self(Text::join(&[b"/proc/", name, b"/"]).unwrap_or(Text::new()))
    }

    pub fn main_thread_has_exited(&self) -> bool {
        self.0.bytes() != b"/proc/self/"
    }

    fn path(&self, name: &str) -> sys::Result<Text<64>> {
        Text::join(&[self.0.bytes(), name.as_bytes()]).ok_or(libc::ENAMETOOLONG)
    }

    /// The file is opened by its whole path, which is how qemu-user recognises the files that it emulates.
    pub fn open(&self, name: &str, flags: c_int) -> sys::Result<Fd> {
        Fd::open(self.path(name)?.c_str(), libc::O_RDONLY | flags)
    }

    pub fn link<'a>(&self, name: &str, buffer: &'a mut [u8]) -> sys::Result<&'a [u8]> {
        read_link(self.path(name)?.c_str(), buffer)
    }

    pub fn read(&self, name: &str, mut each: impl FnMut(&[u8])) {
        let Ok(file) = self.open(name, 0) else { return };
        let mut buffer = [0; 4096];
        while let Ok(count @ 1..) = file.read(&mut buffer) {
            each(&buffer[..count]);
        }
    }

    pub fn each_thread(&self, mut visit: impl FnMut(i32)) {
        let Ok(folder) = self.open("task", libc::O_DIRECTORY) else { return };
        folder.each_name(|name| parse_number(name.to_bytes(), 10).into_iter().for_each(|thread| visit(thread as i32)));
    }

    pub fn each_mapping(&self, mut visit: impl FnMut(&Mapping)) {
        let mut line = Text::<512>::new();
        self.read("maps", |piece| {
            for &byte in piece {
                if byte != b'\n' {
                    // A longer path is cut short.
                    line.push(&[&[byte]]);
                    continue;
                }
                if let Some(mapping) = Mapping::parse(line.bytes()) {
                    visit(&mapping);
                }
                line = Text::new();
            }
        });
    }
}

pub struct Mapping<'a> {
    pub range: core::ops::Range<usize>,
    pub permissions: &'a [u8],
    pub offset: usize,
    pub device: u64,
    pub path: &'a [u8],
}

impl<'a> Mapping<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut bounds = fields.next()?.split(|&byte| byte == b'-').map(|digits| parse_number(digits, 16));
        Some(Self {
            range: bounds.next()??..bounds.next()??,
            permissions: fields.next()?,
            offset: parse_number(fields.next()?, 16)?,
            device: {
                let mut numbers = fields.next()?.split(|&byte| byte == b':').map(|digits| parse_number(digits, 16));
                libc::makedev(numbers.next()?? as u32, numbers.next()?? as u32)
            },
            path: fields.nth(1).unwrap_or_default().trim_ascii_start(),
        })
    }
}

fn read_link<'a>(path: &CStr, buffer: &'a mut [u8]) -> sys::Result<&'a [u8]> {
    // SAFETY: the path ends in NUL, and the kernel writes within the buffer.
    let length = unsafe { syscall!(SYS_readlinkat, libc::AT_FDCWD, path.as_ptr(), buffer.as_mut_ptr(), buffer.len()) }?;
    Ok(&buffer[..length])
}
