//! The LINQ operators that make one value of a sequence.

use std::cmp::Ordering;
use std::ops::Range;

use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use towada_ir::Kind;
use towada_values::Decimal;

use super::collections::{gather, indexed};
use super::linq::{filtered, selected, tested};
use super::ordering::Order;
use super::searching::CULTURE;
use super::split::Missing;
use super::{Definition, def};
use crate::column::{Input, Output, Reader, collect};
use crate::datum::{Datum, Picks, merge, take};
use crate::eval::Call;
use crate::fault::{Fault, Result};
use crate::list::Lists;
use crate::text::Collator;

macro_rules! picker {
    ($name:literal, $help:literal, $kernel:expr) => {
        def(
            concat!(
                "T IEnumerable<T>.",
                $name,
                "(); T IEnumerable<T>.",
                $name,
                "(Func<T, bool> predicate); ",
                "T IEnumerable<T>.",
                $name,
                "OrDefault(); T IEnumerable<T>.",
                $name,
                "OrDefault(Func<T, bool> predicate)"
            ),
            $help,
            $kernel,
        )
        .lazy()
    };
}

pub(super) static TABLE: &[Definition] = &[
    picker!("First", "The first item, or the first that passes. Without `OrDefault`, none throws.", |c| {
        let lists = filtered(c)?;
        c.forgive(|row| !lists.range(row).is_empty());
        one(c, &lists, |mut all| Ok(all.next()))
    }),
    picker!("Last", "The last.", |c| one(c, &filtered(c)?, |mut all| Ok(all.next_back()))),
    picker!("Single", "The only one. More than one throws.", |c| {
        let lists = filtered(c)?;
        c.forgive(|row| c.args.len() == 1 && lists.range(row).len() > 1);
        one(c, &lists, |mut all| match all.len() {
            2.. => Err(Fault::thrown("InvalidOperationException", "Sequence contains more than one element.")),
            _ => Ok(all.next()),
        })
    }),
    def("T IEnumerable<T>.ElementAt(int index)", "An item, from 0.", |c| indexed(c, Missing::Range)).lazy(),
    def("T IEnumerable<T>.ElementAtOrDefault(int index)", "An item, or the default.", |c| indexed(c, Missing::Default))
        .lazy(),
    def(
        "bool IEnumerable<T>.Any(); bool IEnumerable<T>.Any(Func<T, bool> predicate)",
        "Whether there is an item, or one that passes.",
        |c| {
            let counts = counts(c)?;
            c.forgive(|row| counts[row] > 0);
            collect(c.rows, |row| Ok(counts[row] > 0))
        },
    )
    .lazy(),
    def("bool IEnumerable<T>.All(Func<T, bool> predicate)", "Whether no item fails.", |c| {
        let (lists, passed) = tested(c)?;
        let all = |row| lists.range(row).all(|item| passed.value(item));
        c.forgive(|row| !all(row));
        collect(c.rows, |row| Ok(all(row)))
    })
    .lazy(),
    def(
        "int IEnumerable<T>.Count(); int IEnumerable<T>.Count(Func<T, bool> predicate)",
        "How many items there are, or pass.",
        |c| Ok(i32::array(counts(c)?, None)),
    )
    .lazy(),
    def(
        "long IEnumerable<T>.LongCount(); long IEnumerable<T>.LongCount(Func<T, bool> predicate)",
        "The same as a `long`.",
        |c| Ok(i64::array(counts(c)?.into_iter().map(i64::from).collect(), None)),
    )
    .lazy(),
    def(
        "# IEnumerable<#>.Sum(); # IEnumerable<T>.Sum(Func<T, #> selector)",
        "The sum, without nulls. Overflow throws.",
        sum,
    )
    .each(&["int", "long", "float", "double", "decimal", "int?", "long?", "float?", "double?", "decimal?"])
    .lazy(),
    def(
        "double IEnumerable<#>.Average(); double IEnumerable<T>.Average(Func<T, #> selector)",
        "The mean. That of nothing throws.",
        average,
    )
    .each(&["int", "long"])
    .lazy(),
    def(
        "double? IEnumerable<#>.Average(); double? IEnumerable<T>.Average(Func<T, #> selector)",
        "The mean without nulls, or null.",
        average,
    )
    .each(&["int?", "long?"])
    .lazy(),
    def("# IEnumerable<#>.Average(); # IEnumerable<T>.Average(Func<T, #> selector)", "The same.", average)
        .each(&["float", "double", "decimal", "float?", "double?", "decimal?"])
        .lazy(),
    def(
        "T IEnumerable<T>.Min(); U IEnumerable<T>.Min<U>(Func<T, U> selector)",
        "The least but null. That of nothing is null, or throws if the type has no null.",
        |c| extreme(c, Ordering::Less),
    )
    .lazy(),
    def("T IEnumerable<T>.Max(); U IEnumerable<T>.Max<U>(Func<T, U> selector)", "The greatest, likewise.", |c| {
        extreme(c, Ordering::Greater)
    })
    .lazy(),
    def(
        "T IEnumerable<T>.Aggregate(Func<T, T, T> func);
         U IEnumerable<T>.Aggregate<U>(U seed, Func<U, T, U> func);
         V IEnumerable<T>.Aggregate<U, V>(U seed, Func<U, T, U> func, Func<U, V> resultSelector)",
        "Folds from the left.",
        aggregate,
    )
    .lazy(),
];

/// The item that `choose` takes from each list.
fn one(c: &Call, lists: &Lists, choose: impl Fn(Range<usize>) -> Result<Option<usize>>) -> Result<ArrayRef> {
    c.settle()?;
    let places =
        (0..c.rows).map(|row| Ok(choose(lists.range(row))?.map(|item| item as u32))).collect::<Result<Vec<_>>>()?;
    if places.contains(&None) && !c.member().signature.name.ends_with("OrDefault") {
        if c.args.len() == 1 { Missing::Empty } else { Missing::Unmatched }.check(0, 0)?;
    }
    gather(&lists.items, places, c.ty)
}

fn counts(c: &Call) -> Result<Vec<i32>> {
    if c.args.len() == 1 {
        return c.lists(0).map(|lists| (0..c.rows).map(|row| lists.range(row).len() as i32).collect());
    }
    let (lists, passed) = tested(c)?;
    Ok(lists.offsets_of(&passed).lengths().map(|count| count as i32).collect())
}

/// Adds up the items of each list that are not null, then hands their total and count to `finish`.
fn totals<'a, T: Input<'a>, S: Default, O: Output>(
    lists: &'a Lists,
    add: impl Fn(S, T) -> Result<S>,
    finish: impl Fn(S, i64) -> Result<O>,
) -> Result<ArrayRef> {
    let items = Reader::<Option<T>>::of(&lists.items);
    collect(lists.rows, |row| {
        let mut values = lists.range(row).filter_map(|item| items.at(item));
        let (total, count) = values
            .try_fold((S::default(), 0), |(total, count), value| add(total, value).map(|total| (total, count + 1)))?;
        finish(total, count)
    })
}

fn add_long(total: i64, value: impl Into<i64>) -> Result<i64> {
    total.checked_add(value.into()).ok_or_else(Fault::overflow)
}

fn add_real(total: f64, value: impl Into<f64>) -> Result<f64> {
    Ok(total + value.into())
}

fn add_decimal(total: Decimal, value: Decimal) -> Result<Decimal> {
    Ok(total.checked_add(value)?)
}

fn sum(c: &Call) -> Result<ArrayRef> {
    let lists = selected(c)?;
    match c.ty.kind {
        Kind::I32 => totals(
            &lists,
            |total: i32, value| total.checked_add(value).ok_or_else(Fault::overflow),
            |total, _| Ok(total),
        ),
        Kind::I64 => totals::<i64, _, _>(&lists, add_long, |total, _| Ok(total)),
        Kind::F32 => totals::<f32, _, _>(&lists, add_real, |total, _| Ok(total as f32)),
        Kind::F64 => totals::<f64, _, _>(&lists, add_real, |total, _| Ok(total)),
        _ => totals(&lists, add_decimal, |total, _| Ok(total)),
    }
}

fn average(c: &Call) -> Result<ArrayRef> {
    let lists = selected(c)?;
    let mean = |total: f64, count: i64| (count > 0).then(|| total / count as f64);
    let means = match lists.items.data_type() {
        DataType::Int32 => totals::<i32, _, _>(&lists, add_long, |total, count| Ok(mean(total as f64, count))),
        DataType::Int64 => totals::<i64, _, _>(&lists, add_long, |total, count| Ok(mean(total as f64, count))),
        DataType::Float32 => {
            totals::<f32, _, _>(&lists, add_real, |total, count| Ok(mean(total, count).map(|mean| mean as f32)))
        }
        DataType::Float64 => totals::<f64, _, _>(&lists, add_real, |total, count| Ok(mean(total, count))),
        _ => totals(&lists, add_decimal, |total, count| {
            Ok((count > 0).then(|| total.checked_div(count.into())).transpose()?)
        }),
    }?;
    c.settle()?;
    if means.null_count() > 0 && !c.ty.nullable {
        Missing::Empty.check(0, 0)?;
    }
    Ok(means)
}

fn extreme(c: &Call, wanted: Ordering) -> Result<ArrayRef> {
    let lists = selected(c)?;
    c.settle()?;
    let (order, mut collator) = (Order::new(&lists.items, c.ty, CULTURE)?, c.state::<Collator>());
    let nulls = lists.items.nulls();
    let best = |row| {
        let values = lists.range(row).filter(|&item| nulls.is_none_or(|nulls| nulls.is_valid(item)));
        values.reduce(|best, item| if order.compare(item, best, &mut collator) == wanted { item } else { best })
    };
    let places: Vec<_> = (0..c.rows).map(best).map(|item| item.map(|item| item as u32)).collect();
    if places.contains(&None) && !c.ty.nullable {
        Missing::Empty.check(0, 0)?;
    }
    gather(&lists.items, places, c.ty)
}

/// Runs the fold's nth step on all the rows that have an nth item.
fn aggregate(c: &Call) -> Result<ArrayRef> {
    let (lists, seeded) = (c.lists(0)?, c.args.len() > 2);
    let item_at = |rows: &Picks, step: usize| {
        take(&lists.items, &rows.iter().map(|&row| (lists.range(row as usize).start + step) as u32).collect())
    };
    let all: Picks = (0..c.rows as u32).collect();
    if !seeded && (0..c.rows).any(|row| lists.range(row).is_empty()) {
        c.settle().and_then(|()| Missing::Empty.check(0, 0))?;
    }
    let mut state = if seeded { c.args[1].column(c.rows)? } else { item_at(&all, 0)? };
    let (mut rows, mut finished) = (all.clone(), Vec::new());
    for step in usize::from(!seeded).. {
        let (going, ended): (Vec<u32>, Vec<u32>) =
            (0..rows.len() as u32).partition(|&index| lists.range(rows[index as usize] as usize).len() > step);
        if !ended.is_empty() {
            let rows_of = |indices: &[u32]| indices.iter().map(|&index| rows[index as usize]).collect::<Picks>();
            finished.push((rows_of(&ended), Datum::from(take(&state, &ended.into())?)));
            (rows, state) = (rows_of(&going), take(&state, &going.into())?);
        }
        if rows.is_empty() {
            break;
        }
        state = c.apply(1 + usize::from(seeded), &[state, item_at(&rows, step)?], rows.len(), || rows.clone())?;
    }
    c.settle()?;
    let results = merge(&finished, c.rows)?;
    if c.args.len() > 3 { c.apply(3, &[results], c.rows, || all) } else { Ok(results) }
}
