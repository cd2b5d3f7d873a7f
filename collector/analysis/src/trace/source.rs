//! The text of each frame's line, where its file exists.

use super::{Frame, Trace};
use crate::process::{Detail, Process};
use foldhash::HashMap;
use lastgasp_report::render::names::is_installed;
use lastgasp_snapshot::Origin;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A longer line is generated code or data.
const MAX_LINE: usize = 300;
/// How much newer than its binary a source may be, in nanoseconds. Copying a built tree writes its files in any order.
const COPYING_TIME: i64 = 5_000_000_000;

pub fn add_lines(process: &Process, traces: &mut [Trace], notes: &mut Vec<String>) {
    if process.detail < Detail::Full {
        return;
    }
    let mut frames_by_file: HashMap<&String, Vec<_>> = HashMap::default();
    for frame in traces.iter_mut().flat_map(|trace| &mut trace.frames) {
        let built = build_time(frame);
        if let (Some(file), Some(line), None) = (&frame.file, frame.line, &frame.source)
            && !frame.is_source_checked
        {
            frames_by_file.entry(file).or_default().push((line as usize, built, &mut frame.source));
        }
    }
    let mut edited = BTreeSet::new();
    for (file, mut frames) in frames_by_file {
        let Some(text) = read(process, file) else { continue };
        // An installer sets the times of a package's files as it likes.
        let modified = process.files.modified(&locate(process, file)).filter(|_| !is_installed(file));
        let count = frames.len();
        frames.retain(|frame| {
            modified.zip(frame.1).is_none_or(|(modified, built)| modified.saturating_sub(built) <= COPYING_TIME)
        });
        edited.extend((frames.len() < count).then_some(file));
        frames.sort_unstable_by_key(|frame| frame.0);
        let mut lines = (1..).zip(line_starts(file, &text)).peekable();
        for (wanted, _, source) in frames {
            while lines.next_if(|line| line.0 < wanted).is_some() {}
            *source = lines.peek().filter(|line| line.0 == wanted).and_then(|line| line_text(&text[line.1..]));
        }
    }
    notes.extend(
        edited.iter().map(|file| format!("{file} is newer than the code built from it, so its lines are left out.")),
    );
}

fn build_time(frame: &Frame) -> Option<i64> {
    let module = frame.module().filter(|_| frame.is_native())?;
    if let Origin::File(version) = module.facts.origin { Some(version.modified) } else { None }
}

/// A relative path starts at the process's working folder.
pub fn locate(process: &Process, file: impl AsRef<Path>) -> PathBuf {
    Path::new(process.snapshot.facts.directory.as_deref().unwrap_or("/")).join(file)
}

pub fn read(process: &Process, file: &str) -> Option<Vec<u8>> {
    process.files.source(&locate(process, file))
}

/// Where each line starts, as the file's compiler counts them.
pub fn line_starts<'t>(file: &str, text: &'t [u8]) -> impl Iterator<Item = usize> + use<'t> {
    // Python and the C compilers also end a line at a carriage return that stands alone.
    let counts_returns = ![".jl", ".rs", ".go"].iter().any(|extension| file.ends_with(extension));
    let is_end = move |&at: &usize| text[at] == b'\n' || counts_returns && text.get(at + 1) != Some(&b'\n');
    std::iter::once(0).chain(memchr::memchr2_iter(b'\n', b'\r', text).filter(is_end).map(|end| end + 1))
}

pub fn line_text(rest: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(rest[..rest.len().min(MAX_LINE)].split(|byte| b"\r\n".contains(byte)).next()?);
    Some(text.trim_start_matches('\u{feff}').trim_end().to_owned()).filter(|text| !text.is_empty())
}
