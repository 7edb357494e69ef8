//! The smallest text forms, and the cursor that the parsers share.

use crate::{Exception, Result};

#[inline]
pub(crate) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | 9..=13)
}

/// Drops the white space that .NET allows around a number.
#[inline]
pub fn trim_blanks(mut text: &[u8]) -> &[u8] {
    while let [b' ' | 9..=13, rest @ ..] = text {
        text = rest;
    }
    while let [rest @ .., b' ' | 9..=13] = text {
        text = rest;
    }
    text
}

#[inline]
pub fn parse_bool(text: &[u8]) -> Result<bool> {
    match trim_blanks(text) {
        text if text.eq_ignore_ascii_case(b"true") => Ok(true),
        text if text.eq_ignore_ascii_case(b"false") => Ok(false),
        _ => Err(Exception::format("String was not recognized as a valid Boolean.")),
    }
}

#[inline]
pub fn write_bool(value: bool, out: &mut Vec<u8>) {
    out.extend_from_slice(if value { b"True" } else { b"False" });
}

/// Fills `bytes` from exactly twice as many hexadecimal digits.
#[inline]
pub fn parse_hex(text: &[u8], bytes: &mut [u8]) -> Option<()> {
    let mut valid = text.len() == 2 * bytes.len();
    for (byte, &[high, low]) in bytes.iter_mut().zip(text.as_chunks().0) {
        let value = |digit: u8| (digit & 15) + if digit > b'9' { 9 } else { 0 };
        let is_digit = |digit: u8| (digit.wrapping_sub(b'0') < 10) | ((digit | 0x20).wrapping_sub(b'a') < 6);
        valid &= is_digit(high) & is_digit(low);
        *byte = value(high) << 4 | value(low);
    }
    valid.then_some(())
}

#[inline]
pub(crate) fn hex_pair(byte: u8, upper: bool) -> [u8; 2] {
    let letters = if upper { b'A' - 10 } else { b'a' - 10 };
    [byte >> 4, byte & 15].map(|digit| digit + if digit < 10 { b'0' } else { letters })
}

/// Two upper-case digits a byte.
pub fn write_hex(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend(bytes.iter().flat_map(|&byte| hex_pair(byte, true)));
}

const DIGIT_PAIRS: [[u8; 2]; 128] = {
    let mut pairs = [[0; 2]; 128];
    let mut value = 0;
    while value < 100 {
        pairs[value as usize] = [b'0' + value / 10, b'0' + value % 10];
        value += 1;
    }
    pairs
};

/// The two digits of a number under 100.
#[inline]
pub(crate) fn two_digits(value: u32) -> [u8; 2] {
    DIGIT_PAIRS[value as usize & 127]
}

/// Appends the first `len` bytes. Copying them all and cutting back needs no branch on the length.
#[inline(always)]
pub(crate) fn append_front<const N: usize>(bytes: [u8; N], len: usize, out: &mut Vec<u8>) {
    let end = out.len() + len;
    out.extend_from_slice(&bytes);
    out.truncate(end);
}

pub(crate) const EIGHT_DIGITS: u64 = 100_000_000;
pub(crate) const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The digits of a number under 10^8, one in each byte, the first in the lowest. Each step halves every lane.
#[inline(always)]
pub fn spread_digits(value: u64) -> u64 {
    let high = u64::from(value as u32 / 10_000);
    let fours = high | (value - high * 10_000) << 32;
    let high = ((fours * 10_486) >> 20) & 0x7F_0000_007F;
    let pairs = high | (fours - high * 100) << 16;
    let high = ((pairs * 103) >> 10) & 0x000F_000F_000F_000F;
    high | (pairs - high * 10) << 8
}

#[inline(always)]
pub(crate) fn write_unsigned(value: u64, out: &mut Vec<u8>) {
    #[inline(never)]
    fn write_long(value: u64, out: &mut Vec<u8>) {
        write_unsigned(value / EIGHT_DIGITS, out);
        out.extend_from_slice(&(spread_digits(value % EIGHT_DIGITS) | ZEROS).to_le_bytes());
    }
    if value >= EIGHT_DIGITS {
        return write_long(value, out);
    }
    let (digits, len) = short_digits(value as u32);
    append_front(digits, len, out);
}

/// The digits of a number under 10^8, at the front, and how many there are. It has no branch.
#[inline(always)]
pub fn short_digits(value: u32) -> ([u8; 8], usize) {
    let digits = spread_digits(value.into());
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    (((digits | ZEROS) >> (8 * zeros)).to_le_bytes(), 8 - zeros as usize)
}

/// A number with zeros in front, to at least `width` digits.
#[inline]
pub(crate) fn write_padded(value: u64, width: usize, out: &mut Vec<u8>) {
    if width == 2 && value < 100 {
        return out.extend_from_slice(&two_digits(value as u32));
    }
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value).as_bytes();
    write_zeros(width.saturating_sub(digits.len()), out);
    out.extend_from_slice(digits);
}

#[inline]
pub(crate) fn write_zeros(count: usize, out: &mut Vec<u8>) {
    out.resize(out.len() + count, b'0');
}

/// Text that is consumed from the front.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(pub(crate) &'a [u8]);

impl<'a> Cursor<'a> {
    pub(crate) fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn peek(self) -> Option<u8> {
        self.0.first().copied()
    }

    pub(crate) fn next(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub(crate) fn eat(&mut self, byte: u8) -> bool {
        self.peek() == Some(byte) && self.next().is_some()
    }

    pub(crate) fn eat_text(&mut self, text: &[u8]) -> bool {
        self.0.len() >= text.len() && self.0.iter().zip(text).all(|(a, b)| a == b) && self.skip(text.len())
    }

    pub(crate) fn eat_any_case(&mut self, text: &[u8]) -> bool {
        self.0.get(..text.len()).is_some_and(|front| front.eq_ignore_ascii_case(text)) && self.skip(text.len())
    }

    fn skip(&mut self, count: usize) -> bool {
        self.0.split_off(..count).is_some()
    }

    pub(crate) fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().position(|&byte| !wanted(byte)).unwrap_or(self.0.len()));
        taken
    }

    /// Whether there were any.
    pub(crate) fn skip_blanks(&mut self) -> bool {
        !self.take_while(is_blank).is_empty()
    }

    /// A number of `least` to `most` digits, where `most` is under 10, and how many it had.
    #[inline]
    pub(crate) fn number(&mut self, least: usize, most: usize) -> Option<(u32, usize)> {
        let (mut value, mut count) = (0, 0);
        while let Some(digit @ b'0'..=b'9') = self.0.get(count).filter(|_| count < most) {
            value = value * 10 + u32::from(digit - b'0');
            count += 1;
        }
        (count >= least && self.skip(count)).then_some((value, count))
    }

    /// The rest of a quoted literal in a date or span format, where a backslash escapes.
    pub(crate) fn quoted(&mut self, quote: u8) -> Result<Vec<u8>> {
        let unclosed = || Exception::format("Cannot find a matching quote character in the format string.");
        let mut literal = Vec::new();
        loop {
            match self.next().ok_or_else(unclosed)? {
                b'\\' => literal.push(self.next().ok_or_else(unclosed)?),
                byte if byte == quote => return Ok(literal),
                byte => literal.push(byte),
            }
        }
    }
}
