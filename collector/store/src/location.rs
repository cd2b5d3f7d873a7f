//! Where a user's stores are.

use crate::error::At;
use crate::store::answers;
use crate::{Error, Result, Store, files};
use lastgasp_wire::places::{
    DEFAULT_STATE_HOME, FALLBACK_STORES, STORE_VARIABLE, SYSTEM_STORES, USER_STORE, store_tag,
};
use nix::unistd::Uid;
use std::collections::BTreeSet;
use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

/// The store that `LASTGASP_STORE` names.
pub fn explicit_store() -> Option<PathBuf> {
    std::env::var_os(STORE_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from)
}

impl Store {
    /// The store for this user's new reports. One that `LASTGASP_STORE` names is used or is an error.
    pub fn writable() -> Result<Self> {
        explicit_store().map_or_else(open_usual, Self::named)
    }

    /// The store for a new crash. If the usual store fails, returns a fallback store together with that error.
    pub fn writable_or_stand_in() -> Result<(Self, Option<Error>)> {
        Self::writable().map(|store| (store, None)).or_else(|error| {
            let stand_in = fallback_stores(explicit_store().as_deref()).find_map(|path| open_private(&path).ok());
            match stand_in.or_else(|| open_usual().ok()) {
                Some(store) => Ok((store, Some(error))),
                None => Err(error),
            }
        })
    }

    /// The store that `LASTGASP_STORE=path` means for this user.
    pub fn named(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        answers(path)?;
        if is_shared(path) { open_private(&beneath(path)) } else { Self::open(path) }
    }

    /// The users' stores in a system daemon's folder. One that cannot be opened does not keep root from the others.
    pub fn all_beneath(parent: &Path) -> Vec<Self> {
        let names = files::stems(parent, "").unwrap_or_default();
        let uids: BTreeSet<u32> = names.iter().filter_map(|name| name.parse().ok()).collect();
        let paths = uids.into_iter().map(|uid| (parent.join(uid.to_string()), Uid::from_raw(uid)));
        paths.filter(|(path, uid)| is_directory_of(path, *uid)).flat_map(|(path, _)| Self::existing(path)).collect()
    }
}

fn open_private(path: &Path) -> Result<Store> {
    answers(path)?;
    make_private_directory(path).at("create the store", path)?;
    Store::open(path)
}

fn open_usual() -> Result<Store> {
    let mut store = home_store()?.map(Store::open);
    for path in fallback_stores(None) {
        if matches!(store, Some(Ok(_))) {
            break;
        }
        let fallback = open_private(&path);
        if fallback.is_ok() || store.is_none() {
            store = Some(fallback);
        }
    }
    store.expect("there are fallback stores")
}

/// Every store that this user may read, their own first, and why each that is stalled was left out.
pub(crate) fn readable() -> Result<(Vec<Store>, Vec<Error>)> {
    let explicit = explicit_store();
    let mut stalled = Vec::new();
    let fallbacks = fallback_stores(explicit.as_deref())
        .filter(|path| answers(path).map_err(|error| stalled.push(error)).is_ok())
        .filter(|path| is_private_directory(path, Uid::effective()));
    let mut stores = fallbacks.map(Store::existing).collect::<Result<Vec<_>>>()?;
    let usual = explicit.as_deref().map_or_else(home_store, |path| {
        answers(path)?;
        Ok((!is_shared(path) && path.try_exists().at("open the store", path)?).then(|| path.to_owned()))
    });
    let usual = usual.map(|path| path.filter(|path| explicit.is_some() || path.is_dir()));
    match usual.and_then(|path| path.map(Store::existing).transpose()) {
        Err(error @ Error::Stalled { .. }) => stalled.push(error),
        // This same error is what sent the crashes to a fallback store.
        Err(Error::File { .. }) if !stores.is_empty() => {}
        usual => drop(stores.splice(..0, usual?)),
    }
    let parent = explicit.as_deref().unwrap_or(SYSTEM_STORES.as_ref());
    if let Err(error) = answers(parent) {
        stalled.extend(explicit.is_none().then_some(error));
    } else if Uid::effective().is_root() {
        stores.extend(Store::all_beneath(parent));
    } else if is_directory_of(&beneath(parent), Uid::effective()) {
        stores.push(Store::existing(beneath(parent))?);
    }
    // Every store is stalled, so an empty list would wrongly say that nothing is stored.
    if stores.is_empty() && !stalled.is_empty() {
        return Err(stalled.remove(0));
    }
    // On some systems /var/tmp is /tmp.
    let mut known = BTreeSet::new();
    stores.retain(|store| fs::metadata(store.path()).is_ok_and(|it| known.insert((it.dev(), it.ino()))));
    Ok((stores, stalled))
}

/// A directory that belongs to somebody else, as a system daemon's does, holds a store for each user.
fn is_shared(path: &Path) -> bool {
    let me = Uid::effective();
    !me.is_root() && fs::metadata(path).is_ok_and(|metadata| metadata.uid() != me.as_raw())
}

fn beneath(parent: &Path) -> PathBuf {
    parent.join(Uid::effective().to_string())
}

/// The folder that an XDG variable names, or else its default under `HOME`. Unlike the `dirs` crate, and like the
/// agent, it never asks the user database.
pub fn xdg_home(variable: &str, default: &str) -> Option<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    absolute(variable).or_else(|| Some(absolute("HOME")?.join(default)))
}

fn home_store() -> Result<Option<PathBuf>> {
    let Some(path) = xdg_home("XDG_STATE_HOME", DEFAULT_STATE_HOME).map(|state| state.join(USER_STORE)) else {
        return Ok(None);
    };
    answers(&path)?;
    // Under `sudo -E`, HOME is another user's, who must not get root's memory.
    let owner = path.ancestors().find_map(|path| fs::metadata(path).ok()).map(|nearest| nearest.uid());
    let is_mine = owner == Some(Uid::effective().as_raw()) || owner == Some(0) && !path.exists();
    Ok(is_mine.then_some(path))
}

/// The stores that stand in for the named one, or for the one in the home.
fn fallback_stores(named: Option<&Path>) -> impl Iterator<Item = PathBuf> + use<> {
    let named = named.and_then(|path| std::path::absolute(path).ok());
    let tag = named.map_or_else(String::new, |path| format!("-{:x}", store_tag(path.as_os_str().as_encoded_bytes())));
    FALLBACK_STORES.iter().map(move |prefix| format!("{prefix}{}{tag}", Uid::effective()).into())
}

/// Makes a directory where others can write too, or checks that the one there is this user's alone.
pub fn make_private_directory(path: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(path) {
        _ if is_private_directory(path, Uid::effective()) => Ok(()),
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Err(io::Error::new(ErrorKind::PermissionDenied, "it is not a directory of yours with mode 0700")),
    }
}

fn is_directory_of(path: &Path, owner: Uid) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir() && metadata.uid() == owner.as_raw())
}

fn is_private_directory(path: &Path, owner: Uid) -> bool {
    is_directory_of(path, owner) && fs::symlink_metadata(path).is_ok_and(|metadata| metadata.mode() & 0o777 == 0o700)
}
