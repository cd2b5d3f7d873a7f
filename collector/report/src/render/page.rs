//! Lines and tables for a terminal. All text passes through here, and so through [`printable`].

use crate::text::printable;
use anstyle::{AnsiColor, Style};
use std::borrow::Cow;
use std::fmt::Write;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const FAULT: Style = AnsiColor::Red.on_default().bold();
pub const SCRIPT: Style = AnsiColor::Cyan.on_default();
pub const PLACE: Style = AnsiColor::Green.on_default();

/// A cell wider than this pushes its own row along instead of widening the column.
const WIDEST_COLUMN: usize = 64;

pub struct Page {
    text: String,
    styled: bool,
}

#[derive(Default)]
pub struct Table<'a> {
    rows: Vec<Row<'a>>,
}

enum Row<'a> {
    Cells(Vec<(Style, Cow<'a, str>)>),
    /// Runs across the columns, from the second on.
    Aside(Style, String),
}

impl<'a> Table<'a> {
    pub fn row(&mut self, cells: impl IntoIterator<Item = (Style, Cow<'a, str>)>) {
        let cells = cells.into_iter().map(|(style, text)| match printable(&text) {
            Cow::Owned(escaped) => (style, Cow::Owned(escaped)),
            Cow::Borrowed(_) => (style, text),
        });
        self.rows.push(Row::Cells(cells.collect()));
    }

    pub fn aside(&mut self, style: Style, text: String) {
        self.rows.push(Row::Aside(style, text));
    }

    fn widths(&self) -> Vec<usize> {
        let mut widths = Vec::new();
        for row in &self.rows {
            let Row::Cells(cells) = row else { continue };
            widths.resize(widths.len().max(cells.len()), 0);
            for (width, (_, text)) in widths.iter_mut().zip(cells) {
                *width = text.chars().count().min(WIDEST_COLUMN).max(*width);
            }
        }
        widths
    }
}

impl Page {
    pub fn styled() -> Self {
        Self { text: String::with_capacity(4096), styled: true }
    }

    pub fn plain() -> Self {
        Self { text: String::new(), styled: false }
    }

    pub fn put(&mut self, style: Style, text: &str) -> &mut Self {
        match self.styled && style != PLAIN {
            true => write!(self.text, "{style}{}{style:#}", printable(text)).expect("a string takes any text"),
            false => self.text.push_str(&printable(text)),
        }
        self
    }

    pub fn line(&mut self, style: Style, text: &str) {
        self.put(style, text).text.push('\n');
    }

    pub fn indented(&mut self, style: Style, text: &str) {
        self.put(PLAIN, "  ").line(style, text);
    }

    /// Leaves one empty line before whatever comes next.
    pub fn gap(&mut self) -> &mut Self {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
        self
    }

    pub fn table(&mut self, table: &Table) {
        let widths = table.widths();
        for row in &table.rows {
            match row {
                Row::Aside(style, text) => {
                    self.pad(4 + widths.first().unwrap_or(&0));
                    self.put(*style, text);
                }
                Row::Cells(cells) => {
                    let (mut column, mut written) = (2_usize, 0);
                    for ((style, text), width) in cells.iter().zip(&widths).filter(|(_, width)| **width > 0) {
                        if !text.is_empty() {
                            let padding = column.saturating_sub(written).max(2);
                            self.pad(padding);
                            self.put(*style, text);
                            written += padding + text.chars().count();
                        }
                        column += width + 2;
                    }
                }
            }
            self.text.push('\n');
        }
    }

    fn pad(&mut self, width: usize) {
        self.text.extend(std::iter::repeat_n(' ', width));
    }

    pub fn finish(self) -> String {
        self.text
    }
}
