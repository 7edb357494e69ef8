//! The arithmetic of aggregates, as monoids: each row lifts to a state, and states combine in any grouping. Groups and
//! window frames both use these, so the two cannot disagree.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, BinaryViewArray, FixedSizeBinaryArray, Float64Array, Int64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use towada_ir::{AggregateFunction, Diagnostic, Kind, Type};
use towada_values::Decimal;

use crate::failure::{Failure, Result};
use crate::sort::{from_order_word, order_words};

pub(crate) trait Fold: Send + 'static {
    /// The default is the state of no rows.
    type State: Clone + Default + Send;

    /// The state of each row alone. What it gives for a null is not used.
    fn lift<'a>(&'a self, arg: Option<&'a ArrayRef>, rows: usize) -> impl Iterator<Item = Self::State> + 'a;
    fn combine(&self, earlier: Self::State, later: &Self::State) -> Self::State;
    fn finish(&self, states: &[Self::State]) -> Result<ArrayRef>;
}

/// A state that is a few words, and so spools as that many columns.
pub(crate) trait Words: Copy + AsRef<[u64]> + AsMut<[u64]> {}

impl<const N: usize> Words for [u64; N] {}

/// Code that is generic over the fold.
pub(crate) trait FoldUser {
    type Output;

    fn words<F: Fold<State: Words>>(self, fold: F) -> Self::Output;
    fn pick(self, pick: Pick) -> Self::Output;
}

/// Hands `user` the function's fold, if it is one.
pub(crate) fn with_fold<U: FoldUser>(function: AggregateFunction, arg: Option<&Type>, user: U) -> Option<U::Output> {
    use AggregateFunction as F;
    let Some(ty) = arg.filter(|_| function != F::Count) else { return Some(user.words(Count)) };
    let average = function == F::Average;
    let spread = |sample, root| Spread { sample, root };
    Some(match (function, &ty.kind) {
        (F::Sum, Kind::I64) => user.words(IntegerSum),
        (F::Average, Kind::I64) => user.words(IntegerAverage),
        (F::Sum | F::Average, Kind::Decimal) => user.words(DecimalSum { average }),
        (F::Sum | F::Average, _) => user.words(RealSum { average }),
        (F::Min | F::Max, Kind::String | Kind::Bytes | Kind::Decimal | Kind::Guid) => user.pick(Pick {
            kind: ty.kind.clone(),
            winner: if function == F::Min { Ordering::Less } else { Ordering::Greater },
        }),
        (F::Min | F::Max, _) => {
            user.words(Extreme { ty: ty.clone(), flip: if function == F::Min { u64::MAX } else { 0 } })
        }
        (F::SampleVariance, _) => user.words(spread(true, false)),
        (F::PopulationVariance, _) => user.words(spread(false, false)),
        (F::SampleDeviation, _) => user.words(spread(true, true)),
        (F::PopulationDeviation, _) => user.words(spread(false, true)),
        (F::Count | F::AnyValue | F::Array | F::Map, _) => return None,
    })
}

fn argument(arg: Option<&ArrayRef>) -> &ArrayRef {
    arg.expect("only a count has no argument")
}

fn integers(arg: Option<&ArrayRef>) -> impl Iterator<Item = i64> {
    argument(arg).as_primitive::<Int64Type>().values().iter().copied()
}

fn reals(arg: Option<&ArrayRef>) -> impl Iterator<Item = f64> {
    argument(arg).as_primitive::<Float64Type>().values().iter().copied()
}

fn validity<S>(states: &[S], is_valid: impl Fn(&S) -> bool) -> NullBuffer {
    BooleanBuffer::collect_bool(states.len(), |index| is_valid(&states[index])).into()
}

fn overflow(ty: &str) -> Failure {
    let error = Diagnostic::error(format!("OverflowException: the sum is too large for {ty}"));
    error.help("cast the values to double inside the aggregate").into()
}

struct Count;

impl Fold for Count {
    type State = [u64; 1];

    fn lift<'a>(&'a self, _: Option<&'a ArrayRef>, rows: usize) -> impl Iterator<Item = [u64; 1]> + 'a {
        (0..rows).map(|_| [1])
    }

    fn combine(&self, [a]: [u64; 1], [b]: &[u64; 1]) -> [u64; 1] {
        [a + b]
    }

    fn finish(&self, states: &[[u64; 1]]) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from_iter_values(states.iter().map(|&[count]| count as i64))))
    }
}

fn wide([low, high]: [u64; 2]) -> i128 {
    (u128::from(high) << 64 | u128::from(low)) as i128
}

fn halves(value: i128) -> [u64; 2] {
    [value as u64, (value >> 64) as u64]
}

/// Twice the sum in 128 bits, plus one once there is a row. Only the final sum can overflow, whatever the order.
struct IntegerSum;

impl Fold for IntegerSum {
    type State = [u64; 2];

    fn lift<'a>(&'a self, arg: Option<&'a ArrayRef>, _: usize) -> impl Iterator<Item = [u64; 2]> + 'a {
        integers(arg).map(|value| halves(i128::from(value) << 1 | 1))
    }

    #[inline]
    fn combine(&self, a: [u64; 2], b: &[u64; 2]) -> [u64; 2] {
        halves((wide(a) & !(wide(*b) & 1)) + wide(*b))
    }

    fn finish(&self, states: &[[u64; 2]]) -> Result<ArrayRef> {
        if states.iter().any(|&state| i64::try_from(wide(state) >> 1).is_err()) {
            return Err(overflow("long"));
        }
        let sums = states.iter().map(|&state| (wide(state) >> 1) as i64).collect();
        Ok(Arc::new(Int64Array::new(sums, Some(validity(states, |state| state[0] & 1 == 1)))))
    }
}

/// A sum in 128 bits, and a count.
struct IntegerAverage;

impl Fold for IntegerAverage {
    type State = [u64; 3];

    fn lift<'a>(&'a self, arg: Option<&'a ArrayRef>, _: usize) -> impl Iterator<Item = [u64; 3]> + 'a {
        integers(arg).map(|value| [value as u64, (value >> 63) as u64, 1])
    }

    #[inline]
    fn combine(&self, a: [u64; 3], b: &[u64; 3]) -> [u64; 3] {
        let [low, high] = halves(wide([a[0], a[1]]) + wide([b[0], b[1]]));
        [low, high, a[2] + b[2]]
    }

    fn finish(&self, states: &[[u64; 3]]) -> Result<ArrayRef> {
        let means = states.iter().map(|&[low, high, count]| (wide([low, high]) / i128::from(count.max(1))) as i64);
        Ok(Arc::new(Int64Array::new(means.collect(), Some(validity(states, |state| state[2] > 0)))))
    }
}

/// A sum and a count.
struct RealSum {
    average: bool,
}

impl Fold for RealSum {
    type State = [u64; 2];

    fn lift<'a>(&'a self, arg: Option<&'a ArrayRef>, _: usize) -> impl Iterator<Item = [u64; 2]> + 'a {
        reals(arg).map(|value| [value.to_bits(), 1])
    }

    #[inline]
    fn combine(&self, a: [u64; 2], b: &[u64; 2]) -> [u64; 2] {
        [(f64::from_bits(a[0]) + f64::from_bits(b[0])).to_bits(), a[1] + b[1]]
    }

    fn finish(&self, states: &[[u64; 2]]) -> Result<ArrayRef> {
        let result = |&[sum, count]: &[u64; 2]| f64::from_bits(sum) / if self.average { count as f64 } else { 1.0 };
        Ok(Arc::new(Float64Array::new(
            states.iter().map(result).collect(),
            Some(validity(states, |state| state[1] > 0)),
        )))
    }
}

/// A decimal and a count, which sticks at its greatest value once the sum has overflowed.
struct DecimalSum {
    average: bool,
}

fn decimal(state: &[u64; 3]) -> Decimal {
    Decimal::from_bytes(wide([state[0], state[1]]).to_le_bytes())
}

fn counted(bytes: [u8; 16], count: u64) -> [u64; 3] {
    let [low, high] = halves(i128::from_le_bytes(bytes));
    [low, high, count]
}

impl Fold for DecimalSum {
    type State = [u64; 3];

    fn lift<'a>(&'a self, arg: Option<&'a ArrayRef>, _: usize) -> impl Iterator<Item = [u64; 3]> + 'a {
        argument(arg).as_fixed_size_binary().value_data().as_chunks().0.iter().map(|&bytes| counted(bytes, 1))
    }

    #[inline]
    fn combine(&self, a: [u64; 3], b: &[u64; 3]) -> [u64; 3] {
        let sum = decimal(&a).checked_add(decimal(b));
        sum.map_or([0, 0, u64::MAX], |sum| counted(sum.to_bytes(), a[2].saturating_add(b[2])))
    }

    fn finish(&self, states: &[[u64; 3]]) -> Result<ArrayRef> {
        let mut bytes = Vec::with_capacity(16 * states.len());
        for state in states {
            let result = match state[2] {
                u64::MAX => None,
                count @ 1.. if self.average => {
                    Decimal::from_i128(count.into()).and_then(|count| decimal(state).checked_div(count)).ok()
                }
                _ => Some(decimal(state)),
            };
            bytes.extend(result.ok_or_else(|| overflow("decimal"))?.to_bytes());
        }
        Ok(Arc::new(FixedSizeBinaryArray::try_new(16, bytes.into(), Some(validity(states, |state| state[2] > 0)))?))
    }
}

/// The count, the mean and the sum of squared differences from it, combined as Chan, Golub and LeVeque do.
struct Spread {
    sample: bool,
    root: bool,
}

impl Fold for Spread {
    type State = [u64; 3];

    fn lift<'a>(&'a self, arg: Option<&'a ArrayRef>, _: usize) -> impl Iterator<Item = [u64; 3]> + 'a {
        reals(arg).map(|value| [1.0, value, if value.is_finite() { 0.0 } else { f64::NAN }].map(f64::to_bits))
    }

    #[inline]
    fn combine(&self, a: [u64; 3], b: &[u64; 3]) -> [u64; 3] {
        if a[0] == 0 || b[0] == 0 {
            return if a[0] == 0 { *b } else { a };
        }
        let ([m, mean_a, squares_a], [n, mean_b, squares_b]) = (a.map(f64::from_bits), b.map(f64::from_bits));
        let gap = mean_b - mean_a;
        let mean = mean_a + gap * n / (m + n);
        [m + n, mean, squares_a + squares_b + gap * (mean_b - mean) * n].map(f64::to_bits)
    }

    fn finish(&self, states: &[[u64; 3]]) -> Result<ArrayRef> {
        let freedom = |state: &[u64; 3]| f64::from_bits(state[0]) - f64::from(u8::from(self.sample));
        let variances = states.iter().map(|state| f64::from_bits(state[2]) / freedom(state));
        let results = variances.map(|variance| if self.root { variance.sqrt() } else { variance });
        Ok(Arc::new(Float64Array::new(results.collect(), Some(validity(states, |state| freedom(state) > 0.0)))))
    }
}

/// The greatest of order words, flipped for a minimum, and whether there is one.
struct Extreme {
    ty: Type,
    flip: u64,
}

impl Extreme {
    /// Turning a date's `Kind` to the low bits leaves its ticks to decide. The sign bit is not one there.
    fn turn(&self) -> (u64, u32) {
        if self.ty.kind == Kind::DateTime { (1 << 63, 2) } else { (0, 0) }
    }
}

impl Fold for Extreme {
    type State = [u64; 2];

    fn lift<'a>(&'a self, arg: Option<&'a ArrayRef>, _: usize) -> impl Iterator<Item = [u64; 2]> + 'a {
        let words = match self.ty.kind.is_real() {
            true => order_words(&towada_kernels::key(argument(arg), &self.ty)),
            false => order_words(argument(arg)),
        };
        let ((sign, turn), flip) = (self.turn(), self.flip);
        words.into_iter().map(move |word| [(word ^ sign).rotate_left(turn) ^ flip, 1])
    }

    #[inline]
    fn combine(&self, a: [u64; 2], b: &[u64; 2]) -> [u64; 2] {
        [a[0].max(b[0]), a[1] | b[1]]
    }

    fn finish(&self, states: &[[u64; 2]]) -> Result<ArrayRef> {
        let (sign, turn) = self.turn();
        let words =
            states.iter().map(|&[word, seen]| if seen == 0 { 0 } else { (word ^ self.flip).rotate_right(turn) ^ sign });
        Ok(from_order_word(words, validity(states, |state| state[1] > 0), &towada_kernels::arrow_type(&self.ty)))
    }
}

/// The least or greatest of values that are longer than a word, held as their bytes.
pub(crate) struct Pick {
    kind: Kind,
    winner: Ordering,
}

impl Pick {
    pub(super) fn values(array: &ArrayRef) -> Box<dyn Iterator<Item = Option<&[u8]>> + '_> {
        match array.data_type() {
            DataType::Utf8View => Box::new(array.as_string_view().iter().map(|text| text.map(str::as_bytes))),
            DataType::BinaryView => Box::new(array.as_binary_view().iter()),
            _ => Box::new(array.as_fixed_size_binary().iter()),
        }
    }

    #[inline]
    pub(super) fn beats(&self, challenger: &[u8], holder: &[u8]) -> bool {
        self.winner
            == match (&self.kind, challenger.first_chunk(), holder.first_chunk()) {
                (Kind::Decimal, Some(&a), Some(&b)) => Decimal::from_bytes(a).cmp(&Decimal::from_bytes(b)),
                _ => challenger.first().cmp(&holder.first()).then_with(|| challenger.cmp(holder)),
            }
    }
}

impl Fold for Pick {
    type State = Option<Arc<[u8]>>;

    fn lift<'a>(&'a self, arg: Option<&'a ArrayRef>, _: usize) -> impl Iterator<Item = Self::State> + 'a {
        Self::values(argument(arg)).map(|value| value.map(Arc::from))
    }

    fn combine(&self, a: Self::State, b: &Self::State) -> Self::State {
        let replaces = b.as_ref().is_some_and(|b| a.as_ref().is_none_or(|a| self.beats(b, a)));
        if replaces { b.clone() } else { a }
    }

    fn finish(&self, states: &[Self::State]) -> Result<ArrayRef> {
        let values = states.iter().map(Option::as_deref);
        Ok(match self.kind {
            Kind::String => Arc::new(values.collect::<BinaryViewArray>().to_string_view()?),
            Kind::Bytes => Arc::new(values.collect::<BinaryViewArray>()),
            _ => Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(values, 16)?),
        })
    }
}
