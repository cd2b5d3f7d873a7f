//! The blocks of memory that have been fetched from a process, and which of them are to be kept.

use foldhash::HashMap;
use lastgasp_snapshot::cpu::MIN_PAGE_SIZE;
use std::borrow::Cow;

/// Memory is fetched in pieces of this size, which never span two of the process's pages.
pub const PAGE: usize = MIN_PAGE_SIZE as usize;
/// Memory is kept by the block: the rest of a heap page is mostly other objects.
pub const BLOCK: usize = 128;
const LEAST_FETCH: usize = 512;
/// The blocks are held in chunks of this size, because one growing buffer would be copied again and again.
const CHUNK: usize = 64 << 10;

#[derive(Default)]
pub struct Blocks {
    /// Indexes into `pages`, by address.
    numbers: HashMap<u64, usize>,
    pages: Vec<Page>,
    chunks: Vec<Vec<u8>>,
    kept_pages: usize,
}

/// Each mask has a bit for each block.
#[derive(Default)]
struct Page {
    address: u64,
    /// Where each present block is, as if all chunks were full and in a row.
    places: [u32; PAGE / BLOCK],
    present: u32,
    kept: u32,
    /// Whether another fetch is pointless, because the whole page has been asked for or a read has failed.
    is_exhausted: bool,
}

impl Blocks {
    /// How many pages have a block that is kept.
    pub fn kept_pages(&self) -> usize {
        self.kept_pages
    }

    /// Keeps the block at `address` if it is here, and returns the rest of it.
    pub fn keep(&mut self, address: u64) -> Option<&[u8]> {
        let (page, block) = (&mut self.pages[*self.numbers.get(&page_of(address))?], block_of(address));
        (page.present & 1 << block != 0).then_some(())?;
        self.kept_pages += usize::from(page.kept == 0);
        page.kept |= 1 << block;
        let place = page.places[block] as usize;
        Some(&self.chunks[place / CHUNK][place % CHUNK..][address as usize % BLOCK..BLOCK])
    }

    /// Fetches `length` bytes and a few more. Without a length, or if the page has been read from before, it fetches the
    /// whole page. `read` fills its buffer from an address, and says how far it got.
    pub fn fetch(&mut self, address: u64, length: Option<usize>, read: impl FnOnce(u64, &mut [u8]) -> usize) {
        let number = *self.numbers.entry(page_of(address)).or_insert_with(|| {
            self.pages.push(Page { address: page_of(address), ..Page::default() });
            self.pages.len() - 1
        });
        let (page, offset) = (&mut self.pages[number], address as usize % PAGE);
        if page.is_exhausted {
            return;
        }
        let part = length.filter(|_| page.present == 0);
        let blocks = part.map_or(0..PAGE / BLOCK, |length| {
            offset / BLOCK..(offset + length.max(LEAST_FETCH)).min(PAGE).div_ceil(BLOCK)
        });

        if self.chunks.last().is_none_or(|chunk| chunk.len() + PAGE > CHUNK) {
            self.chunks.push(Vec::with_capacity(CHUNK));
        }
        let last = self.chunks.len() - 1;
        let (start, chunk) = (self.chunks[last].len(), &mut self.chunks[last]);
        chunk.resize(start + blocks.len() * BLOCK, 0);
        let count = read(page.address + (blocks.start * BLOCK) as u64, &mut chunk[start..]) / BLOCK;
        chunk.truncate(start + count * BLOCK);
        page.is_exhausted = part.is_none() || count == 0;
        for (block, place) in blocks.take(count).zip((last * CHUNK + start..).step_by(BLOCK)) {
            // What has been read must read the same again.
            if page.present & 1 << block == 0 {
                page.places[block] = place as u32;
                page.present |= 1 << block;
            }
        }
    }

    /// The runs of kept blocks. If there would be more than `most`, each page gives all that was fetched of it,
    /// which is one run.
    pub fn into_runs(self, most: usize) -> Vec<(u64, Cow<'static, [u8]>)> {
        let mut pages: Vec<_> = self.pages.iter().filter(|page| page.kept != 0).collect();
        pages.sort_unstable_by_key(|page| page.address);
        let runs = |page: &&Page| (page.kept & !(page.kept << 1)).count_ones() as usize;
        let whole_pages = pages.iter().map(runs).sum::<usize>() > most;
        let mut kept = Vec::new();
        for page in pages {
            let mut left = if whole_pages { page.present } else { page.kept };
            while let Some(&place) = page.places.get(left.trailing_zeros() as usize) {
                kept.push((page.address + u64::from(left.trailing_zeros()) * BLOCK as u64, place as usize));
                left &= left - 1;
            }
        }
        let join = |run: &[(u64, usize)]| {
            let mut bytes = Vec::with_capacity(run.len() * BLOCK);
            run.iter().for_each(|(_, place)| bytes.extend(&self.chunks[place / CHUNK][place % CHUNK..][..BLOCK]));
            (run[0].0, bytes.into())
        };
        kept.chunk_by(|one, next| next.0 - one.0 == BLOCK as u64).map(join).collect()
    }
}

fn page_of(address: u64) -> u64 {
    address - address % MIN_PAGE_SIZE
}

fn block_of(address: u64) -> usize {
    address as usize % PAGE / BLOCK
}
