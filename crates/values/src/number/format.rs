//! `ToString` for numbers: the default forms and the standard formats.

use std::io::Write;

use super::custom::CustomFormat;
use super::{Digits, Integer, Scaled};
use crate::text::{append_front, write_padded, write_unsigned, write_zeros};
use crate::{Culture, Decimal, Exception, Result};

#[inline(always)]
pub fn write_integer<T: Integer>(value: T, out: &mut Vec<u8>) {
    let wide: i128 = value.into();
    append_front(*b"-", usize::from(wide < 0), out);
    write_unsigned(wide.unsigned_abs() as u64, out);
}

/// With every place of its scale.
#[inline]
pub fn write_decimal(value: Decimal, out: &mut Vec<u8>) {
    if let Some(scaled) = Scaled::from_decimal(value) {
        return scaled.write(false, out);
    }
    let digits = Digits::from_decimal(value);
    write_sign(&digits, out);
    write_fixed(&digits, value.scale() as i32, Groups::Without, out);
}

/// With up to 15 digits.
#[inline]
pub fn write_f64(value: f64, out: &mut Vec<u8>) {
    write_real(value, DOUBLE.usual, out);
}

/// With up to 7 digits.
#[inline]
pub fn write_f32(value: f32, out: &mut Vec<u8>) {
    write_real(value.into(), SINGLE.usual, out);
}

fn write_real(value: f64, precision: i32, out: &mut Vec<u8>) {
    if let Some(scaled) = Scaled::from_real(value, precision) {
        scaled.write(true, out);
    } else if value.is_finite() {
        write_general(&Digits::from_real(value, precision), precision, b'E', out);
    } else {
        out.extend_from_slice(match value {
            f64::INFINITY => b"Infinity",
            f64::NEG_INFINITY => b"-Infinity",
            _ => b"NaN",
        });
    }
}

/// How many digits Framework takes from a real before it formats them, and how many when asked for more.
pub(super) struct Precision {
    pub(super) usual: i32,
    full: i32,
}

pub(super) const DOUBLE: Precision = Precision { usual: 15, full: 17 };
pub(super) const SINGLE: Precision = Precision { usual: 7, full: 9 };

/// A parsed standard or custom format. One that does not suit a value's type fails when it is used, as in .NET.
#[derive(Clone, Debug)]
pub struct NumberFormat {
    style: Style,
    culture: Culture,
}

#[derive(Clone, Debug)]
enum Style {
    Standard { letter: u8, precision: Option<i32> },
    Custom(CustomFormat),
}

impl NumberFormat {
    pub fn new(format: &str, culture: Culture) -> Self {
        let style = match format.as_bytes() {
            [] => Style::Standard { letter: b'G', precision: None },
            &[letter, ref digits @ ..]
                if letter.is_ascii_alphabetic() && digits.len() <= 2 && digits.iter().all(u8::is_ascii_digit) =>
            {
                Style::Standard { letter, precision: format[1..].parse().ok() }
            }
            format => Style::Custom(CustomFormat::new(format)),
        };
        Self { style, culture }
    }

    pub fn write_integer<T: Integer>(&self, value: T, out: &mut Vec<u8>) -> Result<()> {
        let wide: i128 = value.into();
        match self.style {
            Style::Standard { letter: b'G' | b'g', precision: None | Some(0) } => write_integer(value, out),
            Style::Standard { letter: b'D' | b'd', precision } => {
                out.extend((wide < 0).then_some(b'-'));
                write_padded(wide.unsigned_abs() as u64, precision.unwrap_or(0) as usize, out);
            }
            Style::Standard { letter: letter @ (b'X' | b'x'), precision } => {
                let (bits, width) = (wide as u64 & u64::MAX >> (64 - T::BITS), precision.unwrap_or(0) as usize);
                let written =
                    if letter == b'X' { write!(out, "{bits:0width$X}") } else { write!(out, "{bits:0width$x}") };
                written.expect("a vector takes any bytes");
            }
            _ => return self.write_digits(Digits::new(wide < 0, wide.unsigned_abs(), 0), 20, out),
        }
        Ok(())
    }

    pub fn write_decimal(&self, value: Decimal, out: &mut Vec<u8>) -> Result<()> {
        if let Style::Standard { letter: b'G' | b'g', precision: None } = self.style {
            write_decimal(value, out);
            return Ok(());
        }
        self.write_digits(Digits::from_decimal(value), 29, out)
    }

    pub fn write_f64(&self, value: f64, out: &mut Vec<u8>) -> Result<()> {
        self.write_real(value, &DOUBLE, |read| read == value, out)
    }

    pub fn write_f32(&self, value: f32, out: &mut Vec<u8>) -> Result<()> {
        self.write_real(value.into(), &SINGLE, |read| read as f32 == value, out)
    }

    fn write_real(&self, value: f64, digits: &Precision, same: impl Fn(f64) -> bool, out: &mut Vec<u8>) -> Result<()> {
        let precision = match self.style {
            _ if !value.is_finite() => digits.usual,
            Style::Standard { letter: b'R' | b'r', .. } if same(Digits::from_real(value, digits.usual).to_f64()) => {
                digits.usual
            }
            Style::Standard { letter: b'R' | b'r', .. } => digits.full,
            Style::Standard { letter: b'E' | b'e', precision: Some(asked) } if asked >= digits.usual => digits.full,
            Style::Standard { letter: b'G' | b'g', precision: Some(asked) } if asked > digits.usual => digits.full,
            _ => digits.usual,
        };
        if !value.is_finite() || matches!(self.style, Style::Standard { letter: b'R' | b'r', .. }) {
            write_real(value, precision, out);
            return Ok(());
        }
        self.write_digits(Digits::from_real(value, precision), precision, out)
    }

    /// `general` is the precision of `G` when the format gives none.
    fn write_digits(&self, mut digits: Digits, general: i32, out: &mut Vec<u8>) -> Result<()> {
        let (letter, precision) = match &self.style {
            Style::Standard { letter, precision } => (*letter, *precision),
            Style::Custom(format) => {
                format.write(digits, out);
                return Ok(());
            }
        };
        let exponent_letter = b'E' | letter & 0x20;
        let places = precision.unwrap_or(2);
        match letter.to_ascii_uppercase() {
            letter @ (b'F' | b'N' | b'P') => {
                digits.point += if letter == b'P' { 2 } else { 0 };
                digits.round(digits.point + places);
                write_sign(&digits, out);
                write_fixed(&digits, places, if letter == b'F' { Groups::Without } else { Groups::With }, out);
                if letter == b'P' {
                    out.extend_from_slice(if self.culture == Culture::Invariant { b" %" } else { b"%" });
                }
            }
            b'C' => {
                digits.round(digits.point + places);
                out.extend(digits.negative.then_some(b'('));
                out.extend_from_slice(self.culture.currency_symbol());
                write_fixed(&digits, places, Groups::With, out);
                out.extend(digits.negative.then_some(b')'));
            }
            b'E' => {
                let places = precision.unwrap_or(6);
                digits.round(places + 1);
                write_sign(&digits, out);
                write_scientific(digits, places, exponent_letter, 3, out);
            }
            b'G' => {
                let precision = precision.filter(|&precision| precision > 0).unwrap_or(general);
                digits.round(precision);
                write_general(&digits, precision, exponent_letter, out);
            }
            _ => return Err(Exception::format("Format specifier was invalid.")),
        }
        Ok(())
    }
}

#[derive(PartialEq)]
enum Groups {
    With,
    Without,
}

#[inline]
fn write_sign(digits: &Digits, out: &mut Vec<u8>) {
    if digits.negative {
        out.push(b'-');
    }
}

#[inline]
fn write_fixed(digits: &Digits, places: i32, groups: Groups, out: &mut Vec<u8>) {
    if digits.point <= 0 {
        out.push(b'0');
    } else if groups == Groups::Without {
        out.extend((0..digits.point).map(|index| digits.at(index)));
    } else {
        for index in 0..digits.point {
            if index > 0 && (digits.point - index) % 3 == 0 {
                out.push(b',');
            }
            out.push(digits.at(index));
        }
    }
    if places > 0 {
        out.push(b'.');
        let significant = places.min((digits.as_slice().len() as i32 - digits.point).max(0));
        out.extend((digits.point..digits.point + significant).map(|index| digits.at(index)));
        write_zeros((places - significant) as usize, out);
    }
}

#[inline]
fn write_general(digits: &Digits, precision: i32, exponent_letter: u8, out: &mut Vec<u8>) {
    let count = digits.as_slice().len() as i32;
    write_sign(digits, out);
    if digits.point > precision || digits.point < -3 {
        write_scientific(*digits, count - 1, exponent_letter, 2, out);
    } else {
        write_fixed(digits, count - digits.point, Groups::Without, out);
    }
}

fn write_scientific(mut digits: Digits, places: i32, letter: u8, exponent_width: usize, out: &mut Vec<u8>) {
    let exponent = if digits.is_zero() { 0 } else { digits.point - 1 };
    digits.point = 1;
    write_fixed(&digits, places, Groups::Without, out);
    out.extend_from_slice(&[letter, if exponent < 0 { b'-' } else { b'+' }]);
    write_padded(exponent.unsigned_abs().into(), exponent_width, out);
}
