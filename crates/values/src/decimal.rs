//! `System.Decimal`: a sign, a 96-bit integer, and a scale of 0 to 28 that each value keeps for itself.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Neg;

use crate::number::Digits;
use crate::{Exception, Result};

/// The fields are .NET's, in its order. Equality and order are of the value, so `1.0 == 1.00`.
#[derive(Clone, Copy, Default)]
pub struct Decimal {
    flags: u32,
    high: u32,
    low: u64,
}

/// `MidpointRounding`, in the order of its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    ToEven,
    AwayFromZero,
    Truncate,
    Floor,
    Ceiling,
}

const SIGN: u32 = 1 << 31;
const MAX_SCALE: u32 = 28;
const MAX_MANTISSA: u128 = (1 << 96) - 1;

pub(crate) const POWERS_OF_TEN: [u128; 39] = {
    let mut powers = [1; 39];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

#[inline]
fn power(exponent: u32) -> u128 {
    POWERS_OF_TEN[exponent as usize]
}

/// How many decimal digits a number has; zero has none.
#[inline]
fn digit_count(value: u128) -> u32 {
    let estimate = ((128 - value.leading_zeros()) * 1233) >> 12;
    estimate + u32::from(value >= power(estimate))
}

#[inline]
fn divide(dividend: u128, divisor: u128) -> (u128, u128) {
    let quotient = match (u64::try_from(dividend), u64::try_from(divisor)) {
        (Ok(dividend), Ok(divisor)) => u128::from(dividend / divisor),
        _ => dividend / divisor,
    };
    (quotient, dividend - quotient * divisor)
}

pub(crate) fn too_large() -> Exception {
    Exception::overflow("Value was either too large or too small for a Decimal.")
}

impl Decimal {
    pub const ZERO: Decimal = Decimal::pack(false, 0, 0);
    pub const ONE: Decimal = Decimal::pack(false, 1, 0);
    pub const MAX: Decimal = Decimal::pack(false, MAX_MANTISSA, 0);
    pub const MIN: Decimal = Decimal::pack(true, MAX_MANTISSA, 0);

    #[inline]
    const fn pack(negative: bool, mantissa: u128, scale: u32) -> Self {
        Self { flags: (negative as u32) << 31 | scale << 16, high: (mantissa >> 64) as u32, low: mantissa as u64 }
    }

    /// `mantissa / 10^scale`, if both are in range.
    #[inline]
    pub fn new(negative: bool, mantissa: u128, scale: u32) -> Option<Self> {
        (mantissa <= MAX_MANTISSA && scale <= MAX_SCALE).then(|| Self::pack(negative, mantissa, scale))
    }

    /// Any bytes give a valid value: the slot under a null may hold anything.
    #[inline]
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        let bits = u128::from_le_bytes(bytes);
        let scale = u32::from(bytes[2]).min(MAX_SCALE);
        Self { flags: bits as u32 & SIGN | scale << 16, high: (bits >> 32) as u32, low: (bits >> 64) as u64 }
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.flags) | u128::from(self.high) << 32 | u128::from(self.low) << 64).to_le_bytes()
    }

    #[inline]
    pub fn mantissa(self) -> u128 {
        u128::from(self.high) << 64 | u128::from(self.low)
    }

    #[inline]
    pub fn scale(self) -> u32 {
        self.flags >> 16 & 31
    }

    #[inline]
    fn sign_bit(self) -> bool {
        self.flags & SIGN != 0
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.mantissa() == 0
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        self.sign_bit() && !self.is_zero()
    }

    #[inline]
    pub fn signum(self) -> i32 {
        i32::from(!self.is_zero()) - 2 * i32::from(self.is_negative())
    }

    #[inline]
    #[must_use]
    pub fn abs(self) -> Self {
        Self { flags: self.flags & !SIGN, ..self }
    }

    #[inline]
    fn signed(self, magnitude: u128) -> i128 {
        if self.sign_bit() { -(magnitude as i128) } else { magnitude as i128 }
    }

    /// Both values as integers of one scale, when that is cheap.
    #[inline]
    fn aligned(self, other: Self) -> Option<(i128, i128, u32)> {
        let scale = self.scale().max(other.scale());
        let raise = |value: Self| match scale - value.scale() {
            0 => Some(value.signed(value.mantissa())),
            gap @ ..=18 if value.high == 0 => Some(value.signed(u128::from(value.low) * u128::from(power(gap) as u64))),
            _ => None,
        };
        Some((raise(self)?, raise(other)?, scale))
    }

    #[inline]
    pub fn checked_add(self, other: Self) -> Result<Self> {
        self.narrow_add(other).map_or_else(|| self.add_wide(other), Ok)
    }

    /// The sum, in the common case that needs no wide arithmetic and no rounding.
    #[inline(always)]
    pub fn narrow_add(self, other: Self) -> Option<Self> {
        self.aligned(other).and_then(|(a, b, scale)| Self::new(a + b < 0, (a + b).unsigned_abs(), scale))
    }

    /// The product, in the same case.
    #[inline(always)]
    pub fn narrow_mul(self, other: Self) -> Option<Self> {
        let (negative, scale) = (self.sign_bit() != other.sign_bit(), self.scale() + other.scale());
        let product = Self::new(negative, u128::from(self.low) * u128::from(other.low), scale);
        product.filter(|product| self.high | other.high == 0 && !product.is_zero())
    }

    #[inline(never)]
    fn add_wide(self, other: Self) -> Result<Self> {
        let scale = self.scale().max(other.scale());
        let raise = |value: Self| (Wide::product(value.mantissa(), power(scale - value.scale())), value.sign_bit());
        let (a, b) = (raise(self), raise(other));
        let ((large, negative), (small, _)) = (a.max(b), a.min(b));
        let sum = if a.1 == b.1 { large.plus(small) } else { large.minus(small) };
        sum.to_decimal(negative, scale, false)
    }

    #[inline]
    pub fn checked_sub(self, other: Self) -> Result<Self> {
        self.checked_add(-other)
    }

    #[inline]
    pub fn checked_mul(self, other: Self) -> Result<Self> {
        let (negative, scale) = (self.sign_bit() != other.sign_bit(), self.scale() + other.scale());
        if let Some(product) = self.narrow_mul(other) {
            return Ok(product);
        }
        // .NET keeps the scale of a zero product only when both operands fit in 32 bits.
        let small = (self.mantissa() | other.mantissa()) >> 32 == 0;
        if (!small && (self.is_zero() || other.is_zero())) || (small && scale > MAX_SCALE + 19) {
            return Ok(Self::ZERO);
        }
        Wide::product(self.mantissa(), other.mantissa()).to_decimal(negative, scale, false)
    }

    pub fn checked_div(self, other: Self) -> Result<Self> {
        let divisor = other.mantissa();
        if divisor == 0 {
            return Err(Exception::divide_by_zero());
        }
        let negative = self.sign_bit() != other.sign_bit();
        let mut scale = self.scale() as i32 - other.scale() as i32;
        let (mut quotient, mut remainder) = divide(self.mantissa(), divisor);
        let exact = remainder == 0;
        let longest_step = if other.high == 0 { 19 } else { 9 };
        while (remainder != 0 || scale < 0) && quotient <= MAX_MANTISSA {
            let wanted = if remainder == 0 { -scale } else { MAX_SCALE as i32 - scale };
            let mut step = (wanted as u32).min(longest_step).min(29 - digit_count(quotient));
            if quotient * power(step) > MAX_MANTISSA {
                step -= 1;
            }
            if step == 0 {
                quotient += u128::from(2 * remainder + (quotient & 1) > divisor);
                break;
            }
            let (digits, rest) = divide(remainder * power(step), divisor);
            (quotient, remainder, scale) = (quotient * power(step) + digits, rest, scale + step as i32);
        }
        let scale = u32::try_from(scale).map_err(|_| too_large())?;
        let result = match Self::new(negative, quotient, scale) {
            Some(result) => result,
            None => Wide { high: 0, low: quotient }.to_decimal(negative, scale, remainder != 0)?,
        };
        Ok(if exact { result } else { result.without_trailing_zeros() })
    }

    pub fn checked_rem(self, other: Self) -> Result<Self> {
        if other.is_zero() {
            return Err(Exception::divide_by_zero());
        }
        if self.abs() < other.abs() {
            return Ok(self);
        }
        // The divisor is no larger than the dividend, so it fits at the dividend's scale.
        let divisor = other.mantissa() * power(self.scale().saturating_sub(other.scale()));
        let mut remainder = divide(self.mantissa(), divisor).1;
        let mut gap = other.scale().saturating_sub(self.scale());
        while gap > 0 {
            remainder = divide(remainder * power(gap.min(9)), divisor).1;
            gap -= gap.min(9);
        }
        Ok(Self::pack(self.sign_bit(), remainder, self.scale().max(other.scale())))
    }

    fn without_trailing_zeros(self) -> Self {
        let (mut mantissa, mut scale) = (self.mantissa(), self.scale());
        for step in [16, 8, 4, 2, 1] {
            if scale >= step
                && mantissa.trailing_zeros() >= step
                && let (shorter, 0) = divide(mantissa, power(step))
            {
                (mantissa, scale) = (shorter, scale - step);
            }
        }
        Self::pack(self.sign_bit(), mantissa, scale)
    }

    /// Keeps at most `decimals` places. It never adds zeros.
    #[inline]
    #[must_use]
    pub fn round(self, decimals: u32, mode: Rounding) -> Self {
        if self.scale() <= decimals {
            return self;
        }
        let unit = power(self.scale() - decimals);
        let (kept, dropped) = divide(self.mantissa(), unit);
        let up = match mode {
            Rounding::ToEven => 2 * dropped + (kept & 1) > unit,
            Rounding::AwayFromZero => 2 * dropped >= unit,
            Rounding::Truncate => false,
            Rounding::Floor => dropped != 0 && self.sign_bit(),
            Rounding::Ceiling => dropped != 0 && !self.sign_bit(),
        };
        Self::pack(self.sign_bit(), kept + u128::from(up), decimals)
    }

    /// The whole part: a cast truncates, and `Convert` rounds to even.
    #[inline]
    pub fn to_i128(self, mode: Rounding) -> i128 {
        self.signed(self.round(0, mode).mantissa())
    }

    #[inline]
    pub fn from_i128(value: i128) -> Result<Self> {
        Self::new(value < 0, value.unsigned_abs(), 0).ok_or_else(too_large)
    }

    /// With .NET's steps, which do not always give the nearest double.
    #[inline]
    pub fn to_f64(self) -> f64 {
        const DIVISORS: [f64; 32] = {
            let mut divisors = [1.0; 32];
            let mut scale = 0;
            while scale < divisors.len() {
                divisors[scale] = POWERS_OF_TEN[scale] as f64;
                scale += 1;
            }
            divisors
        };
        let magnitude =
            (self.low as f64 + f64::from(self.high) * (1u128 << 64) as f64) / DIVISORS[self.scale() as usize];
        if self.sign_bit() { -magnitude } else { magnitude }
    }

    /// Keeps 15 digits.
    pub fn from_f64(value: f64) -> Result<Self> {
        Self::from_real(value, 15)
    }

    /// Keeps 7 digits.
    pub fn from_f32(value: f32) -> Result<Self> {
        Self::from_real(value.into(), 7)
    }

    /// Scales in floating point and then rounds, as .NET does.
    fn from_real(value: f64, precision: i32) -> Result<Self> {
        let exponent = (value.to_bits() >> 52 & 0x7FF) as i32 - 1022;
        if exponent < -94 {
            return Ok(Self::ZERO);
        }
        if exponent > 96 {
            return Err(too_large());
        }
        let ten_to = |exponent: i32| power(exponent.unsigned_abs()) as f64;
        let mut scale = (precision - 1 - ((exponent * 19728) >> 16)).min(MAX_SCALE as i32);
        let mut scaled = value.abs();
        match scale {
            0.. => scaled *= ten_to(scale),
            -1 if scaled < ten_to(precision) => scale = 0,
            _ => scaled /= ten_to(scale),
        }
        if scaled < ten_to(precision - 1) && scale < MAX_SCALE as i32 {
            (scaled, scale) = (scaled * 10.0, scale + 1);
        }
        let mantissa = u128::from(scaled.round_ties_even() as u64) * power((-scale).max(0) as u32);
        Self::new(value < 0.0, mantissa, scale.max(0) as u32).map(Self::without_trailing_zeros).ok_or_else(too_large)
    }

    /// Rounds to what fits.
    pub(crate) fn from_digits(digits: &Digits) -> Result<Self> {
        let (mut mantissa, mut next) = (0u128, 0);
        let mut exponent = if digits.is_zero() { digits.point.clamp(-28, 0) } else { digits.point };
        let digit_at = |index: usize| digits.as_slice().get(index).map(|digit| u128::from(digit - b'0'));
        while exponent > 0 || (digit_at(next).is_some() && exponent > -28) {
            let longer = mantissa * 10 + digit_at(next).unwrap_or(0);
            if longer > MAX_MANTISSA {
                break;
            }
            (mantissa, next, exponent) = (longer, next + 1, exponent - 1);
        }
        if exponent < -28 {
            return Ok(Self::pack(false, 0, MAX_SCALE));
        }
        let more = digits.inexact || digits.as_slice().iter().skip(next + 1).any(|&digit| digit != b'0');
        mantissa += u128::from(digit_at(next).is_some_and(|digit| digit + u128::from(more || mantissa & 1 == 1) > 5));
        let scale = u32::try_from(-exponent).map_err(|_| too_large())?;
        Wide { high: 0, low: mantissa }.to_decimal(digits.negative, scale, false)
    }

    /// Bytes that sort as the values do, and are equal when they are: a sign, an exponent and 29 digits.
    #[inline]
    pub fn key(self) -> [u8; 16] {
        self.rank().to_be_bytes()
    }

    #[inline]
    fn rank(self) -> u128 {
        let digits = digit_count(self.mantissa());
        let exponent = if digits == 0 { 0 } else { digits + MAX_SCALE - self.scale() };
        let magnitude = u128::from(exponent) << 97 | (self.mantissa() * power(29 - digits));
        self.signed(magnitude) as u128 ^ 1 << 127
    }
}

/// An intermediate result of up to 192 bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Wide {
    high: u128,
    low: u128,
}

impl Wide {
    fn product(a: u128, b: u128) -> Self {
        let (low, high) = a.carrying_mul(b, 0);
        Self { high, low }
    }

    fn plus(self, other: Self) -> Self {
        let (low, carry) = self.low.overflowing_add(other.low);
        Self { high: self.high + other.high + u128::from(carry), low }
    }

    fn minus(self, other: Self) -> Self {
        let (low, borrow) = self.low.overflowing_sub(other.low);
        Self { high: self.high - other.high - u128::from(borrow), low }
    }

    /// Divides by a number of up to 64 bits, and gives the remainder.
    fn shrink(&mut self, divisor: u128) -> u128 {
        let (high, rest) = divide(self.high, divisor);
        let (upper, rest) = divide(rest << 64 | self.low >> 64, divisor);
        let (lower, rest) = divide(rest << 64 | u128::from(self.low as u64), divisor);
        *self = Self { high, low: upper << 64 | lower };
        rest
    }

    /// Drops as few digits as it can, rounding half to even. `inexact` says that some were dropped already.
    #[inline(never)]
    fn to_decimal(mut self, negative: bool, mut scale: u32, mut inexact: bool) -> Result<Decimal> {
        let (mut dropped, mut unit) = (0, 1);
        loop {
            let bits = if self.high == 0 { 128 - self.low.leading_zeros() } else { 256 - self.high.leading_zeros() };
            let too_long = if bits > 96 { (((bits - 97) * 77) >> 8) + 1 } else { 0 };
            let step = too_long.max(scale.saturating_sub(MAX_SCALE)).min(19);
            if step == 0 {
                self.low += u128::from(2 * dropped + u128::from(inexact || self.low & 1 == 1) > unit);
                if let Some(result) = Decimal::new(negative, self.low, scale) {
                    return Ok(result);
                }
                continue;
            }
            scale = scale.checked_sub(step).ok_or_else(too_large)?;
            inexact |= dropped != 0;
            unit = power(step);
            dropped = self.shrink(unit);
        }
    }
}

impl From<i64> for Decimal {
    #[inline]
    fn from(value: i64) -> Self {
        Self::pack(value < 0, value.unsigned_abs().into(), 0)
    }
}

impl From<u64> for Decimal {
    #[inline]
    fn from(value: u64) -> Self {
        Self::pack(false, value.into(), 0)
    }
}

impl Neg for Decimal {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { flags: self.flags ^ SIGN, ..self }
    }
}

impl Ord for Decimal {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match self.aligned(*other) {
            Some((a, b, _)) => a.cmp(&b),
            None => self.rank().cmp(&other.rank()),
        }
    }
}

impl PartialOrd for Decimal {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        crate::write_decimal(*self, &mut text);
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}m")
    }
}
