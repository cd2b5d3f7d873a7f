//! The state and the system call of each thread of a process.

use super::{children, numbered, stat, text, time_on_cpu};
use crate::capture::stat::nested_ids;
use crate::capture::stops::stop_signal;
use lastgasp_snapshot::activity::{ProcessState, State, ThreadState};
use lastgasp_snapshot::cpu::{Architecture, SystemCall};
use nix::unistd::Pid;

const REQUESTS: [i32; 7] =
    [libc::SIGHUP, libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM, libc::SIGTERM, libc::SIGCHLD, libc::SIGIO];

pub struct Look {
    pub process: ProcessState,
    /// For each of its threads, what tells whether that has moved.
    marks: Vec<Mark>,
    is_stopped_in_background: bool,
}

struct Mark {
    /// The thread's id for the collector.
    id: u32,
    name: String,
    time_on_cpu: Option<u64>,
    call: Option<String>,
}

impl Look {
    pub fn at(pid: u32) -> Option<Self> {
        let stat = stat(&format!("/proc/{pid}"))?;
        let is_nested = nested_ids(std::fs::read(format!("/proc/{pid}/status")).ok()).len() > 1;
        let (threads, marks): (Vec<_>, _) =
            numbered(format!("/proc/{pid}/task")).filter_map(|id| thread(pid, id, is_nested)).unzip();
        let process = ProcessState {
            pid,
            parent: stat.parent.as_raw() as u32,
            name: stat.name,
            forked: stat.is_forked,
            awaits_signals: REQUESTS.iter().any(|signal| stat.caught & 1 << (signal - 1) != 0),
            handles_alarm: stat.caught & 1 << (libc::SIGALRM - 1) != 0,
            survives_termination: (stat.caught | stat.held_off) & 1 << (libc::SIGTERM - 1) != 0,
            is_stopped_for_terminal: false,
            children: children(pid),
            has_reaped: stat.childrens_page_faults > 0,
            exit_status: (stat.state == b'Z' && threads.is_empty()).then_some(stat.status),
            threads,
        };
        Some(Self { process, marks, is_stopped_in_background: stat.state == b'T' && stat.is_in_background })
    }

    /// Marks the threads that have run or been woken since.
    pub fn again(&mut self) {
        let pid = self.process.pid;
        for (thread, mark) in self.process.threads.iter_mut().zip(&self.marks) {
            if call_text(pid, mark.id) != mark.call || time_on_cpu(pid, mark.id) != mark.time_on_cpu {
                (thread.state, thread.position) = (State::Running, None);
            }
        }
        // Asking for the signal wakes the thread in the kernel, so this comes last.
        self.process.is_stopped_for_terminal = self.is_stopped_in_background
            && matches!(stop_signal(Pid::from_raw(pid as i32)), Some(libc::SIGTTIN | libc::SIGTTOU));
    }

    /// What the kernel says now of a thread that was not stopped, if that is in state D or in the midst of a transfer.
    pub fn in_kernel(&self, id: u32) -> Option<ThreadState> {
        let (earlier, mark) = self.process.threads.iter().zip(&self.marks).find(|(thread, _)| thread.id == id)?;
        let now = thread(self.process.pid, mark.id, false)?.0;
        let has_lasted = earlier.state == State::Asleep && earlier.call == now.call;
        let state = if has_lasted { now.state } else { State::Running };
        now.position.is_some().then(|| ThreadState { id, state, target: earlier.target.clone(), ..now })
    }

    pub fn names(&self) -> impl Iterator<Item = (u32, String)> {
        self.process.threads.iter().zip(&self.marks).map(|(thread, mark)| (thread.id, mark.name.clone()))
    }

    pub fn running(&self) -> Vec<(u32, u32)> {
        let threads = self.process.threads.iter().zip(&self.marks);
        threads
            .filter(|(thread, _)| thread.state == State::Running)
            .map(|(thread, mark)| (thread.id, mark.id))
            .collect()
    }
}

/// `None` if it has ended.
fn thread(pid: u32, id: u32, is_nested: bool) -> Option<(ThreadState, Mark)> {
    let folder = format!("/proc/{pid}/task/{id}");
    let (time_on_cpu, call, stat) = (time_on_cpu(pid, id), call_text(pid, id), stat(&folder)?);
    let mark = Mark { id, name: stat.name, time_on_cpu, call };
    let state = match stat.state {
        b'Z' | b'X' => return None,
        b'D' => State::Uninterruptible,
        b'T' | b't' => State::Stopped,
        b'S' if mark.call.is_none() => State::Unknown,
        b'S' if mark.call.as_deref() != Some("running\n") => State::Asleep,
        _ => State::Running,
    };
    let (call, position) = call_and_position(mark.call.as_deref().unwrap_or_default());
    let is_in_kernel = state == State::Uninterruptible;
    let inner_id = || nested_ids(std::fs::read(format!("{folder}/status")).ok()).pop();
    let thread = ThreadState {
        id: if is_nested { inner_id()? } else { id },
        state,
        call,
        position: position.filter(|_| is_in_kernel || state == State::Asleep && is_cut_short(call)),
        kernel_function: is_in_kernel.then(|| text(format!("{folder}/wchan"))).flatten().filter(|name| name != "0"),
        target: None,
    };
    Some((thread, mark))
}

/// Whether a thread is now in a call that a stop would cut short.
pub fn is_in_transfer(pid: u32, id: u32) -> bool {
    is_cut_short(current_call(pid, id))
}

pub fn current_call(pid: u32, id: u32) -> Option<SystemCall> {
    call_and_position(&call_text(pid, id)?).0
}

fn is_cut_short(call: Option<SystemCall>) -> bool {
    call.is_some_and(|call| call.is_cut_short_by_a_stop(Architecture::default()))
}

/// The text has the call's number and arguments, or else -1, and then the stack pointer and the program counter.
fn call_and_position(text: &str) -> (Option<SystemCall>, Option<(u64, u64)>) {
    let mut fields = text.split_whitespace();
    let number = fields.next().and_then(|number| number.parse().ok());
    let words: Vec<_> = fields.filter_map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()).collect();
    let call = words.first_chunk().map(|&arguments| SystemCall { number, arguments });
    (call, words.last_chunk().map(|&[sp, pc]| (sp, pc)))
}

fn call_text(pid: u32, id: u32) -> Option<String> {
    text(format!("/proc/{pid}/task/{id}/syscall"))
}
