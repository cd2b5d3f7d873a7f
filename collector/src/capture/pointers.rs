//! Keeps what registers and stacks point to, and what that points to, nearest to the fault first.
//!
//! Which memory the variables need is known only from debug info, which is too slow to read while the process waits.

use super::recorder::Recorder;
use super::stacks::Stack;
use lastgasp_snapshot::{Snapshot, words};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

/// What may be fetched from the process for this, and how many objects may be kept.
const MAX_FETCHED: usize = 640 << 10;
const MAX_OBJECTS: usize = 512;
/// How much of an object is kept: more of the nearest ones.
const NEAR_SIZE: u64 = 1024;
const FAR_SIZE: u64 = 256;
const NEAR: usize = 12;
/// An allocator's header, or the call before a return address.
const LEAD: u64 = 16;

// Distances from the fault, in steps that each stand for 32 words of a stack or object.
const WORDS_PER_STEP: usize = 32;
const THROUGH_POINTER: usize = 3;
const OTHER_THREAD: usize = 16;
const MAX_STACK_WORDS: usize = 4096;

pub fn follow(snapshot: &Snapshot, memory: &Recorder, stacks: &[Stack]) {
    let maps = &snapshot.maps;
    let stack_mappings: HashSet<_> =
        snapshot.threads.iter().map(|thread| maps.position(thread.registers.sp())).collect();
    let mut queue = BinaryHeap::new();
    let add = |queue: &mut BinaryHeap<_>, distance: usize, pointers: &mut dyn Iterator<Item = u64>| {
        // A file's constant pages can be read from the file.
        let is_worth_keeping =
            |pointer| maps.at(pointer).is_some_and(|to| to.readable && (to.writable || to.shared || !to.is_file()));
        let pointers = pointers.enumerate().filter(|&(_, pointer)| pointer > 0xffff && is_worth_keeping(pointer));
        queue.extend(pointers.map(|(index, pointer)| Reverse((distance + index / WORDS_PER_STEP, pointer))));
    };
    let base = |thread: usize| if thread == 0 { 0 } else { OTHER_THREAD };
    for (index, thread) in snapshot.threads.iter().enumerate() {
        add(&mut queue, base(index), &mut thread.registers.general().into_iter());
    }
    for stack in stacks {
        let count = if stack.thread == 0 { MAX_STACK_WORDS } else { MAX_STACK_WORDS / snapshot.threads.len().min(32) };
        add(&mut queue, base(stack.thread) + 1, &mut stack.words().take(count));
    }

    let (limit, mut seen) = (memory.fetched() + MAX_FETCHED, HashSet::new());
    while let Some(Reverse((distance, pointer))) =
        queue.pop().filter(|_| memory.fetched() < limit && seen.len() < MAX_OBJECTS)
    {
        let is_on_stack = stack_mappings.contains(&maps.position(pointer))
            && maps.at(pointer).is_some_and(|to| *to.path != *"[heap]");
        if !is_on_stack && seen.insert(pointer / 64) {
            let object = memory.keep(pointer & !7, if distance < NEAR { NEAR_SIZE } else { FAR_SIZE });
            memory.keep((pointer & !7) - LEAD, LEAD);
            add(&mut queue, distance + THROUGH_POINTER, &mut words(&object));
        }
    }
}
