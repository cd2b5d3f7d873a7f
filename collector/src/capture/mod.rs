//! Decides what to keep of a process, and takes it. Its cost is bounded, whatever the size of the heap.

mod blocks;
mod cpu;
mod emulator;
mod environment;
mod frozen;
mod guards;
mod host;
mod jit;
pub mod link_map;
mod live;
mod modules;
mod motion;
pub mod output;
mod pointers;
mod ptrace;
mod recorder;
mod resident;
pub mod shortages;
mod stacks;
pub mod stat;
mod stops;
pub mod survey;
mod tasks;
mod threads;
mod tracer;
pub mod usage;

pub use environment::{add_later_variables, former_variables};
pub use frozen::Frozen;
pub use host::describe_host;
pub use live::Live;
pub use modules::{map_those_in_use_first, pin_modules_missing_at_capture};
pub use motion::watch_motion;
pub use threads::registers_of;
pub use tracer::Stopped;

use crate::files::ProcessFiles;
use crate::parallel;
use lastgasp_analysis::{Detail, Process, attempt, certain_backtrace, read_needed_memory};
use lastgasp_snapshot::{Memory, Segments, Snapshot};
use recorder::Recorder;
use resident::Resident;

/// With no more modules than this, capture is over before a second thread would have started.
const FEW_MODULES: usize = 8;

/// Finds the snapshot's modules, pins their files, and returns the memory worth keeping out of `source`.
pub fn gather(
    snapshot: &mut Snapshot,
    source: &(dyn Memory + Sync),
    live: Option<&Live>,
    files: &ProcessFiles,
) -> Segments<'static> {
    let resident = live.and_then(|live| Resident::of(live, snapshot, &files.root));
    let source = resident.as_ref().map_or(source, |resident| resident);
    let mut notes = Vec::new();
    attempt(&mut notes, "frames", |_| emulator::restore_code(snapshot, source));
    guards::reveal(snapshot, live);
    snapshot.find_thread_descriptors(source);
    let maps = snapshot.maps.clone();
    let memory = Recorder::new(source, &maps);
    let stacks = stacks::keep(snapshot, &memory);
    let loaded = link_map::keep(snapshot, &memory);
    let follow_pointers = pointers::prepare_search(snapshot, &maps, source, &stacks, &loaded);
    let mut keep_modules = || {
        attempt(&mut notes, "modules", |_| {
            modules::map_those_in_use_first(snapshot, &memory, files);
            snapshot.facts.modules = modules::find(snapshot, &memory, &loaded, live, files);
            modules::keep_what_files_lack(snapshot, &memory, &stacks);
        });
        let of_tasks = attempt(&mut notes, "tasks", |_| stacks::keep_tasks(snapshot, &memory, files, live.is_some()));
        let all_stacks: Vec<_> = stacks.iter().chain(of_tasks.iter().flatten()).collect();
        attempt(&mut notes, "generated code", |_| jit::keep(snapshot, &memory, &all_stacks, files));
        // An embedded interpreter is found by the backtrace, which stays empty if it cannot be had for certain.
        if live.is_some() && snapshot.facts.backtrace.is_empty() {
            let process = Process::new(snapshot, &memory, files, Detail::Symbols);
            let certain = attempt(&mut notes, "frames", |_| certain_backtrace(&process));
            snapshot.facts.backtrace = certain.flatten().unwrap_or_default();
        }
        if snapshot.facts.output.is_empty() {
            let process = Process::new(snapshot, &memory, files, Detail::Symbols);
            snapshot.facts.output = attempt(&mut notes, "last lines", |_| output::find(&process)).unwrap_or_default();
        }
        snapshot.facts.heap = read_needed_memory(&Process::new(snapshot, &memory, files, Detail::Symbols), &mut notes);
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
