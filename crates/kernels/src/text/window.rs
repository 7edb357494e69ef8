//! Tests 64 bytes at once and gives a bit for each.
//!
//! Most values fit in one window, so a search has no loop to mispredict. SSE2 is part of x86-64, so nothing is
//! dispatched and the tests inline into each kernel. Elsewhere the plain twin runs.
#![allow(unsafe_code)]

pub(super) const WIDTH: usize = 64;

/// A test of one byte.
#[derive(Clone, Copy)]
pub(crate) enum Bytes {
    Equal(u8),
    /// From one to another, inclusive.
    Between(u8, u8),
    BeyondAscii,
}

impl Bytes {
    /// The first bytes of the characters that UTF-16 writes as two units.
    pub(crate) const ASTRAL: Bytes = Bytes::Between(0xf0, 0xff);

    /// A bit for each of the first 64 bytes. Those that are not there count as zeros.
    #[inline(always)]
    pub(super) fn bits(self, bytes: &[u8]) -> u64 {
        #[cold]
        #[inline(never)]
        fn near_the_end(test: Bytes, bytes: &[u8]) -> u64 {
            native(test, &padded(bytes))
        }
        bytes.first_chunk().map_or_else(|| near_the_end(self, bytes), |window| native(self, window))
    }
}

#[cold]
pub(super) fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let mut padded = [0; N];
    padded[..bytes.len()].copy_from_slice(bytes);
    padded
}

/// The first 16 bytes, with zeros for those that are not there.
#[inline(always)]
pub(super) fn head(bytes: &[u8]) -> u128 {
    #[cold]
    #[inline(never)]
    fn near_the_end(bytes: &[u8]) -> u128 {
        u128::from_le_bytes(padded(bytes))
    }
    bytes.first_chunk().map_or_else(|| near_the_end(bytes), |&chunk| u128::from_le_bytes(chunk))
}

/// The bits of a window's first `count` bytes.
#[inline(always)]
pub(super) fn first_bits(count: usize) -> u64 {
    std::hint::select_unpredictable(count >= WIDTH, u64::MAX, 1u64.wrapping_shl(count as u32) - 1)
}

#[cfg(not(target_arch = "x86_64"))]
use plain as native;

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn native(test: Bytes, window: &[u8; WIDTH]) -> u64 {
    use std::arch::x86_64::{
        _mm_cmpeq_epi8, _mm_loadu_si128, _mm_min_epu8, _mm_movemask_epi8, _mm_set1_epi8, _mm_sub_epi8,
    };

    let mut bits = 0;
    for (index, lane) in window.as_chunks::<16>().0.iter().enumerate() {
        // SAFETY: every x86-64 processor has SSE2, and a lane is the 16 bytes that the unaligned load reads.
        let mask = unsafe {
            let (bytes, each) = (_mm_loadu_si128(lane.as_ptr().cast()), |byte: u8| _mm_set1_epi8(byte as i8));
            _mm_movemask_epi8(match test {
                Bytes::Equal(byte) => _mm_cmpeq_epi8(bytes, each(byte)),
                Bytes::Between(low, high) => {
                    let above = _mm_sub_epi8(bytes, each(low));
                    _mm_cmpeq_epi8(_mm_min_epu8(above, each(high - low)), above)
                }
                Bytes::BeyondAscii => bytes,
            })
        };
        bits |= (mask as u64) << (16 * index);
    }
    bits
}

/// The compiler vectorises the tests, and a product gathers eight results at a time.
#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn plain(test: Bytes, window: &[u8; WIDTH]) -> u64 {
    let mut results = *window;
    for byte in &mut results {
        *byte = u8::from(match test {
            Bytes::Equal(other) => *byte == other,
            Bytes::Between(low, high) => (low..=high).contains(byte),
            Bytes::BeyondAscii => !byte.is_ascii(),
        });
    }
    let gather = |eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    results.as_chunks::<8>().0.iter().rev().fold(0, |bits, &eight| bits << 8 | gather(eight))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_twins_agree_up_to_the_edge_of_a_buffer() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let alphabet = [0, 1, 0x7f, 0x80, 0x81, 0xff, random.u8(..)];
            let bytes: Vec<u8> = (0..random.usize(..80)).map(|_| alphabet[random.usize(..7)]).collect();
            let (a, b) = (alphabet[random.usize(..7)], alphabet[random.usize(..7)]);
            let window = padded(&bytes[..bytes.len().min(WIDTH)]);
            for test in [Bytes::Equal(a), Bytes::Between(a.min(b), a.max(b)), Bytes::BeyondAscii] {
                assert_eq!(test.bits(&bytes), plain(test, &window));
            }
        }
    }
}
