//! The three encodings of the table that leads from bytecode to source.

use std::ops::Range;

/// A stretch of bytecode that comes from one place.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    /// Where it ends, in bytes. It starts where the one before ends.
    pub end: u32,
    /// Absent for instructions that the compiler made up.
    pub line: Option<u32>,
    /// In bytes of UTF-8, for an expression on one line, from 3.11.
    pub columns: Option<Range<u32>>,
}

pub fn decode(minor: u64, table: &[u8], first_line: u32) -> Vec<Span> {
    let (mut end, mut line) = (0_u32, first_line);
    let pairs = table.as_chunks().0.iter().map(|&[bytes, lines]| (u32::from(bytes), lines as i8));
    let span = |end, line: Option<u32>| Span { end, line: line.filter(|&line| line as i32 > 0), columns: None };
    match minor {
        // In this encoding, each pair of bytes leads to where the next line starts.
        ..=9 => {
            let spans = pairs.chain([(u32::MAX, 0)]).map(|(bytes, lines)| {
                end = end.saturating_add(bytes);
                let next = line.wrapping_add_signed(lines.into());
                span(end, Some(std::mem::replace(&mut line, next)))
            });
            spans.collect()
        }
        // In this encoding, each pair of bytes describes its own stretch of bytecode.
        10 => {
            let spans = pairs.map(|(bytes, lines)| {
                end = end.saturating_add(bytes);
                let known = lines != i8::MIN;
                line = line.wrapping_add_signed(if known { lines.into() } else { 0 });
                span(end, known.then_some(line))
            });
            spans.collect()
        }
        11.. => {
            let mut bytes = table.iter().map(|&byte| u32::from(byte));
            let spans = std::iter::from_fn(|| {
                let head = bytes.next()?;
                let (kind, units) = (head >> 3 & 15, (head & 7) + 1);
                let (lines, columns) = location(kind, &mut bytes)?;
                (end, line) = (end.saturating_add(2 * units), line.wrapping_add_signed(lines));
                Some(Span { columns, ..span(end, (kind != NO_LOCATION).then_some(line)) })
            });
            spans.collect()
        }
    }
}

const NO_LOCATION: u32 = 15;

/// The change of line, and the columns, that follow an entry's first byte.
fn location(kind: u32, bytes: &mut impl Iterator<Item = u32>) -> Option<(i32, Option<Range<u32>>)> {
    let signed = |value: u32| if value & 1 == 0 { (value >> 1) as i32 } else { -((value >> 1) as i32) };
    Some(match kind {
        0..=9 => {
            let packed = bytes.next()?;
            let start = kind * 8 + (packed >> 4);
            (0, Some(start..start + (packed & 15)))
        }
        10..=12 => (kind as i32 - 10, Some(bytes.next()?..bytes.next()?)),
        13 => (signed(varint(bytes)?), None),
        14 => {
            let (lines, height, start, end) = (varint(bytes)?, varint(bytes)?, varint(bytes)?, varint(bytes)?);
            (signed(lines), (height == 0 && start > 0 && end > 0).then(|| start - 1..end - 1))
        }
        _ => (0, None),
    })
}

/// Reads a number that has six bits in each byte, lowest first. The seventh bit says that more bytes follow.
fn varint(bytes: &mut impl Iterator<Item = u32>) -> Option<u32> {
    let mut value = 0;
    for shift in (0..32).step_by(6) {
        let byte = bytes.next()?;
        value |= (byte & 63) << shift;
        if byte & 64 == 0 {
            return Some(value);
        }
    }
    None
}
