//! A script's lock may record no owner. A thread whose code has come past `acquire` on it, and no `release`, is likely to be that.

use super::Waits;
use crate::evidence::statement::{Place, Statement};
use crate::evidence::syntax::mentions;
use crate::evidence::wait::{Party, Reason, Waker};

/// The code of further threads and frames is not read.
const MOST_THREADS: usize = 16;
const MOST_TASKS: usize = 64;
const MOST_FRAMES: usize = 4;
const RELEASE_FIRST: &str = "release it before the call that takes it again: such a lock is not reentrant.";

impl Waits<'_> {
    pub(super) fn follow_acquisitions(&mut self) {
        self.find_holders();
        let of_tasks =
            self.own().iter().take(MOST_THREADS).filter_map(|&party| Some((party, self.task_that_holds(party)?)));
        for (party, holder) in Vec::from_iter(of_tasks) {
            self.waits.entry(party).and_modify(|wait| wait.waker = Waker::Likely(holder));
        }
        let waiters = self.own().iter().take(MOST_THREADS);
        let nested: Vec<_> = waiters.filter_map(|&party| Some((party, self.own_acquisition(party)?))).collect();
        for (party, remark) in nested {
            self.waits.entry(party).and_modify(|wait| *wait = wait.clone().remarking(remark).if_left(RELEASE_FIRST));
        }
    }

    /// A sentence about a caller of the waiter's that has taken a lock of the same name.
    fn own_acquisition(&self, party: Party) -> Option<String> {
        let path = self.wanted_variable(party)?;
        let mut callers = self.own_frames(party).take(MOST_FRAMES).skip(1);
        let caller = callers.find(|frame| self.evidence.statement(frame).is_some_and(|it| has_acquired(&it, path)))?;
        let place = self.evidence.describe(caller);
        Some(format!("Its own caller {place} has come past `{path}.acquire()`, and no release since."))
    }

    /// The variable of the lock that it waits for, if that has no known holder.
    fn wanted_variable(&self, party: Party) -> Option<&str> {
        let wait = self.of(party).filter(|it| it.reason == Reason::Lock && it.waker == Waker::AnyInProcess)?;
        wait.object.strip_prefix('`')?.strip_suffix('`')
    }

    /// A task's variables are not read. Its lock is known by its name, if only one task has taken that in the waiter's file.
    fn task_that_holds(&self, waiter: Party) -> Option<Party> {
        let is_task = |party: &Party| matches!(party, Party::Task(_));
        let (path, file) =
            (self.wanted_variable(waiter).filter(|_| is_task(&waiter))?, &self.own_frames(waiter).next()?.file);
        let holds = |task: &Party| {
            let frames = self.own_frames(*task).filter(|frame| frame.file == *file).take(MOST_FRAMES);
            frames.filter_map(|frame| self.evidence.statement(frame)).any(|it| has_acquired(&it, path))
        };
        // Among more tasks than are read, another may have it.
        let tasks = Some(self.own()).filter(|all| all.len() <= MOST_TASKS)?.iter().copied().filter(is_task);
        let mut holders = tasks.filter(holds);
        holders.next().filter(|&holder| holder != waiter && holders.next().is_none())
    }

    fn find_holders(&mut self) {
        let wanted = self.own().iter().filter_map(|&party| {
            let wait = self.of(party).filter(|it| it.reason == Reason::Lock && it.waker == Waker::AnyInProcess)?;
            Some((party, wait.script_object?))
        });
        let wanted: Vec<_> = wanted.collect();
        if wanted.is_empty() {
            return;
        }
        let threads = self.own().iter().take(MOST_THREADS);
        let held: Vec<_> =
            threads.flat_map(|&party| self.acquired_by(party).into_iter().map(move |it| (party, it))).collect();
        for (party, lock) in wanted {
            let mut holders = held.iter().filter(|it| it.1 == lock).map(|it| it.0);
            // A thread that takes a lock twice may be waiting for another to release it, as a signal.
            if let (Some(holder), None) = (holders.next().filter(|&it| it != party), holders.next()) {
                self.waits.entry(party).and_modify(|wait| wait.waker = Waker::Likely(holder));
            }
        }
    }

    fn acquired_by(&self, party: Party) -> Vec<u64> {
        let statements = self.own_frames(party).take(MOST_FRAMES).filter_map(|frame| self.evidence.statement(frame));
        let held = |it: Statement| {
            Vec::from_iter(it.visible.iter().filter(|lock| has_acquired(&it, &lock.path)).map(|lock| lock.object))
        };
        let mut locks: Vec<_> = statements.flat_map(held).collect();
        locks.sort_unstable();
        locks.dedup();
        locks
    }
}

fn has_acquired(statement: &Statement, path: &str) -> bool {
    let (acquire, release) = (format!("{path}.acquire()"), format!("{path}.release"));
    let acquires = |text: &str| text.trim_start_matches("await ") == acquire;
    let mut lines = statement.earlier.iter().take_while(|it| it.place != Place::Around || !mentions(&it.text, "def"));
    let last = lines.find(|line| acquires(&line.text) || mentions(&line.text, &release));
    last.is_some_and(|it| acquires(&it.text) && it.place == Place::Before)
}
