//! Decides whether the loop of a thread that uses the CPU gets nowhere.

use super::loop_frames::{has_moved, loop_frame, stays, yielding_task};
use super::{Found, words};
use crate::evidence::Blame;
use crate::evidence::loops::Stuck;
use crate::evidence::wait::Party;
use crate::evidence::words::{NO_STEP, finding};
use crate::trace::{ClassifiedFrame, ClassifiedTrace};
use crate::waits::Waits;
use crate::waits::polls::Poll;
use lastgasp_report::text::upper_first;
use lastgasp_report::{Finding, Kind, Ties};
use lastgasp_snapshot::activity::{BusyThread, FutileCall, Motion};

/// So many samples at the end of one call show that a loop does little else.
const LEAST_CALLS: usize = 3;
/// So do so many reads that bring nothing.
const LEAST_EMPTY_READS: u64 = 200;

/// What a frame has called, if the loop may be in there.
#[derive(Clone, Copy)]
pub enum Callee {
    /// Code that was compiled at run time.
    Nameless,
    Library,
}

pub struct BusyLoop<'l> {
    pub waits: &'l Waits<'l>,
    motion: &'l Motion,
    pub trace: &'l ClassifiedTrace<'l>,
    /// The thread, or the task that keeps it busy.
    pub party: Party,
    pub frame: &'l ClassifiedFrame<'l>,
    pub poll: Option<Poll<'l>>,
    pub futile: Option<&'l FutileCall>,
}

/// If something `advances`, a loop is spinning only if more shows that it cannot be at work.
pub fn find(waits: &Waits, busy: &BusyThread, motion: &Motion, advances: bool, samples: &str) -> Option<Found> {
    let thread = Party::Thread(busy.id);
    let index = waits.trace_index(thread)?;
    let trace = &waits.evidence.traces[index];
    let (party, site) = match yielding_task(waits, trace) {
        Some(task) => (task, words::site(waits, task)?),
        None => (thread, Blame::at(&waits.evidence, index, loop_frame(waits, trace, busy, motion)?)?),
    };
    let frame = &waits.evidence.traces[site.trace].frames[site.frame];
    let mut it =
        BusyLoop { waits, motion, trace, party, frame, poll: waits.loop_at(frame), futile: busy.futile_call.as_ref() };
    let callee = it.callee_with_loop(busy).filter(|_| party == thread && !advances);
    it.poll = it.poll.filter(|_| callee.is_none());
    let evidence = match advances {
        false => format!("In {samples}, no register or variable took new values, and nothing was read or written."),
        // Another thread may be doing the work that this one waits for.
        true if motion.threads.len() > 1 => return None,
        true => it.despite_changes(samples)?,
    };
    let place = match callee {
        Some(Callee::Nameless) => words::nameless_place(waits, Some(&site).filter(|_| !frame.is_bare())),
        _ => words::place(waits, &site),
    };
    let name = upper_first(&words::name(waits, party));
    let mut sentences = vec![format!("{name} uses the CPU in a loop that gets nowhere, {place}.")];
    sentences.extend(it.poll.iter().flat_map(|poll| waits.describe(poll)));
    let (causes, advice) = it.explain(&site, callee);
    sentences.extend(causes);
    let ties = Ties { tells_of_failure: it.on_failure().is_some(), ..Ties::default() };
    Some(Found {
        finding: Finding {
            ties,
            ..finding(Kind::Spinning, sentences.join(" "), [evidence], advice.unwrap_or(NO_STEP))?
        },
        parties: vec![party],
        sites: vec![site],
    })
}

impl BusyLoop<'_> {
    /// A loop around the frame's line may be harmless if the samples show only one call, and nothing else speaks against it.
    fn callee_with_loop(&self, busy: &BusyThread) -> Option<Callee> {
        let lasting = || self.inside().filter(|frame| !frame.inlined && frame.native.is_some() && stays(frame, busy));
        // A top-level loop is itself compiled, and so has one such frame.
        if lasting().filter(|frame| frame.is_bare()).count() > usize::from(self.poll.is_some()) {
            return Some(Callee::Nameless);
        }
        let is_explained = self.futile.is_some()
            || self.reads_in_vain()
            || self.awaits_others().is_some()
            || self.stuck().is_some()
            || self.poll.as_ref().is_some_and(Poll::is_past_end);
        let frames = self.trace.innermost();
        // An interpreter's own frames last as long as the script's, which tells by its place in the code.
        let is_in_one_call = match self.frame.script_address {
            Some(_) => {
                self.frame.source.as_deref().is_some_and(|line| line.contains('('))
                    && !(0..frames.len()).any(|index| has_moved(frames, index, self.motion))
            }
            None => lasting().any(|frame| !frame.is_bare()),
        };
        (is_in_one_call && (!is_explained || self.on_spin_lock().is_some())).then_some(Callee::Library)
    }

    /// The evidence that what keeps changing is no progress.
    fn despite_changes(&self, samples: &str) -> Option<String> {
        let poll = self.poll.as_ref();
        // A computation may look for a message in each of its turns.
        let has_no_end = poll.is_some_and(|poll| !poll.code.has_limit());
        let futile = self.futile.filter(|it| it.count >= LEAST_CALLS && it.error != libc::EAGAIN && has_no_end);
        Some(match futile {
            Some(call) => {
                format!("It was at the end of that call in {} of {samples}, with the same result.", call.count)
            }
            None if self.reads_in_vain() => {
                format!("In {samples}, the process did not get to read a byte.")
            }
            None if self.is_empty() => format!("It used the CPU in all of {samples}, and the loop has no work in it."),
            None => {
                (poll?.is_past_end() || self.stuck().is_some() || self.waits.awaits_starved(self.party, poll?))
                    .then_some(())?;
                format!("It was still in that loop after {samples}.")
            }
        })
    }

    pub fn is_empty(&self) -> bool {
        self.poll.as_ref().is_some_and(|poll| poll.code.is_empty() && !self.frame.is_native())
    }

    pub fn awaits_others(&self) -> Option<&Poll<'_>> {
        self.poll.as_ref().filter(|poll| (poll.code.is_empty() || poll.code.awaits_others()) && self.futile.is_none())
    }

    /// The kernel's counts show the end of the input also where the loop's variables cannot be read.
    pub fn reads_in_vain(&self) -> bool {
        let Some((poll, count)) = self.poll.as_ref().filter(|it| !it.code.has_limit()).zip(self.motion.empty_reads)
        else {
            return false;
        };
        // A stream may remember that it has ended. Any other would have had to fill its buffer again.
        let is_in_stream = self.inside().any(|frame| {
            frame.name() == "readline"
                && !frame.is_own_work()
                && frame.file.as_deref().is_some_and(|it| it.contains("stream"))
        });
        match self.futile {
            Some(call) => call.error == 0 && count >= LEAST_EMPTY_READS,
            None => is_in_stream && !poll.sees_reads() && poll.code.reads_lines_blindly(),
        }
    }

    /// The frames of the calls that the loop is making.
    pub fn inside(&self) -> impl Iterator<Item = &ClassifiedFrame<'_>> {
        self.trace.innermost().iter().take_while(|it| !std::ptr::eq(*it, self.frame))
    }

    pub fn stuck(&self) -> Option<Stuck<'_>> {
        // An operator on arrays may make one turn last for all the samples.
        let is_in_library = self.inside().any(|it| it.is_own_work());
        self.poll.as_ref()?.stuck().filter(|stuck| !is_in_library || !matches!(stuck, Stuck::SameTurn(_)))
    }
}
