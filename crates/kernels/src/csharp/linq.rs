//! The LINQ operators that make one sequence of another.
//!
//! Each runs eagerly over a whole batch. Laziness shows only in which exceptions are met, and that is kept by the
//! [pending faults](Call::pending).

use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;

use super::collections::{empty, make_map};
use super::editing::non_negative;
use super::print::item_type;
use super::{Definition, def};
use crate::datum::{Datum, take};
use crate::eval::Call;
use crate::fault::{Fault, Result, check_items};
use crate::layout::struct_array;
use crate::list::Lists;

pub(super) static TABLE: &[Definition] = &[
    def(
        "IEnumerable<U> IEnumerable<T>.Select<U>(Func<T, U> selector);
         IEnumerable<U> IEnumerable<T>.Select<U>(Func<T, int, U> selector)",
        "A value for each item.",
        |c| selected(c)?.into_array(),
    )
    .lazy(),
    def(
        "IEnumerable<T> IEnumerable<T>.Where(Func<T, bool> predicate);
         IEnumerable<T> IEnumerable<T>.Where(Func<T, int, bool> predicate)",
        "The items that pass.",
        |c| filtered(c)?.into_array(),
    )
    .lazy(),
    def(
        "IEnumerable<U> IEnumerable<T>.SelectMany<U>(Func<T, IEnumerable<U>> selector);
         IEnumerable<U> IEnumerable<T>.SelectMany<U>(Func<T, int, IEnumerable<U>> selector);
         IEnumerable<V> IEnumerable<T>.SelectMany<U, V>(Func<T, IEnumerable<U>> collectionSelector, Func<T, U, V> resultSelector)",
        "The items of a sequence for each item.",
        select_many,
    )
    .lazy(),
    def("IEnumerable<T> IEnumerable<T>.Skip(int count)", "All but the first so many.", |c| {
        let (lists, counts) = (c.lists(0)?, c.read::<i32>(1)?);
        lists.narrow(|row, all| Ok(all.end.min(all.start + counts.at(row).max(0) as usize)..all.end))?.into_array()
    })
    .lazy(),
    def("IEnumerable<T> IEnumerable<T>.Take(int count)", "The first so many.", |c| {
        let (lists, counts) = (c.lists(0)?, c.read::<i32>(1)?);
        let count = |row| counts.at(row).max(0) as usize;
        c.forgive(|row| lists.range(row).len() >= count(row));
        lists.narrow(|row, all| Ok(all.start..all.end.min(all.start + count(row))))?.into_array()
    })
    .lazy(),
    def(
        "IEnumerable<T> IEnumerable<T>.TakeWhile(Func<T, bool> predicate);
         IEnumerable<T> IEnumerable<T>.TakeWhile(Func<T, int, bool> predicate)",
        "The items before the first that fails.",
        |c| {
            let (lists, passed) = tested(c)?;
            let failure = |row| lists.range(row).find(|&item| !passed.value(item));
            c.forgive(|row| failure(row).is_some());
            lists.narrow(|row, all| Ok(all.start..failure(row).unwrap_or(all.end)))?.into_array()
        },
    )
    .lazy(),
    def(
        "IEnumerable<T> IEnumerable<T>.SkipWhile(Func<T, bool> predicate);
         IEnumerable<T> IEnumerable<T>.SkipWhile(Func<T, int, bool> predicate)",
        "The items from the first that fails.",
        skip_while,
    )
    .lazy(),
    def("IEnumerable<T> IEnumerable<T>.Reverse()", "The items from last to first.", |c| {
        let lists = c.lists(0)?.pick(|_, all, picks| {
            picks.extend(all.rev().map(|item| item as u32));
            Ok(())
        });
        lists?.into_array()
    }),
    def("IEnumerable<T> IEnumerable<T>.Concat(IEnumerable<T> second)", "One sequence after the other.", |c| {
        chained(c)?.into_array()
    })
    .lazy(),
    def("IEnumerable<V> IEnumerable<T>.Zip<U, V>(IEnumerable<U> second, Func<T, U, V> resultSelector)", "A value for each pair in the same place.", |c| {
        let (first, second) = (c.lists(0)?, c.lists(1)?);
        c.forgive(|row| first.range(row).len() > second.range(row).len());
        let shorter = |row| first.range(row).len().min(second.range(row).len());
        let cut = |lists: &Lists| lists.narrow(|row, all| Ok(all.start..all.start + shorter(row)));
        let (first, second) = (cut(&first)?, cut(&second)?);
        let (lists, results) = c.apply_to_pairs(2, first, Some(second.items))?;
        lists.with(results).into_array()
    })
    .lazy(),
    def(
        "IEnumerable<T> IEnumerable<T>.DefaultIfEmpty(); IEnumerable<T> IEnumerable<T>.DefaultIfEmpty(T defaultValue)",
        "The items, or one default if there are none.",
        default_if_empty,
    )
    .lazy(),
    def("IEnumerable<U> IEnumerable<T>.Cast<U>()", "The same items, which must be of that type.", |c| {
        let (lists, from, to) = (c.lists(0)?.compact()?, item_type(c.arg_type(0)), item_type(c.ty));
        match lists.items.len() {
            _ if from.kind == to.kind && (to.nullable || lists.items.null_count() == 0) => lists.into_array(),
            0 => empty(c),
            _ if from.kind == to.kind => Err(Fault::thrown("NullReferenceException", format!("Null is not a {to}."))),
            _ => Err(Fault::thrown("InvalidCastException", format!("An item of type {from} is not a {to}."))),
        }
    })
    .lazy(),
    def("IEnumerable<T> IEnumerable<T>.AsEnumerable()", "The same items.", |c| c.lists(0)?.into_array()).lazy(),
    def("T[] IEnumerable<T>.ToArray(); List<T> IEnumerable<T>.ToList()", "The items, all computed.", |c| {
        c.lists(0)?.into_array()
    }),
    def(
        "Dictionary<K, T> IEnumerable<T>.ToDictionary<K>(Func<T, K> keySelector);
         Dictionary<K, V> IEnumerable<T>.ToDictionary<K, V>(Func<T, K> keySelector, Func<T, V> elementSelector)",
        "A map. A null or repeated key throws.",
        |c| {
            let (lists, keys, values) = keyed(c)?;
            make_map(lists.with(struct_array(vec![keys, values], lists.items.len(), None)), c.ty)
        },
    ),
    def("static IEnumerable<int> Enumerable.Range(int start, int count)", "Consecutive numbers.", |c| {
        let (starts, counts) = (c.read::<i32>(0)?, c.read::<i32>(1)?);
        check_items((0..c.rows).map(|row| counts.at(row).max(0) as usize).sum())?;
        let lists = Lists::build(c.rows, |row, items| {
            let (start, count) = (starts.at(row), non_negative(counts.at(row), "count")? as i32);
            if count > 0 && start.checked_add(count - 1).is_none() {
                return Err(Fault::out_of_range("The range goes past int.MaxValue."));
            }
            items.extend((0..count).map(|step| start + step));
            Ok(())
        });
        lists?.into_array()
    }),
    def("static IEnumerable<T> Enumerable.Repeat<T>(T element, int count)", "One value so many times.", |c| {
        let counts = c.read::<i32>(1)?;
        check_items((0..c.rows).map(|row| counts.at(row).max(0) as usize).sum())?;
        let lists = Lists::single(c.args[0].column(c.rows)?).pick(|row, _, picks| {
            picks.resize(picks.len() + non_negative(counts.at(row), "count")?, row as u32);
            Ok(())
        });
        lists?.into_array()
    }),
    def("static IEnumerable<T> Enumerable.Empty<T>()", "No items.", empty).total(),
];

/// The first argument's items, or what its selector makes of them if it has one.
pub(super) fn selected(c: &Call) -> Result<Lists> {
    let lists = c.lists(0)?;
    if c.args.len() == 1 {
        return Ok(lists);
    }
    c.apply_to_items(1, lists).map(|(lists, results)| lists.with(results))
}

/// The first argument's items, and which pass the predicate.
pub(super) fn tested(c: &Call) -> Result<(Lists, BooleanBuffer)> {
    c.apply_to_items(1, c.lists(0)?).map(|(lists, passed)| (lists, Datum::from(passed.clone()).truth(passed.len())))
}

/// The first argument's items that pass its predicate, if it has one.
pub(super) fn filtered(c: &Call) -> Result<Lists> {
    if c.args.len() == 1 { c.lists(0) } else { tested(c).and_then(|(lists, passed)| lists.filter(&passed)) }
}

/// The items, with a key and an element for each.
pub(super) fn keyed(c: &Call) -> Result<(Lists, ArrayRef, ArrayRef)> {
    let (lists, keys) = c.apply_to_items(1, c.lists(0)?)?;
    let elements = match c.position("elementSelector") {
        Some(lambda) => c.apply_to_items(lambda, lists.clone())?.1,
        None => lists.items.clone(),
    };
    c.settle().map(|()| (lists, keys, elements))
}

/// Each row's first sequence, then its second.
pub(super) fn chained(c: &Call) -> Result<Lists> {
    let (first, second) = (c.lists(0)?, c.lists(1)?);
    let (shift, pending) = (first.items.len(), c.pending.borrow());
    let both = first.with(arrow_select::concat::concat(&[&first.items, &second.items])?);
    both.pick(|row, all, picks| {
        let more = if pending.contains_key(&row) { 0..0 } else { second.range(row) };
        picks.extend(all.chain(more.map(|item| item + shift)).map(|item| item as u32));
        Ok(())
    })
}

fn select_many(c: &Call) -> Result<ArrayRef> {
    let (mut outer, mut inner) = c.apply_to_items(1, c.lists(0)?)?;
    if inner.null_count() > 0 {
        let rows = outer.with(inner.clone());
        let end = |row, all: std::ops::Range<usize>| {
            let null = all.clone().find(|&item| inner.is_null(item));
            if null.is_some() {
                let fault = Fault::thrown("NullReferenceException", "The selector of SelectMany gave null.");
                c.pending.borrow_mut().insert(row, fault);
            }
            Ok(all.start..null.unwrap_or(all.end))
        };
        (outer, inner) = (outer.narrow(end)?, rows.narrow(end)?.items);
    }
    let inner = Lists::new(&inner.into(), outer.items.len())?.compact()?;
    let flat = outer.flatten(inner.clone())?;
    if c.args.len() == 2 {
        return flat.into_array();
    }
    let sources = flat.with(take(&outer.items, &inner.owners())?);
    c.apply_to_pairs(2, sources, Some(flat.items)).and_then(|(lists, results)| lists.with(results).into_array())
}

/// The predicate never sees the items after the first that fails, so a fault of its own there does not count.
fn skip_while(c: &Call) -> Result<ArrayRef> {
    let (whole, inherited) = (c.lists(0)?, c.pending.borrow().clone());
    let (lists, passed) = tested(c)?;
    let skipped = |row| lists.range(row).position(|item| !passed.value(item));
    c.forgive(|row| skipped(row).is_some());
    c.pending.borrow_mut().extend(inherited.into_iter().filter(|(row, _)| skipped(*row).is_some()));
    whole.narrow(|row, all| Ok(skipped(row).map_or(all.end, |count| all.start + count)..all.end))?.into_array()
}

fn default_if_empty(c: &Call) -> Result<ArrayRef> {
    let (lists, item) = (c.lists(0)?, item_type(c.ty));
    let default = || Datum::scalar(crate::layout::array_of(&[crate::layout::default_value(&item)], &item));
    let (defaults, pending) = (c.args.get(1).cloned().unwrap_or_else(default), c.pending.borrow());
    let both = lists.with(arrow_select::concat::concat(&[&lists.items, &defaults.array])?);
    let filled = both.narrow(|row, all| {
        let default = lists.items.len() + defaults.spread.index(row);
        Ok(if all.is_empty() && !pending.contains_key(&row) { default..default + 1 } else { all })
    });
    filled?.into_array()
}
