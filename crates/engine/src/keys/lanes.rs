//! A flat column as raw bits, so that code that only compares values is written once for each width.

use arrow_array::cast::AsArray;
use arrow_array::{Array, downcast_primitive_array};
use arrow_buffer::{BooleanBuffer, Buffer};
use arrow_schema::DataType;

pub(crate) enum Lanes<'a> {
    Bits(&'a BooleanBuffer),
    U8(&'a [u8]),
    U16(&'a [u16]),
    U32(&'a [u32]),
    U64(&'a [u64]),
    Wide(&'a [[u8; 16]]),
    Views(&'a [u128], &'a [Buffer]),
}

impl<'a> Lanes<'a> {
    pub(crate) fn of(array: &'a dyn Array) -> Self {
        let buffer: &Buffer = downcast_primitive_array! {
            array => array.values().inner(),
            DataType::Boolean => return Lanes::Bits(array.as_boolean().values()),
            DataType::FixedSizeBinary(16) => return Lanes::Wide(array.as_fixed_size_binary().value_data().as_chunks().0),
            DataType::Utf8View => return Lanes::Views(array.as_string_view().views(), array.as_string_view().data_buffers()),
            DataType::BinaryView => return Lanes::Views(array.as_binary_view().views(), array.as_binary_view().data_buffers()),
            other => unreachable!("front ends allow no {other} as a key"),
        };
        match array.data_type().primitive_width() {
            Some(1) => Lanes::U8(buffer.typed_data()),
            Some(2) => Lanes::U16(buffer.typed_data()),
            Some(4) => Lanes::U32(buffer.typed_data()),
            _ => Lanes::U64(buffer.typed_data()),
        }
    }

    /// Pairs each target with its row's bits, zero-extended. Only for lanes of at most 64 bits.
    #[inline]
    pub(crate) fn zip_words<T>(&self, targets: impl Iterator<Item = T>, mut visit: impl FnMut(T, u64)) {
        match self {
            Lanes::Bits(bits) => targets.zip(bits.iter()).for_each(|(target, bit)| visit(target, bit.into())),
            Lanes::U8(values) => targets.zip(*values).for_each(|(target, &value)| visit(target, value.into())),
            Lanes::U16(values) => targets.zip(*values).for_each(|(target, &value)| visit(target, value.into())),
            Lanes::U32(values) => targets.zip(*values).for_each(|(target, &value)| visit(target, value.into())),
            Lanes::U64(values) => targets.zip(*values).for_each(|(target, &value)| visit(target, value)),
            Lanes::Wide(_) | Lanes::Views(..) => unreachable!("callers handle wide lanes themselves"),
        }
    }
}

/// The bytes of a view that is too long to be inline.
#[inline]
pub(crate) fn view_bytes(view: u128, buffers: &[Buffer]) -> &[u8] {
    let (length, buffer, offset) = (view as u32 as usize, (view >> 64) as u32 as usize, (view >> 96) as usize);
    &buffers[buffer][offset..offset + length]
}
