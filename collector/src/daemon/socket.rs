//! The listening socket: systemd's, or one that appears only once it listens.

use anyhow::{Context, bail};
use lastgasp_store::make_private_directory;
use lastgasp_wire::places::{FALLBACK_SOCKET, SYSTEM_SOCKET, USER_SOCKET};
use nix::unistd::Uid;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

/// A longer path does not fit in a socket's address.
const LONGEST_ADDRESS: usize = 107;

pub struct Listener {
    socket: UnixListener,
    path: PathBuf,
    /// The lock keeps a second daemon out. There is none for systemd's socket, which the daemon does not remove either.
    lock: Option<File>,
}

impl Listener {
    pub fn open(path: Option<PathBuf>) -> anyhow::Result<Self> {
        let listener = match sd_notify::listen_fds()?.next() {
            Some(descriptor) => {
                // SAFETY: the service manager passed this descriptor to this process, and nothing else here uses it.
                let socket = unsafe { UnixListener::from_raw_fd(descriptor) };
                let address = socket.local_addr().context("the socket that systemd passed is not a Unix socket")?;
                Self { path: address.as_pathname().unwrap_or("systemd's socket".as_ref()).into(), socket, lock: None }
            }
            None => {
                let path = path.map_or_else(default_path, Ok)?;
                Self::bind(&path).with_context(|| format!("cannot listen on {}", path.display()))?
            }
        };
        listener.socket.set_nonblocking(true)?;
        Ok(listener)
    }

    fn bind(path: &Path) -> anyhow::Result<Self> {
        const TAKEN: &str = "a daemon is already running there; stop it, or set LASTGASP_SOCKET to another path";
        let advised =
            |error: io::Error| anyhow::anyhow!("{error}; set LASTGASP_SOCKET to a short path that you can write");
        let beside = |suffix: &str| PathBuf::from([path.as_os_str(), suffix.as_ref()].join("".as_ref()));
        let parent = path.parent().context("it is not a file's path")?;
        let folder = super::create_public_directory(parent).and_then(|()| File::open(parent)).map_err(advised)?;
        let reachable = |path: &Path| match path.file_name() {
            Some(name) if path.as_os_str().len() > LONGEST_ADDRESS => {
                Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name)
            }
            _ => path.to_owned(),
        };
        let mut options = File::options();
        options.write(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
        let lock = options.open(beside(".lock")).map_err(advised)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!(TAKEN),
            other => other?,
        }
        match fs::symlink_metadata(path) {
            Ok(other) if !other.file_type().is_socket() => {
                bail!("it is not a socket; remove it, or set LASTGASP_SOCKET")
            }
            // systemd listens without taking the lock.
            Ok(_) if UnixStream::connect(reachable(path)).is_ok() => bail!(TAKEN),
            _ => {}
        }
        // Binding creates the file before the socket listens, so it is renamed into place, over any stale one.
        let draft = beside("~");
        if fs::symlink_metadata(&draft).is_ok_and(|stale| stale.file_type().is_socket()) {
            fs::remove_file(&draft)?;
        }
        let socket = UnixListener::bind(reachable(&draft)).map_err(advised)?;
        let mode = if Uid::effective().is_root() { 0o666 } else { 0o600 };
        fs::set_permissions(&draft, fs::Permissions::from_mode(mode))?;
        fs::rename(&draft, path)?;
        Ok(Self { socket, path: path.to_owned(), lock: Some(lock) })
    }

    pub fn socket(&self) -> &UnixListener {
        &self.socket
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if self.lock.is_some() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn default_path() -> anyhow::Result<PathBuf> {
    let me = Uid::effective();
    if me.is_root() {
        return Ok(SYSTEM_SOCKET.into());
    }
    if let Some(runtime) = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).filter(|path| path.is_absolute()) {
        return Ok(runtime.join(USER_SOCKET));
    }
    let (prefix, name) = FALLBACK_SOCKET;
    let folder = format!("{prefix}{me}");
    make_private_directory(folder.as_ref()).with_context(|| format!("cannot use {folder} for the socket"))?;
    Ok((folder + name).into())
}
