//! The text that a pattern is matched against.
//!
//! .NET matches UTF-16 units, so `.` takes half of an emoji and `[\uD800-\uDFFF]` finds one. Text that has such
//! characters is widened: each surrogate becomes a private character of its own. All positions are bytes of that form.

use std::cell::Cell;
use std::ops::Range;

use crate::fault::Result;
use crate::text::{Bytes, Pieces, Text, Writer};

/// Stands for a line feed that ends the text. It is in no UTF-8.
pub(super) const LAST_LINE_FEED: u8 = 0xff;

/// What is added to a surrogate to make its stand-in, which lies at the very end of Unicode.
const SURROGATE_SHIFT: u32 = 0x10_f800 - 0xd800;

pub(super) fn widen(unit: u16) -> char {
    char::from_u32(unit.into()).or(char::from_u32(u32::from(unit) + SURROGATE_SHIFT)).unwrap_or_default()
}

pub(super) fn narrow(character: char) -> u16 {
    u16::try_from(character).unwrap_or_else(|_| (u32::from(character) - SURROGATE_SHIFT) as u16)
}

#[derive(Default)]
pub(crate) struct Subject<'a> {
    source: Text<'a>,
    beyond_ascii: bool,
    /// Empty unless the text needs widening.
    wide: String,
    /// Empty unless the text ends with a line feed.
    marked: Vec<u8>,
    /// A byte and the number of its unit, from which the next is counted.
    cursor: Cell<(usize, usize)>,
}

impl<'a> Subject<'a> {
    /// Moves to another text. The same one again costs nothing, so the matches of a long text share the work.
    #[inline]
    pub(crate) fn load(&mut self, text: Text<'a>) {
        if std::ptr::eq(text.bytes(), self.source.bytes()) {
            return;
        }
        (self.source, self.beyond_ascii, self.cursor) = (text, !text.is_ascii(), Cell::default());
        self.wide.clear();
        self.marked.clear();
        if self.beyond_ascii && text.has(Bytes::ASTRAL) {
            self.wide.extend(text.as_str().encode_utf16().map(widen));
        }
        if text.bytes().ends_with(b"\n") {
            let searched = if self.wide.is_empty() { text.bytes() } else { self.wide.as_bytes() };
            self.marked.extend_from_slice(&searched[..searched.len() - 1]);
            self.marked.push(LAST_LINE_FEED);
        }
    }

    #[inline]
    pub(crate) fn text(&self) -> &str {
        if self.wide.is_empty() { self.source.as_str() } else { &self.wide }
    }

    pub(super) fn is_ascii(&self) -> bool {
        !self.beyond_ascii
    }

    pub(super) fn marked(&self) -> Option<&[u8]> {
        (!self.marked.is_empty()).then_some(&self.marked)
    }

    /// The number of the UTF-16 unit at a position.
    pub(crate) fn unit_at(&self, byte: usize) -> i32 {
        if self.is_ascii() {
            return byte as i32;
        }
        let (known, unit) = self.cursor.get();
        let between = self.text()[known.min(byte)..known.max(byte)].chars().count();
        self.cursor.set((byte, if byte < known { unit - between } else { unit + between }));
        self.cursor.get().1 as i32
    }

    /// Adds a part, as a view where it can be. The pieces must be at this subject's row.
    #[inline]
    pub(crate) fn cut(&self, range: Range<usize>, pieces: &mut Pieces) -> Result<()> {
        if self.wide.is_empty() {
            pieces.push(range);
            return Ok(());
        }
        pieces.push_other(&String::from_utf16_lossy(&self.wide[range].chars().map(narrow).collect::<Vec<_>>()))
    }

    #[inline]
    pub(crate) fn write(&self, range: Range<usize>, out: &mut Writer) -> Result<()> {
        if self.wide.is_empty() {
            return out.push_text(self.source.slice(range));
        }
        self.wide[range].chars().for_each(|character| out.push_unit(narrow(character)));
        out.allow(0)
    }
}
