//! String columns as views into their block.

#![allow(unsafe_code)]

use arrow_array::StringViewArray;
use arrow_buffer::{Buffer, NullBuffer};

use super::cell::Cell;

const LONGEST_INLINE: usize = 12;

/// For each length, the bits of a view that hold text, and the bits that hold an offset.
const MASKS: [[u64; 3]; LONGEST_INLINE + 2] = {
    let (mut masks, mut len) = ([[u64::MAX << 32, 0, u64::MAX]; LONGEST_INLINE + 2], 0);
    while len <= LONGEST_INLINE {
        let text = ((1u128 << (8 * len)) - 1) << 32;
        masks[len] = [text as u64, (text >> 64) as u64, 0];
        len += 1;
    }
    masks
};

/// The column of these cells. `block` must be UTF-8 wherever a cell lies, and padded.
pub(super) fn string_views(block: &Buffer, cells: &[Cell], nulls: Option<NullBuffer>) -> StringViewArray {
    let text = block.as_slice();
    let view = move |cell: &Cell| {
        let bytes: &[u8; 12] = text[cell.start()..cell.start() + 12].try_into().expect("the slice has twelve bytes");
        let [front, back, offset] = MASKS[cell.len().min(LONGEST_INLINE + 1)];
        let word = |at: usize| u64::from_le_bytes(bytes[at..at + 8].try_into().expect("the slice has eight bytes"));
        let low = cell.len() as u64 | (word(0) << 32 & front);
        let high = (word(4) & back) | ((cell.start() as u64) << 32 & offset);
        u128::from(high) << 64 | u128::from(low)
    };
    let mut views = Vec::with_capacity(cells.len());
    views.extend(cells.iter().map(view));
    // Short strings lie in their views, and then the column need not keep the block alive.
    let buffers = Vec::from_iter(cells.iter().any(|cell| cell.len() > LONGEST_INLINE).then(|| block.clone()));
    if cfg!(debug_assertions) {
        return StringViewArray::new(views.into(), buffers, nulls);
    }
    // SAFETY: each cell lies in the block, which the reader has validated as UTF-8, and starts and ends beside a
    // delimiter or quote. Builds with debug assertions check all of this, above.
    unsafe { StringViewArray::new_unchecked(views.into(), buffers, nulls) }
}
