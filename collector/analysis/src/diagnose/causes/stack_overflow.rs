//! A thread ran out of stack.

use crate::diagnose::Crash;
use crate::diagnose::cycle;
use crate::diagnose::words::{finding, function_name, size};
use crate::stack::Frame;
use lastgasp_report::{Finding, Kind};
use lastgasp_snapshot::{Mapping, PAGE_SIZE};

/// How far below the stack pointer code probes the stack before it grows it.
const PROBE_REACH: u64 = 64 << 10;
const MOST_NAMES: usize = 4;

pub fn find(crash: &Crash) -> Option<Finding> {
    let (address, sp) = (crash.address().filter(|_| crash.is_fault(libc::SIGSEGV))?, crash.fault.registers.sp());
    let stack = stack_mapping(crash)?;
    let is_beyond = sp < stack.range.start + PAGE_SIZE
        || stack.range.start.wrapping_sub(address) <= PAGE_SIZE && sp - stack.range.start < PROBE_REACH;
    if !is_beyond || !(sp.saturating_sub(PROBE_REACH)..stack.range.start).contains(&address) {
        return None;
    }
    let is_main = *stack.path == *"[stack]";
    let capacity = crash.facts.limits.get("RLIMIT_STACK").copied().filter(|_| is_main);
    let used = stack.range.end.saturating_sub(sp.min(address));
    let frames = &crash.stacks[0].frames;
    let largest = frames.iter().filter_map(|frame| Some((frame_size(frame)?, frame))).max_by_key(|largest| largest.0);
    let repeating: Vec<_> = cycle(frames).iter().take(MOST_NAMES).map(|frame| function_name(frame)).collect();

    let enlarge = if is_main {
        "raise `ulimit -s`"
    } else {
        "give the thread a larger stack (threading.stack_size, OMP_STACKSIZE, pthread_attr_setstacksize)"
    };
    let (reason, advice) = match largest {
        Some((bytes, frame)) if bytes >= used / 2 => (
            format!("one frame of {} takes {}", crash.describe(frame), size(bytes)),
            format!("move its large variables to the heap, or {enlarge}."),
        ),
        _ if !repeating.is_empty() => (
            format!("recursion through {} is {} frames deep", repeating.join(", "), frames.len()),
            format!("look for a missing end to the recursion; if the depth is meant, {enlarge}."),
        ),
        _ => (
            format!("it ran out in {}", crash.fault_site()),
            format!("look for a recursion without an end; if there is none, {enlarge}."),
        ),
    };
    let extent = match capacity {
        Some(limit) if used < limit / 2 => format!("could not grow beyond {}", size(stack.size())),
        None if is_main => "is full".to_owned(),
        _ => format!("of {} is full", size(capacity.unwrap_or(stack.size()))),
    };
    let evidence = format!("The stack pointer is {sp:#x}, and the stack ends at {:#x}.", stack.range.start);
    finding(
        Kind::StackOverflow,
        format!("Stack overflow: the thread's stack {extent}; {reason}."),
        crash.access_evidence().into_iter().chain([evidence]),
        advice,
    )
}

/// The mapping that the callers' frames are in. A large frame can put the stack pointer anywhere below it.
fn stack_mapping<'a>(crash: &Crash<'a>) -> Option<&'a Mapping> {
    let sp = crash.fault.registers.sp();
    let frame_ends = crash.frames.iter().filter_map(|frame| frame.native.as_ref()?.machine.cfa);
    let mut candidates = frame_ends.take(4).chain([sp, sp.saturating_add(PROBE_REACH)]);
    candidates.find_map(|address| crash.maps.at(address).filter(|mapping| mapping.writable))
}

fn frame_size(frame: &Frame) -> Option<u64> {
    let machine = &frame.native.as_ref().filter(|_| !frame.shown.inlined)?.machine;
    machine.cfa.filter(|_| !machine.is_signal_frame)?.checked_sub(machine.registers.get(crate::arch::SP)?)
}
