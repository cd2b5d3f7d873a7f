//! Text built without allocating.

use core::ffi::CStr;
use core::fmt;

/// A text holds fewer than `N` bytes, so that a NUL always follows them.
// With the length first, a short text in a large buffer touches one page.
#[repr(C)]
pub struct Text<const N: usize> {
    length: usize,
    bytes: [u8; N],
}

pub type Path = Text<{ libc::PATH_MAX as usize }>;

impl<const N: usize> Text<N> {
    pub const fn new() -> Self {
        Self { bytes: [0; N], length: 0 }
    }

    pub fn join(parts: &[&[u8]]) -> Option<Self> {
        let mut text = Self::new();
        text.push(parts)?;
        Some(text)
    }

    pub fn format(arguments: fmt::Arguments) -> Option<Self> {
        let mut text = Self::new();
        fmt::write(&mut text, arguments).ok()?;
        Some(text)
    }

    /// Replaces the text. It is empty if the parts do not fit.
    pub fn set(&mut self, parts: &[&[u8]]) -> Option<()> {
        self.bytes[..self.length].fill(0);
        self.length = 0;
        self.push(parts)
    }

    /// Appends all of the parts, or none if they do not fit.
    pub fn push(&mut self, parts: &[&[u8]]) -> Option<()> {
        if self.length + parts.iter().map(|part| part.len()).sum::<usize>() >= N {
            return None;
        }
        for part in parts {
            self.bytes[self.length..][..part.len()].copy_from_slice(part);
            self.length += part.len();
        }
        Some(())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    pub fn c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.bytes).unwrap_or_default()
    }
}

impl<const N: usize> fmt::Write for Text<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(&[text.as_bytes()]).ok_or(fmt::Error)
    }
}

pub fn decimal(number: u32) -> Text<16> {
    Text::format(format_args!("{number}")).unwrap_or(Text::new())
}

pub fn parse_number(digits: &[u8], radix: u32) -> Option<usize> {
    usize::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

pub fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or_default()
}
