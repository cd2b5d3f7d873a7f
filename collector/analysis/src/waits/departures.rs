//! The threads, tasks and children that can end no wait any more.

use super::Waits;
use crate::evidence::wait::{Departure, Waker};
use crate::evidence::words::quoted;
use lastgasp_snapshot::activity::ProcessState;

impl Waits<'_> {
    /// Those that failed come first.
    pub fn departures(&self) -> &[Departure] {
        &self.departures
    }

    pub fn first_failure(&self) -> Option<&Departure> {
        self.departures.first().filter(|departure| departure.has_failed)
    }

    pub(super) fn find_departures(&self) -> Vec<Departure> {
        let of_runtimes = self.evidence.present_runtimes().flat_map(|runtime| runtime.departures()).cloned();
        let mut all: Vec<_> = of_runtimes.collect();
        // A runtime knows more of a child than the kernel does.
        let known: Vec<_> = all.iter().filter_map(|departure| departure.child).collect();
        all.extend(self.ended_children().into_iter().filter(|it| it.child.is_none_or(|pid| !known.contains(&pid))));
        all.sort_by_key(|departure| !departure.has_failed);
        all
    }

    /// Those that have not been waited for, and those that can never go on.
    pub fn ended_children(&self) -> Vec<Departure> {
        let children = self.process(self.evidence.facts.pid).into_iter().flat_map(|own| &own.children);
        children.filter_map(|&pid| self.of_child(self.process(pid)?)).collect()
    }

    pub fn of_child(&self, child: &ProcessState) -> Option<Departure> {
        let name = quoted(&child.name);
        if let Some(code) = child.exit_code() {
            return Some(Departure::of_child(self.evidence.facts, &name, child.pid, code));
        }
        let threads = self.members(child.pid);
        let wants_thread = |&it| self.is_stuck(it) && self.of(it).is_some_and(|wait| wait.waker == Waker::AnyInProcess);
        (child.forked && !threads.is_empty() && threads.iter().all(wants_thread)).then(|| Departure {
            sentence: format!(
                "Its child {name} (pid {}), which `fork` made, waits for another thread and has none that can run.",
                child.pid
            ),
            has_failed: true,
            child: Some(child.pid),
            advice: Some("fork before any thread starts, or start the child in a way that does not copy this process."),
        })
    }
}
