//! Keeps the dynamic loader's list of modules, which is how a debugger finds them.

use lastgasp_snapshot::{Memory, Snapshot, words};
use object::read::elf::ProgramHeader;
use object::{LittleEndian as LE, elf};

const MAX_MODULES: usize = 1 << 14;
const MAX_DYNAMIC_ENTRIES: u64 = 256;
/// The public part of a `link_map`.
const ENTRY_SIZE: usize = 40;

/// A module that the loader has mapped.
pub struct Loaded {
    /// The address of its `link_map`.
    pub entry: u64,
    pub bias: u64,
    /// The address of its dynamic section.
    pub dynamic: u64,
    /// The path that it was opened by, which may be a link to the mapped one.
    pub name: Vec<u8>,
}

pub fn keep(snapshot: &Snapshot, memory: &dyn Memory) -> Vec<Loaded> {
    let mut loaded = Vec::new();
    let mut next = first(snapshot, memory);
    while let Some(entry) = next.filter(|_| loaded.len() < MAX_MODULES)
        && let Some(fields) = memory.bytes(entry, ENTRY_SIZE)
        && let &[bias, name, dynamic, following, _] = &words(&fields).collect::<Vec<_>>()[..]
    {
        let name = memory.c_string(name, libc::PATH_MAX as usize).unwrap_or_default();
        loaded.push(Loaded { entry, bias, dynamic, name });
        next = Some(following);
    }
    loaded
}

/// The executable's `DT_DEBUG` leads to the loader's `r_debug`, and that to the list.
fn first(snapshot: &Snapshot, memory: &dyn Memory) -> Option<u64> {
    let (address, count) = (snapshot.auxiliary(libc::AT_PHDR)?, snapshot.auxiliary(libc::AT_PHNUM)?.min(128));
    let bytes = memory.bytes(address, count as usize * size_of::<elf::ProgramHeader64<LE>>())?;
    let segments: &[elf::ProgramHeader64<LE>] = object::pod::slice_from_all_bytes(&bytes).ok()?;
    let place = |kind| segments.iter().find(|segment| segment.p_type(LE) == kind).map(|segment| segment.p_vaddr(LE));
    let dynamic = address.wrapping_sub(place(elf::PT_PHDR)?).wrapping_add(place(elf::PT_DYNAMIC)?);
    // A debugger reads the whole section.
    dynamic_value(memory, dynamic, elf::DT_NULL);
    let debug = memory.bytes(dynamic_value(memory, dynamic, elf::DT_DEBUG)?, 48)?;
    words(&debug).nth(1)
}

pub fn dynamic_value(memory: &dyn Memory, section: u64, tag: elf::DynamicTag) -> Option<u64> {
    for entry in (0..MAX_DYNAMIC_ENTRIES).map(|index| section.wrapping_add(16 * index)) {
        match elf::DynamicTag(memory.word(entry)? as i64) {
            found if found == tag => return memory.word(entry.wrapping_add(8)),
            elf::DT_NULL => break,
            _ => {}
        }
    }
    None
}
