//! A frame's line of source, unless the file is no longer the one that was compiled.

use super::code::Code;
use super::encoding::Encoding;
use super::lines::Span;
use crate::process::{Detail, Process};
use crate::trace::source::{line_starts, line_text, read};
use foldhash::HashMap;
use std::borrow::Cow;
use std::collections::BTreeSet;

struct File {
    text: Vec<u8>,
    starts: Vec<usize>,
    /// `None` for UTF-8.
    encoding: Option<Encoding>,
}

#[derive(Default)]
pub struct Sources {
    files: HashMap<String, Option<File>>,
    /// By the address of a code object.
    fitting: HashMap<u64, bool>,
    pub changed: BTreeSet<String>,
}

impl Sources {
    /// Also the line read as UTF-8, if the file declares another encoding.
    pub fn line(&mut self, process: &Process, code: &Code, span: &Span) -> Option<(String, Option<String>)> {
        if process.detail < Detail::Full || code.file.starts_with('<') {
            return None;
        }
        let file = self
            .files
            .entry(code.file.clone())
            .or_insert_with(|| read(process, &code.file).map(|text| File::new(&code.file, text)));
        let file = file.as_ref()?;
        if !*self.fitting.entry(code.address).or_insert_with(|| file.fits(code)) || !file.has_expression(span) {
            self.changed.insert(code.file.clone());
            return None;
        }
        let undecoded = file.encoding.as_ref().and(file.undecoded_line(span.line?)).and_then(line_text);
        Some((line_text(&file.line(span.line?)?)?, undecoded))
    }
}

impl File {
    fn new(path: &str, mut text: Vec<u8>) -> Self {
        const BYTE_ORDER_MARK: &str = "\u{feff}";
        if text.starts_with(BYTE_ORDER_MARK.as_bytes()) {
            text.drain(..BYTE_ORDER_MARK.len());
        }
        let file = Self { starts: line_starts(path, &text).chain([text.len()]).collect(), text, encoding: None };
        Self { encoding: Encoding::declared((1..=2).filter_map(|number| file.undecoded_line(number))), ..file }
    }

    fn undecoded_line(&self, number: u32) -> Option<&[u8]> {
        let bounds = self.starts.get((number as usize).checked_sub(1)?..=number as usize)?;
        Some(self.text[bounds[0]..bounds[1]].trim_ascii_end())
    }

    /// In UTF-8.
    fn line(&self, number: u32) -> Option<Cow<'_, [u8]>> {
        let line = self.undecoded_line(number)?;
        Some(self.encoding.as_ref().map_or(line.into(), |encoding| encoding.decode(line).into_bytes().into()))
    }

    /// Whether a function is still defined where it was, and each line that was compiled still holds code.
    fn fits(&self, code: &Code) -> bool {
        let has_code = |number| {
            let line = self.line(number).unwrap_or_default();
            let line = line.trim_ascii_start();
            // A string of many lines may end in one that looks like a comment.
            !line.is_empty() && (!line.starts_with(b"#") || line.contains(&b'"') || line.contains(&b'\''))
        };
        let mut lines = code.spans().iter().filter_map(|span| span.line).filter(|&line| line != code.first_line);
        let is_made_up = code.bare_name().starts_with('<') || code.bare_name() == "__annotate__";
        let is_named = code.is_function() && code.name.is_ascii() && !is_made_up;
        let defines = |line: &[u8]| {
            line.trim_ascii_start().starts_with(b"@")
                || memchr::memmem::find(line, code.bare_name().as_bytes()).is_some()
        };
        (!is_named || self.line(code.first_line).as_deref().is_some_and(defines)) && lines.all(has_code)
    }

    /// Whether the columns that were compiled could be an expression: they cut no word, and end in no space.
    fn has_expression(&self, span: &Span) -> bool {
        let Some(line) = span.line.and_then(|number| self.line(number)) else { return span.line.is_none() };
        // Columns count UTF-8, whatever the file's encoding.
        let columns = span.columns.as_ref().filter(|columns| columns.len() > 1 && line.is_ascii());
        let Some((start, end)) = columns.map(|columns| (columns.start as usize, columns.end as usize)) else {
            return true;
        };
        let in_word = |at: usize| line.get(at).is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let cuts = |at: usize| at > 0 && in_word(at - 1) && in_word(at);
        line.get(start..end).is_some_and(|text| text.trim_ascii() == text) && !cuts(start) && !cuts(end)
    }
}
