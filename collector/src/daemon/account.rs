//! Who a connection is from, and how root's worker becomes that user before it reads a byte.

use anyhow::Context;
use lastgasp_store::make_private_directory;
use nix::sys::prctl;
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::{Gid, Uid, User, getgrouplist, setgroups, setresgid, setresuid, setsid};
use std::ffi::CString;
use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::{fmt, io};

/// The group counts because ptrace wants both ids to match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Account {
    pub uid: Uid,
    pub gid: Gid,
}

impl Account {
    pub fn own() -> Self {
        Self { uid: Uid::effective(), gid: Gid::effective() }
    }

    /// The ids are those that the kernel recorded for the connection, as this process's user namespace sees them.
    pub fn of_peer(connection: &UnixStream) -> nix::Result<Self> {
        let peer = getsockopt(connection, PeerCredentials)?;
        Ok(Self { uid: peer.uid().into(), gid: peer.gid().into() })
    }
}

impl fmt::Display for Account {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.uid, self.gid)
    }
}

impl std::str::FromStr for Account {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (uid, gid) = text.split_once(':').context("write UID:GID")?;
        Ok(Self { uid: Uid::from_raw(uid.parse()?), gid: Gid::from_raw(gid.parse()?) })
    }
}

/// Gives the user a store, and gives up root for good.
pub fn enter(user: Account, store: &Path) -> anyhow::Result<()> {
    provide_store(user, store).with_context(|| format!("cannot create the store {}", store.display()))?;
    become_user(user).with_context(|| format!("cannot become user {}", user.uid))?;
    make_private_directory(store).with_context(|| format!("user {} cannot use the store {}", user.uid, store.display()))
}

fn provide_store(user: Account, store: &Path) -> io::Result<()> {
    // Users need to pass through the folder of stores, but not to list it. What else it holds is private by itself.
    let parent = store.parent().unwrap_or(store);
    let mode = fs::metadata(parent)?.mode();
    if mode & 0o011 != 0o011 {
        fs::set_permissions(parent, fs::Permissions::from_mode(mode | 0o011))?;
    }
    match DirBuilder::new().mode(0o700).create(store) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let folder = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_DIRECTORY).open(store)?;
    if folder.metadata()?.uid() == 0 && fs::read_dir(store)?.next().is_none() {
        fchown(&folder, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
    }
    Ok(())
}

fn become_user(Account { uid, gid }: Account) -> anyhow::Result<()> {
    let (gid, groups) = match User::from_uid(uid).ok().flatten() {
        Some(user) => {
            let groups = getgrouplist(&CString::new(user.name)?, user.gid)?;
            // A group that the user does not belong to was lent by a set-group-id program, and is not theirs to use.
            (if groups.contains(&gid) { gid } else { user.gid }, groups)
        }
        None => (gid, Vec::new()),
    };
    // This leaves root's terminal behind.
    let _ = setsid();
    setgroups(&groups)?;
    setresgid(gid, gid, gid)?;
    setresuid(uid, uid, uid)?;
    prctl::set_no_new_privs()?;
    Ok(prctl::set_dumpable(false)?)
}
