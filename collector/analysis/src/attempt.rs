//! Keeps a defect in one step of the analysis from costing the report.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs `step`, which may add notes of its own. If it panics, a note says that some of `what` may be missing.
pub fn attempt<T>(notes: &mut Vec<String>, what: &str, step: impl FnOnce(&mut Vec<String>) -> T) -> Option<T> {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        // Only a debug build lets a test make a step fail.
        debug_assert!(std::env::var("LASTGASP_FAIL_STEP").as_deref() != Ok(what), "a test asked for this");
        step(notes)
    }));
    if outcome.is_err() {
        let note = format!("Some {what} may be missing: that part of the analysis failed on this process's data.");
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    outcome.ok()
}
