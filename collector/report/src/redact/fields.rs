//! What each part of a report holds, which is all that the rules of redaction go by.
//!
//! Every pattern here names every field, so a new field does not compile until it has been given a kind. One that is
//! bound to `_` is shown everywhere: it is a number, or the name of some code, type, file, package, job or machine.

use crate::{
    Access, Address, Blame, Finding, Frame, Instruction, Language, Module, Process, Region, Report, Runtime, Signal,
    System, Thread, Variable,
};
use indexmap::IndexMap;
use std::collections::BTreeMap;

/// A part of a report that can hold the process's data.
pub enum Field<'a> {
    /// A sentence of the analysis, which may quote the message, a pointer's value or a path.
    Prose(&'a mut String),
    /// What the program said, and the pieces of that which its files hold.
    Message {
        text: &'a mut Option<String>,
        fixed: &'a mut Vec<String>,
    },
    /// The arguments, and the program's name, which is a part of the first.
    Command {
        arguments: &'a mut Vec<String>,
        name: &'a mut String,
    },
    Environment(&'a mut BTreeMap<String, String>),
    ThreadName(&'a mut String),
    Source {
        language: Language,
        file: Option<&'a str>,
        text: &'a mut Option<String>,
        without_literals: &'a mut Option<String>,
    },
    /// A variable's rendering, and the same if it is a number.
    Value {
        text: &'a mut String,
        scalar: &'a mut Option<String>,
    },
    Registers {
        values: &'a mut IndexMap<String, String>,
        notes: &'a mut BTreeMap<String, String>,
    },
    /// An instruction, whose operand may be a piece of a string literal.
    Code {
        text: &'a mut String,
        bytes: &'a mut String,
    },
    /// The string that an instruction refers to.
    Constant(&'a mut Option<String>),
    /// An address that text may have overwritten.
    Pointer(&'a mut Option<Address>),
    Access(&'a mut Option<Access>),
}

type Visit<'a> = &'a mut dyn FnMut(Field);

pub fn each_field(report: &mut Report, visit: Visit) {
    let Report {
        version: _,
        partial: _,
        id: _,
        time: _,
        group: _,
        seen: _,
        process,
        signal,
        instruction,
        findings,
        blame,
        notes,
        runtimes,
        threads,
        disassembly,
        modules,
        memory_map,
        system,
    } = report;
    of_process(process, visit);
    if let Some(Signal { name: _, number: _, code: _, address, access, sender_pid: _, message, fixed_text }) = signal {
        visit(Field::Pointer(address));
        visit(Field::Access(access));
        visit(Field::Message { text: message, fixed: fixed_text });
    }
    for Instruction { address: _, bytes, text, offset: _, comment, operands } in
        instruction.iter_mut().chain(disassembly)
    {
        visit(Field::Code { text, bytes });
        visit(Field::Constant(comment));
        operands.iter_mut().for_each(|operand| visit(Field::Prose(operand)));
    }
    for Finding { kind: _, summary, evidence, advice } in findings {
        [summary, advice].into_iter().chain(evidence).for_each(|text| visit(Field::Prose(text)));
    }
    notes.iter_mut().for_each(|note| visit(Field::Prose(note)));
    threads.iter_mut().for_each(|thread| of_thread(thread, visit));

    if let Some(Blame { frame: _, package: _, user_frame: _ }) = blame {}
    for Runtime { language: _, version: _, free_threaded: _, finalizing: _, expression: _ } in runtimes {}
    for Module { path: _, build_id: _, package: _, start: _, end: _, symbols: _, problem: _ } in modules {}
    for Region { start: _, end: _, permissions: _, offset: _, path: _ } in memory_map {}
    let System { host: _, os: _, kernel: _, architecture: _, cpu: _, cpu_level: _, gpu_driver: _ } = system;
}

fn of_process(process: &mut Process, visit: Visit) {
    let Process {
        pid: _,
        executable: _,
        command_line,
        name,
        directory: _,
        uid: _,
        user: _,
        run: _,
        job: _,
        rank: _,
        container: _,
        environment,
        limits: _,
    } = process;
    visit(Field::Command { arguments: command_line, name });
    visit(Field::Environment(environment));
}

fn of_thread(thread: &mut Thread, visit: Visit) {
    let Thread { id: _, name, crashed: _, python_name, holds_gil: _, registers, register_notes, frames, incomplete } =
        thread;
    name.iter_mut().chain(python_name).for_each(|name| visit(Field::ThreadName(name)));
    visit(Field::Registers { values: registers, notes: register_notes });
    incomplete.iter_mut().for_each(|reason| visit(Field::Prose(reason)));
    frames.iter_mut().for_each(|frame| of_frame(frame, visit));
}

fn of_frame(frame: &mut Frame, visit: Visit) {
    let Frame {
        language,
        function: _,
        file,
        line: _,
        module: _,
        address,
        module_offset: _,
        inlined: _,
        plumbing: _,
        found_by: _,
        source,
        source_without_literals: without_literals,
        variables,
    } = frame;
    visit(Field::Pointer(address));
    visit(Field::Source { language: *language, file: file.as_deref(), text: source, without_literals });
    for Variable { name: _, type_name: _, value, argument: _, scalar } in variables {
        visit(Field::Value { text: value, scalar });
    }
}
