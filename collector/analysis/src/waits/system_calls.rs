//! The waits that a system call shows, with what the survey found at their other ends.

use crate::evidence::Evidence;
use crate::evidence::wait::{Reason, Thing, Wait, Waker};
use crate::evidence::words::quoted;
use lastgasp_snapshot::activity::{State, Target, TargetKind, ThreadState};
use lastgasp_snapshot::{Call, Memory};

const NOT_ACCEPTED: &str = "find why the server does not come to `accept`: it may not be serving, or be busy with another connection, \
                            perhaps the one that this call is made for. Give the read a timeout too.";

const OFF_TERMINAL: &str = "give that process /dev/null for its input, or run it in the foreground: \
                            after SIGCONT it would only be stopped again.";

/// The wait of a thread whose registers were not read.
pub fn of_surveyed(evidence: &Evidence, thread: &ThreadState) -> Option<Wait> {
    let call = thread.call.map(|call| call.meaning(evidence.process.snapshot.architecture));
    let is_own = evidence.facts.activity.as_ref()?.own()?.threads.as_ptr_range().contains(&std::ptr::from_ref(thread));
    match thread.state {
        State::Running | State::Unknown => None,
        State::Stopped if is_stopped_for_terminal(evidence, thread) => Some(Wait {
            advice: Some(OFF_TERMINAL),
            ..Wait::new(Reason::Stopped, "its use of the terminal from the background")
        }),
        State::Stopped => Some(Wait::new(Reason::Stopped, "a signal or a debugger")),
        State::Asleep => Some(wait(evidence, call?, Some(thread), is_own)),
        State::Uninterruptible => {
            let file = match call {
                Some(Call::Open(path)) if is_own => path_at(evidence, path),
                _ => thread.target.as_ref().and_then(|target| target.name.as_deref()).map(quoted),
            };
            let number = thread.call.and_then(|call| call.number);
            let name = number.and_then(|number| evidence.process.snapshot.architecture.system_call_name(number));
            let details = [
                name.map(|name| format!(" during `{name}`")),
                file.map(|file| format!(" of {file}")),
                thread.kernel_function.as_ref().map(|function| format!(", at {function}")),
            ];
            Some(Wait::new(Reason::Kernel, String::from_iter(details.into_iter().flatten())))
        }
    }
}

fn is_stopped_for_terminal(evidence: &Evidence, thread: &ThreadState) -> bool {
    let mut processes = evidence.facts.activity.iter().flat_map(|activity| &activity.processes);
    processes.any(|it| it.is_stopped_for_terminal && it.threads.as_ptr_range().contains(&std::ptr::from_ref(thread)))
}

/// `surveyed` is what the survey found of the thread in this call. Only this process's own memory can be read.
pub fn wait(evidence: &Evidence, call: Call, surveyed: Option<&ThreadState>, is_own: bool) -> Wait {
    let target = surveyed.and_then(|thread| thread.target.as_ref());
    let wait = match call {
        Call::Futex(_) if target.is_some() => Wait::new(Reason::Wakeup, "another process"),
        Call::Futex(futex) => {
            return Wait::new(Reason::Wakeup, "another of its threads").ended_by(Waker::AnyInProcess, !futex.is_timed);
        }
        Call::Read(_) if target.is_some_and(|target| target.kind == TargetKind::Other) => {
            Wait::new(Reason::Work, "events").of(Thing::Events)
        }
        Call::Read(descriptor) => Wait::new(Reason::Input, describe(descriptor, target, "")),
        Call::Write(descriptor) => Wait::new(Reason::Output, describe(descriptor, target, "full ")),
        Call::Connect(_) => {
            let address = target.and_then(|target| target.name.as_deref()).map(quoted);
            Wait::new(
                Reason::Input,
                format!("{}, which has not answered yet", address.as_deref().unwrap_or("a server")),
            )
        }
        Call::Open(path) => {
            let path = is_own.then(|| path_at(evidence, path)).flatten();
            Wait::new(Reason::Input, path.as_deref().unwrap_or("a file")).of(Thing::Path)
        }
        Call::Accept => Wait::new(Reason::Work, "a connection").of(Thing::Connection),
        // Whoever knows that this poll is for something particular changes the reason, and then has the name.
        Call::Poll { .. } => match target.filter(|it| matches!(it.kind, TargetKind::Pipe | TargetKind::Socket)) {
            Some(target) => {
                return with_holders(Wait::new(Reason::Work, describe(-1, Some(target), "")), target, false);
            }
            None => Wait::new(Reason::Work, "events").of(Thing::Events),
        },
        Call::Child(_) => Wait::new(Reason::Child, "a child"),
        Call::FileLock { descriptor, .. } => {
            Wait::new(Reason::FileLock, format!("a lock on {}", describe(descriptor, target, "")))
        }
        Call::Sleep => Wait::new(Reason::Sleep, ""),
        Call::Signal => Wait::new(Reason::Work, "a signal").of(Thing::Events),
        Call::Other(name) => Wait::new(Reason::Wakeup, format!("the end of {name}")),
    };
    match target {
        Some(target) => with_holders(wait, target, target.has_all_holders),
        None => wait,
    }
}

/// Adds what capture found at the other end of a task's stream. The task may have a timeout.
pub fn with_stream(evidence: &Evidence, wait: Wait) -> Wait {
    let mut streams = evidence.facts.activity.iter().flat_map(|activity| &activity.streams);
    match streams.find(|stream| Some(stream.0) == wait.descriptor) {
        Some((number, target)) => {
            let adjective = if wait.reason == Reason::Output { "full " } else { "" };
            let object = describe(target.copy_of.unwrap_or(*number), Some(target), adjective);
            with_holders(Wait { object, ..wait }, target, false)
        }
        None => wait,
    }
}

pub fn with_holders(wait: Wait, target: &Target, is_endless: bool) -> Wait {
    let wait = match target.kind {
        TargetKind::Pipe => wait.of(Thing::Pipe),
        TargetKind::Socket => Wait { is_remote: target.name.is_some(), ..wait.of(Thing::Socket) },
        TargetKind::Terminal => wait.of(Thing::Terminal),
        _ => wait,
    };
    let wait = if target.is_unaccepted {
        let wait = wait.remarking("The server listens, but has not accepted that connection.");
        Wait { advice: Some(NOT_ACCEPTED), ..wait.if_left(NOT_ACCEPTED) }
    } else {
        wait
    };
    // A parent that has made a pipeline may still have its pipes, and is not the one that is to read them.
    let is_handed_on = (wait.reason, wait.thing) == (Reason::Output, Thing::Pipe)
        && target.holders.iter().any(|holder| holder.descriptor == Some(0));
    let pids_of = |only_input: bool| {
        let holders = target.holders.iter().filter(|holder| !only_input || holder.descriptor == Some(0));
        let mut pids: Vec<_> = holders.map(|holder| holder.pid).collect();
        pids.dedup();
        pids
    };
    let pids = pids_of(is_handed_on);
    let is_endless = is_endless && pids == pids_of(false);
    if pids.is_empty() { wait } else { wait.ended_by(Waker::Processes(pids), is_endless) }
}

/// Such as `a full pipe` or `standard input, a terminal`.
pub fn describe(descriptor: i32, target: Option<&Target>, adjective: &str) -> String {
    let stream = usize::try_from(descriptor).ok().and_then(|it| ["input", "output", "error"].get(it));
    let thing = target.map(|target| match (target.kind, &target.name) {
        (TargetKind::Pipe, _) => format!("a {adjective}pipe"),
        (TargetKind::Terminal, _) => "a terminal".to_owned(),
        (TargetKind::Socket, Some(address)) => format!("a {adjective}socket to {}", quoted(address)),
        (TargetKind::Socket, None) => format!("a {adjective}socket"),
        (_, name) => name.as_deref().map_or("a file".to_owned(), quoted),
    });
    match (stream, thing) {
        (Some(stream), Some(thing)) => format!("standard {stream}, {thing}"),
        (Some(stream), None) => format!("standard {stream}"),
        (None, thing) => thing.unwrap_or_else(|| format!("descriptor {descriptor}")),
    }
}

fn path_at(evidence: &Evidence, address: u64) -> Option<String> {
    Some(quoted(&String::from_utf8_lossy(&evidence.process.c_string(address, libc::PATH_MAX as usize)?)))
}
