//! The text of each frame's line, where its file exists.

use crate::stack::Stack;
use crate::{Detail, Process};
use foldhash::HashMap;
use lastgasp_report::Language;
use std::path::Path;

/// A longer line is generated code or data.
const MAX_LINE: usize = 300;

pub fn add_lines(process: &Process, stacks: &mut [Stack]) {
    if process.detail < Detail::Full {
        return;
    }
    let mut frames_by_file: HashMap<String, Vec<_>> = HashMap::default();
    for frame in stacks.iter_mut().flat_map(|stack| &mut stack.frames).map(|frame| &mut frame.shown) {
        // Python's reader has taken the lines that it found unchanged.
        if let (Some(file), Some(line), None) = (&frame.file, frame.line, &frame.source)
            && frame.language != Language::Python
        {
            frames_by_file.entry(file.clone()).or_default().push((line as usize, &mut frame.source));
        }
    }
    for (file, mut frames) in frames_by_file {
        let Some(text) = read(process, &file) else { continue };
        frames.sort_unstable_by_key(|frame| frame.0);
        let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', &text).map(|end| end + 1));
        let mut lines = (1..).zip(starts).peekable();
        for (wanted, source) in frames {
            while lines.next_if(|line| line.0 < wanted).is_some() {}
            *source = lines.peek().filter(|line| line.0 == wanted).and_then(|line| line_text(&text[line.1..]));
        }
    }
}

/// A source file's contents. A relative path starts at the process's working folder.
pub fn read(process: &Process, file: &str) -> Option<Vec<u8>> {
    process.files.source(&Path::new(process.snapshot.facts.directory.as_deref().unwrap_or("/")).join(file))
}

pub fn line_text(rest: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(rest[..rest.len().min(MAX_LINE)].split(|&byte| byte == b'\n').next()?);
    Some(text.trim_start_matches('\u{feff}').trim_end().to_owned()).filter(|text| !text.is_empty())
}
