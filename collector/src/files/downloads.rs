//! Where the downloads from debuginfod servers are kept. elfutils and gdb use the same folder.

use super::cache::cache_home;
use std::path::PathBuf;
use std::sync::LazyLock;

/// The two kinds of download. Each is also the name of the file.
pub const DEBUG_INFO: &str = "debuginfo";
pub const EXECUTABLE: &str = "executable";

pub static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let old = || {
        Some(std::env::home_dir()?.join(".debuginfod_client_cache"))
            .filter(|folder| lastgasp_mounts::check(folder).is_ok() && folder.is_dir())
    };
    let named = std::env::var_os("DEBUGINFOD_CACHE_PATH").filter(|path| !path.is_empty()).map(PathBuf::from);
    named.or_else(old).or_else(|| Some(cache_home()?.join("debuginfod_client")))
});

/// Where a download of this kind is, or would be.
pub fn path(build_id: &str, kind: &str) -> Option<PathBuf> {
    is_build_id(build_id).then_some(FOLDER.as_ref()?.join(build_id).join(kind))
}

/// A stored id is untrusted, so it is checked before it becomes part of a path or a URL.
pub fn is_build_id(id: &str) -> bool {
    (4..=128).contains(&id.len()) && id.bytes().all(|digit| digit.is_ascii_hexdigit())
}
