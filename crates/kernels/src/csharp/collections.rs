//! The members of arrays, lists and maps themselves.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt32Array, new_empty_array};
use arrow_buffer::OffsetBuffer;
use towada_ir::Type;

use super::convert::or_default;
use super::print::item_type;
use super::split::Missing;
use super::{Definition, def};
use crate::column::collect;
use crate::datum::{Datum, take};
use crate::eval::Call;
use crate::fault::{Fault, Result};
use crate::key::{KeySet, Keys};
use crate::layout::{arrow_type, struct_array, value_at};
use crate::list::Lists;
use crate::operators::field;

const MAPS: &[&str] = &["SqlMap", "Dictionary"];

pub(super) static TABLE: &[Definition] = &[
    def("int T[].Length; int SqlArray<T>.Count; int List<T>.Count", "The number of items.", length),
    def("T T[].this[int index]", "An item, from 0.", |c| indexed(c, Missing::Index)),
    def("T SqlArray<T>.this[int index]; T List<T>.this[int index]", "An item, from 0.", |c| indexed(c, Missing::Range)),
    def("new SqlArray<T>(); new List<T>(); new SqlMap<K, V>(); new Dictionary<K, V>()", "An empty collection.", empty)
        .total(),
    def(
        "new SqlArray<T>(IEnumerable<T> values); new List<T>(IEnumerable<T> collection);
         static SqlArray<T> SqlArray.Create<T>(IEnumerable<T> values)",
        "The items of a sequence.",
        |c| c.lists(0)?.into_array(),
    ),
    def(
        "static int Array.IndexOf<T>(T[] array, T value); int List<T>.IndexOf(T item)",
        "The first position, or -1.",
        |c| {
            let lists = c.lists(0)?;
            let found = locate(&lists, &c.args[1], &item_type(c.arg_type(0)))?;
            collect(c.rows, |row| Ok(found[row].map_or(-1, |item| (item as usize - lists.range(row).start) as i32)))
        },
    ),
    def(
        "new SqlMap<K, V>(IEnumerable<KeyValuePair<K, V>> values);
         static SqlMap<K, V> SqlMap.Create<K, V>(IEnumerable<KeyValuePair<K, V>> values)",
        "A map of the pairs. A null or repeated key throws.",
        |c| make_map(c.lists(0)?, c.ty),
    ),
    def("int #<K, V>.Count", "The number of entries.", length).each(MAPS),
    def("V SqlMap<K, V>.this[K key]", "The key's value, or null if it has none.", |c| look_up(c, false)),
    def("V Dictionary<K, V>.this[K key]", "The key's value. A missing key throws.", |c| look_up(c, true)),
    def("bool #<K, V>.ContainsKey(K key)", "Whether it has the key.", |c| has(c, 0)).each(MAPS),
    def("bool #<K, V>.ContainsValue(V value)", "Whether it has the value.", |c| has(c, 1)).each(MAPS),
    def("SqlArray<K> #<K, V>.Keys", "The keys.", |c| entries(c, 0)?.into_array()).each(MAPS),
    def("SqlArray<V> #<K, V>.Values", "The values, in the order of the keys.", |c| entries(c, 1)?.into_array())
        .each(MAPS),
    def("new KeyValuePair<K, V>(K key, V value)", "A pair.", |c| {
        Ok(struct_array(vec![c.args[0].column(c.rows)?, c.args[1].column(c.rows)?], c.rows, None))
    })
    .total(),
    def("K KeyValuePair<K, V>.Key", "Its key.", |c| field(&c.args[0].column(c.rows)?, 0)).total(),
    def("V KeyValuePair<K, V>.Value", "Its value.", |c| field(&c.args[0].column(c.rows)?, 1)).total(),
    def("K IGrouping<K, T>.Key", "The key of a group.", |c| field(&c.required(0)?.column(c.rows)?, 0)),
];

pub(super) fn length(c: &Call) -> Result<ArrayRef> {
    if c.args[0].array.as_binary_view_opt().is_some() {
        return c.map(|bytes: &[u8]| bytes.len() as i32);
    }
    let lists = c.lists(0)?;
    collect(c.rows, |row| Ok(lists.range(row).len() as i32))
}

pub(super) fn empty(c: &Call) -> Result<ArrayRef> {
    Lists::dense(OffsetBuffer::new_zeroed(c.rows), new_empty_array(&arrow_type(&item_type(c.ty)))).into_array()
}

/// The items at those places, with `default(T)` where there is none.
pub(super) fn gather(items: &ArrayRef, places: Vec<Option<u32>>, ty: &Type) -> Result<ArrayRef> {
    if let Some(picks) = places.iter().copied().collect::<Option<Vec<_>>>() {
        return take(items, &picks.into());
    }
    let found = match items.is_empty() {
        true => arrow_array::new_null_array(items.data_type(), places.len()),
        false => arrow_select::take::take(items, &UInt32Array::from(places), None)?,
    };
    or_default(found, ty)
}

pub(super) fn indexed(c: &Call, missing: Missing) -> Result<ArrayRef> {
    let (lists, indices) = (c.lists(0)?, c.read::<i32>(1)?);
    let place = |row| lists.range(row).nth(indices.at(row) as usize).map(|item| item as u32);
    c.forgive(|row| indices.at(row) < 0 || place(row).is_some());
    c.settle()?;
    let places: Vec<_> = (0..c.rows).map(place).collect();
    if let Some(row) = places.iter().position(Option::is_none) {
        missing.check(indices.at(row), lists.range(row).len())?;
    }
    gather(&lists.items, places, c.ty)
}

/// Where in each list the first item that equals the row's value is.
pub(super) fn locate(lists: &Lists, values: &Datum, ty: &Type) -> Result<Vec<Option<u32>>> {
    const SEARCHES_BEFORE_INDEX: u32 = 8;
    let (items, probe, mask) = (Keys::new(&lists.items, ty)?, Keys::new(&values.array, ty)?, values.mask());
    // A list that rows share is indexed once it has been searched often enough to pay for that.
    let mut shared: foldhash::HashMap<usize, (u32, KeySet)> = Default::default();
    let find = |row| {
        let (mut range, row) = (lists.range(row), row & mask);
        if lists.is_shared() && range.len() > 8 {
            let (searches, set) = shared.entry(range.start).or_default();
            *searches += 1;
            if *searches == SEARCHES_BEFORE_INDEX {
                range.clone().for_each(|item| _ = set.insert(&items, item));
            }
            if *searches >= SEARCHES_BEFORE_INDEX {
                return set.find(&items, &probe, row).map(|item| item as u32);
            }
        }
        range.find(|&item| items.equal(item, &probe, row)).map(|item| item as u32)
    };
    Ok((0..lists.rows).map(find).collect())
}

/// The keys (0) or values (1) of each map.
fn entries(c: &Call, part: usize) -> Result<Lists> {
    let lists = c.lists(0)?;
    Ok(lists.with(lists.items.as_struct().column(part).clone()))
}

fn has(c: &Call, part: usize) -> Result<ArrayRef> {
    let found = locate(&entries(c, part)?, &c.args[1], c.arg_type(1))?;
    collect(c.rows, |row| Ok(found[row].is_some()))
}

fn look_up(c: &Call, must_exist: bool) -> Result<ArrayRef> {
    let keys = entries(c, 0)?;
    let found = locate(&keys, if must_exist { c.required(1)? } else { &c.args[1] }, c.arg_type(1))?;
    if must_exist && found.contains(&None) {
        return Err(Fault::thrown("KeyNotFoundException", "The given key was not present in the dictionary."));
    }
    gather(&entries(c, 1)?.items, found, c.ty)
}

/// Checks the keys of lists of pairs.
pub(super) fn make_map(pairs: Lists, ty: &Type) -> Result<ArrayRef> {
    let pairs = pairs.compact()?;
    let (column, entry) = (pairs.items.as_struct().column(0), item_type(ty));
    let towada_ir::Kind::Struct(fields) = &entry.kind else { unreachable!("a map's entry is a struct") };
    if column.null_count() > 0 {
        return Err(Fault::thrown("ArgumentNullException", "Value cannot be null. Parameter name: key"));
    }
    let (keys, mut seen) = (Keys::new(column, &fields[0].ty)?, KeySet::default());
    for row in 0..pairs.rows {
        seen.clear();
        if let Some(item) = pairs.range(row).find(|&item| seen.insert(&keys, item) != item) {
            let fault = Fault::argument("An item with the same key has already been added.");
            return Err(match value_at(column, item, &fields[0].ty).as_str() {
                Some(key) => fault.on(key),
                None => fault,
            });
        }
    }
    pairs.into_array()
}
