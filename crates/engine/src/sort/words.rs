//! Values as 64-bit words whose order as integers is the values' order.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, PrimitiveArray, downcast_primitive};
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer, ScalarBuffer};
use arrow_schema::DataType;

use crate::keys::{Lanes, view_bytes};

/// How a type's bits differ from its words.
#[derive(Clone, Copy)]
struct Coding {
    /// The sign bit, or 0 for a type with none.
    sign: u64,
    /// The bits below the sign, for a real. They run backwards when it is negative.
    magnitude: u64,
}

impl Coding {
    fn of(ty: &DataType) -> Self {
        let sign = 1 << (8 * ty.primitive_width().unwrap_or(1) - 1);
        match ty {
            ty if ty.is_floating() => Coding { sign, magnitude: sign - 1 },
            ty if ty.is_signed_integer() => Coding { sign, magnitude: 0 },
            _ => Coding { sign: 0, magnitude: 0 },
        }
    }

    #[inline]
    fn unfold(self, bits: u64) -> u64 {
        if bits & self.sign == 0 { bits } else { bits ^ self.magnitude }
    }
}

/// The first word of each row. For a type of at most 64 bits it is the whole value.
pub(crate) fn order_words(array: &dyn Array) -> Vec<u64> {
    let mut words = vec![0; array.len()];
    match Lanes::of(array) {
        lanes @ (Lanes::Wide(_) | Lanes::Views(..)) => {
            words.iter_mut().enumerate().for_each(|(row, word)| *word = long_word(&lanes, row, 0));
        }
        lanes => {
            let coding = Coding::of(array.data_type());
            lanes.zip_words(words.iter_mut(), |word, bits| *word = coding.unfold(bits) ^ coding.sign);
        }
    }
    words
}

/// The reverse of [`order_words`], for a type of at most 64 bits.
pub(crate) fn from_order_word(words: impl Iterator<Item = u64>, nulls: NullBuffer, ty: &DataType) -> ArrayRef {
    fn narrow<T: ArrowNativeType>(bits: impl Iterator<Item = u64>, cut: impl Fn(u64) -> T) -> Buffer {
        bits.map(cut).collect::<Vec<T>>().into()
    }
    let (coding, rows) = (Coding::of(ty), nulls.len());
    let bits = words.map(|word| coding.unfold(word ^ coding.sign));
    let buffer = match ty.primitive_width() {
        None => return Arc::new(BooleanArray::new(bits.map(|bit| bit == 1).collect(), Some(nulls))),
        Some(1) => narrow(bits, |bits| bits as u8),
        Some(2) => narrow(bits, |bits| bits as u16),
        Some(4) => narrow(bits, |bits| bits as u32),
        Some(_) => narrow(bits, |bits| bits),
    };
    macro_rules! typed {
        ($t:ty) => {
            Arc::new(PrimitiveArray::<$t>::new(ScalarBuffer::new(buffer, 0, rows), Some(nulls)))
        };
    }
    downcast_primitive!(ty => (typed), _ => unreachable!("a type with a width is primitive"))
}

/// Word number `depth` of a value of more than 64 bits: seven of its bytes, then how many were left, counting to 8.
#[inline]
pub(super) fn long_word(lanes: &Lanes<'_>, row: usize, depth: usize) -> u64 {
    let bytes = match lanes {
        Lanes::Views(views, _) if views[row] as u32 <= 12 => {
            let left = (views[row] as u32 as usize).saturating_sub(7 * depth);
            let head = (views[row] >> 32 >> (56 * depth.min(2))) as u64;
            return head.swap_bytes() & !0xff | left.min(8) as u64;
        }
        Lanes::Views(views, buffers) => view_bytes(views[row], buffers),
        Lanes::Wide(values) => &values[row],
        _ => unreachable!("only long values have several words"),
    };
    let left = bytes.get(7 * depth..).unwrap_or_default();
    match left.first_chunk() {
        Some(&head) => u64::from_be_bytes(head) & !0xff | 8,
        None => {
            left.iter().enumerate().fold(left.len() as u64, |word, (at, &byte)| word | u64::from(byte) << (56 - 8 * at))
        }
    }
}

/// Whether values that share this word of [`long_word`] can differ in a later one.
pub(super) fn continues(word: u64) -> bool {
    word as u8 == 8
}
