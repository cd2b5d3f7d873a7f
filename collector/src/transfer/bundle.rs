//! A bundle is a zstd-compressed tar of a report and its snapshot. The report comes too, since the other machine may
//! lack the libraries that it was made from.

use anyhow::{Context, Result, anyhow};
use lastgasp_report::{Report, Unreadable};
use lastgasp_snapshot::core_file;
use std::io::Write;

const REPORT: &str = "lastgasp-report.json";
const SNAPSHOT: &str = "snapshot.core";

pub struct Bundle<'a> {
    pub report: Report,
    /// Absent once retention has dropped it.
    pub snapshot: Option<&'a [u8]>,
}

/// A tar starts with its first member's name.
pub fn is_bundle(start: &[u8]) -> bool {
    start.starts_with(REPORT.as_bytes())
}

impl<'a> Bundle<'a> {
    pub fn write(&self, out: impl Write) -> Result<()> {
        let mut encoder = zstd::Encoder::new(out, 9)?;
        encoder.include_checksum(true)?;
        let mut archive = tar::Builder::new(encoder);
        let report = serde_json::to_vec(&self.report)?;
        for (name, bytes) in [(REPORT, &report[..])].into_iter().chain(self.snapshot.map(|bytes| (SNAPSHOT, bytes))) {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o600);
            header.set_mtime(self.report.time.as_second().try_into().unwrap_or(0));
            archive.append_data(&mut header, name, bytes)?;
        }
        Ok(archive.into_inner()?.finish()?.flush()?)
    }

    /// Takes the tar, decompressed.
    pub fn read(tar: &'a [u8]) -> Result<Self> {
        let (mut report, mut snapshot) = (None, None);
        for entry in tar::Archive::new(tar).entries()?.raw(true) {
            let entry = entry.context("the bundle is damaged")?;
            let bytes =
                tar.get(entry.raw_file_position() as usize..).and_then(|rest| rest.get(..entry.size() as usize));
            let bytes = bytes.context("the bundle is cut off")?;
            match str::from_utf8(&entry.path_bytes()) {
                Ok(REPORT) => report = Some(bytes),
                Ok(SNAPSHOT) => snapshot = Some(bytes),
                _ => {}
            }
        }
        Ok(Self { report: parse(report.context("the bundle holds no report")?)?, snapshot })
    }
}

fn parse(json: &[u8]) -> Result<Report> {
    core_file::check_json_size(json).context("the bundle's report is too large")?;
    Report::from_json(json).map_err(|error| match error {
        Unreadable::LaterVersion(version) => {
            anyhow!("the bundle has format version {version}, which needs a newer lastgasp")
        }
        Unreadable::Damaged { .. } => anyhow!("the bundle's report is damaged"),
    })
}
