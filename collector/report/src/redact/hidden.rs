//! Recognises the values of hidden environment variables in other text: whole, escaped, or in part.
//!
//! The less a value looks like everyday text, the less context it takes to hide it. `1` is hidden only after its
//! variable's name, `root` also as a whole string in memory, and a token wherever eight of its bytes are.

use super::public::PublicText;
use super::secret_name::is_secret_name;
use super::stretches::{Stretch, Stretches, common_length};
use super::unescape::unescape;
use super::{credentials, is_quote, is_word, masked, run_length};
use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

/// Text that has this many bytes in common with a value is taken to be a copy of it.
pub const DISTINCTIVE_LENGTH: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// A rendered value, whose quoted strings were read from memory.
    Memory,
    /// A message, an argument or a line of source.
    Prose,
}

pub struct HiddenVariable<'a> {
    pub value: &'a [u8],
    pub is_secret: bool,
    mask: String,
}

pub struct HiddenValues<'a> {
    variables: Vec<HiddenVariable<'a>>,
    /// A variable that was changed has more than one value.
    by_name: HashMap<&'a [u8], Vec<usize>>,
    stretches: Stretches<'a>,
    public: PublicText,
}

impl<'a> HiddenValues<'a> {
    pub fn new(names_and_values: &'a [(String, String)], public: PublicText) -> Self {
        let (mut variables, mut by_name) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (name, value) in names_and_values {
            by_name.entry(name.as_bytes()).or_default().push(variables.len());
            let variable = |value: &'a [u8], is_secret| HiddenVariable { value, is_secret, mask: format!("<${name}>") };
            variables.push(variable(value.as_bytes(), is_secret_name(name)));
            // A program takes the password out of a URL, and then it stands alone.
            variables.extend(credentials::find(value).into_iter().map(|it| variable(&value.as_bytes()[it], true)));
        }
        Self { stretches: Stretches::new(variables.iter().map(|variable| variable.value)), variables, by_name, public }
    }

    pub fn named(&self, name: &[u8]) -> impl Iterator<Item = &HiddenVariable<'a>> + use<'_, 'a> {
        self.by_name.get(name).into_iter().flatten().map(|&index| &self.variables[index])
    }

    /// Whether the report shows that text anyway.
    pub fn is_public(&self, piece: &Piece) -> bool {
        self.public.holds(&piece.variable.value[piece.offset..][..piece.range.len()], piece.variable.is_secret)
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

    /// Zeroes the pieces of values that string functions leave in a register, and returns their variable's mask.
    pub fn scrub_register(&self, register: &mut String) -> Option<&str> {
        let digits = register.strip_prefix("0x").filter(|digits| digits.len() >= 16)?.as_bytes();
        let byte =
            |pair: &[u8]| pair.iter().try_fold(0, |byte, &it| Some(byte << 4 | char::from(it).to_digit(16)? as u8));
        let bytes = digits.rchunks(2).map(byte).collect::<Option<Vec<u8>>>()?;
        let (end, mut mask) = (register.len(), None);
        for piece in
            self.pieces(&bytes).filter(|piece| piece.range.len() >= DISTINCTIVE_LENGTH && !self.is_public(piece))
        {
            let digits = end.saturating_sub(2 * piece.range.end).max(2)..end - 2 * piece.range.start;
            register.replace_range(digits.clone(), &"0".repeat(digits.len()));
            mask = Some(piece.variable.mask.as_str());
        }
        mask
    }

    /// The mask of the variable whose value overwrote this pointer, if one did.
    /// An offset may since have changed its lowest byte.
    pub fn in_word(&self, word: u64) -> Option<&str> {
        let piece = self.pieces(&word.to_le_bytes()).find(|piece| piece.range.len() >= DISTINCTIVE_LENGTH - 1)?;
        Some(&piece.variable.mask)
    }

    /// The hexadecimal number at `at`, if its eight bytes are a piece of a value.
    fn as_number(&self, text: &[u8], at: usize) -> Option<(Range<usize>, &str)> {
        let digits = text[at..].strip_prefix(b"0x")?.get(..16)?;
        Some((at..at + 18, self.in_word(u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?)?))
    }

    fn find(&self, text: &[u8], origin: Origin) -> Vec<(Range<usize>, &str)> {
        // An `=` after a space is that of a struct's member, and not of `NAME=value`.
        let named = (1..text.len())
            .filter(|&at| (text[at] == b'=' || is_quote(text[at])) && text[at - 1] != b' ')
            .filter_map(|at| self.after_name(text, at));
        let copied = self.pieces(text).filter(|piece| piece.gives_away(text, origin) && !self.is_public(piece));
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
        let mut variables = self.named(word_before(text, at)).peekable();
        variables.peek()?;
        let mut start = at + 1;
        if is_quote(text[at]) {
            start += run_length(&text[start..], |byte| b":=>,] b".contains(&byte));
            start += text.get(start).filter(|&&byte| is_quote(byte)).map(|_| 1)?;
        }
        variables.find_map(|variable| {
            let length = common_length(&text[start..], variable.value);
            let rest = &text[start + length..];
            let is_whole = length == variable.value.len() && !rest.first().is_some_and(|&byte| is_word(byte));
            let is_given = || !variable.is_secret && self.public.is_on_command_line(variable.value);
            (length > 0 && (is_whole || rest.is_empty() || ends_string(rest)) && !is_given())
                .then_some((start..start + length, variable.mask.as_str()))
        })
    }

    /// Every stretch that the text has in common with a value.
    pub fn pieces<'s>(&'s self, text: &[u8]) -> impl Iterator<Item = Piece<'s>> {
        let piece = |Stretch { value, offset, range }| Piece { variable: &self.variables[value], offset, range };
        self.stretches.find(text).map(piece)
    }
}

/// The text at `range` equals the variable's value from `offset` on.
pub struct Piece<'a> {
    pub variable: &'a HiddenVariable<'a>,
    offset: usize,
    pub range: Range<usize>,
}

impl Piece<'_> {
    fn gives_away(&self, text: &[u8], origin: Origin) -> bool {
        let HiddenVariable { value, is_secret, .. } = *self.variable;
        let (piece, rest) = (&text[self.range.clone()], &text[self.range.end..]);
        let (before, after) = (text[..self.range.start].last().copied(), rest.first().copied());
        let is_string = before.is_some_and(is_quote) && ends_string(rest);
        let is_everyday = is_everyday(piece);
        let is_path = piece[0] == b'/' && (!is_secret || piece.len() < 2 * DISTINCTIVE_LENGTH);

        if piece.len() == value.len() {
            return match (is_everyday, is_path) {
                (_, true) => !joins(before) && !joins(after),
                (true, _) if is_secret => !joins(before) && !joins(after),
                (true, _) => is_string && origin == Origin::Memory && !is_setting(piece),
                _ => true,
            };
        }
        if piece.len() < DISTINCTIVE_LENGTH {
            return is_secret && self.offset == 0 && is_cut(rest);
        }
        if is_path || is_everyday && !is_secret {
            return self.offset == 0 && is_cut(rest);
        }
        let next = value.get(self.offset + piece.len());
        let stops_mid_word =
            next.is_some_and(|&next| is_word(next) && is_word(piece[piece.len() - 1])) && !joins(after);
        let starts = self.offset == 0 || before.is_some_and(is_quote);
        is_secret && !is_everyday
            || starts && (next.is_none() || rest.is_empty() || ends_string(rest) || stops_mid_word)
    }
}

/// Whether this byte makes the text beside it a part of a longer word or path.
pub fn joins(neighbour: Option<u8>) -> bool {
    neighbour.is_some_and(|byte| is_word(byte) || byte == b'/')
}

pub fn word_before(text: &[u8], at: usize) -> &[u8] {
    &text[at - text[..at].iter().rev().take_while(|&&byte| is_word(byte)).count()..at]
}

fn ends_string(rest: &[u8]) -> bool {
    rest.first().is_some_and(|&byte| is_quote(byte) || byte == 0) || is_cut(rest)
}

/// Whether an ellipsis follows, inside the quotes or after them.
fn is_cut(rest: &[u8]) -> bool {
    let rest = &rest[run_length(rest, is_quote).min(1)..];
    rest.starts_with(b"...") || rest.starts_with("…".as_bytes())
}

/// Whether the text is so short, or so plain a word, that it may stand anywhere by accident.
pub fn is_everyday(text: &[u8]) -> bool {
    text.len() < DISTINCTIVE_LENGTH
        || text.len() < 12 && text[0].is_ascii_alphabetic() && text[1..].iter().all(u8::is_ascii_lowercase)
}

fn is_setting(text: &[u8]) -> bool {
    ["true", "false", "none", "auto", "utf-8"].iter().any(|word| word.as_bytes().eq_ignore_ascii_case(text))
}
