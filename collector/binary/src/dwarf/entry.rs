//! A debugging information entry that can follow its references, into other units and files too.

use super::{Reader, Unit};
use gimli::{AttributeValue, DwAt, UnitOffset};
use std::borrow::Cow;

/// A real chain of origins has three entries: an inlined copy, its abstract origin and a declaration. A corrupt one may
/// be a cycle.
const MAX_ORIGINS: usize = 8;

#[derive(Clone)]
pub struct Entry {
    pub unit: &'static Unit,
    pub raw: gimli::DebuggingInformationEntry<Reader>,
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.unit, other.unit) && self.offset() == other.offset()
    }
}

impl Entry {
    pub fn tag(&self) -> gimli::DwTag {
        self.raw.tag()
    }

    pub fn offset(&self) -> UnitOffset {
        self.raw.offset()
    }

    /// An attribute of this entry itself, and not of its origins.
    pub fn own(&self, name: DwAt) -> Option<AttributeValue<Reader>> {
        self.raw.attr_value(name)
    }

    /// The first of these attributes that it has. Some have a standard name and an older one from GNU.
    pub fn first_of(&self, names: &[DwAt]) -> Option<AttributeValue<Reader>> {
        names.iter().find_map(|&name| self.own(name))
    }

    pub fn flag(&self, name: DwAt) -> bool {
        self.own(name) == Some(AttributeValue::Flag(true))
    }

    /// The entry that an attribute of this entry itself refers to.
    pub fn follow(&self, name: DwAt) -> Option<Self> {
        match self.own(name)? {
            AttributeValue::UnitRef(offset) => self.unit.entry(offset),
            AttributeValue::DebugInfoRef(offset) => self.unit.info.entry(offset),
            AttributeValue::DebugInfoRefSup(offset) => self.unit.info.supplementary?.entry(offset),
            AttributeValue::DebugTypesRef(signature) => self.unit.info.type_with(signature),
            _ => None,
        }
    }

    /// The entry that this one is a copy or the definition of.
    pub fn origin(&self) -> Option<Self> {
        self.follow(gimli::DW_AT_abstract_origin).or_else(|| self.follow(gimli::DW_AT_specification))
    }

    /// The first answer that this entry or one of its origins gives.
    pub fn inherited<T>(&self, mut ask: impl FnMut(&Self) -> Option<T>) -> Option<T> {
        ask(self).or_else(|| {
            std::iter::successors(self.origin(), Self::origin).take(MAX_ORIGINS).find_map(|origin| ask(&origin))
        })
    }

    /// A text attribute of this entry itself.
    pub fn text(&self, name: DwAt) -> Option<Cow<'static, str>> {
        Some(self.unit.resolver().attr_string(self.own(name)?).ok()?.to_string_lossy())
    }

    /// A constant attribute of this entry itself.
    pub fn number(&self, name: DwAt) -> Option<u64> {
        self.raw.attr(name)?.udata_value()
    }

    pub fn name(&self) -> Option<Cow<'static, str>> {
        self.inherited(|entry| entry.text(gimli::DW_AT_name))
    }

    pub fn children(&self) -> impl Iterator<Item = Self> + use<> {
        let unit = self.unit;
        let mut cursor = unit.parsed.entries_at_offset(self.offset()).ok().filter(|_| self.raw.has_children());
        let mut started = false;
        std::iter::from_fn(move || {
            let cursor = cursor.as_mut()?;
            let raw = if std::mem::replace(&mut started, true) {
                cursor.next_sibling().ok()??
            } else {
                cursor.next_entry().and_then(|_| cursor.next_entry()).ok()?;
                cursor.current()?
            };
            Some(Self { unit, raw: raw.clone() })
        })
        .fuse()
    }
}
