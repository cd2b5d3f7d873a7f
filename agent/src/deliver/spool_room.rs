//! Keeps the spool within the store's size, in such a way that a crash loop leaves room for other crashes.
//!
//! A file's name starts with a hash of its program and one of its stack. A repeat of a stack is kept while the spool is
//! under half full, a program's other stacks up to three quarters, and a new program's crash until it is full.

use super::Delivery;
use crate::proc::Proc;
use crate::settings;
use crate::sys::{self, Fd, syscall};
use crate::text::Text;
use core::ffi::CStr;
use lastgasp_wire::{places, size};
use zerocopy::IntoBytes;

/// The lengths of `PROGRAM-` and of `PROGRAM-STACK-`.
const PROGRAM_PREFIX: usize = 9;
const STACK_PREFIX: usize = 18;

/// `PROGRAM-STACK-ID`.
pub(super) struct Name(Text<48>);

impl Name {
    pub fn of(delivery: &Delivery) -> Self {
        let mut path = [0; libc::PATH_MAX as usize];
        let program = places::hash(Proc::find().link("exe", &mut path).unwrap_or_default().iter().copied());
        // Where a library is loaded varies, but not an address's place in its page.
        let frames =
            delivery.backtrace.get(delivery.fault).iter().map(|&address| (address as usize % sys::page_size()) as u16);
        let stack =
            places::hash(frames.flat_map(u16::to_ne_bytes).chain(delivery.fault.signal().as_bytes().iter().copied()));
        let mut name = Text::format(format_args!("{program:08x}-{stack:08x}-")).unwrap_or(Text::new());
        name.push(&[&delivery.name()]);
        Self(name)
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }
}

/// Whether the file of this name, which has been written, may stay.
pub(super) fn admits(spool: &Fd, name: &Name) -> bool {
    let Ok(folder) = Fd::open_at(spool.raw(), c".", libc::O_RDONLY) else { return true };
    let (mut total, mut quarters, mut is_alone) = (0_u64, 4, true);
    folder.each_name(|file| {
        total = total.saturating_add(room_taken(&folder, file));
        let file = file.to_bytes();
        // A file that is still being written may yet be refused itself.
        if file.ends_with(places::SPOOL_SUFFIX.as_bytes()) {
            let shares = |length| file.starts_with(&name.bytes()[..length]);
            quarters = quarters.min(4 - u64::from(shares(PROGRAM_PREFIX)) - u64::from(shares(STACK_PREFIX)));
            is_alone = false;
        }
    });
    is_alone || total <= max_size(&folder) / 4 * quarters
}

/// Counts a crash that found no room. The next command says how many there were.
pub(super) fn count_dropped(spool: &Fd) {
    let Some(name) = Text::<16>::join(&[places::SPOOL_DROPPED.as_bytes()]) else { return };
    let flags = libc::O_WRONLY | libc::O_CREAT | libc::O_APPEND | libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let _ = Fd::open_at(spool.raw(), name.c_str(), flags).and_then(|file| sys::write(file.raw(), b"\n"));
}

fn room_taken(folder: &Fd, name: &CStr) -> u64 {
    let status = sys::status_at(folder.raw(), name, libc::AT_SYMLINK_NOFOLLOW).ok();
    status.filter(|status| status.st_mode & libc::S_IFMT == libc::S_IFREG).map_or(0, |status| status.st_size as u64)
}

fn max_size(folder: &Fd) -> u64 {
    let chosen = settings::get().variable(places::MAX_SIZE_VARIABLE);
    chosen.and_then(|text| size::parse(str::from_utf8(text).ok()?)).unwrap_or_else(|| {
        // SAFETY: zeroes are a valid answer, and the kernel writes within it.
        let disk = unsafe {
            let mut disk: libc::statfs = core::mem::zeroed();
            let _ = syscall!(SYS_fstatfs, folder.raw(), &raw mut disk);
            disk
        };
        size::default(disk.f_blocks.saturating_mul(disk.f_frsize as u64))
    })
}
