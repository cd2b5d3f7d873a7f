//! The process was already ending.

use crate::evidence::Evidence;
use crate::evidence::words::finding;
use crate::trace::{ClassifiedFrame, Layer};
use lastgasp_report::{Finding, Kind};

const IN_LIBC: [&str; 2] = ["exit", "run_exit_handlers"];

pub fn find(evidence: &Evidence) -> Option<Finding> {
    let of_runtimes = evidence.runtimes.iter().flat_map(|runtime| runtime.vocabulary().exit_functions);
    let names: Vec<_> = of_runtimes.copied().chain(IN_LIBC).collect();
    let is_ending =
        |frame: &&ClassifiedFrame| frame.is_native() && frame.layer != Layer::Own && names.contains(&frame.name());
    let ending = evidence.threads().find_map(|trace| Some((trace, trace.innermost().iter().find(is_ending)?)));
    let proof = match ending {
        Some((trace, frame)) => format!("Thread {} is in `{}`.", trace.thread_id, frame.name()),
        None => evidence.is_finalizing().then(|| "The interpreter is being finalized.".to_owned())?,
    };
    let (summary, advice) = match ending {
        Some((trace, _)) if !trace.is_crashed() => (
            "It happened while another thread was ending the process.",
            "stop and join this thread before the program ends.",
        ),
        _ => (
            "It happened while the process was exiting.",
            "release the object before the program ends, since the order of clean-up at exit is not defined.",
        ),
    };
    finding(Kind::AtExit, summary, [proof], advice)
}
