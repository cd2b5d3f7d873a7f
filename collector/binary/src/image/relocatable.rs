//! A JIT's object: relocatable ELF whose section headers say where each section was loaded.

use super::{Elf, Image};
use crate::arch::{self, Relocation};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex, elf};
use std::mem::offset_of;
use std::path::PathBuf;

/// The low `size` bytes of `value` belong at `offset` in the object.
struct Patch {
    offset: u64,
    size: usize,
    value: u64,
}

impl Image {
    /// Reads an object that was copied from a process. If it is relocatable,
    /// its symbols, debug info and call frames get their live addresses.
    pub fn from_memory(path: PathBuf, mut object: Vec<u8>) -> Option<&'static Self> {
        for Patch { offset, size, value } in patches(&object)? {
            object.get_mut(offset as usize..)?.get_mut(..size)?.copy_from_slice(&value.to_le_bytes()[..size]);
        }
        Self::without_file(path, object.leak())
    }
}

fn patches(object: &[u8]) -> Option<Vec<Patch>> {
    let (header, mut patches) = (Elf::parse(object).ok()?, Vec::new());
    if header.e_type(LE) != elf::ET_REL {
        return Some(patches);
    }
    let sections = header.sections(LE, object).ok()?;
    let symbols = sections.symbols(LE, object, elf::SHT_SYMTAB).ok()?;
    let address_of = |index: SymbolIndex| {
        let symbol = symbols.symbol(index).ok()?;
        let section = sections.section(symbols.symbol_section(LE, symbol, index).ok()??).ok()?;
        Some(section.sh_addr(LE).wrapping_add(symbol.st_value.get(LE)))
    };

    let table = sections.section(symbols.section()).ok()?.sh_offset(LE);
    patches.extend((0..symbols.len()).filter_map(|index| {
        let offset = table + (index * size_of::<elf::Sym64<LE>>() + offset_of!(elf::Sym64<LE>, st_value)) as u64;
        Some(Patch { offset, size: 8, value: address_of(SymbolIndex(index))? })
    }));

    for section in sections.iter() {
        let Some((relocations, _)) = section.rela(LE, object).ok()? else { continue };
        let target = sections.section(SectionIndex(section.sh_info(LE) as usize)).ok()?;
        // Code is read from the process, where the JIT has linked it.
        if target.sh_flags(LE).contains(elf::SHF_EXECINSTR) {
            continue;
        }
        patches.extend(relocations.iter().filter_map(|relocation| {
            let kind = arch::relocation(header.e_machine(LE), relocation.r_type(LE, false))?;
            let Relocation::Address { size, is_relative } = kind else { return None };
            let offset = relocation.r_offset.get(LE);
            let origin = if is_relative { target.sh_addr(LE).wrapping_add(offset) } else { 0 };
            let symbol = address_of(SymbolIndex(relocation.r_sym(LE, false) as usize))?;
            let value = symbol.wrapping_add_signed(relocation.r_addend.get(LE)).wrapping_sub(origin);
            Some(Patch { offset: target.sh_offset(LE).checked_add(offset)?, size, value })
        }));
        // Sections may overlap, so that a few bytes are counted many times.
        if patches.len() > object.len() {
            return None;
        }
    }
    Some(patches)
}
