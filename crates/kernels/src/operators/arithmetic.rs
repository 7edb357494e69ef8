//! Arithmetic and bitwise operators. One that cannot fail runs over the values under nulls too, so that it vectorises.

use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use towada_ir::{Arithmetic, Kind, Overflow};
use towada_values::{Decimal, Exception};

use crate::column::{Input, Native, Output, Reader, booleans, collect_valid};
use crate::datum::Datum;
use crate::fault::{Fault, Result};

struct Operands<'a> {
    left: &'a Datum,
    right: &'a Datum,
    rows: usize,
    nulls: Option<NullBuffer>,
}

impl<'a> Operands<'a> {
    fn total<A: Native, B: Native>(self, op: impl Fn(A, B) -> A) -> Result<ArrayRef> {
        let values = match (A::slice(&self.left.array), B::slice(&self.right.array)) {
            (left, &[right]) => left.iter().map(|&left| op(left, right)).collect(),
            (&[left], right) => right.iter().map(|&right| op(left, right)).collect(),
            (left, right) => left.iter().zip(right).map(|(&left, &right)| op(left, right)).collect(),
        };
        Ok(A::array(values, self.nulls))
    }

    /// Tries `narrow` on every row, and `whole` afterwards on those that it left.
    fn decimal(
        self,
        narrow: impl Fn(Decimal, Decimal) -> Option<Decimal>,
        whole: fn(Decimal, Decimal) -> towada_values::Result<Decimal>,
    ) -> Result<ArrayRef> {
        const LEFT: u128 = u128::MAX;
        let (left, right, bits) =
            (Reader::new(self.left), Reader::new(self.right), |value: Decimal| u128::from_ne_bytes(value.to_bytes()));
        let mut values: Vec<_> =
            (0..self.rows).map(|row| narrow(left.at(row), right.at(row)).map_or(LEFT, bits)).collect();
        for (row, value) in values.iter_mut().enumerate().filter(|(_, value)| **value == LEFT) {
            let null = self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
            *value = if null { 0 } else { bits(whole(left.at(row), right.at(row))?) };
        }
        Ok(u128::array(values, self.nulls))
    }

    fn partial<T: Input<'a> + Output>(self, op: impl Fn(T, T) -> Result<T>) -> Result<ArrayRef> {
        let (left, right) = (Reader::new(self.left), Reader::new(self.right));
        collect_valid(self.rows, self.nulls, |row| op(left.at(row), right.at(row)))
    }
}

macro_rules! integer {
    ($T:ty, $operands:expr, $op:expr, $overflow:expr) => {{
        let fits = |result: Option<$T>| result.ok_or_else(Fault::overflow);
        let failed = |divisor: $T| if divisor == 0 { Exception::divide_by_zero().into() } else { Fault::overflow() };
        match ($op, $overflow) {
            (Arithmetic::Add, Overflow::Wrap) => $operands.total(<$T>::wrapping_add),
            (Arithmetic::Subtract, Overflow::Wrap) => $operands.total(<$T>::wrapping_sub),
            (Arithmetic::Multiply, Overflow::Wrap) => $operands.total(<$T>::wrapping_mul),
            (Arithmetic::Add, _) => $operands.partial(|a: $T, b| fits(a.checked_add(b))),
            (Arithmetic::Subtract, _) => $operands.partial(|a: $T, b| fits(a.checked_sub(b))),
            (Arithmetic::Multiply, _) => $operands.partial(|a: $T, b| fits(a.checked_mul(b))),
            (Arithmetic::Divide, _) => $operands.partial(|a: $T, b| a.checked_div(b).ok_or_else(|| failed(b))),
            (Arithmetic::Remainder, _) => $operands.partial(|a: $T, b| a.checked_rem(b).ok_or_else(|| failed(b))),
            (Arithmetic::BitAnd, _) => $operands.total(|a: $T, b: $T| a & b),
            (Arithmetic::BitOr, _) => $operands.total(|a: $T, b: $T| a | b),
            (Arithmetic::BitXor, _) => $operands.total(|a: $T, b: $T| a ^ b),
            (Arithmetic::ShiftLeft, _) => $operands.total(|a: $T, count: i32| a.wrapping_shl(count as u32)),
            (Arithmetic::ShiftRight, _) => $operands.total(|a: $T, count: i32| a.wrapping_shr(count as u32)),
        }
    }};
}

macro_rules! real {
    ($T:ty, $operands:expr, $op:expr, $kind:expr) => {
        match $op {
            Arithmetic::Add => $operands.total(|a: $T, b: $T| a + b),
            Arithmetic::Subtract => $operands.total(|a: $T, b: $T| a - b),
            Arithmetic::Multiply => $operands.total(|a: $T, b: $T| a * b),
            Arithmetic::Divide => $operands.total(|a: $T, b: $T| a / b),
            Arithmetic::Remainder => $operands.total(|a: $T, b: $T| a % b),
            _ => Err(undefined($kind)),
        }
    };
}

fn undefined(kind: &Kind) -> Fault {
    Fault::unsupported(format!("this operator on {kind}"))
}

pub(crate) fn arithmetic(
    op: Arithmetic,
    overflow: Overflow,
    left: &Datum,
    right: &Datum,
    kind: &Kind,
    rows: usize,
) -> Result<ArrayRef> {
    let nulls = NullBuffer::union(left.nulls(rows).as_ref(), right.nulls(rows).as_ref());
    let operands = Operands { left, right, rows, nulls };
    match kind {
        Kind::I32 => integer!(i32, operands, op, overflow),
        Kind::U32 => integer!(u32, operands, op, overflow),
        Kind::I64 => integer!(i64, operands, op, overflow),
        Kind::U64 => integer!(u64, operands, op, overflow),
        Kind::F32 => real!(f32, operands, op, kind),
        Kind::F64 => real!(f64, operands, op, kind),
        Kind::Decimal => match op {
            Arithmetic::Add => operands.decimal(Decimal::narrow_add, Decimal::checked_add),
            Arithmetic::Subtract => operands.decimal(|a, b| a.narrow_add(-b), Decimal::checked_sub),
            Arithmetic::Multiply => operands.decimal(Decimal::narrow_mul, Decimal::checked_mul),
            Arithmetic::Divide => operands.partial(|a: Decimal, b| Ok(a.checked_div(b)?)),
            Arithmetic::Remainder => operands.partial(|a: Decimal, b| Ok(a.checked_rem(b)?)),
            _ => Err(undefined(kind)),
        },
        Kind::Bool => logic(op, operands),
        _ => Err(undefined(kind)),
    }
}

/// Three-valued: one false operand decides `&`, and one true operand `|`.
fn logic(op: Arithmetic, Operands { left, right, rows, nulls }: Operands) -> Result<ArrayRef> {
    let falsity = |value: &Datum| &!&value.bits(rows) & &value.validity(rows);
    let (bits, decided) = match op {
        Arithmetic::BitAnd => (&left.truth(rows) & &right.truth(rows), &falsity(left) | &falsity(right)),
        Arithmetic::BitOr => {
            let either = &left.truth(rows) | &right.truth(rows);
            (either.clone(), either)
        }
        Arithmetic::BitXor => return Ok(booleans(&left.bits(rows) ^ &right.bits(rows), nulls)),
        _ => return Err(undefined(&Kind::Bool)),
    };
    Ok(booleans(bits, nulls.map(|nulls| NullBuffer::new(nulls.inner() | &decided))))
}

fn unary<'a, T: Input<'a> + Output>(array: &'a ArrayRef, op: impl Fn(T) -> Option<T>) -> Result<ArrayRef> {
    let values = Reader::of(array);
    collect_valid(array.len(), array.nulls().cloned(), |row| op(values.at(row)).ok_or_else(Fault::overflow))
}

pub(crate) fn negate(overflow: Overflow, array: &ArrayRef, kind: &Kind) -> Result<ArrayRef> {
    match (kind, overflow) {
        (Kind::I32, Overflow::Wrap) => unary(array, |value: i32| Some(value.wrapping_neg())),
        (Kind::I64, Overflow::Wrap) => unary(array, |value: i64| Some(value.wrapping_neg())),
        (Kind::I32, Overflow::Throw) => unary(array, i32::checked_neg),
        (Kind::I64, Overflow::Throw) => unary(array, i64::checked_neg),
        (Kind::F32, _) => unary(array, |value: f32| Some(-value)),
        (Kind::F64, _) => unary(array, |value: f64| Some(-value)),
        (Kind::Decimal, _) => unary(array, |value: Decimal| Some(-value)),
        _ => Err(undefined(kind)),
    }
}

pub(crate) fn bit_not(array: &ArrayRef, kind: &Kind) -> Result<ArrayRef> {
    match kind {
        Kind::I32 => unary(array, |value: i32| Some(!value)),
        Kind::U32 => unary(array, |value: u32| Some(!value)),
        Kind::I64 => unary(array, |value: i64| Some(!value)),
        Kind::U64 => unary(array, |value: u64| Some(!value)),
        _ => Err(undefined(kind)),
    }
}
