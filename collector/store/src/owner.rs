//! Root works in another user's store with that user's rights, so that no link in it leads anywhere new.

use nix::unistd::{Gid, Uid, User, setfsgid, setfsuid};
use std::io::{self, ErrorKind};

/// The user whose store it is, when that is not the user who runs this process.
#[derive(Clone, Debug)]
pub struct Owner {
    pub uid: Uid,
    pub gid: Gid,
    pub name: Option<String>,
}

impl Owner {
    pub(crate) fn new(uid: u32, gid: u32) -> Self {
        let uid = Uid::from_raw(uid);
        Self { uid, gid: Gid::from_raw(gid), name: User::from_uid(uid).ok().flatten().map(|user| user.name) }
    }

    /// Until the result is dropped, this thread opens and creates files as the owner, without root's file capabilities.
    pub(crate) fn impersonate(&self) -> io::Result<Impersonation> {
        let before = Impersonation { gid: setfsgid(self.gid), uid: setfsuid(self.uid) };
        // The call cannot report a failure; a second one returns what the first left.
        if setfsuid(self.uid) == self.uid { Ok(before) } else { Err(ErrorKind::PermissionDenied.into()) }
    }
}

pub(crate) struct Impersonation {
    uid: Uid,
    gid: Gid,
}

impl Drop for Impersonation {
    fn drop(&mut self) {
        setfsuid(self.uid);
        setfsgid(self.gid);
    }
}
