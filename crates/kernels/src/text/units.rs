//! Lengths and positions in UTF-16 units, over text that is stored as UTF-8.

use std::ops::Range;

use super::window::{Bytes, WIDTH, first_bits};
use super::{Pieces, Text, Writer};
use crate::fault::Result;

/// Where a unit begins.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Position {
    /// The start of its character.
    pub(crate) byte: usize,
    /// Whether it is the second of a surrogate pair.
    pub(crate) inside: bool,
}

impl Position {
    /// The start of the first whole character from here.
    #[inline(always)]
    pub(crate) fn next_whole(self) -> usize {
        self.byte + 4 * usize::from(self.inside)
    }
}

impl Text<'_> {
    /// Folds the bits of each window over the first `count` bytes, which it has.
    #[inline(always)]
    fn fold_windows<T>(self, count: usize, test: Bytes, mut total: T, add: impl Fn(T, u64) -> T) -> T {
        let mut at = 0;
        loop {
            total = add(total, self.window(at, test) & first_bits(count - at));
            at += WIDTH;
            if at >= count {
                return total;
            }
        }
    }

    #[inline(always)]
    pub(crate) fn has(self, test: Bytes) -> bool {
        self.fold_windows(self.len(), test, 0, |any, bits| any | bits) != 0
    }

    #[inline(always)]
    fn starts_ascii(self, count: usize) -> bool {
        self.fold_windows(count, Bytes::BeyondAscii, 0, |any, bits| any | bits) == 0
    }

    #[inline(always)]
    pub(crate) fn is_ascii(self) -> bool {
        self.starts_ascii(self.len())
    }

    /// The units in the first `count` bytes.
    #[inline(always)]
    pub(crate) fn units_before(self, count: usize) -> usize {
        #[inline(never)]
        fn beyond_ascii(text: Text, count: usize) -> usize {
            let number = |test| text.fold_windows(count, test, 0, |sum, bits| sum + bits.count_ones() as usize);
            count - number(Bytes::Between(0x80, 0xbf)) + number(Bytes::ASTRAL)
        }
        if self.starts_ascii(count) { count } else { beyond_ascii(self, count) }
    }

    #[inline(always)]
    pub(crate) fn units(self) -> usize {
        self.units_before(self.len())
    }

    /// The position of a unit, or of the end. Nothing for one that is negative or past the end.
    #[inline(always)]
    pub(crate) fn position(self, unit: i64) -> Option<Position> {
        #[inline(never)]
        fn slowly(text: &str, mut unit: usize) -> Option<Position> {
            for (byte, character) in text.char_indices() {
                if unit < character.len_utf16() {
                    return Some(Position { byte, inside: unit == 1 });
                }
                unit -= character.len_utf16();
            }
            (unit == 0).then_some(Position { byte: text.len(), inside: false })
        }
        let unit = usize::try_from(unit).ok().filter(|&unit| unit <= self.len())?;
        if self.starts_ascii(unit) { Some(Position { byte: unit, inside: false }) } else { slowly(self.as_str(), unit) }
    }

    #[inline(always)]
    pub(crate) fn end(self) -> Position {
        Position { byte: self.len(), inside: false }
    }

    /// The positions of `count` units from `start`, or of all from there, if it has them.
    #[inline(always)]
    pub(crate) fn span(self, start: i32, count: Option<i32>) -> Option<Range<Position>> {
        let end = match count {
            Some(..0) => return None,
            Some(count) => self.position(i64::from(start) + i64::from(count))?,
            None => self.end(),
        };
        // Where a unit's number is also its byte's, all before it is ASCII.
        let plain = count.is_some_and(|count| start >= 0 && end.byte == start as usize + count as usize) && !end.inside;
        Some(if plain { Position { byte: start as usize, inside: false } } else { self.position(start.into())? }..end)
    }

    #[inline]
    pub(crate) fn unit(self, index: i32) -> Option<u16> {
        let position = self.position(index.into())?;
        match *self.bytes().get(position.byte)? {
            byte @ ..0x80 => Some(byte.into()),
            _ => self.as_str()[position.byte..].encode_utf16().nth(position.inside.into()),
        }
    }

    /// The text between two positions, with U+FFFD for each half of a pair that they cut.
    #[cold]
    fn between(self, start: Position, end: Position) -> String {
        let half = |cut| if cut { "\u{fffd}" } else { "" };
        if start == end {
            return String::new();
        }
        [half(start.inside), &self.as_str()[start.next_whole()..end.byte], half(end.inside)].concat()
    }
}

impl Pieces<'_> {
    /// Adds the part of the row's `text` between two positions.
    #[inline(always)]
    pub(crate) fn push_span(&mut self, text: Text, span: Range<Position>) -> Result<()> {
        if span.start.inside | span.end.inside {
            return self.push_other(&text.between(span.start, span.end));
        }
        self.push(span.start.byte..span.end.byte);
        Ok(())
    }
}

/// Writes UTF-16, with U+FFFD for a lone surrogate.
pub(crate) fn push_units(units: impl Iterator<Item = u16>, out: &mut Writer) {
    char::decode_utf16(units).for_each(|decoded| out.push_char(decoded.unwrap_or('\u{fffd}')));
}
