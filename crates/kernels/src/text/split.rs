//! Splitting text at separators. Pieces are reported as they are found, so a caller need build no list.

use std::ops::{ControlFlow, Range};

use super::window::{Bytes, WIDTH, first_bits};
use super::{Needle, Text};

pub(crate) enum Separators {
    /// One ASCII character.
    Byte(u8),
    /// Any of some ASCII characters.
    Bytes(Vec<u8>),
    WhiteSpace,
    /// Any of these, none empty. The first that matches at a place wins.
    Texts(Vec<String>),
}

const ASCII_WHITE_SPACE: &[u8] = b" \t\n\x0b\x0c\r";

impl Separators {
    pub(crate) fn any_of(mut texts: Vec<String>) -> Self {
        texts.retain(|text| !text.is_empty());
        match texts.concat().as_bytes() {
            bytes if bytes.len() != texts.len() => Self::Texts(texts),
            &[byte] => Self::Byte(byte),
            bytes => Self::Bytes(bytes.to_vec()),
        }
    }

    /// Visits each separator from left to right, and gives what `visit` stopped with.
    #[inline(always)]
    fn scan<B>(&self, text: Text, mut visit: impl FnMut(Range<usize>) -> ControlFlow<B>) -> Option<B> {
        let bytes = match self {
            Self::Byte(byte) => std::slice::from_ref(byte),
            Self::Bytes(bytes) => bytes,
            Self::WhiteSpace if text.is_ascii() => ASCII_WHITE_SPACE,
            _ => {
                let mut result = None;
                self.scan_slowly(text, &mut |cut| visit(cut).map_break(|stopped| result = Some(stopped)));
                return result;
            }
        };
        let mut at = 0;
        loop {
            let mut bits = Self::bits(bytes, text, at);
            while bits != 0 {
                let found = at + bits.trailing_zeros() as usize;
                if let ControlFlow::Break(result) = visit(found..found + 1) {
                    return Some(result);
                }
                bits &= bits - 1;
            }
            at += WIDTH;
            if at >= text.len() {
                return None;
            }
        }
    }

    /// Where any of the bytes is in the window at `at`.
    #[inline(always)]
    fn bits(bytes: &[u8], text: Text, at: usize) -> u64 {
        let bits = match *bytes {
            [byte] => text.window(at, Bytes::Equal(byte)),
            _ => bytes.iter().fold(0, |bits, &byte| bits | text.window(at, Bytes::Equal(byte))),
        };
        bits & first_bits(text.len() - at)
    }

    #[inline(never)]
    fn scan_slowly(&self, text: Text, visit: &mut dyn FnMut(Range<usize>) -> ControlFlow<()>) {
        match self {
            Self::Texts(texts) if texts.len() == 1 => {
                let needle = Needle::new(texts[0].as_str().into());
                needle.scan(text, |at| visit(at..at + needle.len()).map_continue(|()| at + needle.len()));
            }
            Self::Texts(texts) => {
                let mut at = 0;
                while at < text.len() {
                    let rest = &text.bytes()[at..];
                    let found =
                        texts.iter().find(|one| one.as_bytes()[0] == rest[0] && rest.starts_with(one.as_bytes()));
                    if found.is_some_and(|one| visit(at..at + one.len()).is_break()) {
                        return;
                    }
                    at += found.map_or(1, String::len);
                }
            }
            _ => {
                let mut spaces = text.as_str().match_indices(char::is_whitespace);
                _ = spaces.try_for_each(|(at, space)| visit(at..at + space.len()));
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Splitter<'a> {
    pub(crate) separators: &'a Separators,
    /// The most pieces. The last holds the rest.
    pub(crate) limit: usize,
    pub(crate) keep_empty: bool,
}

impl Splitter<'_> {
    /// Visits each piece, and gives what `visit` stopped with.
    #[inline(always)]
    pub(crate) fn pieces<B>(&self, text: Text, mut visit: impl FnMut(Range<usize>) -> ControlFlow<B>) -> Option<B> {
        let Some(byte) = self.plain_byte() else { return self.any_pieces(text, visit) };
        // The end of the text counts as one more separator.
        let (mut start, mut at) = (0, 0);
        loop {
            let end = text.len() - at;
            let mut bits = Separators::bits(&[byte], text, at) | u64::from(end < WIDTH).wrapping_shl(end as u32);
            while bits != 0 {
                let cut = at + bits.trailing_zeros() as usize;
                if let ControlFlow::Break(result) = visit(start..cut) {
                    return Some(result);
                }
                (start, bits) = (cut + 1, bits & (bits - 1));
            }
            if end < WIDTH {
                return None;
            }
            at += WIDTH;
        }
    }

    #[inline(never)]
    fn any_pieces<B>(&self, text: Text, mut visit: impl FnMut(Range<usize>) -> ControlFlow<B>) -> Option<B> {
        let (mut start, mut left) = (0, self.limit);
        if left > 1 {
            let stopped = self.separators.scan(
                text,
                #[inline(always)]
                |cut| {
                    if self.keep_empty || cut.start > start {
                        if left == 1 {
                            return ControlFlow::Break(None);
                        }
                        left -= 1;
                        visit(start..cut.start).map_break(Some)?;
                    }
                    start = cut.end;
                    ControlFlow::Continue(())
                },
            );
            if let Some(Some(result)) = stopped {
                return Some(result);
            }
        }
        if left > 0 && (self.keep_empty || start < text.len()) { visit(start..text.len()).break_value() } else { None }
    }

    /// The one separator, if every occurrence of it makes a piece.
    #[inline(always)]
    fn plain_byte(&self) -> Option<u8> {
        match *self.separators {
            Separators::Byte(byte) if self.keep_empty && self.limit == usize::MAX => Some(byte),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn nth(&self, text: Text, mut index: usize) -> Option<Range<usize>> {
        if let (Some(byte), 0) = (self.plain_byte(), index) {
            return Some(0..next_byte(text, byte, 0));
        }
        self.pieces(text, |piece| match index.checked_sub(1) {
            Some(fewer) => {
                index = fewer;
                ControlFlow::Continue(())
            }
            None => ControlFlow::Break(piece),
        })
    }

    #[inline(always)]
    pub(crate) fn last(&self, text: Text) -> Option<Range<usize>> {
        if let Some(byte) = self.plain_byte() {
            return Some(after_previous_byte(text, byte, text.len())..text.len());
        }
        let mut last = None;
        self.pieces::<()>(text, |piece| {
            last = Some(piece);
            ControlFlow::Continue(())
        });
        last
    }

    #[inline(always)]
    pub(crate) fn count(&self, text: Text) -> usize {
        if let Some(byte) = self.plain_byte() {
            let count = |at| Separators::bits(&[byte], text, at).count_ones() as usize;
            return 1 + count(0) + (WIDTH..text.len()).step_by(WIDTH).map(count).sum::<usize>();
        }
        let mut count = 0;
        self.pieces::<()>(text, |_| {
            count += 1;
            ControlFlow::Continue(())
        });
        count
    }

    /// Visits every piece that holds the needle, which is not empty, and perhaps others. With one separator it goes
    /// from needle to needle and never looks at the pieces between.
    #[inline(always)]
    pub(crate) fn pieces_holding(&self, text: Text, needle: &Needle, mut visit: impl FnMut(Range<usize>)) {
        match *self.separators {
            Separators::Byte(byte) if self.limit == usize::MAX => {
                needle.scan_by::<2, ()>(
                    text,
                    #[inline(always)]
                    |at| {
                        let piece = after_previous_byte(text, byte, at)..next_byte(text, byte, at);
                        let resume = piece.end + 1;
                        if self.keep_empty || !piece.is_empty() {
                            visit(piece);
                        }
                        ControlFlow::Continue(resume)
                    },
                );
            }
            _ if needle.is_in(text) => {
                self.any_pieces::<()>(text, |piece| {
                    visit(piece);
                    ControlFlow::Continue(())
                });
            }
            _ => {}
        }
    }
}

/// The first place of the byte from `from`, or the end.
#[inline(always)]
fn next_byte(text: Text, byte: u8, from: usize) -> usize {
    let near = (from + text.window(from, Bytes::Equal(byte)).trailing_zeros() as usize).min(text.len());
    if near < from + WIDTH {
        return near;
    }
    memchr::memchr(byte, &text.bytes()[near..]).map_or(text.len(), |further| near + further)
}

/// The place after the last such byte before `before`, or the start.
#[inline(always)]
fn after_previous_byte(text: Text, byte: u8, before: usize) -> usize {
    let from = before.saturating_sub(WIDTH);
    let bits = text.window(from, Bytes::Equal(byte)) & first_bits(before - from);
    if (bits != 0) | (from == 0) {
        return from + WIDTH - bits.leading_zeros() as usize;
    }
    memchr::memrchr(byte, &text.bytes()[..from]).map_or(0, |at| at + 1)
}
