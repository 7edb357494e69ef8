//! Two-valued comparisons.

use std::cmp::Ordering;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;
use towada_ir::{Comparison, Kind, Type, Value};
use towada_values::Decimal;

use crate::column::{Native, Reader, booleans, pack, with_integer};
use crate::datum::{Datum, filled};
use crate::fault::Result;
use crate::key::{KeySet, Keys, key};
use crate::layout::array_of;
use crate::text::Text;

/// The comparisons that the others are made of.
#[derive(Clone, Copy, PartialEq)]
enum Test {
    Equal,
    Less,
    LessOrEqual,
}

impl Test {
    #[inline]
    fn holds(self, order: Ordering) -> bool {
        (order.is_eq() & (self != Test::Less)) | (order.is_lt() & (self != Test::Equal))
    }
}

pub(crate) fn compare(how: Comparison, left: &Datum, right: &Datum, ty: &Type, rows: usize) -> Result<BooleanBuffer> {
    let (test, left, right) = match how {
        Comparison::NotEqual => return Ok(!&compare(Comparison::Equal, left, right, ty, rows)?),
        Comparison::Equal => (Test::Equal, left, right),
        Comparison::Less => (Test::Less, left, right),
        Comparison::LessOrEqual => (Test::LessOrEqual, left, right),
        Comparison::Greater => (Test::Less, right, left),
        Comparison::GreaterOrEqual => (Test::LessOrEqual, right, left),
    };
    if left.array.null_count() == 0 && right.array.null_count() == 0 {
        return values(test, left, right, ty, rows);
    }
    let (left_valid, right_valid) = (left.validity(rows), right.validity(rows));
    let mut bits = &left_valid & &right_valid;
    if bits.count_set_bits() > 0 {
        bits = &bits & &values(test, left, right, ty, rows)?;
    }
    Ok(if test == Test::Equal { &bits | &!&(&left_valid | &right_valid) } else { bits })
}

/// Compares without regard to nulls.
fn values(test: Test, left: &Datum, right: &Datum, ty: &Type, rows: usize) -> Result<BooleanBuffer> {
    Ok(match &ty.kind {
        Kind::F32 => natives::<f32>(test, &left.array, &right.array),
        Kind::F64 => natives::<f64>(test, &left.array, &right.array),
        Kind::DateTime | Kind::TimeSpan => natives::<i64>(test, &key(&left.array, ty), &key(&right.array, ty)),
        Kind::String => texts(test, left, right, rows),
        Kind::Decimal => {
            let (left, right) = (Reader::<Decimal>::new(left), Reader::<Decimal>::new(right));
            BooleanBuffer::collect_bool(rows, |row| test.holds(left.at(row).cmp(&right.at(row))))
        }
        kind => with_integer!(kind, T => natives::<T>(test, &left.array, &right.array), _ => {
            let (a, b) = (Keys::new(&left.array, ty)?, Keys::new(&right.array, ty)?);
            BooleanBuffer::collect_bool(rows, |row| test.holds(a.compare(row & left.mask(), &b, row & right.mask())))
        }),
    })
}

fn natives<T: Native>(test: Test, left: &ArrayRef, right: &ArrayRef) -> BooleanBuffer {
    fn run<T: Copy>(left: &[T], right: &[T], test: impl Fn(T, T) -> bool) -> Vec<bool> {
        match (left, right) {
            (left, &[right]) => left.iter().map(|&left| test(left, right)).collect(),
            (&[left], right) => right.iter().map(|&right| test(left, right)).collect(),
            (left, right) => left.iter().zip(right).map(|(&left, &right)| test(left, right)).collect(),
        }
    }
    let (left, right) = (T::slice(left), T::slice(right));
    pack(&match test {
        Test::Equal => run(left, right, |a, b| a == b),
        Test::Less => run(left, right, |a, b| a < b),
        Test::LessOrEqual => run(left, right, |a, b| a <= b),
    })
}

/// A view holds the length, then the whole text if it is short and its first four bytes if not. Most rows need no more.
fn texts(test: Test, left: &Datum, right: &Datum, rows: usize) -> BooleanBuffer {
    let (a, b): (&[u128], &[u128]) = (left.array.as_string_view().views(), right.array.as_string_view().views());
    let short = |view: u128| view as u32 <= 12;
    let (left_texts, right_texts) = (Reader::<Text>::new(left), Reader::<Text>::new(right));
    let bytes = |row| (left_texts.at(row).bytes(), right_texts.at(row).bytes());
    let (left_mask, right_mask) = (left.mask(), right.mask());
    let views = |row: usize| (a[row & left_mask], b[row & right_mask]);
    match (test, a, b) {
        (Test::Equal, views, &[one]) | (Test::Equal, &[one], views) if short(one) => {
            pack(&views.iter().map(|&view| view == one).collect::<Vec<_>>())
        }
        (Test::Equal, ..) => BooleanBuffer::collect_bool(rows, |row| match views(row) {
            (a, b) if short(a) | (a as u64 != b as u64) => a == b,
            _ => matches!(bytes(row), (a, b) if a == b),
        }),
        _ => BooleanBuffer::collect_bool(rows, |row| {
            let (a, b) = views(row);
            let prefix = |view: u128| ((view >> 32) as u32).swap_bytes();
            test.holds(match short(a) & short(b) {
                true => ((a >> 32).swap_bytes() | u128::from(a as u32))
                    .cmp(&((b >> 32).swap_bytes() | u128::from(b as u32))),
                false => prefix(a).cmp(&prefix(b)).then_with(|| bytes(row).0.cmp(bytes(row).1)),
            })
        }),
    }
}

/// The constants of an `IN`.
pub(crate) enum Members {
    Few(Vec<Datum>),
    Many(Keys, KeySet),
}

impl Members {
    pub(crate) fn new(values: &[Value], ty: &Type) -> Self {
        // NaN is equal to nothing, though as a key it equals itself.
        let is_nan = |value: &&Value| matches!(value, Value::Real(real) if real.get().is_nan());
        let values: Vec<_> = values.iter().filter(|value| !is_nan(value)).cloned().collect();
        let array = array_of(&values, ty);
        match Keys::new(&array, ty) {
            Ok(keys) if values.len() > 8 => {
                let mut set = KeySet::default();
                (0..values.len()).for_each(|row| _ = set.insert(&keys, row));
                Self::Many(keys, set)
            }
            _ => Self::Few((0..values.len()).map(|row| Datum::scalar(array.slice(row, 1))).collect()),
        }
    }

    pub(crate) fn test(&self, values: &Datum, ty: &Type, rows: usize) -> Result<ArrayRef> {
        let bits = match self {
            Self::Few(members) => members.iter().try_fold(filled(false, rows), |any, member| {
                compare(Comparison::Equal, values, member, ty, rows).map(|equal| &any | &equal)
            })?,
            Self::Many(keys, set) => {
                let probe = Keys::new(&values.array, ty)?;
                BooleanBuffer::collect_bool(rows, |row| set.find(keys, &probe, row).is_some())
            }
        };
        Ok(booleans(bits, None))
    }
}
