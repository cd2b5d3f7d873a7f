//! A process that is still there, reached through the descriptors that it passed.

use crate::files::{Root, open_in};
use lastgasp_snapshot::{Mapping, Memory};
use nix::fcntl::readlinkat;
use nix::sys::statfs::{PROC_SUPER_MAGIC, fstatfs};
use nix::unistd::Pid;
use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone)]
pub struct Live {
    /// The id in the collector's PID namespace, as the kernel gave it. It is 0 if the process is outside that.
    pub(super) pid: Pid,
    /// Its `/proc/PID`.
    pub(super) folder: Arc<OwnedFd>,
    memory: Arc<File>,
}

impl Live {
    /// Returns `None` unless both are in `/proc`, since another kind of file could block a read for ever.
    pub fn new(pid: Pid, folder: OwnedFd, memory: OwnedFd) -> Option<Self> {
        let is_proc = |descriptor| fstatfs(descriptor).is_ok_and(|system| system.filesystem_type() == PROC_SUPER_MAGIC);
        (is_proc(&folder) && is_proc(&memory)).then(|| Self {
            pid,
            folder: folder.into(),
            memory: Arc::new(memory.into()),
        })
    }

    /// Opens a file of its `/proc/PID`.
    pub fn open(&self, name: &str) -> Option<File> {
        open_in(&self.folder, Path::new(name))
    }

    /// Reads a file of its `/proc/PID`.
    pub fn contents(&self, name: &str) -> Option<Vec<u8>> {
        let mut contents = Vec::with_capacity(4096);
        self.open(name)?.take(64 << 20).read_to_end(&mut contents).ok().map(|_| contents)
    }

    /// Whether its memory is gone. Until then the kernel answers a read of an unmapped address with an error.
    pub fn has_ended(&self) -> bool {
        self.memory.read_at(&mut [0], 0).is_ok_and(|length| length == 0)
    }

    /// Files that may be the mapped one, although it has been deleted.
    pub(super) fn mapped_files<'a>(
        &'a self,
        mapping: &Mapping,
        root: &'a Root,
    ) -> impl Iterator<Item = File> + use<'a> {
        let names = [format!("map_files/{:x}-{:x}", mapping.range.start, mapping.range.end), "exe".to_owned()];
        let answers = |name: &String| readlinkat(&self.folder, &**name).is_ok_and(|path| root.answers(path.as_ref()));
        names.into_iter().filter(answers).filter_map(|name| self.open(&name))
    }
}

/// `process_vm_readv` would be quicker, but it waits for pages that a stopped thread would supply by `userfaultfd`.
impl Memory for Live {
    fn read_some(&self, address: u64, buffer: &mut [u8]) -> usize {
        self.memory.read_at(buffer, address).unwrap_or(0)
    }
}
