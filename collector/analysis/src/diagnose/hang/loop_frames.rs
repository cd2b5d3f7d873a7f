//! Finds the frame that a busy thread's loop is in.

use crate::evidence::wait::Party;
use crate::trace::{ClassifiedFrame, ClassifiedTrace};
use crate::waits::Waits;
use lastgasp_snapshot::activity::{BusyThread, Motion};

/// An interpreter's frame has its place in the code within this many bytes.
const FRAME_HEAD: u64 = 112;
const MOST_TASKS: usize = 16;
const MOST_CALLERS: usize = 4;

/// The task that keeps a scheduler busy, in a loop that only lets others run.
pub fn yielding_task(waits: &Waits, trace: &ClassifiedTrace) -> Option<Party> {
    let only_yields = |&task: &Party| {
        waits
            .loop_of(task)
            .is_some_and(|it| it.code.is_empty() && (it.code.has_word("await") || it.code.has_word("yield")))
    };
    // The scheduler's own frames are the innermost of the script's, unless the thread is in a task.
    trace.innermost().iter().find(|frame| !frame.is_native()).filter(|frame| !frame.is_own_work())?;
    waits.own().iter().copied().filter(|party| matches!(party, Party::Task(_))).take(MOST_TASKS).find(only_yields)
}

/// Whether a script's frame has been at another place in its code.
pub fn has_moved(frames: &[ClassifiedFrame], index: usize, motion: &Motion) -> bool {
    let Some(start) = frames[index].script_address else { return false };
    // The frame that it calls may follow it closely.
    let next = frames[..index].iter().rev().find_map(|frame| frame.script_address).filter(|&next| next > start);
    let head = start..next.unwrap_or(u64::MAX).min(start.saturating_add(FRAME_HEAD));
    motion.changed_script_words.iter().any(|address| head.contains(address))
}

/// Whether the frame's caller was in the same call in all samples, as far as the stack shows.
pub fn stays(frame: &ClassifiedFrame, busy: &BusyThread) -> bool {
    // A frame that has its return address in the link register may be empty, or have a variable at its very end.
    let has_lasted = |end| end > busy.settled_from || end == busy.settled_from && busy.has_kept_link;
    frame.native.as_ref().is_none_or(|native| native.machine.cfa.is_none_or(has_lasted))
}

/// The loop's frame is the outermost that changes. Those inside it come and go.
pub fn loop_frame(waits: &Waits, trace: &ClassifiedTrace, busy: &BusyThread, motion: &Motion) -> Option<usize> {
    let frames = trace.innermost();
    let native = || frames.iter().position(|frame| frame.is_own_work() && stays(frame, busy));
    // A loop may spend so little of its time in its own frame that only a function which it calls is seen to move.
    let with_loop = |moved: usize| {
        let scripts = (moved..frames.len()).filter(|&index| !frames[index].is_native()).take(MOST_CALLERS);
        let mut sources =
            scripts.map_while(|index| Some((index, waits.source_of(&frames[index])?, frames[index].line?)));
        sources.find(|(_, source, line)| source.is_in_loop(*line)).map_or(moved, |it| it.0)
    };
    (0..frames.len())
        .rfind(|&index| has_moved(frames, index, motion))
        .map(with_loop)
        .or_else(native)
        .or((!frames.is_empty()).then_some(0))
}
