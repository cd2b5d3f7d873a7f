//! Memory that remembers what was read of it. That becomes the snapshot's memory.

use super::blocks::{BLOCK, Blocks, PAGE};
use lastgasp_snapshot::{Maps, Memory, Segments};
use std::borrow::Cow;
use std::cell::{Cell, RefCell};

/// A read of more than this is kept as it is, without going through pages.
const BULK: usize = 2 * PAGE;
const MAX_BYTES: usize = 192 << 20;
/// An ELF header counts segments in 16 bits, and a snapshot has those of the stream and of the pointers' search too.
const MAX_SEGMENTS: usize = 60_000;

/// Bytes of a process, each with their address.
pub type Pieces = Vec<(u64, Cow<'static, [u8]>)>;

pub struct Recorder<'a> {
    source: &'a dyn Memory,
    maps: &'a Maps,
    blocks: RefCell<Blocks>,
    pieces: RefCell<Pieces>,
    cost_of_pieces: Cell<usize>,
    edits: RefCell<Vec<(u64, Vec<u8>)>>,
}

impl<'a> Recorder<'a> {
    pub fn new(source: &'a dyn Memory, maps: &'a Maps) -> Self {
        let (blocks, pieces, cost_of_pieces, edits) = Default::default();
        Self { source, maps, blocks, pieces, cost_of_pieces, edits }
    }

    /// How many bytes of pages have been read from. The process waits longer as this grows.
    pub fn cost(&self) -> usize {
        self.cost_of_pieces.get() + self.blocks.borrow().kept_pages() * PAGE
    }

    pub fn is_full(&self) -> bool {
        self.cost() >= MAX_BYTES
    }

    /// Keeps up to `length` bytes, and returns them.
    pub fn keep(&self, address: u64, length: u64) -> Vec<u8> {
        self.some_bytes(address, (length as usize).min(MAX_BYTES.saturating_sub(self.cost())))
    }

    /// Keeps what the process is known to have at `address`, without reading it, and returns it.
    pub fn keep_known(&self, address: u64, bytes: &[u8]) -> Vec<u8> {
        self.add_piece(address, bytes, PAGE);
        bytes.to_vec()
    }

    /// The snapshot is to have `bytes` at `address`, in place of the process's.
    pub fn keep_instead(&self, address: u64, bytes: &[u8]) {
        self.keep(address, bytes.len() as u64);
        self.edits.borrow_mut().push((address, bytes.to_vec()));
    }

    /// Reads no further than the end of the block.
    fn read_in_block(&self, address: u64, buffer: &mut [u8]) -> usize {
        let (wanted, length) = (buffer.len(), buffer.len().min(BLOCK - address as usize % BLOCK));
        let buffer = &mut buffer[..length];
        let mut copy = || self.blocks.borrow_mut().keep(address).map(|rest| buffer.copy_from_slice(&rest[..length]));
        if copy().is_some() {
            return length;
        }
        if self.is_full() || self.readable(address, 1) == 0 {
            return 0;
        }
        // A page of variables or of a heap is read all over, but a library's headers and tables at one place.
        let part = self.maps.at(address).is_some_and(|mapping| !mapping.writable).then_some(wanted);
        self.blocks.borrow_mut().fetch(address, part, |start, bytes| self.peek(start, bytes));
        // A stream's memory does not come in whole blocks.
        if copy().is_some() { length } else { self.read_piece(address, buffer, BLOCK) }
    }

    fn read_piece(&self, address: u64, buffer: &mut [u8], unit: usize) -> usize {
        let length = if self.is_full() { 0 } else { self.peek(address, buffer) };
        self.add_piece(address, &buffer[..length], unit);
        length
    }

    fn add_piece(&self, address: u64, bytes: &[u8], unit: usize) {
        self.cost_of_pieces.update(|cost| cost + bytes.len().max(1).next_multiple_of(unit));
        self.pieces.borrow_mut().extend((!bytes.is_empty()).then(|| (address, bytes.to_vec().into())));
    }

    /// Stops before a mapping that the process itself could not read, or that is a device's.
    fn readable(&self, address: u64, length: usize) -> usize {
        let (wanted, mut end) = (address.saturating_add(length as u64), address);
        for mapping in &self.maps[self.maps.position(address)..] {
            if end >= wanted
                || mapping.range.start > end
                || !(mapping.readable || mapping.executable)
                || mapping.is_device()
            {
                break;
            }
            end = mapping.range.end;
        }
        (end.min(wanted) - address) as usize
    }

    /// What it has read, in no order, for another recorder of the same process to store.
    pub fn into_pieces(self) -> Pieces {
        let mut pieces = self.pieces.into_inner();
        pieces.extend(self.blocks.into_inner().into_runs(MAX_SEGMENTS.saturating_sub(pieces.len())));
        pieces
    }

    /// What it has kept, and `more` of the same process.
    pub fn into_segments(self, more: Pieces) -> Segments<'static> {
        let (edits, mut pieces) = (self.edits.take(), self.into_pieces());
        pieces.extend(more);
        let mut all = Segments::new(pieces);
        edits.iter().for_each(|(address, bytes)| all.overwrite(*address, bytes));
        all
    }
}

impl Memory for Recorder<'_> {
    fn read_some(&self, address: u64, buffer: &mut [u8]) -> usize {
        if buffer.len() > BULK {
            return self.read_piece(address, buffer, PAGE);
        }
        let mut filled = 0;
        while filled < buffer.len()
            && let Some(next) = address.checked_add(filled as u64)
        {
            match self.read_in_block(next, &mut buffer[filled..]) {
                0 => break,
                length => filled += length,
            }
        }
        filled
    }

    fn peek(&self, address: u64, buffer: &mut [u8]) -> usize {
        match self.readable(address, buffer.len()) {
            0 => 0,
            length => self.source.read_some(address, &mut buffer[..length]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::ops::Range;

    /// Two mappings, a guard, a device, and a mapping of which only the first page can be read.
    const MAPS: &[u8] = b"10000-30000 rw-p 0 00:00 0 \n30000-40000 r--p 0 00:00 0 \n40000-41000 ---p 0 00:00 0 \n\
        41000-42000 rw-s 0 00:05 9 /dev/nvidia0\n42000-44000 rw-p 0 00:00 0 \n";
    const READABLE: [Range<u64>; 2] = [0x10000..0x40000, 0x42000..0x43000];

    struct Source;

    fn byte_at(address: u64) -> u8 {
        (address.wrapping_mul(0x9e37_79b9) >> 16) as u8
    }

    fn expected(address: u64, length: usize) -> Vec<u8> {
        let end = READABLE.iter().find(|range| range.contains(&address)).map_or(address, |range| range.end);
        (address..end).take(length).map(byte_at).collect()
    }

    impl Memory for Source {
        fn read_some(&self, address: u64, buffer: &mut [u8]) -> usize {
            assert!(address + buffer.len() as u64 <= 0x40000 || address >= 0x42000, "{address:#x} must not be read");
            let bytes = expected(address, buffer.len());
            buffer[..bytes.len()].copy_from_slice(&bytes);
            bytes.len()
        }
    }

    fn pieces() -> impl Strategy<Value = Vec<(u64, usize)>> {
        let address = prop_oneof![0xf000..0x45000_u64, 0x3f000..0x45000_u64];
        prop::collection::vec((address, prop_oneof![1..300_usize, 1..2 * BULK]), 0..40)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_was_read_is_kept_and_no_more(reads in pieces()) {
            let maps = Maps::parse(MAPS.to_vec());
            let recorder = Recorder::new(&Source, &maps);
            for &(address, length) in &reads {
                prop_assert_eq!(recorder.some_bytes(address, length), expected(address, length));
            }
            let kept = recorder.into_segments(Vec::new());
            for &(address, length) in &reads {
                prop_assert_eq!(kept.some_bytes(address, length), expected(address, length));
            }
            let is_near_a_read = |at: u64| {
                reads.iter().any(|&(address, length)| address < at + BLOCK as u64 && at < address + (length + BLOCK) as u64)
            };
            prop_assert!(kept.ranges().flat_map(|range| range.step_by(BLOCK)).all(is_near_a_read));
        }
    }
}
