//! Memory that remembers what was read of it. That becomes the snapshot's memory.

use lastgasp_snapshot::{Maps, Memory, PAGE_SIZE, Segments};
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

const PAGE: usize = PAGE_SIZE as usize;
/// Memory is fetched by the page but kept by the block: the rest of a heap page is mostly other objects.
const BLOCK: usize = 128;
/// A read of more than this is kept as it is, without going through pages.
const BULK: usize = 2 * PAGE;
const MAX_BYTES: usize = 192 << 20;
/// An ELF header counts segments in 16 bits.
const MAX_SEGMENTS: usize = 65_000;

struct Page {
    /// Where the readable part starts in the page. A stream's memory does not come in whole pages.
    start: usize,
    bytes: Vec<u8>,
    /// A bit for each block.
    kept: u32,
}

pub struct Recorder<'a> {
    source: &'a dyn Memory,
    maps: &'a Maps,
    pages: RefCell<BTreeMap<u64, Page>>,
    bulk: RefCell<Vec<(u64, Cow<'static, [u8]>)>>,
    fetched: Cell<usize>,
}

impl<'a> Recorder<'a> {
    pub fn new(source: &'a dyn Memory, maps: &'a Maps) -> Self {
        Self { source, maps, pages: RefCell::default(), bulk: RefCell::default(), fetched: Cell::new(0) }
    }

    /// How many bytes have been taken from the process, which is what holds it.
    pub fn fetched(&self) -> usize {
        self.fetched.get()
    }

    pub fn is_full(&self) -> bool {
        self.fetched() >= MAX_BYTES
    }

    /// Keeps up to `length` bytes, and returns them.
    pub fn keep(&self, address: u64, length: u64) -> Vec<u8> {
        self.some_bytes(address, (length as usize).min(MAX_BYTES.saturating_sub(self.fetched())))
    }

    /// Keeps `bytes` as if the process had them at `address`.
    pub fn keep_instead(&self, address: u64, bytes: &[u8]) {
        let readable = self.keep(address, bytes.len().min(BULK) as u64).len();
        let mut pages = self.pages.borrow_mut();
        for (address, &byte) in (address..).zip(&bytes[..readable]) {
            if let Some(page) = pages.get_mut(&(address - address % PAGE_SIZE)) {
                page.bytes[address as usize % PAGE - page.start] = byte;
            }
        }
    }

    fn fetch(&self, address: u64, buffer: &mut [u8]) -> usize {
        let length = if self.is_full() { 0 } else { self.peek(address, buffer) };
        self.fetched.set(self.fetched() + length.max(1).next_multiple_of(PAGE));
        length
    }

    fn read_in_page(&self, address: u64, buffer: &mut [u8]) -> usize {
        let (base, offset) = (address - address % PAGE_SIZE, address as usize % PAGE);
        let load = |start: usize| {
            let mut bytes = vec![0; PAGE - start];
            let length = self.fetch(base + start as u64, &mut bytes);
            bytes.truncate(length);
            Page { start, bytes, kept: 0 }
        };
        if self.is_full() || self.maps.at(address).is_none() {
            return 0;
        }
        let mut pages = self.pages.borrow_mut();
        let page = pages
            .entry(base)
            .or_insert_with(|| Some(load(0)).filter(|page| page.bytes.len() > offset).unwrap_or_else(|| load(offset)));
        let available = offset.checked_sub(page.start).and_then(|skip| page.bytes.get(skip..)).unwrap_or_default();
        let length = available.len().min(buffer.len());
        buffer[..length].copy_from_slice(&available[..length]);
        if length > 0 {
            page.kept |= (offset / BLOCK..=(offset + length - 1) / BLOCK).fold(0, |mask, block| mask | 1 << block);
        }
        length
    }

    pub fn into_segments(self) -> Segments<'static> {
        let (pages, mut pieces) = (self.pages.into_inner(), self.bulk.into_inner());
        let runs = |page: &Page| (page.kept & !(page.kept << 1)).count_ones() as usize;
        let whole_pages = pieces.len() + pages.values().map(runs).sum::<usize>() > MAX_SEGMENTS;
        let bulk_count = pieces.len();
        for (base, page) in pages.iter().filter(|(_, page)| page.kept != 0) {
            for block in (0..PAGE / BLOCK).filter(|block| whole_pages || page.kept & 1 << block != 0) {
                let [start, end] =
                    [block, block + 1].map(|edge| (edge * BLOCK).saturating_sub(page.start).min(page.bytes.len()));
                let (address, bytes) = (base + (page.start + start) as u64, &page.bytes[start..end]);
                match pieces[bulk_count..].last_mut() {
                    Some((last, kept)) if *last + kept.len() as u64 == address => {
                        kept.to_mut().extend_from_slice(bytes)
                    }
                    _ => pieces.push((address, bytes.to_vec().into())),
                }
            }
        }
        Segments::new(pieces)
    }
}

impl Memory for Recorder<'_> {
    fn read_some(&self, address: u64, buffer: &mut [u8]) -> usize {
        if buffer.len() > BULK {
            let length = self.fetch(address, buffer);
            self.bulk.borrow_mut().extend((length > 0).then(|| (address, buffer[..length].to_vec().into())));
            return length;
        }
        let mut filled = 0;
        while filled < buffer.len()
            && let Some(next) = address.checked_add(filled as u64)
        {
            match self.read_in_page(next, &mut buffer[filled..]) {
                0 => break,
                length => filled += length,
            }
        }
        filled
    }

    /// Stops before a mapping that the process itself could not read, or that is a device's.
    fn peek(&self, address: u64, buffer: &mut [u8]) -> usize {
        let (wanted, mut end) = (address.saturating_add(buffer.len() as u64), address);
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
        match end.min(wanted) - address {
            0 => 0,
            length => self.source.read_some(address, &mut buffer[..length as usize]),
        }
    }
}
