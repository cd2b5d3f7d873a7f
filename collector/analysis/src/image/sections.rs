//! The contents of sections, compressed or not.

use super::Image;
use object::read::elf::{CompressionHeader, SectionHeader};
use object::{LittleEndian as LE, elf};
use std::io::Read;

/// The most that one file's sections may decompress to.
const MAX_DECOMPRESSED: u64 = 8 << 30;
/// zlib cannot compress better than this, and debug info in zstd comes nowhere near.
const MAX_RATIO: u64 = 1032;
const MAX_MINI_DEBUG_INFO: u64 = 256 << 20;

struct Compressed {
    format: elf::CompressionType,
    input: &'static [u8],
    size: usize,
}

impl Image {
    /// A section's address and its bytes as they are in the file.
    pub fn section(&self, name: &str) -> Option<(u64, &'static [u8])> {
        let (_, section) = self.sections().section_by_name(LE, name.as_bytes())?;
        Some((section.sh_addr(LE), section.data(LE, self.data).ok()?))
    }

    /// The contents of sections that are needed together; empty for one that is absent or damaged. `set` names them in the cache.
    pub(crate) fn decompressed<const N: usize>(&self, set: &str, names: [&str; N]) -> [&'static [u8]; N] {
        let compressed = names.map(|name| self.compressed(name));
        let total: usize = compressed.iter().flatten().map(|section| section.size).sum();
        let mut build = || decompress_all(compressed.iter().flatten(), total);
        let mut rest: &'static [u8] = match &self.cache {
            _ if total == 0 || total as u64 > MAX_DECOMPRESSED => &[],
            Some(cache) => cache.get_or_build(set, &mut build),
            None => build().leak(),
        };
        std::array::from_fn(|index| match &compressed[index] {
            Some(section) => rest.split_off(..section.size).unwrap_or_default(),
            None => self.section(names[index]).map_or(&[][..], |(_, bytes)| bytes),
        })
    }

    fn compressed(&self, name: &str) -> Option<Compressed> {
        let (format, size, input) = match self.sections().section_by_name(LE, name.as_bytes()) {
            Some((_, section)) => {
                let (header, offset, length) = section.compression(LE, self.data).ok()??;
                let input = self.data.get(offset as usize..).and_then(|rest| rest.get(..length as usize));
                (header.ch_type(LE), header.ch_size(LE), input.unwrap_or_default())
            }
            // GNU's older form.
            None => {
                let (_, bytes) = self.section(&name.replacen('.', ".z", 1))?;
                let (size, input) = bytes.strip_prefix(b"ZLIB")?.split_first_chunk()?;
                (elf::ELFCOMPRESS_ZLIB, u64::from_be_bytes(*size), input)
            }
        };
        let size = if size <= input.len() as u64 * MAX_RATIO { size as usize } else { 0 };
        Some(Compressed { format, input, size })
    }

    /// MiniDebugInfo: a small ELF file with the function symbols that were stripped, compressed with xz.
    pub(super) fn mini_debug_file(&self) -> Option<&'static Image> {
        let (_, input) = self.section(".gnu_debugdata")?;
        // Decompressing costs far more for each byte than building a table does.
        let bytes = self.table("mini-debug-info", input.len().saturating_mul(64), || {
            let mut bytes = Vec::new();
            let read = lzma_rust2::XzReader::new(input, false).take(MAX_MINI_DEBUG_INFO).read_to_end(&mut bytes);
            read.map_or(Vec::new(), |_| bytes)
        });
        Image::new(self.path.clone(), bytes, None)
    }
}

/// The sections one after another, or nothing if one is damaged.
fn decompress_all<'a>(sections: impl Iterator<Item = &'a Compressed>, total: usize) -> Vec<u8> {
    let mut all = vec![0; total];
    let mut rest = &mut all[..];
    let whole = std::thread::scope(|scope| {
        let jobs: Vec<_> = sections
            .filter_map(|section| Some((section, rest.split_off_mut(..section.size)?)))
            .map(|(section, output)| scope.spawn(|| decompress(section, output)))
            .collect();
        jobs.into_iter().all(|job| job.join().unwrap_or(false))
    });
    if whole { all } else { Vec::new() }
}

fn decompress(section: &Compressed, output: &mut [u8]) -> bool {
    match section.format {
        _ if output.is_empty() => true,
        elf::ELFCOMPRESS_ZLIB => flate2::Decompress::new(true)
            .decompress(section.input, output, flate2::FlushDecompress::Finish)
            .is_ok_and(|status| status == flate2::Status::StreamEnd),
        elf::ELFCOMPRESS_ZSTD => zstd::bulk::decompress_to_buffer(section.input, output).is_ok(),
        _ => false,
    }
}
