//! A report's file: its summary in a frame that zstd skips, then the compressed JSON.
//!
//! `zstdcat` prints the report, and an index is built without decompressing any.

use crate::{Summary, files};
use lastgasp_report::Report;
use std::fs::File;
use std::io::{self, BufWriter, Read};

const SKIPPABLE_FRAME: [u8; 4] = 0x184d_2a50_u32.to_le_bytes();
const MAX_SUMMARY: usize = 64 << 10;
const MAX_JSON: u64 = 256 << 20;

pub fn encode(report: &Report, summary: &Summary) -> io::Result<Vec<u8>> {
    let summary = serde_json::to_vec(summary)?;
    let head = [&SKIPPABLE_FRAME[..], &(summary.len() as u32).to_le_bytes(), &summary].concat();
    let mut encoder = zstd::Encoder::new(head, 1)?;
    encoder.include_checksum(true)?;
    // The JSON of a deep stack is a thousand times the size of what it compresses to.
    let mut json = BufWriter::with_capacity(64 << 10, encoder);
    serde_json::to_writer(&mut json, report)?;
    json.into_inner()?.finish()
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

pub fn report(file: File) -> io::Result<Report> {
    let json = files::read_at_most(zstd::Decoder::new(file)?, MAX_JSON)?;
    // The parser's message may quote the file.
    serde_json::from_slice(&json).map_err(|error| files::invalid(format!("bad JSON at byte {}", error.column())))
}
