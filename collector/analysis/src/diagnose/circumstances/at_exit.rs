//! The process was already ending.

use crate::diagnose::Crash;
use crate::diagnose::Layer;
use crate::diagnose::crash::innermost;
use crate::diagnose::words::finding;
use crate::stack::Frame;
use lastgasp_report::{Finding, Kind};

const ENDINGS: [&str; 6] =
    ["exit", "run_exit_handlers", "Py_FinalizeEx", "Py_Finalize", "jl_atexit_hook", "ijl_atexit_hook"];

pub fn find(crash: &Crash) -> Option<Finding> {
    let is_ending =
        |frame: &&Frame| frame.is_native() && ENDINGS.contains(&frame.name()) && frame.layer() != Layer::Own;
    let ending = crash.stacks.iter().find_map(|stack| Some((stack, innermost(stack).iter().find(is_ending)?)));
    let evidence = match ending {
        Some((stack, frame)) => format!("Thread {} is in `{}`.", stack.thread.id, frame.name()),
        None => crash
            .runtimes
            .iter()
            .find(|runtime| runtime.finalizing == Some(true))
            .map(|_| "The interpreter is being finalized.".to_owned())?,
    };
    let (summary, advice) = match ending {
        Some((stack, _)) if !stack.shown.crashed => (
            "It happened while another thread was ending the process.",
            "stop and join this thread before the program ends.",
        ),
        _ => (
            "It happened while the process was exiting.",
            "release the object before the program ends, since the order of clean-up at exit is not defined.",
        ),
    };
    finding(Kind::AtExit, summary, [evidence], advice)
}
