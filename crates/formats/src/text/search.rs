//! Searches of short strings, inlined, with the vector instructions that every processor of a family has.

#![allow(unsafe_code)]

pub(crate) const WINDOW: usize = 32;

/// The bytes that need care inside a quoted string.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Special {
    Quote,
    /// A quote, a backslash or a control character.
    Json,
}

impl Special {
    #[inline(always)]
    pub(crate) fn matches(self, byte: u8) -> bool {
        byte == b'"' || (self == Self::Json && (byte == b'\\' || byte < b' '))
    }

    /// Whether any of a word's first `len` bytes is such a byte. It has no branch.
    #[inline(always)]
    pub(crate) fn is_in(self, word: u64, len: u64) -> bool {
        const ONES: u64 = 0x0101_0101_0101_0101;
        let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES * 0x80);
        let json = if self == Self::Json { u64::MAX } else { 0 };
        let found = below(word ^ (ONES * 0x22), 1) | (below(word ^ (ONES * 0x5C), 1) | below(word, 0x20)) & json;
        (len > 0) & (found << (64u64.saturating_sub(8 * len) & 63) != 0)
    }

    /// The index of the first such byte, or the window's length.
    #[inline(always)]
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn find(self, window: &[u8; WINDOW]) -> usize {
        use std::arch::x86_64::*;
        // SAFETY: SSE2 is part of x86-64, and each load reads one half of the window.
        let [low, high] = [0, 16].map(|half| unsafe {
            let bytes = _mm_loadu_si128(window.as_ptr().add(half).cast());
            let mut found = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'"' as i8));
            if self == Self::Json {
                found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'\\' as i8)));
                found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes, _mm_min_epu8(bytes, _mm_set1_epi8(0x1F))));
            }
            _mm_movemask_epi8(found) as u64
        });
        (low | high << 16 | 1 << WINDOW).trailing_zeros() as usize
    }

    /// The index of the first such byte, or the window's length.
    #[inline(always)]
    #[cfg(not(target_arch = "x86_64"))]
    pub(crate) fn find(self, window: &[u8; WINDOW]) -> usize {
        // A minimum over fixed lanes compiles to vector code, where an early exit does not.
        (0..WINDOW as u8)
            .zip(window)
            .map(|(index, &byte)| if self.matches(byte) { index } else { WINDOW as u8 })
            .fold(u8::MAX, u8::min)
            .into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_byte_at_each_place() {
        for special in [Special::Quote, Special::Json] {
            for (byte, place) in (0..=255).flat_map(|byte| (0..WINDOW).map(move |place| (byte, place))) {
                let mut window = [b'x'; WINDOW];
                window[place] = byte;
                assert_eq!(special.find(&window), if special.matches(byte) { place } else { WINDOW });
            }
        }
    }
}
