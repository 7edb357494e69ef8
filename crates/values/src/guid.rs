//! `System.Guid`.

use crate::text::{Cursor, hex_pair, is_blank};
use crate::{Exception, Result, trim_blanks};

/// The bytes are in the order of the text, which is also the order in which .NET compares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Guid(pub [u8; 16]);

/// The formats `N`, `D`, `B`, `P` and `X`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GuidFormat {
    Digits,
    #[default]
    Hyphens,
    Braces,
    Parentheses,
    Hexadecimal,
}

impl GuidFormat {
    pub fn new(format: &str) -> Result<Self> {
        Ok(match format {
            "N" | "n" => Self::Digits,
            "" | "D" | "d" => Self::Hyphens,
            "B" | "b" => Self::Braces,
            "P" | "p" => Self::Parentheses,
            "X" | "x" => Self::Hexadecimal,
            _ => return Err(Exception::format("Format String can be only \"D\", \"N\", \"P\", \"B\" or \"X\".")),
        })
    }
}

/// Where each byte's digits lie in the form with hyphens.
const PLACES: [usize; 16] = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];

impl Guid {
    pub const EMPTY: Guid = Guid([0; 16]);

    /// A version 4 GUID from random bits.
    pub fn from_random(bits: u128) -> Self {
        let mut bytes = bits.to_le_bytes();
        bytes[6] = bytes[6] & 0x0F | 0x40;
        bytes[8] = bytes[8] & 0x3F | 0x80;
        Self(bytes)
    }

    /// `new Guid(byte[])`.
    pub fn from_byte_array(mut bytes: [u8; 16]) -> Self {
        [0..4, 4..6, 6..8].into_iter().for_each(|field| bytes[field].reverse());
        Self(bytes)
    }

    pub fn to_byte_array(self) -> [u8; 16] {
        Self::from_byte_array(self.0).0
    }

    #[inline]
    pub fn parse(text: &[u8]) -> Result<Self> {
        let text = trim_blanks(text);
        let format = match (text.first(), text.len()) {
            (Some(b'{'), _) if text.contains(&b',') => GuidFormat::Hexadecimal,
            (Some(b'{'), _) => GuidFormat::Braces,
            (Some(b'('), _) => GuidFormat::Parentheses,
            (_, 32) => GuidFormat::Digits,
            _ => GuidFormat::Hyphens,
        };
        Self::parse_exact(text, format)
    }

    pub fn parse_exact(text: &[u8], format: GuidFormat) -> Result<Self> {
        let guid = match (format, trim_blanks(text)) {
            (GuidFormat::Digits, text) => text.try_into().ok().and_then(Self::from_digits),
            (GuidFormat::Hyphens, text)
            | (GuidFormat::Braces, [b'{', text @ .., b'}'])
            | (GuidFormat::Parentheses, [b'(', text @ .., b')']) => Self::from_hyphens(text),
            (GuidFormat::Hexadecimal, text) => Self::from_hexadecimal(text),
            _ => None,
        };
        guid.ok_or_else(|| {
            Exception::format("Guid should contain 32 digits with 4 dashes (xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx).")
        })
    }

    fn from_digits(text: &[u8; 32]) -> Option<Self> {
        Self::from_words(std::array::from_fn(|word| u64::from_le_bytes(text.as_chunks().0[word])))
    }

    fn from_hyphens(text: &[u8]) -> Option<Self> {
        let text: &[u8; 36] = text.try_into().ok()?;
        let four = |at: usize| u64::from(u32::from_le_bytes([text[at], text[at + 1], text[at + 2], text[at + 3]]));
        let eight = |first: usize, second: usize| four(first) | four(second) << 32;
        let guid = Self::from_words([eight(0, 4), eight(9, 14), eight(19, 24), eight(28, 32)]);
        guid.filter(|_| (text[8] == b'-') & (text[13] == b'-') & (text[18] == b'-') & (text[23] == b'-'))
    }

    /// Reads eight hexadecimal digits from each word at once.
    #[inline(always)]
    fn from_words(words: [u64; 4]) -> Option<Self> {
        const ONES: u64 = 0x0101_0101_0101_0101;
        let within = |word: u64, first: u64, last: u64| {
            word.wrapping_add(ONES * (0x80 - first)) & !word.wrapping_add(ONES * (0x7F - last))
        };
        let (mut bits, mut valid) = (0u128, ONES * 0x80);
        for (index, word) in words.into_iter().enumerate() {
            valid &= (within(word, 0x30, 0x39) | within(word | (ONES * 0x20), 0x61, 0x66)) & !word;
            let digits = (word & (ONES * 15)) + (word >> 6 & ONES) * 9;
            let pairs = (digits << 4 | digits >> 8) & 0x00FF_00FF_00FF_00FF;
            let fours = (pairs | pairs >> 8) & 0x0000_FFFF_0000_FFFF;
            bits |= u128::from((fours | fours >> 16) as u32) << (32 * index);
        }
        (valid == ONES * 0x80).then_some(Self(bits.to_le_bytes()))
    }

    fn from_hexadecimal(text: &[u8]) -> Option<Self> {
        let text: Vec<u8> = text.iter().copied().filter(|&byte| !is_blank(byte)).collect();
        let mut text = Cursor(&text);
        let mut bits = 0u128;
        for (before, width) in hexadecimal_fields() {
            text.eat_any_case(before).then_some(())?;
            let digits = str::from_utf8(text.take_while(|byte| byte.is_ascii_hexdigit())).ok()?;
            let field = u128::from_str_radix(digits, 16).ok().filter(|field| field >> (8 * width) == 0)?;
            bits = bits << (8 * width) | field;
        }
        (text.0 == b"}}").then_some(Self(bits.to_be_bytes()))
    }

    #[inline]
    pub fn write(self, format: GuidFormat, out: &mut Vec<u8>) {
        let pairs = self.0.map(|byte| hex_pair(byte, false));
        let mut hyphens = [b'-'; 36];
        for (place, pair) in PLACES.into_iter().zip(pairs) {
            hyphens[place..place + 2].copy_from_slice(&pair);
        }
        match format {
            GuidFormat::Digits => out.extend_from_slice(pairs.as_flattened()),
            GuidFormat::Hyphens => out.extend_from_slice(&hyphens),
            GuidFormat::Braces => out.extend(b"{".iter().chain(&hyphens).chain(b"}")),
            GuidFormat::Parentheses => out.extend(b"(".iter().chain(&hyphens).chain(b")")),
            GuidFormat::Hexadecimal => {
                let mut pairs = pairs.into_iter();
                for (before, width) in hexadecimal_fields() {
                    out.extend_from_slice(before);
                    out.extend(pairs.by_ref().take(width).flatten());
                }
                out.extend_from_slice(b"}}");
            }
        }
    }
}

/// The fields of format `X`: the text before each, and its bytes.
fn hexadecimal_fields() -> impl Iterator<Item = (&'static [u8], usize)> {
    let first = [("{0x", 4), (",0x", 2), (",0x", 2), (",{0x", 1)];
    first.into_iter().chain([(",0x", 1); 7]).map(|(before, width)| (before.as_bytes(), width))
}
