//! The causes, in the order in which they are tried.

mod abort;
mod assertion;
mod bad_jump;
mod bit_flip;
mod dead_callback;
mod divide_by_zero;
mod fatal_error;
mod filesystem_full;
mod handler_displaced;
mod heap_corruption;
mod library_clash;
mod library_overwritten;
mod misaligned_access;
mod missing_cpu_feature;
mod missing_gil;
mod null_pointer;
mod out_of_bounds;
mod read_only_write;
mod resource_limit;
mod rust_panic;
mod seccomp;
mod sent_signal;
mod stack_overflow;
mod stack_smashing;
mod trap_instruction;
mod truncated_file;
mod truncated_pointer;
mod uncaught_exception;
mod unloaded_library;
mod wild_pointer;

pub use assertion::condition as asserted_condition;

use super::{Crash, Rule};
use lastgasp_report::Finding;

/// Each explains the signal completely, so the first that holds is the only cause.
const CONCLUSIVE: [Rule; 11] = [
    seccomp::find,
    handler_displaced::find,
    sent_signal::find,
    library_overwritten::find,
    stack_overflow::find,
    filesystem_full::find,
    truncated_file::find,
    unloaded_library::find,
    missing_cpu_feature::find,
    dead_callback::find,
    missing_gil::find,
];

/// What went wrong earlier and led to the fault. The first that holds comes before the symptom.
const ORIGINS: [Rule; 3] = [resource_limit::find, library_clash::find, bit_flip::find];

/// What the fault itself was. Many look like the last few, which are therefore last.
const SYMPTOMS: [Rule; 18] = [
    stack_smashing::find,
    truncated_pointer::find,
    heap_corruption::find,
    heap_corruption::in_python_object,
    assertion::find,
    uncaught_exception::find,
    rust_panic::find,
    fatal_error::find,
    abort::find,
    divide_by_zero::find,
    trap_instruction::find,
    misaligned_access::find,
    null_pointer::find,
    bad_jump::find,
    out_of_bounds::find,
    read_only_write::find,
    wild_pointer::find,
    wild_pointer::without_address,
];

pub fn find(crash: &Crash) -> Vec<Finding> {
    let first = |rules: &[Rule]| rules.iter().find_map(|rule| rule(crash));
    match first(&CONCLUSIVE) {
        Some(cause) => vec![cause],
        None => first(&ORIGINS).into_iter().chain(first(&SYMPTOMS)).collect(),
    }
}
