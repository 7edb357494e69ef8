//! The parts of ORC's Protocol Buffers messages that towada uses.
//!
//! Statistics stay as bytes inside the messages that hold them, so that only those which a scan tests are decoded.
//! A `required` field is always written, and is zero when a file lacks it.

use bytes::Bytes;
use prost::{Enumeration, Message};

#[derive(Clone, Message)]
pub(super) struct PostScript {
    #[prost(uint64, required, tag = 1)]
    pub footer_length: u64,
    #[prost(int32, required, tag = 2)]
    pub compression: i32,
    #[prost(uint64, optional, tag = 3)]
    pub block_size: Option<u64>,
    #[prost(uint32, repeated, tag = 4)]
    pub version: Vec<u32>,
    #[prost(uint64, required, tag = 5)]
    pub metadata_length: u64,
    #[prost(uint32, required, tag = 6)]
    pub writer_version: u32,
    #[prost(string, optional, tag = 8000)]
    pub magic: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(super) enum Compression {
    None = 0,
    Zlib = 1,
    Snappy = 2,
    Lzo = 3,
    Lz4 = 4,
    Zstd = 5,
}

#[derive(Clone, Message)]
pub(super) struct Footer {
    #[prost(uint64, required, tag = 1)]
    pub header_length: u64,
    #[prost(uint64, required, tag = 2)]
    pub content_length: u64,
    #[prost(message, repeated, tag = 3)]
    pub stripes: Vec<Stripe>,
    #[prost(message, repeated, tag = 4)]
    pub types: Vec<Type>,
    #[prost(uint64, required, tag = 6)]
    pub rows: u64,
    #[prost(bytes = "bytes", repeated, tag = 7)]
    pub statistics: Vec<Bytes>,
    #[prost(uint32, required, tag = 8)]
    pub group_rows: u32,
    #[prost(uint32, required, tag = 9)]
    pub writer: u32,
    #[prost(bytes = "bytes", optional, tag = 10)]
    pub encryption: Option<Bytes>,
    #[prost(int32, required, tag = 11)]
    pub calendar: i32,
    #[prost(string, optional, tag = 12)]
    pub software_version: Option<String>,
}

/// Julian until October 1582.
pub(super) const HYBRID_CALENDAR: i32 = 1;
pub(super) const GREGORIAN_CALENDAR: i32 = 2;

#[derive(Clone, Copy, Message)]
pub(super) struct Stripe {
    #[prost(uint64, required, tag = 1)]
    pub offset: u64,
    #[prost(uint64, required, tag = 2)]
    pub index_length: u64,
    #[prost(uint64, required, tag = 3)]
    pub data_length: u64,
    #[prost(uint64, required, tag = 4)]
    pub footer_length: u64,
    #[prost(uint64, required, tag = 5)]
    pub rows: u64,
}

#[derive(Clone, Message)]
pub(super) struct Type {
    #[prost(enumeration = "TypeKind", required, tag = 1)]
    pub kind: i32,
    #[prost(uint32, repeated, tag = 2)]
    pub children: Vec<u32>,
    #[prost(string, repeated, tag = 3)]
    pub names: Vec<String>,
    #[prost(uint32, optional, tag = 5)]
    pub precision: Option<u32>,
    #[prost(uint32, optional, tag = 6)]
    pub scale: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(super) enum TypeKind {
    Boolean = 0,
    Byte = 1,
    Short = 2,
    Int = 3,
    Long = 4,
    Float = 5,
    Double = 6,
    String = 7,
    Binary = 8,
    Timestamp = 9,
    List = 10,
    Map = 11,
    Struct = 12,
    Union = 13,
    Decimal = 14,
    Date = 15,
    Varchar = 16,
    Char = 17,
    Instant = 18,
}

/// A list of messages that are not yet decoded. The file's metadata is one, with a list for each stripe that has the
/// statistics of each column. So is a column's list of bloom filters.
#[derive(Clone, Message)]
pub(super) struct List {
    #[prost(bytes = "bytes", repeated, tag = 1)]
    pub items: Vec<Bytes>,
}

#[derive(Clone, Message)]
pub(super) struct StripeFooter {
    #[prost(message, repeated, tag = 1)]
    pub streams: Vec<Stream>,
    #[prost(message, repeated, tag = 2)]
    pub encodings: Vec<Encoding>,
    #[prost(string, optional, tag = 3)]
    pub zone: Option<String>,
}

#[derive(Clone, Copy, Message)]
pub(super) struct Stream {
    #[prost(enumeration = "StreamKind", required, tag = 1)]
    pub kind: i32,
    #[prost(uint32, required, tag = 2)]
    pub column: u32,
    #[prost(uint64, required, tag = 3)]
    pub length: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Enumeration)]
pub(super) enum StreamKind {
    Present = 0,
    Data = 1,
    Length = 2,
    DictionaryData = 3,
    Secondary = 5,
    RowIndex = 6,
    /// The second kind of filter. The first hashed text in the writer's own character set.
    BloomFilter = 8,
}

#[derive(Clone, Copy, Message)]
pub(super) struct Encoding {
    #[prost(enumeration = "EncodingKind", required, tag = 1)]
    pub kind: i32,
    #[prost(uint32, optional, tag = 2)]
    pub dictionary_size: Option<u32>,
    #[prost(uint32, optional, tag = 3)]
    pub bloom_version: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(super) enum EncodingKind {
    Direct = 0,
    Dictionary = 1,
    DirectV2 = 2,
    DictionaryV2 = 3,
}

#[derive(Clone, Message)]
pub(super) struct RowIndex {
    #[prost(message, repeated, tag = 1)]
    pub groups: Vec<RowGroup>,
}

#[derive(Clone, Message)]
pub(super) struct RowGroup {
    #[prost(uint64, repeated, tag = 1)]
    pub positions: Vec<u64>,
    #[prost(bytes = "bytes", required, tag = 2)]
    pub statistics: Bytes,
}

#[derive(Clone, Message)]
pub(super) struct BloomFilter {
    #[prost(uint32, required, tag = 1)]
    pub hashes: u32,
    #[prost(bytes = "vec", required, tag = 3)]
    pub bits: Vec<u8>,
}

#[derive(Clone, Message)]
pub(super) struct Statistics {
    /// Nulls are not counted.
    #[prost(uint64, optional, tag = 1)]
    pub values: Option<u64>,
    #[prost(message, optional, tag = 2)]
    pub integers: Option<IntegerRange>,
    #[prost(message, optional, tag = 3)]
    pub reals: Option<RealRange>,
    #[prost(message, optional, tag = 4)]
    pub strings: Option<StringRange>,
    #[prost(message, optional, tag = 5)]
    pub booleans: Option<TrueCount>,
    #[prost(message, optional, tag = 6)]
    pub decimals: Option<DecimalRange>,
    #[prost(message, optional, tag = 7)]
    pub dates: Option<IntegerRange>,
    #[prost(message, optional, tag = 8)]
    pub binary: Option<ByteCount>,
    #[prost(message, optional, tag = 9)]
    pub times: Option<TimeRange>,
    #[prost(bool, optional, tag = 10)]
    pub has_null: Option<bool>,
}

#[derive(Clone, Copy, Message)]
pub(super) struct IntegerRange {
    #[prost(sint64, optional, tag = 1)]
    pub least: Option<i64>,
    #[prost(sint64, optional, tag = 2)]
    pub greatest: Option<i64>,
    #[prost(sint64, optional, tag = 3)]
    pub sum: Option<i64>,
}

#[derive(Clone, Copy, Message)]
pub(super) struct RealRange {
    #[prost(double, optional, tag = 1)]
    pub least: Option<f64>,
    #[prost(double, optional, tag = 2)]
    pub greatest: Option<f64>,
    #[prost(double, optional, tag = 3)]
    pub sum: Option<f64>,
}

/// A long string is replaced by a shorter one that lies below or above it.
#[derive(Clone, Message)]
pub(super) struct StringRange {
    #[prost(bytes = "vec", optional, tag = 1)]
    pub least: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = 2)]
    pub greatest: Option<Vec<u8>>,
    #[prost(sint64, required, tag = 3)]
    pub bytes: i64,
    #[prost(bytes = "vec", optional, tag = 4)]
    pub below: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = 5)]
    pub above: Option<Vec<u8>>,
}

impl StringRange {
    pub(super) fn lower(&self) -> Option<&[u8]> {
        self.least.as_deref().or(self.below.as_deref())
    }

    pub(super) fn upper(&self) -> Option<&[u8]> {
        self.greatest.as_deref().or(self.above.as_deref())
    }
}

#[derive(Clone, Message)]
pub(super) struct TrueCount {
    #[prost(uint64, repeated, tag = 1)]
    pub count: Vec<u64>,
}

#[derive(Clone, Message)]
pub(super) struct DecimalRange {
    #[prost(string, optional, tag = 1)]
    pub least: Option<String>,
    #[prost(string, optional, tag = 2)]
    pub greatest: Option<String>,
}

#[derive(Clone, Copy, Message)]
pub(super) struct ByteCount {
    #[prost(sint64, required, tag = 1)]
    pub bytes: i64,
}

/// Milliseconds since 1970. The older pair of fields depends on a zone that the file does not record.
#[derive(Clone, Copy, Message)]
pub(super) struct TimeRange {
    #[prost(sint64, optional, tag = 3)]
    pub least: Option<i64>,
    #[prost(sint64, optional, tag = 4)]
    pub greatest: Option<i64>,
}
