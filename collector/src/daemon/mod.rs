//! The daemon: a front that accepts connections and reads none, and a worker process for each user who crashes.

pub mod account;
mod channel;
mod front;
mod launch;
mod socket;
pub mod worker;

use crate::log::say;
pub use account::Account;
use anyhow::Context;
use lastgasp_store::Store;
use lastgasp_wire::places::SYSTEM_STORES;
use launch::Launcher;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Uid;
use sd_notify::NotifyState;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub struct Settings {
    pub socket: Option<PathBuf>,
    pub store: Option<PathBuf>,
    pub max_size: Option<u64>,
    pub idle_timeout: Duration,
    pub forward: crate::forward::Settings,
}

pub fn run(settings: Settings) -> anyhow::Result<()> {
    let signals = catch(&[Signal::SIGTERM, Signal::SIGINT, Signal::SIGCHLD])?;
    // A storm needs several descriptors for each process. The workers inherit this.
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;

    let is_root = Uid::effective().is_root();
    let (own_store, users) = match &settings.store {
        Some(path) => (Store::named(path)?, is_root.then(|| path.clone())),
        None if is_root => {
            create_public_directory(SYSTEM_STORES.as_ref())
                .with_context(|| format!("cannot create {SYSTEM_STORES}"))?;
            (Store::open(Path::new(SYSTEM_STORES).join("0"))?, Some(SYSTEM_STORES.into()))
        }
        None => (Store::writable()?, None),
    };
    let place = users.as_deref().unwrap_or(own_store.path()).to_owned();
    let listener = socket::Listener::open(settings.socket.clone())?;
    let mut front = front::Front::new(Launcher { settings, own_store: own_store.path().to_owned(), users });
    say(format_args!("listening on {}; reports go to {}", listener.path().display(), place.display()));
    let _ = sd_notify::notify(&[NotifyState::Ready]);

    let served = front.serve(listener.socket(), &signals);
    let _ = sd_notify::notify(&[NotifyState::Stopping]);
    drop(listener);
    front.stop(&signals);
    served
}

/// Makes these signals arrive through a descriptor. No other thread may exist yet.
fn catch(signals: &[Signal]) -> nix::Result<SignalFd> {
    let signals: SigSet = signals.iter().copied().collect();
    signals.thread_block()?;
    SignalFd::with_flags(&signals, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)
}

/// Every user must be able to pass through it, whatever the umask.
fn create_public_directory(path: &Path) -> std::io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(path)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}
