//! From a snapshot and debug files to a report.
//!
//! The analysis is a function: it has no files, network or clock but what [`Files`] gives it. Parsed files are
//! `'static`, since a worker keeps them for the next crash and exits when they have grown too many.
#![forbid(unsafe_code)]

mod calls;
mod describe;
mod diagnose;
mod fingerprint;
mod process;
mod runtimes;
mod source;
mod stack;
mod symbolize;
mod unwind;
pub mod values;
mod x86_64;

pub use arch::{FirstFault, first_fault, follows_call};
pub use fingerprint::Fingerprint;
pub use process::{Detail, Files, Module, Process};
pub use unwind::certain_backtrace;
use x86_64 as arch;

use lastgasp_report::Report;
use lastgasp_report::redact::Environment;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Builds the tables that every analysis needs, for a thread that has nothing else to do while a crash is captured.
pub fn warm_up() {
    arch::warm_up();
}

/// Opens what nearly every analysis comes to need, for a second core to do while [`analyse`] starts on the stacks.
pub fn prefetch(process: &Process) {
    process.modules.iter().for_each(|module| drop(module.package()));
    let _ = process.modules.iter().find(|module| module.is_libc()).map(Module::debug_info);
}

/// Reads all memory that [`analyse`] will need beyond stacks and what they point to, so that capture can keep it.
pub fn touch<'a>(process: &'a Process<'a>) {
    runtimes::touch(process);
    diagnose::touch(process);
}

pub fn analyse<'a>(process: &'a Process<'a>) -> Report {
    let environment =
        Environment::new(&process.snapshot.facts.environment).with_former(&process.snapshot.facts.former_environment);
    let mut report = describe::outline(process, &environment);
    let mut stacks = Vec::new();
    attempt(&mut report.notes, "stacks", || stacks = stack::native_stacks(process));
    let mut omissions = Vec::new();
    attempt(&mut report.notes, "variables", || values::add_variables(process, &mut stacks, &mut omissions));
    report.notes.append(&mut omissions);
    attempt(&mut report.notes, "registers", || arch::describe_registers(process, &mut stacks));
    runtimes::add_frames(process, &mut stacks, &mut report);
    attempt(&mut report.notes, "source lines", || source::add_lines(process, &mut stacks, &mut omissions));
    report.notes.append(&mut omissions);

    let fault = arch::Fault::of(process);
    if let Some(fault) = &fault {
        if let Some(signal) = &mut report.signal {
            signal.access = fault.access;
        }
        attempt(&mut report.notes, "disassembly", || {
            (report.instruction, report.disassembly) = arch::disassemble(process, fault)
        });
    }

    let mut notes = std::mem::take(&mut report.notes);
    let mut last_words = None;
    attempt(&mut notes, "causes", || {
        stacks.iter_mut().for_each(diagnose::mark_plumbing);
        last_words = fault.as_ref().and_then(|fault| diagnose::explain(process, &stacks, fault, &mut report));
    });
    report.notes = notes;

    report.group = Fingerprint::of(process, &report, &stacks, last_words.as_ref()).group();
    report.threads = stacks.into_iter().map(stack::Stack::into_report).collect();
    describe::add_modules(process, &mut report);
    environment.scrub(&mut report);
    report
}

/// A defect in one step costs that step's detail, not the report.
fn attempt(notes: &mut Vec<String>, what: &str, step: impl FnOnce()) {
    if catch_unwind(AssertUnwindSafe(step)).is_err() {
        notes.push(format!("Some {what} may be missing: that part of the analysis failed on this process's data."));
    }
}
