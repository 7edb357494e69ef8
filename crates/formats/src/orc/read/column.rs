//! Decoding a column of one stripe, and those of its children that are needed, to ordinary Arrow.

use std::sync::Arc;

use arrow_array::types::{Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type};
use arrow_array::types::{Int64Type, UInt8Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, ListArray, PrimitiveArray, StructArray};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};
use towada_ir::limits::VALUE_ITEMS;
use towada_ir::{Diagnostic, excerpt};
use towada_values::{DateTime, TimeSpan};

use super::input::{Input, Positions};
use super::runs::{Bits, Runs, varint};
use super::strings::Strings;
use super::stripe::Streams;
use super::time::{WriterZone, julian_shift};
use crate::orc::proto::{EncodingKind, Footer, HYBRID_CALENDAR, StreamKind, TypeKind};
use crate::orc::{Decoded, Fault, Sign, rescale, vectorised};

pub(super) struct Column {
    id: usize,
    kind: TypeKind,
    present: Option<Bits>,
    values: Values,
    children: Vec<Child>,
}

struct Child {
    /// Among all the children, needed or not.
    index: usize,
    name: String,
    column: Column,
}

/// A column's streams, which hold nothing for its nulls.
enum Values {
    Booleans(Bits),
    /// Also the tags of a union.
    Bytes(Runs<u8>),
    Integers(Runs<i64>),
    Dates {
        days: Runs<i64>,
        is_hybrid: bool,
    },
    Reals(Input),
    Strings {
        bytes: Input,
        lengths: Runs<i64>,
    },
    Dictionary {
        numbers: Runs<i64>,
        entries: Strings,
    },
    Decimals {
        digits: Input,
        scales: Runs<i64>,
        precision: u8,
        scale: i8,
    },
    Times {
        seconds: Runs<i64>,
        fractions: Runs<i64>,
        zone: WriterZone,
        is_hybrid: bool,
    },
    Lists {
        lengths: Runs<i64>,
        file: String,
    },
    Structs,
}

impl Column {
    pub(super) fn open(id: usize, footer: &Footer, needed: &[bool], streams: &Streams) -> Decoded<Self> {
        const BAD_ENCODING: Fault = Fault::Corrupt("a column's encoding is missing or does not suit its type");
        let (ty, file) = (&footer.types[id], &streams.store.counted.file.listed.name);
        let encoding = streams.footer.encodings.get(id).ok_or(BAD_ENCODING)?;
        let (is_dictionary, is_second_version) = match encoding.kind.try_into().map_err(|_| BAD_ENCODING)? {
            EncodingKind::Direct => (false, false),
            EncodingKind::Dictionary => (true, false),
            EncodingKind::DirectV2 => (false, true),
            EncodingKind::DictionaryV2 => (true, true),
        };
        let data = || streams.input(id, StreamKind::Data);
        let integers = |stream, sign| Runs::integers(streams.input(id, stream), is_second_version, sign);
        let (signed, lengths) =
            (|stream| integers(stream, Sign::Signed), || integers(StreamKind::Length, Sign::Unsigned));
        let (kind, is_hybrid) = (ty.kind(), footer.calendar == HYBRID_CALENDAR);
        let values = match kind {
            TypeKind::String | TypeKind::Varchar | TypeKind::Char | TypeKind::Binary if is_dictionary => {
                let lengths = lengths().read(encoding.dictionary_size() as usize)?;
                let mut bytes = streams.input(id, StreamKind::DictionaryData);
                let entries = Strings::read(&lengths, &mut bytes, kind != TypeKind::Binary)?;
                Values::Dictionary { numbers: integers(StreamKind::Data, Sign::Unsigned), entries }
            }
            _ if is_dictionary => return Err(BAD_ENCODING),
            TypeKind::String | TypeKind::Varchar | TypeKind::Char | TypeKind::Binary => {
                Values::Strings { bytes: data(), lengths: lengths() }
            }
            TypeKind::Boolean => Values::Booleans(Bits::new(data())),
            TypeKind::Byte | TypeKind::Union => Values::Bytes(Runs::bytes(data())),
            TypeKind::Short | TypeKind::Int | TypeKind::Long => Values::Integers(signed(StreamKind::Data)),
            TypeKind::Date => Values::Dates { days: signed(StreamKind::Data), is_hybrid },
            TypeKind::Float | TypeKind::Double => Values::Reals(data()),
            TypeKind::Decimal => {
                let (precision, scale) = ty.digits();
                Values::Decimals { digits: data(), scales: signed(StreamKind::Secondary), precision, scale }
            }
            TypeKind::Timestamp | TypeKind::Instant => {
                let name = if kind == TypeKind::Instant { "UTC" } else { streams.footer.zone() };
                let zone = WriterZone::named(name).ok_or_else(|| {
                    Diagnostic::error(format!("{file} was written in an unknown time zone, \"{}\"", excerpt(name)))
                })?;
                let fractions = integers(StreamKind::Secondary, Sign::Unsigned);
                Values::Times { seconds: signed(StreamKind::Data), fractions, zone, is_hybrid }
            }
            TypeKind::List | TypeKind::Map => Values::Lists { lengths: lengths(), file: file.clone() },
            TypeKind::Struct => Values::Structs,
        };
        let children =
            ty.children.iter().enumerate().filter(|&(_, &child)| needed[child as usize]).map(|(index, &id)| {
                Ok(Child {
                    index,
                    name: ty.child_name(index),
                    column: Self::open(id as usize, footer, needed, streams)?,
                })
            });
        let present = streams.has(id, StreamKind::Present).then(|| Bits::new(streams.input(id, StreamKind::Present)));
        Ok(Self { id, kind, present, values, children: children.collect::<Decoded<_>>()? })
    }

    /// Goes to the start of a row group, given each column's positions for it.
    pub(super) fn seek<'a>(&mut self, positions_of: &impl Fn(usize) -> Positions<'a>) -> Decoded<()> {
        let positions = &mut positions_of(self.id);
        if let Some(present) = &mut self.present {
            present.seek(positions)?;
        }
        match &mut self.values {
            Values::Booleans(bits) => bits.seek(positions)?,
            Values::Bytes(bytes) => bytes.seek(positions)?,
            Values::Integers(runs)
            | Values::Dates { days: runs, .. }
            | Values::Dictionary { numbers: runs, .. }
            | Values::Lists { lengths: runs, .. } => runs.seek(positions)?,
            Values::Reals(input) => input.seek(positions)?,
            Values::Strings { bytes: input, lengths: runs } | Values::Decimals { digits: input, scales: runs, .. } => {
                input.seek(positions)?;
                runs.seek(positions)?;
            }
            Values::Times { seconds, fractions, .. } => {
                seconds.seek(positions)?;
                fractions.seek(positions)?;
            }
            Values::Structs => {}
        }
        self.children.iter_mut().try_for_each(|child| child.column.seek(positions_of))
    }

    /// The next rows. The column has no entry for those in which its parent is null. Timestamps come as ticks.
    pub(super) fn read(&mut self, rows: usize, parent: Option<&NullBuffer>) -> Decoded<ArrayRef> {
        let valid = |nulls: Option<&NullBuffer>| rows - nulls.map_or(0, NullBuffer::null_count);
        let nulls = match &mut self.present {
            Some(present) => Some(NullBuffer::new(spread_bits(present.read(valid(parent))?, parent))),
            None => parent.cloned(),
        };
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        let count = valid(nulls.as_ref());
        Ok(match &mut self.values {
            Values::Booleans(bits) => {
                Arc::new(BooleanArray::new(spread_bits(bits.read(count)?, nulls.as_ref()), nulls))
            }
            Values::Bytes(tags) if self.kind == TypeKind::Union => {
                let tags = spread(tags.read(count)?, nulls.as_ref());
                let mut fields = Vec::new();
                for Child { index, name, column } in &mut self.children {
                    let chosen = BooleanBuffer::collect_bool(rows, |row| usize::from(tags[row]) == *index).into();
                    fields
                        .push((&**name, column.read(rows, NullBuffer::union(Some(&chosen), nulls.as_ref()).as_ref())?));
                }
                fields.push(("tag", Arc::new(PrimitiveArray::<UInt8Type>::new(tags.into(), nulls.clone()))));
                structs(fields, rows, nulls)
            }
            Values::Bytes(bytes) => {
                numbers::<Int8Type>(bytes.read(count)?.iter().map(|&byte| byte as i8).collect(), nulls)
            }
            Values::Integers(runs) => match (runs.read(count)?, self.kind) {
                (values, TypeKind::Short) => numbers::<Int16Type>(narrow(&values, |value| value as i16)?, nulls),
                (values, TypeKind::Int) => numbers::<Int32Type>(narrow(&values, |value| value as i32)?, nulls),
                (values, _) => numbers::<Int64Type>(values, nulls),
            },
            Values::Dates { days, is_hybrid } => {
                let mut days = days.read(count)?;
                if *is_hybrid {
                    days.iter_mut().for_each(|day| *day += julian_shift(*day));
                }
                numbers::<Date32Type>(narrow(&days, |day| day as i32)?, nulls)
            }
            Values::Reals(input) if self.kind == TypeKind::Float => {
                numbers::<Float32Type>(reals(input, count, f32::from_le_bytes)?, nulls)
            }
            Values::Reals(input) => numbers::<Float64Type>(reals(input, count, f64::from_le_bytes)?, nulls),
            Values::Strings { bytes, lengths } => {
                Strings::read(&lengths.read(count)?, bytes, self.kind != TypeKind::Binary)?.into_array(nulls)
            }
            Values::Dictionary { numbers, entries } => entries.pick(&numbers.read(count)?)?.into_array(nulls),
            Values::Decimals { digits, scales, precision, scale } => {
                let values = spread(decimals(digits, &scales.read(count)?, (*scale).into())?, nulls.as_ref());
                let values = PrimitiveArray::<Decimal128Type>::new(values.into(), nulls);
                Arc::new(values.with_data_type(DataType::Decimal128(*precision, *scale)))
            }
            Values::Times { seconds, fractions, zone, is_hybrid } => {
                let mut times = seconds.read(count)?;
                zone.to_ticks(&mut times, &fractions.read(count)?);
                if *is_hybrid {
                    let day = |ticks: i64| (ticks - DateTime::UNIX_EPOCH.0).div_euclid(TimeSpan::DAY);
                    times.iter_mut().for_each(|ticks| *ticks += julian_shift(day(*ticks)) * TimeSpan::DAY);
                }
                numbers::<Int64Type>(times, nulls)
            }
            Values::Lists { lengths, file } => {
                let lengths = spread(lengths.read(count)?, nulls.as_ref());
                let total = lengths.iter().fold(0usize, |total, &length| total.saturating_add(length as usize));
                if total > VALUE_ITEMS.max {
                    return Err(VALUE_ITEMS
                        .exceeded(format_args!("the lists of {file} are too long, or corrupt"))
                        .into());
                }
                let items = match self.kind {
                    TypeKind::List => self.children[0].column.read(total, None)?,
                    _ => self.read_fields(total, None)?,
                };
                let offsets = OffsetBuffer::from_lengths(lengths.iter().map(|&length| length as usize));
                Arc::new(ListArray::new(Field::new("", items.data_type().clone(), true).into(), offsets, items, nulls))
            }
            Values::Structs => self.read_fields(rows, nulls)?,
        })
    }

    fn read_fields(&mut self, rows: usize, nulls: Option<NullBuffer>) -> Decoded<ArrayRef> {
        let fields = self.children.iter_mut().map(|child| Ok((&*child.name, child.column.read(rows, nulls.as_ref())?)));
        Ok(structs(fields.collect::<Decoded<_>>()?, rows, nulls))
    }
}

fn structs(fields: Vec<(&str, ArrayRef)>, rows: usize, nulls: Option<NullBuffer>) -> ArrayRef {
    let types = fields.iter().map(|(name, array)| Field::new(*name, array.data_type().clone(), true)).collect();
    let array = StructArray::try_new_with_length(types, fields.into_iter().map(|field| field.1).collect(), nulls, rows);
    Arc::new(array.expect("each field has every row"))
}

fn numbers<T: ArrowPrimitiveType>(values: Vec<T::Native>, nulls: Option<NullBuffer>) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(spread(values, nulls.as_ref()).into(), nulls))
}

fn narrow<T: Copy + Into<i64>>(values: &[i64], cut: impl Fn(i64) -> T) -> Decoded<Vec<T>> {
    let mut narrowed = vec![cut(0); values.len()];
    let lost = vectorised(
        #[inline(always)]
        || {
            let mut lost = 0;
            for (narrow, &value) in narrowed.iter_mut().zip(values) {
                *narrow = cut(value);
                lost |= cut(value).into() ^ value;
            }
            lost
        },
    );
    if lost == 0 { Ok(narrowed) } else { Err(Fault::Corrupt("an integer is too large for its type")) }
}

fn reals<T, const BYTES: usize>(input: &mut Input, count: usize, from: impl Fn([u8; BYTES]) -> T) -> Decoded<Vec<T>> {
    Ok(input.take(count * BYTES)?.as_chunks().0.iter().map(|&bytes| from(bytes)).collect())
}

/// Each value is stored with a scale of its own.
fn decimals(input: &mut Input, scales: &[i64], scale: i64) -> Decoded<Vec<i128>> {
    const LONGEST: usize = 19;
    let mut values = Vec::with_capacity(scales.len());
    for scales in scales.chunks(256) {
        let all = input.peek(scales.len() * LONGEST)?;
        let mut rest = all;
        for &own in scales {
            let stored = varint(&mut rest).ok_or(Fault::Corrupt("a decimal is malformed"))?;
            let digits = (stored >> 1) as i128 ^ -((stored & 1) as i128);
            let digits = if own == scale { Some(digits) } else { rescale(digits, own, scale) };
            values.push(digits.ok_or(Fault::Corrupt("a decimal has more than 38 digits"))?);
        }
        let used = all.len() - rest.len();
        input.advance(used);
    }
    Ok(values)
}

/// Moves one value for each valid row to that row. The others are zero.
pub(super) fn spread<T: Copy + Default>(values: Vec<T>, nulls: Option<&NullBuffer>) -> Vec<T> {
    let Some(nulls) = nulls else { return values };
    let mut rows = vec![T::default(); nulls.len()];
    nulls.valid_indices().zip(values).for_each(|(row, value)| rows[row] = value);
    rows
}

fn spread_bits(bits: BooleanBuffer, nulls: Option<&NullBuffer>) -> BooleanBuffer {
    let Some(nulls) = nulls else { return bits };
    let mut rows = BooleanBufferBuilder::new(nulls.len());
    rows.append_n(nulls.len(), false);
    let bytes = rows.as_slice_mut();
    nulls.valid_indices().zip(&bits).for_each(|(row, bit)| bytes[row / 8] |= u8::from(bit) << (row % 8));
    rows.finish()
}
