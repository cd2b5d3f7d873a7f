//! CPython's frames, read from its data structures.

mod code;
mod cython;
mod dict;
mod encoding;
mod frames;
mod heap;
mod interpreter;
pub mod jit;
mod layout;
mod lines;
mod locals;
mod merge;
mod numba;
mod plumbing;
mod source;
mod threads;
mod values;

use crate::process::Process;
use crate::stack::{Frame, Stack};
use heap::Heap;
use interpreter::Interpreter;
use lastgasp_report::{self as report, Language, Runtime};
use layout::Layout;
use source::Sources;

/// All that is read of the interpreter's memory.
struct State {
    free_threaded: bool,
    finalizing: Option<bool>,
    threads: Vec<threads::Thread>,
}

pub fn touch(process: &Process) {
    find(process);
}

pub fn add_frames<'a>(
    process: &'a Process<'a>,
    stacks: &mut Vec<Stack<'a>>,
    notes: &mut Vec<String>,
) -> Option<Runtime> {
    let (interpreter, state) = find(process)?;
    let mut runtime = Runtime { language: Language::Python, version: interpreter.version_text(), ..Runtime::default() };
    let state = match state {
        Ok(state) => state,
        Err(reason) => {
            let version = runtime.version.as_deref().unwrap_or("before 3.7");
            notes.push(format!("The frames of Python {version} are missing: {reason}."));
            return Some(runtime);
        }
    };
    (runtime.free_threaded, runtime.finalizing) = (Some(state.free_threaded), state.finalizing);

    stacks.iter_mut().for_each(|stack| plumbing::mark_native(&interpreter, stack));
    cython::describe(process, stacks);
    numba::describe(stacks);
    let mut sources = Sources::default();
    for thread in state.threads {
        if let Some(problem) = thread.problem {
            notes.push(format!("The Python frames of thread {} end early: {problem}.", thread.id));
        }
        let stack = stack_of(process, stacks, thread.id);
        let places = merge::places(process, &interpreter, stack, &thread.frames);
        // A thread that started after `fork` may have the id of one that Python still lists.
        let is_elsewhere = stack.shown.incomplete.is_none() && places.iter().all(Option::is_none);
        if is_elsewhere
            && !places.is_empty()
            && process.snapshot.facts.forked
            && thread.id != process.snapshot.facts.pid
        {
            continue;
        }
        (stack.shown.python_name, stack.shown.holds_gil) = (thread.name, thread.holds_gil);
        merge::insert(stack, places, thread.frames, |frame| describe(process, frame, &mut sources));
    }
    let changed = sources.changed.iter();
    notes
        .extend(changed.map(|file| format!("{file} is not as Python compiled it, so some source lines are left out.")));
    Some(runtime)
}

/// A library may bring in a second CPython, which then never starts.
fn find<'a>(process: &'a Process<'a>) -> Option<(Interpreter<'a>, Result<State, &'static str>)> {
    let mut idle = None;
    for interpreter in Interpreter::all(process) {
        match read(process, &interpreter) {
            Ok(state) if state.threads.is_empty() => idle = idle.or(Some((interpreter, Ok(state)))),
            Err(reason) if idle.is_none() => idle = Some((interpreter, Err(reason))),
            Err(_) => {}
            state => return Some((interpreter, state)),
        }
    }
    idle
}

fn read(process: &Process, interpreter: &Interpreter) -> Result<State, &'static str> {
    let (minor, runtime) = interpreter.minor().zip(interpreter.address_of("_PyRuntime")).ok_or(layout::UNKNOWN)?;
    let heap = Heap::new(process, Layout::of(minor, process, runtime)?, interpreter.address_of("_Py_HashSecret"));
    let mut threads = threads::read(&heap, process.snapshot, runtime)?;
    locals::add(&heap, &process.snapshot.facts.environment, &mut threads);
    let finalizing = heap.word(runtime, heap.layout.runtime_finalizing).map(|state| state != 0);
    Ok(State { free_threaded: heap.layout.free_threaded == 1, finalizing, threads })
}

/// A thread that could not be stopped has no native stack, so it gets an empty one.
fn stack_of<'s, 'a>(process: &Process, stacks: &'s mut Vec<Stack<'a>>, id: u32) -> &'s mut Stack<'a> {
    let index = stacks.iter().position(|stack| stack.shown.id == id).unwrap_or_else(|| {
        let shown = report::Thread {
            id,
            name: process.snapshot.facts.thread_names.get(&id).cloned(),
            incomplete: Some("the thread could not be stopped, so it has no native frames".to_owned()),
            ..report::Thread::default()
        };
        let thread = Box::leak(Box::new(lastgasp_snapshot::Thread { id, ..Default::default() }));
        stacks.push(Stack { thread, shown, frames: Vec::new() });
        stacks.len() - 1
    });
    &mut stacks[index]
}

fn describe<'a>(process: &Process, frame: frames::Frame, sources: &mut Sources) -> Frame<'a> {
    let (code, span) = (&frame.code, frame.code.span_at(frame.offset));
    let (source, undecoded_source) = span.and_then(|span| sources.line(process, code, span)).unzip();
    let shown = report::Frame {
        language: Language::Python,
        function: Some(code.name.clone()),
        file: Some(code.file.clone()),
        line: span.and_then(|span| span.line),
        source,
        plumbing: plumbing::is_plumbing(code),
        variables: frame.variables,
        ..report::Frame::default()
    };
    Frame { undecoded_source: undecoded_source.flatten(), ..Frame::interpreted(shown) }
}
