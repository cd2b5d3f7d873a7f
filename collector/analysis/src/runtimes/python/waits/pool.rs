//! A `multiprocessing.Pool` replaces a worker that dies, and forgets the task that it had.
//!
//! The proof is that a result is outstanding while every worker waits for a task and the pool's threads have none to pass on.

use super::{Reader, children};
use crate::evidence::wait::{Party, Reason, Wait, Waker};
use crate::runtimes::python::frames::PythonFrame;
use lastgasp_snapshot::Call;
use lastgasp_snapshot::activity::{State, ThreadState};

const MOST_WORKERS: usize = 512;
const AFTER_DEATH: &str = "use concurrent.futures.ProcessPoolExecutor, which raises an error when a worker dies. \
                           Under `lastgasp run`, a worker's crash gets a report of its own.";
const AFTER_BAD_RESULT: &str = "look at the traceback of `_handle_results` in the output. Most often a task raised an \
                                exception whose class cannot be rebuilt from its `args`.";
const AFTER_RESTARTS: &str = "see in their output why the workers end. If the initializer raises, or the script starts its pool \
                              outside `if __name__ == '__main__':` under spawn, a Pool restarts them for ever.";

/// `frame` is one of pool.py's.
pub fn wait(reader: &Reader, frame: &PythonFrame) -> Option<Wait> {
    let (heap, pool) = (reader.heap, pool_of(reader, frame)?);
    heap.word(reader.attribute(pool, "_cache")?, heap.layout.dict_used).filter(|&outstanding| outstanding > 0)?;
    let wait = proved(reader, pool).or_else(|| with_new_workers(reader, pool))?;
    Some(match children::lost_worker(reader).filter(|_| wait.advice != Some(AFTER_BAD_RESULT)) {
        Some(failure) => Wait { tells_of_failure: true, ..wait.remarking(failure) },
        None => wait,
    })
}

/// Short of a proof, it is worth telling that workers have been replaced, unless the pool is meant to do so.
fn with_new_workers(reader: &Reader, pool: u64) -> Option<Wait> {
    reader.number(pool, "_maxtasksperchild").is_none().then_some(())?;
    let Party::Thread(first_id) = reader.party_of(reader.attribute(pool, "_task_handler")?)? else { return None };
    let workers = reader.members(reader.attribute(pool, "_pool")?);
    let pids = workers.iter().map(|&worker| reader.number(reader.attribute(worker, "_popen")?, "pid"));
    let new = pids.collect::<Option<Vec<_>>>()?.into_iter().filter(|&pid| is_new(reader, pid as u32, first_id)).count();
    // Workers are numbered as they start.
    let number = |&worker: &u64| reader.heap.integer(*reader.members(reader.attribute(worker, "_identity")?).last()?);
    let is_restarting = workers.iter().filter_map(number).min().is_none_or(|it| it > 2 * workers.len() as i128);
    let wait = Wait::new(Reason::Result, "a result of a process pool");
    Some(match new {
        _ if new == workers.len() && is_restarting => wait
            .remarking("All its first workers have ended, and it has been starting new ones.")
            .suspect(AFTER_RESTARTS),
        0 => return None,
        _ => {
            wait.remarking("A worker has died and was replaced, and any task that it had is lost.").suspect(AFTER_DEATH)
        }
    })
}

/// The pool starts its threads after its first workers. Ids begin again when they run out, so they count from the parent's.
fn is_new(reader: &Reader, worker: u32, thread: u32) -> bool {
    let parent = reader.process.snapshot.facts.pid;
    worker.wrapping_sub(parent) > thread.wrapping_sub(parent)
}

fn proved(reader: &Reader, pool: u64) -> Option<Wait> {
    let (heap, facts) = (reader.heap, &reader.process.snapshot.facts);
    let activity = facts.activity.as_ref()?;
    let part = |path: &[&str]| path.iter().try_fold(pool, |object, name| reader.attribute(object, name));

    let call_of = |thread: &ThreadState| {
        Some(thread.call.filter(|_| thread.state == State::Asleep)?.meaning(reader.process.snapshot.architecture))
    };
    // Its id, what it waits in, and its innermost function.
    let handler = |name| {
        let Party::Thread(id) = reader.party_of(part(&[name])?)? else { return None };
        let function = reader.threads.iter().find(|thread| thread.id == id)?.frames.first()?.code.bare_name();
        Some((id, activity.own()?.threads.iter().find(|thread| thread.id == id).and_then(call_of), function))
    };
    let (first_id, Some(Call::Futex(_)), "_handle_tasks") = handler("_task_handler")? else { return None };
    let results = handler("_result_handler");
    let nobody = |why: &str, advice| {
        // A timeout takes the proof of a deadlock away, but brings no result.
        let wait = Wait::new(Reason::Result, "a result of a process pool").suspect(advice);
        Some(wait.ended_by(Waker::Nobody(why.to_owned()), true))
    };
    if reader.party_of(part(&["_result_handler"])?).is_none() && !facts.forked {
        return nobody("whose thread that receives results has ended", AFTER_BAD_RESULT);
    }
    results.filter(|results| matches!(results, (_, Some(Call::Read(_)), "_recv")))?;

    let tasks = heap.integer(part(&["_inqueue", "_writer", "_handle"])?)? as i32;
    let inode = |queue, lock| {
        let semaphore = heap.word(part(&[queue, lock, "_semlock"])?, heap.layout.object_body)?;
        Some(reader.process.snapshot.maps.at(semaphore)?.inode)
    };
    let locks = [inode("_inqueue", "_rlock")?, inode("_outqueue", "_wlock")?];
    let (workers, count) = heap.items(part(&["_pool"])?, MOST_WORKERS)?;
    let mut is_replaced = false;
    for worker in workers.iter().filter(|_| count as usize == workers.len()) {
        let pid = reader.number(reader.attribute(*worker, "_popen")?, "pid")? as u32;
        let main = activity.processes.iter().find_map(|it| it.threads.first().filter(|main| main.id == pid))?;
        let target = main.target.as_ref()?;
        let is_idle = match call_of(main)? {
            Call::Read(_) => target.holders.iter().any(|it| (it.pid, it.descriptor) == (facts.pid, Some(tasks))),
            _ => target.inode.is_some_and(|inode| locks.contains(&inode)),
        };
        is_idle.then_some(())?;
        is_replaced |= is_new(reader, pid, first_id);
    }
    workers.first().filter(|_| count as usize == workers.len())?;
    let is_routine = part(&["_maxtasksperchild"]).and_then(|limit| heap.integer(limit)).is_some();
    match is_replaced && !is_routine {
        true => nobody("whose workers are all idle: one has died and was replaced, and its task is lost", AFTER_DEATH),
        false => nobody("whose workers are all idle: a task is lost, probably because its worker died", AFTER_DEATH),
    }
}

/// The frame's `self` is the pool or a result of it. In 3.7 only the pool's own thread leads from the second to the first.
fn pool_of(reader: &Reader, frame: &PythonFrame) -> Option<u64> {
    let (heap, receiver) = (reader.heap, reader.first_argument(frame)?);
    let is_pool = |object: &u64| heap.derives(*object, &["Pool"]);
    let by_cache = || {
        let cache = reader.attribute(receiver, "_cache")?;
        let frames = reader.threads.iter().flat_map(|thread| thread.frames.iter().take(2));
        let mut pools = frames.filter_map(|frame| reader.first_argument(frame)).filter(is_pool);
        pools.find(|&pool| reader.attribute(pool, "_cache") == Some(cache))
    };
    matches!(frame.code.bare_name(), "wait" | "next" | "join").then_some(())?;
    Some(receiver).filter(is_pool).or_else(|| reader.attribute(receiver, "_pool").filter(is_pool)).or_else(by_cache)
}
