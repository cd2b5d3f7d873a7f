//! qemu-user 7.2 gives the host's permissions in its memory map, where most of the program's code is only data.

use lastgasp_binary::image::Headers;
use lastgasp_snapshot::{Mapping, Memory, Snapshot};
use object::read::elf::ProgramHeader;
use object::{LittleEndian as LE, elf};
use std::ops::Range;

/// If the map shows no code in the program or its loader, marks what the loaded ELF headers say is code.
pub fn restore_code(snapshot: &mut Snapshot, memory: &dyn Memory) {
    let maps = &snapshot.maps;
    let lacks_code = |part: &Mapping| !maps.iter().any(|other| other.executable && other.path == part.path);
    if [libc::AT_ENTRY, libc::AT_BASE].into_iter().filter_map(|key| maps.at(snapshot.auxiliary(key)?)).any(lacks_code) {
        let is_start = |mapping: &&Mapping| mapping.is_file() && !mapping.is_device() && mapping.offset == 0;
        let code: Vec<_> = maps
            .iter()
            .filter(is_start)
            .filter_map(|start| code_of(start, memory, snapshot.page_size()))
            .flatten()
            .collect();
        snapshot.maps = maps.with_code(&code);
    }
}

fn code_of(start: &Mapping, memory: &dyn Memory, page_size: u64) -> Option<Vec<Range<u64>>> {
    let bytes = memory.some_bytes(start.range.start, page_size as usize);
    let headers = Headers::parse(&bytes)?;
    let page = |address: u64| address - address % page_size;
    let bias = start.range.start.wrapping_sub(page(headers.extent()?.start));
    let code = headers.loads().filter(|load| load.p_flags(LE).contains(elf::PF_X)).map(|load| {
        let address = bias.wrapping_add(load.p_vaddr(LE));
        page(address)..page(address.saturating_add(load.p_memsz(LE)).saturating_add(page_size - 1))
    });
    Some(code.collect())
}
