//! Numbers as programs write them, read eight digits at a time. Any other spelling is left to `towada-values`.
//!
//! Each function takes the block with its padding, and loads whole words that may run past the cell.

use super::cell::Cell;

const ONES: u64 = 0x0101_0101_0101_0101;

const POWERS_OF_TEN: [u64; 20] = {
    let (mut powers, mut index) = ([1; 20], 1);
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

#[inline(always)]
fn word(text: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(text[at..at + 8].try_into().expect("the slice has eight bytes"))
}

/// The number in the first `count` bytes of a word, where `count` is 1 to 8.
#[inline(always)]
fn word_digits(word: u64, count: usize) -> Option<u64> {
    let digits = (word ^ (ONES * 0x30)) << (64 - 8 * count);
    if (digits.wrapping_add(ONES * 0x76) | digits) & (ONES * 0x80) != 0 {
        return None;
    }
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    Some(quads.wrapping_mul(10_000 << 32 | 1) >> 32)
}

/// From 1 to 19 digits.
#[inline(always)]
fn digits(text: &[u8], start: usize, count: usize) -> Option<u64> {
    let last_eight = |end: usize| word_digits(word(text, start + end - 8), 8);
    match count {
        1..=8 => word_digits(word(text, start), count),
        9..=16 => Some(word_digits(word(text, start), count - 8)? * POWERS_OF_TEN[8] + last_eight(count)?),
        17..=19 => {
            let high = word_digits(word(text, start), count - 16)? * POWERS_OF_TEN[8] + last_eight(count - 8)?;
            Some(high * POWERS_OF_TEN[8] + last_eight(count)?)
        }
        _ => None,
    }
}

/// Whether a cell that is not empty has a minus, and the start and length of the rest.
#[inline(always)]
fn unsigned(text: &[u8], cell: Cell) -> (bool, usize, usize) {
    let negative = text[cell.start()] == b'-';
    (negative, cell.start() + usize::from(negative), cell.len().wrapping_sub(negative.into()))
}

#[inline(always)]
pub(super) fn integer(text: &[u8], cell: Cell) -> Option<i64> {
    let (negative, start, count) = unsigned(text, cell);
    let magnitude = i64::try_from(digits(text, start, count)?).ok()?;
    Some(std::hint::select_unpredictable(negative, -magnitude, magnitude))
}

/// The index of a word's first point, or 8.
#[inline(always)]
fn find_point(word: u64) -> usize {
    let zeroed = word ^ (ONES * u64::from(b'.'));
    (zeroed.wrapping_sub(ONES) & !zeroed & (ONES * 0x80)).trailing_zeros() as usize / 8
}

/// Digits with at most one point among them: the sign, the digits and the scale.
#[inline(always)]
pub(super) fn fixed_point(text: &[u8], cell: Cell) -> Option<(bool, u64, u32)> {
    let (negative, start, count) = unsigned(text, cell);
    let first = word(text, start);
    let mut point = find_point(first);
    if (2..=8).contains(&count) {
        // Close the gap that the point leaves. If it is past the cell, nothing that counts moves.
        let before = u64::MAX.unbounded_shl(8 * point as u32) ^ u64::MAX;
        let count = count - usize::from(point < count);
        return Some((
            negative,
            word_digits(first & before | (first >> 8) & !before, count)?,
            count.saturating_sub(point) as u32,
        ));
    }
    if point == 8 {
        point += find_point(word(text, start + 8));
    }
    if point >= count || text[start + point] != b'.' {
        return Some((negative, digits(text, start, count)?, 0));
    }
    let scale = count - point - 1;
    let unit = POWERS_OF_TEN.get(scale).filter(|_| count <= 20)?;
    Some((negative, digits(text, start, point)? * unit + digits(text, start + point + 1, scale)?, scale as u32))
}

/// Both the digits and the power of ten are exact as doubles, so their quotient is correctly rounded.
#[inline(always)]
pub(super) fn real(text: &[u8], cell: Cell) -> Option<f64> {
    if cell.len() > 16 {
        return None;
    }
    let (negative, mantissa, scale) = fixed_point(text, cell).filter(|&(_, mantissa, _)| mantissa < 1 << 53)?;
    let signed = std::hint::select_unpredictable(negative, -(mantissa as i64), mantissa as i64);
    Some(signed as f64 / POWERS_OF_TEN[scale as usize] as i64 as f64)
}
