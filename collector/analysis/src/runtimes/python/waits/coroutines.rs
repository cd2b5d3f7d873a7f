//! What asyncio's tasks wait for. Any task can be cancelled, so none of these waits has only one party that can end it.

use super::event_loops::LOOP;
use super::{REACH, Reader, futures, held, is_call, is_standard, primitives};
use crate::evidence::wait::{Party, Reason, Task, Thing, Wait, Waker};
use crate::runtimes::python::frames::PythonFrame;
use crate::runtimes::python::tasks::Suspended;
use crate::runtimes::python::threads::Thread;
use foldhash::HashMap;
use lastgasp_snapshot::cpu::Registers;

const NO_RESULT: &str =
    "give the future a result or an exception on every path, also when its connection closes or its task fails.";
const HOLDS_SLOT: &str = "leave `async with` on the semaphore before awaiting tasks that need it too.";
const NOT_CANCELLED: &str = "let CancelledError leave that task, if it catches that. It may instead be waiting as it cleans up, \
                             in its own code or a library's: its stack then shows for what.";
const BUSY_EXECUTOR: &str = "make that call return before the main coroutine does: a thread cannot be cancelled.";
const CLOSE_CONNECTIONS: &str = "close the server's connections first: from Python 3.12, wait_closed() waits for them all. \
                                 Have each handler close its writer, or call close_clients() from 3.13.";
const ABORT_CONNECTION: &str = "give wait_closed() a timeout, and then call transport.abort(): it waits until the other end has taken \
                                all that was written, and over TLS until that has answered the close.";
const CLOSE_PIPES: &str = "read the child's pipes to their end, and stop any process that it left behind with them.";
/// The calls in which a task waits for something outside the process.
#[rustfmt::skip]
const OUTSIDE: [(&str, &[&str], Reason, Thing, &str); 5] = [
    ("/asyncio/tasks.py", &["sleep"], Reason::Sleep, Thing::Other, ""),
    ("/asyncio/streams.py", &["_wait_for_data"], Reason::Input, Thing::Other, "a stream"),
    ("/asyncio/streams.py", &["_drain_helper"], Reason::Output, Thing::Other, "a full stream"),
    ("/asyncio/base_subprocess.py", &["_wait"], Reason::Child, Thing::Other, "a child"),
    (LOOP, &["serve_forever"], Reason::Work, Thing::Connection, "a connection"),
];

/// The tasks that are inside `with` or `async with` on each object.
pub type Holders = HashMap<u64, Vec<u64>>;

pub fn holders(reader: &Reader, suspended: &[Suspended]) -> Holders {
    let mut holders = Holders::default();
    for task in suspended.iter().filter(|task| task.is_asyncio) {
        // A wait on a condition gives its lock up.
        let waits = task.frames.iter().take(REACH).filter(|frame| is_call(frame, "/asyncio/locks.py", &["wait"]));
        let released: Vec<_> = waits.filter_map(|frame| reader.first_argument(frame)).collect();
        let held = held::by_frames(reader, &task.frames).into_iter().filter(|object| !released.contains(object));
        held.for_each(|object| holders.entry(object).or_default().push(task.address));
    }
    holders
}

/// The wait of a thread whose loop has nothing to run, and the task that the loop is to complete.
pub fn idle_loop(
    reader: &Reader,
    thread: &Thread,
    registers: &Registers,
    suspended: &[Suspended],
) -> Option<(Wait, Option<u64>)> {
    let event_loop = reader.first_argument(thread.frames.get(1).filter(|it| is_call(it, LOOP, &["_run_once"]))?)?;
    let size = |owner, name| reader.heap.word(reader.attribute(owner, name)?, reader.heap.layout.dict_used);
    let selector = reader.attribute(event_loop, "_selector").filter(|&it| reader.heap.derives(it, &["EpollSelector"]));
    // With no timer, no signal and only its own socket to watch, it can be woken only by another thread.
    let is_closed = (registers.system_call(reader.process)?.arguments[3] as i32) < 0
        && selector.and_then(|selector| size(selector, "_fd_to_key")) == Some(1)
        && size(event_loop, "_signal_handlers") == Some(0);
    let wait = Wait::new(Reason::Work, "events").of(Thing::Events);
    let run = thread.frames.iter().take(REACH).find(|frame| is_call(frame, LOOP, &["run_until_complete"]));
    let future = run.and_then(|frame| reader.local(frame, "future"));
    if thread.frames.iter().take(REACH).any(|frame| is_call(frame, "/asyncio/runners.py", &["_cancel_all_tasks"])) {
        let cancelled = reader.members(reader.attribute(future?, "_children")?);
        let task = suspended.iter().find(|task| cancelled.contains(&task.address))?;
        let wait = Wait::new(Reason::Join, "a task").ended_by(Waker::Likely(Party::Task(task.address)), is_closed);
        return Some((
            wait.remarking("asyncio.run is ending and has cancelled that task, which goes on.").suspect(NOT_CANCELLED),
            None,
        ));
    }
    Some((if is_closed { wait.ended_by(Waker::AnyInProcess, true) } else { wait }, future))
}

pub fn tasks(reader: &Reader, suspended: &[Suspended], holders: &Holders, main: Option<u64>) -> Vec<Task> {
    let all = suspended.iter().filter(|task| task.is_asyncio);
    let workers = if suspended.is_empty() { HashMap::default() } else { futures::workers_for_loops(reader) };
    let direct: HashMap<_, _> =
        all.clone().map(|task| (task.address, direct_wait(reader, task, holders, &workers))).collect();
    // Of several tasks that it awaits, one that is held up tells more than one that is idle.
    let rank = |task: &u64| direct[task].as_ref().map_or(1, |wait| if wait.reason.is_idle() { 2 } else { 0 });
    let describe = |task: &Suspended| {
        let joined = || {
            let other = awaited(reader, task).into_iter().filter(|it| direct.contains_key(it)).min_by_key(rank)?;
            Some(Wait::new(Reason::Join, "a task").ended_by(Waker::Likely(Party::Task(other)), true))
        };
        let mut wait = direct[&task.address].clone().or_else(joined).unwrap_or_else(|| on_future(reader, task));
        if wait.reason == Reason::Join
            && task.frames.first().is_some_and(|it| is_call(it, "/asyncio/tasks.py", &["_cancel_and_wait"]))
        {
            wait = wait
                .remarking("`wait_for` has timed out and cancelled that task, which goes on.")
                .suspect(NOT_CANCELLED);
        }
        Task {
            party: Party::Task(task.address),
            name: task.name.clone(),
            is_main: Some(task.address) == main,
            wait: Some(wait),
        }
    };
    all.map(describe).collect()
}

/// The descriptor of the `StreamReader` that a task waits on.
pub fn stream_of(reader: &Reader, task: &Suspended) -> Option<i32> {
    let frame = task.frames.first().filter(|frame| is_call(frame, "/asyncio/streams.py", &["_wait_for_data"]))?;
    let transport = reader.attribute(reader.first_argument(frame)?, "_transport")?;
    reader.number(transport, "_sock_fd").or_else(|| reader.number(transport, "_fileno"))?.try_into().ok()
}

fn direct_wait(reader: &Reader, task: &Suspended, holders: &Holders, workers: &HashMap<u64, u32>) -> Option<Wait> {
    let innermost = task.frames.first()?;
    if task.future.is_none() {
        return Some(Wait::new(Reason::Work, "its turn").of(Thing::Nothing));
    }
    if task.frames.iter().any(|frame| is_call(frame, LOOP, &["shutdown_default_executor"])) {
        let wait = Wait::new(Reason::Join, "a thread").remarking("asyncio.run is ending, and waits for its executor.");
        return Some(
            wait.ended_by(Waker::Likely(Party::Thread(workers.values().copied().min()?)), true).suspect(BUSY_EXECUTOR),
        );
    }
    if let Some(wait) = on_closing(reader, innermost) {
        return Some(wait);
    }
    if let Some(&worker) = task.future.and_then(|future| workers.get(&future)) {
        return Some(Wait::new(Reason::Result, "a result").ended_by(Waker::Likely(Party::Thread(worker)), true));
    }
    if let Some(&(.., reason, thing, name)) = OUTSIDE.iter().find(|call| is_call(innermost, call.0, call.1)) {
        return Some(Wait { descriptor: stream_of(reader, task), ..Wait::new(reason, name).of(thing) });
    }
    let primitives::Primitive { object, wait, .. } = primitives::find(reader, &task.frames)?;
    let is_taken = wait.reason == Reason::Lock || reader.heap.derives(object, &["Semaphore"]);
    Some(match holders.get(&object).filter(|_| is_taken).map_or(&[][..], Vec::as_slice) {
        all if all.contains(&task.address) => primitives::taken_again(wait, Party::Task(task.address)),
        &[holder, ..] if wait.reason == Reason::Lock => wait.ended_by(Waker::Likely(Party::Task(holder)), true),
        &[holder, ..] => Wait { advice: Some(HOLDS_SLOT), ..wait }.ended_by(Waker::Likely(Party::Task(holder)), true),
        [] => wait,
    })
}

/// A server or a connection that is closed, and a child that has ended, are not done until their streams are.
fn on_closing(reader: &Reader, frame: &PythonFrame) -> Option<Wait> {
    let is_none = |name| Some(reader.heap.is_a(reader.attribute(reader.first_argument(frame)?, name)?, "NoneType"));
    if is_call(frame, LOOP, &["wait_closed"]) && is_none("_sockets")? {
        let wait = Wait::new(Reason::Result, "the connections of a closed server to end");
        return Some(wait.suspect(CLOSE_CONNECTIONS));
    }
    if is_call(frame, "/asyncio/streams.py", &["wait_closed"]) {
        let transport = reader.attribute(reader.first_argument(frame)?, "_transport")?;
        let is_closing = ["_closing", "_closed"].iter().any(|name| reader.number(transport, name) == Some(1));
        let wait = Wait::new(Reason::Result, "a connection that it has closed to end");
        return is_closing.then(|| wait.suspect(ABORT_CONNECTION));
    }
    (is_call(frame, "/asyncio/base_subprocess.py", &["_wait"]) && !is_none("_returncode")?)
        .then(|| Wait::new(Reason::Result, "the pipes of a child that has ended to close").suspect(CLOSE_PIPES))
}

/// The future itself, or those that `gather`, `wait`, `wait_for` or a `TaskGroup` wait for.
fn awaited(reader: &Reader, task: &Suspended) -> Vec<u64> {
    let frame = task.frames.first().filter(|frame| is_standard(frame));
    let group = frame.and_then(|frame| reader.attribute(reader.first_argument(frame)?, "_tasks"));
    let single = frame.and_then(|frame| reader.local(frame, "fut")).into_iter().chain(task.future);
    let gathered = single.clone().filter_map(|future| reader.attribute(future, "_children"));
    let several = gathered.chain(group).chain(frame.and_then(|frame| reader.local(frame, "fs")));
    single.chain(several.flat_map(|collection| reader.members(collection))).collect()
}

/// A future that no variable has is there to be awaited for ever, or is known only to a library.
fn on_future(reader: &Reader, task: &Suspended) -> Wait {
    let wait = match task.future.and_then(|future| reader.name_of(future, &task.frames)) {
        Some(name) => Wait::new(Reason::Work, format!("the future {name}")).of(Thing::Notification).if_left(NO_RESULT),
        None => Wait::new(Reason::Work, "a future").of(Thing::Nothing),
    };
    wait.ended_by(Waker::AnyInProcess, true)
}
