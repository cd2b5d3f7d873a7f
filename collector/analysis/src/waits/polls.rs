//! A party that sleeps in a loop waits for whatever that loop tests.

use super::Waits;
use crate::evidence::loops::{Change, Loop, Read, Source, Stuck};
use crate::evidence::syntax::uses;
use crate::evidence::wait::{Party, Reason, Tested, Thing, Wait, Waker};
use crate::evidence::words::{excerpt, number};
use crate::trace::{ClassifiedFrame, Frame};
use lastgasp_report::render::names::source_file;

/// The loops of further sleepers are not read.
const MOST_LOOPS: usize = 8;
const MOST_TESTS: usize = 2;
const MOST_VALUES: usize = 3;
const LONGEST_CODE: usize = 100;
pub const BRING_ABOUT: &str = "check that what the loop waits for can still come about, and have the loop give up when it cannot: \
                               on a failure, or after a deadline.";
pub const STOP_RETRYING: &str = "find why that attempt fails, and limit the retries, so that the last error gets out.";
pub const CHECK_FOR_END: &str =
    "leave the loop when a read gives nothing: that is the end of the input, and no more will come.";
const SAME_TYPE: &str = "look for the end with `not`, which serves both bytes and strings.";
const STALE_FILE: &str =
    "if that file is a lock, its maker may have died or be on another machine: check that, and remove it.";
const DECLARE_GLOBAL: &str = "declare it `global` in that function.";
const SHARE: &str = "processes share no variables: pass that change through a queue, a pipe or a shared event.";

/// A loop that a party is in, with the values of what it tests.
pub struct Poll<'a> {
    pub code: Loop,
    source: Source,
    frame: &'a Frame<'a>,
    values: Vec<(String, Tested)>,
}

impl<'a> Waits<'a> {
    pub fn source_of(&self, frame: &Frame) -> Option<Source> {
        // A frame has no text if its file has been edited since.
        Source::read(self.evidence.process, frame.file.as_deref().filter(|_| frame.source.is_some())?, frame.language)
    }

    /// The loop around a frame's line.
    pub fn loop_at(&self, frame: &'a ClassifiedFrame<'a>) -> Option<Poll<'a>> {
        let source = self.source_of(frame)?;
        let code = Loop::around(&source, frame.line?)?;
        let value = |path: &str| match self.evidence.runtime_of(frame.language) {
            Some(runtime) => runtime.tested(frame, path, source.is_named_before(code.line, path.split('.').next()?)),
            None => {
                let text = frame.variables.iter().find(|it| *it.name == *path)?.scalar.as_ref()?;
                // A NaN is printed with its payload.
                let text = if text.trim_start_matches('-').starts_with("nan") { "NaN" } else { text.as_str() };
                Some(Tested { state: format!("is {}", number(text)), number: text.parse().ok(), ..Tested::default() })
            }
        };
        let values = code.paths().into_iter().filter_map(|path| Some((path.to_owned(), value(path)?))).collect();
        Some(Poll { code, source, frame, values })
    }

    /// Whether the source shows that a party is in no loop at all, so that it does not serve.
    pub fn is_outside_loops(&self, party: Party) -> bool {
        let frames = self.frames(party);
        let is_outside = |frame: &ClassifiedFrame| {
            self.source_of(frame).zip(frame.line).is_some_and(|(it, line)| !it.is_in_loop(line))
        };
        frames.iter().filter(|frame| frame.is_own_work()).all(is_outside)
            && frames.iter().any(|frame| frame.is_own_work())
    }

    /// The loop in which a party sleeps, itself or through a function that is there to pause.
    pub fn loop_of(&self, party: Party) -> Option<Poll<'a>> {
        let mut own = self.frames(party).iter().filter(|frame| frame.is_own_work());
        let innermost = own.next()?;
        let pauses = ["sleep", "pause", "delay", "backoff", "nap"].iter().any(|it| innermost.name().contains(it));
        self.loop_at(innermost).or_else(|| self.loop_at(own.next().filter(|_| pauses)?))
    }

    pub(super) fn follow_polls(&mut self) {
        let sleepers =
            self.own().iter().copied().filter(|&it| self.of(it).is_some_and(|it| it.reason == Reason::Sleep));
        let polls = sleepers.take(4 * MOST_LOOPS).filter_map(|party| Some((party, self.loop_of(party)?)));
        let waits = polls.take(MOST_LOOPS).map(|(party, poll)| (party, self.wait_in(party, &poll), poll.code.works()));
        for (party, wait, works) in waits.collect::<Vec<_>>() {
            self.looping.insert(party, works && wait.thing != Thing::Change);
            self.waits.insert(party, wait);
        }
    }

    fn wait_in(&self, party: Party, poll: &Poll) -> Wait {
        let mut wait = self.waits[&party].clone();
        wait.remarks.splice(..0, self.describe(poll));
        let code = &poll.code;
        if !code.is_wait() {
            return wait;
        }
        if let Some(end) = poll.only_end() {
            let Wait { remarks, depth, advice, is_suspect, .. } = wait;
            return Wait { remarks, depth, advice, is_suspect, ..end.clone() };
        }
        let is_waiting_function = ["wait", "join", "stop", "close"].iter().any(|it| poll.frame.name().contains(it));
        let change = self.change(party, poll);
        if code.is_service() && !is_waiting_function || change.as_ref().is_some_and(|it| it.is_by_signal) {
            return wait;
        }
        let advice = change.as_ref().and_then(|it| it.advice).or(poll.advice()).unwrap_or(BRING_ABOUT);
        wait.waker = change.as_ref().and_then(|it| it.party).map_or(Waker::Unknown, Waker::Likely);
        wait.remarks.extend(change.map(|it| it.sentence));
        wait.of(Thing::Change).if_left(advice)
    }

    /// The sentences that say what a loop tests, and what it finds.
    pub fn describe(&self, poll: &Poll) -> Vec<String> {
        let (code, shown) = (&poll.code, |code: &str| excerpt(code, LONGEST_CODE));
        let subject = format!("The loop at {}", self.line_in(poll, code.line));
        let tests = code.tests.iter().take(MOST_TESTS).map(|test| match test.is_at_head {
            true => format!("goes on while {}", shown(&test.written)),
            false => format!("has a way out that depends on {}", shown(&test.written)),
        });
        let retry = code.retry().filter(|_| code.is_retry() || code.tests.is_empty());
        let retry =
            retry.map(|(attempt, handler)| format!("tries {} again after each {}", shown(attempt), shown(handler)));
        let endless = (!code.has_way_out()).then(|| "has no test and no `break`".to_owned());
        let clauses: Vec<_> = retry.into_iter().chain(tests).chain(endless).collect();
        // The length of a container says nothing of the one item that is tested.
        let is_whole = |rest: &str| rest.starts_with("[]") || !rest.starts_with('[') && !rest.starts_with(".get(");
        let is_tested = |path: &str| {
            code.tests.iter().any(|test| test.paths().any(|it| it == path) && uses(&test.code, path).any(is_whole))
        };
        let values = poll.values.iter().filter(|it| is_tested(&it.0));
        let values: Vec<_> =
            values.take(MOST_VALUES).map(|(path, value)| format!("`{path}` {}", value.state)).collect();
        let sentences = [
            (!clauses.is_empty()).then(|| format!("{subject} {}.", clauses.join(", and "))),
            (!values.is_empty()).then(|| format!("Now {}.", values.join(", and "))),
            poll.empty_read().map(|(it, _)| {
                format!("Its last `{}` gave `{}` nothing, as at the end of the input.", it.function, it.variable)
            }),
            poll.has_other_type()
                .then(|| "The loop's test compares bytes with a string, and those are never equal.".to_owned()),
        ];
        sentences.into_iter().flatten().collect()
    }

    /// Who could change what the loop tests, as far as its own file shows.
    pub fn change(&self, waiter: Party, poll: &Poll) -> Option<Changer> {
        let paths = poll.code.open_tests().flat_map(|test| test.paths()).filter(|path| !poll.code.assigns(path));
        let value = |path: &str| poll.value(path);
        let changes =
            paths.flat_map(|path| poll.source.changes(path, poll.code.line).into_iter().map(move |it| (path, it)));
        let (locals, changes): (Vec<_>, Vec<_>) = changes.partition(|it| it.1.is_to_local);
        let place = |change: &Change| {
            format!("{} ({})", change.function.as_deref().unwrap_or("the code"), self.line_in(poll, change.line))
        };
        let is_in = |party: Party, change: &Change| {
            let is_inside = |frame: &ClassifiedFrame| {
                frame.file == poll.frame.file && frame.line.is_some_and(|it| change.lines.contains(&it))
            };
            self.frames(party).iter().any(is_inside)
        };
        let runner = |change: &Change| self.own().iter().copied().find(|&it| it != waiter && is_in(it, change));
        let is_unattended = changes.iter().all(|it| !is_in(waiter, &it.1) && runner(&it.1).is_none());
        let is_by_signal = changes.iter().any(|it| it.1.is_in_signal_handler);
        let is_in_closure = !changes.is_empty() && changes.iter().all(|it| it.1.function.is_none());
        if let Some((path, change, party)) = changes.iter().find_map(|(path, it)| Some((path, it, runner(it)?))) {
            let sentence = format!("`{path}` is changed in {}.", place(change));
            return Some(Changer {
                sentence,
                party: Some(party),
                advice: None,
                is_unattended,
                is_by_signal,
                is_in_closure,
            });
        }
        let Some((path, change)) = changes.first() else {
            let (path, change) = locals.iter().find(|it| value(it.0).is_some_and(|value| value.is_global))?;
            let sentence = format!("The assignment to `{path}` in {} only makes a local variable.", place(change));
            return Some(Changer {
                sentence,
                party: None,
                advice: Some(DECLARE_GLOBAL),
                is_unattended,
                is_by_signal,
                is_in_closure,
            });
        };
        let places: Vec<_> =
            changes.iter().filter(|it| it.0 == *path).take(MOST_TESTS).map(|it| place(&it.1)).collect();
        let mut sentence = format!("`{path}` is changed in {}, where no thread or task is now.", places.join(" and "));
        // A function that was given to a child process runs there, on a copy.
        let is_in_child = value(path).is_some_and(|value| value.is_private)
            && change.function.as_ref().is_some_and(|name| poll.source.starts_process_with(name));
        if is_in_child {
            sentence += " That function is given to a child process, which changes only its own copy.";
        }
        Some(Changer {
            sentence,
            party: None,
            advice: is_in_child.then_some(SHARE),
            is_unattended,
            is_by_signal,
            is_in_closure,
        })
    }

    /// Whether a thread's loop goes on until a task has run that it keeps from running.
    pub fn awaits_starved(&self, thread: Party, poll: &Poll) -> bool {
        let (code, Some(starved)) = (&poll.code, self.starved_by(thread)) else { return false };
        let is_main = self.own().first() == Some(&starved);
        // One that sleeps may end the loop from another thread.
        let sleeps = |&other: &Party| other != thread && self.of(other).is_some_and(|it| it.reason == Reason::Sleep);
        if code.yields() || self.own().iter().any(sleeps) {
            return false;
        } else if !code.has_way_out() {
            return is_main;
        }
        let is_up_to_task = match self.change(thread, poll) {
            Some(changer) => changer.party.map_or(changer.is_in_closure, |it| self.of(it).is_some()),
            None => is_main,
        };
        code.leaves_tests_alone() && (code.asks_scheduler() || is_up_to_task)
    }

    fn line_in(&self, poll: &Poll, line: u32) -> String {
        let file = poll.frame.file.as_deref().unwrap_or_default();
        format!("{}:{line}", source_file(file, self.evidence.facts.directory.as_deref()))
    }
}

pub struct Changer {
    pub sentence: String,
    /// It is in a function that makes the change.
    party: Option<Party>,
    /// No party is in a function that makes the change, not even the one that waits.
    pub is_unattended: bool,
    pub advice: Option<&'static str>,
    is_by_signal: bool,
    is_in_closure: bool,
}

impl Poll<'_> {
    fn value(&self, path: &str) -> Option<&Tested> {
        self.values.iter().find(|it| it.0 == path).map(|it| &it.1)
    }

    /// A read that has given nothing, and the literal of that.
    fn empty_read(&self) -> Option<(Read<'_>, &'static str)> {
        self.code.reads().find_map(|read| self.value(read.variable)?.empty_text.map(|empty| (read, empty)))
    }

    pub fn sees_reads(&self) -> bool {
        self.code.reads().any(|read| self.value(read.variable).is_some())
    }

    fn has_other_type(&self) -> bool {
        self.empty_read().is_some_and(|(read, empty)| self.code.expects_other_type(&read, empty))
    }

    pub fn is_past_end(&self) -> bool {
        self.empty_read().is_some_and(|(read, empty)| self.code.misses_end(&read, empty))
    }

    pub fn stuck(&self) -> Option<Stuck<'_>> {
        self.code.stuck(&|path| self.value(path))
    }

    /// The next step, where the kind of loop decides it.
    pub fn advice(&self) -> Option<&'static str> {
        (self.has_other_type().then_some(SAME_TYPE))
            .or_else(|| self.is_past_end().then_some(CHECK_FOR_END))
            .or_else(|| self.code.awaits_removal().then_some(STALE_FILE))
            .or_else(|| self.code.is_retry().then_some(STOP_RETRYING))
    }

    /// The wait that it amounts to, if all that it tests is whether a thread, a task or a child has ended.
    fn only_end(&self) -> Option<&Wait> {
        let mut paths = self.code.open_tests().flat_map(|test| test.paths());
        let (path, None) = (paths.next()?, paths.next()) else { return None };
        let asks = ["is_alive(", "poll(", "done(", "running("];
        self.code.open_tests().all(|test| asks.iter().any(|it| test.code.contains(it))).then_some(())?;
        self.value(path)?.end.as_ref()
    }
}
