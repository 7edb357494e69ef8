//! The structs of `parquet.thrift` that describe row groups and pages. The numbers are its field ids.

use std::ops::Range;

use towada_ir::{Diagnostic, limits};

use super::schema::Leaf;
use super::thrift::{self, Input, Output, write_binary, write_struct, write_zigzag};
use super::{Flaw, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Encoding(pub u8);

impl Encoding {
    pub(super) const PLAIN: Self = Self(0);
    pub(super) const PLAIN_DICTIONARY: Self = Self(2);
    pub(super) const RLE: Self = Self(3);
    pub(super) const BIT_PACKED: Self = Self(4);
    pub(super) const DELTA_BINARY_PACKED: Self = Self(5);
    pub(super) const DELTA_LENGTH_BYTE_ARRAY: Self = Self(6);
    pub(super) const DELTA_BYTE_ARRAY: Self = Self(7);
    pub(super) const RLE_DICTIONARY: Self = Self(8);
    pub(super) const BYTE_STREAM_SPLIT: Self = Self(9);

    fn read(input: &mut Input) -> Result<Self> {
        Ok(Self(input.size()?.min(255) as u8))
    }

    pub(super) fn name(self) -> String {
        let name = match self {
            Self::PLAIN => "plain",
            Self::PLAIN_DICTIONARY | Self::RLE_DICTIONARY => "dictionary",
            Self::RLE => "run-length",
            Self::BIT_PACKED => "bit-packed",
            Self::DELTA_BINARY_PACKED => "delta",
            Self::DELTA_LENGTH_BYTE_ARRAY => "delta lengths",
            Self::DELTA_BYTE_ARRAY => "shared prefixes",
            Self::BYTE_STREAM_SPLIT => "byte streams",
            Self(other) => return format!("number {other}"),
        };
        name.to_owned()
    }
}

#[derive(Default)]
pub(super) struct Group {
    pub rows: u64,
    pub chunks: Vec<Chunk>,
}

/// One leaf column of one row group.
#[derive(Clone, Default)]
pub(super) struct Chunk {
    pub codec: i64,
    pub encodings: Vec<Encoding>,
    /// The number of levels, which counts nulls and empty lists.
    pub values: u64,
    pub bytes: u64,
    pub unpacked_bytes: u64,
    pub dictionary_offset: Option<u64>,
    pub data_offset: u64,
    pub statistics: Statistics,
    /// Offsets and lengths. Old writers give no length for a bloom filter.
    pub bloom_filter: Option<(u64, u64)>,
    pub column_index: Option<(u64, u64)>,
    pub offset_index: Option<(u64, u64)>,
}

/// Bounds are plain values, with no length before a string.
#[derive(Clone, Default)]
pub(super) struct Statistics {
    pub bounds: Option<(Vec<u8>, Vec<u8>)>,
    /// The bounds are from the first versions of the format, which compared everything as signed.
    pub is_legacy: bool,
    /// The bounds are shorter than the values that they come from.
    pub is_cut: bool,
    pub nulls: Option<u64>,
}

impl Group {
    /// Chunks that `wanted` turns down are left as defaults.
    pub(super) fn read(input: &mut Input, wanted: &dyn Fn(usize) -> bool) -> Result<Self> {
        let mut group = Self::default();
        input.fields(|input, id| match id {
            1 => input.items(|input| {
                let chunk = if wanted(group.chunks.len()) {
                    Chunk::read(input)
                } else {
                    input.skip().map(|()| Chunk::default())
                };
                chunk.map(|chunk| group.chunks.push(chunk))
            }),
            3 => input.size().map(|rows| group.rows = rows),
            _ => input.skip(),
        })?;
        Ok(group)
    }

    pub(super) fn write(&self, leaves: &[Leaf], out: &mut Output) {
        let chunks: Vec<_> = self.chunks.iter().zip(leaves).collect();
        out.list(1, thrift::STRUCT, &chunks, |(chunk, leaf), out| write_struct(out, |out| chunk.write(leaf, out)));
        out.i64(2, self.chunks.iter().map(|chunk| chunk.unpacked_bytes).sum());
        out.i64(3, self.rows);
        out.i64(5, self.chunks.first().map_or(0, |chunk| chunk.range().start));
        out.i64(6, self.chunks.iter().map(|chunk| chunk.bytes).sum());
    }
}

impl Chunk {
    /// Some writers give zero for an offset that does not apply.
    pub(super) fn range(&self) -> Range<u64> {
        let start = match self.dictionary_offset {
            Some(offset) if offset > 0 && (offset < self.data_offset || self.data_offset == 0) => offset,
            _ => self.data_offset,
        };
        start..start + self.bytes
    }

    fn read(input: &mut Input) -> Result<Self> {
        let mut chunk = Self::default();
        let refuse = |feature| Err(Flaw::refused(Diagnostic::unsupported(feature)));
        input.fields(|input, id| {
            match id {
                1 if input.binary()?.is_empty() => {}
                1 => return refuse("Parquet columns that lie in another file"),
                3 => input.fields(|input, id| chunk.read_field(input, id))?,
                4 => chunk.offset_index.get_or_insert_default().0 = input.size()?,
                5 => chunk.offset_index.get_or_insert_default().1 = input.size()?,
                6 => chunk.column_index.get_or_insert_default().0 = input.size()?,
                7 => chunk.column_index.get_or_insert_default().1 = input.size()?,
                8 | 9 => return refuse("encrypted Parquet"),
                _ => input.skip()?,
            }
            Ok(())
        })?;
        Ok(chunk)
    }

    fn read_field(&mut self, input: &mut Input, id: i64) -> Result<()> {
        match id {
            2 => self.encodings = input.list(Encoding::read)?,
            4 => self.codec = input.int()?,
            5 => self.values = input.size()?,
            6 => self.unpacked_bytes = input.size()?,
            7 => self.bytes = input.size()?,
            9 => self.data_offset = input.size()?,
            11 => self.dictionary_offset = input.int()?.try_into().ok(),
            12 => self.statistics = Statistics::read(input)?,
            14 => self.bloom_filter.get_or_insert_default().0 = input.size()?,
            // Some writers had another use for this id.
            15 => match input.size() {
                Ok(length) => self.bloom_filter.get_or_insert_default().1 = length,
                Err(_) => input.skip()?,
            },
            _ => input.skip()?,
        }
        Ok(())
    }

    fn write(&self, leaf: &Leaf, out: &mut Output) {
        let extent = |out: &mut Output, id, extent: Option<(u64, u64)>| {
            if let Some((offset, length)) = extent {
                out.i64(id, offset);
                out.i32(id + 1, length as i32);
            }
        };
        out.i64(2, 0);
        out.nested(3, |out| {
            out.i32(1, leaf.physical as i32);
            out.list(2, thrift::I32, &self.encodings, |encoding, out| write_zigzag(encoding.0.into(), out));
            out.list(3, thrift::BINARY, &leaf.path, |name, out| write_binary(name.as_bytes(), out));
            out.i32(4, self.codec as i32);
            out.i64(5, self.values);
            out.i64(6, self.unpacked_bytes);
            out.i64(7, self.bytes);
            out.i64(9, self.data_offset);
            self.dictionary_offset.inspect(|&offset| out.i64(11, offset));
            out.nested(12, |out| self.statistics.write(out));
            extent(out, 14, self.bloom_filter);
        });
        extent(out, 4, self.offset_index);
        extent(out, 6, self.column_index);
    }
}

impl Statistics {
    fn read(input: &mut Input) -> Result<Self> {
        let (mut statistics, mut values) = (Self::default(), [None; 7]);
        input.fields(|input, id| {
            match id {
                1 | 2 | 5 | 6 => values[id as usize] = Some(input.binary()?),
                3 => statistics.nulls = input.int()?.try_into().ok(),
                7 | 8 => statistics.is_cut |= !input.bool()?,
                _ => input.skip()?,
            }
            Ok(())
        })?;
        let (current, legacy) = (values[6].zip(values[5]), values[2].zip(values[1]));
        statistics.is_legacy = current.is_none();
        statistics.bounds = current.or(legacy).map(|(least, greatest)| (least.to_vec(), greatest.to_vec()));
        Ok(statistics)
    }

    fn write(&self, out: &mut Output) {
        self.nulls.inspect(|&nulls| out.i64(3, nulls));
        if let Some((least, greatest)) = &self.bounds {
            out.binary(5, greatest);
            out.binary(6, least);
            out.bool(7, !self.is_cut);
            out.bool(8, !self.is_cut);
        }
    }
}

/// An entry of the offset index.
#[derive(Clone, Copy, Default)]
pub(super) struct PageLocation {
    pub offset: u64,
    pub bytes: u64,
    pub first_row: u64,
}

pub(super) fn read_offset_index(bytes: &[u8]) -> Result<Vec<PageLocation>> {
    let location = |input: &mut Input| {
        let mut page = PageLocation::default();
        input.fields(|input, id| match id {
            1 => input.size().map(|offset| page.offset = offset),
            2 => input.size().map(|bytes| page.bytes = bytes),
            3 => input.size().map(|row| page.first_row = row),
            _ => input.skip(),
        })?;
        Ok(page)
    };
    let mut pages = Vec::new();
    Input::new(bytes)
        .fields(|input, id| if id == 1 { input.list(location).map(|all| pages = all) } else { input.skip() })?;
    Ok(pages)
}

pub(super) fn write_offset_index(pages: &[PageLocation], out: &mut Vec<u8>) {
    write_struct(out, |out| {
        out.list(1, thrift::STRUCT, pages, |page, out| {
            write_struct(out, |out| {
                out.i64(1, page.offset);
                out.i32(2, page.bytes as i32);
                out.i64(3, page.first_row);
            });
        });
    });
}

/// The statistics of each page.
pub(super) fn read_column_index(bytes: &[u8]) -> Result<Vec<Statistics>> {
    let (mut is_null, mut least, mut greatest, mut nulls) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    Input::new(bytes).fields(|input, id| match id {
        1 => input.list(Input::bool).map(|all| is_null = all),
        2 => input.list(Input::binary).map(|all| least = all),
        3 => input.list(Input::binary).map(|all| greatest = all),
        5 => input.list(Input::int).map(|all| nulls = all),
        _ => input.skip(),
    })?;
    let page = |(page, &is_null): (usize, &bool)| Statistics {
        bounds: least.get(page).zip(greatest.get(page)).filter(|_| !is_null).map(|(a, b)| (a.to_vec(), b.to_vec())),
        nulls: nulls.get(page).and_then(|&nulls| nulls.try_into().ok()),
        ..Statistics::default()
    };
    Ok(is_null.iter().enumerate().map(page).collect())
}

/// A page without bounds must hold only nulls.
pub(super) fn write_column_index(pages: &[Statistics], out: &mut Vec<u8>) {
    const UNORDERED: i32 = 0;
    let none = Default::default();
    write_struct(out, |out| {
        out.list(1, thrift::BOOL_ITEM, pages, |page, out| out.push(if page.bounds.is_none() { 1 } else { 2 }));
        out.list(2, thrift::BINARY, pages, |page, out| write_binary(&page.bounds.as_ref().unwrap_or(&none).0, out));
        out.list(3, thrift::BINARY, pages, |page, out| write_binary(&page.bounds.as_ref().unwrap_or(&none).1, out));
        out.i32(4, UNORDERED);
        out.list(5, thrift::I64, pages, |page, out| write_zigzag(page.nulls.unwrap_or(0) as i64, out));
    });
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum PageKind {
    Data,
    Dictionary,
    /// The second version, whose levels are outside the compression.
    DataV2,
    #[default]
    Other,
}

#[derive(Default)]
pub(super) struct PageHeader {
    pub kind: PageKind,
    pub bytes: usize,
    pub unpacked_bytes: usize,
    pub checksum: Option<u32>,
    pub values: usize,
    pub encoding: Encoding,
    /// Of repetition and then definition levels: the first version gives encodings, and the second sizes.
    pub level_encodings: [Encoding; 2],
    pub level_bytes: [usize; 2],
    pub is_uncompressed: bool,
}

impl PageHeader {
    pub(super) fn read(input: &mut Input) -> Result<Self> {
        let mut page = Self::default();
        let size = |input: &mut Input| match input.size()? as usize {
            size if size > limits::DECOMPRESSION.max => {
                Err(Flaw::refused(limits::DECOMPRESSION.exceeded("a page is too large")))
            }
            size => Ok(size),
        };
        input.fields(|input, id| {
            match id {
                2 => page.unpacked_bytes = size(input)?,
                3 => page.bytes = size(input)?,
                4 => page.checksum = Some(input.int()? as u32),
                5 | 7 | 8 => {
                    page.kind =
                        [PageKind::Data, PageKind::Other, PageKind::Dictionary, PageKind::DataV2][id as usize - 5];
                    input.fields(|input, id| page.read_field(input, id))?;
                }
                _ => input.skip()?,
            }
            Ok(())
        })?;
        Ok(page)
    }

    fn read_field(&mut self, input: &mut Input, id: i64) -> Result<()> {
        match (self.kind, id) {
            (_, 1) => self.values = input.size()? as usize,
            (PageKind::Data | PageKind::Dictionary, 2) | (PageKind::DataV2, 4) => {
                self.encoding = Encoding::read(input)?
            }
            (PageKind::Data, 3 | 4) => self.level_encodings[4 - id as usize] = Encoding::read(input)?,
            (PageKind::DataV2, 5 | 6) => self.level_bytes[6 - id as usize] = input.size()? as usize,
            (PageKind::DataV2, 7) => self.is_uncompressed = !input.bool()?,
            _ => input.skip()?,
        }
        Ok(())
    }

    /// A dictionary page, or a data page of the first version, which every reader takes.
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        let is_data = self.kind == PageKind::Data;
        write_struct(out, |out| {
            out.i32(1, if is_data { 0 } else { 2 });
            out.i32(2, self.unpacked_bytes as i32);
            out.i32(3, self.bytes as i32);
            self.checksum.inspect(|&checksum| out.i32(4, checksum as i32));
            out.nested(if is_data { 5 } else { 7 }, |out| {
                out.i32(1, self.values as i32);
                out.i32(2, self.encoding.0.into());
                if is_data {
                    out.i32(3, Encoding::RLE.0.into());
                    out.i32(4, Encoding::RLE.0.into());
                }
            });
        });
    }
}

pub(super) fn checksum(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}
