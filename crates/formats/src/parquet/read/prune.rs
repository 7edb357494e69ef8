//! Which rows of a group may meet the predicate, by its statistics, then its bloom filters, then its page indexes.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use ::parquet::bloom_filter::Sbbf;
use arrow_schema::{DataType, TimeUnit};
use towada_ir::{Bounds, Kind, Predicate, Test, Value};
use towada_values::{DateTime, Decimal, TimeSpan};

use super::fetch::Fetcher;
use super::values::Values;
use crate::columnar::{TENS, bound_of, order};
use crate::parquet::metadata::{Chunk, Group, PageLocation, Statistics, read_column_index, read_offset_index};
use crate::parquet::schema::{Leaf, Logical, Physical};
use crate::parquet::table::{self, Loss};
use crate::parquet::thrift::Input;
use crate::parquet::{Result, ensure};

/// How to read one leaf's statistics as those of a declared field.
pub(in crate::parquet) struct Gauge {
    pub index: usize,
    pub leaf: Leaf,
    pub kind: Kind,
    pub is_ordered: bool,
    /// For a table, what the file keeps of these values in other columns.
    pub losses: Option<Vec<Loss>>,
}

impl Gauge {
    /// The bounds of `rows` rows.
    pub(in crate::parquet) fn bounds(&self, statistics: &Statistics, rows: u64) -> Bounds {
        let (least, greatest) = self.extremes(statistics).unwrap_or_default();
        let has_no_values =
            self.leaf.place.defined_from > 0 && statistics.nulls == Some(rows) && statistics.bounds.is_none();
        let may_have_nulls = self.leaf.place.defined_from > 0 && statistics.nulls != Some(0);
        Bounds { least, greatest, may_have_nulls, may_have_values: !has_no_values }
    }

    /// The bounds of the leaf over all these groups.
    pub(in crate::parquet) fn file_bounds(&self, groups: &[Group]) -> Bounds {
        let none = Bounds { least: None, greatest: None, may_have_nulls: false, may_have_values: false };
        let outer = |a: Option<Value>, b: Option<Value>, side: Ordering| {
            a.zip(b).and_then(|(a, b)| Some(if order(&a, &b, &self.kind)? == side { a } else { b }))
        };
        let bounds = groups
            .iter()
            .map(|group| &group.chunks[self.index])
            .map(|chunk| self.bounds(&chunk.statistics, chunk.values));
        bounds.fold(none, |all, next| {
            let may_have_nulls = all.may_have_nulls || next.may_have_nulls;
            match (all.may_have_values, next.may_have_values) {
                (_, false) => Bounds { may_have_nulls, ..all },
                (false, _) => Bounds { may_have_nulls, ..next },
                _ => Bounds {
                    least: outer(all.least, next.least, Ordering::Less),
                    greatest: outer(all.greatest, next.greatest, Ordering::Greater),
                    may_have_nulls,
                    may_have_values: true,
                },
            }
        })
    }

    fn extremes(&self, statistics: &Statistics) -> Option<(Option<Value>, Option<Value>)> {
        let (leaf, (least, greatest)) = (&self.leaf, statistics.bounds.as_ref()?);
        let is_signed = leaf.width > 0 && leaf.physical != Physical::Fixed && !leaf.is_unsigned();
        let has_order = leaf.physical != Physical::Int96 && !matches!(leaf.logical, Logical::Opaque | Logical::Null);
        if !has_order || !(is_signed || (self.is_ordered && !statistics.is_legacy)) {
            return None;
        }
        let bound = |bytes: &[u8], upward: bool| match (Values::bound(leaf, bytes)?, &self.losses) {
            (stored, Some(losses)) => table::bound(&stored, &self.kind, losses, upward),
            (stored, None) => bound_of(&stored, &self.kind),
        };
        match (bound(least, false), bound(greatest, true)) {
            (Some(least), Some(greatest)) if order(&least, &greatest, &self.kind)?.is_gt() => None,
            // A writer that lets NaN be one bound may have lost track of the other.
            (None, _) | (_, None) if self.kind.is_real() => None,
            bounds => Some(bounds),
        }
    }

    /// The one stored value that is read as this one, as a bloom filter hashes it, if there is just one.
    fn plain(&self, value: &Value) -> Option<Vec<u8>> {
        let leaf = &self.leaf;
        let units = |bits: i64, unit: i64| i128::from((DateTime(bits).ticks() - DateTime::UNIX_EPOCH.0) / unit);
        let number = match (value, &self.kind, &leaf.data_type) {
            _ if self.losses.is_some() || leaf.physical == Physical::Int96 => return None,
            (Value::String(_), _, DataType::FixedSizeBinary(_)) => return None,
            (Value::String(text), ..) => return Some(text.as_bytes().to_vec()),
            (Value::Bytes(bytes), ..) => return Some(bytes.to_vec()),
            (Value::Fixed(bytes), Kind::Guid, DataType::FixedSizeBinary(_)) => return Some(bytes.to_vec()),
            (Value::Real(real), ..) if real.get() == 0.0 => return None,
            (Value::Real(real), Kind::F32, DataType::Float32) => return Some((real.get() as f32).to_le_bytes().into()),
            (Value::Real(real), Kind::F64, DataType::Float64) => return Some(real.get().to_le_bytes().into()),
            (&Value::Int(bits), Kind::DateTime, DataType::Date32) => units(bits, TimeSpan::DAY),
            (&Value::Int(bits), Kind::DateTime, DataType::Timestamp(TimeUnit::Millisecond, _)) => {
                units(bits, TimeSpan::MILLISECOND)
            }
            (&Value::Int(bits), Kind::DateTime, DataType::Timestamp(TimeUnit::Microsecond, _)) => units(bits, 10),
            (&Value::Int(number), _, stored) if stored.is_integer() => number.into(),
            (&Value::UInt(number), _, stored) if stored.is_integer() => number.into(),
            (&Value::Fixed(bytes), Kind::Decimal, _) => {
                let Logical::Decimal { precision: ..=28, scale: scale @ 0..=28 } = leaf.logical else { return None };
                let value = Decimal::from_bytes(bytes).round(scale as u32, towada_values::Rounding::Truncate);
                let digits = value.mantissa().checked_mul(TENS[scale as usize - value.scale() as usize])?;
                i128::try_from(digits).ok()? * i128::from(value.signum())
            }
            _ => return None,
        };
        match leaf.physical {
            Physical::Int32 | Physical::Int64 => Some(number.to_le_bytes()[..leaf.width].to_vec()),
            Physical::Fixed => Some(number.to_be_bytes()[16usize.checked_sub(leaf.width)?..].to_vec()),
            _ => None,
        }
    }
}

/// A predicate, and what one file can say of its fields.
pub(super) struct Pruner {
    pub predicate: Predicate,
    pub gauges: BTreeMap<usize, Gauge>,
    /// The nullable fields that the file lacks.
    pub absent: BTreeSet<usize>,
}

impl Pruner {
    fn may_pass(&self, field: usize, test: &Test, bounds: Option<&Bounds>) -> bool {
        match (bounds, self.gauges.get(&field)) {
            (Some(bounds), Some(gauge)) => test.may_pass(bounds, &|a, b| order(a, b, &gauge.kind)),
            _ => !self.absent.contains(&field) || *test == Test::IsNull,
        }
    }

    fn group_bounds(&self, group: &Group) -> BTreeMap<usize, Bounds> {
        let bounds = |gauge: &Gauge| gauge.bounds(&group.chunks[gauge.index].statistics, group.rows);
        self.gauges.iter().map(|(&field, gauge)| (field, bounds(gauge))).collect()
    }

    /// Whether the footer alone leaves any row a chance.
    pub(super) fn may_hold(&self, group: &Group) -> bool {
        let bounds = self.group_bounds(group);
        self.predicate.may_hold(&mut |field, test| self.may_pass(field, test, bounds.get(&field)))
    }

    /// The rows to read, in order.
    pub(super) fn rows(&self, group: &Group, fetcher: &mut Fetcher) -> Result<Vec<Range<u64>>> {
        if !self.may_hold(group) {
            return Ok(Vec::new());
        }
        let (bounds, mut filters, mut failure) = (self.group_bounds(group), BTreeMap::new(), Ok(()));
        let mut in_filter = |field: usize, test: &Test| {
            let (Test::In(values), Some(gauge)) = (test, self.gauges.get(&field)) else { return true };
            let Some(keys) = values.iter().map(|value| gauge.plain(value)).collect::<Option<Vec<_>>>() else {
                return true;
            };
            let load = || bloom_filter(&group.chunks[gauge.index], fetcher).map_err(|flaw| failure = Err(flaw)).ok()?;
            filters
                .entry(field)
                .or_insert_with(load)
                .as_ref()
                .is_none_or(|filter| keys.iter().any(|key| filter.check(key.as_slice())))
        };
        if !self
            .predicate
            .may_hold(&mut |field, test| self.may_pass(field, test, bounds.get(&field)) && in_filter(field, test))
        {
            return Ok(Vec::new());
        }
        failure?;

        let pages = self.page_bounds(group, fetcher)?;
        let cuts: BTreeSet<u64> = pages.values().flatten().map(|page| page.0).chain([0, group.rows]).collect();
        let mut rows: Vec<Range<u64>> = Vec::new();
        for (&start, &end) in cuts.iter().zip(cuts.iter().skip(1)) {
            let at = |field: usize| match pages.get(&field) {
                Some(pages) => Some(&pages[pages.partition_point(|page| page.0 <= start) - 1].1),
                None => bounds.get(&field),
            };
            if self.predicate.may_hold(&mut |field, test| self.may_pass(field, test, at(field))) {
                add_range(&mut rows, start..end);
            }
        }
        Ok(rows)
    }

    /// For each field that has an index, each page's first row and bounds.
    fn page_bounds(&self, group: &Group, fetcher: &mut Fetcher) -> Result<BTreeMap<usize, Vec<(u64, Bounds)>>> {
        let extents =
            |gauge: &Gauge| Some([group.chunks[gauge.index].column_index?, group.chunks[gauge.index].offset_index?]);
        let indexed: Vec<_> =
            self.gauges.iter().filter_map(|(&field, gauge)| Some((field, gauge, extents(gauge)?))).collect();
        let ranges: Vec<_> = indexed.iter().flat_map(|entry| entry.2.map(range_of)).collect();
        let mut all = BTreeMap::new();
        for (&(field, gauge, _), bytes) in indexed.iter().zip(fetcher.all(&ranges)?.chunks(2)) {
            let (statistics, pages) =
                (read_column_index(&bytes[0])?, pages_of(&bytes[1], &group.chunks[gauge.index], group.rows)?);
            ensure(statistics.len() == pages.len(), "its page indexes disagree")?;
            let page = |(statistics, (_, rows)): (&Statistics, (_, Range<u64>))| {
                (rows.start, gauge.bounds(statistics, rows.end - rows.start))
            };
            all.insert(field, statistics.iter().zip(pages).map(page).collect());
        }
        Ok(all)
    }
}

pub(super) fn range_of((offset, length): (u64, u64)) -> Range<u64> {
    offset..offset + length
}

/// Adds a range that is after the others, and joins it to the last if they touch.
pub(super) fn add_range(ranges: &mut Vec<Range<u64>>, range: Range<u64>) {
    match ranges.last_mut() {
        Some(last) if last.end == range.start => last.end = range.end,
        _ => ranges.push(range),
    }
}

/// The bytes and the rows of each page, from a chunk's offset index.
pub(super) fn pages_of(index: &[u8], chunk: &Chunk, rows: u64) -> Result<Vec<(Range<u64>, Range<u64>)>> {
    let pages = read_offset_index(index)?;
    let ends = pages.iter().skip(1).map(|page| page.first_row).chain([rows]);
    let page = |(page, end): (&PageLocation, u64)| (page.offset..page.offset + page.bytes, page.first_row..end);
    let pages: Vec<_> = pages.iter().zip(ends).map(page).collect();
    let is_sound = pages.first().is_some_and(|first| first.1.start == 0 && first.0.start >= chunk.range().start)
        && pages.iter().all(|(_, rows)| rows.start <= rows.end)
        && pages.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start);
    ensure(is_sound, "a page index is out of order").map(|()| pages)
}

/// A filter of a kind that is not known is no filter.
fn bloom_filter(chunk: &Chunk, fetcher: &mut Fetcher) -> Result<Option<Sbbf>> {
    const LONGEST_HEADER: u64 = 32;
    let Some((offset, length)) = chunk.bloom_filter.filter(|&(offset, _)| offset > 0) else { return Ok(None) };
    let start = fetcher.one(offset..fetcher.file.listed.status.length.min(offset + length.max(LONGEST_HEADER)))?;
    let (mut input, mut size, mut is_known) = (Input::new(&start), 0, true);
    let header = input.fields(|input, id| match id {
        1 => input.size().map(|bytes| size = bytes),
        _ => input.variant().map(|variant| is_known &= variant == 1),
    });
    if header.is_err() || !is_known || size == 0 || size % 32 != 0 {
        return Ok(None);
    }
    let bits = offset + (start.len() - input.rest.len()) as u64;
    Ok(Some(match input.rest.get(..size as usize) {
        Some(bits) => Sbbf::new(bits),
        None => Sbbf::new(&fetcher.one(bits..bits + size)?),
    }))
}
