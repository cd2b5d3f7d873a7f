//! Puts Python's frames among the native ones: each right after the call to the interpreter that runs it.

use super::frames::PythonFrame;
use super::interpreter::{EVAL, Interpreter};
use crate::process::MachineFrame;
use crate::trace::{Frame, Trace};
use lastgasp_snapshot::{Memory, words};
use std::ops::Range;

/// The interpreter's native frame is a few hundred bytes, and some thousands in a debug build.
pub const MAX_EVAL_FRAME: u64 = 16 << 10;

/// For each Python frame, the index of the native frame that runs it, if that is in the stack.
pub fn places(
    memory: &dyn Memory,
    interpreter: &Interpreter,
    trace: &Trace,
    frames: &[PythonFrame],
) -> Vec<Option<usize>> {
    let running: Vec<_> = frames.iter().filter(|frame| !frame.only_delegates).collect();
    let (mut found, mut last) = (places_of_running(memory, interpreter, trace, &running).into_iter(), None);
    let places = frames.iter().map(|frame| {
        last = if frame.only_delegates { last } else { found.next().flatten() };
        last
    });
    places.collect()
}

fn places_of_running(
    memory: &dyn Memory,
    interpreter: &Interpreter,
    trace: &Trace,
    frames: &[&PythonFrame],
) -> Vec<Option<usize>> {
    let natives = trace.frames.iter().enumerate().filter(|(_, frame)| !frame.inlined);
    let natives: Vec<_> = natives.filter_map(|(index, frame)| Some((index, &frame.native.as_ref()?.machine))).collect();
    if interpreter.minor() >= Some(11) {
        return by_address(&natives, frames);
    }
    let is_eval = |&(index, machine): &(usize, &MachineFrame)| {
        interpreter.eval.contains(&machine.code_address())
            || trace.frames[index].function.as_ref().is_some_and(|name| name.starts_with(EVAL))
    };
    let mut evals: Vec<_> = natives.iter().copied().filter(is_eval).collect();
    let size = |machine| extent(machine).map(|range| range.end - range.start);
    if evals.len() < frames.len() {
        // In a stripped interpreter, the part that the compiler moved away as seldom run has no name.
        let usual = evals.last().and_then(|eval| size(eval.1));
        let may_be_eval = |&(index, machine): &(usize, _)| {
            trace.frames[index].function.is_none()
                && interpreter.module.facts.range.contains(&MachineFrame::code_address(machine))
                && usual.is_none_or(|usual| size(machine) == Some(usual))
        };
        evals = natives.iter().copied().filter(|native| is_eval(native) || may_be_eval(native)).collect();
    } else if evals.len() == frames.len() {
        return evals.iter().map(|eval| Some(eval.0)).collect();
    } else if evals[0].1.is_interrupted() {
        // The innermost call has yet to push its Python frame, as when the stack overflows on its entry.
        evals.remove(0);
    }
    by_pointer(memory, &evals, frames)
}

fn extent(machine: &MachineFrame) -> Option<Range<u64>> {
    Some(machine.registers.sp()?..machine.cfa?).filter(|range| !range.is_empty())
}

fn by_address(natives: &[(usize, &MachineFrame)], frames: &[&PythonFrame]) -> Vec<Option<usize>> {
    let natives = natives.iter().filter(|native| !native.1.is_signal_frame);
    let mut extents: Vec<_> = natives.filter_map(|&(index, machine)| Some((extent(machine)?, index))).collect();
    extents.sort_by_key(|(extent, _)| extent.start);
    let place = |anchor| {
        let (extent, index) = extents[..extents.partition_point(|(extent, _)| extent.start <= anchor)].last()?;
        extent.contains(&anchor).then_some(*index)
    };
    frames.iter().map(|frame| place(frame.anchor?)).collect()
}

/// Before 3.11 each call runs one frame. Where the counts differ, a frame goes with the call that holds its address.
fn by_pointer(
    memory: &dyn Memory,
    mut evals: &[(usize, &MachineFrame)],
    frames: &[&PythonFrame],
) -> Vec<Option<usize>> {
    let holds = |machine: &MachineFrame, address| {
        let in_stack = |extent: Range<u64>| {
            let bytes = memory.some_bytes(extent.start, (extent.end - extent.start).min(MAX_EVAL_FRAME) as usize);
            words(&bytes).any(|word| word == address)
        };
        (0..32).any(|number| machine.registers.get(gimli::Register(number)) == Some(address))
            || extent(machine).is_some_and(in_stack)
    };
    let places = frames.iter().map(|frame| {
        let found = evals.iter().take(8).position(|eval| holds(eval.1, frame.address))?;
        let index = evals[found].0;
        evals = &evals[found + 1..];
        Some(index)
    });
    places.collect()
}

/// A frame without a place goes with its nearest caller that has one, or else last.
pub fn insert<'a>(
    trace: &mut Trace<'a>,
    places: Vec<Option<usize>>,
    frames: Vec<PythonFrame>,
    mut describe: impl FnMut(PythonFrame) -> Frame<'a>,
) {
    let mut outer = usize::MAX;
    let placed = places.into_iter().zip(frames).rev().map(|(place, frame)| {
        outer = place.unwrap_or(outer);
        (outer, frame)
    });
    let mut placed: Vec<_> = placed.collect();
    placed.reverse();
    // Subinterpreters' frames come one interpreter after another.
    if !placed.is_sorted_by_key(|frame| frame.0) {
        placed.sort_by_key(|frame| frame.0);
    }
    let mut merged = Vec::with_capacity(trace.frames.len() + placed.len());
    let mut placed = placed.into_iter().peekable();
    for (index, native) in trace.frames.drain(..).enumerate() {
        merged.push(native);
        merged.extend(std::iter::from_fn(|| placed.next_if(|frame| frame.0 == index)).map(|frame| describe(frame.1)));
    }
    merged.extend(placed.map(|frame| describe(frame.1)));
    trace.frames = merged;
}
