//! Finds the libraries whose file system has stalled. Reading a page of one that is not in memory yet, as unwinding
//! does, would hold the crashed thread until the file system recovers.

use super::helper;
use crate::proc::{Mapping, Proc};
use crate::sys::{self, Deadline, Fd};
use crate::text::{Text, file_name};
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use core::time::Duration;

const TIME: Duration = Duration::from_secs(1);
/// How long a file system that did not answer is left alone.
const TIME_LEFT_ALONE: Duration = Duration::from_secs(10);
const MOST_DEVICES: usize = 8;

/// The first stalled device, and until when it counts as that. Only the reporting thread uses them.
static DEVICE: AtomicU64 = AtomicU64::new(0);
static UNTIL: AtomicU64 = AtomicU64::new(0);

/// Asks each file system that the process has code from whether it answers, unless it is the root's, without which nothing runs.
pub fn exists(proc: &Proc) -> bool {
    let now = sys::clock(libc::CLOCK_MONOTONIC);
    let is_found = || now.as_secs() < UNTIL.load(Relaxed);
    let root = Fd::open(c"/", libc::O_PATH).and_then(|root| sys::known_status(root.raw()));
    let (mut asked, mut count) = ([root.map_or(0, |root| root.st_dev); MOST_DEVICES], 1);
    proc.each_mapping(|mapping| {
        let is_code = mapping.permissions.contains(&b'x') && mapping.path.starts_with(b"/");
        if is_code && count < MOST_DEVICES && !asked.contains(&mapping.device) && !is_found() {
            (asked[count], count) = (mapping.device, count + 1);
            if !answers(mapping.path, now) {
                DEVICE.store(mapping.device, Relaxed);
                UNTIL.store((now + TIME_LEFT_ALONE).as_secs(), Relaxed);
            }
        }
    });
    is_found()
}

/// Whether the mapping is on the file system that [`exists`] has found.
pub fn holds(mapping: &Mapping) -> bool {
    mapping.device == DEVICE.load(Relaxed)
}

fn answers(file: &[u8], now: Duration) -> bool {
    // No cache knows this name, so the question reaches the server.
    let name = Text::<32>::format(format_args!(".lastgasp-{:x}", now.as_nanos())).unwrap_or(Text::new());
    let folder = &file[..file.len() - file_name(file).len()];
    let path = Text::<600>::join(&[folder, name.bytes()]).unwrap_or(Text::new());
    helper::ask(Deadline::after(TIME), || Fd::open(path.c_str(), libc::O_PATH).is_ok().into()).is_some()
}
