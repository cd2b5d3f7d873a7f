//! Native code used the Python C API without holding the GIL.

use crate::diagnose::Crash;
use crate::diagnose::Layer;
use crate::diagnose::words::finding;
use lastgasp_report::{Finding, Kind, Language};

/// The starts of the functions that may be called without it.
const FREE_TO_CALL: [&str; 9] = [
    "PyGILState_",
    "PyEval_RestoreThread",
    "PyEval_AcquireThread",
    "PyMem_Raw",
    "PyThread",
    "Py_Initialize",
    "Py_Finalize",
    "Py_BytesMain",
    "Py_FatalError",
];

pub fn find(crash: &Crash) -> Option<Finding> {
    let python = crash.runtime(Language::Python)?;
    let thread = &crash.stacks[0].shown;
    // A thread that Python does not know cannot hold it.
    let is_unknown = thread.holds_gil.is_none() && crash.stacks.iter().any(|stack| stack.shown.holds_gil.is_some());
    if python.finalizing == Some(true) || thread.holds_gil != Some(false) && !is_unknown {
        return None;
    }
    let inside = crash.leading(&[Layer::System, Layer::Python]);
    let entry = inside.last().filter(|frame| frame.layer() == Layer::Python)?;
    let caller = crash.frames.get(inside.len()).filter(|frame| frame.is_native())?;
    if FREE_TO_CALL.iter().any(|start| entry.name().starts_with(start)) {
        return None;
    }
    let function = entry.shown.function.as_ref().map_or("the Python C API".to_owned(), |name| format!("`{name}`"));
    let advice = match caller.is_in("libffi") {
        true => "load the library with ctypes.PyDLL, since CDLL releases the GIL.",
        false => "take the GIL around the call: PyGILState_Ensure, `with gil:` or py::gil_scoped_acquire.",
    };
    let evidence = if is_unknown {
        "Python has no state for this thread."
    } else {
        "Python's state shows that this thread had released the GIL."
    };
    finding(
        Kind::MissingGil,
        format!("{} called {function} without holding the GIL.", crash.site()),
        [evidence.to_owned()],
        advice,
    )
}
