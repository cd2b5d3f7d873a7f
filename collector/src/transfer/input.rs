//! Opens a file to import, whatever its size, compressed or not.

use super::bundle::is_bundle;
use anyhow::{Context, Result, bail, ensure};
use lastgasp_snapshot::core_file;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];
const PIECE: usize = 64 << 10;
const MAX_SIZE: u64 = 4 << 40;

/// A file that can be mapped. One that is compressed or a pipe is copied into a nameless, sparse file in `scratch`.
pub fn unpacked(file: File, scratch: &Path) -> Result<File> {
    let mut reader = BufReader::with_capacity(PIECE, &file);
    let is_compressed = reader.fill_buf()?.starts_with(ZSTD_MAGIC);
    if !is_compressed && file.metadata()?.is_file() {
        return check_start(reader.buffer()).map(|()| file);
    }
    let mut source: Box<dyn Read> = if is_compressed { Box::new(decoder(reader)?) } else { Box::new(reader) };
    let copy = tempfile::tempfile_in(scratch).with_context(|| format!("cannot unpack it in {}", scratch.display()))?;
    let (mut piece, mut length) = (Vec::with_capacity(PIECE), 0);
    loop {
        piece.clear();
        let read = source.by_ref().take(PIECE as u64).read_to_end(&mut piece);
        match read {
            // What comes before a cut is still of use.
            Err(error) if error.kind() != std::io::ErrorKind::UnexpectedEof => {
                bail!("its compressed data is damaged: {error}")
            }
            _ if length == 0 => check_start(&piece)?,
            _ => ensure!(length < MAX_SIZE, "it unpacks to more than 4 TiB"),
        }
        if piece[..] != [0; PIECE][..piece.len()] {
            copy.write_all_at(&piece, length).with_context(|| format!("cannot unpack it in {}", scratch.display()))?;
        }
        length += piece.len() as u64;
        if piece.len() < PIECE {
            copy.set_len(length)?;
            return Ok(copy);
        }
    }
}

fn decoder<R: BufRead>(reader: R) -> std::io::Result<zstd::Decoder<'static, R>> {
    let mut decoder = zstd::Decoder::with_buffer(reader)?;
    // `zstd --long` suits cores.
    decoder.window_log_max(31).map(|()| decoder)
}

/// Refuses another kind of file before more of it is read.
fn check_start(start: &[u8]) -> Result<()> {
    let others: [(&[u8], &str); 4] =
        [(b"\x1f\x8b", "gzip"), (b"\xfd7zXZ", "xz"), (b"\x04\x22\x4d\x18", "lz4"), (b"BZh", "bzip2")];
    match core_file::read(start) {
        _ if is_bundle(start) => Ok(()),
        _ if start.is_empty() => bail!("it is empty"),
        _ if start.starts_with(b"MDMP") => {
            bail!("it is a minidump, not a core or a bundle; minidump-stackwalk reads those")
        }
        _ if let Some((_, tool)) = others.iter().find(|(magic, _)| start.starts_with(magic)) => {
            bail!("it is compressed with {tool}; unpack it first with `{tool} -d`")
        }
        Err(core_file::Error::NotElf) => bail!("it is neither a 64-bit core nor a bundle from `lastgasp export`"),
        Err(error @ (core_file::Error::NotCore | core_file::Error::OtherArchitecture)) => Err(error.into()),
        _ => Ok(()),
    }
}
