//! Values of a fixed size, held as integers: a real as its bits, and a GUID as the number that its bytes spell.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType;

use super::chunk::{Extremes, Store, counted, index_width, write_indices};
use crate::InstructionSet;
use crate::parquet::bits::{pack, write_hybrid};
use crate::parquet::delta;
use crate::parquet::metadata::Encoding;
use crate::parquet::schema::{Leaf, Physical};

pub(super) struct Numbers<T> {
    physical: Physical,
    width: usize,
    is_unsigned: bool,
    values: Vec<T>,
    encoding: Encoding,
    entries: Vec<T>,
    indices: Vec<u32>,

    /// As keys.
    extremes: Option<(T, T)>,
}

pub(super) trait Word: ArrowNativeType + Ord + Into<i128> + std::ops::BitXor<Output = Self> {
    const MIN: Self;
    const MAX: Self;
    /// The bits of infinity, for the sizes that a real has.
    const INFINITY: Self;
    fn wrapped(number: i128) -> Self;
    fn delta_bytes(values: &[Self]) -> usize;
    fn write_delta(values: &[Self], out: &mut Vec<u8>);
    fn write_plain(values: &[Self], width: usize, out: &mut Vec<u8>);
}

macro_rules! word {
    ($T:ty, $real:ty) => {
        impl Word for $T {
            const MIN: Self = <$T>::MIN;
            const MAX: Self = <$T>::MAX;
            const INFINITY: Self = <$real>::INFINITY.to_bits() as Self;

            #[inline(always)]
            fn wrapped(number: i128) -> Self {
                number as Self
            }

            fn delta_bytes(values: &[Self]) -> usize {
                delta::estimate(values)
            }

            #[inline(always)]
            fn write_delta(values: &[Self], out: &mut Vec<u8>) {
                delta::write(values, out);
            }

            fn write_plain(values: &[Self], _: usize, out: &mut Vec<u8>) {
                out.extend(values.iter().flat_map(|value| value.to_le_bytes()));
            }
        }
    };
}

word!(i32, f32);
word!(i64, f64);

impl Word for i128 {
    const MIN: Self = i128::MIN;
    const MAX: Self = i128::MAX;
    const INFINITY: Self = 0;

    fn wrapped(number: i128) -> Self {
        number
    }

    fn delta_bytes(_: &[Self]) -> usize {
        usize::MAX
    }

    fn write_delta(_: &[Self], _: &mut Vec<u8>) {
        unreachable!("it is never the smallest encoding")
    }

    fn write_plain(values: &[Self], width: usize, out: &mut Vec<u8>) {
        let start = out.len();
        out.resize(start + values.len() * width + 16, 0);
        for (index, value) in values.iter().enumerate() {
            out[start + index * width..][..16].copy_from_slice(&(value << (128 - 8 * width)).to_be_bytes());
        }
        out.truncate(start + values.len() * width);
    }
}

impl<T: Word> Numbers<T> {
    pub(super) fn new(leaf: &Leaf) -> Self {
        let (values, encoding, entries, indices) = Default::default();
        let (physical, width, is_unsigned) = (leaf.physical, leaf.width, leaf.is_unsigned());
        Self { physical, width, is_unsigned, values, encoding, entries, indices, extremes: None }
    }

    fn is_real(&self) -> bool {
        matches!(self.physical, Physical::Float | Physical::Double)
    }

    /// Turns a real's bits into a number in the same order, and back.
    #[inline(always)]
    fn real_key(bits: T) -> T {
        bits ^ if bits < T::default() { T::MAX } else { T::default() }
    }

    /// The extreme keys of these values. The least is above the greatest if there are none.
    #[inline(always)]
    fn extreme_keys(&self, values: &[T]) -> (T, T) {
        let widen = |(least, greatest): (T, T), (low, high): (T, T)| (least.min(low), greatest.max(high));
        if !self.is_real() {
            let flip = if self.is_unsigned { T::MIN } else { T::default() };
            return values.iter().map(|&value| (value ^ flip, value ^ flip)).fold((T::MAX, T::MIN), widen);
        }
        values.iter().map(|&bits| (Self::real_key(bits), Self::real_key(bits))).fold((T::MAX, T::MIN), widen)
    }

    /// Beside a NaN there are none: other readers would take the bounds to cover it, and give wrong rows.
    fn plain_extremes(&self, (least, greatest): (T, T)) -> Extremes {
        let plain = |key: T, zero: T| {
            let value = match key {
                // The format wants the lower zero for a least value, and the higher for a greatest.
                _ if self.is_real() && matches!(key.into(), -1 | 0) => zero,
                _ if self.is_real() => Self::real_key(key),
                _ if self.is_unsigned => key ^ T::MIN,
                _ => key,
            };
            let mut bytes = Vec::new();
            T::write_plain(&[value], self.width, &mut bytes);
            bytes.truncate(self.width);
            bytes
        };
        let has_nan = self.is_real() && (least < Self::real_key(T::INFINITY ^ T::MIN) || greatest > T::INFINITY);
        (least <= greatest && !has_nan).then(|| (plain(least, T::MIN), plain(greatest, T::default())))
    }

    /// Makes a dictionary, unless it and its indices would take `budget` bytes or more.
    fn try_dictionary(&mut self, budget: usize) -> bool {
        const MOST_ENTRIES: usize = 1 << 16;
        const SAMPLE: usize = 4096;
        let (values, width) = (&self.values, self.width);
        let runs = 1 + values.iter().zip(&values[1..]).filter(|(a, b)| a != b).count();
        let size = |entries: usize| {
            let bits = index_width(entries);
            entries * width + (values.len() * bits / 8).min(runs * (4 + bits))
        };
        // The largest dictionary that would pay.
        let most =
            (0..17).rev().fold(0, |most, bit| if size(most + (1 << bit)) < budget { most + (1 << bit) } else { most });
        let most = most.min(MOST_ENTRIES).min(runs);
        let bits = (4 * most).max(2).next_power_of_two().ilog2();
        // An open-addressed table of one more than each entry's index.
        let mut slots = vec![0u32; 1 << bits];
        self.indices.resize(values.len(), 0);
        // Chains this long come only from values made to collide, and then there is no dictionary.
        let mut probes_left = 4 * values.len() + 1024;
        for (row, (&value, index)) in values.iter().zip(&mut self.indices).enumerate() {
            let folded = value.into() as u64 ^ ((value.into() >> 64) as u64).rotate_left(23);
            let mut slot = ((folded ^ folded >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - bits)) as usize;
            *index = loop {
                match slots[slot] {
                    0 if self.entries.len() >= most || (row == SAMPLE && self.entries.len() > SAMPLE - SAMPLE / 32) => {
                        return false;
                    }
                    0 => {
                        self.entries.push(value);
                        slots[slot] = self.entries.len() as u32;
                    }
                    entry if self.entries[entry as usize - 1] == value => break entry - 1,
                    _ if probes_left == 0 => return false,
                    _ => (slot, probes_left) = ((slot + 1) & ((1 << bits) - 1), probes_left - 1),
                }
            };
        }
        true
    }

    fn extend<S: ArrowNativeType>(&mut self, array: &ArrayRef, word: impl Fn(S) -> i128) {
        let data = array.to_data();
        let values = &data.buffer::<S>(0)[..array.len()];
        match array.nulls().filter(|nulls| nulls.null_count() > 0) {
            Some(nulls) => self.values.extend(nulls.valid_indices().map(|slot| T::wrapped(word(values[slot])))),
            None => self.values.extend(values.iter().map(|&value| T::wrapped(word(value)))),
        }
    }
}

impl<T: Word> Store for Numbers<T> {
    fn push(&mut self, array: &ArrayRef) -> usize {
        match array.data_type() {
            DataType::Boolean => {
                self.values.extend(array.as_boolean().iter().flatten().map(|value| T::wrapped(value.into())))
            }
            DataType::FixedSizeBinary(_) => {
                let guids = array.as_fixed_size_binary().iter().flatten();
                self.values
                    .extend(guids.map(|bytes| T::wrapped(i128::from_be_bytes(crate::parquet::bits::padded(bytes)))));
            }
            DataType::Int8 => self.extend::<i8>(array, i128::from),
            DataType::UInt8 => self.extend::<u8>(array, i128::from),
            DataType::Int16 => self.extend::<i16>(array, i128::from),
            DataType::UInt16 => self.extend::<u16>(array, i128::from),
            DataType::Decimal128(..) => self.extend::<i128>(array, i128::from),
            _ if self.width == 4 => self.extend::<i32>(array, i128::from),
            _ => self.extend::<i64>(array, i128::from),
        }
        (array.len() - array.null_count()) * self.width
    }

    fn held_bytes(&self) -> usize {
        size_of_val(self.values.as_slice())
    }

    fn choose(&mut self) -> Encoding {
        let plain = self.values.len() * self.width;
        let delta = if self.is_real() { usize::MAX } else { T::delta_bytes(&self.values) };
        let physical = self.physical;
        self.encoding = match physical {
            _ if self.values.is_empty() => Encoding::PLAIN,
            Physical::Bool if self.values.chunk_by(T::eq).count() * 64 < self.values.len() => Encoding::RLE,
            Physical::Bool => Encoding::PLAIN,
            _ if self.try_dictionary(plain.min(delta)) => Encoding::RLE_DICTIONARY,
            // Whole bytes compress better than packed bits, so a small saving is none.
            _ if delta < plain - plain / 8 => Encoding::DELTA_BINARY_PACKED,
            _ => Encoding::PLAIN,
        };
        self.encoding
    }

    fn write_dictionary(&self, out: &mut Vec<u8>) -> usize {
        T::write_plain(&self.entries, self.width, out);
        self.entries.len()
    }

    fn write_page(&mut self, range: Range<usize>, set: InstructionSet, out: &mut Vec<u8>) -> Extremes {
        let values = &self.values[range.clone()];
        let bits = || values.iter().map(|&value| value.into() as u8).collect::<Vec<_>>();
        match self.encoding {
            Encoding::RLE_DICTIONARY => write_indices(&self.indices[range], self.entries.len(), out),
            Encoding::DELTA_BINARY_PACKED => set.run(
                #[inline(always)]
                || T::write_delta(values, out),
            ),
            Encoding::RLE => counted(out, |out| write_hybrid(&bits(), 1, out)),
            _ if self.physical == Physical::Bool => pack(&bits(), 1, out),
            _ => T::write_plain(values, self.width, out),
        }
        let keys = set.run(
            #[inline(always)]
            || self.extreme_keys(values),
        );
        self.extremes = Some(self.extremes.map_or(keys, |(least, greatest)| (least.min(keys.0), greatest.max(keys.1))));
        self.plain_extremes(keys)
    }

    fn extremes(&self) -> Extremes {
        self.plain_extremes(self.extremes?)
    }

    fn for_each(&self, visit: &mut dyn FnMut(&[u8])) {
        let mut plain = Vec::new();
        T::write_plain(
            if self.encoding == Encoding::RLE_DICTIONARY { &self.entries } else { &self.values },
            self.width,
            &mut plain,
        );
        plain.chunks(self.width).for_each(visit);
    }

    fn clear(&mut self) {
        self.values.clear();
        (self.entries, self.indices, self.extremes) = Default::default();
    }
}
