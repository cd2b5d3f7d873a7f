//! Finds the environment variables that a process has set or unset since it started.

use super::Live;
use crate::files::ProcessFiles;
use bstr::ByteSlice;
use lastgasp_analysis::{Detail, Process};
use lastgasp_snapshot::{Memory, Snapshot, nul_terminated};
use std::collections::HashSet;

const MAX_VARIABLES: u64 = 1 << 14;
const MAX_VARIABLE_SIZE: usize = 128 << 10;

/// The variables that the process started with and has changed or unset since.
pub fn former_variables(current: &[String], live: Option<&Live>) -> Vec<String> {
    let current: HashSet<_> = current.iter().map(String::as_str).collect();
    let mut initial = nul_terminated(&live.and_then(|live| live.contents("environ")).unwrap_or_default());
    initial.retain(|variable| !current.contains(variable.as_str()));
    initial
}

/// Adds what the program has set since it started, whose values must be kept out of the report just the same.
pub fn add_later_variables(snapshot: &mut Snapshot, memory: &dyn Memory, files: &ProcessFiles) {
    let process = Process::new(snapshot, memory, files, Detail::Symbols);
    // An executable that uses `environ` has the copy that counts, and libc's stays null.
    let array = process
        .modules
        .iter()
        .find_map(|module| memory.word(module.export("__environ")?.range.start).filter(|&array| array != 0));
    let entries =
        (0..MAX_VARIABLES).map_while(|index| memory.word(array?.checked_add(8 * index)?).filter(|&entry| entry != 0));
    let current: Vec<_> = entries.filter_map(|entry| memory.c_string(entry, MAX_VARIABLE_SIZE)).collect();
    let known: HashSet<_> = snapshot.facts.environment.iter().cloned().collect();
    snapshot
        .facts
        .environment
        .extend(current.iter().map(|entry| entry.to_str_lossy().into_owned()).filter(|entry| !known.contains(entry)));
}
