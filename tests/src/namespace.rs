//! Mount namespaces, in which a command sees other files than the rest of the machine.

use crate::Build;
use std::ffi::OsString;
use std::path::PathBuf;

/// The words that go before a command, so that it sees the first file or folder of each pair in place of the second.
pub fn replace_files(pairs: impl IntoIterator<Item = [PathBuf; 2]>) -> Vec<OsString> {
    let program = Build::file("tests/programs/namespace/replace_files.c").compile();
    [program].into_iter().chain(pairs.into_iter().flatten()).chain(["--".into()]).map(OsString::from).collect()
}
