//! A thread that waits for the GIL sleeps on the condition variable inside it.

use super::Reader;
use crate::evidence::wait::{Party, Reason, Wait, Waker};
use crate::runtimes::python::heap::Heap;
use crate::runtimes::python::layout::NO;
use lastgasp_snapshot::Futex;

const MOST_INTERPRETERS: usize = 64;
const ADVICE: &str =
    "release the GIL before that wait: Py_BEGIN_ALLOW_THREADS, py::gil_scoped_release, `with nogil` or ctypes.CDLL.";
const KEPT: &str = "native code has taken the GIL for that thread and not given it back: look for a PyGILState_Ensure without its \
                    PyGILState_Release on some path, as in a callback, or for another thread that uses this one's state.";

/// From 3.12, each interpreter may have its own.
pub fn all(heap: &Heap, runtime: u64) -> Vec<u64> {
    let layout = &heap.layout;
    if layout.runtime_gil != NO {
        return vec![runtime + layout.runtime_gil];
    }
    let first = heap.pointer(runtime, layout.runtime_interpreters);
    let interpreters = std::iter::successors(first, |&it| heap.pointer(it, layout.interpreter_next));
    interpreters.take(MOST_INTERPRETERS).filter_map(|it| heap.pointer(it, layout.interpreter_gil)).collect()
}

pub fn wait(reader: &Reader, gil: u64, futex: Futex, waiter: u32) -> Option<Wait> {
    let (heap, layout) = (reader.heap, &reader.heap.layout);
    let offset = futex.address.checked_sub(gil).filter(|&offset| offset < layout.gil_size)?;
    let wait = Wait { advice: Some(ADVICE), ..Wait::new(Reason::InterpreterLock, "the GIL") };
    // The GIL changes hands under its mutex, and the waits on its other parts pass at once.
    let is_settled = (layout.gil_condition..layout.gil_mutex).contains(&offset)
        && heap.int(gil, layout.gil_mutex) == Some(0)
        && heap.int(gil, layout.gil_locked) == Some(1);
    let ident = heap.pointer(gil, layout.gil_holder).and_then(|state| heap.word(state, layout.thread_pthread));
    Some(match ident.filter(|_| is_settled).map(|ident| reader.owner(ident)) {
        // Another thread may be using this one's state.
        Some(Waker::One(Party::Thread(holder))) if holder == waiter => {
            Wait { advice: Some(KEPT), ..wait }.ended_by(Waker::AnyInProcess, true)
        }
        Some(holder @ Waker::One(_)) => wait.ended_by(holder, true),
        Some(_) => wait.ended_by(Waker::AnyInProcess, true),
        None => wait,
    })
}
