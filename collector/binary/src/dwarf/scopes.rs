//! The function, inlined calls and blocks that enclose an address.

use super::entry_filter::{EntryFilter, has_any};
use super::{Entry, Function, Unit};
use gimli::UnitOffset;
use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

/// One address range of one entry.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub(super) struct ScopeRow {
    start: U64,
    end: U64,
    entry: U32,
    /// The entry of the enclosing function. For a function, that is its own entry.
    function: U32,
}

impl Unit {
    /// The function that holds `address`, and then the inlined calls and blocks that do, outermost first.
    pub fn scopes_at(&'static self, address: u64) -> Vec<Entry> {
        let candidates = self.scopes_before(address);
        let Some(function) = candidates.first() else { return Vec::new() };
        let mut entries: Vec<u32> = candidates
            .iter()
            .filter(|scope| address < scope.end.get().min(function.end.get()) && scope.function == function.entry)
            .map(|scope| scope.entry.get())
            .collect();
        // An entry comes after the entries that enclose it.
        entries.sort_unstable();
        entries.dedup();
        entries.into_iter().map_while(|offset| self.entry(UnitOffset(offset as usize))).collect()
    }

    pub fn function_at(&'static self, address: u64) -> Option<&'static Function> {
        let scope = self.scopes_before(address).first().filter(|function| address < function.end.get())?;
        Some(Function::of(&self.entry(UnitOffset(scope.entry.get() as usize))?))
    }

    /// The last function that starts at or before `address`, and the scopes that start from there up to it.
    fn scopes_before(&self, address: u64) -> &'static [ScopeRow] {
        let all = self.scopes.get_or_init(|| self.table("scopes", || self.index_scopes()));
        let before = &all[..all.partition_point(|scope| scope.start.get() <= address)];
        before.iter().rposition(|scope| scope.entry == scope.function).map_or(&[], |first| &before[first..])
    }

    fn index_scopes(&self) -> Vec<ScopeRow> {
        let mut scopes = Vec::new();
        // What was read before a damaged entry is still right.
        let _ = self.read_scopes(&mut scopes);
        scopes.sort_unstable_by_key(|scope| (scope.start.get(), scope.entry.get()));
        scopes
    }

    fn read_scopes(&self, scopes: &mut Vec<ScopeRow>) -> gimli::Result<()> {
        let mut entries = EntryFilter::new(&self.parsed)?;
        let mut entry = gimli::DebuggingInformationEntry::null();
        // The open functions with their depth, and whether the linker kept them.
        let mut functions: Vec<(isize, u32, bool)> = Vec::new();
        let tags = [gimli::DW_TAG_subprogram, gimli::DW_TAG_inlined_subroutine, gimli::DW_TAG_lexical_block];
        let code = [gimli::DW_AT_low_pc, gimli::DW_AT_ranges];
        while entries.next(&mut entry, |entry, kind| tags.contains(&entry.tag) && has_any(kind, &code))? {
            let (depth, offset) = (entry.depth, entry.offset.0 as u32);
            functions.truncate(functions.partition_point(|open| open.0 < depth));
            let ranges = self.resolver().die_ranges(&entry).into_iter().flatten().map_while(Result::ok);
            let mut ranges = ranges.filter(|range| 0 < range.begin && range.begin < range.end).peekable();
            if entry.tag == gimli::DW_TAG_subprogram {
                functions.push((depth, offset, ranges.peek().is_some()));
            }
            if let Some(&(_, function, true)) = functions.last() {
                let (entry, function) = (offset.into(), function.into());
                scopes.extend(ranges.map(|range| ScopeRow {
                    start: range.begin.into(),
                    end: range.end.into(),
                    entry,
                    function,
                }));
            }
        }
        Ok(())
    }
}
