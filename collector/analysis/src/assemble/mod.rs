//! Builds the report from what the other steps found. No step reads a report.

mod outline;
mod registers;
mod shareable;

use crate::arch::Fault;
use crate::attempt::attempt;
use crate::diagnose::Diagnosis;
use crate::evidence::Runtimes;
use crate::last_words::LastWords;
use crate::output;
use crate::process::Process;
use crate::trace::{ClassifiedFrame, ClassifiedTrace};
use lastgasp_report::redact::Environment;
use lastgasp_report::{self as report, Report};

pub struct Parts<'a> {
    pub process: &'a Process<'a>,
    pub runtimes: &'a Runtimes<'a>,
    pub traces: Vec<ClassifiedTrace<'a>>,
    pub fault: Option<Fault>,
    pub diagnosis: Diagnosis,
    pub group: String,
}

pub fn report(Parts { process, runtimes, traces, fault, diagnosis, group }: Parts, mut notes: Vec<String>) -> Report {
    let facts = &process.snapshot.facts;
    let environment = Environment::new(&facts.environment).with_former(&facts.former_environment);
    let outline = outline::of(process, &environment);
    let (threads, recorded): (Vec<_>, Vec<_>) = traces.into_iter().partition(|trace| trace.is_thread());
    let mut threads: Vec<_> = threads.into_iter().map(|trace| thread(process, runtimes, trace)).collect();
    // The threads come first among the traces.
    threads.iter_mut().enumerate().for_each(|(index, it)| it.wait = diagnosis.hang.waits.get(&index).cloned());
    let waits = (threads.len()..).map(|index| diagnosis.hang.waits.get(&index).cloned());
    let traces = recorded.into_iter().zip(waits).filter_map(|(it, wait)| recorded_trace(process, runtimes, it, wait));
    let traces = traces.collect();
    attempt(&mut notes, "registers", |_| registers::describe(process, &mut threads));
    let code = attempt(&mut notes, "disassembly", |_| Some(process.arch().disassemble(process, fault.as_ref()?)));
    let (instruction, disassembly) = code.flatten().unwrap_or_default();
    // This comes after all that opens files, since it tells which ones were used.
    let modules = attempt(&mut notes, "modules", |notes| outline::modules(process, notes)).unwrap_or_default();
    let (access, message) = (
        fault.and_then(|fault| fault.access),
        diagnosis.last_words.as_ref().and_then(LastWords::message).map(report::Message),
    );
    let last_lines = |_: &mut _| output::last_lines(process, runtimes.iter().flat_map(|runtime| runtime.unflushed()));
    let output = attempt(&mut notes, "last lines", last_lines).unwrap_or_default().into();
    let mut report = Report {
        group,
        exit_message: message.clone().filter(|_| outline.signal.is_none()),
        signal: outline.signal.map(|signal| report::Signal { access, message, ..signal }),
        instruction,
        findings: diagnosis.findings,
        blame: diagnosis.blame.map(|blame| report::Blame {
            trace: blame.trace,
            frame: blame.frame,
            package: blame.package,
            user_frame: blame.user_frame,
        }),
        failure_note: diagnosis.hang.failure.clone().map(Into::into),
        notes: outline
            .notes
            .into_iter()
            .chain(notes.into_iter().chain(diagnosis.hang.failure).map(Into::into))
            .collect(),
        runtimes: runtimes.iter().filter_map(|runtime| runtime.describe()).collect(),
        output,
        threads,
        traces,
        disassembly,
        modules,
        ..outline
    };
    shareable::finish(process, &environment, &mut report);
    report
}

fn thread(process: &Process, runtimes: &Runtimes, trace: ClassifiedTrace) -> report::Thread {
    let facts = &process.snapshot.facts;
    let registers = trace.thread().into_iter().flat_map(|thread| thread.registers.named());
    let registers = registers.filter(|&(_, value)| value != 0 || !facts.not_dumpable);
    let mut thread = report::Thread {
        id: trace.thread_id,
        name: facts.thread_names.get(&trace.thread_id).map(Into::into),
        crashed: trace.is_crashed(),
        registers: report::RegisterTexts {
            values: registers.map(|(name, value)| (name.to_owned(), format!("{value:#x}"))).collect(),
            ..Default::default()
        },
        incomplete: trace.incomplete.map(Into::into),
        frames: trace.frames.into_iter().map(|it| frame(process, it)).collect(),
        ..report::Thread::default()
    };
    runtimes.iter().for_each(|runtime| runtime.describe_thread(&mut thread));
    thread
}

fn recorded_trace(
    process: &Process,
    runtimes: &Runtimes,
    trace: ClassifiedTrace,
    wait: Option<report::Wait>,
) -> Option<report::Trace> {
    let mut name = None;
    let role = match trace.role {
        crate::trace::Role::Allocated => report::Role::Allocated,
        crate::trace::Role::Freed => report::Role::Freed,
        crate::trace::Role::Task(address) => {
            name = runtimes.iter().find_map(|runtime| runtime.name_of_task(address));
            report::Role::Task
        }
        _ => return None,
    };
    Some(report::Trace {
        name: name.map(|name| report::text::upper_first(&name).into()),
        wait,
        role,
        thread: trace.thread_id,
        frames: trace.frames.into_iter().map(|it| frame(process, it)).collect(),
    })
}

fn frame(process: &Process, ClassifiedFrame { mut frame, is_plumbing, .. }: ClassifiedFrame) -> report::Frame {
    // A PLT entry gets its name only now, so that no rule takes it for the function that it leads to.
    let plt_entry = || process.arch().plt_entry_at(process, frame.native.as_ref()?.machine.code_address());
    let plt_entry = frame.function.is_none().then(plt_entry).flatten();
    let function = frame.function.take().or(plt_entry);
    let (file, source) = (frame.file.take(), frame.source.take().map(Into::into));
    let variables = std::mem::take(&mut frame.variables);
    report::Frame { function, file, source, variables, plumbing: is_plumbing, ..frame.location() }
}
