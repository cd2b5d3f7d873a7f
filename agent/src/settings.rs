//! What the process started with. It is copied, since programs clear their environment or write a title over it.

use crate::sys::{self, FileId};
use crate::text::{Text, parse_number};
use core::ffi::{CStr, c_char, c_int};
use lastgasp_wire::places;

/// The beginnings of the variables that the agent or a one-shot collector needs.
const KEPT: [&[u8]; 22] = [
    b"DEBUGINFOD_",
    b"LASTGASP_",
    b"XDG_",
    b"HOME=",
    b"PATH=",
    b"TMPDIR=",
    b"TZ=",
    b"TZDIR=",
    b"TERM=",
    b"COLUMNS=",
    b"NO_COLOR=",
    b"CLICOLOR",
    b"SSL_CERT_",
    b"HTTP_PROXY=",
    b"http_proxy=",
    b"HTTPS_PROXY=",
    b"https_proxy=",
    b"ALL_PROXY=",
    b"all_proxy=",
    b"NO_PROXY=",
    b"no_proxy=",
    // This marks a CGI program, whose `HTTP_PROXY` may come from a visitor.
    b"REQUEST_METHOD=",
];
/// Paths that must survive a change of directory.
const ANCHORED: [&str; 3] = [places::STORE_VARIABLE, places::SOCKET_VARIABLE, places::COLLECTOR_VARIABLE];

unsafe extern "C" {
    /// The environment as it is now.
    pub static mut environ: *const *const c_char;
}

#[repr(C)]
pub struct Settings {
    pub disabled: bool,
    /// The signal that asks for a report of the running process, or 0.
    pub snap_on: c_int,
    /// What stderr was, under `lastgasp run`.
    pub stderr: Option<FileId>,
    /// The agent's own path, then each `NAME=value`. All end in NUL.
    strings: Text<{ 64 << 10 }>,
}

#[unsafe(link_section = ".bss.large_at_start")]
static mut SETTINGS: Settings = Settings { disabled: false, snap_on: 0, stderr: None, strings: Text::new() };

pub fn get() -> &'static Settings {
    let settings = &raw const SETTINGS;
    // SAFETY: only the constructor writes it.
    unsafe { &*settings }
}

/// # Safety
/// `environment` is null or a null-ended array of strings, and nothing else is using the settings.
pub unsafe fn load(environment: *const *const c_char) {
    let settings = &raw mut SETTINGS;
    // SAFETY: the caller's promise.
    let settings = unsafe { &mut *settings };
    settings.keep_path(b"", own_path());
    // SAFETY: it only reads the auxiliary vector.
    if unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
        // A setuid program's environment was chosen by someone with fewer rights.
        return;
    }
    // SAFETY: the caller's promise.
    for entry in unsafe { entries(environment) }.filter(|entry| KEPT.iter().any(|start| entry.starts_with(start))) {
        match ANCHORED.iter().find_map(|name| value_of(entry, name)) {
            Some(path) => settings.keep_path(&entry[..entry.len() - path.len()], path),
            None => settings.strings.push(&[entry, b"\0"]),
        };
    }
    settings.disabled = settings.variable(places::DISABLE_VARIABLE).is_some_and(|value| value != b"0");
    settings.snap_on = settings
        .variable(places::SNAP_VARIABLE)
        .and_then(|value| parse_number(value, 10))
        .filter(|&signal| signal <= 64)
        .unwrap_or(0) as c_int;
    if settings.run_id().is_some() {
        settings.stderr = sys::status(libc::STDERR_FILENO).ok().map(|status| FileId::of(&status));
    }
}

impl Settings {
    fn keep_path(&mut self, prefix: &[u8], path: &[u8]) -> Option<()> {
        if path.is_empty() || path.starts_with(b"/") {
            self.strings.push(&[prefix, path, b"\0"])
        } else {
            self.keep_relative_path(prefix, path)
        }
    }

    /// Out of line, so that other processes do not pay for a page of stack.
    #[inline(never)]
    fn keep_relative_path(&mut self, prefix: &[u8], path: &[u8]) -> Option<()> {
        let mut buffer = [0; libc::PATH_MAX as usize];
        self.strings.push(&[prefix, sys::directory(&mut buffer).unwrap_or(b"."), b"/", path, b"\0"])
    }

    pub fn agent_path(&self) -> &[u8] {
        self.strings.c_str().to_bytes()
    }

    /// Each `NAME=value`, which a NUL follows in memory.
    pub fn environment(&self) -> impl Iterator<Item = &[u8]> {
        self.strings.bytes().split(|&byte| byte == 0).skip(1).filter(|entry| !entry.is_empty())
    }

    /// An empty value counts as none.
    pub fn variable(&self, name: &str) -> Option<&[u8]> {
        self.environment().find_map(|entry| value_of(entry, name)).filter(|value| !value.is_empty())
    }

    /// As XDG requires, a relative path counts as none.
    pub fn directory(&self, name: &str) -> Option<&[u8]> {
        self.variable(name).filter(|path| path.starts_with(b"/"))
    }

    pub fn run_id(&self) -> Option<&[u8]> {
        self.variable(places::RUN_VARIABLE)
    }
}

fn value_of<'a>(entry: &'a [u8], name: &str) -> Option<&'a [u8]> {
    entry.strip_prefix(name.as_bytes())?.strip_prefix(b"=")
}

/// # Safety
/// `environment` is null or a null-ended array of strings that outlive `'a`.
pub unsafe fn entries<'a>(environment: *const *const c_char) -> impl Iterator<Item = &'a [u8]> {
    (0..).map_while(move |index| {
        // SAFETY: the caller's promise; the walk stops at the null.
        unsafe {
            (!environment.is_null() && !(*environment.add(index)).is_null())
                .then(|| CStr::from_ptr(*environment.add(index)).to_bytes())
        }
    })
}

fn own_path() -> &'static [u8] {
    // SAFETY: zeroes are a valid `Dl_info`, and the name lasts as long as the agent is loaded.
    unsafe {
        let mut info: libc::Dl_info = core::mem::zeroed();
        libc::dladdr((&raw const SETTINGS).cast(), &mut info);
        if info.dli_fname.is_null() { b"" } else { CStr::from_ptr(info.dli_fname).to_bytes() }
    }
}
