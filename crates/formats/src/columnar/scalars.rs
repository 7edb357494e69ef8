//! From ordinary Arrow to the IR's layouts: the scalar types. Each conversion is one pass without branches, and looks
//! for the row at fault only if there is one.

use std::fmt::Display;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, BinaryViewArray, FixedSizeBinaryArray, PrimitiveArray, StringViewArray};
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer, i256};
use arrow_schema::{DataType, TimeUnit};
use towada_ir::{Kind, excerpt};
use towada_values::{DateTime, Decimal, Guid, TimeSpan};

use super::{Misfit, TENS};

/// Converts a column whose type matched the kind. An `Int64` column gives a `DateTime` or `TimeSpan` its ticks, which
/// is how a reader passes times that no Arrow unit spans.
pub(crate) fn import_scalar(stored: &ArrayRef, kind: &Kind) -> Result<ArrayRef, Misfit> {
    let nulls = stored.nulls();
    macro_rules! numbers {
        ($T:ty, $scale:expr) => {
            from_numbers(stored.as_primitive::<$T>().values(), $scale, nulls, kind)
        };
    }
    macro_rules! times {
        ($T:ty, $unit:expr, $origin:expr) => {
            from_times(stored.as_primitive::<$T>().values(), $unit, $origin, nulls, kind)
        };
    }
    const EPOCH: i64 = DateTime::UNIX_EPOCH.0;
    const SECOND: i64 = 1_000_000_000;
    match (stored.data_type(), kind) {
        (DataType::Int64, Kind::DateTime) => times!(Int64Type, 100, 0),
        (own, _)
            if *kind != Kind::Decimal
                && *own == towada_kernels::arrow_type(&towada_ir::Type::optional(kind.clone())) =>
        {
            Ok(stored.clone())
        }
        (DataType::Int8, _) => numbers!(Int8Type, 0),
        (DataType::UInt8, _) => numbers!(UInt8Type, 0),
        (DataType::Int16, _) => numbers!(Int16Type, 0),
        (DataType::UInt16, _) => numbers!(UInt16Type, 0),
        (DataType::Int32, _) => numbers!(Int32Type, 0),
        (DataType::UInt32, _) => numbers!(UInt32Type, 0),
        (DataType::Int64, _) => numbers!(Int64Type, 0),
        (DataType::UInt64, _) => numbers!(UInt64Type, 0),
        (&DataType::Decimal32(_, scale @ 0..), _) => numbers!(Decimal32Type, scale as u32),
        (&DataType::Decimal64(_, scale @ 0..), _) => numbers!(Decimal64Type, scale as u32),
        (&DataType::Decimal128(_, scale @ 0..), _) => numbers!(Decimal128Type, scale as u32),
        (&DataType::Decimal256(_, scale @ 0..), _) => {
            from_huge(stored.as_primitive::<Decimal256Type>().values(), scale as u32, nulls, kind)
        }
        (DataType::Float16, _) => from_reals(stored.as_primitive::<Float16Type>().values(), nulls, kind),
        (DataType::Float32, _) => from_reals(stored.as_primitive::<Float32Type>().values(), nulls, kind),
        (DataType::Float64, _) => from_reals(stored.as_primitive::<Float64Type>().values(), nulls, kind),
        (DataType::Date32, _) => times!(Date32Type, TimeSpan::DAY * 100, EPOCH),
        (DataType::Timestamp(TimeUnit::Second, _), _) => times!(TimestampSecondType, SECOND, EPOCH),
        (DataType::Timestamp(TimeUnit::Millisecond, _), _) => times!(TimestampMillisecondType, 1_000_000, EPOCH),
        (DataType::Timestamp(TimeUnit::Microsecond, _), _) => times!(TimestampMicrosecondType, 1000, EPOCH),
        (DataType::Timestamp(TimeUnit::Nanosecond, _), _) => times!(TimestampNanosecondType, 1, EPOCH),
        (DataType::Time32(TimeUnit::Millisecond), _) => times!(Time32MillisecondType, 1_000_000, 0),
        (DataType::Time64(TimeUnit::Microsecond), _) => times!(Time64MicrosecondType, 1000, 0),
        (DataType::Time64(TimeUnit::Nanosecond), _) => times!(Time64NanosecondType, 1, 0),
        (DataType::Utf8, Kind::String) => Ok(Arc::new(StringViewArray::from(stored.as_string::<i32>()))),
        (DataType::Utf8, _) => from_bytes(StringViewArray::from(stored.as_string::<i32>()).to_binary_view(), kind),
        (DataType::Utf8View, _) => from_bytes(stored.as_string_view().clone().to_binary_view(), kind),
        (DataType::Binary, _) => from_bytes(stored.as_binary::<i32>().into(), kind),
        (DataType::BinaryView, _) => from_bytes(stored.as_binary_view().clone(), kind),
        (DataType::FixedSizeBinary(16), Kind::String) => Ok(super::spell_guids(stored)),
        (DataType::FixedSizeBinary(_), _) => from_bytes(stored.as_fixed_size_binary().iter().collect(), kind),
        _ => Err(Misfit::new(0, format!("its values cannot be read as {kind}"))),
    }
}

/// Converts every slot, of which `convert` also says whether it fits. The error is the first valid row that does not.
#[inline(always)]
pub(super) fn each<S: Copy, T>(
    values: &[S],
    nulls: Option<&NullBuffer>,
    convert: impl Fn(S) -> (T, bool),
) -> Result<Vec<T>, usize> {
    let mut all_fit = true;
    let converted = values.iter().map(|&value| {
        let (converted, fits) = convert(value);
        all_fit &= fits;
        converted
    });
    let converted = converted.collect();
    let is_wrong = |&row: &usize| nulls.is_none_or(|nulls| nulls.is_valid(row)) && !convert(values[row]).1;
    if all_fit { Ok(converted) } else { (0..values.len()).find(is_wrong).map_or(Ok(converted), Err) }
}

pub(super) fn primitives<T: ArrowPrimitiveType>(values: Vec<T::Native>, nulls: Option<&NullBuffer>) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls.cloned()))
}

/// Decimals or GUIDs, each the little-endian number of its bytes.
pub(crate) fn sixteens(values: Vec<u128>, nulls: Option<&NullBuffer>) -> ArrayRef {
    Arc::new(FixedSizeBinaryArray::new(16, Buffer::from_vec(values), nulls.cloned()))
}

fn too_large(row: usize, value: impl Display, kind: &Kind) -> Misfit {
    Misfit::new(row, format!("{value} does not fit type {kind}")).help(if *kind == Kind::Decimal {
        "declare the column as double"
    } else {
        "declare a wider type"
    })
}

/// From integers, or the digits of decimals.
fn from_numbers<S: Copy + Into<i128>>(
    values: &[S],
    scale: u32,
    nulls: Option<&NullBuffer>,
    kind: &Kind,
) -> Result<ArrayRef, Misfit> {
    macro_rules! integers {
        ($T:ty, $native:ty) => {
            each(values, nulls, |value| (value.into() as $native, i128::from(value.into() as $native) == value.into()))
                .map(|values| primitives::<$T>(values, nulls))
        };
    }
    let unit = 10f64.powi(scale as i32);
    let real = |value: S| match i64::try_from(value.into()) {
        Ok(small) if scale == 0 => small as f64,
        // Both parts are exact, so their quotient is the nearest double.
        Ok(small) if small.unsigned_abs() < 1 << 53 && scale <= 22 => small as f64 / unit,
        _ => nearest_real(value.into(), scale),
    };
    let converted = match kind {
        Kind::I8 => integers!(Int8Type, i8),
        Kind::U8 => integers!(UInt8Type, u8),
        Kind::I16 => integers!(Int16Type, i16),
        Kind::U16 | Kind::Char => integers!(UInt16Type, u16),
        Kind::I32 => integers!(Int32Type, i32),
        Kind::U32 => integers!(UInt32Type, u32),
        Kind::U64 => integers!(UInt64Type, u64),
        Kind::F32 => Ok(primitives::<Float32Type>(values.iter().map(|&value| real(value) as f32).collect(), nulls)),
        Kind::F64 => Ok(primitives::<Float64Type>(values.iter().map(|&value| real(value)).collect(), nulls)),
        Kind::Decimal
            if scale <= 28 && values.iter().fold(0, |all, &value| all | value.into().unsigned_abs()) >> 96 == 0 =>
        {
            // The words of `Decimal::to_bytes`, made without a branch.
            let mut words = vec![0u128; values.len()];
            for (word, &value) in words.iter_mut().zip(values) {
                let (digits, is_negative) = (value.into().unsigned_abs(), value.into() < 0);
                *word = digits << 64
                    | u128::from(((digits >> 64) as u64) << 32 | u64::from(is_negative) << 31 | u64::from(scale) << 16);
            }
            Ok(sixteens(words, nulls))
        }
        Kind::Decimal => {
            let convert = |value: S| {
                let digits: i128 = value.into();
                let exact = Decimal::new(digits < 0, digits.unsigned_abs(), scale);
                decimal_bits(exact.or_else(|| nearest_decimal(i256::from_i128(digits), scale)))
            };
            each(values, nulls, convert).map(|values| sixteens(values, nulls))
        }
        _ => integers!(Int64Type, i64),
    };
    converted.map_err(|row| too_large(row, Decimal128Type::format_decimal(values[row].into(), 39, scale as i8), kind))
}

fn from_huge(values: &[i256], scale: u32, nulls: Option<&NullBuffer>, kind: &Kind) -> Result<ArrayRef, Misfit> {
    if kind.is_real() {
        return from_reals(&values.iter().map(|value| nearest_real(value, scale)).collect::<Vec<_>>(), nulls, kind);
    }
    let decimals = each(values, nulls, |value| decimal_bits(nearest_decimal(value, scale)));
    let misfit = |row: usize| too_large(row, Decimal256Type::format_decimal(values[row], 77, scale as i8), kind);
    Ok(sixteens(decimals.map_err(misfit)?, nulls))
}

#[inline(always)]
fn decimal_bits(decimal: Option<Decimal>) -> (u128, bool) {
    (decimal.map_or(0, |decimal| u128::from_le_bytes(decimal.to_bytes())), decimal.is_some())
}

#[cold]
fn nearest_real(digits: impl Display, scale: u32) -> f64 {
    format!("{digits}e-{scale}").parse().expect("that is a number")
}

/// Drops as few digits after the point as will make the number fit, and rounds as parsing does.
#[cold]
fn nearest_decimal(digits: i256, scale: u32) -> Option<Decimal> {
    let magnitude = digits.checked_abs()?;
    let surplus =
        magnitude.to_i128().map_or(9, |small| TENS.partition_point(|&ten| ten <= small as u128).saturating_sub(29));
    (scale.saturating_sub(28).max(surplus as u32)..=scale).find_map(|dropped| {
        let unit = i256::from_i128(10).checked_pow(dropped)?;
        let rounded = magnitude.checked_add(unit >> 1)?.checked_div(unit)?;
        Decimal::new(digits.is_negative(), rounded.to_i128()? as u128, scale - dropped)
    })
}

fn from_reals<S: Copy + Into<f64>>(values: &[S], nulls: Option<&NullBuffer>, kind: &Kind) -> Result<ArrayRef, Misfit> {
    if *kind == Kind::F64 {
        return Ok(primitives::<Float64Type>(values.iter().map(|&value| value.into()).collect(), nulls));
    }
    let narrow = |value: S| (value.into() as f32, (value.into() as f32).is_finite() | !value.into().is_finite());
    let narrowed =
        each(values, nulls, narrow).map_err(|row| too_large(row, format!("{:E}", values[row].into()), kind))?;
    Ok(primitives::<Float32Type>(narrowed, nulls))
}

/// From counts of `unit` nanoseconds since the tick `origin`. What is finer than a tick is dropped.
fn from_times<S: ArrowNativeType + Into<i64>>(
    values: &[S],
    unit: i64,
    origin: i64,
    nulls: Option<&NullBuffer>,
    kind: &Kind,
) -> Result<ArrayRef, Misfit> {
    let factor = (unit / 100).max(1);
    let fitting = -origin / factor..=(DateTime::MAX.0 - origin) / factor;
    let ticks = match unit {
        1 => each(values, nulls, |value| (value.into().div_euclid(100) + origin, true)),
        _ => each(values, nulls, |value| {
            let fits = (value.into() >= *fitting.start()) & (value.into() <= *fitting.end());
            (if fits { value.into().wrapping_mul(factor).wrapping_add(origin) } else { 0 }, fits)
        }),
    };
    let problem = if *kind == Kind::DateTime {
        "the time is outside the years 1 to 9999"
    } else {
        "the time of day is not valid"
    };
    Ok(primitives::<Int64Type>(ticks.map_err(|row| Misfit::new(row, problem))?, nulls))
}

fn from_bytes(values: BinaryViewArray, kind: &Kind) -> Result<ArrayRef, Misfit> {
    let misfit = |row: usize| {
        let shown = excerpt(&String::from_utf8_lossy(values.value(row)));
        Misfit::new(row, format!("\"{shown}\" does not fit type {kind}"))
    };
    let (nulls, rows) = (values.nulls(), || (0..values.len()).collect::<Vec<_>>());
    match kind {
        Kind::Bytes => Ok(Arc::new(values)),
        Kind::String => match values.clone().to_string_view() {
            Ok(strings) => Ok(Arc::new(strings)),
            Err(_) => {
                let text = |(row, bytes): (usize, Option<_>)| {
                    let misfit = |_| Misfit::new(row, "the bytes are not UTF-8").help("declare the column as byte[]");
                    bytes.map(std::str::from_utf8).transpose().map_err(misfit)
                };
                Ok(Arc::new(values.iter().enumerate().map(text).collect::<Result<StringViewArray, _>>()?))
            }
        },
        Kind::Guid => {
            let guid =
                |row| match values.value(row).try_into().or_else(|_| Guid::parse(values.value(row)).map(|guid| guid.0))
                {
                    Ok(bytes) => (u128::from_le_bytes(bytes), true),
                    Err(_) => (0, false),
                };
            Ok(sixteens(each(&rows(), nulls, guid).map_err(misfit)?, nulls))
        }
        _ => {
            let unit = |row| {
                let mut units = std::str::from_utf8(values.value(row)).unwrap_or_default().encode_utf16();
                units.next().map_or((0, false), |unit| (unit, units.next().is_none()))
            };
            Ok(primitives::<UInt16Type>(each(&rows(), nulls, unit).map_err(misfit)?, nulls))
        }
    }
}
