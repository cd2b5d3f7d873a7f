//! The process is a child of `fork` that has not called `exec`.

use crate::evidence::words::finding;
use crate::evidence::{Crash, Topic};
use lastgasp_report::{Finding, Kind};

pub fn find(crash: &Crash) -> Option<Finding> {
    let advice = crash.advice(
        Topic::AfterFork,
        "if it works without the fork, call `exec` in the child, or fork before any thread starts.",
    );
    let summary =
        crash.facts.forked.then_some("It happened in a forked child, which has none of its parent's other threads.")?;
    finding(Kind::AfterFork, summary, ["The process has not called `exec` since `fork`.".to_owned()], advice)
}
