//! The scan's steps in AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Lanes, Masks, Pattern};

/// A carry-less product with all ones sums each prefix.
#[inline]
#[target_feature(enable = "pclmulqdq")]
fn parity_by_product(bits: u64) -> u64 {
    _mm_cvtsi128_si64(_mm_clmulepi64_si128::<0>(_mm_cvtsi64_si128(bits as i64), _mm_set1_epi8(-1))) as u64
}

pub(super) struct Avx2(Pattern);

#[inline]
#[target_feature(enable = "avx2")]
fn equal_256([low, high]: [__m256i; 2], byte: u8) -> u64 {
    let mask = |half| u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(half, _mm256_set1_epi8(byte as i8))) as u32);
    mask(low) | mask(high) << 32
}

impl Lanes for Avx2 {
    #[inline(always)]
    unsafe fn new(pattern: Pattern) -> Self {
        Self(pattern)
    }

    #[inline(always)]
    unsafe fn classify(&mut self, piece: &[u8; 64]) -> Masks {
        // SAFETY: the caller vouches for AVX2, and any 64 bytes are two vectors.
        unsafe {
            let halves = transmute::<[u8; 64], [__m256i; 2]>(*piece);
            Masks {
                delimiter: equal_256(halves, self.0.delimiter),
                cr: equal_256(halves, self.0.cr),
                lf: equal_256(halves, self.0.lf),
                quote: equal_256(halves, self.0.quote),
            }
        }
    }

    #[inline(always)]
    unsafe fn running_parity(bits: u64) -> u64 {
        // SAFETY: the caller vouches for the carry-less multiplication.
        unsafe { parity_by_product(bits) }
    }
}

/// Also checks UTF-8 as it goes: the vector units have time to spare, and `simdutf8` stops at AVX2.
pub(super) struct Avx512 {
    pattern: Pattern,
    previous: __m512i,
    invalid: __m512i,
}

const fn vector(bytes: [u8; 64]) -> __m512i {
    // SAFETY: any 64 bytes are a vector.
    unsafe { transmute(bytes) }
}

const INDEXES: __m512i = {
    let (mut indexes, mut index) = ([0; 64], 0);
    while index < 64 {
        indexes[index] = index as u8;
        index += 1;
    }
    vector(indexes)
};

impl Lanes for Avx512 {
    #[inline(always)]
    unsafe fn new(pattern: Pattern) -> Self {
        Self { pattern, previous: vector([0; 64]), invalid: vector([0; 64]) }
    }

    #[inline(always)]
    unsafe fn classify(&mut self, piece: &[u8; 64]) -> Masks {
        let bytes = vector(*piece);
        // SAFETY: the caller vouches for AVX-512.
        unsafe {
            self.invalid = _mm512_or_si512(self.invalid, utf8_errors(self.previous, bytes));
            self.previous = bytes;
            Masks {
                delimiter: _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(self.pattern.delimiter as i8)),
                cr: _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(self.pattern.cr as i8)),
                lf: _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(self.pattern.lf as i8)),
                quote: _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(self.pattern.quote as i8)),
            }
        }
    }

    #[inline(always)]
    unsafe fn running_parity(bits: u64) -> u64 {
        // SAFETY: the caller vouches for the carry-less multiplication.
        unsafe { parity_by_product(bits) }
    }

    #[inline(always)]
    unsafe fn write_places(bits: u64, base: u32, _: usize, out: *mut u32) {
        // SAFETY: the caller vouches for AVX-512, and for room for the four vectors that may be stored.
        unsafe {
            let (mut places, base) = (_mm512_maskz_compress_epi8(bits, INDEXES), _mm512_set1_epi32(base as i32));
            let mut written = 0;
            loop {
                let widened = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(places));
                _mm512_storeu_si512(out.add(written).cast(), _mm512_add_epi32(widened, base));
                written += 16;
                if written >= bits.count_ones() as usize {
                    break;
                }
                places = _mm512_alignr_epi32::<4>(places, places);
            }
        }
    }

    /// The last piece ends with a zero, which shows up a character that is cut short.
    #[inline(always)]
    unsafe fn is_utf8(&self, _: &[u8]) -> bool {
        // SAFETY: the caller vouches for AVX-512.
        unsafe { _mm512_test_epi8_mask(self.invalid, self.invalid) == 0 }
    }
}

/// Drops every other quote, and gives the new length.
#[target_feature(enable = "avx512bw,avx512vbmi2,bmi2,popcnt,pclmulqdq")]
pub(super) fn undouble(field: &mut [u8]) -> usize {
    let (mut to, mut odd) = (0, 0);
    for from in (0..field.len()).step_by(64) {
        let present = _bzhi_u64(u64::MAX, (field.len() - from).min(64) as u32);
        // SAFETY: the mask covers only bytes of the field.
        let bytes = unsafe { _mm512_maskz_loadu_epi8(present, field.as_ptr().add(from).cast()) };
        let quotes = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(b'"' as i8));
        let parity = parity_by_product(quotes) ^ odd;
        let kept = present & !(quotes & parity);
        let (packed, count) = (_mm512_maskz_compress_epi8(kept, bytes), kept.count_ones());
        // SAFETY: no more bytes are stored than were loaded, and at no later place.
        unsafe { _mm512_mask_storeu_epi8(field.as_mut_ptr().add(to).cast(), _bzhi_u64(u64::MAX, count), packed) };
        (to, odd) = (to + count as usize, (parity as i64 >> 63) as u64);
    }
    to
}

/// The faults that a pair of bytes can show, as the sets of nibbles that make each: the high and low nibbles of the
/// first byte, and the high nibble of the second. The method is from Keiser and Lemire, "Validating UTF-8 in less
/// than one instruction per byte".
const PAIR_FAULTS: [[u16; 3]; 8] = [
    [0xF000, 0xFFFF, 0xF0FF], // A lead without a continuation.
    [0x00FF, 0xFFFF, 0x0F00], // ASCII with one.
    [0x1000, 0x0003, 0x0F00], // Overlong in two bytes: C0 and C1.
    [0x4000, 0x0001, 0x0300], // Overlong in three: E0 80..9F.
    [0x4000, 0x2000, 0x0C00], // A surrogate: ED A0..BF.
    [0x8000, 0xFFE1, 0x0100], // Overlong in four, or too large: F0 or F5.. with 80..8F.
    [0x8000, 0xFFF0, 0x0E00], // Too large: F4.. with 90..BF.
    [0x0F00, 0xFFFF, 0x0F00], // Two continuations, which is right only in a long character.
];

/// For each value of one of the three nibbles, a bit for each fault that it may be part of.
const fn nibble_table(nibble: usize) -> __m512i {
    let (mut table, mut index) = ([0; 64], 0);
    while index < 64 * 8 {
        let (place, fault) = (index / 8, index % 8);
        table[place] |= ((PAIR_FAULTS[fault][nibble] >> (place % 16)) as u8 & 1) << fault;
        index += 1;
    }
    vector(table)
}

/// Not zero where a byte cannot follow the three before it.
#[inline]
#[target_feature(enable = "avx512bw")]
fn utf8_errors(previous: __m512i, bytes: __m512i) -> __m512i {
    let lanes_before = _mm512_alignr_epi64::<6>(bytes, previous);
    let one_back = _mm512_alignr_epi8::<15>(bytes, lanes_before);
    let two_back = _mm512_alignr_epi8::<14>(bytes, lanes_before);
    let three_back = _mm512_alignr_epi8::<13>(bytes, lanes_before);

    let look_up = |table, nibbles| _mm512_shuffle_epi8(table, _mm512_and_si512(nibbles, _mm512_set1_epi8(0x0F)));
    let first_high = look_up(const { nibble_table(0) }, _mm512_srli_epi16::<4>(one_back));
    let first_low = look_up(const { nibble_table(1) }, one_back);
    let second_high = look_up(const { nibble_table(2) }, _mm512_srli_epi16::<4>(bytes));
    let faults = _mm512_and_si512(_mm512_and_si512(first_high, first_low), second_high);

    // The top bit is set in the third byte after E0 or more, and in the fourth after F0 or more.
    let third = _mm512_subs_epu8(two_back, _mm512_set1_epi8(0x60));
    let fourth = _mm512_subs_epu8(three_back, _mm512_set1_epi8(0x70));
    _mm512_xor_si512(faults, _mm512_and_si512(_mm512_or_si512(third, fourth), _mm512_set1_epi8(i8::MIN)))
}
