//! Reading one leaf column of one row group, page by page.

use std::collections::VecDeque;
use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, NullBuffer};
use bytes::{Buf, Bytes};
use towada_ir::limits;

use super::fetch::{Fetcher, Stream};
use super::values::{Gathered, Lane, Values, lane_bytes};
use crate::columnar::BATCH_ROWS;
use crate::parquet::bits::{Hybrid, padded, width_of};
use crate::parquet::metadata::{Encoding, PageHeader, PageKind, checksum};
use crate::parquet::schema::{Leaf, Physical};
use crate::parquet::thrift::{Input, write_varint};
use crate::parquet::{Flaw, Result, codec, ensure};

pub(super) struct ColumnReader {
    stream: Stream,
    codec: i64,
    dictionary: Option<Values>,
    page: Page,
    /// The next row of the group.
    row: u64,
    /// If the stream leaves pages out, the rows of each stretch of pages that it has.
    stretches: VecDeque<Range<u64>>,
    /// The levels of the last batch. Without repetition, no definitions means that nothing is null.
    pub repetitions: Vec<u32>,
    pub definitions: Vec<u32>,
}

#[derive(Default)]
struct Page {
    /// The levels that are yet to be taken.
    left: usize,
    repetitions: Hybrid,
    /// Repetition levels that were decoded to find the end of a row, and how many of them have been taken.
    ahead: Vec<u32>,
    ahead_taken: usize,
    definitions: Hybrid,
    values: Values,
    /// The values are a dictionary if there are indices.
    indices: Option<Hybrid>,
    values_taken: usize,
}

const TOO_FEW_ROWS: Flaw = Flaw::Corrupt("it has fewer rows than its row group");

impl ColumnReader {
    pub(super) fn new(stream: Stream, codec: i64, stretches: Vec<Range<u64>>) -> Self {
        let (page, repetitions, definitions) = Default::default();
        let row = stretches.first().map_or(0, |rows| rows.start);
        Self { stream, codec, dictionary: None, page, row, stretches: stretches.into(), repetitions, definitions }
    }

    /// The leaf's values in these rows, which follow those of the last call.
    pub(super) fn read(&mut self, leaf: &Leaf, rows: Range<u64>, fetcher: &mut Fetcher) -> Result<ArrayRef> {
        while let Some(passed) = self.stretches.pop_front_if(|stretch| stretch.end <= rows.start) {
            self.pass_to(passed.end, leaf, fetcher)?;
            self.row = self.stretches.front().ok_or(TOO_FEW_ROWS)?.start;
        }
        self.pass_to(rows.start, leaf, fetcher)?;
        self.next_rows(leaf, (rows.end - rows.start) as usize, fetcher)
    }

    fn pass_to(&mut self, row: u64, leaf: &Leaf, fetcher: &mut Fetcher) -> Result<()> {
        while self.row < row {
            self.next_rows(leaf, BATCH_ROWS.min((row - self.row) as usize), fetcher)?;
        }
        Ok(())
    }

    fn next_rows(&mut self, leaf: &Leaf, rows: usize, fetcher: &mut Fetcher) -> Result<ArrayRef> {
        self.row += rows as u64;
        self.repetitions.clear();
        self.definitions.clear();
        match lane_bytes(leaf) {
            4 => self.gather::<u32>(leaf, rows, fetcher),
            8 => self.gather::<u64>(leaf, rows, fetcher),
            _ => self.gather::<u128>(leaf, rows, fetcher),
        }
    }

    fn gather<T: Lane>(&mut self, leaf: &Leaf, rows: usize, fetcher: &mut Fetcher) -> Result<ArrayRef> {
        let (place, mut gathered) = (leaf.place, Gathered::<T>::new());
        let (mut rows_left, mut levels) = (rows, 0);
        // A repeated column's last row may go on in the next page.
        while rows_left > 0 || place.repetition > 0 {
            if self.page.left == 0 && !self.next_page(leaf, fetcher)? {
                break;
            }
            let page = &mut self.page;
            let count = match place.repetition {
                0 => page.left.min(rows_left),
                _ => page.take_repetitions(&mut rows_left, &mut self.repetitions)?,
            };
            if count == 0 {
                break;
            }
            let may_omit = place.repetition == 0 && self.definitions.is_empty();
            let present =
                if place.defined_from == 0 || (may_omit && page.definitions.pass_run(place.defined_from, count)?) {
                    count
                } else {
                    self.definitions.resize(levels, place.defined_from);
                    page.definitions.append(count, &mut self.definitions)?;
                    self.definitions[levels..].iter().filter(|&&level| level == place.defined_from).count()
                };
            match &mut page.indices {
                _ if present == 0 => {}
                Some(indices) => gathered.look_up(&page.values, indices, present)?,
                None => gathered.copy(&page.values, page.values_taken, present)?,
            }
            (page.left, page.values_taken, levels) = (page.left - count, page.values_taken + present, levels + count);
            rows_left -= if place.repetition == 0 { count } else { 0 };
            if levels > limits::VALUE_ITEMS.max {
                return Err(Flaw::refused(limits::VALUE_ITEMS.exceeded("its lists are too long")));
            }
        }
        if rows_left > 0 {
            return Err(TOO_FEW_ROWS);
        }
        let levels = &self.definitions;
        let valid = match place.repetition {
            0 => BooleanBuffer::collect_bool(levels.len(), |slot| levels[slot] == place.defined_from),
            _ => levels
                .iter()
                .filter(|&&level| level >= place.exists_from)
                .map(|&level| level == place.defined_from)
                .collect(),
        };
        gathered.finish(leaf, Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0))
    }

    fn next_header(&mut self, fetcher: &mut Fetcher) -> Result<Option<PageHeader>> {
        // A header's size is known only once it is read, and statistics can make it long.
        let mut wanted = 1;
        loop {
            let bytes = self.stream.peek(wanted, fetcher)?;
            let mut input = Input::new(bytes);
            match PageHeader::read(&mut input) {
                _ if bytes.is_empty() => return Ok(None),
                Ok(header) => {
                    let length = bytes.len() - input.rest.len();
                    return self.stream.take(length, fetcher).map(|_| Some(header));
                }
                Err(flaw) if bytes.len() < wanted || bytes.len() > 16 << 20 || !matches!(flaw, Flaw::EndsEarly) => {
                    return Err(flaw);
                }
                Err(_) => wanted = 2 * bytes.len() + 64,
            }
        }
    }

    /// Moves to the next data page that has values, if there is one.
    fn next_page(&mut self, leaf: &Leaf, fetcher: &mut Fetcher) -> Result<bool> {
        self.page = Page::default();
        while let Some(header) = self.next_header(fetcher)? {
            let stored = self.stream.take(header.bytes, fetcher)?;
            ensure(header.checksum.is_none_or(|sum| sum == checksum(&stored)), "a page fails its checksum")?;
            match header.kind {
                PageKind::Dictionary => {
                    let bytes = codec::unpack(self.codec, stored, header.unpacked_bytes)?;
                    self.dictionary = Some(Values::decode(leaf, Encoding::PLAIN, bytes, header.values)?);
                }
                PageKind::Data | PageKind::DataV2 if header.values > 0 => {
                    self.page = self.data_page(leaf, &header, stored)?;
                    return Ok(true);
                }
                _ => {}
            }
        }
        Ok(false)
    }

    fn data_page(&self, leaf: &Leaf, header: &PageHeader, mut bytes: Bytes) -> Result<Page> {
        if header.kind == PageKind::Data {
            bytes = codec::unpack(self.codec, bytes, header.unpacked_bytes)?;
        }
        let mut levels = |which: usize, greatest: u32| {
            let width = width_of(greatest.into());
            let encoded = match (header.kind, header.level_encodings[which]) {
                (PageKind::DataV2, _) => split(&mut bytes, header.level_bytes[which])?,
                _ if width == 0 => Bytes::new(),
                (_, Encoding::BIT_PACKED) => {
                    as_hybrid(&split(&mut bytes, header.values.saturating_mul(width).div_ceil(8))?, width)
                }
                _ => split_counted(&mut bytes)?,
            };
            Hybrid::new(encoded, width)
        };
        let (repetitions, definitions) = (levels(0, leaf.place.repetition)?, levels(1, leaf.place.defined_from)?);
        if header.kind == PageKind::DataV2 && !header.is_uncompressed {
            let size = header.unpacked_bytes.checked_sub(header.level_bytes.iter().sum()).ok_or(Flaw::EndsEarly)?;
            bytes = codec::unpack(self.codec, bytes, size)?;
        }
        let (values, indices) = match header.encoding {
            _ if bytes.is_empty() => (Values::default(), None),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let (dictionary, width) = (self.dictionary.clone(), bytes.get_u8());
                (dictionary.ok_or(Flaw::Corrupt("a dictionary is missing"))?, Some(Hybrid::new(bytes, width.into())?))
            }
            Encoding::RLE if leaf.physical == Physical::Bool => {
                (Values::booleans(), Some(Hybrid::new(split_counted(&mut bytes)?, 1)?))
            }
            encoding => (Values::decode(leaf, encoding, bytes, header.values)?, None),
        };
        Ok(Page { left: header.values, repetitions, definitions, values, indices, ..Page::default() })
    }
}

impl Page {
    /// Takes some levels, and stops before the start of a row more than `rows_left`.
    fn take_repetitions(&mut self, rows_left: &mut usize, out: &mut Vec<u32>) -> Result<usize> {
        if self.ahead_taken == self.ahead.len() {
            (self.ahead_taken, _) = (0, self.ahead.clear());
            self.repetitions.append(self.left.min(BATCH_ROWS), &mut self.ahead)?;
        }
        let ahead = &self.ahead[self.ahead_taken..];
        let fits = |&&level: &&u32| rows_left.checked_sub((level == 0).into()).map(|left| *rows_left = left).is_some();
        let count = ahead.iter().take_while(fits).count();
        out.extend_from_slice(&ahead[..count]);
        self.ahead_taken += count;
        ensure(out.first().is_none_or(|&level| level == 0), "a row starts inside a list")?;
        Ok(count)
    }
}

fn split(bytes: &mut Bytes, count: usize) -> Result<Bytes> {
    if count <= bytes.len() { Ok(bytes.split_to(count)) } else { Err(Flaw::EndsEarly) }
}

/// The bytes that follow their count.
fn split_counted(bytes: &mut Bytes) -> Result<Bytes> {
    let count = u32::from_le_bytes(padded(&split(bytes, 4)?));
    split(bytes, count as usize)
}

/// The first writers packed levels from the top bit down.
fn as_hybrid(packed: &[u8], width: usize) -> Bytes {
    let bit = |at: usize| packed[at / 8] >> (7 - at % 8) & 1;
    let level = |index: usize| (0..width).fold(0u16, |high, at| high << 1 | u16::from(bit(index * width + at)));
    let (levels, mut hybrid): (Vec<u16>, _) = ((0..8 * packed.len() / width).map(level).collect(), Vec::new());
    write_varint((levels.len().div_ceil(8) as u64) << 1 | 1, &mut hybrid);
    crate::parquet::bits::pack(&levels, width, &mut hybrid);
    hybrid.into()
}
