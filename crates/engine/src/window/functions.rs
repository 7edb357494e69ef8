//! The window functions that number rows, or take a value from another row.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array};
use towada_ir::{Type, WindowCall, WindowFunction};

use super::Segment;
use super::frames::{aggregate, frame_rows};
use super::rows::Rows;
use crate::batch::Batch;
use crate::failure::Result;

/// Gives the function's column for one batch. It is called for each batch in order, and may remember the last.
pub(super) type Function = Box<dyn FnMut(&mut Rows, &Batch, &[Segment]) -> Result<ArrayRef> + Send>;

/// A value for each row, from its partition and its number.
pub(super) fn each_row<T>(segments: &[Segment], mut value: impl FnMut(&Range<usize>, usize) -> T) -> Vec<T> {
    let mut values = Vec::with_capacity(segments.iter().map(|segment| segment.rows.len()).sum());
    segments.iter().for_each(|segment| values.extend(segment.rows.clone().map(|row| value(&segment.partition, row))));
    values
}

fn integers(mut value: impl FnMut(&Rows, &Range<usize>, usize) -> usize + Send + 'static) -> Function {
    Box::new(move |rows, _, segments| {
        Ok(Arc::new(Int64Array::from(each_row(segments, |partition, row| value(rows, partition, row) as i64))))
    })
}

fn reals(mut value: impl FnMut(&Rows, &Range<usize>, usize) -> f64 + Send + 'static) -> Function {
    Box::new(move |rows, _, segments| {
        Ok(Arc::new(Float64Array::from(each_row(segments, |partition, row| value(rows, partition, row)))))
    })
}

/// The column's value in the row that `source` picks.
fn picked(
    column: usize,
    mut source: impl FnMut(&Rows, &Range<usize>, usize) -> Option<usize> + Send + 'static,
) -> Function {
    Box::new(move |rows, batch, segments| {
        let sources = each_row(segments, |partition, row| source(rows, partition, row));
        rows.gather(column, &batch.columns[column], &sources)
    })
}

/// The number of rows of the partition before a row's peers.
fn rows_before() -> impl FnMut(&Rows, &Range<usize>, usize) -> usize {
    let mut first_peer = 0;
    move |rows, partition, row| {
        first_peer = if rows.starts_peers(row) { row } else { first_peer };
        first_peer - partition.start
    }
}

/// The rows of a row's partition that have a value to order by.
fn ordered_values() -> impl FnMut(&Rows, &Range<usize>, usize) -> Option<Range<usize>> {
    let mut values = 0..0;
    move |rows, partition, row| {
        if row == partition.start {
            values = rows.ordered_values(partition);
        }
        Some(values.clone()).filter(|values| !values.is_empty())
    }
}

pub(super) fn function(call: &WindowCall, arg: Option<&Type>) -> Function {
    let column = call.args.first().copied().unwrap_or_default();
    match call.function {
        WindowFunction::RowNumber => integers(|_, partition, row| row - partition.start + 1),
        WindowFunction::Rank => {
            let mut before = rows_before();
            integers(move |rows, partition, row| before(rows, partition, row) + 1)
        }
        WindowFunction::DenseRank => {
            let mut rank = 0;
            integers(move |rows, partition, row| {
                rank = if row == partition.start { 1 } else { rank + usize::from(rows.starts_peers(row)) };
                rank
            })
        }
        WindowFunction::Tile(tiles) => {
            integers(move |_, partition, row| tile(row - partition.start, partition.len(), tiles.max(1) as usize) + 1)
        }
        WindowFunction::PercentRank => {
            let mut before = rows_before();
            reals(move |rows, partition, row| before(rows, partition, row) as f64 / (partition.len() - 1).max(1) as f64)
        }
        WindowFunction::CumulativeDistribution => {
            let mut end = 0;
            reals(move |rows, partition, row| {
                end = if row == end { rows.peers_end(row) } else { end };
                (end - partition.start) as f64 / partition.len() as f64
            })
        }
        WindowFunction::PercentileDiscrete(share) => {
            let mut values = ordered_values();
            picked(column, move |rows, partition, row| {
                values(rows, partition, row).map(|values| values.start + discrete_place(share.get(), values.len()))
            })
        }
        WindowFunction::PercentileContinuous(share) => continuous(column, share.get()),
        WindowFunction::Offset(offset) => shifted(column, offset, call.args.get(1).copied()),
        WindowFunction::FirstValue(frame) => {
            picked(column, move |_, partition, row| frame_rows(frame, partition, row).next())
        }
        WindowFunction::LastValue(frame) => {
            picked(column, move |_, partition, row| frame_rows(frame, partition, row).next_back())
        }
        WindowFunction::Aggregate(function, frame) => aggregate(function, frame, call.args.first().copied().zip(arg)),
    }
}

/// The first tiles have one row more than the rest.
fn tile(row: usize, rows: usize, tiles: usize) -> usize {
    let (size, larger) = (rows / tiles, rows % tiles);
    if row < larger * (size + 1) { row / (size + 1) } else { (row - larger) / size }
}

/// The place of the first value whose cumulative share is at least this. The product alone can round past it.
fn discrete_place(share: f64, count: usize) -> usize {
    let reached = ((share * count as f64).ceil() as usize).clamp(1, count);
    reached - 1 - usize::from(reached > 1 && (reached - 1) as f64 / count as f64 >= share)
}

fn continuous(column: usize, share: f64) -> Function {
    let mut values = ordered_values();
    Box::new(move |rows, batch, segments| {
        let place = |values: Range<usize>| (values.start, share * (values.len() - 1) as f64);
        let places = each_row(segments, |partition, row| values(rows, partition, row).map(place));
        let mut neighbours = |round: fn(f64) -> f64| {
            let sources: Vec<_> =
                places.iter().map(|place| place.map(|(start, at)| start + round(at) as usize)).collect();
            rows.gather(column, &batch.columns[column], &sources)
                .map(|values| values.as_primitive::<Float64Type>().clone())
        };
        let (below, above) = (neighbours(f64::floor)?, neighbours(f64::ceil)?);
        let between = |row: usize| match places[row].map_or(0.0, |place| place.1.fract()) {
            0.0 => below.value(row),
            weight => below.value(row) + weight * (above.value(row) - below.value(row)),
        };
        Ok(Arc::new(Float64Array::new((0..places.len()).map(between).collect(), below.nulls().cloned())))
    })
}

fn shifted(column: usize, offset: i64, default: Option<usize>) -> Function {
    Box::new(move |rows, batch, segments| {
        let source = |partition: &Range<usize>, row: usize| {
            row.checked_add_signed(offset as isize).filter(|row| partition.contains(row))
        };
        let sources = each_row(segments, source);
        let values = rows.gather(column, &batch.columns[column], &sources)?;
        let Some(default) = default else { return Ok(values) };
        let picks: Vec<(usize, usize)> = sources.iter().map(|source| usize::from(source.is_none())).zip(0..).collect();
        Ok(arrow_select::interleave::interleave(&[&values, &batch.columns[default]], &picks)?)
    })
}
