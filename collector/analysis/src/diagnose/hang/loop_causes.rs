//! Why a busy loop goes on, and the next step that follows from that.

use super::advice;
use super::busy_loops::{BusyLoop, Callee};
use super::chain::Chain;
use crate::diagnose::input::not_finite;
use crate::evidence::Blame;
use crate::evidence::loops::Stuck;
use crate::evidence::not_finite::holds_one;
use crate::evidence::syntax::mentions;
use crate::evidence::wait::{Party, Tangle};
use crate::waits::describe_stream;
use crate::waits::polls::{self, Poll};
use lastgasp_snapshot::activity::{FutileCall, TargetKind};
use lastgasp_snapshot::error_name;

const SUSPEND: &str = "await something that is not ready yet in each turn of that loop, or leave it: \
                       an `await` lets other tasks run only if it has to wait.";
const MOVE_ON: &str =
    "with these values a turn changes nothing that would end the loop: have that path move on, or leave the loop.";
const AFTER_NAN: &str = "find where the NaN comes from, and have the loop stop at one, or after a limit of turns.";
const CHECK_STEP: &str = "check the step before the loop: it must be large enough to change the sum.";
const RELEASE: &str = "release that spin lock on every path, and before the call that takes it again.";

/// A sentence about why a loop goes on, and the next step that follows from it.
type Cause = (Option<String>, Option<&'static str>);

impl BusyLoop<'_> {
    /// All that is known of its causes, and the step for the first that has one.
    pub fn explain(&self, site: &Blame, callee: Option<Callee>) -> (Vec<String>, Option<&'static str>) {
        let causes = [
            self.on_spin_lock(),
            self.on_input(),
            self.on_array(site),
            self.on_values(),
            self.on_starved_task(),
            self.on_failure(),
            self.on_change(),
            self.on_event_loop(),
            callee.and_then(|callee| self.on_callee(callee)),
        ];
        let advice = causes.iter().flatten().find_map(|cause| cause.1).or_else(|| self.general_advice());
        (causes.into_iter().flatten().filter_map(|cause| cause.0).collect(), advice)
    }

    fn on_callee(&self, callee: Callee) -> Option<Cause> {
        let (sentence, advice) = match callee {
            Callee::Nameless => ("The loop's own line is not known.", self.of_runtime(Tangle::NamelessLoop)),
            Callee::Library if self.on_spin_lock().is_some() => return None,
            // A stack that stays the same may as well be that of one quick call after another.
            Callee::Library if self.frame.script_address.is_none() => {
                ("The samples do not show whether the loop is around the call on that line, or inside it.", None)
            }
            Callee::Library => {
                ("No sample was outside the call on that line, so the loop is probably inside it.", None)
            }
        };
        Some((Some(sentence.to_owned()), advice))
    }

    fn of_runtime(&self, tangle: Tangle) -> Option<&'static str> {
        advice::of_runtime(self.waits, &Chain { parties: vec![self.party], back_to: None }, tangle)
    }

    pub fn on_spin_lock(&self) -> Option<Cause> {
        let is_native = self.trace.innermost().first()?.name().contains("pthread_spin_lock");
        let advice = is_native.then_some(RELEASE).or_else(|| self.of_runtime(Tangle::SpinLock))?;
        Some((Some("It waits for a spin lock.".to_owned()), Some(advice)))
    }

    fn on_input(&self) -> Option<Cause> {
        let of_source = self.poll.as_ref().filter(|poll| poll.is_past_end()).and_then(Poll::advice);
        Some(match self.futile {
            Some(call) => (Some(futile_call(call)), of_source.or(on_futile_call(call))),
            None if of_source.is_none() && self.reads_in_vain() => {
                (Some("Its reads give nothing, as at the end of the input.".to_owned()), Some(polls::CHECK_FOR_END))
            }
            None => (None, of_source),
        })
    }

    /// A numerical routine goes on until it has converged, which it never does on such input.
    fn on_array(&self, site: &Blame) -> Option<Cause> {
        let evidence = &self.waits.evidence;
        let frames = &evidence.traces[site.trace].frames;
        let scripts = site.user_frame.into_iter().chain(frames.iter().position(|frame| !frame.is_native()));
        let mut statements =
            scripts.filter(|_| self.frame.is_native()).filter_map(|it| evidence.statement(&frames[it]));
        let array = statements.find_map(|it| it.operands().find(|array| holds_one(evidence.process, array)))?;
        let sentence = format!(
            "Its input {}, holds a NaN or an infinity, which is probably why it does not converge.",
            array.introduce()
        );
        Some((Some(sentence), Some(not_finite::ADVICE)))
    }

    fn on_values(&self) -> Option<Cause> {
        let (sentence, advice) = match self.stuck()? {
            Stuck::NotANumber(name) => {
                (format!("`{name}` stays NaN from turn to turn, so no comparison with it can end the loop."), AFTER_NAN)
            }
            Stuck::NoStep(sum, step) => {
                (format!("The step `{step}` is too small to change `{sum}`, or is zero."), CHECK_STEP)
            }
            Stuck::SameTurn(names) => {
                (format!("No turn changes `{}`, so each does what the last did.", names.join("` or `")), MOVE_ON)
            }
        };
        Some((Some(sentence), Some(advice)))
    }

    fn on_starved_task(&self) -> Option<Cause> {
        let sentence =
            self.waits.starvation(self.party).filter(|_| !self.poll.as_ref().is_some_and(|it| it.code.yields()))?;
        let is_cause = self.poll.as_ref().is_some_and(|poll| self.waits.awaits_starved(self.party, poll));
        Some((Some(sentence), self.of_runtime(Tangle::StarvingLoop).filter(|_| is_cause)))
    }

    pub fn on_failure(&self) -> Option<Cause> {
        self.awaits_others()?;
        let failure = self.waits.first_failure()?;
        Some((Some(failure.sentence.clone()), failure.advice.or(Some(advice::AFTER_FAILURE))))
    }

    fn on_change(&self) -> Option<Cause> {
        let changer = self.waits.change(self.party, self.awaits_others()?)?;
        Some((Some(changer.sentence), changer.advice))
    }

    fn on_event_loop(&self) -> Option<Cause> {
        // The loop is in the outermost frame that moves, so the event loop's own frames have stood still.
        let runs_task = self.waits.evidence.present_runtimes().any(|runtime| runtime.holds_up_event_loop(self.trace));
        (matches!(self.party, Party::Thread(_)) && self.frame.is_own_work() && runs_task).then_some(())?;
        let sentence = match self.poll.as_ref().is_some_and(|poll| poll.code.has_word("await")) {
            true => "No `await` in it suspends, so the event loop and all other tasks get no turn.",
            false if self.awaits_others().is_some() => "The event loop and all other tasks get no turn meanwhile.",
            false => return None,
        };
        Some((Some(format!("{sentence}{}", self.awaited().unwrap_or_default())), Some(SUSPEND)))
    }

    /// Names the coroutine that the loop is in, if that is another package's.
    fn awaited(&self) -> Option<String> {
        let evidence = &self.waits.evidence;
        self.frame.source.as_deref().filter(|line| mentions(line, "await"))?;
        let callee = self.inside().filter(|frame| !frame.is_native()).last().filter(|frame| frame.is_own_work())?;
        let package = evidence.package_of(callee)?;
        let is_other = evidence.package_of(self.frame).is_none_or(|own| own.name != package.name);
        is_other.then(|| format!(" That line calls {}, from the {package}.", evidence.describe(callee)))
    }

    fn general_advice(&self) -> Option<&'static str> {
        let poll = self.poll.as_ref()?;
        let yields = poll.code.has_word("yield") || poll.code.has_word("sleep");
        poll.advice().or_else(|| match self.awaits_others() {
            Some(_) => self.of_runtime(Tangle::Spin).filter(|_| !yields).or_else(|| {
                // What it tests may as well be its own, which a call fails to change.
                let is_others = self.is_empty() || self.on_change().is_some();
                Some(if is_others { polls::BRING_ABOUT } else { MOVE_ON })
            }),
            None => self.futile.is_none().then_some(MOVE_ON),
        })
    }
}

fn futile_call(call: &FutileCall) -> String {
    let stream = call.descriptor.map_or("a descriptor".to_owned(), |it| describe_stream(it, call.target.as_ref(), ""));
    match (call.error, call.target.as_ref().map(|target| target.kind)) {
        (0, Some(TargetKind::Socket | TargetKind::Pipe)) => {
            format!("It keeps reading from {stream}, whose other end has been closed.")
        }
        (0, _) => format!("It keeps reading from {stream}, and is at the end of that."),
        (error, _) => format!("Its call of `{}` on {stream} keeps failing with {}.", call.name, error_name(error)),
    }
}

fn on_futile_call(call: &FutileCall) -> Option<&'static str> {
    match call.error {
        0 => Some(polls::CHECK_FOR_END),
        libc::EAGAIN => None,
        _ => Some("leave the loop on that error: trying again at once does not mend it."),
    }
}
