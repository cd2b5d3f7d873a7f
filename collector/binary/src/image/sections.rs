//! The contents of sections, compressed or not.

use super::Image;
use crate::cache::Output;
use object::read::elf::{CompressionHeader, SectionHeader};
use object::{LittleEndian as LE, elf};
use std::io::Read;
use std::sync::Mutex;

/// The most that one file's sections may decompress to.
const MAX_DECOMPRESSED: u64 = 8 << 30;
/// zlib cannot compress better than this, and debug info in zstd comes nowhere near.
const MAX_RATIO: u64 = 1032;
const MAX_MINI_DEBUG_INFO: u64 = 256 << 20;
const PIECE: usize = 128 << 10;

#[derive(Clone, Copy)]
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

    /// The contents of sections that are needed together, under the name `set` in the cache. A section that is absent or
    /// damaged is empty.
    pub(crate) fn decompressed<const N: usize>(&self, set: &str, names: [&str; N]) -> [&'static [u8]; N] {
        let compressed = names.map(|name| self.compressed(name));
        let total: usize = compressed.iter().flatten().map(|section| section.size).sum();
        let fill = |output: Output| self.decompress_all(&compressed, output);
        let is_plausible = (1..=MAX_DECOMPRESSED).contains(&(total as u64));
        let mut rest = is_plausible.then(|| self.cache.streamed(set, total, &fill)).flatten().unwrap_or_default();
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
            // GNU's older form has a name that starts with `.z`.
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
        Image::without_file(self.path.clone(), bytes)
    }

    /// Writes the sections one after another. The largest is about half of all, so two threads are enough.
    fn decompress_all(&self, sections: &[Option<Compressed>], output: Output) -> Option<()> {
        let mut end = 0;
        let with_offset = |section: &'_ Compressed| {
            end += section.size;
            (end - section.size, *section)
        };
        let mut jobs: Vec<_> = sections.iter().flatten().map(with_offset).collect();
        jobs.sort_by_key(|(_, section)| section.size);
        let jobs = Mutex::new(jobs);
        let work = || {
            let mut left = std::iter::from_fn(|| jobs.lock().ok()?.pop());
            left.try_for_each(|(offset, section)| self.decompress(&section, offset, output))
        };
        std::thread::scope(|scope| {
            let helper = std::thread::Builder::new().spawn_scoped(scope, work);
            work().and(helper.map_or(Some(()), |helper| helper.join().ok()?))
        })
    }

    fn decompress(&self, section: &Compressed, offset: usize, output: Output) -> Option<()> {
        let mut reader: Box<dyn Read> = match section.format {
            _ if section.size == 0 => return Some(()),
            elf::ELFCOMPRESS_ZLIB => Box::new(flate2::bufread::ZlibDecoder::new(section.input)),
            elf::ELFCOMPRESS_ZSTD => Box::new(zstd::Decoder::with_buffer(section.input).ok()?),
            _ => return None,
        };
        let mut buffer = vec![0; PIECE.min(section.size)];
        for start in (0..section.size).step_by(PIECE) {
            let piece = &mut buffer[..PIECE.min(section.size - start)];
            reader.read_exact(piece).ok()?;
            output(offset + start, piece)?;
        }
        // The decoder checks its checksum only when it is read past the end.
        (reader.read(&mut buffer).ok()? == 0).then_some(())
    }
}
