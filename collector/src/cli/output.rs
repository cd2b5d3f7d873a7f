//! Text and JSON on stdout.

use lastgasp_report::text::is_unprintable;
use std::borrow::Cow;
use std::io::{BufWriter, Write};

/// Writes to stdout, without styles unless it is a terminal that wants them.
pub fn print(text: &str) -> anyhow::Result<()> {
    Ok(anstream::stdout().lock().write_all(text.as_bytes())?)
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(std::io::stdout().write_all(harmless(&(serde_json::to_string_pretty(value)? + "\n")).as_bytes())?)
}

/// Prints a JSON array with an element on each line.
pub fn print_json_rows(rows: &[impl serde::Serialize]) -> anyhow::Result<()> {
    let (mut out, mut line) = (BufWriter::with_capacity(64 << 10, std::io::stdout().lock()), Vec::new());
    out.write_all(b"[")?;
    for (index, row) in rows.iter().enumerate() {
        line.clear();
        serde_json::to_writer(&mut line, row)?;
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        out.write_all(harmless(str::from_utf8(&line)?).as_bytes())?;
    }
    out.write_all(if rows.is_empty() { b"]\n" } else { b"\n]\n" })?;
    Ok(out.flush()?)
}

/// JSON escapes only ASCII's control characters, but a terminal obeys others too.
fn harmless(json: &str) -> Cow<'_, str> {
    if json.is_ascii() {
        return json.into();
    }
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        match !character.is_ascii() && is_unprintable(character) {
            true => escaped += &format!("\\u{:04x}", u32::from(character)),
            false => escaped.push(character),
        }
    }
    escaped.into()
}
