//! One leaf column of the row group under way, and the pages that it becomes.

use std::io;
use std::ops::Range;

use ::parquet::bloom_filter::Sbbf;
use arrow_array::{Array, ArrayRef};
use towada_ir::{Codec, ColumnOptions};

use super::levels::Level;
use super::numbers::Numbers;
use super::strings::Strings;
use crate::InstructionSet;
use crate::columnar::{cut_greatest, cut_least};
use crate::parquet::bits::{width_of, write_hybrid, write_run};
use crate::parquet::codec;
use crate::parquet::metadata::{
    Chunk, Encoding, PageHeader, PageKind, PageLocation, Statistics, checksum, write_column_index,
};
use crate::parquet::schema::{Leaf, Physical};

/// A page ends only at a multiple of this many rows, unless its values are large. So does a reader's batch.
pub(super) const STEP_ROWS: usize = crate::columnar::BATCH_ROWS;
/// Smaller pages skip more finely, and larger ones compress better.
const PAGE_ROWS: usize = 4 * STEP_ROWS;
const PAGE_BYTES: usize = 2 << 20;
const BLOOM_FALSE_POSITIVES: f64 = 0.01;

/// The least and greatest of some values, in plain form.
pub(super) type Extremes = Option<(Vec<u8>, Vec<u8>)>;

/// The values of a chunk that are not null, which are numbered from zero.
pub(super) trait Store: Send {
    /// Adds an array's values, and gives their size in plain form.
    fn push(&mut self, array: &ArrayRef) -> usize;
    fn held_bytes(&self) -> usize;
    /// Settles the encoding, once all the values are there.
    fn choose(&mut self) -> Encoding;
    /// Appends the dictionary that was chosen, and gives the number of its entries.
    fn write_dictionary(&self, out: &mut Vec<u8>) -> usize;
    /// Appends these values, and gives their extremes, unless one is NaN.
    fn write_page(&mut self, values: Range<usize>, set: InstructionSet, out: &mut Vec<u8>) -> Extremes;
    /// The extremes of all the pages that were written.
    fn extremes(&self) -> Extremes;
    /// Visits every distinct value, in plain form, at least once.
    fn for_each(&self, visit: &mut dyn FnMut(&[u8]));
    fn clear(&mut self);
}

pub(super) struct ChunkBuilder {
    leaf: Leaf,
    codec: Codec,
    has_bloom_filter: bool,
    store: Box<dyn Store>,
    repetitions: Vec<u16>,
    /// Those of a flat column stop after its last null.
    definitions: Vec<u16>,
    pages: Vec<PageSize>,
    levels: usize,
}

#[derive(Clone, Copy, Default)]
struct PageSize {
    rows: usize,
    levels: usize,
    values: usize,
    bytes: usize,
}

pub(super) struct Scratch {
    page: Vec<u8>,
    packed: Vec<u8>,
    instructions: InstructionSet,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { page: Vec::new(), packed: Vec::new(), instructions: InstructionSet::available()[0] }
    }
}

/// A chunk's metadata, with offsets from its own start.
#[derive(Default)]
pub(super) struct WrittenChunk {
    pub chunk: Chunk,
    pub pages: Vec<PageLocation>,
    /// Encoded, or empty if some page has no bounds to give.
    pub column_index: Vec<u8>,
}

impl ChunkBuilder {
    pub(super) fn new(leaf: &Leaf, options: &ColumnOptions) -> Self {
        let store: Box<dyn Store> = match leaf.physical {
            Physical::Bytes => Box::<Strings>::default(),
            Physical::Bool | Physical::Int32 | Physical::Float => Box::new(Numbers::<i32>::new(leaf)),
            Physical::Fixed => Box::new(Numbers::<i128>::new(leaf)),
            _ => Box::new(Numbers::<i64>::new(leaf)),
        };
        let (repetitions, definitions, pages) = Default::default();
        let has_bloom_filter = options.bloom_filter && leaf.physical != Physical::Bool;
        Self {
            leaf: leaf.clone(),
            codec: options.codec,
            has_bloom_filter,
            store,
            repetitions,
            definitions,
            pages,
            levels: 0,
        }
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.store.held_bytes() + 2 * (self.repetitions.len() + self.definitions.len())
    }

    pub(super) fn push_flat(&mut self, array: &ArrayRef) {
        if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
            self.definitions.resize(self.levels, 1);
            self.definitions.extend(nulls.iter().map(u16::from));
        }
        self.push(array, array.len(), array.len());
    }

    pub(super) fn push_nested(&mut self, array: &ArrayRef, levels: &[Level], rows: usize) {
        self.repetitions.extend(levels.iter().map(|level| level.repetition));
        self.definitions.extend(levels.iter().map(|level| level.definition));
        self.push(array, levels.len(), rows);
    }

    fn push(&mut self, array: &ArrayRef, levels: usize, rows: usize) {
        if self.pages.last().is_none_or(|page| page.rows >= PAGE_ROWS || page.bytes >= PAGE_BYTES) {
            self.pages.push(PageSize::default());
        }
        let page = self.pages.last_mut().expect("a page is open");
        page.rows += rows;
        page.levels += levels;
        page.values += array.len() - array.null_count();
        page.bytes += self.store.push(array);
        self.levels += levels;
    }

    /// Appends the chunk, and starts the next.
    pub(super) fn write(&mut self, scratch: &mut Scratch, out: &mut Vec<u8>) -> io::Result<WrittenChunk> {
        let (start, encoding, place) = (out.len(), self.store.choose(), self.leaf.place);
        let mut chunk = Chunk { codec: codec::number_of(self.codec), values: self.levels as u64, ..Chunk::default() };
        chunk.encodings = if encoding == Encoding::RLE { vec![encoding] } else { vec![Encoding::RLE, encoding] };
        if encoding == Encoding::RLE_DICTIONARY {
            scratch.page.clear();
            let values = self.store.write_dictionary(&mut scratch.page);
            let header = PageHeader { kind: PageKind::Dictionary, values, ..PageHeader::default() };
            chunk.unpacked_bytes += write_page(header, self.codec, scratch, out)?;
            chunk.encodings.push(Encoding::PLAIN);
            chunk.dictionary_offset = Some(0);
        }
        chunk.data_offset = (out.len() - start) as u64;

        let (mut done, mut pages, mut statistics, mut has_index) = (PageSize::default(), Vec::new(), Vec::new(), true);
        for size in std::mem::take(&mut self.pages) {
            let (at, page, levels) = (out.len(), &mut scratch.page, done.levels..done.levels + size.levels);
            page.clear();
            if place.repetition > 0 {
                counted(page, |page| {
                    write_hybrid(&self.repetitions[levels.clone()], width_of(place.repetition.into()), page)
                });
            }
            let (defined, width) = (place.defined_from, width_of(place.defined_from.into()));
            if defined > 0 && size.values == size.levels {
                counted(page, |page| write_run(defined.into(), size.levels, width, page));
            } else if defined > 0 {
                self.definitions.resize(self.levels, defined as u16);
                counted(page, |page| write_hybrid(&self.definitions[levels], width, page));
            }
            let extremes = self.store.write_page(done.values..done.values + size.values, scratch.instructions, page);
            has_index &= extremes.is_some() || size.values == 0;
            statistics.push(self.statistics(extremes, size.levels - size.values));
            let header = PageHeader { kind: PageKind::Data, values: size.levels, encoding, ..PageHeader::default() };
            chunk.unpacked_bytes += write_page(header, self.codec, scratch, out)?;
            pages.push(PageLocation {
                offset: (at - start) as u64,
                bytes: (out.len() - at) as u64,
                first_row: done.rows as u64,
            });
            done = PageSize {
                rows: done.rows + size.rows,
                levels: done.levels + size.levels,
                values: done.values + size.values,
                bytes: 0,
            };
        }
        chunk.bytes = (out.len() - start) as u64;
        chunk.statistics = self.statistics(self.store.extremes(), done.levels - done.values);

        if self.has_bloom_filter {
            let mut count = 1;
            self.store.for_each(&mut |_| count += 1);
            let mut filter = Sbbf::new_with_ndv_fpp(count, BLOOM_FALSE_POSITIVES)?;
            self.store.for_each(&mut |value| filter.insert(value));
            filter.write(&mut *out)?;
            chunk.bloom_filter = Some((chunk.bytes, (out.len() - start) as u64 - chunk.bytes));
        }
        let mut column_index = Vec::new();
        if has_index {
            write_column_index(&statistics, &mut column_index);
        }
        self.store.clear();
        self.repetitions.clear();
        self.definitions.clear();
        self.levels = 0;
        Ok(WrittenChunk { chunk, pages, column_index })
    }

    fn statistics(&self, extremes: Extremes, nulls: usize) -> Statistics {
        let bounds = extremes.as_ref().map(|(least, greatest)| (cut_least(least).to_vec(), cut_greatest(greatest)));
        Statistics { is_cut: bounds != extremes, bounds, nulls: Some(nulls as u64), is_legacy: false }
    }
}

/// Appends some bytes after four that count them.
pub(super) fn counted(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len() + 4;
    out.resize(start, 0);
    write(out);
    let count = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&count.to_le_bytes());
}

/// Appends the indices of a dictionary with this many entries.
pub(super) fn write_indices(indices: &[u32], entries: usize, out: &mut Vec<u8>) {
    let width = index_width(entries);
    out.push(width as u8);
    write_hybrid(indices, width, out);
}

/// Not every reader takes a width of zero.
pub(super) fn index_width(entries: usize) -> usize {
    width_of(entries.max(2) as u64 - 1)
}

/// Appends the page in the scratch, and gives its size without compression.
fn write_page(header: PageHeader, codec: Codec, scratch: &mut Scratch, out: &mut Vec<u8>) -> io::Result<u64> {
    let (start, unpacked_bytes) = (out.len(), scratch.page.len());
    if unpacked_bytes > 3 << 29 {
        return Err(io::Error::other("a few rows hold more than the 1.5 GiB that fit a page"));
    }
    let stored = codec::pack(codec, &scratch.page, &mut scratch.packed)?;
    PageHeader { bytes: stored.len(), unpacked_bytes, checksum: Some(checksum(stored)), ..header }.write(out);
    let header_bytes = out.len() - start;
    out.extend_from_slice(stored);
    Ok((header_bytes + unpacked_bytes) as u64)
}
