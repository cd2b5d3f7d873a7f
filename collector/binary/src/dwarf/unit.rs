//! One compilation unit, and the tables derived from it.

use super::{DebugInfo, Entry, Function, Reader, functions, lines, names, scopes};
use crate::memo::{Attachments, Memo};
use gimli::UnitOffset;
use std::sync::OnceLock;
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

pub struct Unit {
    pub info: &'static DebugInfo,
    pub parsed: gimli::Unit<Reader>,
    pub(super) scopes: OnceLock<&'static [scopes::ScopeRow]>,
    pub(super) rows: OnceLock<&'static [lines::LineRow]>,
    pub(super) containers: OnceLock<&'static [names::ContainerRow]>,
    pub(super) sites: OnceLock<&'static [functions::CallSiteRow]>,
    pub(super) functions: Memo<UnitOffset, Function>,
    /// The two halves of a split unit know each other. The skeleton has the lines.
    pub(super) split: OnceLock<&'static Unit>,
    pub(super) skeleton: Option<&'static Unit>,
    /// The types and variables that the analysis has decoded are kept here.
    pub attachments: Attachments,
    language: OnceLock<Option<gimli::DwLang>>,
}

impl Unit {
    pub(super) fn new(info: &'static DebugInfo, parsed: gimli::Unit<Reader>, skeleton: Option<&'static Self>) -> Self {
        let (scopes, rows, containers, sites, functions, split, attachments, language) = Default::default();
        Self { info, parsed, scopes, rows, containers, sites, functions, split, skeleton, attachments, language }
    }

    /// The unit together with its sections, which is how gimli resolves strings, addresses and lists.
    pub fn resolver(&self) -> gimli::UnitRef<'_, Reader> {
        self.parsed.unit_ref(&self.info.dwarf)
    }

    pub fn entry(&'static self, offset: UnitOffset) -> Option<Entry> {
        Some(Entry { unit: self, raw: self.parsed.entry(offset).ok()? })
    }

    pub fn root(&'static self) -> Option<Entry> {
        self.entry(self.parsed.header.root_offset())
    }

    pub fn language(&'static self) -> Option<gimli::DwLang> {
        *self.language.get_or_init(|| match self.root()?.own(gimli::DW_AT_language)? {
            gimli::AttributeValue::Language(language) => Some(language),
            _ => None,
        })
    }

    pub fn is_c(&'static self) -> bool {
        use gimli::{DW_LANG_C, DW_LANG_C11, DW_LANG_C17, DW_LANG_C89, DW_LANG_C99};
        matches!(self.language(), Some(DW_LANG_C | DW_LANG_C89 | DW_LANG_C99 | DW_LANG_C11 | DW_LANG_C17))
    }

    /// A table derived from this unit alone.
    pub(crate) fn table<Row>(&self, name: &str, build: impl FnOnce() -> Vec<Row>) -> &'static [Row]
    where
        Row: FromBytes + IntoBytes + Immutable + Unaligned,
    {
        let header = &self.parsed.header;
        let section = if header.section() == gimli::SectionId::DebugTypes { "types-" } else { "" };
        self.info.table(&format!("{section}{name}-{:x}", header.offset().0), header.unit_length(), build)
    }
}
