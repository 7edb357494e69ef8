//! Tests 64 bytes at once and gives a bit for each.
//!
//! Most values fit in one window, so a search has no loop to mispredict. SSE2 is part of x86-64, so nothing is
//! dispatched and the tests inline into each kernel. Elsewhere the plain twin runs, eight bytes to a word.
#![allow(unsafe_code)]

pub(super) const WIDTH: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Window([u8; WIDTH]);

/// The first `N` bytes, with zeros for those that are not there.
#[inline(always)]
pub(super) fn load<const N: usize>(bytes: &[u8]) -> [u8; N] {
    #[cold]
    #[inline(never)]
    fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
        let mut padded = [0; N];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    }
    bytes.first_chunk().copied().unwrap_or_else(|| padded(bytes))
}

/// The bits of a window's first `count` bytes.
#[inline(always)]
pub(super) fn first_bits(count: usize) -> u64 {
    std::hint::select_unpredictable(count >= WIDTH, u64::MAX, 1u64.wrapping_shl(count as u32) - 1)
}

impl Window {
    #[inline(always)]
    pub(super) fn new(bytes: &[u8]) -> Self {
        Self(load(bytes))
    }

    #[inline(always)]
    pub(super) fn equal(&self, byte: u8) -> u64 {
        native::equal(&self.0, byte)
    }

    #[inline(always)]
    pub(super) fn beyond_ascii(&self) -> u64 {
        native::high(&self.0)
    }
}

#[cfg(not(target_arch = "x86_64"))]
use plain as native;

#[cfg(target_arch = "x86_64")]
mod native {
    use std::arch::x86_64::{__m128i, _mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_set1_epi8};

    #[inline(always)]
    fn bits(bytes: &[u8; 64], test: impl Fn(__m128i) -> __m128i) -> u64 {
        let lanes = bytes.as_chunks::<16>().0;
        // SAFETY: every x86-64 processor has SSE2, and a lane is the 16 bytes that the unaligned load reads.
        let lane =
            |index: usize| unsafe { _mm_movemask_epi8(test(_mm_loadu_si128(lanes[index].as_ptr().cast()))) } as u64;
        lane(0) | lane(1) << 16 | lane(2) << 32 | lane(3) << 48
    }

    #[inline(always)]
    pub(super) fn equal(bytes: &[u8; 64], byte: u8) -> u64 {
        // SAFETY: every x86-64 processor has SSE2.
        bits(bytes, |lane| unsafe { _mm_cmpeq_epi8(lane, _mm_set1_epi8(byte as i8)) })
    }

    #[inline(always)]
    pub(super) fn high(bytes: &[u8; 64]) -> u64 {
        bits(bytes, |lane| lane)
    }
}

#[cfg(any(test, not(target_arch = "x86_64")))]
mod plain {
    const ONES: u64 = u64::MAX / 255;

    /// Gathers the top bit of each byte of each tested word.
    #[inline(always)]
    fn bits(bytes: &[u8; 64], test: impl Fn(u64) -> u64) -> u64 {
        let gather = |word| (test(u64::from_le_bytes(word)) >> 7 & ONES).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        bytes.as_chunks::<8>().0.iter().rev().fold(0, |bits, &word| bits << 8 | gather(word))
    }

    #[inline(always)]
    pub(super) fn equal(bytes: &[u8; 64], byte: u8) -> u64 {
        bits(bytes, |word| {
            let (difference, low) = (word ^ (ONES * u64::from(byte)), ONES * 0x7f);
            !(((difference & low) + low) | difference)
        })
    }

    #[inline(always)]
    pub(super) fn high(bytes: &[u8; 64]) -> u64 {
        bits(bytes, |word| word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_twins_test_each_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let alphabet = [0, 1, 0x7f, 0x80, 0x81, 0xff, random.u8(..)];
            let bytes: Vec<u8> = (0..random.usize(..80)).map(|_| alphabet[random.usize(..7)]).collect();
            let (window, byte) = (Window::new(&bytes), alphabet[random.usize(..7)]);
            let expect = |test: &dyn Fn(u8) -> bool| {
                (0..WIDTH).map(|at| u64::from(test(bytes.get(at).copied().unwrap_or(0))) << at).sum::<u64>()
            };
            assert_eq!([window.equal(byte), plain::equal(&window.0, byte)], [expect(&|other| other == byte); 2]);
            assert_eq!([window.beyond_ascii(), plain::high(&window.0)], [expect(&|other| other > 0x7f); 2]);
        }
    }
}
