//! The interpreters and tools that `tests/run` installs. A missing one fails the test.

use crate::TestCommand;
use crate::places::runtimes_folder;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Debian's Python, which is linked statically and has a separate debug file. See [`stripped_copy`].
pub const SYSTEM_PYTHON: &str = "/usr/bin/python3";

/// The names in `tests/setup/runtimes.txt`.
pub fn runtime_names() -> Vec<&'static str> {
    let names = include_str!("../setup/runtimes.txt").lines().filter_map(|line| line.split_whitespace().next());
    names.filter(|name| !name.starts_with(['#', '+'])).collect()
}

/// The folder of a runtime in `tests/setup/runtimes.txt`. Its programs are in `bin`.
#[track_caller]
pub fn runtime(name: &str) -> PathBuf {
    let prefix = runtimes_folder().join(name);
    assert!(prefix.join(".ready").exists(), "{name} is not installed in {}: run tests/run", prefix.display());
    prefix
}

/// The interpreter of a version such as `3.12` or `3.14t`.
#[track_caller]
pub fn python(version: &str) -> PathBuf {
    runtime(&format!("python{version}")).join("bin/python")
}

/// Every version that [`python`] takes.
pub fn pythons() -> Vec<&'static str> {
    versions("python")
}

/// The interpreter of a version such as `1.12`.
#[track_caller]
pub fn julia(version: &str) -> PathBuf {
    runtime(&format!("julia{version}")).join("bin/julia")
}

/// Every version that [`julia`] takes.
pub fn julias() -> Vec<&'static str> {
    versions("julia")
}

/// Python 3.12 with numpy, PyTorch, Numba, Cython, pyarrow and pytest, all from conda-forge.
#[track_caller]
pub fn science_python() -> PathBuf {
    runtime("science").join("bin/python")
}

/// The absolute path of a program on `PATH`.
#[track_caller]
pub fn tool(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let found = std::env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file());
    let Some(found) = found else { panic!("{name} is not on PATH: run tests/run") };
    found
}

/// A copy of a program in `folder` that has only its exports, and no link to a debug file.
#[track_caller]
pub fn stripped_copy(program: &Path, folder: &Path) -> PathBuf {
    let copy = folder.join(program.file_name().unwrap());
    let options = ["--strip-all", "--remove-section=.note.gnu.build-id", "--remove-section=.gnu_debuglink"];
    Command::new("objcopy").args(options).arg(program).arg(&copy).succeed();
    copy
}

fn versions(language: &str) -> Vec<&'static str> {
    runtime_names().iter().filter_map(|name| name.strip_prefix(language)).collect()
}
