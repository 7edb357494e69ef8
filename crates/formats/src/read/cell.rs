//! Where each value lies in a block, after its quotes and escapes are gone.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell {
    start: u32,
    /// The length, under two flags.
    bits: u32,
}

const QUOTED: u32 = 1 << 31;
const NULL: u32 = 1 << 30;

impl Cell {
    #[inline]
    pub(super) fn bare(range: Range<usize>) -> Self {
        Self { start: range.start as u32, bits: (range.end - range.start) as u32 }
    }

    /// The text between two separators.
    #[inline]
    pub(super) fn between([before, after]: [u32; 2]) -> Self {
        let start = before.wrapping_add(1);
        Self { start, bits: after - start }
    }

    /// The text inside the quotes, if this has any.
    #[inline]
    pub(super) fn unquoted(self, quoted: bool) -> Self {
        let quotes = u32::from(quoted);
        Self { start: self.start + quotes, bits: self.bits + quotes * (QUOTED - 2) }
    }

    /// No value. The place is for a message.
    #[inline]
    pub(super) fn null(at: usize) -> Self {
        Self { start: at as u32, bits: NULL }
    }

    #[inline]
    pub(super) fn start(self) -> usize {
        self.start as usize
    }

    #[inline]
    pub(super) fn len(self) -> usize {
        (self.bits & (NULL - 1)) as usize
    }

    #[inline]
    pub(super) fn range(self) -> Range<usize> {
        self.start()..self.start() + self.len()
    }

    #[inline]
    pub(super) fn is_quoted(self) -> bool {
        self.bits & QUOTED != 0
    }

    #[inline]
    pub(super) fn is_null(self) -> bool {
        self.bits & NULL != 0
    }

    /// Null, or empty without quotes: no value of any type but a string.
    #[inline]
    pub(super) fn is_absent(self) -> bool {
        self.bits & !NULL == 0
    }

    /// Ends the text sooner, after it was unescaped in place. The bytes left over become blanks, so that the block
    /// stays as valid as it was.
    pub(super) fn shorten(&mut self, end: usize, text: &mut [u8]) {
        text[end..self.range().end].fill(b' ');
        self.bits = self.bits & QUOTED | (end - self.start()) as u32;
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
