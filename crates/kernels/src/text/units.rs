//! Lengths and positions in UTF-16 units, over text that is stored as UTF-8.

use std::ops::Range;

use super::window::{WIDTH, first_bits};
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

impl<'a> Text<'a> {
    /// Whether the first `count` bytes, which it has, are ASCII.
    #[inline(always)]
    fn starts_ascii(self, count: usize) -> bool {
        if count > WIDTH {
            self.bytes()[..count].is_ascii()
        } else {
            self.window(0).beyond_ascii() & first_bits(count) == 0
        }
    }

    #[inline(always)]
    pub(crate) fn is_ascii(self) -> bool {
        self.starts_ascii(self.len())
    }

    /// The units in the first `count` bytes.
    #[inline(always)]
    pub(crate) fn units_before(self, count: usize) -> usize {
        if self.starts_ascii(count) { count } else { count_units(&self.bytes()[..count]) }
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
    pub(crate) fn between(self, span: Range<Position>) -> [&'a str; 3] {
        let half = |cut| if cut { "\u{fffd}" } else { "" };
        if span.start == span.end {
            return [""; 3];
        }
        [half(span.start.inside), &self.as_str()[span.start.next_whole()..span.end.byte], half(span.end.inside)]
    }
}

impl Pieces<'_> {
    /// Adds the part of the row's `text` between two positions.
    #[inline(always)]
    pub(crate) fn push_span(&mut self, text: Text, span: Range<Position>) -> Result<()> {
        if span.start.inside | span.end.inside {
            return self.push_other(&text.between(span).concat());
        }
        self.push(span.start.byte..span.end.byte);
        Ok(())
    }
}

#[inline(never)]
pub(super) fn count_units(utf8: &[u8]) -> usize {
    let units = |&byte: &u8| u8::from(byte as i8 >= -0x40) + u8::from(byte >= 0xf0);
    utf8.chunks(WIDTH).map(|chunk| usize::from(chunk.iter().map(units).sum::<u8>())).sum()
}

/// Writes UTF-16, with U+FFFD for a lone surrogate.
pub(crate) fn push_units(units: impl Iterator<Item = u16>, out: &mut Writer) {
    char::decode_utf16(units).for_each(|decoded| out.push_char(decoded.unwrap_or('\u{fffd}')));
}
