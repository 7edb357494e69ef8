//! Strings and bytes, as views of the stream that holds them.

#![allow(unsafe_code)]

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryViewArray, StringViewArray};
use arrow_buffer::{Buffer, NullBuffer};

use super::column::spread;
use super::input::Input;
use crate::orc::{Decoded, Fault};

/// Valid views, each of which is UTF-8 if `is_text`. Text that is not stays bytes, to be refused with its row or read
/// as bytes.
pub(super) struct Strings {
    views: Vec<u128>,
    buffers: Vec<Buffer>,
    is_text: bool,
}

/// The most that a view can point into.
const BUFFER_BYTES: u64 = i32::MAX as u64;

impl Strings {
    /// Takes strings of these lengths, which lie end to end.
    pub(super) fn read(mut lengths: &[i64], input: &mut Input, mut is_text: bool) -> Decoded<Self> {
        let (mut views, mut buffers) = (Vec::with_capacity(lengths.len()), Vec::new());
        if lengths.iter().fold(0, |all, &length| all | length as u64) > BUFFER_BYTES {
            return Err(Fault::Corrupt("a string has an impossible length"));
        }
        while !lengths.is_empty() {
            let (mut count, mut total) = (lengths.len(), lengths.iter().sum::<i64>());
            while total as u64 > BUFFER_BYTES {
                count -= 1;
                total -= lengths[count];
            }
            let (own, bytes) = (lengths.split_off(..count).expect("no more than all"), input.take(total as usize)?);
            let (text, buffer, mut end) = (&bytes[..], buffers.len(), 0);
            views.extend(own.iter().map(move |&length| {
                end += length as usize;
                view(text, buffer, end - length as usize, length as usize)
            }));
            is_text = is_text && (bytes.is_ascii() || splits_as_text(&bytes, own));
            buffers.push(bytes.into());
        }
        Ok(Self { views, buffers, is_text })
    }

    /// The entries of a dictionary that have these numbers.
    pub(super) fn pick(&self, numbers: &[i64]) -> Decoded<Self> {
        let (entries, last) = (&self.views[..], self.views.len().saturating_sub(1));
        // The sign bit is set by a number that is negative or too large.
        let signs =
            numbers.iter().fold(0, |signs, &number| signs | number | (entries.len() as i64 - 1).wrapping_sub(number));
        if signs < 0 {
            return Err(Fault::Corrupt("a value is missing from its dictionary"));
        }
        let views = match entries {
            [] => Vec::new(),
            _ => numbers.iter().map(move |&number| entries[last.min(number as usize)]).collect(),
        };
        Ok(Self { views, buffers: self.buffers.clone(), is_text: self.is_text })
    }

    /// There is a string for each valid row.
    pub(super) fn into_array(self, nulls: Option<NullBuffer>) -> ArrayRef {
        let (views, buffers) = (spread(self.views, nulls.as_ref()).into(), Arc::<[Buffer]>::from(self.buffers));
        match self.is_text {
            // SAFETY: `read` made each view from bytes inside its buffer, and checked that they are UTF-8. `spread`
            // gives a view for each row, and adds only empty ones.
            true => Arc::new(unsafe { StringViewArray::new_unchecked(views, buffers, nulls) }),
            // SAFETY: as above, and bytes need not be UTF-8.
            false => Arc::new(unsafe { BinaryViewArray::new_unchecked(views, buffers, nulls) }),
        }
    }
}

/// The lengths add up to that of the bytes.
fn splits_as_text(bytes: &[u8], lengths: &[i64]) -> bool {
    let mut end = 0;
    simdutf8::basic::from_utf8(bytes).is_ok_and(|text| {
        lengths.iter().all(|&length| {
            end += length as usize;
            text.is_char_boundary(end)
        })
    })
}

#[inline(always)]
fn view(bytes: &[u8], buffer: usize, start: usize, length: usize) -> u128 {
    /// The bits of a view that hold a string's bytes, by its length. A long string has four there.
    const MASKS: [u128; 14] = {
        let (mut masks, mut length) = ([(u32::MAX as u128) << 32; 14], 0);
        while length <= 12 {
            masks[length] = ((1 << (8 * length)) - 1) << 32;
            length += 1;
        }
        masks
    };
    let Some(&head) = bytes[start..].first_chunk() else {
        return arrow_array::builder::make_view(&bytes[start..start + length], buffer as u32, start as u32);
    };
    let place = std::hint::select_unpredictable(length > 12, (start as u64) << 32 | buffer as u64, 0);
    u128::from_le_bytes(head) << 32 & MASKS[length.min(13)] | u128::from(place) << 64 | length as u128
}
