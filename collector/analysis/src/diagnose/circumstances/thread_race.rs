//! Several threads were in code that is not safe for that.

use crate::diagnose::Crash;
use crate::diagnose::crash::innermost;
use crate::diagnose::words::finding;
use crate::diagnose::{Layer, library_stem};
use crate::stack::{Frame, Stack};
use lastgasp_report::{Finding, Kind};

/// Libraries that are not thread-safe as they are usually built.
const UNSAFE_LIBRARIES: [&str; 8] =
    ["libhdf5", "libhdf5_serial", "libnetcdf", "libmfhdf", "libarpack", "libglpk", "libreadline", "libR"];
const ENVIRONMENT_WRITERS: [&str; 5] = ["setenv", "putenv", "unsetenv", "clearenv", "add_to_environ"];

pub fn find(crash: &Crash) -> Option<Finding> {
    let others =
        crash.stacks.get(1..).filter(|others| !others.is_empty() && (crash.signal.is_fault() || crash.is_abort()))?;
    environment(crash, others).or_else(|| library(crash, others))
}

fn environment(crash: &Crash, others: &[Stack]) -> Option<Finding> {
    crash.leading(&[Layer::System]).iter().find(|frame| frame.name() == "getenv")?;
    let is_writer = |stack: &&Stack| innermost(stack).iter().any(|frame| ENVIRONMENT_WRITERS.contains(&frame.name()));
    let (summary, evidence) = match others.iter().find(is_writer) {
        Some(writer) => (
            "Another thread was changing the environment while this one was in `getenv`.",
            format!("Thread {} is in `setenv` or its like.", writer.thread.id),
        ),
        // A bad name faults too, and that is the caller's doing.
        None if crash.pointer().is_none_or(|pointer| pointer < 4096) => return None,
        None => (
            "Another thread probably changed the environment while this one was in `getenv`.",
            "`getenv` read a bad pointer, and the process has other threads.".to_owned(),
        ),
    };
    finding(Kind::ThreadRace, summary, [evidence], "set environment variables before any thread starts.")
}

fn library(crash: &Crash, others: &[Stack]) -> Option<Finding> {
    let native = crash.frames.iter().take_while(|frame| frame.is_native());
    let library =
        native.filter_map(Frame::loaded_from).find(|module| UNSAFE_LIBRARIES.contains(&library_stem(module.name())))?;
    // A thread that waits for a lock shows that this build has one.
    let is_waiting =
        |stack: &Stack| {
            stack.frames.iter().take(4).any(|frame| {
                frame.name().starts_with("pthread_mutex_lock") || frame.name().starts_with("pthread_cond_")
            })
        };
    let is_inside =
        |stack: &&Stack| !is_waiting(stack) && innermost(stack).iter().any(|frame| frame.is_in(library.name()));
    let inside: Vec<_> = others.iter().filter(is_inside).map(|stack| stack.thread.id.to_string()).collect();
    let summary = format!(
        "{} threads were inside {} at once, which is usually not built to be thread-safe.",
        inside.len() + 1,
        library.name()
    );
    let evidence = format!("The other threads: {}.", inside.join(", "));
    finding(
        Kind::ThreadRace,
        summary,
        [evidence],
        "put one lock around all calls into it, or use processes in place of threads.",
    )
    .filter(|_| !inside.is_empty())
}
