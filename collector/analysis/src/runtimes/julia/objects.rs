//! The few Julia objects that name a piece of interpreted code. The layouts are those of `julia.h`.

use lastgasp_snapshot::Memory;

/// Types that have a number in place of a pointer, such as `Symbol` and `Module`, have one below this.
const SMALL_TAGS: u64 = 64 << 4;
const SYMBOL_TEXT: u64 = 24;

#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub memory: &'a dyn Memory,
    pub address: u64,
}

impl<'a> Object<'a> {
    /// The object that its word with this index points to.
    pub fn field(self, index: u64) -> Option<Self> {
        Some(Self { address: self.word(index).filter(|&address| address != 0)?, ..self })
    }

    pub fn word(self, index: u64) -> Option<u64> {
        self.unsigned(index.checked_mul(8)?, 8)
    }

    pub fn unsigned(self, offset: u64, size: u64) -> Option<u64> {
        self.memory.unsigned(self.address.checked_add(offset)?, size as usize)
    }

    /// The text of a `Symbol`.
    pub fn symbol(self) -> Option<String> {
        let text = self.memory.c_string(self.address.checked_add(SYMBOL_TEXT)?, libc::PATH_MAX as usize)?;
        String::from_utf8(text).ok().filter(|text| !text.is_empty())
    }

    /// Whether its type has this name. The type is in the word before it, above the collector's four bits.
    pub fn is(self, type_name: &str) -> bool {
        let tag = self.memory.word(self.address.wrapping_sub(8)).map(|header| header & !15);
        let data_type = tag.filter(|&tag| tag >= SMALL_TAGS).map(|address| Self { address, ..self });
        data_type.and_then(|data_type| data_type.field(0)?.field(0)?.symbol()).is_some_and(|name| name == type_name)
    }

    /// The `Method` that it is, or is an instance of.
    pub fn method(self) -> Option<Method<'a>> {
        let definition = if self.is("MethodInstance") { self.field(0)? } else { self };
        definition.is("Method").then_some(Method(definition))
    }
}

pub struct Method<'a>(Object<'a>);

impl Method<'_> {
    pub fn name(&self) -> Option<String> {
        self.0.field(0)?.symbol()
    }

    pub fn file(&self) -> Option<String> {
        self.0.field(2)?.symbol()
    }
}
