//! One column of the stripe under way. Values wait until their row group ends, and are then encoded while they are
//! still in the cache.

use std::mem::take;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type};
use arrow_array::types::{Int64Type, TimestampMicrosecondType, TimestampMillisecondType};
use arrow_array::types::{UInt8Type, UInt16Type, UInt32Type, UInt64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BinaryViewArray};
use arrow_buffer::bit_chunk_iterator::UnalignedBitChunk;
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::{DataType, TimeUnit};
use prost::Message;

use super::runs::{Integers, extremes, write_bytes, write_varint};
use super::statistics::spell_decimal;
use super::strings::{Dictionary, Extremes};
use super::stripe::{Output, StripeWriter};
use crate::orc::bloom::{hash_bytes, hash_integer, hash_real};
use crate::orc::codec::Codec;
use crate::orc::proto::{
    BloomFilter, ByteCount, Compression, DecimalRange, Encoding, EncodingKind, IntegerRange, List, RealRange,
};
use crate::orc::proto::{RowGroup, RowIndex, Statistics, StreamKind, StringRange, TimeRange, TrueCount, TypeKind};
use crate::orc::{EPOCH_SECONDS, Sign};

pub(super) struct ColumnWriter {
    kind: TypeKind,
    scale: i8,
    codec: Codec,
    /// Bits go on across row groups, so these two are encoded when the stripe ends.
    present: BooleanBufferBuilder,
    booleans: BooleanBufferBuilder,
    data: Output,
    /// Lengths, scales or fractions of seconds.
    second: Output,
    /// A column of strings has one unless its stripe's first values were mostly different.
    dictionary: Option<Dictionary>,
    group: Group,
    /// Where each row group starts, and its statistics.
    groups: Vec<(Marks, Statistics)>,
    filters: Option<List>,
}

/// The row group under way.
#[derive(Default)]
struct Group {
    start: Marks,
    values: u64,
    /// Also microseconds, lengths, and the numbers of dictionary entries.
    integers: Vec<i64>,
    decimals: Vec<i128>,
    extremes: Extremes,
    string_bytes: usize,
    hashes: Vec<u64>,
}

/// Places in a column's bits.
#[derive(Clone, Copy, Default)]
struct Marks {
    present: usize,
    booleans: usize,
}

impl ColumnWriter {
    pub(super) fn new(kind: TypeKind, scale: i8, codec: Codec, has_filter: bool) -> Self {
        let has_filter = has_filter && !matches!(kind, TypeKind::List | TypeKind::Map | TypeKind::Struct);
        Self {
            kind,
            scale,
            codec,
            present: BooleanBufferBuilder::new(0),
            booleans: BooleanBufferBuilder::new(0),
            data: Output::default(),
            second: Output::default(),
            dictionary: (kind == TypeKind::String).then(Dictionary::default),
            group: Group::default(),
            groups: Vec::new(),
            filters: has_filter.then(List::default),
        }
    }

    /// About what the stripe would take, uncompressed, and what it holds in memory beyond that.
    pub(super) fn held_bytes(&self) -> usize {
        let waiting = 8 * (self.group.integers.len() + self.group.hashes.len()) + 16 * self.group.decimals.len();
        let dictionary = self.dictionary.as_ref().map_or(0, Dictionary::held_bytes);
        (self.present.len() + self.booleans.len()) / 8 + self.data.len() + self.second.len() + waiting + dictionary
    }

    /// Appends the rows of a tidy, ordinary array, without its children. Rows in which its parent is null are not in it.
    pub(super) fn push(&mut self, array: &ArrayRef) {
        match array.nulls() {
            Some(nulls) => self.present.append_buffer(nulls.inner()),
            None => self.present.append_n(array.len(), true),
        }
        self.group.values += (array.len() - array.null_count()) as u64;
        let Group { integers, decimals, .. } = &mut self.group;
        match array.data_type() {
            DataType::Boolean if array.null_count() == 0 => self.booleans.append_buffer(array.as_boolean().values()),
            DataType::Boolean => array.as_boolean().iter().flatten().for_each(|value| self.booleans.append(value)),
            DataType::Int8 => extend::<Int8Type, _>(integers, array, i64::from),
            DataType::UInt8 => extend::<UInt8Type, _>(integers, array, i64::from),
            DataType::Int16 => extend::<Int16Type, _>(integers, array, i64::from),
            DataType::UInt16 => extend::<UInt16Type, _>(integers, array, i64::from),
            DataType::Int32 => extend::<Int32Type, _>(integers, array, i64::from),
            DataType::UInt32 => extend::<UInt32Type, _>(integers, array, i64::from),
            DataType::Int64 => extend::<Int64Type, _>(integers, array, i64::from),
            DataType::Date32 => extend::<Date32Type, _>(integers, array, i64::from),
            DataType::Timestamp(TimeUnit::Millisecond, _) => {
                extend::<TimestampMillisecondType, _>(integers, array, |millis| millis * 1000);
            }
            DataType::Timestamp(..) => extend::<TimestampMicrosecondType, _>(integers, array, i64::from),
            DataType::UInt64 => extend::<UInt64Type, _>(decimals, array, i128::from),
            DataType::Decimal128(..) => extend::<Decimal128Type, _>(decimals, array, i128::from),
            DataType::Float32 => push_reals::<Float32Type, 4>(&mut self.data.fresh, array, f32::to_le_bytes),
            DataType::Float64 => push_reals::<Float64Type, 8>(&mut self.data.fresh, array, f64::to_le_bytes),
            DataType::Utf8View => self.push_strings(&array.as_string_view().clone().to_binary_view()),
            DataType::BinaryView => self.push_strings(array.as_binary_view()),
            DataType::List(_) | DataType::Map(..) => {
                let offsets = array.as_map_opt().map_or_else(|| array.as_list::<i32>().offsets(), |map| map.offsets());
                let valid = offsets.lengths().enumerate().filter(|&(row, _)| array.is_valid(row));
                integers.extend(valid.map(|(_, length)| length as i64));
            }
            _ => {}
        }
    }

    fn push_strings(&mut self, strings: &BinaryViewArray) {
        let Group { integers, extremes, string_bytes, hashes, .. } = &mut self.group;
        let (has_filter, group, data) = (self.filters.is_some(), self.groups.len(), &mut self.data.fresh);
        for (row, &view) in strings.views().iter().enumerate().filter(|&(row, _)| strings.is_valid(row)) {
            let string = strings.value(row);
            let (number, is_new) = match &mut self.dictionary {
                Some(dictionary) => dictionary.intern(view, string, group),
                None => {
                    data.extend_from_slice(string);
                    (string.len(), true)
                }
            };
            *string_bytes += string.len();
            integers.push(number as i64);
            if is_new {
                extremes.add(view, string);
                hashes.extend(has_filter.then(|| hash_bytes(string)));
            }
        }
        if self.group.integers.len() >= 4096 {
            self.judge_dictionary(96);
        }
    }

    /// Drops the dictionary if more than this percentage of the values are distinct, and none is yet encoded.
    fn judge_dictionary(&mut self, percent: usize) {
        let numbers = &mut self.group.integers;
        let is_poor =
            |dictionary: &mut Dictionary| self.data.len() == 0 && 100 * dictionary.len() > percent * numbers.len();
        if let Some(dictionary) = self.dictionary.take_if(is_poor) {
            for number in numbers {
                let string = dictionary.get(*number as usize);
                self.data.fresh.extend_from_slice(string);
                *number = string.len() as i64;
            }
        }
    }

    fn runs(&self, sign: Sign) -> Integers {
        Integers { sign, is_aligned: matches!(self.codec.kind, Compression::Zlib | Compression::Zstd) }
    }

    pub(super) fn end_group(&mut self) {
        self.judge_dictionary(80);
        let (signed, unsigned) = (self.runs(Sign::Signed), self.runs(Sign::Unsigned));
        let Group { start, values, mut integers, mut decimals, extremes: ends, string_bytes, mut hashes } =
            take(&mut self.group);
        let has_null = Some(values < (self.present.len() - start.present) as u64);
        let mut statistics = Statistics { values: Some(values), has_null, ..Statistics::default() };
        let has_filter = self.filters.is_some();
        let mut hash = |all: &mut dyn Iterator<Item = u64>| {
            if has_filter {
                hashes.extend(all)
            }
        };
        match self.kind {
            TypeKind::Boolean => {
                let bits = self.booleans.as_slice();
                let trues = UnalignedBitChunk::new(bits, start.booleans, values as usize).count_ones() as u64;
                statistics.booleans = Some(TrueCount { count: vec![trues] });
                hash(
                    &mut [(trues < values).then_some(0), (trues > 0).then_some(1)]
                        .into_iter()
                        .flatten()
                        .map(hash_integer),
                );
            }
            TypeKind::Byte | TypeKind::Short | TypeKind::Int | TypeKind::Long | TypeKind::Date => {
                match self.kind {
                    TypeKind::Byte => write_bytes(
                        &integers.iter().map(|&value| value as u8).collect::<Vec<_>>(),
                        &mut self.data.fresh,
                    ),
                    _ => signed.write(&integers, &mut self.data.fresh),
                }
                match (self.kind, IntegerRange::of(&integers)) {
                    (TypeKind::Date, range) => statistics.dates = Some(IntegerRange { sum: None, ..range }),
                    (_, range) => statistics.integers = Some(range),
                }
                hash(&mut integers.iter().copied().map(hash_integer));
            }
            TypeKind::Float => {
                let reals = self.data.group().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes).into());
                statistics.reals = Some(RealRange::of(reals.clone()));
                hash(&mut reals.map(hash_real));
            }
            TypeKind::Double => {
                let reals = self.data.group().as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes));
                statistics.reals = Some(RealRange::of(reals.clone()));
                hash(&mut reals.map(hash_real));
            }
            TypeKind::Decimal => {
                decimals
                    .iter()
                    .for_each(|&digits| write_varint((digits << 1 ^ digits >> 127) as u128, &mut self.data.fresh));
                signed.write(&vec![self.scale.into(); decimals.len()], &mut self.second.fresh);
                statistics.decimals = Some(DecimalRange::of(&decimals, self.scale));
                hash(&mut decimals.iter().map(|&digits| hash_decimal(digits, self.scale)));
            }
            TypeKind::Timestamp => {
                let millis = |micros: i64| micros.div_euclid(1000);
                let (least, greatest) = extremes(&integers).map(|ends| (millis(ends.0), millis(ends.1))).unzip();
                statistics.times = Some(TimeRange { least, greatest });
                hash(&mut integers.iter().map(|&micros| hash_integer(millis(micros))));
                let fractions: Vec<i64> = integers.iter_mut().map(split_time).collect();
                signed.write(&integers, &mut self.data.fresh);
                unsigned.write(&fractions, &mut self.second.fresh);
            }
            TypeKind::Struct => {}
            kind => {
                unsigned.write(
                    &integers,
                    if self.dictionary.is_some() { &mut self.data.fresh } else { &mut self.second.fresh },
                );
                statistics.strings = (kind == TypeKind::String).then(|| StringRange::of(ends, string_bytes as i64));
                statistics.binary = (kind == TypeKind::Binary).then_some(ByteCount { bytes: string_bytes as i64 });
            }
        }
        if let Some(filters) = &mut self.filters {
            filters.items.push(BloomFilter::of(&mut hashes).encode_to_vec().into());
        }
        self.groups.push((start, statistics));
        integers.clear();
        decimals.clear();
        self.data.end_group(self.codec);
        self.second.end_group(self.codec);
        self.group = Group {
            start: Marks { present: self.present.len(), booleans: self.booleans.len() },
            integers,
            decimals,
            hashes,
            ..Group::default()
        };
    }

    /// Writes the stripe's streams after its last row group has ended, and gives its statistics.
    pub(super) fn end_stripe(&mut self, stripe: &mut StripeWriter) -> Statistics {
        let (marks, statistics): (Vec<Marks>, Vec<Statistics>) = self.groups.drain(..).unzip();
        let group = |own: &Statistics| RowGroup { positions: Vec::new(), statistics: own.encode_to_vec().into() };
        let mut index = RowIndex { groups: statistics.iter().map(group).collect() };
        let total = statistics.into_iter().reduce(Statistics::merge).expect("a stripe has rows");
        let starts = |mark: fn(&Marks) -> usize| marks.iter().map(mark).collect::<Vec<_>>();
        let (present, booleans) = (self.present.finish(), self.booleans.finish());
        if total.has_null() {
            write_bits(StreamKind::Present, &present, self.codec, &starts(|marks| marks.present), stripe, &mut index);
        }
        // A place in a stream of runs also says how far into the run it is, which is never.
        const IN_BYTES: &[u64] = &[];
        const IN_RUNS: &[u64] = &[0];
        let (data, second) = match self.kind {
            TypeKind::Boolean | TypeKind::Struct => (None, None),
            TypeKind::Float | TypeKind::Double => (Some(IN_BYTES), None),
            TypeKind::String | TypeKind::Binary if self.dictionary.is_none() => {
                (Some(IN_BYTES), Some(StreamKind::Length))
            }
            TypeKind::Decimal => (Some(IN_BYTES), Some(StreamKind::Secondary)),
            TypeKind::Timestamp => (Some(IN_RUNS), Some(StreamKind::Secondary)),
            TypeKind::List | TypeKind::Map => (None, Some(StreamKind::Length)),
            _ => (Some(IN_RUNS), None),
        };
        if self.kind == TypeKind::Boolean {
            write_bits(StreamKind::Data, &booleans, self.codec, &starts(|marks| marks.booleans), stripe, &mut index);
        }
        if let Some(rest) = data {
            stripe.data(StreamKind::Data, take(&mut self.data), rest, &mut index);
        }
        if let Some(kind) = second {
            stripe.data(kind, take(&mut self.second), IN_RUNS, &mut index);
        }
        let mut encoding = Encoding::default();
        if !matches!(
            self.kind,
            TypeKind::Boolean | TypeKind::Byte | TypeKind::Float | TypeKind::Double | TypeKind::Struct
        ) {
            encoding.set_kind(EncodingKind::DirectV2);
        }
        if let Some(dictionary) = self.dictionary.take() {
            let lengths: Vec<i64> = (0..dictionary.len()).map(|number| dictionary.get(number).len() as i64).collect();
            let mut runs = Vec::new();
            self.runs(Sign::Unsigned).write(&lengths, &mut runs);
            encoding.set_kind(EncodingKind::DictionaryV2);
            encoding.dictionary_size = Some(dictionary.len() as u32);
            stripe.data(StreamKind::Length, Output::of(runs), &[], &mut index);
            stripe.data(StreamKind::DictionaryData, Output::of(dictionary.bytes), &[], &mut index);
        }
        stripe.index(StreamKind::RowIndex, &index);
        if let Some(filters) = &self.filters {
            stripe.index(StreamKind::BloomFilter, filters);
            encoding.bloom_version = Some(1);
        }
        stripe.end_column(encoding);
        *self = Self::new(self.kind, self.scale, self.codec, self.filters.is_some());
        total
    }
}

/// Appends the values that are not null.
fn extend<A: ArrowPrimitiveType, T>(out: &mut Vec<T>, array: &ArrayRef, convert: impl Fn(A::Native) -> T) {
    let values = array.as_primitive::<A>().values();
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => out.extend(nulls.valid_indices().map(|row| convert(values[row]))),
        None => out.extend(values.iter().map(|&value| convert(value))),
    }
}

fn push_reals<A: ArrowPrimitiveType, const N: usize>(
    out: &mut Vec<u8>,
    array: &ArrayRef,
    bytes: impl Fn(A::Native) -> [u8; N],
) {
    let mut values = Vec::with_capacity(array.len());
    extend::<A, _>(&mut values, array, bytes);
    out.extend_from_slice(values.as_flattened());
}

/// Hive hashes a decimal's text, without the zeros that end its fraction.
fn hash_decimal(digits: i128, scale: i8) -> u64 {
    let text = spell_decimal(digits, scale);
    hash_bytes(if scale > 0 { text.trim_end_matches('0').trim_end_matches('.') } else { &text }.as_bytes())
}

/// Turns microseconds since 1970 into stored seconds, and gives the stored fraction.
fn split_time(time: &mut i64) -> i64 {
    let (seconds, mut micros) = (time.div_euclid(1_000_000), time.rem_euclid(1_000_000));
    // Readers take a second off a time before 1970 that has milliseconds. In the last second of 1969 that cannot be
    // undone, so there the fraction is negative (ORC-763).
    let is_early = seconds < 0 && micros >= 1000;
    if is_early && seconds == -1 {
        micros -= 1_000_000;
    }
    *time = seconds + i64::from(is_early) - EPOCH_SECONDS;
    // The low bits say how many zeros, less one, are cut from the nanoseconds.
    match micros {
        0 => 0,
        _ if micros % 1000 == 0 => (micros / 1000) << 3 | 5,
        _ => micros << 3 | 2,
    }
}

/// A row group starts a run of bytes, some bits into the first.
fn write_bits(
    kind: StreamKind,
    bits: &BooleanBuffer,
    codec: Codec,
    starts: &[usize],
    stripe: &mut StripeWriter,
    index: &mut RowIndex,
) {
    let bytes: Vec<u8> = bits.values()[..bits.len().div_ceil(8)].iter().map(|byte| byte.reverse_bits()).collect();
    let mut output = Output::default();
    for (group, start) in starts.iter().enumerate() {
        write_bytes(&bytes[start / 8..starts.get(group + 1).map_or(bytes.len(), |next| next / 8)], &mut output.fresh);
        output.end_group(codec);
    }
    stripe.data(kind, output, &[0], index);
    index.groups.iter_mut().zip(starts).for_each(|(group, start)| group.positions.push(*start as u64 % 8));
}
