//! The systems that an example runs on.

use crate::namespace::replace_files;
use crate::places::{profile_folder, runtimes_folder};
use crate::{Glibc, repository, test_cache};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::lchown;
use std::path::Path;

/// What login and compute nodes commonly set. The 256 GiB of address space are a soft limit, since examples set their own.
const CLUSTER_LIMITS: &str = "prlimit --nproc=4096 --nofile=1024 --core=0 --stack=unlimited --as=274877906944:";

/// An id that no account has. The limit on threads counts all of a user's, so no other test has it either.
const USER: u32 = 61_235;

#[derive(Clone, Copy, PartialEq)]
pub enum System {
    /// This machine, as whoever runs the tests.
    Host,
    /// This machine, as an ordinary user with a cluster's limits.
    Cluster,
    Glibc(Glibc),
}

impl System {
    pub const OTHERS: [Self; 3] = [Self::Cluster, Self::Glibc(Glibc::Old), Self::Glibc(Glibc::New)];

    pub fn name(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Cluster => "cluster",
            Self::Glibc(Glibc::Old) => "glibc-old",
            Self::Glibc(Glibc::New) => "glibc-new",
        }
    }
}

/// Gives `folder` to an ordinary user. The result goes before a command, to run it as them with a cluster's limits.
pub fn as_cluster_user(folder: &Path) -> Vec<OsString> {
    let limits = CLUSTER_LIMITS.split(' ').map(OsString::from);
    if !nix::unistd::geteuid().is_root() {
        return limits.collect();
    }
    let own = test_cache("cluster-user");
    let files = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    for path in files.chain([own.clone()]) {
        lchown(path, Some(USER), Some(USER)).unwrap();
    }

    // Root's home is closed to the user, who instead sees a folder with only those parts of it that the tests need.
    let (home, open_home) = (std::env::home_dir().unwrap(), test_cache("open-home"));
    let mut pairs = Vec::new();
    for needed in [runtimes_folder(), repository().to_owned(), profile_folder()] {
        if let Ok(place) = needed.strip_prefix(&home).map(|inside| open_home.join(inside)) {
            fs::create_dir_all(&place).unwrap();
            pairs.push([needed, place]);
        }
    }
    pairs.push([open_home, home]);

    let mut words = replace_files(pairs);
    words.extend(limits);
    let become_user = format!("setpriv --reuid={USER} --regid={USER} --clear-groups env");
    words.extend(become_user.split(' ').map(OsString::from));
    words.extend(["XDG_CACHE_HOME", "XDG_DATA_HOME"].map(|name| format!("{name}={}", own.display()).into()));
    words
}
