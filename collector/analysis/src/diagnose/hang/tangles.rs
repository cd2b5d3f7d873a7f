//! The next step for parties that wait for each other, or for one that is known to be gone.

use super::advice::{IN_HANDLER, READ_WHILE_WRITING, of_runtime, on_collection, on_fork};
use super::chain::Chain;
use super::{library_locks, remarks, words};
use crate::evidence::wait::{Party, Reason, Tangle, Thing, Wait, Waker};
use crate::waits::Waits;

const TAKEN_AGAIN: &str = "release it before the call that takes it again, or make it a recursive lock.";

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// One party waits for itself.
    Knot,
    Circle,
    /// No wait is known to lead back.
    Open,
}

struct Core<'c> {
    waits: &'c Waits<'c>,
    chain: &'c Chain,
    first: &'c Wait,
    shape: Shape,
}

pub fn advice<'c>(waits: &'c Waits<'c>, chain: &'c Chain) -> Option<&'static str> {
    let shape = match (chain.back_to, chain.parties.len()) {
        (None, _) => Shape::Open,
        (Some(_), 1) => Shape::Knot,
        (Some(_), _) => Shape::Circle,
    };
    let core = Core { waits, chain, first: waits.of(chain.parties[0])?, shape };
    // Of several that want the interpreter's lock, the last is what holds up the others.
    let of_interpreter = chain.waits(waits).filter(|wait| wait.reason == Reason::InterpreterLock).last();
    (core.on_circumstances())
        .or_else(|| on_collection(waits, chain))
        .or_else(|| library_locks::advice(waits, chain))
        .or_else(|| of_interpreter.into_iter().chain(chain.waits(waits)).find_map(|wait| wait.advice))
        .or_else(|| core.on_streams())
        .or_else(|| core.on_files())
        .or_else(|| core.on_locks())
        .or_else(|| {
            (core.are_all(Reason::Join) && shape != Shape::Open)
                .then_some("none of them can end before the next does: take out one of these waits.")
        })
}

impl Core<'_> {
    fn has(&self, reason: Reason) -> bool {
        self.chain.has(self.waits, reason)
    }

    fn are_all(&self, reason: Reason) -> bool {
        self.chain.waits(self.waits).all(|wait| wait.reason == reason)
    }

    fn or(&self, tangle: Tangle, general: &'static str) -> &'static str {
        of_runtime(self.waits, self.chain, tangle).unwrap_or(general)
    }

    /// These say more than what the waits are for.
    fn on_circumstances(&self) -> Option<&'static str> {
        let (waits, chain) = (self.waits, self.chain);
        Some(if chain.parties.len() == 1 && remarks::is_locking_in_handler(waits, chain.parties[0]) {
            IN_HANDLER
        } else if self.first.waker == Waker::LostInFork {
            on_fork(waits, chain)
        } else if self.has(Reason::InterpreterLock) && chain.waits(waits).any(|it| it.thing == Thing::LoaderLock) {
            self.or(Tangle::InLoader, "code that the loader calls must not need the interpreter's lock.")
        } else if chain.reads_other_pipe(waits) {
            self.or(Tangle::OtherPipe, "one pipe is full while another is being read: read both at once, with `poll`.")
        } else {
            return None;
        })
    }

    fn on_streams(&self) -> Option<&'static str> {
        let is_socket = self.first.thing == Thing::Socket;
        let departures = || remarks::departures(self.waits, self.chain);
        let has_lost_child = || departures().iter().any(|departure| departure.child.is_some());
        if self.has(Reason::Child) && self.has(Reason::Output) {
            let general = "read from the pipe before waiting for the child to end, or send its output to a file.";
            return Some(self.or(Tangle::FullPipe, general));
        } else if self.has(Reason::Child) && self.has(Reason::Input) {
            return Some(self.or(Tangle::OpenPipe, "close the pipe to the child before waiting for it to end."));
        }
        self.are_all(self.first.reason).then_some(())?;
        Some(match (self.first.reason, self.shape) {
            (Reason::Output, Shape::Knot) => self.or(
                Tangle::OwnPipe,
                "this process has the reading end too, and does not read: close it, or read on another thread.",
            ),
            (Reason::Output, Shape::Circle) => READ_WHILE_WRITING,
            (Reason::Input, Shape::Knot) if is_socket && has_lost_child() => {
                "close the other end in this process once the child has it: a read then ends when the child does."
            }
            // The thread that was to write is gone.
            (Reason::Input, Shape::Knot) if !has_lost_child() && departures().iter().any(|it| it.has_failed) => {
                return None;
            }
            (Reason::Input, Shape::Knot) if is_socket => {
                // Another thread of the program's may well be serving it.
                let is_at_work = |party: &&Party| words::site(self.waits, **party).is_some();
                (self.waits.own().iter().filter(is_at_work).count() == 1).then_some(())?;
                "the reader's own process has the other end: serve that on another thread, or close it if a child was to use it."
            }
            (Reason::Input, Shape::Knot) => {
                // A package may keep both ends on purpose, as a queue does.
                remarks::is_in_users_code(self.waits, self.chain.parties[0]).then_some(())?;
                "the reader has the writing end open too, so it sees no end of the input: close each end that a process does not use."
            }
            (Reason::Input, Shape::Circle) if is_socket => {
                "each end waits for the other to send: check that both agree on where a message ends, and give the reader a timeout."
            }
            (Reason::Input, Shape::Circle) => {
                "each waits for the other to write: flush what was written on both sides, or close the pipe when all is written."
            }
            _ => return None,
        })
    }

    fn on_files(&self) -> Option<&'static str> {
        self.has(Reason::FileLock).then_some(())?;
        Some(match (self.shape, self.first.thing) {
            (Shape::Knot, Thing::Database) => {
                "another connection of this process has a transaction open: commit or close it first."
            }
            (Shape::Knot, _) => {
                "this process has locked the file through another descriptor: release that, or use the same lock object."
            }
            _ if self.has(Reason::Child) => "release the file's lock before waiting for a child that needs it.",
            _ => return None,
        })
    }

    fn on_locks(&self) -> Option<&'static str> {
        let (all, first) = (self.chain.waits(self.waits), self.first);
        let locks = all.clone().filter(|wait| wait.reason == Reason::Lock).count();
        let is_for_same = |it: &Wait| (&it.object, it.script_object) == (&first.object, first.script_object);
        Some(match (locks, self.shape) {
            (1, _) if matches!(first.waker, Waker::Nobody(_)) => "release it on every path by which its owner ends.",
            // A runtime's own kinds of lock cannot take the place of a native one.
            (1, Shape::Knot) if first.script_object.is_none() => TAKEN_AGAIN,
            (1, Shape::Knot) => self.or(Tangle::OwnLock, TAKEN_AGAIN),
            (1, Shape::Circle) => "release that lock before waiting for the one that needs it.",
            (0 | 1, _) => return None,
            _ if locks < self.chain.parties.len() => return None,
            (_, Shape::Circle) => "take these locks in the same order everywhere.",
            _ if all.clone().all(is_for_same) => {
                "it was taken and never released: release it on every path, also after an error."
            }
            _ => {
                "find where each of these locks was taken, and why it has not been released: not all of them record an owner."
            }
        })
    }
}
