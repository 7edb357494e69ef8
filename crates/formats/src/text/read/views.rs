//! String columns as views into their block.

#![allow(unsafe_code)]

use arrow_array::StringViewArray;
use arrow_buffer::{Buffer, NullBuffer};

use super::cell::Cell;
use super::common::{Group, Spelling, Views, each_group};
use crate::InstructionSet;

/// The column of these cells. `block` must be UTF-8 wherever a cell lies, and padded.
pub(super) fn string_views(
    set: InstructionSet,
    block: &Buffer,
    cells: &[Cell],
    nulls: Option<NullBuffer>,
) -> StringViewArray {
    let (text, mut views, mut group) = (block.as_slice(), Vec::with_capacity(cells.len()), Group::new());
    let mut longest = 0;
    each_group(cells, |members, count| {
        set.run(
            #[inline(always)]
            || {
                Views.read(text, members, &mut group);
                views.extend(group.values[..count].iter().map(|&[low, high]| u128::from(high) << 64 | u128::from(low)));
                longest = longest.max(super::common::longest(members));
            },
        );
    });
    // Short strings lie in their views, and then the column need not keep the block alive.
    let buffers = Vec::from_iter((longest as usize > Views::LONGEST_INLINE).then(|| block.clone()));
    if cfg!(debug_assertions) {
        return StringViewArray::new(views.into(), buffers, nulls);
    }
    // SAFETY: each cell lies in the block, which the reader has validated as UTF-8, and starts and ends beside a
    // delimiter or quote. Builds with debug assertions check all of this, above.
    unsafe { StringViewArray::new_unchecked(views.into(), buffers, nulls) }
}
