//! A Rust panic's message, from the `PanicHookInfo` that the standard library built on the stack.

use super::{Crash, LastWords, MAX_TEXT};
use crate::Process;
use lastgasp_snapshot::{Memory, words};

/// Parts of the names of the functions that raise a panic, and not of those that catch one.
const PANICKING: [&str; 3] = ["rust_panic_with_hook", "::panicking::panic_", "::panicking::begin_panic"];

pub fn last_words(crash: &Crash, values: &[u64]) -> Option<LastWords> {
    let frames = || crash.frames.iter().take(16);
    let is_panicking = frames().any(|frame| PANICKING.iter().any(|part| frame.name().contains(part)));
    // With names to go by, a record without such frames is left over from a panic that was caught.
    let is_nameless = frames().find(|frame| !frame.is_in("libc.")).is_some_and(|frame| frame.name().is_empty());
    match panic(crash.process, values).filter(|_| is_panicking || is_nameless) {
        Some((text, place)) => Some(LastWords::Panic { text, place: Some(place) }),
        None => is_panicking.then_some(LastWords::Panic { text: None, place: None }),
    }
}

/// The message and the place. The record is a `&dyn Any` and then a `&Location`.
pub fn panic(process: &Process, values: &[u64]) -> Option<(Option<String>, String)> {
    values.windows(3).find_map(|record| {
        let &[payload, table, location] = record else { return None };
        process.module_at(table).and(process.snapshot.maps.at(payload)).and(process.snapshot.maps.at(location))?;
        let (size, alignment) = (process.word(table + 8)?, process.word(table + 16)?);
        let place = (matches!(size, 16 | 24) && alignment == 8).then(|| place(process, location))??;
        Some((text(process, payload, size), place))
    })
}

/// A `&str` or a `String`, the order of whose pointer, length and capacity is the compiler's choice.
fn text(process: &Process, payload: u64, size: u64) -> Option<String> {
    let fields = process.bytes(payload, size as usize)?;
    let (start, length) = (words(&fields).max()?, words(&fields).min()?);
    Some(String::from_utf8_lossy(&process.bytes(start, (length as usize).min(MAX_TEXT))?).into_owned())
}

fn place(process: &Process, location: u64) -> Option<String> {
    let length = process.word(location + 8).filter(|&length| length < libc::PATH_MAX as u64)?;
    let file = process.constant_bytes(process.word(location)?)?.get(..length as usize)?;
    let file = str::from_utf8(file).ok()?.trim_end_matches('\0');
    Some(format!("{file}:{}", process.unsigned(location + 16, 4)?)).filter(|_| file.ends_with(".rs"))
}
