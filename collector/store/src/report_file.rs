//! A report's file: its summary in a frame that zstd skips, then the compressed JSON.
//!
//! `zstdcat` prints the report, and an index is built without decompressing any.

use crate::{Summary, files, trim};
use lastgasp_report::Report;
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};

const SKIPPABLE_FRAME: [u8; 4] = 0x184d_2a50_u32.to_le_bytes();
const MAX_SUMMARY: usize = 64 << 10;
const MAX_JSON: u64 = 256 << 20;
/// A report is cut to this many frames, since `import` would refuse a bundle with many more.
const MOST_FRAMES: usize = 400_000;
/// What a report that is too long is cut to.
const TRIMMED_JSON: u64 = 64 << 20;

/// Counts the bytes that pass.
struct Counted<W>(W, u64);

impl<W: Write> Write for Counted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&count| self.1 += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Cuts the deepest stacks if need be, so that the file is within the limits of its readers.
pub fn encode(report: &Report, summary: &Summary) -> io::Result<Vec<u8>> {
    let mut report = Cow::Borrowed(report);
    let frames: usize = report.threads.iter().map(|thread| thread.frames.len()).sum();
    if frames > MOST_FRAMES {
        trim::cut_stacks(report.to_mut(), MOST_FRAMES as f64 / frames as f64);
    }
    loop {
        let (content, length) = encode_whole(&report, summary)?;
        if length <= MAX_JSON {
            return Ok(content);
        }
        if !trim::cut_stacks(report.to_mut(), TRIMMED_JSON as f64 / length as f64) {
            return Err(files::invalid(format!("the report is longer than {MAX_JSON} bytes")));
        }
    }
}

/// Returns the file's content, and the length of the JSON in it.
fn encode_whole(report: &Report, summary: &Summary) -> io::Result<(Vec<u8>, u64)> {
    let summary = serde_json::to_vec(summary)?;
    let head = [&SKIPPABLE_FRAME[..], &(summary.len() as u32).to_le_bytes(), &summary].concat();
    let mut encoder = zstd::Encoder::new(head, 1)?;
    encoder.include_checksum(true)?;
    // The JSON of a deep stack is a thousand times the size of what it compresses to.
    let mut json = BufWriter::with_capacity(64 << 10, Counted(encoder, 0));
    serde_json::to_writer(&mut json, report)?;
    let Counted(encoder, length) = json.into_inner().map_err(io::IntoInnerError::into_error)?;
    Ok((encoder.finish()?, length))
}

pub fn summary(mut file: &File) -> io::Result<Summary> {
    let mut header = [[0; 4]; 2];
    file.read_exact(header.as_flattened_mut())?;
    let length = u32::from_le_bytes(header[1]) as usize;
    if header[0] != SKIPPABLE_FRAME || length > MAX_SUMMARY {
        return Err(files::invalid("not a report"));
    }
    let mut json = vec![0; length];
    file.read_exact(&mut json)?;
    Ok(serde_json::from_slice(&json)?)
}

pub fn json(file: File) -> io::Result<Vec<u8>> {
    files::read_at_most(zstd::Decoder::new(file)?, MAX_JSON)
}
