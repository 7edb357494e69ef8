//! Numbers of everyday size, rendered a group at a time into slots of fixed width. No number waits to learn where
//! the last one ended, and the digits are found in vector code.

use std::hint::select_unpredictable as select;

use towada_values::{Scaled, short_digits, spread_digits};

use super::rows::{GROUP, Pieces, RENDERED};

/// Renders integers, if they all have at most eight digits and no sign.
#[inline(always)]
pub(super) fn lay_out_short<T: Copy + Into<i64>>(values: &[T], pieces: &mut Pieces, text: &mut Vec<u8>) -> bool {
    let mut fit = true;
    for &value in values {
        fit &= (0..100_000_000).contains(&value.into());
    }
    if fit {
        let mut slots = [[0; 8]; GROUP];
        for (index, &value) in (0..GROUP).zip(values) {
            (slots[index], pieces.len[index]) = short_digits(value.into() as u32);
            (pieces.source[index], pieces.start[index]) = (RENDERED, text.len() + 8 * index);
        }
        text.extend_from_slice(slots[..values.len()].as_flattened());
    }
    fit
}

/// Whether the zeros at the end of a fraction are written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Zeros {
    Keep,
    Trim,
}

/// Room for a sign and a zero, sixteen digits, and a second copy of them that starts after the point.
const SLOT: usize = 40;
const FIRST_DIGIT: usize = 2;

/// Renders each value that `scale` can express, and has `write` render the others.
#[inline(always)]
pub(super) fn lay_out_scaled<T: Copy>(
    values: &[T],
    scale: impl Fn(T) -> Option<Scaled>,
    zeros: Zeros,
    write: impl Fn(T, &mut Vec<u8>),
    pieces: &mut Pieces,
    text: &mut Vec<u8>,
) {
    let count = values.len().min(GROUP);
    let (mut high, mut low, mut scales, mut signs) = ([0; GROUP], [0; GROUP], [0; GROUP], [0; GROUP]);
    let mut others = Vec::new();
    for (index, &value) in values[..count].iter().enumerate() {
        match scale(value).filter(|scaled| scaled.mantissa < 10u64.pow(16)) {
            Some(Scaled { negative, mantissa, scale }) => {
                (high[index], low[index]) = (mantissa / 100_000_000, mantissa % 100_000_000);
                (scales[index], signs[index]) = (scale, usize::from(negative));
            }
            None => others.push(index),
        }
    }

    let base = text.len();
    for index in 0..count {
        let (first, second) = (spread_digits(high[index]), spread_digits(low[index]));
        let leading = select(first == 0, 64 + second.trailing_zeros(), first.trailing_zeros()) as usize / 8;
        let trailing = select(second == 0, 64 + first.leading_zeros(), second.leading_zeros()) as usize / 8;
        let places = if zeros == Zeros::Trim { scales[index].saturating_sub(trailing) } else { scales[index] };
        let point = FIRST_DIGIT + 16 - scales[index];
        let start = (FIRST_DIGIT + leading).min(point - 1) - signs[index];
        (high[index], low[index]) = (first | u64::from_le_bytes([b'0'; 8]), second | u64::from_le_bytes([b'0'; 8]));
        (pieces.source[index], pieces.start[index]) = (RENDERED, base + SLOT * index + start);
        pieces.len[index] = point - start + places + usize::from(places > 0);
    }

    text.resize(base + SLOT * count, b'0');
    for (index, slot) in text[base..].as_chunks_mut::<SLOT>().0.iter_mut().enumerate().take(count) {
        let (digits, whole) = (u128::from(high[index]) | u128::from(low[index]) << 64, 16 - scales[index].min(16));
        slot[FIRST_DIGIT..][..16].copy_from_slice(&digits.to_le_bytes());
        slot[FIRST_DIGIT + whole + 1..][..16].copy_from_slice(&digits.wrapping_shr(8 * whole as u32).to_le_bytes());
        slot[FIRST_DIGIT + whole] = b'.';
        // Without a sign, the minus goes where no text lies.
        slot[select(signs[index] == 1, pieces.start[index] - base - SLOT * index, 0)] = b'-';
    }
    for index in others {
        pieces.render(index, text, |text| write(values[index], text));
    }
}
