//! The children that have ended. One that has been waited for is gone, but the object that stood for it remembers how.

use super::{MOST_MEMBERS, Reader, tracebacks};
use crate::evidence::wait::Departure;
use crate::evidence::words::quoted;
use crate::runtimes::python::sets;

/// `variables` are those that the main thread can reach, with their paths.
pub fn ended(reader: &Reader, variables: &[(String, u64)]) -> Vec<Departure> {
    let (facts, printed) = (&reader.process.snapshot.facts, tracebacks::of_others(reader));
    let of_process = |process: u64| {
        reader.number(process, "_parent_pid").filter(|&parent| parent == u64::from(facts.pid))?;
        let (pid, code) = end_of(reader, reader.attribute(process, "_popen")?)?;
        let name = reader.heap.name(reader.attribute(process, "_name")?)?;
        let mut departure = Departure::of_child(facts, &quoted(&name), pid, code);
        if let Some(traceback) = printed.iter().find(|it| code == 1 && it.process() == Some(&*name)) {
            departure.sentence += &format!(" It raised {}", traceback.error);
        }
        Some(departure)
    };
    let of_command = |(path, command): &(String, u64)| {
        // `communicate` hands its caller the outcome, and SIGTERM is most often the caller's own.
        let is_open =
            reader.heap.derives(*command, &["Popen"]) && reader.number(*command, "_communication_started")? == 0;
        let (pid, code) =
            is_open.then(|| end_of(reader, *command))?.filter(|it| it.1 != 0 && it.1 != -libc::SIGTERM)?;
        let mut departure = Departure::of_child(facts, &format!("`{path}`"), pid, code);
        let is_redirected = reader.attribute(*command, "stderr").is_some_and(|it| !reader.heap.is_a(it, "NoneType"));
        let traceback = printed.iter().find(|it| it.process().is_none() && it.thread().is_none());
        if let Some(traceback) = traceback.filter(|_| code == 1 && !is_redirected) {
            departure.sentence +=
                &format!(" The last traceback of another process on standard error is of {}", traceback.error);
        }
        Some(departure)
    };
    let dangling = reader.global("multiprocessing.process", "_dangling");
    let processes = dangling.and_then(|all| sets::weak_members(reader.heap, all, MOST_MEMBERS)).unwrap_or_default();
    let mut all: Vec<_> =
        processes.into_iter().filter_map(of_process).chain(variables.iter().filter_map(of_command)).collect();
    all.sort_by_key(|departure| departure.child);
    all.dedup_by_key(|departure| departure.child);
    all
}

/// The pid of a `Popen` of either module, and its exit status or minus its signal.
fn end_of(reader: &Reader, child: u64) -> Option<(u32, i32)> {
    let pid = reader.number(child, "pid")? as u32;
    let collected = reader.attribute(child, "returncode").and_then(|code| reader.heap.integer(code));
    let uncollected = || reader.process.snapshot.facts.activity.as_ref()?.process(pid)?.exit_code();
    Some((pid, collected.map(|code| code as i32).or_else(uncollected)?))
}

/// A pool keeps nothing of a worker that it has replaced, so only a traceback or a report can tell how that ended.
pub fn lost_worker(reader: &Reader) -> Option<String> {
    let printed = tracebacks::of_others(reader);
    let of_traceback = printed.iter().find_map(|it| {
        let name = it.process().filter(|name| name.contains("PoolWorker"))?;
        Some(format!("The worker {} has failed with {}", quoted(name), it.error))
    });
    of_traceback.or_else(|| {
        let facts = &reader.process.snapshot.facts;
        let crash = facts.activity.as_ref()?.crashes.iter().find(|crash| crash.executable == facts.executable)?;
        Some(format!("In the same run, pid {} {}, as report {} tells.", crash.pid, crash.ending, crash.id))
    })
}
