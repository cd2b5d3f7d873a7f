//! Recognises the values of hidden environment variables in other text: whole, escaped, or in part.
//!
//! The less a value looks like everyday text, the less context it takes to hide it. `1` is hidden only after its
//! variable's name, `root` also as a whole string in memory, and a token wherever eight of its bytes are.

use super::secret_name::is_secret_name;
use super::unescape::unescape;
use super::{credentials, is_quote, is_word, masked, run_length};
use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

/// Matches are found by this many bytes, so a shorter value is recognised only after its name.
const SEED: usize = 4;
/// This many bytes in common are no accident.
const TELLING: usize = 8;
const BUCKET_BITS: u32 = 13;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// A rendered value, whose quoted strings were read from memory.
    Memory,
    /// A message, an argument or a line of source.
    Prose,
}

struct Variable<'a> {
    value: &'a [u8],
    mask: String,
    is_secret: bool,
}

/// A place in a value, chained to the next whose seed has the same hash.
struct Place {
    variable: usize,
    offset: usize,
    /// The byte before the seed.
    before: Option<u8>,
    next: u32,
    /// The next that has another byte before it. A search path repeats its prefix thousands of times.
    next_unlike: u32,
}

pub struct Hidden<'a> {
    variables: Vec<Variable<'a>>,
    by_name: HashMap<&'a [u8], usize>,
    /// One more than the index of each chain's first place.
    buckets: Vec<u32>,
    places: Vec<Place>,
}

impl<'a> Hidden<'a> {
    /// Takes each name, its value, and whether the value may be shown apart from the name.
    pub fn new(variables: impl Iterator<Item = (&'a str, &'a str, bool)>) -> Self {
        let buckets = vec![0; 1 << BUCKET_BITS];
        let mut hidden = Self { variables: Vec::new(), by_name: HashMap::new(), buckets, places: Vec::new() };
        for (name, value, is_public) in variables {
            hidden.by_name.entry(name.as_bytes()).or_insert(hidden.variables.len());
            hidden.add(name, value.as_bytes(), is_secret_name(name), is_public);
            // A program takes the password out of a URL, and then it stands alone.
            for secret in credentials::find(value) {
                hidden.add(name, &value.as_bytes()[secret], true, false);
            }
        }
        hidden
    }

    fn add(&mut self, name: &str, value: &'a [u8], is_secret: bool, is_public: bool) {
        for (offset, seed) in value.windows(SEED).enumerate().filter(|_| !is_public) {
            // One place stands for a run of one byte, which keeps the chains short.
            if offset == 0 || value[offset - 1..][..SEED] != *seed {
                let (before, next) = (value[..offset].last().copied(), self.buckets[bucket(seed)]);
                let alike = self.place(next).filter(|place| place.before == before);
                let next_unlike = alike.map_or(next, |alike| alike.next_unlike);
                self.places.push(Place { variable: self.variables.len(), offset, before, next, next_unlike });
                self.buckets[bucket(seed)] = self.places.len() as u32;
            }
        }
        self.variables.push(Variable { value, mask: format!("<${name}>"), is_secret });
    }

    fn place(&self, link: u32) -> Option<&Place> {
        self.places.get((link as usize).wrapping_sub(1))
    }

    pub fn scrub(&self, text: &mut String, origin: Origin) {
        let mut found = self.find(text.as_bytes(), origin);
        if text.contains('\\') {
            let (bytes, origins) = unescape(text);
            let escaped = self.find(&bytes, origin).into_iter();
            found.extend(escaped.map(|(range, mask)| (origins[range.start]..origins[range.end], mask)));
        }
        if let Cow::Owned(scrubbed) = masked(text, found) {
            *text = scrubbed;
        }
    }

    /// Zeroes the pieces of values that string functions leave in a register, and returns whose they were.
    pub fn scrub_register(&self, register: &mut String) -> Option<&str> {
        let digits = register.strip_prefix("0x").filter(|digits| digits.len() >= 16)?.as_bytes();
        let byte =
            |pair: &[u8]| pair.iter().try_fold(0, |byte, &it| Some(byte << 4 | char::from(it).to_digit(16)? as u8));
        let bytes = digits.rchunks(2).map(byte).collect::<Option<Vec<u8>>>()?;
        let (end, mut mask) = (register.len(), None);
        for piece in self.pieces(&bytes).filter(|piece| piece.range.len() >= TELLING) {
            let digits = end.saturating_sub(2 * piece.range.end).max(2)..end - 2 * piece.range.start;
            register.replace_range(digits.clone(), &"0".repeat(digits.len()));
            mask = Some(piece.variable.mask.as_str());
        }
        mask
    }

    /// Whose value overwrote this pointer, if one did. An offset may since have changed its lowest byte.
    pub fn in_word(&self, word: u64) -> Option<&str> {
        let piece = self.pieces(&word.to_le_bytes()).find(|piece| piece.range.len() >= TELLING - 1)?;
        Some(&piece.variable.mask)
    }

    /// A word of text, in hexadecimal, at `at`.
    fn as_number(&self, text: &[u8], at: usize) -> Option<(Range<usize>, &str)> {
        let digits = text[at..].strip_prefix(b"0x")?.get(..16)?;
        Some((at..at + 18, self.in_word(u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?)?))
    }

    fn find(&self, text: &[u8], origin: Origin) -> Vec<(Range<usize>, &str)> {
        // A member's ` = ` follows no name directly.
        let named = (1..text.len())
            .filter(|&at| (text[at] == b'=' || is_quote(text[at])) && text[at - 1] != b' ')
            .filter_map(|at| self.after_name(text, at));
        let copied = self.pieces(text).filter(|piece| piece.gives_away(text, origin));
        let numbers = (0..text.len().saturating_sub(17))
            .filter(|&at| text[at + 1] == b'x')
            .filter_map(|at| self.as_number(text, at));
        let all = named.chain(numbers).chain(copied.map(|piece| (piece.range, piece.variable.mask.as_str())));
        // Unlike `collect`, this runs each part as one tight loop.
        let mut found = Vec::new();
        all.for_each(|one| found.push(one));
        found
    }

    /// The value in `NAME=value`, `'NAME': 'value'` and the like, if a name ends at the `=` or quote at `at`.
    fn after_name(&self, text: &[u8], at: usize) -> Option<(Range<usize>, &str)> {
        let name = text[..at].iter().rev().take_while(|&&byte| is_word(byte)).count();
        let variable = &self.variables[*self.by_name.get(text.get(at - name..at).filter(|_| name > 0)?)?];
        let mut start = at + 1;
        if is_quote(text[at]) {
            start += run_length(&text[start..], |byte| b":=>,] b".contains(&byte));
            start += text.get(start).filter(|&&byte| is_quote(byte)).map(|_| 1)?;
        }
        let length = common_length(&text[start..], variable.value);
        let rest = &text[start + length..];
        let is_whole = length == variable.value.len() && !rest.first().is_some_and(|&byte| is_word(byte));
        (length > 0 && (is_whole || rest.is_empty() || ends_string(rest)))
            .then_some((start..start + length, &variable.mask))
    }

    /// Every stretch that the text has in common with a value.
    fn pieces<'s>(&'s self, text: &[u8]) -> impl Iterator<Item = Piece<'s>> {
        let seeds = text.windows(SEED).enumerate().filter(|(_, seed)| self.buckets[bucket(seed)] != 0);
        seeds.flat_map(move |(at, seed)| {
            let is_mid_stretch = move |place: &Place| at > 0 && place.before == Some(text[at - 1]);
            let chain = std::iter::successors(self.place(self.buckets[bucket(seed)]), move |last| {
                self.place(if is_mid_stretch(last) { last.next_unlike } else { last.next })
            });
            chain.filter(move |place| !is_mid_stretch(place)).filter_map(move |&Place { variable, offset, .. }| {
                let variable = &self.variables[variable];
                let length = common_length(&text[at..], &variable.value[offset..]);
                (length >= SEED).then_some(Piece { variable, offset, range: at..at + length })
            })
        })
    }
}

/// The text at `range` equals the variable's value from `offset` on.
struct Piece<'a> {
    variable: &'a Variable<'a>,
    offset: usize,
    range: Range<usize>,
}

impl Piece<'_> {
    fn gives_away(&self, text: &[u8], origin: Origin) -> bool {
        let Variable { value, is_secret, .. } = *self.variable;
        let (piece, rest) = (&text[self.range.clone()], &text[self.range.end..]);
        let (before, after) = (text[..self.range.start].last().copied(), rest.first().copied());
        let is_string = before.is_some_and(is_quote) && ends_string(rest);
        let is_everyday = piece.len() < TELLING || is_plain_word(piece);
        let is_path = piece[0] == b'/' && (!is_secret || piece.len() < 2 * TELLING);
        let joins = |neighbour: Option<u8>| neighbour.is_some_and(|byte| is_word(byte) || byte == b'/');

        if piece.len() == value.len() {
            return match (is_everyday, is_path) {
                (_, true) => !joins(before) && !joins(after),
                (true, _) if is_secret => !joins(before) && !joins(after),
                (true, _) => is_string && origin == Origin::Memory && !is_setting(piece),
                _ => true,
            };
        }
        if piece.len() < TELLING {
            return is_secret && self.offset == 0 && is_cut(rest);
        }
        if is_path || is_everyday && !is_secret {
            return self.offset == 0 && is_cut(rest);
        }
        let next = value.get(self.offset + piece.len());
        let stops_mid_word =
            next.is_some_and(|&next| is_word(next) && is_word(piece[piece.len() - 1])) && !joins(after);
        let starts = self.offset == 0 || before.is_some_and(is_quote);
        is_secret && !is_everyday || starts && (next.is_none() || ends_string(rest) || stops_mid_word)
    }
}

fn bucket(seed: &[u8]) -> usize {
    let seed = u32::from_le_bytes([seed[0], seed[1], seed[2], seed[3]]);
    (seed.wrapping_mul(0x9e37_79b1) >> (32 - BUCKET_BITS)) as usize
}

fn common_length(one: &[u8], other: &[u8]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}

fn ends_string(rest: &[u8]) -> bool {
    rest.first().is_some_and(|&byte| is_quote(byte) || byte == 0) || is_cut(rest)
}

/// Whether an ellipsis follows, inside the quotes or after them.
fn is_cut(rest: &[u8]) -> bool {
    let rest = &rest[run_length(rest, is_quote).min(1)..];
    rest.starts_with(b"...") || rest.starts_with("…".as_bytes())
}

fn is_plain_word(text: &[u8]) -> bool {
    text.len() < 12 && text[0].is_ascii_alphabetic() && text[1..].iter().all(u8::is_ascii_lowercase)
}

fn is_setting(text: &[u8]) -> bool {
    ["true", "false", "none", "auto", "utf-8"].iter().any(|word| word.as_bytes().eq_ignore_ascii_case(text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::collections::BTreeSet;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_common_stretch_is_found_in_a_repetitive_value(
            value in "(/opt/a|/opt/b|:|pt/){0,30}",
            text in "(/opt/a|/opt/b|:|pt/|t){0,12}",
        ) {
            let hidden = Hidden::new([("NAME", &*value, false)].into_iter());
            let (value, text) = (value.as_bytes(), text.as_bytes());
            let found: BTreeSet<_> = hidden.pieces(text).map(|piece| (piece.range.start, piece.offset)).collect();
            let starts_stretch = |&(at, offset): &(usize, usize)| {
                common_length(&text[at..], &value[offset..]) >= SEED
                    && (at == 0 || offset == 0 || text[at - 1] != value[offset - 1])
                    && (offset == 0 || !value[offset - 1..].starts_with(b":::::"))
            };
            let pairs = (0..text.len()).flat_map(|at| (0..value.len()).map(move |offset| (at, offset)));
            prop_assert_eq!(found, pairs.filter(starts_stretch).collect());
        }
    }
}
