//! Casts among numbers. A value is widened to `i64`, `u64`, `f64` or a decimal, then narrowed to its target.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use towada_ir::{Kind, Overflow, Type};
use towada_values::{Decimal, Exception, Integer, Rounding};

use crate::column::{Input, Native, Output, Reader, collect_valid, with_integer};
use crate::datum::{picks_of, take};
use crate::fault::{Fault, Result};
use crate::layout::{list_array, struct_array};
use crate::list::Lists;

/// Whether the cast changes no bit and cannot fail.
pub(crate) fn cast_is_free(from: &Type, to: &Type) -> bool {
    (to.nullable || !from.nullable)
        && match (&from.kind, &to.kind, from.element(), to.element()) {
            (_, _, Some(from), Some(to)) => cast_is_free(&from, &to),
            (Kind::Struct(from), Kind::Struct(to), ..) => {
                from.len() == to.len() && from.iter().zip(to.iter()).all(|(from, to)| cast_is_free(&from.ty, &to.ty))
            }
            (Kind::Char, Kind::U16, ..) | (Kind::U16, Kind::Char, ..) => true,
            (from, to, ..) => from == to,
        }
}

pub(crate) fn cast(array: &ArrayRef, from: &Type, to: &Type, overflow: Overflow) -> Result<ArrayRef> {
    if !to.nullable && array.null_count() > 0 {
        let fault = Fault::thrown("InvalidOperationException", "Nullable object must have a value.");
        return Err(fault.help("give null a value with `??`, or test `.HasValue` first"));
    }
    if cast_is_free(from, &to.or_null()) {
        return Ok(array.clone());
    }
    if from.kind.is_nested() || to.kind.is_nested() {
        return nested(array, from, to, overflow);
    }
    let wide;
    match (&from.kind, &to.kind) {
        (Kind::I32, Kind::I64) => Ok(map(array, |value: i32| i64::from(value))),
        (Kind::I32, Kind::F64) => Ok(map(array, |value: i32| f64::from(value))),
        (Kind::F32, Kind::Decimal) => try_map(array, |value| Ok(Decimal::from_f32(value)?)),
        (Kind::I64, to) => from_integer::<i64>(array, to, overflow, |value| value as f32, |value| value as f64),
        (Kind::U64, to) => from_integer::<u64>(array, to, overflow, |value| value as f32, |value| value as f64),
        (Kind::F64, to) => from_real(array, to, overflow),
        (Kind::F32, to) => from_real(&map(array, |value: f32| f64::from(value)), to, overflow),
        (Kind::Decimal, Kind::F64) => try_map(array, |value: Decimal| Ok(value.to_f64())),
        (Kind::Decimal, Kind::F32) => try_map(array, |value: Decimal| Ok(value.to_f64() as f32)),
        (Kind::Decimal, to) => with_integer!(to, T => {
            try_map(array, |value: Decimal| narrow::<T>(value.to_i128(Rounding::Truncate)))
        }, _ => Err(undefined(to))),
        (kind, _) => {
            wide = with_integer!(kind, T => map(array, |value: T| i128::from(value) as i64), _ => {
                return Err(Fault::unsupported(format!("a cast from {kind} to {to}")));
            });
            cast(&wide, &Type::optional(Kind::I64), to, overflow)
        }
    }
}

fn nested(array: &ArrayRef, from: &Type, to: &Type, overflow: Overflow) -> Result<ArrayRef> {
    let nulls = array.nulls().cloned();
    if let Some(nulls) = nulls.as_ref().filter(|nulls| nulls.null_count() > 0) {
        // What lies under a null must not be looked at.
        let valid = cast(&take(array, &picks_of(nulls.inner()))?, from, to, overflow)?;
        let mut next = 0..;
        let sources: arrow_array::UInt32Array =
            nulls.iter().map(|valid| valid.then(|| next.next()).flatten()).collect();
        return Ok(arrow_select::take::take(&valid, &sources, None)?);
    }
    let lists = || Lists::new(&array.clone().into(), array.len());
    match (&from.kind, &to.kind, from.element(), to.element()) {
        (_, _, Some(from), Some(to)) => {
            let (offsets, items) = lists()?.compact()?.into_parts();
            Ok(list_array(offsets, cast(&items, &from, &to, overflow)?, None))
        }
        (Kind::Struct(from), Kind::Struct(to), ..) => {
            let fields = array.as_struct().columns().iter().zip(from.iter().zip(to.iter()));
            let fields = fields.map(|(values, (from, to))| cast(values, &from.ty, &to.ty, overflow));
            Ok(struct_array(fields.collect::<Result<_>>()?, array.len(), None))
        }
        (_, Kind::Bytes, Some(item), _) if item.kind == Kind::U8 => lists()?.into_bytes(),
        (Kind::Bytes, _, _, Some(item)) if item.kind == Kind::U8 => lists()?.into_array(),
        _ => Err(Fault::unsupported(format!("a cast from {from} to {to}"))),
    }
}

fn undefined(to: &Kind) -> Fault {
    Fault::unsupported(format!("a cast from a number to {to}"))
}

fn map<T: Native, O: Output>(array: &ArrayRef, convert: impl Fn(T) -> O) -> ArrayRef {
    O::array(T::slice(array).iter().map(|&value| convert(value)).collect(), array.nulls().cloned())
}

fn try_map<'a, T: Input<'a>, O: Output>(array: &'a ArrayRef, convert: impl Fn(T) -> Result<O>) -> Result<ArrayRef> {
    let values = Reader::of(array);
    collect_valid(array.len(), array.nulls().cloned(), |row| convert(values.at(row)))
}

#[inline]
fn narrow<T: Integer>(value: i128) -> Result<T> {
    T::try_from(value).map_err(|_| Exception::overflow(T::OVERFLOW).into())
}

fn from_integer<W: Native + Into<i128> + Into<Decimal>>(
    array: &ArrayRef,
    to: &Kind,
    overflow: Overflow,
    single: impl Fn(W) -> f32,
    double: impl Fn(W) -> f64,
) -> Result<ArrayRef> {
    match to {
        Kind::F32 => Ok(map(array, single)),
        Kind::F64 => Ok(map(array, double)),
        Kind::Decimal => Ok(map(array, Into::<Decimal>::into as fn(W) -> Decimal)),
        _ => with_integer!(to, T => match overflow {
            Overflow::Wrap => Ok(map(array, |value: W| T::wrap(Into::<i128>::into(value) as u64))),
            Overflow::Throw => try_map(array, |value: W| narrow::<T>(value.into())),
        }, _ => Err(undefined(to))),
    }
}

fn from_real(array: &ArrayRef, to: &Kind, overflow: Overflow) -> Result<ArrayRef> {
    // .NET Framework keeps what x86 gives for a value out of range: the lowest `int` or `long`.
    const TWO_63: f64 = 9_223_372_036_854_775_808.0;
    let int = |real: f64| if real.abs() < 2_147_483_648.0 { real as i32 } else { i32::MIN };
    let long = |real: f64| if real.abs() < TWO_63 { real as i64 } else { i64::MIN };
    let whole = |real: f64| {
        if real.abs() < TWO_63 {
            i128::from(real as i64)
        } else if real.is_nan() {
            i128::MAX
        } else {
            real as i128
        }
    };
    match (to, overflow) {
        (Kind::F32, _) => Ok(map(array, |real: f64| real as f32)),
        (Kind::F64, _) => Ok(array.clone()),
        (Kind::Decimal, _) => try_map(array, |real| Ok(Decimal::from_f64(real)?)),
        (Kind::U32, Overflow::Wrap) => Ok(map(array, |real| long(real) as u32)),
        (Kind::I64, Overflow::Wrap) => Ok(map(array, long)),
        (Kind::U64, Overflow::Wrap) => Ok(map(array, |real: f64| match real >= TWO_63 {
            true => (long(real - TWO_63) as u64).wrapping_add(1 << 63),
            false => long(real) as u64,
        })),
        _ => with_integer!(to, T => match overflow {
            Overflow::Wrap => Ok(map(array, |real| T::wrap(int(real) as u64))),
            Overflow::Throw => try_map(array, |real| narrow::<T>(whole(real))),
        }, _ => Err(undefined(to))),
    }
}
