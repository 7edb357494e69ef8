//! Numbers of everyday size, which are written with no exponent and no loop over their digits.

use super::digits::scale_exactly;
use super::format::{DOUBLE, SINGLE};
use crate::Decimal;
use crate::decimal::POWERS_OF_TEN;
use crate::text::{EIGHT_DIGITS, ZEROS, append_front, spread_digits, write_unsigned};

/// `mantissa / 10^scale`, with a scale of at most 16: the digits that `ToString()` shows.
#[derive(Clone, Copy, Debug)]
pub struct Scaled {
    pub negative: bool,
    pub mantissa: u64,
    pub scale: usize,
}

impl From<i64> for Scaled {
    #[inline]
    fn from(value: i64) -> Self {
        Self { negative: value < 0, mantissa: value.unsigned_abs(), scale: 0 }
    }
}

impl Scaled {
    #[inline(always)]
    pub fn from_decimal(value: Decimal) -> Option<Self> {
        let (mantissa, scale) = (value.mantissa().try_into().ok()?, value.scale() as usize);
        (scale <= 16).then_some(Self { negative: value.is_negative(), mantissa, scale })
    }

    /// The fraction may end with zeros, which a real does not show.
    #[inline(always)]
    pub fn from_f64(value: f64) -> Option<Self> {
        Self::from_real(value, DOUBLE.usual)
    }

    #[inline(always)]
    pub fn from_f32(value: f32) -> Option<Self> {
        Self::from_real(value.into(), SINGLE.usual)
    }

    #[inline(always)]
    pub(super) fn from_real(value: f64, precision: i32) -> Option<Self> {
        let (mantissa, scale) = if value == 0.0 { (0, 1) } else { scale_exactly(value.abs(), precision)? };
        // At these scales a number needs no exponent, even if it was rounded up to a power of ten.
        (1..=16.min(precision + 3)).contains(&scale).then_some(Self {
            negative: value < 0.0,
            mantissa,
            scale: scale as usize,
        })
    }

    #[inline(always)]
    pub(super) fn write(self, trim: bool, out: &mut Vec<u8>) {
        let unit = POWERS_OF_TEN[self.scale] as u64;
        append_front(*b"-", self.negative.into(), out);
        write_unsigned(self.mantissa / unit, out);
        let fraction = self.mantissa % unit * POWERS_OF_TEN[16 - self.scale] as u64;
        let [high, low] =
            [fraction / EIGHT_DIGITS, fraction % EIGHT_DIGITS].map(|half| u128::from(spread_digits(half)));
        let digits = high | low << 64;
        let places = if trim { 16 - digits.leading_zeros() as usize / 8 } else { self.scale };
        append_front(*b".", usize::from(places > 0), out);
        append_front((digits | u128::from(ZEROS) << 64 | u128::from(ZEROS)).to_le_bytes(), places, out);
    }
}
