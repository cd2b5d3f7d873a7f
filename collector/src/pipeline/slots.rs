//! Bounds how many crashes are worked on at once, and so the memory that a storm takes.

use crossbeam_channel::{Receiver, Sender};
use lastgasp_store::Store;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;

/// Captures and archives mostly wait, for the process or the disk.
const CAPTURES: usize = 8;
const ARCHIVES: usize = 16;
const MOST_ANALYSES: usize = 8;

pub struct Slots {
    captures: Permits,
    archives: Permits,
    /// Analyses take turns by locking files, so that one-shot collectors share the bound.
    folder: PathBuf,
    /// Each turn holds a copy, so the count of references tells how many there are.
    turns: Arc<()>,
}

/// The right to analyse one crash.
pub struct Turn {
    _lock: Option<File>,
    _counted: Arc<()>,
}

struct Permits(Sender<()>, Receiver<()>);

pub struct Permit<'a>(&'a Receiver<()>);

impl Slots {
    pub fn new(store: &Store) -> Self {
        Self {
            captures: Permits::new(CAPTURES),
            archives: Permits::new(ARCHIVES),
            folder: store.path().join("turns"),
            turns: Arc::default(),
        }
    }

    pub fn for_capture(&self) -> Permit<'_> {
        self.captures.take()
    }

    pub fn for_archive(&self) -> Permit<'_> {
        self.archives.take()
    }

    pub fn for_analysis(&self, before_waiting: impl FnOnce()) -> Turn {
        Turn { _counted: self.turns.clone(), _lock: self.lock(before_waiting) }
    }

    /// Whether this process neither analyses nor waits to.
    pub fn is_idle(&self) -> bool {
        Arc::strong_count(&self.turns) == 1
    }

    /// Returns `None` where locks do not work, which is no reason not to analyse.
    fn lock(&self, before_waiting: impl FnOnce()) -> Option<File> {
        let host = nix::unistd::gethostname().ok()?;
        let open = |slot: usize| {
            let path = self.folder.join(format!("{:08x}-{slot}", crc32fast::hash(host.as_encoded_bytes())));
            let open = || File::options().append(true).create(true).mode(0o600).open(&path);
            open().or_else(|_| lastgasp_store::make_private_directory(&self.folder).and_then(|()| open())).ok()
        };
        let free = (0..MOST_ANALYSES).map_while(open).find(|file| file.try_lock().is_ok());
        free.or_else(|| {
            before_waiting();
            open(fastrand::usize(..MOST_ANALYSES)).filter(|file| file.lock().is_ok())
        })
    }
}

impl Permits {
    fn new(count: usize) -> Self {
        let (sender, receiver) = crossbeam_channel::bounded(count);
        Self(sender, receiver)
    }

    fn take(&self) -> Permit<'_> {
        let _ = self.0.send(());
        Permit(&self.1)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let _ = self.0.recv();
    }
}
