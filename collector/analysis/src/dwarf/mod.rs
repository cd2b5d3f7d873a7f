//! DWARF by address: from an address to its one unit, and from there to its function and line.

mod entry;
mod lines;
mod names;
mod scopes;
mod unit;

pub use entry::Entry;
pub use lines::Place;
pub use unit::Unit;

use crate::image::Image;
use foldhash::HashMap;
use gimli::{DebugInfoOffset, LittleEndian};
use std::sync::{Mutex, OnceLock, PoisonError};
use zerocopy::little_endian::U64;
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

pub type Reader = gimli::EndianSlice<'static, LittleEndian>;

const SECTIONS: [&str; 13] = [
    ".debug_abbrev",
    ".debug_addr",
    ".debug_aranges",
    ".debug_info",
    ".debug_line",
    ".debug_line_str",
    ".debug_loc",
    ".debug_loclists",
    ".debug_ranges",
    ".debug_rnglists",
    ".debug_str",
    ".debug_str_offsets",
    ".debug_types",
];

pub struct DebugInfo {
    pub image: &'static Image,
    pub dwarf: gimli::Dwarf<Reader>,
    /// The shared file that `dwz` moved common entries to.
    pub supplementary: Option<&'static DebugInfo>,
    size: usize,
    unit_ranges: OnceLock<&'static [UnitRange]>,
    unit_offsets: OnceLock<&'static [U64]>,
    units: Mutex<HashMap<usize, Option<&'static Unit>>>,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
struct UnitRange {
    start: U64,
    end: U64,
    unit: U64,
}

impl DebugInfo {
    pub(crate) fn new(image: &'static Image, supplementary: Option<&'static Image>) -> Option<Self> {
        let mut info = Self::load(image);
        if let Some(shared) = supplementary {
            info.dwarf.set_sup(Self::load(shared).dwarf);
            info.supplementary = Some(Box::leak(Box::new(Self::load(shared))));
        }
        (info.size > 0).then_some(info)
    }

    fn load(image: &'static Image) -> Self {
        let sections = image.decompressed("dwarf", SECTIONS);
        let section = |name| SECTIONS.iter().position(|known| *known == name).map_or(&[][..], |index| sections[index]);
        let Ok(dwarf) =
            gimli::Dwarf::load(|id| Ok::<_, std::convert::Infallible>(Reader::new(section(id.name()), LittleEndian)));
        let (unit_ranges, unit_offsets, units) = Default::default();
        Self { image, dwarf, supplementary: None, size: section(".debug_info").len(), unit_ranges, unit_offsets, units }
    }

    /// The unit whose code holds `address`.
    pub fn unit_at(&'static self, address: u64) -> Option<&'static Unit> {
        let ranges =
            self.unit_ranges.get_or_init(|| self.image.table("unit-ranges", self.size / 16, || self.index_units()));
        let before = &ranges[..ranges.partition_point(|range| range.start.get() <= address)];
        self.unit(before.iter().rev().take(8).find(|range| address < range.end.get())?.unit.get() as usize)
    }

    /// The entry at an offset in `.debug_info`.
    pub fn entry(&'static self, offset: DebugInfoOffset) -> Option<Entry> {
        let starts = self.unit_offsets.get_or_init(|| {
            self.image.table("unit-offsets", self.size / 16, || {
                self.headers().map(|header| (header.offset().0 as u64).into()).collect()
            })
        });
        let index = starts.partition_point(|start| start.get() <= offset.0 as u64).checked_sub(1)?;
        let unit = self.unit(starts[index].get() as usize)?;
        unit.entry(offset.to_unit_offset(&unit.parsed.header)?)
    }

    fn headers(&self) -> impl Iterator<Item = gimli::UnitHeader<Reader>> {
        self.dwarf.units().map_while(Result::ok)
    }

    fn unit(&'static self, offset: usize) -> Option<&'static Unit> {
        let parse = || {
            let parsed = self.dwarf.unit(self.dwarf.unit_header(DebugInfoOffset(offset)).ok()?).ok()?;
            Some(&*Box::leak(Box::new(Unit::new(self, parsed))))
        };
        *self.units.lock().unwrap_or_else(PoisonError::into_inner).entry(offset).or_insert_with(parse)
    }

    /// From `.debug_aranges`, and from the first entry of each unit that it leaves out, as clang's and Julia's are.
    fn index_units(&self) -> Vec<UnitRange> {
        let mut ranges = Vec::new();
        let mut add = |range: gimli::Range, unit: usize| {
            // The linker leaves discarded functions at address 0.
            if 0 < range.begin && range.begin < range.end {
                ranges.push(UnitRange { start: range.begin.into(), end: range.end.into(), unit: (unit as u64).into() });
            }
        };
        let mut listed = foldhash::HashSet::default();
        for header in self.dwarf.debug_aranges.headers().map_while(Result::ok) {
            let unit = header.debug_info_offset().0;
            listed.insert(unit);
            header.entries().map_while(Result::ok).for_each(|entry| add(entry.range(), unit));
        }
        for header in self.headers().filter(|header| !listed.contains(&header.offset().0)) {
            let unit = header.offset().0;
            let covered = self.dwarf.unit(header).and_then(|parsed| self.dwarf.unit_ranges(&parsed));
            covered.into_iter().flatten().map_while(Result::ok).for_each(|range| add(range, unit));
        }
        ranges.sort_unstable_by_key(|range| range.start.get());
        ranges
    }
}
