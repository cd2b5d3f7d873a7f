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
mod shareable;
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
    // The analysis notes a failure itself, if it comes to need the same.
    attempt(&mut Vec::new(), "files", || {
        process.modules.iter().for_each(|module| drop(module.package()));
        let _ = process.modules.iter().find(|module| module.is_libc()).map(Module::debug_info);
    });
}

/// Reads all memory that [`analyse`] will need beyond stacks and what they point to, so that capture can keep it.
pub fn touch<'a>(process: &'a Process<'a>, notes: &mut Vec<String>) {
    runtimes::touch(process, notes);
    attempt(notes, "evidence", || diagnose::touch(process));
}

/// The report, and what its group's name was made of.
pub fn analyse<'a>(process: &'a Process<'a>) -> (Report, Fingerprint) {
    let environment =
        Environment::new(&process.snapshot.facts.environment).with_former(&process.snapshot.facts.former_environment);
    let mut report = describe::outline(process, &environment);
    let mut notes = Vec::new();
    let mut stacks = attempt(&mut notes, "stacks", || stack::native_stacks(process)).unwrap_or_default();
    attempt(&mut notes, "variables", || values::add_variables(process, &mut stacks, &mut report.notes));
    attempt(&mut notes, "registers", || arch::describe_registers(process, &mut stacks));
    runtimes::add_frames(process, &mut stacks, &mut report);
    attempt(&mut notes, "source lines", || source::add_lines(process, &mut stacks, &mut report.notes));

    let fault = attempt(&mut notes, "details of the fault", || arch::Fault::of(process)).flatten();
    if let Some(fault) = &fault {
        if let Some(signal) = &mut report.signal {
            signal.access = fault.access;
        }
        attempt(&mut notes, "disassembly", || {
            (report.instruction, report.disassembly) = arch::disassemble(process, fault)
        });
    }

    let last_words = attempt(&mut notes, "causes", || {
        stacks.iter_mut().for_each(diagnose::mark_plumbing);
        diagnose::explain(process, &stacks, fault.as_ref()?, &mut report)
    });
    let last_words = last_words.flatten();
    let fingerprint = attempt(&mut notes, "links to other crashes", || {
        Fingerprint::of(process, &report, &stacks, last_words.as_ref())
    })
    .unwrap_or_else(|| Fingerprint::of(process, &report, &[], None));
    report.group = fingerprint.group();
    report.threads = stacks.into_iter().map(stack::Stack::into_report).collect();
    attempt(&mut notes, "modules", || describe::add_modules(process, &mut report));
    report.notes.append(&mut notes);
    shareable::finish(process, &environment, &mut report);
    (report, fingerprint)
}

/// Runs one step of the analysis. A defect in it costs that step's detail, not the report, and leaves a note.
pub fn attempt<T>(notes: &mut Vec<String>, what: &str, step: impl FnOnce() -> T) -> Option<T> {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        // Only a debug build lets a test make a step fail.
        debug_assert!(std::env::var("LASTGASP_FAIL_STEP").as_deref() != Ok(what), "a test asked for this");
        step()
    }));
    if outcome.is_err() {
        let note = format!("Some {what} may be missing: that part of the analysis failed on this process's data.");
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    outcome.ok()
}
