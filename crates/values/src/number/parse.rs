//! `Parse` for integers, decimals and reals.

use std::ops::BitOr;

use super::{Digits, Integer};
use crate::text::Cursor;
use crate::{Culture, Decimal, Exception, Result, trim_blanks};

/// `System.Globalization.NumberStyles`, with its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumberStyles(pub u32);

impl NumberStyles {
    pub const NONE: Self = Self(0);
    pub const LEADING_WHITE: Self = Self(1);
    pub const TRAILING_WHITE: Self = Self(2);
    pub const LEADING_SIGN: Self = Self(4);
    pub const TRAILING_SIGN: Self = Self(8);
    pub const PARENTHESES: Self = Self(16);
    pub const DECIMAL_POINT: Self = Self(32);
    pub const THOUSANDS: Self = Self(64);
    pub const EXPONENT: Self = Self(128);
    pub const CURRENCY_SYMBOL: Self = Self(256);
    pub const HEX_SPECIFIER: Self = Self(512);
    /// The default for integers.
    pub const INTEGER: Self = Self(7);
    /// The default for `decimal`.
    pub const NUMBER: Self = Self(111);
    pub const FLOAT: Self = Self(167);
    /// The default for `float` and `double`: `Float | AllowThousands`.
    pub const REAL: Self = Self(231);
    pub const CURRENCY: Self = Self(383);
    pub const ANY: Self = Self(511);
    pub const HEX_NUMBER: Self = Self(515);

    #[inline]
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether a sign and a point are allowed, and the styles are valid for a number with a fraction.
    #[inline]
    fn allow_plain_fraction(self) -> bool {
        self.has(Self::LEADING_SIGN | Self::DECIMAL_POINT) && self.0 <= Self::ANY.0
    }
}

impl BitOr for NumberStyles {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// An optional minus and up to 19 digits with at most one point: the sign, the digits and the scale.
#[inline]
fn parse_plain(text: &[u8]) -> Option<(bool, u64, Option<u32>)> {
    let negative = text.first() == Some(&b'-');
    let text = &text[usize::from(negative)..];
    if text.is_empty() || text.len() > 19 || text == b"." {
        return None;
    }
    let (mut mantissa, mut scale) = (0u64, None);
    for (index, &byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' => mantissa = mantissa * 10 + u64::from(byte - b'0'),
            b'.' if scale.is_none() => scale = Some((text.len() - index - 1) as u32),
            _ => return None,
        }
    }
    Some((negative, mantissa, scale))
}

#[inline]
pub fn parse_integer<T: Integer>(text: &[u8], styles: NumberStyles, culture: Culture) -> Result<T> {
    let value = match parse_plain(text) {
        Some((negative, magnitude, None)) if styles.has(NumberStyles::LEADING_SIGN) && styles.0 <= 511 => {
            Some(if negative { -i128::from(magnitude) } else { i128::from(magnitude) })
        }
        _ if styles.has(NumberStyles::HEX_SPECIFIER) => {
            parse_bits(text, styles)?.filter(|bits| u128::from(*bits) >> T::BITS == 0).map(|bits| T::wrap(bits).into())
        }
        _ => whole_number(&parse_digits(text, styles, culture)?),
    };
    value.and_then(|value| T::try_from(value).ok()).ok_or_else(|| Exception::overflow(T::OVERFLOW))
}

/// The number, unless it has a fraction or is beyond every integer type.
fn whole_number(digits: &Digits) -> Option<i128> {
    if digits.is_zero() {
        return Some(0);
    }
    let fraction = digits.as_slice().iter().skip(digits.point.max(0) as usize).any(|&digit| digit != b'0');
    (digits.point <= 20 && !fraction && !digits.inexact).then(|| {
        let magnitude = (0..digits.point).fold(0, |sum, index| sum * 10 + i128::from(digits.at(index) - b'0'));
        if digits.negative { -magnitude } else { magnitude }
    })
}

/// Hexadecimal digits, or nothing if they are too many.
fn parse_bits(text: &[u8], styles: NumberStyles) -> Result<Option<u64>> {
    if !NumberStyles::HEX_NUMBER.has(styles) {
        return Err(Exception::argument("AllowHexSpecifier combines only with the styles in HexNumber."));
    }
    let mut text = Cursor(text);
    let _ = styles.has(NumberStyles::LEADING_WHITE) && text.skip_blanks();
    let digits = text.take_while(|byte| byte.is_ascii_hexdigit());
    let _ = styles.has(NumberStyles::TRAILING_WHITE) && text.skip_blanks();
    if digits.is_empty() || !text.is_empty() {
        return Err(Exception::bad_input());
    }
    Ok(str::from_utf8(digits).ok().and_then(|digits| u64::from_str_radix(digits, 16).ok()))
}

#[inline]
pub fn parse_decimal(text: &[u8], styles: NumberStyles, culture: Culture) -> Result<Decimal> {
    let plain = parse_plain(text).filter(|_| styles.allow_plain_fraction());
    match plain.and_then(|(negative, mantissa, scale)| Decimal::new(negative, mantissa.into(), scale.unwrap_or(0))) {
        Some(value) => Ok(value),
        None => Decimal::from_digits(&parse_digits(text, styles, culture)?),
    }
}

/// As on Framework, `-0` is 0 and a number too large is an error.
#[inline]
pub fn parse_f64(text: &[u8], styles: NumberStyles, culture: Culture) -> Result<f64> {
    if styles.allow_plain_fraction()
        && styles.has(NumberStyles::EXPONENT)
        && let Ok(value) = fast_float2::parse::<f64, _>(text)
        && value.is_finite()
    {
        return Ok(value + 0.0);
    }
    parse_real(text, styles, culture)
}

#[inline(never)]
fn parse_real(text: &[u8], styles: NumberStyles, culture: Culture) -> Result<f64> {
    match trim_blanks(text) {
        b"NaN" => Ok(f64::NAN),
        b"Infinity" => Ok(f64::INFINITY),
        b"-Infinity" => Ok(f64::NEG_INFINITY),
        _ => Some(parse_digits(text, styles, culture)?.to_f64() + 0.0)
            .filter(|value| value.is_finite())
            .ok_or_else(|| Exception::overflow("Value was either too large or too small for a Double.")),
    }
}

#[inline]
pub fn parse_f32(text: &[u8], styles: NumberStyles, culture: Culture) -> Result<f32> {
    match parse_f64(text, styles, culture)? {
        wide if wide.is_finite() && (wide as f32).is_infinite() => {
            Err(Exception::overflow("Value was either too large or too small for a Single."))
        }
        wide => Ok(wide as f32),
    }
}

#[inline(never)]
fn parse_digits(text: &[u8], styles: NumberStyles, culture: Culture) -> Result<Digits> {
    if styles.0 > NumberStyles::ANY.0 {
        return Err(Exception::argument("The NumberStyles value is not valid for this type."));
    }
    let mut text = Cursor(text);
    let mut number = Digits::ZERO;
    let (mut signed, mut bracket, mut currency) = (false, false, false);
    let mut eat_currency = |text: &mut Cursor| {
        let found = styles.has(NumberStyles::CURRENCY_SYMBOL) && !currency && text.eat_text(culture.currency_symbol());
        currency |= found;
        (found, currency)
    };
    loop {
        let (found, seen) = eat_currency(&mut text);
        if found || (styles.has(NumberStyles::LEADING_WHITE) && (!signed || seen) && text.skip_blanks()) {
            continue;
        }
        match text.peek() {
            Some(sign @ (b'+' | b'-')) if !signed && styles.has(NumberStyles::LEADING_SIGN) => {
                number.negative = sign == b'-'
            }
            Some(b'(') if !signed && styles.has(NumberStyles::PARENTHESES) => (number.negative, bracket) = (true, true),
            _ => break,
        }
        signed = true;
        text.next();
    }
    read_magnitude(&mut text, styles, &mut number).ok_or_else(Exception::bad_input)?;
    loop {
        if eat_currency(&mut text).0 || (styles.has(NumberStyles::TRAILING_WHITE) && text.skip_blanks()) {
            continue;
        }
        match text.peek() {
            Some(sign @ (b'+' | b'-')) if !signed && styles.has(NumberStyles::TRAILING_SIGN) => {
                (signed, number.negative) = (true, sign == b'-');
            }
            Some(b')') if bracket => bracket = false,
            _ => break,
        }
        text.next();
    }
    if bracket || text.0.iter().any(|&byte| byte != 0) { Err(Exception::bad_input()) } else { Ok(number) }
}

fn read_magnitude(text: &mut Cursor, styles: NumberStyles, number: &mut Digits) -> Option<()> {
    let (mut any_digit, mut in_fraction) = (false, false);
    while let Some(byte) = text.peek() {
        match byte {
            b'0' if number.is_zero() => (any_digit, number.point) = (true, number.point - i32::from(in_fraction)),
            b'0'..=b'9' => {
                (any_digit, number.point) = (true, number.point + i32::from(!in_fraction));
                number.push(byte);
            }
            b'.' if !in_fraction && styles.has(NumberStyles::DECIMAL_POINT) => in_fraction = true,
            b',' if !in_fraction && any_digit && styles.has(NumberStyles::THOUSANDS) => {}
            _ => break,
        }
        text.next();
    }
    if styles.has(NumberStyles::EXPONENT) && text.eat_any_case(b"e") {
        let negative = !text.eat(b'+') && text.eat(b'-');
        let digits = Some(text.take_while(|byte| byte.is_ascii_digit())).filter(|digits| !digits.is_empty())?;
        let exponent = digits.iter().fold(0, |sum, digit| (sum * 10 + i32::from(digit - b'0')).min(100_000_000));
        number.point += if negative { -exponent } else { exponent };
    }
    any_digit.then_some(())
}
