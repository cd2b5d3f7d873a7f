//! dpkg's database: a `status` file, and a list of files for each package.

use super::{Builder, Database, MAX_RECORD, Packages, Root, field, relative};
use bstr::ByteSlice;
use bstr::io::BufReadExt;
use lastgasp_report::Package;
use std::io::{BufReader, Read};
use std::path::Path;

const DATABASE: Database = Database { manager: "deb", marker: "var/lib/dpkg/status", read };
/// Where packages put programs and libraries. Reading the database is slow, so no other file is looked up.
const FOLDERS: [&str; 5] = ["lib", "bin", "sbin", "opt", "games"];
/// Packages that hold nothing that is loaded, and have most of the files.
const WITHOUT_CODE: [&str; 4] = ["-dev", "-doc", "-data", "-dbgsym"];

pub fn find(packages: &Packages, path: &Path) -> Option<Package> {
    let (root, index) = path.ancestors().skip(1).find_map(|root| {
        let file = merged(relative(path, root)?);
        FOLDERS.iter().any(|folder| file.starts_with(folder.as_bytes())).then_some(())?;
        Some((root, packages.index(&DATABASE, root)?))
    })?;
    index.find(merged(relative(path, root)?))
}

/// With a merged `/usr`, a file that is listed in `/lib` is mapped from `/usr/lib`.
fn merged(path: &[u8]) -> &[u8] {
    path.strip_prefix(b"usr/").unwrap_or(path)
}

fn read(root: &Root, folder: &Path, index: &mut Builder) {
    let status = root.read(&folder.join(DATABASE.marker), MAX_RECORD).unwrap_or_default();
    let lists = folder.join("var/lib/dpkg/info");
    for stanza in status.split_str("\n\n") {
        add(root, &lists, stanza, index);
    }
}

fn add(root: &Root, lists: &Path, stanza: &[u8], index: &mut Builder) -> Option<()> {
    let name = field(stanza, "Package:").filter(|name| !WITHOUT_CODE.iter().any(|end| name.ends_with(end)))?;
    let list = match field(stanza, "Multi-Arch:") {
        Some("same") => format!("{name}:{}.list", field(stanza, "Architecture:")?),
        _ => format!("{name}.list"),
    };
    let (list, _) = root.open_at_most(&lists.join(list), MAX_RECORD)?;
    let mut add_file = index.package(name, field(stanza, "Version:")?);
    // It is read by the line, since one list may be megabytes long.
    let read = BufReader::with_capacity(64 << 10, list.take(MAX_RECORD)).for_byte_line(|line| {
        line.strip_prefix(b"/").map(merged).into_iter().for_each(&mut add_file);
        Ok(true)
    });
    read.ok()
}
