//! What a file's statistics and bloom filters say, as far as its writer can be believed.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryViewArray, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int64Array};
use arrow_schema::DataType;
use prost::Message;
use towada_ir::{Bounds, Kind, Value};
use towada_values::{DateTime, TimeSpan};

use super::tail::Tail;
use super::time::FIRST_GREGORIAN_DAY;
use crate::columnar::bound_of;
use crate::orc::bloom::{hash_bytes, hash_integer, hash_real};
use crate::orc::proto::{HYBRID_CALENDAR, Statistics, TypeKind};
use crate::orc::{OWN_WRITER, parse_decimal};

const JAVA_WRITER: u32 = 0;
const CPP_WRITER: u32 = 1;

/// Some rows, and a column's statistics for them.
#[derive(Clone, Copy)]
pub(super) struct Summary<'a> {
    pub statistics: &'a [u8],
    pub rows: u64,
    /// Whether the rows are known to have been written in UTC.
    pub in_utc: bool,
}

impl Tail {
    /// About how many bytes a row of these columns decodes to, which its stored size can understate by far.
    pub(super) fn row_bytes(&self, needed: &[bool]) -> u64 {
        let bytes = |(statistics, _): (&bytes::Bytes, _)| {
            let own = Statistics::decode(&**statistics).unwrap_or_default();
            let text = own.strings.as_ref().map(|range| range.bytes).or(own.binary.map(|count| count.bytes));
            own.values().saturating_mul(8).saturating_add(text.unwrap_or(0).unsigned_abs())
        };
        let all = self.footer.statistics.iter().zip(needed).filter(|column| *column.1).map(bytes);
        all.fold(0, u64::saturating_add) / self.footer.rows.max(1)
    }

    /// Bounds on a column that has only structs above it, when it is read as this kind.
    pub(super) fn bounds(&self, column: usize, kind: &Kind, summary: Summary) -> Bounds {
        let Ok(statistics) = Statistics::decode(summary.statistics) else { return Bounds::UNKNOWN };
        let Some(values) = statistics.values else { return Bounds::UNKNOWN };
        let [least, greatest] = match values {
            0 => [None, None],
            _ => self.extremes(column, &statistics, summary.in_utc).unwrap_or_default(),
        };
        Bounds {
            least: least.and_then(|least| bound_of(&least, kind)),
            greatest: greatest.and_then(|greatest| bound_of(&greatest, kind)),
            // The count also shows the rows in which a parent is null, and early writers set no flag.
            may_have_nulls: statistics.has_null() || values != summary.rows,
            may_have_values: values > 0 || !statistics.has_null(),
        }
    }

    /// Each is an ordinary array of one value.
    fn extremes(&self, column: usize, statistics: &Statistics, in_utc: bool) -> Option<[Option<ArrayRef>; 2]> {
        fn both<T, A: arrow_array::Array + 'static>(
            ends: [Option<T>; 2],
            array: impl Fn(Vec<T>) -> A,
        ) -> [Option<ArrayRef>; 2] {
            ends.map(|end| end.map(|end| Arc::new(array(vec![end])) as ArrayRef))
        }
        let (ty, writer) = (&self.footer.types[column], self.footer.writer);
        let is_gregorian = |day: i64| self.footer.calendar != HYBRID_CALENDAR || day >= FIRST_GREGORIAN_DAY;
        Some(match ty.kind() {
            TypeKind::Byte | TypeKind::Short | TypeKind::Int | TypeKind::Long => {
                both(statistics.integers.map(|range| [range.least, range.greatest])?, Int64Array::from)
            }
            // After a NaN, other writers' comparisons all fail, and they miss values. The sum shows that there was one.
            TypeKind::Float | TypeKind::Double => {
                let range = statistics.reals.filter(|range| writer == OWN_WRITER || !range.sum().is_nan())?;
                both([range.least, range.greatest], Float64Array::from)
            }
            // HIVE-8732: the first writer merged maxima wrongly, and ordered strings as UTF-16.
            _ if writer == JAVA_WRITER && self.writer_version == 0 => return None,
            TypeKind::Boolean => {
                let trues = *statistics.booleans.as_ref()?.count.first()?;
                both([Some(trues == statistics.values()), Some(trues > 0)], BooleanArray::from)
            }
            // Writers disagree on whether the bounds of a `char` are padded.
            TypeKind::String | TypeKind::Varchar => {
                both(statistics.strings.as_ref().map(|range| [range.lower(), range.upper()])?, BinaryViewArray::from)
            }
            // ORC-517: Java's first writer of short decimals recorded wrong bounds.
            TypeKind::Decimal if !(writer == JAVA_WRITER && self.writer_version == 6) => {
                let (range, (precision, scale)) = (statistics.decimals.as_ref()?, ty.digits());
                let ends = [&range.least, &range.greatest].map(|end| parse_decimal(end.as_ref()?, scale.into()));
                both(ends, |end| Decimal128Array::from(end).with_data_type(DataType::Decimal128(precision, scale)))
            }
            TypeKind::Date => {
                let ends = statistics.dates.map(|range| [range.least, range.greatest])?;
                both(ends.map(|day| day.filter(|&day| is_gregorian(day))?.try_into().ok()), |day: Vec<i32>| {
                    Date32Array::from(day)
                })
            }
            TypeKind::Timestamp | TypeKind::Instant => {
                let range = statistics.times?;
                let ticks = |millis: i64, direction: i64| {
                    // Writers disagree on whether a bound is an instant or a wall-clock time, and on how times before
                    // 1970 are rounded. All drop what is under a millisecond.
                    let doubt = match ty.kind() {
                        _ if writer == OWN_WRITER => 0,
                        TypeKind::Timestamp if !in_utc => TimeSpan::DAY,
                        _ if millis < 1000 => 2 * TimeSpan::SECOND,
                        _ => TimeSpan::MILLISECOND,
                    };
                    let slack = if direction < 0 { -doubt } else { doubt + TimeSpan::MILLISECOND - 1 };
                    let ticks = millis.checked_mul(TimeSpan::MILLISECOND)?.checked_add(slack)?;
                    is_gregorian(ticks.div_euclid(TimeSpan::DAY)).then_some(ticks.checked_add(DateTime::UNIX_EPOCH.0)?)
                };
                let ends = [range.least.and_then(|end| ticks(end, -1)), range.greatest.and_then(|end| ticks(end, 1))];
                both(ends, Int64Array::from)
            }
            _ => return None,
        })
    }

    /// The hashes of all the stored values that read as one of these, if the column's filters can be asked for them.
    pub(super) fn hashes(&self, column: usize, kind: &Kind, values: &[Value]) -> Option<Vec<u64>> {
        let (stored, writer) = (self.footer.types[column].kind(), self.footer.writer);
        // ORC-1024: C++ hashed numbers in its own way until 1.7.1, and it still hashes other bytes than it stores.
        if writer == CPP_WRITER {
            let version: Vec<u32> =
                self.footer.software_version().split(['.', '-']).map_while(|part| part.parse().ok()).collect();
            if version < vec![1, 7, 1] || stored == TypeKind::Byte {
                return None;
            }
        }
        let mut hashes = Vec::new();
        for value in values {
            let is_integer = matches!(stored, TypeKind::Byte | TypeKind::Short | TypeKind::Int | TypeKind::Long);
            let is_bytes = matches!(stored, TypeKind::String | TypeKind::Varchar | TypeKind::Binary);
            let hash = match (value, kind, stored) {
                (Value::Int(_) | Value::UInt(_), ..) if is_integer => hash_integer(value.as_i64()?),
                (Value::String(text), ..) if is_bytes => hash_bytes(text.as_bytes()),
                (Value::Bytes(bytes), ..) if is_bytes => hash_bytes(bytes),
                (Value::Real(real), _, TypeKind::Float) | (Value::Real(real), Kind::F64, TypeKind::Double) => {
                    if real.get() == 0.0 {
                        hashes.push(hash_real(-real.get()));
                    }
                    hash_real(real.get())
                }
                (&Value::Int(bits), Kind::DateTime, TypeKind::Date | TypeKind::Timestamp) => {
                    let ticks = DateTime(bits).ticks() - DateTime::UNIX_EPOCH.0;
                    match (stored, ticks.div_euclid(TimeSpan::DAY)) {
                        (TypeKind::Date, day) if day >= FIRST_GREGORIAN_DAY => hash_integer(day),
                        (TypeKind::Timestamp, _) if writer == OWN_WRITER => {
                            hash_integer(ticks.div_euclid(TimeSpan::MILLISECOND))
                        }
                        _ => return None,
                    }
                }
                _ => return None,
            };
            hashes.push(hash);
        }
        Some(hashes)
    }
}
