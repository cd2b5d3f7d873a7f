//! Where a wait does more harm than it shows: on an event loop's thread, at exit, or in code that interrupts other code.

use super::Details;
use super::library::{TAKE_ALL, is_call};
use crate::evidence::wait::{Party, Reason, Thing, Wait, Waker};
use crate::trace::ClassifiedTrace;

const EXECUTOR: &str = "/concurrent/futures/thread.py";
/// The functions that wait for threads and children when the script has ended.
pub const AT_EXIT: [(&str, &str); 3] =
    [("/threading.py", "_shutdown"), (EXECUTOR, "_python_exit"), ("/multiprocessing/util.py", "_exit_function")];
const STOP_THREAD: &str = "unless that thread is meant to run on, tell it to stop before the script ends, in `finally`, or make it a daemon. \
                           An `atexit` handler comes too late for that.";
const STOP_WORKER: &str = "make the call in that worker return before the script ends, as with a timeout: an executor's thread is \
                           always waited for, and cannot be cancelled. An `atexit` handler comes too late for that.";
const STOP_AFTER_ERROR: &str =
    "tell that thread to stop on this path too, before waiting for it: the exception gets out only then.";
const LEAVING_EXECUTOR: &str = "leaving an executor's `with` block waits for its running calls, also after a timeout or an error: \
                                make that call return, or use shutdown(wait=False).";
const CLEAN_UP_EARLIER: &str =
    "do this before the script ends, with `close()`, `with` or an `atexit` handler, and not in a finalizer.";
const SIMPLE_QUEUE: &str = "use queue.SimpleQueue: a Queue cannot be used by what interrupts it, such as a finalizer that the garbage collector runs.";
const OTHER_THREAD: &str = "call shutdown() from another thread than the one that serves.";
const USE_AWAIT: &str = "this thread runs an event loop, so nothing may block it: use `await` there, with asyncio.wrap_future \
                         for a future and asyncio.to_thread for a call that blocks.";

/// Whether the thread is in a task or a callback of asyncio's. A notebook runs all its cells that way.
pub fn is_for_event_loop(trace: &ClassifiedTrace) -> bool {
    let mut files = trace.innermost().iter().filter_map(|frame| frame.file.as_deref());
    trace.innermost().iter().any(|frame| is_call(frame, "/asyncio/events.py", &["_run"]))
        && !files.any(|file| file.contains("/ipykernel/"))
}

pub fn with_circumstances(mut wait: Wait, trace: &ClassifiedTrace, details: &Details, pid: u32) -> Wait {
    if wait.reason == Reason::InterpreterLock {
        return wait;
    }
    if let Some(interruption) = details.interruptions.get(&trace.thread_id) {
        wait = interruption.apply(wait, Party::Thread(trace.thread_id));
    }
    let is_in = |file, function| trace.innermost().iter().any(|frame| is_call(frame, file, &[function]));
    let mut callers = trace.innermost().iter().take_while(|frame| !frame.is_own_work());
    if wait.reason == Reason::Lock
        && wait.waker.party() == Some(Party::Thread(trace.thread_id))
        && callers.any(|frame| is_call(frame, "/queue.py", &["get", "put", "empty", "qsize", "task_done"]))
    {
        wait = wait
            .remarking("That is the lock inside a queue, and this thread was interrupted while it used that queue.");
        wait.advice = wait.advice.or(Some(SIMPLE_QUEUE));
    }
    if AT_EXIT.iter().any(|&(file, function)| is_in(file, function))
        && matches!(wait.reason, Reason::Join | Reason::Child)
    {
        let wait = wait.remarking(
            "The script has ended, and at exit Python waits for every thread and child that is not a daemon.",
        );
        return match wait.reason {
            Reason::Join if is_in(EXECUTOR, "_python_exit") => wait.suspect(STOP_WORKER),
            Reason::Join if is_in("/concurrent/futures/process.py", "_python_exit") => wait,
            Reason::Join if is_in("/multiprocessing/queues.py", "_finalize_join") => {
                Wait { is_suspect: true, ..wait }.if_left(TAKE_ALL)
            }
            Reason::Join => wait.suspect(STOP_THREAD),
            _ => wait,
        };
    }
    if let Some((error, message)) = details.handled.get(&trace.thread_id) {
        let has = if wait.reason == Reason::Sleep { "has caught" } else { "is handling" };
        wait = wait.remarking(format!("It {has} {error}.{message}"));
        if wait.reason == Reason::Join && wait.advice.is_none() && !is_in("/concurrent/futures/process.py", "shutdown")
        {
            wait = wait.suspect(if is_in(EXECUTOR, "shutdown") { LEAVING_EXECUTOR } else { STOP_AFTER_ERROR });
        }
    }
    if is_in("/socketserver.py", "shutdown") && is_in("/socketserver.py", "serve_forever") {
        let own = Wait::new(Reason::Result, "`serve_forever` to return, which is further out on its own stack");
        return Wait { remarks: wait.remarks, ..own }.ended_by(wait.waker, wait.is_endless).suspect(OTHER_THREAD);
    }
    if wait.thing != Thing::Events && is_for_event_loop(trace) {
        let needs_loop = match wait.reason {
            Reason::Result | Reason::Work | Reason::Sleep | Reason::Join => true,
            _ => wait.thing == Thing::Socket && wait.waker.has_process(pid),
        };
        wait = wait.remarking("An event loop stands still for as long as that lasts.");
        if needs_loop && wait.advice.is_none() {
            wait = wait.suspect(USE_AWAIT);
        }
    }
    wait
}

/// For a wait that begins once the interpreter lets no other thread run.
pub fn while_finalizing(wait: Wait, trace: &ClassifiedTrace) -> Wait {
    let needs_thread = match wait.reason {
        Reason::Join => true,
        Reason::Lock | Reason::Result | Reason::Work => {
            !matches!(wait.waker, Waker::Processes(_) | Waker::LostInFork)
                && wait.waker.party() != Some(Party::Thread(trace.thread_id))
                && wait.thing != Thing::Events
        }
        _ => false,
    };
    // A native library's threads go on.
    let caller = trace.innermost().iter().find(|frame| !frame.is_native() || frame.is_own_work());
    if !needs_thread || caller.is_none_or(|frame| frame.is_native()) {
        return wait;
    }
    wait.remarking(
        "Python is shutting down, and has halted its daemon threads wherever they were, with any lock that they held.",
    )
    .suspect(CLEAN_UP_EARLIER)
}
