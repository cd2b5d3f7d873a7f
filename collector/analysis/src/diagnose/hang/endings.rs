//! A party expects another to end, since it has asked it to or its reader is gone, and waits for that in vain.

use super::chain::Chain;
use crate::evidence::statement::Place;
use crate::evidence::wait::{Party, Reason};
use crate::trace::ClassifiedFrame;
use crate::waits::Waits;

/// A request to end is at most so many statements before the wait.
const MOST_STATEMENTS: usize = 4;
const WAKE_FIRST: &str = "tell that thread to stop and wake it, before waiting for it to end. \
                          A flag alone wakes nobody, and neither does closing a descriptor that it waits on.";
const END_LOOP: &str = "give that loop a way to learn that it is to stop, and tell it before waiting for it to end.";
const KILL: &str = "have it end at SIGTERM, or wait with a timeout and then kill it.";
const KILL_FORKED: &str = "have its handler of SIGTERM end it, or wait with a timeout and then kill it. \
                           A forked child inherits its parent's handlers.";
const CLOSE_COPY: &str = "close this process's copy of that pipe once the next command has it: \
                          the writer then gets SIGPIPE when its reader ends.";
const NOT_CANCELLED: &str = "let the cancellation leave that task: raise it again where it is caught.";

pub struct Refusal {
    pub remark: Option<&'static str>,
    pub advice: &'static str,
}

pub fn find(waits: &Waits, chain: &Chain) -> Option<Refusal> {
    let &[first, second, ..] = &chain.parties[..] else { return None };
    let (wait, other) = (waits.of(first)?, waits.of(second));
    match (wait.reason, second) {
        (Reason::Child, Party::Foreign { pid, .. }) => {
            let is_asked = is_in(waits, first, |frame| frame.name().contains("terminate"))
                || follows(waits, first, &[".terminate()", "SIGTERM"]);
            (is_asked && waits.process(pid)?.survives_termination).then_some(Refusal {
                remark: Some("That child handles or ignores SIGTERM, so the request to terminate has not ended it."),
                advice: if waits.process(pid)?.forked { KILL_FORKED } else { KILL },
            })
        }
        (Reason::Join, Party::Task(_)) if follows(waits, first, &[".cancel("]) => {
            let poll = waits.loop_of(second)?;
            let handler = poll.code.retry()?.1;
            (handler == "except" || handler.contains("BaseException") || handler.contains("CancelledError")).then_some(
                Refusal {
                    remark: Some("That task has been cancelled, and its loop catches the cancellation and goes on."),
                    advice: NOT_CANCELLED,
                },
            )
        }
        (Reason::Join, Party::Thread(_)) if is_in(waits, first, |it| it.is_own_work() && is_ending(it.name())) => {
            let advice = match other?.reason {
                Reason::Work | Reason::Wakeup | Reason::Input if waits.has_lasted(second) => WAKE_FIRST,
                Reason::Sleep if waits.is_looping(second) => END_LOOP,
                _ => return None,
            };
            Some(Refusal { remark: None, advice })
        }
        _ => None,
    }
}

/// The next step for a child on a full pipe that was given to another child, which has ended.
pub fn on_kept_pipe(waits: &Waits, chain: &Chain) -> Option<&'static str> {
    let parent = chain.parties.iter().find(|&&it| waits.of(it).is_some_and(|wait| wait.reason == Reason::Child))?;
    let statement = waits.evidence.statement(waits.own_frames(*parent).next()?)?;
    let (child, _) = statement.text.split_once('.').filter(|_| chain.has(waits, Reason::Output))?;
    let is_handed_on = statement.earlier.iter().any(|line| line.text.contains(&format!("stdin={child}.stdout")));
    is_handed_on.then_some(CLOSE_COPY)
}

fn is_in(waits: &Waits, party: Party, test: fn(&ClassifiedFrame) -> bool) -> bool {
    waits.frames(party).iter().any(test)
}

/// Whether one of the statements that ran just before the wait has one of these.
fn follows(waits: &Waits, party: Party, calls: &[&str]) -> bool {
    let statement = waits.own_frames(party).next().and_then(|it| waits.evidence.statement(it));
    let earlier = statement.into_iter().flat_map(|statement| statement.earlier).take(MOST_STATEMENTS);
    let mut in_function = earlier.take_while(|line| line.place != Place::Around || !line.text.contains("def "));
    in_function.any(|line| calls.iter().any(|call| line.text.contains(call)))
}

fn is_ending(function: &str) -> bool {
    const VERBS: [&str; 9] = ["stop", "close", "shutdown", "terminate", "cleanup", "teardown", "exit", "del", "drop"];
    let name = function.rsplit(['.', ':']).next().unwrap_or_default().to_lowercase();
    name.starts_with('~') || name.split('_').any(|word| VERBS.contains(&word))
}
