//! One compilation unit, and the tables derived from it.

use super::{DebugInfo, Entry, Reader, lines, names, scopes};
use gimli::UnitOffset;
use std::sync::OnceLock;
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

pub struct Unit {
    pub info: &'static DebugInfo,
    pub parsed: gimli::Unit<Reader>,
    pub(super) scopes: OnceLock<&'static [scopes::Scope]>,
    pub(super) rows: OnceLock<&'static [lines::Row]>,
    pub(super) containers: OnceLock<&'static [names::Container]>,
}

impl Unit {
    pub(super) fn new(info: &'static DebugInfo, parsed: gimli::Unit<Reader>) -> Self {
        Self { info, parsed, scopes: OnceLock::new(), rows: OnceLock::new(), containers: OnceLock::new() }
    }

    /// The unit together with its sections, which is how gimli resolves strings, addresses and lists.
    pub fn resolver(&self) -> gimli::UnitRef<'_, Reader> {
        self.parsed.unit_ref(&self.info.dwarf)
    }

    pub fn entry(&'static self, offset: UnitOffset) -> Option<Entry> {
        Some(Entry { unit: self, raw: self.parsed.entry(offset).ok()? })
    }

    pub fn language(&'static self) -> Option<gimli::DwLang> {
        match self.entry(self.parsed.header.root_offset())?.own(gimli::DW_AT_language)? {
            gimli::AttributeValue::Language(language) => Some(language),
            _ => None,
        }
    }

    /// A table derived from this unit alone.
    pub(crate) fn table<Row>(&self, name: &str, build: impl FnMut() -> Vec<Row>) -> &'static [Row]
    where
        Row: FromBytes + IntoBytes + Immutable + Unaligned,
    {
        let header = &self.parsed.header;
        self.info.image.table(&format!("{name}-{:x}", header.offset().0), header.unit_length(), build)
    }
}
