//! A type as its language spells it.

use super::types::{Length, dimensions};
use lastgasp_binary::dwarf::Entry;

/// Templates have names of many kilobytes.
const MAX_LENGTH: usize = 200;
const MAX_PARTS: u32 = 64;

pub fn of(entry: Option<Entry>) -> String {
    let mut name = declare(entry, String::new(), &mut { MAX_PARTS });
    if name.len() > MAX_LENGTH {
        name.truncate(name.floor_char_boundary(MAX_LENGTH));
        name.push_str("...");
    }
    name
}

/// C spells a type around the thing that it declares, as in `int (*)[3]`. `inner` is the part that is spelled so far.
fn declare(entry: Option<Entry>, inner: String, parts_left: &mut u32) -> String {
    let around = |name: &str| format!("{name} {inner}").trim_end().to_owned();
    let Some(entry) = entry else { return around("void") };
    let Some(left) = parts_left.checked_sub(1) else { return around("...") };
    *parts_left = left;
    let entry = entry.follow(gimli::DW_AT_signature).unwrap_or(entry);
    let target = entry.follow(gimli::DW_AT_type);
    let target_is = |tags: &[gimli::DwTag]| target.as_ref().is_some_and(|target| tags.contains(&target.tag()));
    let pointer = |sign: &str| match target_is(&[gimli::DW_TAG_array_type, gimli::DW_TAG_subroutine_type]) {
        true => format!("({sign}{inner})"),
        false => format!("{sign}{inner}"),
    };
    let keyword = match entry.tag() {
        gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => "struct",
        gimli::DW_TAG_union_type => "union",
        gimli::DW_TAG_enumeration_type => "enum",
        _ => "",
    };
    if let Some(name) = entry.qualified_name() {
        return around(&if entry.unit.is_c() && !keyword.is_empty() { format!("{keyword} {name}") } else { name });
    }
    let inner = match entry.tag() {
        gimli::DW_TAG_pointer_type => pointer("*"),
        gimli::DW_TAG_reference_type => pointer("&"),
        gimli::DW_TAG_rvalue_reference_type => pointer("&&"),
        gimli::DW_TAG_ptr_to_member_type => pointer("::*"),
        tag @ (gimli::DW_TAG_const_type | gimli::DW_TAG_volatile_type) => {
            let qualifier = if tag == gimli::DW_TAG_const_type { "const" } else { "volatile" };
            match () {
                () if target_is(&[gimli::DW_TAG_pointer_type]) => format!(" {}", around(qualifier)),
                // An array's elements carry the qualifier too, so it is not repeated.
                () if target_is(&[gimli::DW_TAG_array_type, gimli::DW_TAG_reference_type]) => inner,
                () => return format!("{qualifier} {}", declare(target, inner, parts_left)),
            }
        }
        gimli::DW_TAG_restrict_type | gimli::DW_TAG_atomic_type => inner,
        gimli::DW_TAG_array_type => {
            let text = |length| if let Length::Fixed(length) = length { length.to_string() } else { String::new() };
            let lengths = dimensions(&entry).map(text).collect::<Vec<_>>().join("][");
            if entry.unit.language() == Some(gimli::DW_LANG_Rust) {
                return around(&format!("[{}; {lengths}]", declare(target, String::new(), parts_left)));
            }
            format!("{inner}[{lengths}]")
        }
        gimli::DW_TAG_subroutine_type => {
            let parameter = |child: Entry| match child.tag() {
                gimli::DW_TAG_unspecified_parameters => "...".to_owned(),
                _ => declare(child.follow(gimli::DW_AT_type), String::new(), parts_left),
            };
            format!("{inner}({})", entry.children().take(16).map(parameter).collect::<Vec<_>>().join(", "))
        }
        _ if keyword.is_empty() => return around("?"),
        _ => return around(&format!("{keyword} {{...}}")),
    };
    declare(target, inner, parts_left)
}
