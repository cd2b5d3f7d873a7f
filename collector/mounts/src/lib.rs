//! Tells whether a path is on a stalled file system, without waiting for it.
//!
//! A thread that touches one, such as a home whose NFS server is down, waits until it recovers, and may not even be
//! killable. So a file system that has a server is tried by a child process first. Other paths cost nothing.

mod descriptors;
mod probe;
mod table;

pub use descriptors::{locked_files, open_streams};

use nix::fcntl::{AT_FDCWD, readlinkat};
use std::collections::HashMap;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use table::Mount;

/// How long the table of mounts, and a file system's answer, are believed.
const FRESH: Duration = Duration::from_secs(1);
/// The kernel follows no more links in one path.
const MOST_LINKS: u32 = 40;

/// Holds the mount point.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[error("the file system at {} does not answer", .0.display())]
pub struct Stalled(PathBuf);

impl From<Stalled> for io::Error {
    fn from(stalled: Stalled) -> Self {
        Self::new(io::ErrorKind::TimedOut, stalled)
    }
}

/// The file systems with a server that one process sees.
pub struct Mounts {
    /// Absent for this process's own.
    root: Option<Arc<OwnedFd>>,
    by_point: HashMap<PathBuf, Mount>,
    /// Where the folders that have been checked lead.
    folders: Mutex<HashMap<PathBuf, PathBuf>>,
}

/// Checks a path of this process's.
pub fn check(path: &Path) -> Result<(), Stalled> {
    static OWN: Mutex<Option<(Instant, Arc<Mounts>)>> = Mutex::new(None);
    let read = || Mounts::new(&std::fs::read("/proc/self/mountinfo").unwrap_or_default(), None);
    let mut own = lock(&OWN);
    own.take_if(|(time, _)| time.elapsed() > FRESH);
    let mounts = Arc::clone(&own.get_or_insert_with(|| (Instant::now(), read().into())).1);
    drop(own);
    mounts.check(path)
}

impl Mounts {
    /// `table` is the `mountinfo` of the process whose root folder is `root`.
    pub fn new(table: &[u8], root: Option<Arc<OwnedFd>>) -> Self {
        Self { root, by_point: table::with_servers(table), folders: Mutex::default() }
    }

    /// Fails if opening the path would cross a stalled file system, by way of any link.
    pub fn check(&self, path: &Path) -> Result<(), Stalled> {
        if self.by_point.is_empty() {
            return Ok(());
        }
        let start = if self.root.is_none() && path.is_relative() { std::env::current_dir().ok() } else { None };
        self.resolve(&start.unwrap_or_else(|| "/".into()).join(path), &mut { MOST_LINKS }).map(drop)
    }

    /// Follows an absolute path a name at a time, and checks each mount before it looks inside.
    fn resolve(&self, path: &Path, links_left: &mut u32) -> Result<PathBuf, Stalled> {
        let known =
            path.ancestors().find_map(|folder| Some((lock(&self.folders).get(folder)?.clone(), folder.iter().count())));
        let (mut reached, skipped) = known.unwrap_or(("/".into(), 1));
        let mut named: PathBuf = path.components().take(skipped).collect();
        for name in path.components().skip(skipped) {
            lock(&self.folders).insert(named.clone(), reached.clone());
            named.push(name);
            if name == Component::ParentDir {
                reached.pop();
                continue;
            }
            let next = reached.join(name);
            let (root, relative) = self.in_root(&next);
            // Looking a name up in an automounter's folder mounts it.
            let mount = self.by_point.get(&next).filter(|mount| !mount.mounts_on_demand);
            let mount = mount.or_else(|| self.by_point.get(&reached).filter(|mount| mount.mounts_on_demand));
            if mount.is_some_and(|mount| !probe::answers(&mount.device, root, relative)) {
                return Err(Stalled(next));
            }
            reached = match readlinkat(root, relative) {
                Ok(target) if *links_left > 0 => {
                    *links_left -= 1;
                    self.resolve(&reached.join(target), links_left)?
                }
                Ok(_) | Err(nix::Error::EINVAL) => next,
                // Opening it would get no further either.
                Err(_) => return Ok(next),
            };
        }
        Ok(reached)
    }

    fn in_root<'a>(&'a self, path: &'a Path) -> (BorrowedFd<'a>, &'a Path) {
        self.root.as_ref().map_or((AT_FDCWD, path), |root| (root.as_fd(), path.strip_prefix("/").unwrap_or(path)))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
