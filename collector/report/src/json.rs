//! Reads a report that any release has written.

use crate::{Event, Report, VERSION};
use serde::Deserialize;
use serde::de::IgnoredAny;

/// The name of an event, kind or language that a later release has added, which is kept as it was read.
/// It is held inline, so that those enums are `Copy`.
pub type UnknownName = arrayvec::ArrayString<44>;

/// Keeps an enum's schema a plain list of names, which schemars wraps in `oneOf` if a skipped variant holds data.
pub(crate) fn plain_list(schema: &mut schemars::Schema) {
    if let Some(list) = schema.pointer("/oneOf/0").and_then(|list| list.clone().try_into().ok()) {
        *schema = list;
    }
}

#[derive(Debug)]
pub enum Unreadable {
    /// The report has this later format version, in which a field may mean anything.
    LaterVersion(u32),
    /// The parser's own message is left out, because it may quote the file.
    Damaged { at_byte: usize },
}

impl Report {
    pub fn from_json(json: &[u8]) -> Result<Self, Unreadable> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
            event: Option<IgnoredAny>,
        }
        let damaged = |error: serde_json::Error| Unreadable::Damaged { at_byte: error.column() };
        let header: Header = serde_json::from_slice(json).map_err(damaged)?;
        if header.version > VERSION {
            return Err(Unreadable::LaterVersion(header.version));
        }
        let mut report: Self = serde_json::from_slice(json).map_err(damaged)?;
        if header.event.is_none() {
            report.add_what_the_first_release_lacked();
        }
        Ok(report)
    }

    fn add_what_the_first_release_lacked(&mut self) {
        self.event = Event::when_unnamed(self.signal.is_some());
        if let Some(message) = self.signal.as_ref().and_then(|signal| signal.message.as_ref()) {
            self.findings.iter_mut().for_each(|finding| finding.quotes_message = finding.summary.ends_with(&**message));
        }
    }
}
