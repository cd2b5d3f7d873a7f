//! The relocation types of x86-64.

use super::Relocation;
use object::elf;

pub fn relocation(kind: elf::RelocationType) -> Option<Relocation> {
    Some(match kind {
        elf::R_X86_64_JUMP_SLOT | elf::R_X86_64_GLOB_DAT => Relocation::Import,
        elf::R_X86_64_64 => Relocation::Address { size: 8, is_relative: false },
        elf::R_X86_64_32 => Relocation::Address { size: 4, is_relative: false },
        elf::R_X86_64_PC64 => Relocation::Address { size: 8, is_relative: true },
        elf::R_X86_64_PC32 => Relocation::Address { size: 4, is_relative: true },
        _ => return None,
    })
}
