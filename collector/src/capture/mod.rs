//! Decides what to keep of a process, and takes it. Its cost is bounded, whatever the size of the heap.

mod blocks;
mod emulator;
mod environment;
mod guards;
mod host;
mod jit;
pub mod link_map;
mod live;
mod modules;
mod pointers;
mod recorder;
mod resident;
mod shortages;
mod stacks;
mod tasks;
mod threads;
mod tracer;

pub use environment::add_later_variables;
pub use host::describe_host;
pub use live::Live;
pub use modules::{map_those_in_use_first, pin_those_that_were_missing};
pub use tracer::Stopped;

use crate::files::ProcessFiles;
use crate::parallel;
use lastgasp_analysis::{Detail, Process, attempt, certain_backtrace, read_needed_memory};
use lastgasp_snapshot::{Memory, Segments, Snapshot, nul_terminated};
use recorder::Recorder;
use resident::Resident;
use std::collections::HashSet;

/// A program with no more has followed its pointers before a second thread would have started.
const FEW_MODULES: usize = 8;

/// An agent unwinds by the tables in memory, where the files may lack them, but takes up to 2 ms for it.
pub type AskForBacktrace<'a> = &'a mut dyn FnMut() -> Vec<u64>;

/// Completes an agent's account with what the process and its files show, and returns the memory to store with it.
pub fn of_crash(
    snapshot: &mut Snapshot,
    sent: Segments<'static>,
    live: Option<&Live>,
    files: &ProcessFiles,
    ask_for_backtrace: Option<AskForBacktrace>,
) -> Segments<'static> {
    snapshot.facts.former_environment = former_environment(&snapshot.facts.environment, live);
    shortages::measure(snapshot, &files.root, live);
    let lack = match live {
        Some(_) => None,
        None if snapshot.facts.not_dumpable => {
            Some("The process was not dumpable, so its memory and most registers were not read.")
        }
        None => Some("Only the memory that the process sent itself was kept, so frames and values may be missing."),
    };
    snapshot.facts.notes.extend(lack.map(str::to_owned));
    let gathered =
        gather(snapshot, live.map_or(&sent as &(dyn Memory + Sync), |live| live), live, files, ask_for_backtrace);
    sent.with(gathered)
}

fn former_environment(current: &[String], live: Option<&Live>) -> Vec<String> {
    let current: HashSet<_> = current.iter().map(String::as_str).collect();
    let mut initial = nul_terminated(&live.and_then(|live| live.contents("environ")).unwrap_or_default());
    initial.retain(|variable| !current.contains(variable.as_str()));
    initial
}

/// Finds the snapshot's modules, pins their files, and returns the memory worth keeping out of `source`.
pub fn gather(
    snapshot: &mut Snapshot,
    source: &(dyn Memory + Sync),
    live: Option<&Live>,
    files: &ProcessFiles,
    ask_for_backtrace: Option<AskForBacktrace>,
) -> Segments<'static> {
    let resident = live.and_then(|live| Resident::of(live, snapshot, &files.root));
    let source = resident.as_ref().map_or(source, |resident| resident);
    let mut notes = Vec::new();
    attempt(&mut notes, "frames", |_| emulator::restore_code(snapshot, source));
    guards::reveal(snapshot, live);
    let maps = snapshot.maps.clone();
    let memory = Recorder::new(source, &maps);
    let stacks = stacks::keep(snapshot, &memory);
    let loaded = link_map::keep(snapshot, &memory);
    let follow_pointers = pointers::prepare_search(snapshot, &maps, source, &stacks, &loaded);
    let keep_modules = || {
        attempt(&mut notes, "modules", |_| {
            modules::map_those_in_use_first(snapshot, &memory, files);
            snapshot.facts.modules = modules::find(snapshot, &memory, &loaded, live, files);
            modules::keep_what_files_lack(snapshot, &memory, &stacks);
        });
        attempt(&mut notes, "generated code", |_| jit::keep(snapshot, &memory, &stacks, files));
        if let Some(ask) = ask_for_backtrace {
            let process = Process::new(snapshot, &memory, files, Detail::Symbols);
            let certain = attempt(&mut notes, "frames", |_| certain_backtrace(&process));
            snapshot.facts.backtrace = certain.flatten().unwrap_or_else(ask);
        }
        // An embedded interpreter is found by the backtrace.
        read_needed_memory(&Process::new(snapshot, &memory, files, Detail::Symbols), &mut notes);
        snapshot.facts.notes.append(&mut notes);
    };
    let (pointed_to, ()) = if loaded.len() > FEW_MODULES {
        parallel::join(follow_pointers, keep_modules)
    } else {
        (follow_pointers(), keep_modules())
    };
    if memory.is_full() {
        snapshot.facts.notes.push("Some memory was not captured: the snapshot reached its limit.".to_owned());
    }
    memory.into_segments(pointed_to)
}
