//! Which frames only pass a call on, and so are folded in the brief report.

use super::code::Code;
use super::interpreter::Interpreter;
use crate::process::Module;
use crate::stack::{Frame, Stack};

/// How many of the interpreter's own functions are shown where it crashed.
const MAX_AT_CRASH: usize = 4;
/// Parts of the names of the C functions that carry a call from one function to the next.
#[rustfmt::skip]
const CALL_MACHINERY: &[&str] = &[
    "PyEval_", "_TAIL_CALL_", "ectorcall", "VectorCall", "_Call", "FastCall", "fastcall", "MakeTpCall", "cfunction_",
    "call_function", "do_call_core", "_ctypes_callproc", "PyCFuncPtr_call", "ffi_call",
];
/// The functions, other than those of its API, that CPython has between a program that embeds it and a script.
const RUNNERS: &[&str] =
    &["run_mod", "run_eval_code_obj", "pyrun_file", "thread_run", "t_bootstrap", "pythread_wrapper"];

pub fn is_import_machinery(code: &Code) -> bool {
    code.file.starts_with("<frozen importlib.") || code.file.contains("/importlib/_bootstrap")
}

pub fn is_plumbing(code: &Code) -> bool {
    let is_standard = |name: &str| {
        let folder = code.file.strip_suffix(name).and_then(|rest| rest.rsplit('/').next());
        folder.is_some_and(|folder| folder.starts_with("python3"))
    };
    is_import_machinery(code)
        || matches!(&*code.file, "<frozen runpy>" | "<frozen zipimport>")
        || ["/runpy.py", "/importlib/__init__.py", "/ctypes/__init__.py"].into_iter().any(is_standard)
        || is_standard("/threading.py") && matches!(code.bare_name(), "_bootstrap" | "_bootstrap_inner" | "run")
}

pub fn mark_native(interpreter: &Interpreter, stack: &mut Stack) {
    let is_own = |frame: &Frame| {
        let Some(module) = module(frame) else { return false };
        let name = module.name();
        if !std::ptr::eq(module, interpreter.module) {
            let is_launcher = name.starts_with("python") && !name.contains(".so");
            return is_launcher
                || is_libffi(module)
                || name.starts_with("_ctypes.")
                || name.starts_with("_cffi_backend.");
        }
        // A program that links CPython statically has code of its own in the same file.
        let function = frame.shown.function.as_deref().unwrap_or_default();
        name.starts_with("python")
            || name.starts_with("libpython")
            || function.trim_start_matches('_').starts_with("Py")
            || RUNNERS.contains(&function)
            || passes_calls_on(interpreter, frame)
    };
    let in_libc = |frame: &Frame| {
        module(frame).is_some_and(|it| it.is_libc() || it.is_agent() || it.name().starts_with("libpthread"))
    };
    let frames = &mut stack.frames;
    let below_libc = frames.iter().take_while(|frame| in_libc(frame)).count();
    let mut visible = below_libc;
    if stack.shown.crashed {
        let is_at_crash = |frame: &&Frame| is_own(frame) && !passes_calls_on(interpreter, frame);
        let own = frames[below_libc..].iter().take_while(is_at_crash).enumerate();
        let ends = own.filter(|(_, frame)| !frame.shown.inlined).map(|(index, _)| index + 1);
        visible = (visible + ends.take(MAX_AT_CRASH).last().unwrap_or(0)).max(1);
    }
    // What starts the process or thread is as dull as the interpreter that it starts.
    let mut is_start = frames.iter().rfind(|frame| !in_libc(frame)).is_some_and(is_own);
    for frame in frames.iter_mut().skip(visible).rev() {
        let own = is_own(frame);
        is_start &= own || in_libc(frame);
        frame.shown.plumbing |= own || is_start;
    }
    for index in visible..frames.len() {
        // Only the JIT's code is outside every module and yet called by the interpreter itself.
        let is_unnamed_jit = module(&frames[index]).is_none()
            && frames.get(index + 1).and_then(module).is_some_and(|caller| std::ptr::eq(caller, interpreter.module));
        frames[index].shown.plumbing |= is_unnamed_jit || super::jit::is_named_code(&frames[index].shown);
    }
}

fn passes_calls_on(interpreter: &Interpreter, frame: &Frame) -> bool {
    let is_listed = |name: &String| CALL_MACHINERY.iter().any(|part| name.contains(part));
    module(frame).is_some_and(is_libffi)
        || frame.shown.function.as_ref().is_some_and(is_listed)
        || !frame.shown.inlined && frame.native.iter().any(|it| interpreter.eval.contains(&it.machine.code_address()))
}

fn module<'a>(frame: &Frame<'a>) -> Option<&'a Module<'a>> {
    frame.native.as_ref()?.module
}

fn is_libffi(module: &Module) -> bool {
    module.name().starts_with("libffi")
}
