//! What must not be shown: credentials in shared views, and the environment in any view.

mod credentials;
mod environment;
mod hidden;
mod secret_name;
mod unescape;

pub use credentials::{command_line, credentials};
pub use environment::{Environment, is_tuning_variable};

use std::borrow::Cow;
use std::ops::Range;

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'')
}

/// How many bytes at the start satisfy `accept`.
fn run_length(bytes: &[u8], accept: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take_while(|&&byte| accept(byte)).count()
}

/// Puts each mask in place of its range. Ranges that overlap get the first one's mask.
fn masked<'a>(text: &'a str, mut masks: Vec<(Range<usize>, &str)>) -> Cow<'a, str> {
    if masks.is_empty() {
        return Cow::Borrowed(text);
    }
    masks.sort_by_key(|(range, _)| range.start);
    let (mut shown, mut done) = (String::with_capacity(text.len()), 0);
    for (range, mask) in masks {
        let start = text.floor_char_boundary(range.start);
        if start >= done {
            shown.push_str(&text[done..start]);
            shown.push_str(mask);
        }
        done = done.max(text.ceil_char_boundary(range.end));
    }
    Cow::Owned(shown + &text[done..])
}
