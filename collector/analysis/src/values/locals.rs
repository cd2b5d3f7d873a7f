//! The arguments and locals that are in scope at an address.

use super::location::Location;
use super::types::Type;
use foldhash::HashMap;
use lastgasp_binary::Memo;
use lastgasp_binary::dwarf::Entry;

const MAX_LOCALS: usize = 512;

pub struct Local {
    pub entry: Entry,
    pub name: String,
    pub of: &'static Type,
    pub is_argument: bool,
    pub location: Location,
}

/// Lists them in gdb's order: the arguments, then the locals from the innermost block outwards.
pub fn in_scope(scopes: &[Entry], address: u64) -> &'static [Local] {
    let Some(call) = scopes.first() else { return &[] };
    let by_call_and_address: &Memo<(gimli::UnitOffset, u64), Vec<Local>> = call.unit.attachments.get();
    by_call_and_address.get((call.offset(), address), || {
        let entries = scopes.iter().rev().flat_map(declared_in);
        let mut locals: Vec<_> = entries.filter_map(|entry| Local::new(entry, address)).take(MAX_LOCALS).collect();
        locals.sort_by_key(|local| !local.is_argument);
        locals
    })
}

impl Local {
    pub fn new(entry: Entry, address: u64) -> Option<Self> {
        let is_argument = entry.tag() == gimli::DW_TAG_formal_parameter;
        let is_extern = entry.flag(gimli::DW_AT_declaration);
        let is_compilers = || entry.inherited(|entry| entry.own(gimli::DW_AT_artificial)).is_some();
        if !is_argument && (is_extern || is_compilers()) {
            return None;
        }
        let (name, of) = (entry.name()?.into_owned(), Type::of(&entry));
        Some(Self { name, of, is_argument, location: Location::of_variable(&entry, address), entry })
    }
}

/// A copy of a function or block lists only what it has a place for, in any order. Its origin lists everything.
fn declared_in(scope: &Entry) -> Vec<Entry> {
    let own = variables(scope);
    let Some(origin) = scope.follow(gimli::DW_AT_abstract_origin) else { return own };
    let mut all = variables(&origin);
    let identity = |entry: &Entry| (std::ptr::from_ref(entry.unit), entry.offset());
    let places: HashMap<_, _> = all.iter().map(identity).zip(0..).collect();
    for copy in own {
        match copy.inherited(|origin| places.get(&identity(origin))) {
            Some(&place) => all[place] = copy,
            None => all.push(copy),
        }
    }
    all
}

fn variables(scope: &Entry) -> Vec<Entry> {
    let mut found = Vec::new();
    for child in scope.children() {
        match child.tag() {
            _ if found.len() >= MAX_LOCALS => break,
            gimli::DW_TAG_formal_parameter | gimli::DW_TAG_variable => found.push(child),
            gimli::DW_TAG_GNU_formal_parameter_pack => found.extend(child.children().take(MAX_LOCALS)),
            _ => {}
        }
    }
    found
}
