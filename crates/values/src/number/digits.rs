//! A number as decimal digits: the common ground of every parser and format.

use std::io::Write;

use crate::Decimal;
use crate::decimal::POWERS_OF_TEN;
use crate::text::two_digits;

const CAPACITY: usize = 40;

/// `0.d1d2d3... * 10^point`. The first digit is not zero, and zero has no digits.
#[derive(Clone, Copy)]
pub(crate) struct Digits {
    digits: [u8; CAPACITY],
    len: usize,
    pub(crate) point: i32,
    pub(crate) negative: bool,
    /// Digits other than zero were cut off the end.
    pub(crate) inexact: bool,
}

impl Digits {
    pub(crate) const ZERO: Digits =
        Digits { digits: [b'0'; CAPACITY], len: 0, point: 0, negative: false, inexact: false };

    #[inline]
    pub(crate) fn new(negative: bool, mantissa: u128, scale: i32) -> Self {
        let mut number = Self::ZERO;
        if mantissa == 0 {
            return number;
        }
        match u64::try_from(mantissa) {
            Ok(mut rest) => {
                number.len = rest.ilog10() as usize + 1;
                let mut end = number.len;
                while end >= 2 {
                    number.digits[end - 2..end].copy_from_slice(&two_digits((rest % 100) as u32));
                    (rest, end) = (rest / 100, end - 2);
                }
                number.digits[0] += rest as u8;
            }
            Err(_) => itoa::Buffer::new().format(mantissa).bytes().for_each(|digit| number.push(digit)),
        }
        Self { point: number.len as i32 - scale, negative, ..number }
    }

    #[inline]
    pub(crate) fn from_decimal(value: Decimal) -> Self {
        Self::new(value.is_negative(), value.mantissa(), value.scale() as i32)
    }

    /// The first `precision` digits of a finite number, rounded, without trailing zeros.
    #[inline]
    pub(crate) fn from_real(value: f64, precision: i32) -> Self {
        if value == 0.0 {
            return Self::ZERO;
        }
        let (mut mantissa, mut scale) =
            scale_exactly(value.abs(), precision).unwrap_or_else(|| scale_slowly(value.abs(), precision));
        for (step, unit) in [(8, 100_000_000), (8, 100_000_000), (4, 10_000), (2, 100), (1, 10)] {
            if mantissa % unit == 0 {
                (mantissa, scale) = (mantissa / unit, scale - step);
            }
        }
        Self::new(value < 0.0, mantissa.into(), scale)
    }

    #[inline]
    pub(crate) fn as_slice(&self) -> &[u8] {
        &self.digits[..self.len]
    }

    #[inline]
    pub(crate) fn is_zero(&self) -> bool {
        self.len == 0
    }

    /// The digit at any place, inside the significant ones or not.
    #[inline]
    pub(crate) fn at(&self, index: i32) -> u8 {
        self.as_slice().get(index as usize).copied().unwrap_or(b'0')
    }

    #[inline]
    pub(crate) fn push(&mut self, digit: u8) {
        if self.len < CAPACITY {
            self.digits[self.len] = digit;
            self.len += 1;
        } else {
            self.inexact |= digit != b'0';
        }
    }

    /// Keeps `count` digits, rounding half away from zero, and drops trailing zeros.
    #[inline]
    pub(crate) fn round(&mut self, count: i32) {
        let up = self.at(count) >= b'5';
        self.len = self.len.min(count.max(0) as usize);
        while self.len > 0 && self.digits[self.len - 1] == if up { b'9' } else { b'0' } {
            self.len -= 1;
        }
        match (up, self.len) {
            (true, 0) => (self.digits[0], self.len, self.point) = (b'1', 1, self.point + 1),
            (true, len) => self.digits[len - 1] += 1,
            (false, 0) => (self.point, self.negative) = (0, false),
            (false, _) => {}
        }
    }

    /// The nearest double.
    pub(crate) fn to_f64(self) -> f64 {
        let mut text = [b'0'; CAPACITY + 16];
        text[0] = b'.';
        text[1..=self.len].copy_from_slice(self.as_slice());
        text[self.len + 1..self.len + 3].copy_from_slice(&[b'0' + u8::from(self.inexact), b'e']);
        let mut buffer = itoa::Buffer::new();
        let exponent = buffer.format(self.point).as_bytes();
        let end = self.len + 3 + exponent.len();
        text[self.len + 3..end].copy_from_slice(exponent);
        let magnitude: f64 = fast_float2::parse(&text[..end]).expect("digits and an exponent make a number");
        if self.negative { -magnitude } else { magnitude }
    }
}

/// `value * 10^scale`, rounded to an integer of `precision` digits, where 128 bits are enough to find it.
#[inline(always)]
pub(super) fn scale_exactly(value: f64, precision: i32) -> Option<(u64, i32)> {
    let exponent = (value.to_bits() >> 52) as i32 - 1023;
    let significand = u128::from(value.to_bits() & ((1 << 52) - 1) | 1 << 52);
    let shift = u32::try_from(52 - exponent).ok().filter(|shift| (1..128).contains(shift))?;
    // 78913 / 2^18 is log10(2), so the guess gives the digits wanted or one more.
    let guess = precision - 1 - ((exponent * 78913) >> 18);
    if !(1..=22).contains(&guess) {
        return None;
    }
    let doubled = |scale: i32| (significand * POWERS_OF_TEN[scale as usize]) >> (shift - 1);
    let scale = guess - i32::from(doubled(guess) >> 1 >= POWERS_OF_TEN[precision as usize]);
    Some(((doubled(scale) as u64).div_ceil(2), scale))
}

#[cold]
fn scale_slowly(value: f64, precision: i32) -> (u64, i32) {
    // The standard library rounds a tie to even, so ask it for more digits than a tie can have.
    const PLACES: usize = 30;
    let mut text = [b' '; PLACES + 8];
    write!(&mut text[..], "{value:.PLACES$e}").expect("the buffer holds the digits and any exponent");
    let exponent: i32 = String::from_utf8_lossy(&text[PLACES + 3..]).trim_end().parse().unwrap_or(0);
    text[1] = text[0];
    let longer = text[1..precision as usize + 2].iter().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'));
    ((longer + 5) / 10, precision - 1 - exponent)
}
