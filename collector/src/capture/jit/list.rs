//! Searches one descriptor's linked list of objects, newest first, with as few reads as it can.
//!
//! Each entry costs a read, which nothing avoids, and looking into its object costs two more. A JIT hands out code
//! addresses mostly in order, so looking into one object of each stretch tells whether the others are worth it.

use super::super::recorder::Recorder;
use lastgasp_binary::image::Elf;
use lastgasp_snapshot::{Memory, words};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, elf, pod};
use std::collections::BTreeSet;
use std::ops::Range;

/// A version and an action of four bytes each, the entry acted on, and the first entry.
pub const DESCRIPTOR_SIZE: u64 = 24;
const FIRST_ENTRY: u64 = 16;
/// The next entry, the previous one, and the address and size of the object.
const ENTRY_SIZE: usize = 32;
const MAX_ENTRIES: usize = 1 << 18;
const MAX_SECTIONS: usize = 4096;
const STRETCH: usize = 64;
/// Objects that were linked together are registered in another order than they were placed in.
const DISORDER: u64 = 16 << 10;

#[derive(Clone)]
pub struct Object {
    entry: u64,
    pub file: Range<u64>,
    /// The sections of its code that hold a wanted address.
    pub touched_code: Vec<Range<u64>>,
}

impl Object {
    /// How many bytes it adds to the snapshot.
    pub fn size(&self) -> u64 {
        self.touched_code.iter().chain([&self.file]).map(super::size).fold(0, u64::saturating_add)
    }
}

struct Search<'a> {
    memory: &'a dyn Memory,
    wanted: &'a mut BTreeSet<u64>,
    found: Vec<Object>,
}

/// The objects that hold `wanted` addresses, which it takes out of that set.
pub fn search(memory: &dyn Memory, descriptor: u64, wanted: &mut BTreeSet<u64>) -> Vec<Object> {
    let mut search = Search { memory, wanted, found: Vec::new() };
    let (mut objects, mut passed_over, mut newer_code) = (walk(memory, descriptor), Vec::new(), None);
    while !search.wanted.is_empty() {
        let mut stretch: Vec<_> = objects.by_ref().take(STRETCH).collect();
        let Some(oldest) = stretch.pop() else { break };
        let older_code = search.inspect(oldest);
        let is_promising = older_code.zip(newer_code).is_none_or(|(one, other): (u64, u64)| {
            let between = one.min(other).saturating_sub(DISORDER)..one.max(other).saturating_add(DISORDER);
            search.wanted.range(between).next().is_some()
        });
        if is_promising {
            search.inspect_all(stretch)
        } else {
            passed_over.append(&mut stretch)
        }
        newer_code = older_code;
    }
    search.inspect_all(passed_over);
    search.found
}

impl Search<'_> {
    fn inspect_all(&mut self, objects: Vec<Object>) {
        for object in objects {
            if !self.wanted.is_empty() {
                self.inspect(object);
            }
        }
    }

    /// Returns where its code starts.
    fn inspect(&mut self, object: Object) -> Option<u64> {
        let mut code = code_sections(self.memory, &object.file)?;
        let start = code.first()?.start;
        code.retain(|section| self.wanted.extract_if(section.clone(), |_| true).count() > 0);
        self.found.extend((!code.is_empty()).then_some(Object { touched_code: code, ..object }));
        Some(start)
    }
}

fn walk(memory: &dyn Memory, descriptor: u64) -> impl Iterator<Item = Object> {
    let is_known_version = memory.unsigned(descriptor, 4) == Some(1);
    let first = memory.word(descriptor.wrapping_add(FIRST_ENTRY)).filter(|_| is_known_version).unwrap_or(0);
    let (mut previous, mut entry) = (None, first);
    let objects = std::iter::from_fn(move || {
        let bytes = peek::<ENTRY_SIZE>(memory, entry)?;
        let mut fields = words(&bytes);
        let [next, back, start, size] = std::array::from_fn(|_| fields.next().unwrap_or(0));
        // Checking the link back also ends a cycle. The first entry is exempt, since one may be being added before it.
        if previous.is_some_and(|previous| back != previous || entry == first) {
            return None;
        }
        let object = Object { entry, file: start..start.checked_add(size)?, touched_code: Vec::new() };
        (previous, entry) = (Some(entry), next);
        Some(object)
    });
    objects.take(MAX_ENTRIES).fuse()
}

/// Code is told by a section's flags, since the names vary: Julia 1.12 has `.ltext`.
fn code_sections(memory: &dyn Memory, file: &Range<u64>) -> Option<Vec<Range<u64>>> {
    let header = peek::<{ size_of::<Elf>() }>(memory, file.start)?;
    let header = Elf::parse(&header[..]).ok()?;
    let mut table = vec![0; usize::from(header.e_shnum(LE)).min(MAX_SECTIONS) * size_of::<elf::SectionHeader64<LE>>()];
    let length = memory.peek(file.start.checked_add(header.e_shoff(LE))?, &mut table);
    let sections = pod::slice_from_all_bytes::<elf::SectionHeader64<LE>>(&table[..length]).ok()?;
    let code = sections.iter().filter(|section| section.sh_flags(LE).contains(elf::SHF_EXECINSTR));
    let ranges = code.map(|section| section.sh_addr(LE)..section.sh_addr(LE).saturating_add(section.sh_size(LE)));
    Some(ranges.filter(|range| range.start != 0 && !range.is_empty()).collect())
}

fn peek<const SIZE: usize>(memory: &dyn Memory, address: u64) -> Option<[u8; SIZE]> {
    let mut bytes = [0; SIZE];
    (memory.peek(address, &mut bytes) == SIZE).then_some(bytes)
}

/// Links the snapshot's copy of the list past the objects that it lacks, so that gdb can follow it.
pub fn keep_as_whole_list(memory: &Recorder, descriptor: u64, objects: &[Object]) {
    let entry = |index: usize| objects.get(index).map_or(0, |object| object.entry);
    memory.keep_instead(descriptor.wrapping_add(FIRST_ENTRY), &entry(0).to_le_bytes());
    for (index, Object { entry: address, file, .. }) in objects.iter().enumerate() {
        let fields = [entry(index + 1), entry(index.wrapping_sub(1)), file.start, super::size(file)];
        memory.keep_instead(*address, fields.map(u64::to_le_bytes).as_flattened());
    }
}
