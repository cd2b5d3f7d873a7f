//! Julia's frames: compiled ones are native frames renamed, and interpreted ones are read from the stack.

mod compiled;
mod interpreted;
mod keywords;
mod lines;
mod objects;
mod plumbing;
mod sources;
mod top_level;

use crate::arch;
use crate::process::{Module, Process};
use crate::stack::Stack;
use crate::unwind::{MachineFrame, Unwinder};
use lastgasp_report::{Language, Runtime};
use lastgasp_snapshot::Memory;
use lines::Lines;

/// The runtime library in a process.
struct Julia<'a> {
    process: &'a Process<'a>,
    library: &'a Module<'a>,
    version: Option<String>,
    lines: Option<Lines>,
}

impl<'a> Julia<'a> {
    fn find(process: &'a Process<'a>) -> Option<Self> {
        let library = process.modules.iter().find(|module| module.name().starts_with("libjulia-internal"))?;
        let version = library.export("ijl_ver_string").and_then(|function| {
            String::from_utf8(process.c_string(arch::first_address_taken(process, function.range)?, 64)?).ok()
        });
        Some(Self { process, library, lines: version.as_deref().and_then(Lines::of), version })
    }

    /// The symbol of the runtime's function that a frame is in, without the `i` that the exported ones start with.
    fn function_at(&self, frame: &MachineFrame) -> Option<&'static str> {
        let address = Some(frame.code_address()).filter(|address| self.library.facts.range.contains(address))?;
        let name = str::from_utf8(self.library.symbol_at(address)?.name).ok()?;
        Some(name.strip_prefix('i').unwrap_or(name))
    }
}

pub fn touch<'a>(process: &'a Process<'a>) {
    let Some(julia) = Julia::find(process) else { return };
    top_level::start(&julia);
    let mut unwinder = Unwinder::new(process);
    for frame in process.snapshot.threads.iter().flat_map(|thread| unwinder.unwind(&thread.registers).0) {
        interpreted::calls(&julia, &frame);
    }
}

pub fn add_frames<'a>(process: &'a Process<'a>, stacks: &mut [Stack<'a>], notes: &mut Vec<String>) -> Option<Runtime> {
    let julia = Julia::find(process)?;
    if julia.lines.is_none() {
        let version = julia.version.as_deref().unwrap_or("unknown");
        notes
            .push(format!("Interpreted Julia frames are missing: this version of Julia ({version}) is not supported."));
    }
    for stack in stacks.iter_mut() {
        end_at_task_start(stack);
        interpreted::insert(&julia, &mut stack.frames);
        compiled::rename(&mut stack.frames);
        keywords::merge(&mut stack.frames);
    }
    let start = top_level::start(&julia);
    top_level::complete(&julia, stacks, start.as_ref());
    stacks.iter_mut().for_each(|stack| plumbing::mark(&mut stack.frames));
    sources::resolve(&julia, stacks);
    // No stack has it while the main task waits for another.
    let expression = start.and_then(|start| Some(format!("{}:{}", start.file?, start.line?)));
    Some(Runtime { language: Language::Julia, version: julia.version, expression, ..Runtime::default() })
}

/// A task is entered by a jump, so what looks like the caller of its first function is not.
fn end_at_task_start(stack: &mut Stack) {
    let is_start = |frame| plumbing::is_in_runtime(frame) && frame.shown.function.as_deref() == Some("start_task");
    if let Some(start) = stack.frames.iter().position(is_start) {
        stack.frames.truncate(start + 1);
        stack.shown.incomplete = None;
    }
}
