//! Keeps what registers and stacks point to, and what that points to, nearest to the fault first.
//!
//! Which memory the variables need is known only from debug info, which is too slow to read while the process waits.

use super::recorder::Recorder;
use super::stacks::Stack;
use foldhash::{HashSet, HashSetExt};
use lastgasp_snapshot::{Mapping, Memory, Snapshot, words};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// What may be fetched from the process for this, and how many objects may be kept.
const MAX_FETCHED: usize = 640 << 10;
const MAX_OBJECTS: usize = 512;
/// How much of an object is kept: more of the nearest ones, and more of those whose size is known.
const NEAR_SIZE: u64 = 1024;
const NEAR_KNOWN_SIZE: u64 = 4096;
const FAR_SIZE: u64 = 256;
const NEAR: usize = 12;
/// An allocator's header, or the offsets before a vtable's functions.
const LEAD: u64 = 32;

// Distances from the fault, in steps that each stand for so many pointers of a stack or object.
const POINTERS_PER_STEP: usize = 8;
const THROUGH_POINTER: usize = 4;
/// Globals and an interpreter's own heap are dense with pointers, and variables are not printed through them.
const THROUGH_UNKNOWN_OBJECT: usize = 8;
const THROUGH_PART: usize = 1;
const OTHER_THREAD: usize = 16;
const MAX_STACK_WORDS: usize = 4096;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Target {
    distance: usize,
    address: u64,
    /// Where the pointer was the first of a vector's three.
    size: Option<u64>,
}

struct Queue<'a> {
    /// The mappings that are worth keeping a part of, and apart, for a quick search, where each ends.
    mappings: Vec<&'a Mapping>,
    ends: Vec<u64>,
    targets: BinaryHeap<Reverse<Target>>,
}

pub fn follow(snapshot: &Snapshot, memory: &Recorder, stacks: &[Stack]) {
    let maps = &snapshot.maps;
    let mappings = worth_keeping(snapshot);
    let mut queue = Queue {
        ends: mappings.iter().map(|mapping| mapping.range.end).collect(),
        mappings,
        targets: BinaryHeap::new(),
    };
    let base = |thread: usize| if thread == 0 { 0 } else { OTHER_THREAD };
    for (index, thread) in snapshot.threads.iter().enumerate() {
        queue.add(&thread.registers.general(), base(index), 0, None);
    }
    for stack in stacks {
        let count = if stack.thread == 0 { MAX_STACK_WORDS } else { MAX_STACK_WORDS / snapshot.threads.len().min(32) };
        queue.add(&stack.words().take(count).collect::<Vec<_>>(), base(stack.thread) + 1, 0, None);
    }

    let (limit, mut seen) = (memory.fetched() + MAX_FETCHED, HashSet::new());
    while let Some(Reverse(Target { distance, address, size })) =
        queue.targets.pop().filter(|_| memory.fetched() < limit && seen.len() < MAX_OBJECTS)
    {
        let address = address & !7;
        if !seen.insert(address) {
            continue;
        }
        memory.keep(address - LEAD, LEAD);
        // Any three pointers in rising order look like a vector, so only the allocator's word is taken for a limit.
        let allocated = allocated_size(memory, address);
        let most = match allocated.or(size) {
            _ if distance >= NEAR => FAR_SIZE,
            Some(_) => NEAR_KNOWN_SIZE,
            None => NEAR_SIZE,
        };
        let object = memory.keep(address, allocated.unwrap_or(size.unwrap_or(0).max(NEAR_SIZE)).min(most));
        let step = if allocated.is_some() { THROUGH_POINTER } else { THROUGH_UNKNOWN_OBJECT };
        queue.add(&words(&object).collect::<Vec<_>>(), distance, step, allocated.and(maps.at(address)));
    }
}

impl<'a> Queue<'a> {
    /// The pointers in `words` are `step` further than they are. Nearer are those to an object's own parts: the
    /// elements of its vectors, and other blocks of the `heap` that it was allocated in.
    fn add(&mut self, words: &[u64], distance: usize, step: usize, heap: Option<&Mapping>) {
        let (mut parts, mut others, mut last) = (0, 0, 0);
        for (index, &address) in words.iter().enumerate() {
            let Some(mapping) = (address != last).then(|| self.mapping_at(address)).flatten() else { continue };
            let size = match words[index..] {
                [start, end, limit, ..] if start < end && end <= limit && limit <= mapping.range.end => {
                    Some(end - start)
                }
                _ => None,
            };
            let is_part = heap.is_some_and(|heap| size.is_some() || heap.range.contains(&address));
            let (step, count) = if is_part { (THROUGH_PART, &mut parts) } else { (step, &mut others) };
            self.targets.push(Reverse(Target {
                distance: distance + step + *count / POINTERS_PER_STEP,
                address,
                size,
            }));
            (*count, last) = (*count + 1, address);
        }
    }

    fn mapping_at(&self, address: u64) -> Option<&'a Mapping> {
        let address = Some(address).filter(|address| (0x10000..*self.ends.last().unwrap_or(&0)).contains(address))?;
        Some(self.mappings[self.ends.partition_point(|&end| end <= address)])
            .filter(|mapping| mapping.range.start <= address)
    }
}

fn worth_keeping(snapshot: &Snapshot) -> Vec<&Mapping> {
    let maps = &snapshot.maps;
    let stacks: HashSet<_> = snapshot.threads.iter().map(|thread| maps.position(thread.registers.sp())).collect();
    let wanted = maps.iter().enumerate().filter(|&(index, mapping)| {
        let is_stack = stacks.contains(&index) && *mapping.path != *"[heap]";
        // A file's constant pages can be read from the file, but for those that the loader wrote to and then protected.
        let was_relocated = || {
            !mapping.executable && maps.get(index + 1).is_some_and(|next| next.writable && next.path == mapping.path)
        };
        mapping.readable && !is_stack && (mapping.writable || mapping.shared || !mapping.is_file() || was_relocated())
    });
    wanted.map(|(_, mapping)| mapping).collect()
}

/// The size of the block at `address`, if the word before it looks like the header that glibc's `malloc` writes.
fn allocated_size(memory: &Recorder, address: u64) -> Option<u64> {
    const FLAGS: u64 = 7;
    let size = memory.word(address - 8)? & !FLAGS;
    (address.is_multiple_of(16) && size.is_multiple_of(16) && (32..1 << 32).contains(&size)).then(|| size - 8)
}
