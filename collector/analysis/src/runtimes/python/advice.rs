//! The next steps for users of Python.

use super::numba;
use crate::evidence::{Crash, Topic};
use lastgasp_report::Language;

pub fn on(topic: Topic, crash: &Crash) -> Option<&'static str> {
    Some(match topic {
        Topic::HeapDamage => "rerun with PYTHONMALLOC=debug, or under valgrind",
        Topic::WildPointer if numba::has_crashed(crash) => {
            "rerun with NUMBA_BOUNDSCHECK=1: a bad index is the usual reason."
        }
        Topic::WildPointer => {
            "check that the buffers passed in are still alive, and that their sizes and strides are right."
        }
        Topic::OutOfBounds if numba::has_crashed(crash) => "rerun with NUMBA_BOUNDSCHECK=1.",
        Topic::OutOfBounds => {
            "check the indices, shapes and strides that were passed in; in Cython, turn `boundscheck` on."
        }
        Topic::TruncatedPointer if is_called_by_ctypes(crash) => {
            "declare `argtypes` and `restype` for the ctypes functions; without them, pointers pass as C ints."
        }
        Topic::TruncatedPointer => return None,
        Topic::ReadOnlyMapping => "map it for writing (numpy: mode \"r+\" or \"c\"), or work on a copy.",
        Topic::AfterFork => "if it works without the fork, use multiprocessing's \"spawn\" or \"forkserver\" method.",
        Topic::DisplacedHandler(fault) if fault.language == Some(Language::Julia) => {
            "set PYTHON_JULIACALL_HANDLE_SIGNALS=yes, and keep faulthandler off (pytest: `-p no:faulthandler`)."
        }
        Topic::DisplacedHandler(_) => "keep faulthandler off once the JVM has started (pytest: `-p no:faulthandler`).",
    })
}

fn is_called_by_ctypes(crash: &Crash) -> bool {
    let mut native = crash.frames.iter().take_while(|frame| frame.is_native());
    native.any(|frame| frame.is_in("libffi") || frame.is_in("_ctypes"))
}
