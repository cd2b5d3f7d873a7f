//! Queues, events, conditions, semaphores and barriers. Those of threads, processes and asyncio have the same names.

use super::{REACH, Reader, held, is_standard};
use crate::evidence::wait::{Party, Reason, Thing, Wait, Waker};
use crate::runtimes::python::frames::PythonFrame;
use crate::runtimes::python::threads::Thread;
use lastgasp_report::text::counted;

#[rustfmt::skip]
const FILES: [&str; 5] = ["/threading.py", "/queue.py", "/queues.py", "/asyncio/locks.py", "/multiprocessing/synchronize.py"];
pub const NO_PRODUCER: &str = "have each producer tell the consumer when it ends or fails, with a last item in `finally`. \
                               One that has failed may have left a traceback on standard error.";
const NOT_RETURNED: &str = "find the earlier use that kept its connection or other item, in the pool's own package or in its \
                            callers, and give that back on every path. The call that waits is only the next to ask.";
/// Parts of the names of the functions in which a pool lends what it has.
const LENDING: [&str; 7] = ["conn", "acquire", "checkout", "borrow", "lease", "_do_get", "__enter__"];
const NO_CONSUMER: &str = "keep a consumer running for as long as items are put, or give the queue more room.";
const NO_TASK_DONE: &str = "call task_done() once for every get(), in `finally`, also for an item that says stop.";
const NOT_TAKEN: &str = "keep a consumer running until the queue is empty: one that has ended or failed takes no more.";
const NOT_SET: &str =
    "set the event on every path, in `finally`. Whoever was to set it may have left a traceback on standard error.";
const NOT_NOTIFIED: &str = "use wait_for() with a flag, and set that before notifying: a notification is lost if it comes before the wait. \
     With several waiters, call notify_all().";
const NOTIFY_ALL: &str =
    "make what it tests true on every path, and call notify_all() after each change: notify() wakes only one waiter.";
const TOO_FEW: &str = "have as many parties come to the barrier as it was made for, and abort it when one fails.";
const SAME_ORDER: &str = "check that all processes take these locks in the same order, and release them on every path.";
const NESTED: &str =
    "leave the `with` block before the call that enters it again: it cannot be taken twice, once no slot is free.";

/// `object` is the queue, the event or the like.
pub struct Primitive {
    pub object: u64,
    pub wait: Wait,
    /// How many frames are inside its methods.
    depth: usize,
}

pub fn of_threads(reader: &Reader, thread: &Thread) -> Option<Wait> {
    let Primitive { object, mut wait, .. } = called_by_own_code(reader, thread)?;
    if reader.heap.derives(object, &["Semaphore"]) && held::by_frames(reader, &thread.frames).contains(&object) {
        return Some(taken_again(wait, Party::Thread(thread.id)));
    }
    // Each other thread can have one item in hand, unless it is asking for the next.
    let asks = |frame: &PythonFrame| frame.code.bare_name() != "put" && reader.first_argument(frame) == Some(object);
    let has_none = |other: &Thread| other.frames.iter().take(REACH).any(asks);
    let is_join = thread.frames.iter().take(REACH).any(|frame| super::is_call(frame, "/queue.py", &["join"]));
    if let Some(count) = unreported(reader, object).filter(|_| is_join) {
        wait.is_suspect = count > reader.threads.iter().filter(|other| !has_none(other)).count() as u64;
        wait.advice = wait.is_suspect.then_some(NO_TASK_DONE);
    }
    Some(wait)
}

/// Any process that has the object could end the wait.
pub fn of_processes(reader: &Reader, thread: &Thread) -> Option<Wait> {
    let Primitive { object, wait, .. } = called_by_own_code(reader, thread)?;
    if wait.thing == Thing::Item && is_lock_abandoned(reader, thread, object) {
        let name = reader.name_of(object, &thread.frames).unwrap_or("a queue".to_owned());
        return Some(Wait::new(Reason::Lock, format!("the lock inside {name}")));
    }
    // A forked child has its parent's frames, and none of its locks. The count follows the handle and the last owner.
    let count = |lock| reader.heap.int(reader.attribute(lock, "_semlock")?, reader.heap.layout.object_body + 16);
    let mut held = if wait.reason == Reason::Lock { held::by_frames(reader, &thread.frames) } else { Vec::new() };
    held.retain(|&lock| count(lock) > Some(0));
    let wait = match held.first() {
        _ if held.contains(&object) => taken_again(wait, Party::Thread(thread.id)),
        Some(&other) => {
            let name = reader.name_of(other, &thread.frames).unwrap_or("another such lock".to_owned());
            wait.ended_by(Waker::Unknown, false).remarking(format!("It holds {name} meanwhile.")).if_left(SAME_ORDER)
        }
        None => wait.ended_by(Waker::Unknown, false),
    };
    Some(Wait { is_endless: false, ..wait })
}

/// A reader holds its queue's lock while it waits for an item. No other reader is left here, and a child has ended.
fn is_lock_abandoned(reader: &Reader, thread: &Thread, queue: u64) -> bool {
    let reads = |other: &&Thread| other.frames.iter().take(REACH).any(|it| reader.first_argument(it) == Some(queue));
    let is_alone = reader.process.snapshot.facts.activity.as_ref().is_some_and(|activity| {
        activity.has_lost_child() && activity.processes.iter().skip(1).all(|other| other.exit_status.is_some())
    });
    is_alone && reader.threads.iter().filter(reads).all(|other| other.id == thread.id)
}

pub fn taken_again(wait: Wait, holder: Party) -> Wait {
    Wait { reason: Reason::Lock, waker: Waker::Likely(holder), advice: Some(NESTED), ..wait }
}

/// The library's own uses of them are told by their callers.
fn called_by_own_code(reader: &Reader, thread: &Thread) -> Option<Primitive> {
    find(reader, &thread.frames).filter(|it| thread.frames.get(it.depth).is_some_and(|caller| !is_standard(caller)))
}

pub fn find(reader: &Reader, frames: &[PythonFrame]) -> Option<Primitive> {
    let is_inside =
        |frame: &&PythonFrame| is_standard(frame) && FILES.iter().any(|file| frame.code.file.ends_with(file));
    let depth = frames.iter().take(REACH).take_while(is_inside).count();
    let called = frames[..depth].last()?;
    let object = reader.first_argument(called)?;
    let name = reader.name_of(object, frames);
    let or = |unnamed: &str| name.clone().unwrap_or(unnamed.to_owned());
    let kinds = ["Queue", "Event", "Condition", "Semaphore", "Barrier", "Lock", "RLock"];
    let class = reader.heap.lineage(object).find(|class| kinds.contains(&&*class.name))?;
    let notified = |kind: &str, advice| {
        let object = name.as_ref().map_or("a condition".to_owned(), |name| format!("the {kind} {name}"));
        // An event that no variable has is there to be waited on for ever.
        Wait::new(Reason::Work, object)
            .of(if name.is_some() { Thing::Notification } else { Thing::Nothing })
            .if_left(advice)
    };
    // A pool of workers has a queue too, from which they take their work.
    let of_pool = frames.get(depth).filter(|caller| {
        caller.code.file.rsplit('/').next().into_iter().chain(name.as_deref()).any(|it| it.contains("pool"))
    });
    let wait = match (&*class.name, called.code.bare_name()) {
        ("Queue", "get") => {
            let wait = Wait::new(Reason::Work, format!("an item of {}", or("a queue"))).of(Thing::Item);
            match of_pool.map(|caller| LENDING.iter().any(|part| caller.code.bare_name().contains(part))) {
                Some(true) => wait
                    .remarking("That pool is empty: what was taken from it has not been given back.")
                    .if_left(NOT_RETURNED),
                Some(false) => wait,
                None => wait.if_left(NO_PRODUCER),
            }
        }
        ("Queue", "put") => Wait::new(Reason::Result, format!("room in {}", or("a full queue"))).if_left(NO_CONSUMER),
        ("Queue", "join") => {
            let wait =
                Wait::new(Reason::Result, format!("`task_done` to be called for every item of {}", or("a queue")));
            match (length(reader, object), unreported(reader, object)) {
                (_, Some(count @ 1..)) => wait
                    .remarking(format!(
                        "It has had no `task_done` for {} taken from it.",
                        counted(count as usize, "item")
                    ))
                    .if_left(NO_TASK_DONE),
                (Some(length @ 1..), _) => wait
                    .remarking(format!("It holds {} that nobody has taken.", counted(length as usize, "item")))
                    .if_left(NOT_TAKEN),
                _ => wait.if_left(NO_TASK_DONE),
            }
        }
        ("Event", "wait") => notified("event", NOT_SET),
        ("Condition", "wait") => notified("condition", NOT_NOTIFIED),
        ("Condition", "wait_for") => notified("condition", NOTIFY_ALL),
        ("Barrier", "wait") => Wait::new(Reason::Result, format!("the others at {}", or("a barrier"))).if_left(TOO_FEW),
        ("Semaphore", _) => Wait::new(Reason::Result, or("a semaphore")).if_left(super::locks::NOT_RELEASED),
        ("Lock" | "RLock", _) | ("Condition", "__aenter__") => {
            Wait::new(Reason::Lock, or("a lock")).if_left(super::locks::NOT_RELEASED)
        }
        _ => return None,
    };
    Some(Primitive { object, wait: wait.ended_by(Waker::AnyInProcess, true), depth })
}

/// A queue keeps its items in a deque or a list, which both have their length there.
pub fn length(reader: &Reader, queue: u64) -> Option<u64> {
    let items = reader.attribute(queue, "queue").or_else(|| reader.attribute(queue, "_queue"))?;
    reader.heap.word(items, reader.heap.layout.object_size)
}

/// How many items were taken from a queue, and have had no `task_done`.
fn unreported(reader: &Reader, queue: u64) -> Option<u64> {
    let unfinished = reader.number(queue, "unfinished_tasks").or_else(|| reader.number(queue, "_unfinished_tasks"))?;
    unfinished.checked_sub(length(reader, queue)?)
}
