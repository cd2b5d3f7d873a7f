//! What the commands that read the store share.

use lastgasp_report::text::is_unprintable;
use lastgasp_store::{Store, Stores};
use std::borrow::Cow;
use std::io::{BufWriter, Write};

/// The `[ID]` of a command that works on one report.
#[derive(clap::Args)]
pub struct Chosen {
    /// The report's id, or the start of it [default: the newest]
    #[arg(value_name = "ID")]
    pub id: Option<String>,
}

impl Chosen {
    /// The store that holds the report, and its whole id.
    pub fn find(&self) -> anyhow::Result<(Store, String)> {
        let stores = self.stores()?;
        let (store, id) = stores.find(self.id.as_deref())?;
        Ok((store.clone(), id))
    }

    pub fn report(&self) -> anyhow::Result<lastgasp_report::Report> {
        Ok(self.stores()?.report(self.id.as_deref())?)
    }

    /// A report that is already there does not wait for other crashes.
    fn stores(&self) -> anyhow::Result<Stores> {
        let stores = Stores::readable()?;
        if self.id.is_none() || stores.find(self.id.as_deref()).is_err() {
            finish(&stores);
        }
        Ok(stores)
    }
}

/// For root, which does not parse another user's snapshot or open the files that it names.
pub fn become_owner(store: Store) -> anyhow::Result<Store> {
    let Some(owner) = store.foreign_owner() else { return Ok(store) };
    nix::unistd::setgroups(&[])?;
    nix::unistd::setgid(owner.gid)?;
    nix::unistd::setuid(owner.uid)?;
    Ok(Store::open(store.path())?)
}

/// Every store that the user may read, with a report for each crash that has reached it.
pub fn finished_stores() -> anyhow::Result<Stores> {
    let stores = Stores::readable()?;
    finish(&stores);
    Ok(stores)
}

fn finish(stores: &Stores) {
    stores.iter().for_each(|store| crate::collect::finish_unfinished(store, crate::collect::Which::All));
    stores.remove_copies();
}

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
