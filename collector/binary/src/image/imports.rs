//! The slots that the loader fills with the addresses of other modules' symbols.

use super::Image;
use crate::arch::{self, Relocation};
use object::LittleEndian as LE;
use object::read::elf::{Rela, SectionHeader};
use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub struct Import {
    pub slot: U64,
    /// An index into the dynamic symbols.
    pub symbol: U32,
}

impl Image {
    /// The imports, in order of address.
    pub fn imports(&self) -> &'static [Import] {
        self.imports.get_or_init(|| {
            let sections = || self.sections().iter().filter_map(|section| Some(section.rela(LE, self.data).ok()??.0));
            self.table("imports", sections().map(size_of_val).sum(), || {
                let mut imports: Vec<_> = sections()
                    .flatten()
                    .filter(|relocation| {
                        arch::relocation(self.headers.machine(), relocation.r_type(LE, false))
                            == Some(Relocation::Import)
                    })
                    .map(|relocation| Import {
                        slot: relocation.r_offset(LE).into(),
                        symbol: relocation.r_sym(LE, false).into(),
                    })
                    .collect();
                imports.sort_unstable_by_key(|import| import.slot.get());
                imports
            })
        })
    }

    /// The name of the symbol whose address belongs in `slot`.
    pub fn import_at(&self, slot: u64) -> Option<&'static [u8]> {
        let symbols = self.dynamic_symbols();
        symbols.symbol_name(LE, symbols.symbol(self.import_index(slot)?).ok()?).ok()
    }

    pub(super) fn import_index(&self, slot: u64) -> Option<object::SymbolIndex> {
        let imports = self.imports();
        let import = imports[imports.binary_search_by_key(&slot, |import| import.slot.get()).ok()?];
        Some(object::SymbolIndex(import.symbol.get() as usize))
    }
}
