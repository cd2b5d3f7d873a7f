//! Reads a process's `mountinfo`.

use bstr::ByteSlice;
use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// How the types of the file systems that have a server begin.
const SERVED: [&str; 18] = [
    "9p", "afs", "autofs", "beegfs", "ceph", "cifs", "coda", "dvs", "fuse", "gfs2", "gpfs", "lustre", "nfs", "ocfs2",
    "panfs", "smb", "virtiofs", "wekafs",
];

pub struct Mount {
    /// `MAJOR:MINOR`, which is the same in every namespace.
    pub device: String,
    /// Whether each name in it is a mount point of an automounter's.
    pub mounts_on_demand: bool,
}

/// The mounts that have a server, by their mount point.
pub fn with_servers(table: &[u8]) -> HashMap<PathBuf, Mount> {
    table.lines().filter_map(parse).collect()
}

fn parse(line: &[u8]) -> Option<(PathBuf, Mount)> {
    let (mount, system) = line.split_once_str(" - ")?;
    let kind = *SERVED.iter().find(|kind| system.starts_with_str(kind))?;
    let mut fields = mount.split_str(" ");
    let (device, point) = (fields.nth(2)?.to_str().ok()?.to_owned(), fields.nth(1)?);
    // The kernel escapes these four, and the backslash must come last.
    let point = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")]
        .into_iter()
        .fold(point.to_vec(), |point, (escaped, plain)| point.replace(escaped, plain));
    let point = PathBuf::from(OsString::from_vec(point));
    let is_kernels = point.starts_with("/proc") || point.starts_with("/sys");
    (!is_kernels)
        .then(|| (point, Mount { device, mounts_on_demand: kind == "autofs" && system.contains_str("indirect") }))
}
