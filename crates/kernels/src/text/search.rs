//! Finding one text in another, in time linear in both.

use std::ops::ControlFlow;

use super::Text;
use super::window::{Bytes, WIDTH, first_bits};

/// A longer needle goes to `memmem`, whose worst case does not grow with it.
const SHORT: usize = 32;

/// A text to look for.
#[derive(Clone, Copy)]
pub(crate) struct Needle<'a> {
    bytes: &'a [u8],
    /// Its first 16 bytes, and a mask of as many as it has.
    head: u128,
    mask: u128,
}

impl<'a> Needle<'a> {
    #[inline(always)]
    pub(crate) fn new(text: Text<'a>) -> Self {
        let mask = u128::MAX.checked_shr(128 - 8 * text.len().min(16) as u32).unwrap_or(0);
        Self { bytes: text.bytes(), head: text.head(0) & mask, mask }
    }

    #[inline(always)]
    pub(crate) fn ascii(byte: u8) -> Self {
        static ASCII: [u8; 128] = {
            let (mut bytes, mut next) = ([0; 128], 0);
            while next < 128 {
                bytes[next] = next as u8;
                next += 1;
            }
            bytes
        };
        Self { bytes: std::slice::from_ref(&ASCII[usize::from(byte)]), head: byte.into(), mask: 0xff }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Whether it lies in `text` at `at`, which is not past the end.
    #[inline(always)]
    pub(crate) fn is_at(&self, text: Text, at: usize) -> bool {
        let head = (at + self.len() <= text.len()) & (text.head(at) & self.mask == self.head);
        if self.len() <= 16 { head } else { head && text.bytes()[at..].starts_with(self.bytes) }
    }

    #[inline(always)]
    pub(crate) fn starts(&self, text: Text) -> bool {
        self.is_at(text, 0)
    }

    #[inline(always)]
    pub(crate) fn ends(&self, text: Text) -> bool {
        self.is_at(text, text.len().saturating_sub(self.len()))
    }

    /// The places in the window at `at` where the first and last bytes match. The needle is not empty, and fits.
    #[inline(always)]
    fn candidates(&self, text: Text, at: usize) -> u64 {
        let last = self.len() - 1;
        let bits = text.window(at, Bytes::Equal(self.bytes[0])) & first_bits(text.len() - last - at);
        if last == 0 { bits } else { bits & text.window(at + last, Bytes::Equal(self.bytes[last])) }
    }

    /// Visits the places where a needle that is not empty begins, from left to right. `visit` gives the place to go
    /// on from, which is further right.
    #[inline(always)]
    pub(crate) fn scan<B>(&self, text: Text, visit: impl FnMut(usize) -> ControlFlow<B, usize>) -> Option<B> {
        self.scan_by::<1, B>(text, visit)
    }

    /// The same, one or two windows at a time. Two suit sentences, which then mostly take one turn of the loop.
    #[inline(always)]
    pub(crate) fn scan_by<const WINDOWS: usize, B>(
        &self,
        text: Text,
        mut visit: impl FnMut(usize) -> ControlFlow<B, usize>,
    ) -> Option<B> {
        let (mut at, mut next, mut bits, mut from) = (0, 0, 0u128, 0);
        loop {
            let found = if self.len() > SHORT {
                from + memchr::memmem::find(text.bytes().get(from..)?, self.bytes)?
            } else {
                while bits == 0 {
                    at = next.max(from);
                    if at + self.len() > text.len() {
                        return None;
                    }
                    (bits, next) = (self.candidates(text, at).into(), at + WINDOWS * WIDTH);
                    if WINDOWS == 2 {
                        let second = (at + WIDTH).min(text.len() + 1 - self.len());
                        bits |= u128::from(self.candidates(text, second)) << WIDTH;
                    }
                }
                let found = at + bits.trailing_zeros() as usize;
                bits &= bits - 1;
                if found < from || (self.len() > 2 && !self.is_at(text, found)) {
                    continue;
                }
                found
            };
            match visit(found) {
                ControlFlow::Break(result) => return Some(result),
                ControlFlow::Continue(resume) => from = resume,
            }
        }
    }

    #[inline(always)]
    pub(crate) fn find(&self, text: Text) -> Option<usize> {
        if self.len() == 0 { Some(0) } else { self.scan(text, ControlFlow::Break) }
    }

    #[inline(always)]
    pub(crate) fn is_in(&self, text: Text) -> bool {
        if self.len() == 1 && text.len() <= WIDTH {
            return self.candidates(text, 0) != 0;
        }
        self.find(text).is_some()
    }

    #[inline]
    pub(crate) fn find_last(&self, text: Text) -> Option<usize> {
        match *self.bytes {
            [_] if text.len() <= WIDTH => self.candidates(text, 0).checked_ilog2().map(|at| at as usize),
            [byte] => memchr::memrchr(byte, text.bytes()),
            _ => memchr::memmem::rfind(text.bytes(), self.bytes),
        }
    }
}
