//! Memory that remembers what was read of it. That becomes the snapshot's memory.

use foldhash::HashMap;
use lastgasp_snapshot::{Maps, Memory, PAGE_SIZE, Segments};
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::ops::Range;

const PAGE: usize = PAGE_SIZE as usize;
/// Memory is kept by the block: the rest of a heap page is mostly other objects.
const BLOCK: usize = 128;
/// A read of more than this is kept as it is, without going through pages.
const BULK: usize = 2 * PAGE;
const MAX_BYTES: usize = 192 << 20;
/// An ELF header counts segments in 16 bits.
const MAX_SEGMENTS: usize = 65_000;

/// Each mask has a bit for each block.
#[derive(Default)]
struct Page {
    /// Where each present block is in [`Blocks::bytes`].
    places: [u32; PAGE / BLOCK],
    present: u32,
    kept: u32,
    /// Whether all of it has been asked for.
    was_fetched: bool,
}

#[derive(Default)]
struct Blocks {
    pages: HashMap<u64, Page>,
    bytes: Vec<u8>,
}

pub struct Recorder<'a> {
    source: &'a dyn Memory,
    maps: &'a Maps,
    blocks: RefCell<Blocks>,
    pieces: RefCell<Vec<(u64, Cow<'static, [u8]>)>>,
    cost: Cell<usize>,
}

impl<'a> Recorder<'a> {
    pub fn new(source: &'a dyn Memory, maps: &'a Maps) -> Self {
        Self { source, maps, blocks: RefCell::default(), pieces: RefCell::default(), cost: Cell::new(0) }
    }

    /// The size of the pages that have been read from, which is what holds the process.
    pub fn cost(&self) -> usize {
        self.cost.get()
    }

    pub fn is_full(&self) -> bool {
        self.cost() >= MAX_BYTES
    }

    /// Keeps up to `length` bytes, and returns them.
    pub fn keep(&self, address: u64, length: u64) -> Vec<u8> {
        self.some_bytes(address, (length as usize).min(MAX_BYTES.saturating_sub(self.cost())))
    }

    /// Keeps `bytes` as if the process had them at `address`.
    pub fn keep_instead(&self, address: u64, bytes: &[u8]) {
        let readable = self.keep(address, bytes.len().min(BULK) as u64).len();
        let blocks = &mut *self.blocks.borrow_mut();
        for (address, &byte) in (address..).zip(&bytes[..readable]) {
            if let Some(place) = blocks.pages.get(&page_of(address)).and_then(|page| page.place(address)) {
                blocks.bytes[place] = byte;
            }
        }
    }

    /// Fetches in one go the small pieces that are about to be read, each an address and a length. It keeps nothing.
    pub fn expect(&self, pieces: impl Iterator<Item = (u64, usize)>) {
        let blocks = &mut *self.blocks.borrow_mut();
        let mut wanted: Vec<Range<u64>> = Vec::new();
        for (address, length) in pieces.filter(|&(_, length)| length <= BULK && !self.is_full()) {
            let start = address - address % BLOCK as u64;
            let length = self.readable(start, ((address - start) as usize + length).next_multiple_of(BLOCK));
            for block in (start..start + length as u64).step_by(BLOCK).filter(|&block| !blocks.has(block)) {
                match wanted.last_mut() {
                    Some(last) if last.contains(&block) => {}
                    Some(last) if last.end == block => last.end += BLOCK as u64,
                    _ => wanted.push(block..block + BLOCK as u64),
                }
            }
        }
        blocks.fetch(&wanted, |buffer| self.source.read_scattered(&wanted, buffer));
    }

    /// Reads no further than the end of the block.
    fn read_in_block(&self, address: u64, buffer: &mut [u8]) -> usize {
        let (blocks, base) = (&mut *self.blocks.borrow_mut(), page_of(address));
        let length = buffer.len().min(BLOCK - address as usize % BLOCK);
        let buffer = &mut buffer[..length];
        let is_settled = |page: &&mut Page| page.was_fetched || page.place(address).is_some();
        let page = match blocks.pages.get_mut(&base).filter(is_settled) {
            Some(page) => page,
            None if self.is_full() || self.readable(address, 1) == 0 => return 0,
            None => {
                blocks.fetch(std::slice::from_ref(&(base..base.saturating_add(PAGE_SIZE))), |all| self.peek(base, all));
                let page = blocks.pages.entry(base).or_default();
                page.was_fetched = true;
                page
            }
        };
        // A stream's memory does not come in whole pages.
        let Some(place) = page.place(address) else { return self.read_piece(address, buffer, BLOCK) };
        if page.kept == 0 {
            self.cost.set(self.cost() + PAGE);
        }
        page.kept |= 1 << block_of(address);
        buffer.copy_from_slice(&blocks.bytes[place..][..length]);
        length
    }

    fn read_piece(&self, address: u64, buffer: &mut [u8], unit: usize) -> usize {
        let length = if self.is_full() { 0 } else { self.peek(address, buffer) };
        self.cost.set(self.cost() + length.max(1).next_multiple_of(unit));
        self.pieces.borrow_mut().extend((length > 0).then(|| (address, buffer[..length].to_vec().into())));
        length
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

    pub fn into_segments(self) -> Segments<'static> {
        let (Blocks { pages, bytes }, mut pieces) = (self.blocks.into_inner(), self.pieces.into_inner());
        let mut pages: Vec<_> = pages.iter().filter(|(_, page)| page.kept != 0).collect();
        pages.sort_unstable_by_key(|page| page.0);
        let runs = |(_, page): &(_, &Page)| (page.kept & !(page.kept << 1)).count_ones() as usize;
        let whole_pages = pieces.len() + pages.iter().map(runs).sum::<usize>() > MAX_SEGMENTS;
        let mut kept = Vec::new();
        for (base, page) in pages {
            let mut left = if whole_pages { page.present } else { page.kept };
            while let Some(&place) = page.places.get(left.trailing_zeros() as usize) {
                kept.push((base + u64::from(left.trailing_zeros()) * BLOCK as u64, &bytes[place as usize..][..BLOCK]));
                left &= left - 1;
            }
        }
        pieces.extend(kept.chunk_by(|one, next| next.0 - one.0 == BLOCK as u64).map(|run| {
            let mut joined = Vec::with_capacity(run.len() * BLOCK);
            run.iter().for_each(|(_, block)| joined.extend_from_slice(block));
            (run[0].0, joined.into())
        }));
        Segments::new(pieces)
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

impl Blocks {
    fn has(&self, address: u64) -> bool {
        self.pages.get(&page_of(address)).is_some_and(|page| page.place(address).is_some())
    }

    /// `read` fills its buffer from `ranges`, which are whole blocks, and says how far it got.
    fn fetch(&mut self, ranges: &[Range<u64>], read: impl FnOnce(&mut [u8]) -> usize) {
        let start = self.bytes.len();
        self.bytes.resize(start + ranges.iter().map(|range| (range.end - range.start) as usize).sum::<usize>(), 0);
        let count = read(&mut self.bytes[start..]) / BLOCK;
        self.bytes.truncate(start + count * BLOCK);
        let mut places = (start..self.bytes.len()).step_by(BLOCK);
        for range in ranges {
            for base in (page_of(range.start)..range.end).step_by(PAGE) {
                let page = self.pages.entry(base).or_default();
                let part = range.start.max(base)..range.end.min(base.saturating_add(PAGE_SIZE));
                for (block, place) in part.step_by(BLOCK).map(block_of).zip(&mut places) {
                    // What has been read must read the same again.
                    if page.present & 1 << block == 0 {
                        page.places[block] = place as u32;
                        page.present |= 1 << block;
                    }
                }
            }
        }
    }
}

impl Page {
    /// Where the byte at `address` is in [`Blocks::bytes`].
    fn place(&self, address: u64) -> Option<usize> {
        let block = block_of(address);
        (self.present & 1 << block != 0).then(|| self.places[block] as usize + address as usize % BLOCK)
    }
}

fn page_of(address: u64) -> u64 {
    address - address % PAGE_SIZE
}

fn block_of(address: u64) -> usize {
    address as usize % PAGE / BLOCK
}
