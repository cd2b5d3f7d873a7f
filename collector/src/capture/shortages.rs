//! What explains a signal but is gone once the process is: a file's size, free space, the number of tasks, the sender.

use super::{Live, tasks};
use crate::files::Root;
use lastgasp_snapshot::{FaultedFile, Mapping, Snapshot};
use std::fs::{self, File, Metadata};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// How many of a process's descriptors are searched for a deleted file.
const MAX_DESCRIPTORS: usize = 4096;

pub fn measure(snapshot: &mut Snapshot, root: &Root, live: Option<&Live>) {
    let (Some(signal), Some(live)) = (snapshot.event.signal(), live) else { return };
    let facts = &mut snapshot.facts;
    if signal.number() == libc::SIGBUS {
        let mapping = signal.address().and_then(|address| snapshot.maps.at(address));
        facts.faulted_file = mapping
            .filter(|mapping| mapping.is_file() && !mapping.is_device())
            .map(|mapping| faulted_file(mapping, root, live));
    }
    if let Some((pid, _)) = signal.sender().filter(|sender| sender.0 != facts.pid) {
        let name = root.open_any(Path::new(&format!("/proc/{pid}/comm"))).filter(is_in_proc);
        facts.sender = name.and_then(|name| Some(std::io::read_to_string(name).ok()?.trim_end().to_owned()));
    }
    if signal.number() == libc::SIGABRT || facts.errno == Some(libc::EAGAIN) {
        tasks::count(facts, live);
    }
}

/// The process chooses what its root holds, and another kind of file could be endless.
fn is_in_proc(file: &File) -> bool {
    nix::sys::statfs::fstatfs(file).is_ok_and(|system| system.filesystem_type() == nix::sys::statfs::PROC_SUPER_MAGIC)
}

fn faulted_file(mapping: &Mapping, root: &Root, live: &Live) -> FaultedFile {
    let by_path = (!mapping.deleted).then(|| root.open_any(&mapping.path)?.metadata().ok()).flatten();
    let by_mapping = || {
        live.mapped_files(mapping, root)
            .filter_map(|file| file.metadata().ok())
            .find(|file| file.ino() == mapping.inode)
    };
    let file = by_path.or_else(by_mapping).or_else(|| by_descriptor(mapping, live));
    // Memory from `memfd_create` and its like is named as if it were in the root folder.
    let folder = mapping.path.parent().filter(|folder| !mapping.deleted || folder.parent().is_some());
    let disk = folder
        .and_then(|folder| nix::sys::statvfs::fstatvfs(&root.open_any(folder)?).ok())
        .filter(|disk| disk.blocks() > 0);
    FaultedFile {
        size: file.map(|file| file.len()),
        free: disk.map(|disk| disk.blocks_available().saturating_mul(disk.fragment_size())),
    }
}

/// Shared memory is often deleted as soon as it is open.
fn by_descriptor(mapping: &Mapping, live: &Live) -> Option<Metadata> {
    let descriptors = fs::read_dir(format!("/proc/self/fd/{}/fd", live.folder.as_raw_fd())).ok()?;
    let mut files = descriptors.flatten().take(MAX_DESCRIPTORS).filter_map(|entry| fs::metadata(entry.path()).ok());
    files.find(|file| file.is_file() && file.ino() == mapping.inode)
}
