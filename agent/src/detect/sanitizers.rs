//! What the sanitizers need beyond other programs.

use super::endings;
use crate::loader::objects::Object;
use crate::loader::runtimes::{Runtime, SET_DEATH_CALLBACK};
use crate::signal_set::SignalSet;
use crate::signals::table;

/// A sanitizer's handler ends the process by a raw system call, but first calls the functions that these register. Each
/// holds one function, and a program may replace either, as libFuzzer does the first.
const CALLBACK_SETTERS: [&str; 2] = [SET_DEATH_CALLBACK, "__asan_set_error_report_callback"];

/// `runtime` is what `object` has been recognised as.
pub fn before_constructors(object: &Object, runtime: Option<Runtime>) {
    if runtime == Some(Runtime::Sanitizer) {
        for setter in CALLBACK_SETTERS.into_iter().filter_map(|name| object.address_of(name)) {
            // SAFETY: each takes a function, which may ignore its arguments.
            unsafe {
                core::mem::transmute::<usize, extern "C" fn(extern "C" fn())>(setter)(endings::before_unknown_status)
            };
        }
    }
    if Runtime::Sanitizer.is_loaded() {
        // The sanitizer has installed its handlers through glibc's own `sigaction`.
        SignalSet::CRASHES
            .signals()
            .filter(|&signal| Runtime::Sanitizer.owns(table::believed(signal).handler))
            .for_each(table::adopt);
    }
}
