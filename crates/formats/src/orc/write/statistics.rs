//! Making a row group's statistics, and merging those of row groups and stripes.

use arrow_array::types::{Decimal128Type, DecimalType};

use super::runs::extremes;
use super::strings::Extremes;
use crate::columnar::{cut_greatest, cut_least};
use crate::orc::proto::{
    ByteCount, DecimalRange, IntegerRange, RealRange, Statistics, StringRange, TimeRange, TrueCount,
};
use crate::orc::{parse_decimal, vectorised};

impl IntegerRange {
    /// A sum that overflows is left out.
    pub(super) fn of(values: &[i64]) -> Self {
        let (least, greatest) = vectorised(
            #[inline(always)]
            || extremes(values),
        )
        .unzip();
        Self { least, greatest, sum: values.iter().map(|&value| i128::from(value)).sum::<i128>().try_into().ok() }
    }
}

impl RealRange {
    /// NaN is outside the bounds, but in the sum, where other readers look for it.
    pub(super) fn of(values: impl Iterator<Item = f64>) -> Self {
        let (mut least, mut greatest, mut sum) = (f64::INFINITY, f64::NEG_INFINITY, 0.0);
        for value in values {
            least = if value < least { value } else { least };
            greatest = if value > greatest { value } else { greatest };
            sum += value;
        }
        let (least, greatest) = (least <= greatest).then_some((least, greatest)).unzip();
        Self { least, greatest, sum: Some(sum) }
    }
}

impl StringRange {
    pub(super) fn of(extremes: Extremes, bytes: i64) -> Self {
        /// Other writers keep strings up to this long, and some readers use no shortened bound.
        const LONGEST: usize = 1024;
        let mut range = Self { bytes, ..Self::default() };
        if let Some([(_, least), (_, greatest)]) = extremes.0 {
            match least.len() {
                ..=LONGEST => range.least = Some(least),
                _ => range.below = Some(cut_least(&least).to_vec()),
            }
            match greatest.len() {
                ..=LONGEST => range.greatest = Some(greatest),
                _ => range.above = Some(cut_greatest(&greatest)),
            }
        }
        range
    }
}

pub(super) fn spell_decimal(digits: i128, scale: i8) -> String {
    Decimal128Type::format_decimal(digits, 38, scale)
}

impl DecimalRange {
    pub(super) fn of(values: &[i128], scale: i8) -> Self {
        let ends =
            extremes(values).map(|(least, greatest)| (spell_decimal(least, scale), spell_decimal(greatest, scale)));
        let (least, greatest) = ends.unzip();
        Self { least, greatest }
    }
}

fn join<T>(a: Option<T>, b: Option<T>, both: impl FnOnce(T, T) -> T) -> Option<T> {
    match (a, b) {
        (Some(a), Some(b)) => Some(both(a, b)),
        (a, b) => a.or(b),
    }
}

impl Statistics {
    /// Those of the rows of both. Each is of towada's making, so a bound is absent only where there are no values.
    pub(super) fn merge(self, other: Self) -> Self {
        let integers = |a: IntegerRange, b: IntegerRange| IntegerRange {
            least: join(a.least, b.least, i64::min),
            greatest: join(a.greatest, b.greatest, i64::max),
            sum: a.sum.zip(b.sum).and_then(|(a, b)| a.checked_add(b)),
        };
        // Every bound of a column has the same number of places.
        let digits = |text: &String| parse_decimal(&text.replace('.', ""), 0);
        Self {
            values: Some(self.values() + other.values()),
            has_null: Some(self.has_null() || other.has_null()),
            integers: join(self.integers, other.integers, integers),
            dates: join(self.dates, other.dates, integers),
            reals: join(self.reals, other.reals, |a, b| RealRange {
                least: join(a.least, b.least, f64::min),
                greatest: join(a.greatest, b.greatest, f64::max),
                sum: Some(a.sum() + b.sum()),
            }),
            strings: join(self.strings, other.strings, |a, b| {
                let low = if a.lower().is_none() || b.lower().is_some_and(|b| Some(b) < a.lower()) { &b } else { &a };
                let high = if b.upper() > a.upper() { &b } else { &a };
                let (least, below, greatest, above) = (&low.least, &low.below, &high.greatest, &high.above);
                let [least, below, greatest, above] = [least, below, greatest, above].map(Clone::clone);
                StringRange { least, below, greatest, above, bytes: a.bytes + b.bytes }
            }),
            booleans: join(self.booleans, other.booleans, |a, b| TrueCount {
                count: vec![a.count.iter().chain(&b.count).sum()],
            }),
            decimals: join(self.decimals, other.decimals, |a, b| DecimalRange {
                least: join(a.least, b.least, |a, b| std::cmp::min_by_key(a, b, digits)),
                greatest: join(a.greatest, b.greatest, |a, b| std::cmp::max_by_key(a, b, digits)),
            }),
            binary: join(self.binary, other.binary, |a, b| ByteCount { bytes: a.bytes + b.bytes }),
            times: join(self.times, other.times, |a, b| TimeRange {
                least: join(a.least, b.least, i64::min),
                greatest: join(a.greatest, b.greatest, i64::max),
            }),
        }
    }
}
