//! Functions that have code, and the calls that they make.

use super::entry_filter::EntryFilter;
use super::{Entry, Unit};
use gimli::{DwAt, UnitOffset};
use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

pub struct Function {
    pub entry: Entry,
    /// The address that calls to it go to.
    pub start: Option<u64>,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub(super) struct CallSiteRow {
    /// The return address or, for a tail call, the start of the function that makes it.
    key: U64,
    is_tail: u8,
    entry: U32,
}

impl Function {
    pub fn of(entry: &Entry) -> &'static Self {
        entry.unit.functions.get(entry.offset(), || Self { entry: entry.clone(), start: entry.start() })
    }

    /// The site of the call that returns to `address`.
    pub fn call_site(&self, address: u64) -> Option<Entry> {
        self.entry.unit.sites(address, false).next()
    }

    /// Returns `None` unless the compiler says that it has listed all of the function's tail calls.
    pub fn tail_call_sites(&self) -> Option<impl Iterator<Item = Entry>> {
        let promises = [
            gimli::DW_AT_call_all_calls,
            gimli::DW_AT_call_all_tail_calls,
            gimli::DW_AT_GNU_all_call_sites,
            gimli::DW_AT_GNU_all_tail_call_sites,
        ];
        self.entry.first_of(&promises)?;
        Some(self.entry.unit.sites(self.start?, true))
    }
}

impl Entry {
    /// A function that is split into a hot and a cold part starts with the first range listed.
    fn start(&self) -> Option<u64> {
        let first_range = || self.unit.resolver().die_ranges(&self.raw).ok()?.next().ok()?.map(|range| range.begin);
        self.address(gimli::DW_AT_low_pc).or_else(first_range)
    }

    pub fn address(&self, name: DwAt) -> Option<u64> {
        self.unit.resolver().attr_address(self.own(name)?).ok()?
    }

    /// The address after a call site's instruction.
    pub fn return_address(&self) -> Option<u64> {
        self.address(gimli::DW_AT_call_return_pc).or_else(|| self.address(gimli::DW_AT_low_pc))
    }
}

impl Unit {
    fn sites(&'static self, key: u64, is_tail: bool) -> impl Iterator<Item = Entry> {
        let all = self.sites.get_or_init(|| {
            self.table("call-sites", || {
                let mut sites = Vec::new();
                // A list that stops short would hide tail calls.
                self.read_sites(&mut sites).unwrap_or_else(|_| sites.clear());
                sites.sort_unstable_by_key(|site| (site.key.get(), site.entry.get()));
                sites
            })
        });
        all[all.partition_point(|site| site.key.get() < key)..]
            .iter()
            .take_while(move |site| site.key == key)
            .filter(move |site| site.is_tail == u8::from(is_tail))
            .filter_map(|site| self.entry(UnitOffset(site.entry.get() as usize)))
    }

    fn read_sites(&'static self, sites: &mut Vec<CallSiteRow>) -> gimli::Result<()> {
        let mut entries = EntryFilter::new(&self.parsed)?;
        let mut entry = Entry { unit: self, raw: gimli::DebuggingInformationEntry::null() };
        let mut functions: Vec<(isize, Option<u64>)> = Vec::new();
        let tags = [gimli::DW_TAG_subprogram, gimli::DW_TAG_call_site, gimli::DW_TAG_GNU_call_site];
        while entries.next(&mut entry.raw, |entry, _| tags.contains(&entry.tag))? {
            let (depth, offset) = (entry.raw.depth, entry.offset().0 as u32);
            functions.truncate(functions.partition_point(|open| open.0 < depth));
            if entry.tag() == gimli::DW_TAG_subprogram {
                functions.push((depth, entry.start()));
                continue;
            }
            let is_tail = entry.first_of(&[gimli::DW_AT_call_tail_call, gimli::DW_AT_GNU_tail_call]).is_some();
            let key = if is_tail { functions.last().and_then(|open| open.1) } else { entry.return_address() };
            sites.extend(key.map(|key| CallSiteRow { key: key.into(), is_tail: is_tail.into(), entry: offset.into() }));
        }
        Ok(())
    }
}
