//! Keeps what registers and stacks point to, and what that points to, nearest to the fault first.
//!
//! Which memory the variables need is known only from debug info, which is too slow to read while the process waits.

use super::link_map::Loaded;
use super::recorder::{Pieces, Recorder};
use super::stacks::Stack;
use foldhash::{HashSet, HashSetExt};
use lastgasp_snapshot::cpu::Registers;
use lastgasp_snapshot::{Mapping, Maps, Memory, Snapshot, words};
use std::collections::BTreeMap;
use std::rc::Rc;

/// The size of the pages that may be read for this, and how many objects may be kept.
const MAX_COST: usize = 768 << 10;
const MAX_OBJECTS: usize = 512;
/// How much of an object is kept: more of the nearest ones, and more of those whose size is known.
const NEAR_SIZE: u64 = 1024;
const NEAR_KNOWN_SIZE: u64 = 4096;
const FAR_SIZE: u64 = 256;
const NEAR: usize = 12;
/// This much is kept before an object, for an allocator's header or the offsets before a vtable's functions.
const LEAD: u64 = 32;

// The search goes outwards from the fault in steps. One step covers this many pointers of a stack or an object, and
// the constants after it say how many steps further away each kind of target is.
const POINTERS_PER_STEP: usize = 8;
const THROUGH_POINTER: usize = 4;
/// Globals and an interpreter's own heap are dense with pointers, and variables are not printed through them.
const THROUGH_UNKNOWN_OBJECT: usize = 8;
const THROUGH_PART: usize = 1;
const OTHER_THREAD: usize = 16;
const MAX_STACK_WORDS: usize = 4096;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Target {
    address: u64,
    /// The size is known if the pointer was the first of a C++ vector's three.
    size: Option<u64>,
}

/// Words that may be pointers. They are looked at only as the search gets that far, which for most is never.
struct Source<'a> {
    words: Rc<[u64]>,
    /// How many have been looked at.
    done: usize,
    last_pointer: u64,
    /// The mapping in which the object that holds the words was allocated.
    heap: Option<&'a Mapping>,
    /// Whether it gives the pointers to the object's own parts, or the others. Its parts are the elements of its vectors,
    /// and other blocks of its heap.
    gives_parts: bool,
}

struct Search<'a> {
    /// The mappings that are worth keeping a part of. Their ends are listed apart, which is quicker to search.
    mappings: Vec<&'a Mapping>,
    ends: Vec<u64>,
    /// The sources that are left, by the distance of their next pointers.
    sources: BTreeMap<usize, Vec<Source<'a>>>,
}

/// Returns the search, which needs no more of the snapshot and may run on another thread.
pub fn prepare_search<'a>(
    snapshot: &Snapshot,
    maps: &'a Maps,
    memory: &'a (dyn Memory + Sync),
    stacks: &'a [Stack],
    loaded: &'a [Loaded],
) -> impl FnOnce() -> Pieces + Send + use<'a> {
    let threads: Vec<_> = snapshot.threads.iter().map(|thread| thread.registers).collect();
    let loader = snapshot.auxiliary(libc::AT_BASE).and_then(|base| maps.at(base));
    move || {
        // Stacks are littered with pointers to the loader's tables, which lead to hundreds more and to nothing of the program's.
        let entries: HashSet<_> = loaded.iter().map(|loaded| loaded.entry).collect();
        let is_loaders = |address, mapping: &Mapping| {
            loader.is_some_and(|loader| mapping.is_of_same_file(loader)) || entries.contains(&address)
        };
        let memory = Recorder::new(memory, maps);
        Search::new(maps, &threads, stacks).run(&memory, is_loaders);
        memory.into_pieces()
    }
}

/// Returns the object, and whether it is a block from `malloc`.
fn keep(memory: &Recorder, &Target { address, size }: &Target, distance: usize) -> (Vec<u8>, bool) {
    memory.read_some(address - LEAD, &mut [0; LEAD as usize]);
    // Any three pointers in rising order look like a vector, so only the allocator's header is trusted to limit the size.
    let allocated = allocated_size(memory, address);
    let most = match allocated.or(size) {
        _ if distance >= NEAR => FAR_SIZE,
        Some(_) => NEAR_KNOWN_SIZE,
        None => NEAR_SIZE,
    };
    (memory.keep(address, allocated.unwrap_or(size.unwrap_or(0).max(NEAR_SIZE)).min(most)), allocated.is_some())
}

impl<'a> Search<'a> {
    fn new(maps: &'a Maps, threads: &[Registers], stacks: &[Stack]) -> Self {
        let mappings = worth_keeping(maps, threads);
        let ends = mappings.iter().map(|mapping| mapping.range.end).collect();
        let mut search = Self { mappings, ends, sources: BTreeMap::new() };
        let base = |thread: usize| if thread == 0 { 0 } else { OTHER_THREAD };
        for (index, registers) in threads.iter().enumerate() {
            search.add(registers.general().into(), base(index), 0, None);
        }
        for stack in stacks {
            let sharers = if stack.thread == 0 { 1 } else { threads.len().min(32) };
            search.add(stack.words().take(MAX_STACK_WORDS / sharers).collect(), base(stack.thread) + 1, 0, None);
        }
        search
    }

    fn run(&mut self, memory: &Recorder, is_dead_end: impl Fn(u64, &Mapping) -> bool) {
        let mut seen = HashSet::with_capacity(MAX_OBJECTS);
        while let Some((distance, targets)) = self.nearest() {
            for target in targets {
                if memory.cost() >= MAX_COST || seen.len() == MAX_OBJECTS {
                    return;
                }
                if !seen.insert(target.address) {
                    continue;
                }
                let (object, is_allocated) = keep(memory, &target, distance);
                let mapping = self.mapping_at(target.address);
                if !mapping.is_some_and(|mapping| is_dead_end(target.address, mapping)) {
                    let step = if is_allocated { THROUGH_POINTER } else { THROUGH_UNKNOWN_OBJECT };
                    self.add(words(&object).collect(), distance, step, mapping.filter(|_| is_allocated));
                }
            }
        }
    }

    /// Queues the pointers in `words`. Their targets count as `step` beyond `distance`, but an object's own parts as nearer.
    fn add(&mut self, words: Rc<[u64]>, distance: usize, step: usize, heap: Option<&'a Mapping>) {
        for (gives_parts, step) in [(false, step)].into_iter().chain(heap.map(|_| (true, THROUGH_PART))) {
            let source = Source { words: Rc::clone(&words), done: 0, last_pointer: 0, heap, gives_parts };
            self.sources.entry(distance + step).or_default().push(source);
        }
    }

    /// Takes the nearest targets that are left, and returns them with their distance.
    fn nearest(&mut self) -> Option<(usize, Vec<Target>)> {
        let (distance, sources) = self.sources.pop_first()?;
        let mut targets = Vec::new();
        for mut source in sources {
            targets.extend(std::iter::from_fn(|| self.next_in(&mut source)).take(POINTERS_PER_STEP));
            if source.done < source.words.len() {
                self.sources.entry(distance + 1).or_default().push(source);
            }
        }
        targets.sort_unstable();
        Some((distance, targets))
    }

    fn next_in(&self, source: &mut Source) -> Option<Target> {
        while let rest @ &[address, ..] = &source.words[source.done..] {
            source.done += 1;
            let Some(mapping) = (address != source.last_pointer).then(|| self.mapping_at(address)).flatten() else {
                continue;
            };
            source.last_pointer = address;
            let size = match *rest {
                [start, end, limit, ..] if start < end && end <= limit && limit <= mapping.range.end => {
                    Some(end - start)
                }
                _ => None,
            };
            if source.gives_parts == source.heap.is_some_and(|heap| size.is_some() || heap.range.contains(&address)) {
                return Some(Target { address: address & !7, size });
            }
        }
        None
    }

    fn mapping_at(&self, address: u64) -> Option<&'a Mapping> {
        let address = Some(address).filter(|address| (0x10000..*self.ends.last().unwrap_or(&0)).contains(address))?;
        Some(self.mappings[self.ends.partition_point(|&end| end <= address)])
            .filter(|mapping| mapping.range.start <= address)
    }
}

fn worth_keeping<'a>(maps: &'a Maps, threads: &[Registers]) -> Vec<&'a Mapping> {
    let stacks: HashSet<_> = threads.iter().map(|registers| maps.position(registers.sp())).collect();
    let wanted = maps.iter().enumerate().filter(|&(index, mapping)| {
        let is_stack = stacks.contains(&index) && mapping.path.as_os_str() != "[heap]";
        // A file's constant pages can be read from the file, but for those that the loader wrote to and then protected.
        let was_relocated = || {
            !mapping.executable
                && maps.get(index + 1).is_some_and(|next| next.writable && next.is_of_same_file(mapping))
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
