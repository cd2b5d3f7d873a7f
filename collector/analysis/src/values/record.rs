//! The members of structs, classes, unions and Rust's enums.

use super::location::constant;
use super::types::Type;
use lastgasp_binary::dwarf::{Entry, Reader};

const MAX_MEMBERS: usize = 1024;
/// How many members a search through nested types may look at.
const MAX_SEARCH: usize = 256;

pub struct Record {
    pub entry: Entry,
    /// It is `None` if the type is only declared.
    pub size: Option<u64>,
    pub members: Vec<Member>,
    pub variants: Option<Variants>,
}

pub struct Member {
    /// It is empty for a base class, and for an anonymous struct or union.
    pub name: String,
    pub of: &'static Type,
    pub is_base: bool,
    pub position: Position,
}

#[derive(Clone, Copy)]
pub enum Position {
    Bytes(u64),
    Bits {
        skip: u64,
        count: u64,
    },
    /// The expression that finds a virtual base from the object's address.
    Computed(gimli::Expression<Reader>),
}

pub struct Variants {
    /// There is no tag where only one variant can exist.
    pub tag: Option<Member>,
    /// Each case has its value of the tag. A case without one stands for all other values.
    pub cases: Vec<(Option<u128>, Member)>,
}

impl Record {
    pub fn new(entry: Entry) -> Self {
        let entry = if entry.flag(gimli::DW_AT_declaration) { entry.definition().unwrap_or(entry) } else { entry };
        let (mut members, mut variants) = (Vec::new(), None);
        for child in entry.children() {
            match child.tag() {
                _ if members.len() == MAX_MEMBERS => break,
                gimli::DW_TAG_variant_part => variants = Some(Variants::new(&child)),
                _ => members.extend(Member::new(&child)),
            }
        }
        let size = entry.number(gimli::DW_AT_byte_size).filter(|_| !entry.flag(gimli::DW_AT_declaration));
        Self { size, members, variants, entry }
    }

    /// The type that a template's parameter stands for.
    pub fn parameter(&self, name: &str) -> Option<&'static Type> {
        let mut parameters = self.entry.children().filter(|child| child.tag() == gimli::DW_TAG_template_type_parameter);
        parameters.find(|parameter| parameter.name().is_some_and(|own| own == name)).map(|found| Type::of(&found))
    }

    /// The offset and type of the nearest member that `is_wanted`, given its owner, among nested members and bases too.
    pub fn search(&self, is_wanted: impl Fn(&Self, &Member) -> bool) -> Option<(u64, &'static Type)> {
        let mut queue = std::collections::VecDeque::from([(0_u64, self)]);
        let mut seen = 0;
        while let Some((start, record)) = queue.pop_front().filter(|_| seen < MAX_SEARCH) {
            for member in &record.members {
                let Position::Bytes(offset) = member.position else { continue };
                if is_wanted(record, member) {
                    return Some((start.wrapping_add(offset), member.of));
                }
                queue.extend(member.of.record().map(|inner| (start.wrapping_add(offset), inner)));
                seen += 1;
            }
        }
        None
    }

    pub fn find(&self, name: &str) -> Option<(u64, &'static Type)> {
        self.search(|_, member| member.name == name)
    }
}

impl Member {
    fn new(entry: &Entry) -> Option<Self> {
        let is_base = entry.tag() == gimli::DW_TAG_inheritance;
        let is_static = entry.flag(gimli::DW_AT_declaration);
        if !is_base && (entry.tag() != gimli::DW_TAG_member || is_static) {
            return None;
        }
        let name = entry.name().unwrap_or_default().into_owned();
        Some(Self { name, of: Type::of(entry), is_base, position: position(entry)? })
    }
}

fn position(member: &Entry) -> Option<Position> {
    let offset = match member.own(gimli::DW_AT_data_member_location) {
        None => 0,
        Some(location) => match location.exprloc_value() {
            Some(expression) => return Some(Position::Computed(expression)),
            None => location.udata_value()?,
        },
    };
    let Some(count) = member.number(gimli::DW_AT_bit_size) else {
        return Some(Position::Bytes(member.number(gimli::DW_AT_data_bit_offset).map_or(offset, |bits| bits / 8)));
    };
    let skip = match member.own(gimli::DW_AT_bit_offset) {
        // Before DWARF 5, the offset counts from the most significant bit of the storage unit.
        Some(from_top) => {
            let end = offset.wrapping_add(member.number(gimli::DW_AT_byte_size)?).wrapping_mul(8);
            end.wrapping_sub(constant(&from_top)? as u64).wrapping_sub(count)
        }
        None => member.number(gimli::DW_AT_data_bit_offset).unwrap_or(offset.wrapping_mul(8)),
    };
    Some(Position::Bits { skip, count })
}

impl Variants {
    fn new(part: &Entry) -> Self {
        let case = |variant: Entry| {
            let value = variant.own(gimli::DW_AT_discr_value).and_then(|value| match value {
                gimli::AttributeValue::Block(bytes) => Some(u128::from_le_bytes(bytes.slice().try_into().ok()?)),
                _ => constant(&value),
            });
            Some((value, Member::new(&variant.children().next()?)?))
        };
        let variants = part.children().take(MAX_MEMBERS).filter(|child| child.tag() == gimli::DW_TAG_variant);
        Self {
            tag: part.follow(gimli::DW_AT_discr).and_then(|tag| Member::new(&tag)),
            cases: variants.filter_map(case).collect(),
        }
    }
}
