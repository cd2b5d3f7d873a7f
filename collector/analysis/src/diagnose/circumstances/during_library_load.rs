//! The dynamic loader was loading a library, or running its constructors.

use crate::evidence::Evidence;
use crate::evidence::words::{finding, short_name};
use crate::trace::Layer;
use lastgasp_report::{Finding, Kind};

pub fn find(evidence: &Evidence) -> Option<Finding> {
    let loader = evidence.frames.iter().position(|frame| frame.is_in("ld-"))?;
    let (inner, outer) = evidence.frames.split_at(loader);
    let mut callers = outer.iter().take_while(|frame| frame.layer == Layer::System);
    // At start-up the loader has no caller. It also runs destructors, and binds symbols on their first use.
    let is_loading = outer.iter().all(|frame| frame.is_in("ld-") || frame.module().is_none())
        || callers.any(|frame| frame.name().starts_with("dlopen") || frame.name() == "dlmopen");
    let summary = match inner.last().filter(|frame| frame.layer != Layer::System).and_then(|frame| frame.module()) {
        Some(library) => {
            format!("It happened while {} was being loaded, in one of its static constructors.", short_name(library))
        }
        None => "It happened while a library was being loaded.".to_owned(),
    };
    let advice = "load that library alone in a new process; if that works, one that was loaded earlier is involved.";
    finding(Kind::DuringLibraryLoad, summary, ["The dynamic loader is on the stack.".to_owned()], advice)
        .filter(|_| is_loading)
}
