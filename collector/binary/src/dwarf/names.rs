//! The full names of functions and types.

use super::entry_filter::EntryFilter;
use super::{Entry, Unit};
use crate::demangle::demangled;
use gimli::UnitOffset;
use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

/// A namespace or type with entries inside it, which lie between its offset and `end`.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub(super) struct ContainerRow {
    offset: U32,
    end: U32,
    /// The index of the container around it, which is out of range if there is none.
    outer: U32,
}

impl Entry {
    /// A C++ or Rust function's demangled name, where the compiler recorded one.
    pub fn demangled_name(&self) -> Option<String> {
        let linkage_name =
            |entry: &Self| entry.text(gimli::DW_AT_linkage_name).or_else(|| entry.text(gimli::DW_AT_MIPS_linkage_name));
        demangled(&self.inherited(linkage_name)?)
    }

    /// Its name with the namespaces and types that it is declared in, such as `net::Socket::close`.
    pub fn qualified_name(&self) -> Option<String> {
        // A definition may repeat the name, but only the declaration is inside the class.
        let mut declaration = None;
        self.inherited(|entry| {
            declaration = Some(entry.clone());
            None::<()>
        });
        let declaration = declaration?;
        let mut parts: Vec<_> = declaration
            .containers()
            .map(|container| container.name().unwrap_or_else(|| container.anonymous_name().into()))
            .collect();
        parts.reverse();
        parts.push(self.name()?);
        Some(parts.join("::"))
    }

    fn anonymous_name(&self) -> &'static str {
        if self.tag() == gimli::DW_TAG_namespace { "(anonymous namespace)" } else { "{unnamed type}" }
    }

    /// The namespaces and types around it, innermost first.
    fn containers(&self) -> impl Iterator<Item = Self> {
        let (unit, offset) = (self.unit, self.offset().0 as u32);
        let all = unit.containers.get_or_init(|| match unit.language() {
            language if unit.is_c() || language == Some(gimli::DW_LANG_Julia) => &[],
            _ => unit.table("containers", || unit.index_containers().unwrap_or_default()),
        });
        let nearest = all[..all.partition_point(|container| container.offset.get() < offset)].last();
        std::iter::successors(nearest, |container| all.get(container.outer.get() as usize))
            .take(64)
            .filter(move |container| offset < container.end.get())
            .filter_map(|container| unit.entry(UnitOffset(container.offset.get() as usize)))
    }
}

impl Unit {
    fn index_containers(&self) -> gimli::Result<Vec<ContainerRow>> {
        let (mut containers, mut open) = (Vec::<ContainerRow>::new(), Vec::<(isize, usize)>::new());
        let tags =
            [gimli::DW_TAG_namespace, gimli::DW_TAG_structure_type, gimli::DW_TAG_class_type, gimli::DW_TAG_union_type];
        // An entry's tag and position are enough, so the filter accepts none and no attribute is decoded.
        EntryFilter::new(&self.parsed)?.next(&mut gimli::DebuggingInformationEntry::null(), |entry, _| {
            let offset = U32::new(entry.offset.0 as u32);
            while let Some((_, index)) = open.pop_if(|open| open.0 >= entry.depth) {
                containers[index].end = offset;
            }
            if entry.has_children && tags.contains(&entry.tag) {
                let outer = open.last().map_or(u32::MAX, |open| open.1 as u32).into();
                open.push((entry.depth, containers.len()));
                containers.push(ContainerRow { offset, end: U32::MAX_VALUE, outer });
            }
            false
        })?;
        Ok(containers)
    }
}
