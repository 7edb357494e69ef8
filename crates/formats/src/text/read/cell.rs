//! Where each value lies in a block, after its quotes and escapes are gone.

use std::ops::Range;

/// A start, a length and two flags, in one word so that loops over cells vectorise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell(u64);

const QUOTED: u64 = 1 << 63;
const NULL: u64 = 1 << 62;

impl Cell {
    #[inline]
    pub(super) fn bare(range: Range<usize>) -> Self {
        Self(range.start as u64 | ((range.end - range.start) as u64) << 32)
    }

    /// The text between two separators.
    #[inline]
    pub(super) fn between([before, after]: [u32; 2]) -> Self {
        Self::bare(before.wrapping_add(1) as usize..after as usize)
    }

    /// The text inside the quotes, if this has any.
    #[inline]
    pub(super) fn unquoted(self, quoted: bool) -> Self {
        Self(self.0 + std::hint::select_unpredictable(quoted, QUOTED + 1 - (2 << 32), 0))
    }

    /// No value. The place is for a message.
    #[inline]
    pub(super) fn null(at: usize) -> Self {
        Self(at as u64 | NULL)
    }

    #[inline]
    pub(super) fn start(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline]
    pub(super) fn len(self) -> usize {
        ((self.0 & (NULL - 1)) >> 32) as usize
    }

    #[inline]
    pub(super) fn range(self) -> Range<usize> {
        self.start()..self.start() + self.len()
    }

    #[inline]
    pub(super) fn is_quoted(self) -> bool {
        self.0 & QUOTED != 0
    }

    #[inline]
    pub(super) fn is_null(self) -> bool {
        self.0 & NULL != 0
    }

    pub(super) fn any_null(cells: &[Self]) -> bool {
        Self(cells.iter().fold(0, |bits, cell| bits | cell.0)).is_null()
    }

    /// Null, or empty without quotes: no value of any type but a string.
    #[inline]
    pub(super) fn is_absent(self) -> bool {
        (self.0 & !NULL) >> 32 == 0
    }

    /// Ends the text sooner, after it was unescaped in place. The bytes left over become blanks, so that the block
    /// stays as valid as it was.
    pub(super) fn shorten(&mut self, end: usize, text: &mut [u8]) {
        text[end..self.range().end].fill(b' ');
        self.0 = self.0 & QUOTED | Self::bare(self.start()..end).0;
    }
}

/// One column of a block.
#[derive(Default)]
pub(super) struct Cells {
    pub(super) values: Vec<Cell>,
    /// For arrays and maps: how many items each value has, and the items, or the keys and the values.
    pub(super) lengths: Vec<usize>,
    pub(super) children: Vec<Cells>,
}

impl Cells {
    pub(super) fn clear(&mut self) {
        self.values.clear();
        self.lengths.clear();
        self.children.clear();
    }
}
