//! Opens files as a process saw them, which in a container is not as the collector does.

use super::identity::FileIdentity;
use lastgasp_mounts::{Mounts, Stalled};
use nix::errno::Errno;
use nix::fcntl::{OFlag, OpenHow, ResolveFlag, openat, openat2};
use nix::sys::stat::Mode;
use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

/// A file is opened without blocking, since its path is untrusted and may name a FIFO.
const FLAGS: OFlag = OFlag::O_RDONLY.union(OFlag::O_CLOEXEC).union(OFlag::O_NONBLOCK).union(OFlag::O_NOCTTY);
/// How often a path is looked up again after a rename or a mount, anywhere on the machine, has disturbed the look-up.
const RETRIES: usize = 64;

#[derive(Clone, Default)]
pub struct Root {
    /// The process's root folder. `None` stands for the collector's own.
    directory: Option<Arc<OwnedFd>>,
    /// The process's mounts, if they are not the collector's.
    other_mounts: Option<Arc<Mounts>>,
    /// The file systems whose files could not be opened because they had stalled.
    stalled: Arc<Mutex<BTreeSet<Stalled>>>,
    /// Keeps a container's mounts in place after its last process has died.
    _namespace: Option<Arc<File>>,
}

impl Root {
    pub fn own() -> Self {
        Self::default()
    }

    /// A root that has no files at all.
    pub fn empty() -> std::io::Result<Self> {
        Ok(Self { directory: Some(Arc::new(File::open("/dev/null")?.into())), ..Self::default() })
    }

    /// `open` opens a file of the process's `/proc/PID`.
    pub fn of_process(directory: OwnedFd, open: impl Fn(&str) -> Option<File>) -> Self {
        let is_other = place(&directory, "").is_none_or(|its| place(CWD, "/") != Some(its));
        let directory = Some(Arc::new(directory));
        let other_mounts = is_other.then(|| {
            let mut table = Vec::new();
            let _ = open("mountinfo").map(|mut file| file.read_to_end(&mut table));
            Mounts::new(&table, directory.clone()).into()
        });
        let _namespace = is_other.then(|| open("ns/mnt")).flatten().map(Arc::new);
        Self { directory, other_mounts, stalled: Arc::default(), _namespace }
    }

    /// Yields this root, and then the collector's if that is another.
    pub fn and_own(&self) -> impl Iterator<Item = Self> {
        std::iter::once(self.clone()).chain(self.other_mounts.is_some().then(Self::own))
    }

    /// Whether the path can be touched without waiting for a stalled file system.
    pub fn answers(&self, path: &Path) -> bool {
        let checked = self.other_mounts.as_ref().map_or_else(|| lastgasp_mounts::check(path), |its| its.check(path));
        checked.map_err(|stalled| self.stalled.lock().unwrap_or_else(PoisonError::into_inner).insert(stalled)).is_ok()
    }

    /// The file systems that have not answered so far.
    pub fn stalled(&self) -> BTreeSet<Stalled> {
        self.stalled.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Opens a file of any kind.
    pub fn open_any(&self, path: &Path) -> Option<File> {
        self.open_with(path, FLAGS)
    }

    /// Opens a folder, only so that names can be looked up in it.
    pub fn open_folder(&self, path: &Path) -> Option<File> {
        self.open_with(path, OFlag::O_PATH | OFlag::O_DIRECTORY | OFlag::O_CLOEXEC)
    }

    fn open_with(&self, path: &Path, flags: OFlag) -> Option<File> {
        self.answers(path).then_some(())?;
        let Some(directory) = &self.directory else { return open_at(CWD, path, flags) };
        let open = || openat2(directory, path, OpenHow::new().flags(flags).resolve(ResolveFlag::RESOLVE_IN_ROOT));
        let is_settled = |opened: &nix::Result<OwnedFd>| !matches!(opened, Err(Errno::EAGAIN));
        match std::iter::repeat_with(open).take(RETRIES).find(is_settled).unwrap_or(Err(Errno::EAGAIN)) {
            // The call is missing before Linux 5.6, and under the seccomp filters of that time. It also keeps
            // failing for as long as renames go on.
            Err(Errno::ENOSYS | Errno::EPERM | Errno::EAGAIN) => {
                open_at(directory, path.strip_prefix("/").unwrap_or(path), flags)
            }
            opened => opened.ok().map(File::from),
        }
    }

    /// Opens a regular file with contents, which rules out those in `/proc`.
    pub fn open(&self, path: &Path) -> Option<(File, FileIdentity)> {
        let is_device = path.starts_with("/dev") && !path.starts_with("/dev/shm");
        with_contents((!is_device).then(|| self.open_any(path))??)
    }

    /// Like [`Self::open`], but it refuses a file that is longer than `limit`.
    pub fn open_at_most(&self, path: &Path, limit: u64) -> Option<(File, FileIdentity)> {
        self.open(path).filter(|(_, identity)| identity.size() <= limit)
    }

    /// Reads a whole file, unless it is longer than `limit`.
    pub fn read(&self, path: &Path, limit: u64) -> Option<Vec<u8>> {
        let (file, identity) = self.open_at_most(path, limit)?;
        let mut contents = Vec::with_capacity(identity.size() as usize + 1);
        file.take(limit).read_to_end(&mut contents).ok().map(|_| contents)
    }
}

/// A folder's mount, which no two namespaces share, and its inode.
fn place(directory: impl AsFd, path: &str) -> Option<(u64, u64)> {
    let wanted = StatxFlags::MNT_ID | StatxFlags::INO;
    let found = statx(directory, path, AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC, wanted).ok()?;
    StatxFlags::from_bits_retain(found.stx_mask).contains(wanted).then_some((found.stx_mnt_id, found.stx_ino))
}

pub fn open_in(directory: impl AsFd, path: &Path) -> Option<File> {
    open_at(directory, path, FLAGS)
}

fn open_at(directory: impl AsFd, path: &Path, flags: OFlag) -> Option<File> {
    openat(directory, path, flags, Mode::empty()).ok().map(File::from)
}

pub fn with_contents(file: File) -> Option<(File, FileIdentity)> {
    let identity = FileIdentity::of(&file).filter(|identity| identity.is_regular && identity.size() > 0)?;
    Some((file, identity))
}
