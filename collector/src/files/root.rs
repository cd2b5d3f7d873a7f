//! Opens files as a process saw them, which in a container is not as the collector does.

use nix::errno::Errno;
use nix::fcntl::{OFlag, OpenHow, ResolveFlag, openat, openat2};
use nix::sys::stat::Mode;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::sync::Arc;

/// Without blocking, since the path is untrusted and may name a FIFO.
const FLAGS: OFlag = OFlag::O_RDONLY.union(OFlag::O_CLOEXEC).union(OFlag::O_NONBLOCK).union(OFlag::O_NOCTTY);

#[derive(Clone, Default)]
pub struct Root {
    /// Absent for the collector's own.
    directory: Option<Arc<OwnedFd>>,
    /// Keeps a container's mounts in place after its last process has died.
    _namespace: Option<Arc<File>>,
}

impl Root {
    pub fn own() -> Self {
        Self::default()
    }

    pub fn of_process(directory: OwnedFd, namespace: Option<File>) -> Self {
        Self { directory: Some(directory.into()), _namespace: namespace.map(Arc::new) }
    }

    /// A file of any kind.
    pub fn open_any(&self, path: &Path) -> Option<File> {
        let Some(directory) = &self.directory else {
            return nix::fcntl::open(path, FLAGS, Mode::empty()).ok().map(File::from);
        };
        match openat2(directory, path, OpenHow::new().flags(FLAGS).resolve(ResolveFlag::RESOLVE_IN_ROOT)) {
            // Before Linux 5.6, and under the seccomp filters of that time.
            Err(Errno::ENOSYS | Errno::EPERM) => open_in(directory, path.strip_prefix("/").ok()?),
            opened => opened.ok().map(File::from),
        }
    }

    /// A regular file with contents, which rules out those in `/proc`.
    pub fn open(&self, path: &Path) -> Option<(File, std::fs::Metadata)> {
        let is_device = path.starts_with("/dev") && !path.starts_with("/dev/shm");
        with_contents((!is_device).then(|| self.open_any(path))??)
    }

    /// A whole file, unless it is longer than `limit`.
    pub fn read(&self, path: &Path, limit: u64) -> Option<Vec<u8>> {
        let (file, metadata) = self.open(path).filter(|(_, metadata)| metadata.len() <= limit)?;
        let mut contents = Vec::with_capacity(metadata.len() as usize + 1);
        file.take(limit).read_to_end(&mut contents).ok().map(|_| contents)
    }
}

pub fn open_in(directory: impl AsFd, path: &Path) -> Option<File> {
    openat(directory, path, FLAGS, Mode::empty()).ok().map(File::from)
}

pub fn with_contents(file: File) -> Option<(File, std::fs::Metadata)> {
    let metadata = file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() > 0)?;
    Some((file, metadata))
}
