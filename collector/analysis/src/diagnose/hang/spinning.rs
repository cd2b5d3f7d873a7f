//! A thread uses the CPU, and several samples show that it gets nowhere.

use super::chain::Chain;
use super::loop_frames::has_moved;
use super::{Found, advice, busy_loops, remarks, words};
use crate::evidence::wait::{Party, Reason};
use crate::evidence::words::finding;
use crate::trace::ClassifiedTrace;
use crate::waits::{Waits, advances};
use lastgasp_report::text::upper_first;
use lastgasp_report::{Finding, Kind, Ties};
use lastgasp_snapshot::activity::Motion;

/// With fewer samples, a computation could look still by chance.
const LEAST_SAMPLES: usize = 16;
/// So many show that a thread stays in one call.
const LEAST_SAMPLES_OF_A_CALL: usize = 3;
/// A function saves its caller's registers within this many bytes of the start of its frame.
const SAVED_REGISTERS: u64 = 64;

pub fn find(waits: &Waits) -> Option<Found> {
    let motion = waits.evidence.facts.activity.as_ref()?.motion.as_ref()?;
    let advances = advances(waits.evidence.process, waits.evidence.runtimes);
    motion.threads.iter().find_map(|busy| {
        let party = Party::Thread(busy.id);
        let (trace, name) = (waits.trace(party)?, upper_first(&words::name(waits, party)));
        let samples = format!("{} samples over {} ms", busy.samples, motion.milliseconds);
        let alone = Chain { parties: vec![party], back_to: None };
        let runaway = || {
            let is_in_one_call = busy.samples >= LEAST_SAMPLES && motion.changed_script_words.is_empty();
            waits
                .evidence
                .present_runtimes()
                .filter(|_| is_in_one_call)
                .find_map(|it| it.runaway(trace, busy.settled_from))
        };
        let mut ties = Ties::default();
        let (site, summary, evidence, advice) = match (waits.of(party), runaway()) {
            // A library's own counters go on while it waits, so only its callers must be still.
            (Some(wait), _) if wait.reason == Reason::Peers => {
                let call = trace.frames.get(wait.depth.checked_sub(1)?)?.native.as_ref()?.machine.cfa?;
                let is_still = busy.settled_from + SAVED_REGISTERS <= call && motion.changed_script_words.is_empty();
                (is_still && busy.samples >= LEAST_SAMPLES_OF_A_CALL).then_some(())?;
                let site = words::site(waits, party)?;
                let (call, place) = (&wait.object, words::place(waits, &site));
                let summary = format!("{name} waits for other ranks in {call}, at full CPU, {place}.");
                let failures = remarks::departures(waits, &alone).into_iter().filter(|it| it.has_failed);
                (ties.tells_of_failure, ties.to_sample) =
                    (failures.clone().next().is_some(), Some(waits.evidence.facts.pid));
                let summary = failures.fold(summary, |summary, failure| format!("{summary} {}", failure.sentence));
                (site, summary, format!("It was in that one call in all of {samples}."), advice::FOR_RANKS)
            }
            // It takes turns with other threads that run.
            (Some(wait), _) if wait.reason != Reason::InterpreterLock => return None,
            (None, Some((doing, advice))) => {
                let site = words::site(waits, party)?;
                let summary = format!("{name} {doing}, {}.", words::place(waits, &site));
                (site, summary, format!("It was in that one call in all of {samples}."), advice)
            }
            _ if busy.samples < LEAST_SAMPLES || is_recursing(trace, motion) => return None,
            _ => return busy_loops::find(waits, busy, motion, advances, &samples),
        };
        Some(Found {
            finding: Finding { ties, ..finding(Kind::Spinning, summary, [evidence], advice)? },
            parties: vec![party],
            sites: vec![site],
        })
    })
}

/// A recursion has its progress in which calls it has made so far, and few values in its variables.
fn is_recursing(trace: &ClassifiedTrace, motion: &Motion) -> bool {
    const LEAST_DEPTH: usize = 3;
    let frames = trace.innermost();
    let moving = (0..frames.len()).filter(|&index| has_moved(frames, index, motion));
    let functions: Vec<_> = moving.map(|index| &frames[index].function).collect();
    functions.iter().any(|function| functions.iter().filter(|&other| other == function).count() >= LEAST_DEPTH)
}
