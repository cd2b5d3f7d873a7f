//! Rows of text in aligned columns.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use lastgasp_report::text::{clip, printable};
use std::borrow::Cow;
use std::io::{BufWriter, Write};
use std::sync::LazyLock;

const WIDEST_CELL: usize = 48;
const HEADING: anstyle::Style = anstyle::Style::new().bold();

/// A heading, and the text of its cell in a row.
pub type Column<Row> = (&'static str, fn(&Row) -> Cow<'_, str>);

pub fn print<Row>(columns: &[Column<Row>], rows: &[Row]) -> anyhow::Result<()> {
    let mut widths: Vec<usize> = columns.iter().map(|(heading, _)| heading.len()).collect();
    // All the cells, each ending in a newline, which none can hold.
    let mut cells = String::new();
    for row in rows {
        for ((_, cell), width) in columns.iter().zip(&mut widths) {
            let text = cell(row);
            if text.len() <= WIDEST_CELL && text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
                *width = text.len().max(*width);
                cells.push_str(&text);
            } else {
                let text = clip(&printable(&text), WIDEST_CELL).into_owned();
                *width = text.chars().count().max(*width);
                cells.push_str(&text);
            }
            cells.push('\n');
        }
    }
    let mut line = String::new();
    lay_out(&mut line, &widths, &mut columns.iter().map(|(heading, _)| *heading));
    super::output::print(&format!("{HEADING}{line}{HEADING:#}\n"))?;

    let mut out = BufWriter::with_capacity(64 << 10, std::io::stdout().lock());
    let mut cells = cells.split('\n');
    for _ in rows {
        lay_out(&mut line, &widths, &mut cells);
        line.push('\n');
        out.write_all(line.as_bytes())?;
    }
    Ok(out.flush()?)
}

fn lay_out<'a>(line: &mut String, widths: &[usize], cells: &mut impl Iterator<Item = &'a str>) {
    line.clear();
    for (width, cell) in widths.iter().zip(cells) {
        line.push_str(cell);
        line.extend(std::iter::repeat_n(' ', width + 2 - cell.chars().count()));
    }
    line.truncate(line.trim_end().len());
}

pub fn text(text: &Option<String>) -> Cow<'_, str> {
    text.as_deref().unwrap_or("-").into()
}

/// Formats a time as local time, as `--since` reads it.
pub fn time(time: Timestamp) -> Cow<'static, str> {
    static ZONE: LazyLock<TimeZone> = LazyLock::new(TimeZone::system);
    ZONE.to_datetime(time).strftime("%F %T").to_string().into()
}
