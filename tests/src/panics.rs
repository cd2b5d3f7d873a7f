//! The collector survives a panic in its analysis and only leaves a note, so every test looks for that note.

use std::io::Read;
use std::path::Path;

const NOTE: &str = "that part of the analysis failed";
/// What Rust prints of a panic in the collector's own code.
const PRINTED: &str = " panicked at collector/";

/// For whatever a command printed.
#[track_caller]
pub fn reject_in_text(text: &str) {
    let line = text.find(NOTE).or_else(|| text.find(PRINTED)).map(|at| {
        let start = text.floor_char_boundary(at.saturating_sub(80));
        &text[start..text.ceil_char_boundary(at + 400)]
    });
    assert!(line.is_none(), "the analysis panicked: {}", line.unwrap_or_default());
}

/// For the reports of every store below `folder`, which a test may never have read.
pub fn reject_in_stores(folder: &Path) {
    // A test's own mounts may be stalled on purpose.
    let files = walkdir::WalkDir::new(folder).same_file_system(true).into_iter().flatten();
    for file in files.filter(|file| file.file_type().is_file() && file.path().parent().unwrap().ends_with("reports")) {
        // The notes come before the threads, which may be huge. Some tests damage a report.
        let mut start = Vec::new();
        let _ = std::fs::File::open(file.path())
            .and_then(zstd::Decoder::new)
            .and_then(|json| json.take(1 << 20).read_to_end(&mut start));
        reject_in_text(&String::from_utf8_lossy(&start));
    }
}
