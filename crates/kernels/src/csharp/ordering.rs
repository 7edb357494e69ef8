//! The LINQ operators that compare items: sorts, sets and groups.

use std::cmp::Ordering;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;
use towada_ir::{Expr, Kind, Span, Type, Value};

use super::collections::locate;
use super::linq::{chained, keyed};
use super::print::item_type;
use super::searching::{CULTURE, ORDINAL, fold_where, order};
use super::{Definition, def};
use crate::column::collect;
use crate::datum::{Datum, filled, take};
use crate::eval::Call;
use crate::fault::{Fault, Result};
use crate::key::{KeySet, Keys};
use crate::layout::struct_array;
use crate::list::{Lists, Offsets};
use crate::text::Collator;

pub(super) static TABLE: &[Definition] = &[
    def(
        "IOrderedEnumerable<T> IEnumerable<T>.OrderBy<K>(Func<T, K> keySelector);
         IOrderedEnumerable<T> IEnumerable<T>.OrderBy(Func<T, string> keySelector, StringComparer comparer);
         IOrderedEnumerable<T> IEnumerable<T>.OrderByDescending<K>(Func<T, K> keySelector);
         IOrderedEnumerable<T> IEnumerable<T>.OrderByDescending(Func<T, string> keySelector, StringComparer comparer)",
        "A stable sort. Null comes first, and strings are in dictionary order.",
        |c| sort(c, &[(1, mode(c, c.position("comparer"), CULTURE)?, c.member().signature.name.ends_with("Descending"))]),
    ),
    def(
        "IOrderedEnumerable<T> IOrderedEnumerable<T>.ThenBy<K>(Func<T, K> keySelector);
         IOrderedEnumerable<T> IOrderedEnumerable<T>.ThenBy(Func<T, string> keySelector, StringComparer comparer);
         IOrderedEnumerable<T> IOrderedEnumerable<T>.ThenByDescending<K>(Func<T, K> keySelector);
         IOrderedEnumerable<T> IOrderedEnumerable<T>.ThenByDescending(Func<T, string> keySelector, StringComparer comparer)",
        "A further key of the sort that it follows.",
        |c| {
            let key = |lambda| Ok((lambda, mode(c, Some(lambda + 1), CULTURE)?, c.read::<bool>(lambda + 2)?.at(0)));
            sort(c, &(1..c.args.len()).step_by(3).map(key).collect::<Result<Vec<_>>>()?)
        },
    ),
    def(
        "IEnumerable<T> IEnumerable<T>.Distinct();
         IEnumerable<string> IEnumerable<string>.Distinct(StringComparer comparer)",
        "The first of each value.",
        |c| distinct(c, c.lists(0)?),
    )
    .lazy(),
    def("IEnumerable<T> IEnumerable<T>.Union(IEnumerable<T> second)", "The distinct items of both.", |c| {
        distinct(c, chained(c)?)
    })
    .lazy(),
    def("IEnumerable<T> IEnumerable<T>.Intersect(IEnumerable<T> second)", "The distinct items that both have.", |c| {
        against(c, true)
    })
    .lazy(),
    def("IEnumerable<T> IEnumerable<T>.Except(IEnumerable<T> second)", "The distinct items that `second` lacks.", |c| {
        against(c, false)
    })
    .lazy(),
    def(
        "bool IEnumerable<T>.Contains(T value); bool List<T>.Contains(T item);
         bool IEnumerable<string>.Contains(string value, StringComparer comparer)",
        "Whether an item equals the value.",
        |c| {
            let lists = c.lists(0)?;
            let items = lists.with(comparable(c, &lists.items.clone().into())?.array);
            let found = locate(&items, &comparable(c, &c.args[1])?, &item_type(c.arg_type(0)))?;
            c.forgive(|row| found[row].is_some());
            collect(c.rows, |row| Ok(found[row].is_some()))
        },
    )
    .lazy(),
    def("bool IEnumerable<T>.SequenceEqual(IEnumerable<T> second)", "Whether they have equal items in order.", |c| {
        let (a, b, ty) = (c.lists(0)?, c.lists(1)?, item_type(c.arg_type(0)));
        let (left, right) = (Keys::new(&a.items, &ty)?, Keys::new(&b.items, &ty)?);
        let agree = |row| a.range(row).zip(b.range(row)).all(|(a, b)| left.equal(a, &right, b));
        c.forgive(|row| !agree(row) || a.range(row).len() > b.range(row).len());
        collect(c.rows, |row| Ok(a.range(row).len() == b.range(row).len() && agree(row)))
    })
    .lazy(),
    def(
        "IEnumerable<IGrouping<K, T>> IEnumerable<T>.GroupBy<K>(Func<T, K> keySelector);
         IEnumerable<IGrouping<K, V>> IEnumerable<T>.GroupBy<K, V>(Func<T, K> keySelector, Func<T, V> elementSelector)",
        "A group for each key, in the order in which the keys first occur.",
        group,
    ),
];

/// The default comparer, and the direction, of the key that `OrderBy`, `ThenBy` or their descending forms add.
pub(super) fn key_constants(name: &str, span: Span) -> (Expr, Expr) {
    let comparer = Expr::literal(Value::Int(CULTURE.into()), Type::required(Kind::I32), span);
    (comparer, Expr::literal(Value::Bool(name.ends_with("Descending")), Type::BOOL, span))
}

/// The `StringComparison` of a comparer argument.
fn mode(c: &Call, index: Option<usize>, default: i32) -> Result<i32> {
    let Some(modes) = index.map(|index| c.read::<Option<i32>>(index)).transpose()? else { return Ok(default) };
    if (1..c.rows).any(|row| modes.at(row) != modes.at(0)) {
        return Err(Fault::unsupported("a StringComparer that differs from row to row"));
    }
    Ok(modes.at(0).unwrap_or(default))
}

/// The values, with their case folded if the call's comparer ignores it.
fn comparable(c: &Call, values: &Datum) -> Result<Datum> {
    let ignores_case = mode(c, c.position("comparer"), ORDINAL)? % 2 == 1;
    fold_where(values, &filled(ignores_case, values.array.len()))
}

/// `Comparer<T>.Default` over a column, or a string comparer.
pub(super) enum Order {
    Keys(Keys),
    Texts(ArrayRef, i32),
    /// The fields of a tuple.
    Fields(Vec<Order>),
}

impl Order {
    pub(super) fn new(values: &ArrayRef, ty: &Type, mode: i32) -> Result<Self> {
        Ok(match &ty.kind {
            Kind::String => {
                Self::Texts(fold_where(&values.clone().into(), &filled(mode % 2 == 1, values.len()))?.array, mode)
            }
            Kind::Struct(fields) if fields.first().is_some_and(|field| &*field.name == "Item1") => {
                let columns = values.as_struct().columns().iter().zip(fields.iter());
                Self::Fields(columns.map(|(column, field)| Self::new(column, &field.ty, mode)).collect::<Result<_>>()?)
            }
            kind if kind.is_nested() || *kind == Kind::Bytes => {
                return Err(Fault::argument("At least one object must implement IComparable."));
            }
            _ => Self::Keys(Keys::new(values, ty)?),
        })
    }

    pub(super) fn compare(&self, a: usize, b: usize, collator: &mut Collator) -> Ordering {
        match self {
            Self::Keys(keys) => keys.compare(a, keys, b),
            Self::Texts(texts, mode) => {
                let texts = texts.as_string_view();
                let text = |item| texts.is_valid(item).then(|| texts.value(item));
                order(text(a), text(b), *mode, collator).cmp(&0)
            }
            Self::Fields(fields) => first_difference(fields.iter().map(|field| field.compare(a, b, collator))),
        }
    }
}

fn first_difference(mut orders: impl Iterator<Item = Ordering>) -> Ordering {
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// Each key is the place of its selector, its comparison for strings, and whether it descends.
fn sort(c: &Call, keys: &[(usize, i32, bool)]) -> Result<ArrayRef> {
    let lists = c.lists(0)?.compact()?;
    let mut orders = Vec::new();
    for &(lambda, mode, descending) in keys {
        let values = c.apply_to_items(lambda, lists.clone())?.1;
        c.settle()?;
        orders.push((Order::new(&values, c.arg_type(lambda), mode)?, descending));
    }
    let mut collator = c.state::<Collator>();
    let sorted = lists.pick(|_, all, picks| {
        picks.extend(all.clone().map(|item| item as u32));
        picks[all].sort_by(|&a, &b| {
            first_difference(orders.iter().map(|(order, descending)| {
                let (a, b) = if *descending { (b, a) } else { (a, b) };
                order.compare(a as usize, b as usize, &mut collator)
            }))
        });
        Ok(())
    });
    sorted?.into_array()
}

/// For each item of compact lists, the first in its list that has an equal key.
fn firsts(lists: &Lists, keys: &Keys) -> Vec<u32> {
    let (mut firsts, mut seen) = (Vec::with_capacity(lists.items.len()), KeySet::default());
    for row in 0..lists.rows {
        let all = lists.range(row);
        if all.len() <= 8 {
            let first = |item| (all.start..item).find(|&earlier| keys.equal(earlier, keys, item)).unwrap_or(item);
            firsts.extend(all.clone().map(|item| first(item) as u32));
        } else {
            seen.clear();
            firsts.extend(all.map(|item| seen.insert(keys, item) as u32));
        }
    }
    firsts
}

fn distinct(c: &Call, lists: Lists) -> Result<ArrayRef> {
    let lists = lists.compact()?;
    let keys = Keys::new(&comparable(c, &lists.items.clone().into())?.array, &item_type(c.ty))?;
    let firsts = firsts(&lists, &keys);
    let kept = BooleanBuffer::collect_bool(firsts.len(), |item| firsts[item] as usize == item);
    lists.filter(&kept)?.into_array()
}

/// The distinct items of the first sequence that the second has, or that it has not.
fn against(c: &Call, present: bool) -> Result<ArrayRef> {
    let (first, second, ty) = (c.lists(0)?, c.lists(1)?, item_type(c.ty));
    let (keys, others) = (Keys::new(&first.items, &ty)?, Keys::new(&second.items, &ty)?);
    let (mut seen, mut excluded) = (KeySet::default(), KeySet::default());
    let lists = first.pick(|row, all, picks| {
        if row == 0 || !second.is_scalar() {
            excluded.clear();
            second.range(row).for_each(|item| _ = excluded.insert(&others, item));
        }
        seen.clear();
        let keep = |&item: &usize| {
            excluded.find(&others, &keys, item).is_some() == present && seen.insert(&keys, item) == item
        };
        picks.extend(all.filter(keep).map(|item| item as u32));
        Ok(())
    });
    lists?.into_array()
}

fn group(c: &Call) -> Result<ArrayRef> {
    let (lists, keys, elements) = keyed(c)?;
    let firsts = firsts(&lists, &Keys::new(&keys, c.arg_type(1))?);
    let mut sorted: Vec<u32> = (0..firsts.len() as u32).collect();
    (0..lists.rows).for_each(|row| sorted[lists.range(row)].sort_by_key(|&item| firsts[item as usize]));
    let (mut members, mut end) = (Offsets::new(0), 0);
    for run in sorted.chunk_by(|&a, &b| firsts[a as usize] == firsts[b as usize]) {
        end += run.len();
        members.end_row(end)?;
    }
    let members = members.finish(take(&elements, &sorted.into())?);
    let leaders = BooleanBuffer::collect_bool(firsts.len(), |item| firsts[item] as usize == item);
    let (groups, count) = (lists.with(keys).filter(&leaders)?, members.rows);
    groups.with(struct_array(vec![groups.items.clone(), members.into_array()?], count, None)).into_array()
}
