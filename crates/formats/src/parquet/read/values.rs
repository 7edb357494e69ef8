//! Decoding a page's values, or a dictionary, or a bound, into lanes: the numbers that an Arrow array holds.

#![allow(unsafe_code)]

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{
    ArrayRef, BinaryViewArray, BooleanArray, FixedSizeBinaryArray, NullArray, PrimitiveArray, StringViewArray,
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, ScalarBuffer, i256};
use arrow_schema::{DataType, TimeUnit};
use bytes::Bytes;
use towada_ir::{Diagnostic, limits};
use towada_values::{DateTime, TimeSpan};

use crate::parquet::bits::{Hybrid, padded};
use crate::parquet::metadata::Encoding;
use crate::parquet::schema::{Leaf, Physical};
use crate::parquet::{Flaw, Result, delta, ensure};

/// The longest string that lies in its view.
const INLINE: usize = 12;

/// Values without their nulls. A lane is 4, 8 or 16 bytes, as [`lane_bytes`] says.
#[derive(Clone, Default)]
pub(super) struct Values {
    lanes: Buffer,
    pub count: usize,
    /// What the lanes are views of, if any is too long to be inline.
    strings: Option<Buffer>,
    /// The lanes are views, and each is known to be UTF-8.
    is_text: bool,
}

pub(super) fn lane_bytes(leaf: &Leaf) -> usize {
    match leaf.physical {
        Physical::Bool | Physical::Int32 | Physical::Float => 4,
        Physical::Int64 | Physical::Int96 | Physical::Double => 8,
        Physical::Bytes | Physical::Fixed => 16,
    }
}

impl Values {
    fn of<T: ArrowNativeType>(lanes: Vec<T>) -> Self {
        Self { count: lanes.len(), lanes: Buffer::from_vec(lanes), ..Self::default() }
    }

    /// The values of a page that has at most `most`.
    pub(super) fn decode(leaf: &Leaf, encoding: Encoding, bytes: Bytes, most: usize) -> Result<Self> {
        let rest = &mut &bytes[..];
        match (encoding, leaf.physical) {
            _ if bytes.is_empty() => Ok(Self::of(Vec::<u128>::new())),
            (Encoding::PLAIN, Physical::Bool) => {
                let bit = |index: usize| u32::from(bytes[index / 8] >> (index % 8) & 1);
                Ok(Self::of((0..most.min(8 * bytes.len())).map(bit).collect()))
            }
            (Encoding::PLAIN, Physical::Bytes) => Self::after_lengths(bytes, most)?.into_lanes_of(leaf),
            (Encoding::PLAIN, _) => Self::fixed(leaf, bytes, most),
            (Encoding::DELTA_BINARY_PACKED, Physical::Int32) => delta::read::<i32>(rest, most).map(Self::of),
            (Encoding::DELTA_BINARY_PACKED, Physical::Int64) => delta::read::<i64>(rest, most).map(Self::of),
            (Encoding::DELTA_LENGTH_BYTE_ARRAY, Physical::Bytes) => {
                let lengths = delta::read::<i32>(rest, most)?;
                Self::end_to_end(bytes.slice_ref(rest), &lengths)?.into_lanes_of(leaf)
            }
            (Encoding::DELTA_BYTE_ARRAY, Physical::Bytes | Physical::Fixed) => {
                let (strings, lengths) = with_prefixes(rest, most)?;
                match leaf.physical {
                    Physical::Fixed => Self::fixed(leaf, strings.into(), most),
                    _ => Self::end_to_end(strings.into(), &lengths)?.into_lanes_of(leaf),
                }
            }
            (Encoding::BYTE_STREAM_SPLIT, _) if leaf.width > 0 && leaf.physical != Physical::Bool => {
                let (count, mut plain) = (bytes.len() / leaf.width, vec![0; bytes.len()]);
                for (place, stream) in bytes.chunks_exact(count.max(1)).take(leaf.width).enumerate() {
                    plain.chunks_exact_mut(leaf.width).zip(stream).for_each(|(value, &byte)| value[place] = byte);
                }
                Self::fixed(leaf, plain.into(), most)
            }
            _ => {
                let feature = format!("Parquet's {} encoding for this type", encoding.name());
                Err(Flaw::refused(Diagnostic::unsupported(feature)))
            }
        }
    }

    /// The dictionary in which run-length booleans are indices.
    pub(super) fn booleans() -> Self {
        Self::of(vec![0u32, 1])
    }

    /// One value of a column's statistics, as an array.
    pub(super) fn bound(leaf: &Leaf, bytes: &[u8]) -> Option<ArrayRef> {
        let values = match (leaf.physical, Bytes::copy_from_slice(bytes)) {
            (Physical::Bytes, bytes) => {
                Self::end_to_end(bytes.clone(), &[bytes.len() as i32]).ok()?.into_lanes_of(leaf)
            }
            (_, bytes) if bytes.len() == leaf.width => Self::decode(leaf, Encoding::PLAIN, bytes, 1),
            _ => return None,
        };
        let Self { lanes, strings, is_text, .. } = values.ok()?;
        array(leaf, lanes, Vec::from_iter(strings), is_text, None).ok()
    }

    fn fixed(leaf: &Leaf, bytes: Bytes, most: usize) -> Result<Self> {
        fn each<const N: usize, T: ArrowNativeType>(bytes: &[u8], lane: impl Fn([u8; N]) -> T) -> Result<Values> {
            Ok(Values::of(bytes.as_chunks().0.iter().map(|&bytes| lane(bytes)).collect()))
        }
        let (width, count) = (leaf.width, most.min(bytes.len() / leaf.width));
        let bytes = bytes.slice(..count * width);
        match (leaf.physical, &leaf.data_type) {
            (Physical::Int32 | Physical::Float, _) => each(&bytes, u32::from_le_bytes),
            (Physical::Int64 | Physical::Double, _) => each(&bytes, u64::from_le_bytes),
            (Physical::Int96, _) => each(&bytes, ticks_of_int96),
            (_, DataType::FixedSizeBinary(_)) => each(&bytes, u128::from_le_bytes),
            (_, DataType::Decimal128(..)) if width <= 16 => {
                let digits = |index: usize| i128::from_be_bytes(padded(&bytes[index * width..])) >> (128 - 8 * width);
                Ok(Self::of((0..count).map(digits).collect()))
            }
            _ => Self::end_to_end(bytes, &vec![width as i32; count])?.into_lanes_of(leaf),
        }
    }

    /// Strings, each after four bytes of length.
    fn after_lengths(page: Bytes, most: usize) -> Result<Self> {
        let bytes = &page[..];
        let (mut views, mut at) = (Vec::with_capacity(most.min(bytes.len() / 4)), 0);
        // A length below 128 is four ASCII characters, so a stretch of such strings is checked in one piece.
        let (mut unchecked, mut is_text, mut longest) = (0, true, 0);
        while let Some(&length) = bytes[at..].first_chunk().filter(|_| views.len() < most) {
            let length = u32::from_le_bytes(length) as usize;
            if length & 0x8080_8080 != 0 {
                is_text &= simdutf8::basic::from_utf8(&bytes[unchecked..at]).is_ok();
                unchecked = at + 4;
            }
            if length > bytes.len() - at - 4 {
                return Err(Flaw::EndsEarly);
            }
            views.push(view(bytes, at + 4, length));
            (at, longest) = (at + 4 + length, longest.max(length));
        }
        is_text &= simdutf8::basic::from_utf8(&bytes[unchecked..at]).is_ok();
        Ok(Self { strings: (longest > INLINE).then(|| page.into()), is_text, ..Self::of(views) })
    }

    fn end_to_end(bytes: Bytes, lengths: &[i32]) -> Result<Self> {
        let total: u64 = lengths.iter().map(|&length| u64::from(length as u32)).sum();
        ensure(total <= bytes.len() as u64, "strings run past the end of their page")?;
        let (mut at, mut is_text) = (0, simdutf8::basic::from_utf8(&bytes[..total as usize]).is_ok());
        let next = |&length: &i32| {
            let view = view(&bytes, at, length as usize);
            // No string may start in the middle of a character.
            is_text &= (view >> 32) as u8 & 0xC0 != 0x80;
            at += length as usize;
            view
        };
        let views = lengths.iter().map(next).collect();
        let has_long = lengths.iter().max().is_some_and(|&longest| longest as usize > INLINE);
        Ok(Self { strings: has_long.then(|| bytes.into()), is_text, ..Self::of::<u128>(views) })
    }

    /// Views as they are, or as the decimals that they spell.
    fn into_lanes_of(self, leaf: &Leaf) -> Result<Self> {
        if !matches!(leaf.data_type, DataType::Decimal128(..)) {
            return Ok(self);
        }
        let strings = binaries(self.lanes, Vec::from_iter(self.strings), None);
        let digits = |bytes: &[u8]| big_number(bytes)?.to_i128().ok_or(TOO_MANY_DIGITS);
        strings.bytes_iter().map(digits).collect::<Result<_>>().map(Self::of)
    }
}

const TOO_MANY_DIGITS: Flaw = Flaw::Corrupt("a decimal has more digits than its type");

fn big_number(bytes: &[u8]) -> Result<i256> {
    let mut whole = [if bytes.first().is_some_and(|&first| first >= 128) { 255 } else { 0 }; 32];
    whole[32usize.checked_sub(bytes.len()).ok_or(TOO_MANY_DIGITS)?..].copy_from_slice(bytes);
    Ok(i256::from_be_bytes(whole))
}

/// Nanoseconds of the day, and a Julian day. A time too far off for ticks stays too far off.
fn ticks_of_int96(bytes: [u8; 12]) -> i64 {
    const JULIAN_1970: i64 = 2_440_588;
    let (nanos, day) = (i64::from_le_bytes(padded(&bytes)), i32::from_le_bytes(padded(&bytes[8..])));
    let midnight = (i64::from(day) - JULIAN_1970).saturating_mul(TimeSpan::DAY);
    midnight.saturating_add(DateTime::UNIX_EPOCH.0 + nanos.div_euclid(100))
}

/// Arrow's view of a string in buffer 0. An inline one is padded with zeros.
#[inline(always)]
fn view(bytes: &[u8], start: usize, length: usize) -> u128 {
    const MASKS: [u128; 14] = {
        let (mut masks, mut length) = ([u32::MAX as u128; 14], 0);
        while length <= INLINE {
            masks[length] = (1 << (8 * length)) - 1;
            length += 1;
        }
        masks
    };
    let head = u128::from_le_bytes(padded(&bytes[start..])) & MASKS[length.min(INLINE + 1)];
    let offset = std::hint::select_unpredictable(length > INLINE, start, 0);
    length as u128 | head << 32 | (offset as u128) << 96
}

/// `DELTA_BYTE_ARRAY`: each string is some of the start of the last, and a suffix.
fn with_prefixes(bytes: &mut &[u8], most: usize) -> Result<(Vec<u8>, Vec<i32>)> {
    let (prefixes, mut lengths) = (delta::read::<i32>(bytes, most)?, delta::read::<i32>(bytes, most)?);
    ensure(prefixes.len() == lengths.len(), "prefixes and suffixes differ in number")?;
    let (mut total, mut last) = (0, 0);
    for (&prefix, &suffix) in prefixes.iter().zip(&lengths) {
        ensure(
            prefix as u32 as usize <= last && suffix as u32 as usize <= bytes.len(),
            "a prefix or suffix is too long",
        )?;
        last = prefix as usize + suffix as usize;
        total += last;
        if total >= limits::DECOMPRESSION.max {
            return Err(Flaw::refused(limits::DECOMPRESSION.exceeded("a page's strings are too long")));
        }
    }
    let (mut strings, mut last_start) = (Vec::with_capacity(total.min(64 * bytes.len())), 0);
    for (&prefix, length) in prefixes.iter().zip(&mut lengths) {
        let start = std::mem::replace(&mut last_start, strings.len());
        strings.extend_from_within(start..start + prefix as usize);
        strings.extend_from_slice(bytes.split_off(..*length as usize).ok_or(Flaw::EndsEarly)?);
        *length += prefix;
    }
    Ok((strings, lengths))
}

/// The values of one batch, which come from one or more pages. `T` has the size of a lane.
pub(super) struct Gathered<T: Lane> {
    lanes: Vec<T>,
    /// The batch, while it is one piece of one page, which need not be copied.
    borrowed: Option<ScalarBuffer<T>>,
    strings: Vec<Buffer>,
    is_text: bool,
}

pub(super) trait Lane: ArrowNativeType {
    /// A view, as one of the buffer with this index. Other lanes have no buffers.
    fn in_buffer(self, _: usize) -> Self {
        self
    }
}

impl Lane for u32 {}

impl Lane for u64 {}

impl Lane for u128 {
    fn in_buffer(self, index: usize) -> Self {
        self | (if self as u32 as usize > INLINE { index as u128 } else { 0 }) << 64
    }
}

impl<T: Lane> Gathered<T> {
    pub(super) fn new() -> Self {
        Self { lanes: Vec::new(), borrowed: None, strings: Vec::new(), is_text: true }
    }

    fn owned(&mut self) -> &mut Vec<T> {
        self.borrowed.take().inspect(|lanes| self.lanes.extend_from_slice(lanes));
        &mut self.lanes
    }

    /// Accounts for the lanes from `start` on, which came from these values.
    fn adopt(&mut self, values: &Values, start: usize) {
        self.is_text &= values.is_text;
        let Some(strings) = &values.strings else { return };
        if self.strings.last().is_none_or(|last| !last.ptr_eq(strings)) {
            self.strings.push(strings.clone());
        }
        if let index @ 1.. = self.strings.len() - 1 {
            self.lanes[start..].iter_mut().for_each(|lane| *lane = lane.in_buffer(index));
        }
    }

    pub(super) fn copy(&mut self, values: &Values, from: usize, count: usize) -> Result<()> {
        ensure(from + count <= values.count, "a page has too few values")?;
        let (lanes, start) = (ScalarBuffer::<T>::new(values.lanes.clone(), from, count), self.owned().len());
        if start == 0 && self.strings.is_empty() {
            self.borrowed = Some(lanes)
        } else {
            self.lanes.extend_from_slice(&lanes)
        }
        self.adopt(values, start);
        Ok(())
    }

    pub(super) fn look_up(&mut self, dictionary: &Values, indices: &mut Hybrid, count: usize) -> Result<()> {
        const STEP: usize = 1024;
        let (entries, start, mut some) = (dictionary.lanes.typed_data::<T>(), self.owned().len(), [0; STEP]);
        self.lanes.reserve(count);
        for done in (0..count).step_by(STEP) {
            let some = &mut some[..STEP.min(count - done)];
            indices.read(some)?;
            let greatest = some.iter().fold(0, |greatest, &index| greatest.max(index));
            ensure((greatest as usize) < entries.len(), "an index is past the end of its dictionary")?;
            // SAFETY: the greatest index has just been checked.
            self.lanes.extend(some.iter().map(|&index| unsafe { *entries.get_unchecked(index as usize) }));
        }
        self.adopt(dictionary, start);
        Ok(())
    }

    /// An ordinary array, with zero under each null. There must be a value for each valid slot.
    pub(super) fn finish(mut self, leaf: &Leaf, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        if let Some(nulls) = &nulls {
            let (mut spaced, dense) =
                (vec![T::default(); nulls.len()], self.borrowed.as_deref().unwrap_or(&self.lanes));
            nulls.valid_indices().zip(dense).for_each(|(slot, &lane)| spaced[slot] = lane);
            (self.lanes, self.borrowed) = (spaced, None);
        }
        let lanes = self.borrowed.map_or_else(|| Buffer::from_vec(self.lanes), ScalarBuffer::into_inner);
        array(leaf, lanes, self.strings, self.is_text, nulls)
    }
}

fn binaries(views: Buffer, strings: Vec<Buffer>, nulls: Option<NullBuffer>) -> BinaryViewArray {
    if cfg!(debug_assertions) {
        return BinaryViewArray::new(views.into(), strings, nulls);
    }
    // SAFETY: every view is zero, or was made by `view` after a check that it lies in its buffer, whose index `adopt`
    // has set. Builds with debug assertions check this, above.
    unsafe { BinaryViewArray::new_unchecked(views.into(), strings, nulls) }
}

/// Narrow integers stay 32 bits wide, and an `INT96` is ticks, as `import_scalar` allows.
fn array(
    leaf: &Leaf,
    lanes: Buffer,
    strings: Vec<Buffer>,
    is_text: bool,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    macro_rules! primitive {
        ($T:ty) => {
            Arc::new(PrimitiveArray::<$T>::new(lanes.into(), nulls).with_data_type(leaf.data_type.clone()))
        };
    }
    let count = lanes.len() / lane_bytes(leaf);
    Ok(match (&leaf.data_type, leaf.physical) {
        (DataType::Null, _) => Arc::new(NullArray::new(count)),
        (DataType::UInt32, _) => primitive!(UInt32Type),
        (DataType::UInt64, _) => primitive!(UInt64Type),
        (DataType::Date32, _) => primitive!(Date32Type),
        (DataType::Decimal32(..), _) => primitive!(Decimal32Type),
        (DataType::Decimal64(..), _) => primitive!(Decimal64Type),
        (DataType::Decimal128(..), _) => primitive!(Decimal128Type),
        (DataType::Time32(_), _) => primitive!(Time32MillisecondType),
        (DataType::Time64(TimeUnit::Microsecond), _) => primitive!(Time64MicrosecondType),
        (DataType::Time64(_), _) => primitive!(Time64NanosecondType),
        (DataType::Timestamp(TimeUnit::Millisecond, _), _) => primitive!(TimestampMillisecondType),
        (DataType::Timestamp(TimeUnit::Microsecond, _), _) => primitive!(TimestampMicrosecondType),
        (DataType::Timestamp(..), Physical::Int64) => primitive!(TimestampNanosecondType),
        (DataType::FixedSizeBinary(_), _) => Arc::new(FixedSizeBinaryArray::new(16, lanes, nulls)),
        (_, Physical::Int32) => Arc::new(PrimitiveArray::<Int32Type>::new(lanes.into(), nulls)),
        (_, Physical::Int64 | Physical::Int96) => Arc::new(PrimitiveArray::<Int64Type>::new(lanes.into(), nulls)),
        (_, Physical::Float) => Arc::new(PrimitiveArray::<Float32Type>::new(lanes.into(), nulls)),
        (_, Physical::Double) => Arc::new(PrimitiveArray::<Float64Type>::new(lanes.into(), nulls)),
        (_, Physical::Bool) => {
            let lanes = lanes.typed_data::<u32>();
            Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(count, |slot| lanes[slot] != 0), nulls))
        }
        (DataType::Float16, _) => {
            let halves = Buffer::from_vec(lanes.typed_data::<u128>().iter().map(|view| (view >> 32) as u16).collect());
            Arc::new(PrimitiveArray::<Float16Type>::new(halves.into(), nulls))
        }
        (DataType::Decimal256(..), _) => {
            let digits = binaries(lanes, strings, None).bytes_iter().map(big_number).collect::<Result<Vec<_>>>()?;
            Arc::new(PrimitiveArray::<Decimal256Type>::new(digits.into(), nulls).with_data_type(leaf.data_type.clone()))
        }
        _ if is_text && cfg!(debug_assertions) => Arc::new(StringViewArray::new(lanes.into(), strings, nulls)),
        // SAFETY: `is_text` holds only if every page that gave a view was checked to hold UTF-8 strings.
        _ if is_text => Arc::new(unsafe { binaries(lanes, strings, nulls).to_string_view_unchecked() }),
        _ => Arc::new(binaries(lanes, strings, nulls)),
    })
}
