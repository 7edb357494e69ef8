//! From ordinary Arrow to the IR's layouts: the nested types, and nulls.

use std::collections::HashSet;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, make_array, new_null_array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use towada_ir::{Kind, Type, Value};
use towada_kernels::{arrow_type, list_array, struct_array};

use super::{Misfit, Source};

/// Converts one scalar column, as [`import_scalar`](super::import_scalar) does. It sees the leaves in order.
pub(super) type Leaves<'a> = dyn FnMut(&ArrayRef, &Kind) -> Result<ArrayRef, Misfit> + 'a;

/// Makes a column of type `ty` from `stored`, which is a struct of the file's row for a source that
/// [`Request::sources`](super::Request::sources) gave. Its structs need only the fields that the source names.
pub(crate) fn import(stored: &ArrayRef, source: &Source, ty: &Type, leaves: &mut Leaves) -> Result<ArrayRef, Misfit> {
    convert(stored, source, ty, None, leaves)
}

/// Where `outer` is null, an enclosing struct is, and the value does not matter.
fn convert(
    stored: &ArrayRef,
    source: &Source,
    ty: &Type,
    outer: Option<&NullBuffer>,
    leaves: &mut Leaves,
) -> Result<ArrayRef, Misfit> {
    let (rows, nulls) = (stored.len(), stored.nulls().filter(|nulls| nulls.null_count() > 0));
    let array = match (source, &ty.kind) {
        (Source::Absent, _) if !ty.nullable => return Ok(towada_kernels::repeat(&zero(ty), ty, rows)),
        _ if *source == Source::Absent || *stored.data_type() == DataType::Null => {
            new_null_array(&arrow_type(ty), rows)
        }
        (Source::Member(name, source), _) => {
            let member = stored.as_struct().column_by_name(name).expect("the reader supplies what a source names");
            return convert(&with_nulls(member, nulls), source, ty, outer, leaves);
        }
        (Source::Fields(sources), Kind::Struct(fields)) => {
            let outer = NullBuffer::union(outer, nulls);
            let field = |(source, field): (&Source, &towada_ir::Column)| {
                convert(stored, source, &field.ty, outer.as_ref(), leaves)
            };
            struct_array(sources.iter().zip(fields.iter()).map(field).collect::<Result<_, _>>()?, rows, nulls.cloned())
        }
        (Source::Items(source), kind) => {
            let (offsets, items) = items_of(stored);
            let element = ty.element().expect("only arrays and maps have items");
            let items = convert(&items, source, &element, None, leaves).map_err(in_row_of(&offsets))?;
            let (offsets, items) = match kind {
                Kind::Map(key, _) => last_of_each_key(offsets, items, key),
                _ => (offsets, items),
            };
            list_array(offsets, items, nulls.cloned())
        }
        (_, kind) => leaves(stored, kind)?,
    };
    if !ty.nullable
        && let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0)
        && let Some(row) = (0..rows).find(|&row| nulls.is_null(row) && outer.is_none_or(|outer| outer.is_valid(row)))
    {
        return Err(Misfit::new(row, format!("a null does not fit type {ty}")).help("add `?` to the type"));
    }
    Ok(array)
}

fn zero(ty: &Type) -> Value {
    match &ty.kind {
        _ if ty.nullable => Value::Null,
        Kind::Struct(fields) => Value::List(fields.iter().map(|field| zero(&field.ty)).collect()),
        Kind::String => Value::string(""),
        Kind::Bytes => Value::Bytes([].into()),
        _ => Value::Int(0),
    }
}

/// Places an item's misfit in the row that holds the item.
pub(super) fn in_row_of(offsets: &[i32]) -> impl Fn(Misfit) -> Misfit {
    |misfit| Misfit { row: offsets.partition_point(|&offset| offset as usize <= misfit.row) - 1, ..misfit }
}

/// The array, null in these rows too.
pub(super) fn with_nulls(array: &ArrayRef, nulls: Option<&NullBuffer>) -> ArrayRef {
    match nulls {
        Some(nulls) if *array.data_type() != DataType::Null && array.nulls().is_none_or(|own| !own.contains(nulls)) => {
            let data = array.to_data().into_builder().nulls(NullBuffer::union(array.nulls(), Some(nulls)));
            make_array(data.build().expect("more nulls leave an array valid"))
        }
        _ => array.clone(),
    }
}

/// The offsets, from zero, and the items of a list or map, in which null rows have none.
pub(super) fn items_of(array: &ArrayRef) -> (OffsetBuffer<i32>, ArrayRef) {
    let (offsets, items): (_, ArrayRef) = match array.as_map_opt() {
        Some(map) => (map.offsets(), std::sync::Arc::new(map.entries().clone())),
        None => (array.as_list::<i32>().offsets(), array.as_list::<i32>().values().clone()),
    };
    let items = items.slice(offsets[0] as usize, (offsets[array.len()] - offsets[0]) as usize);
    let offsets = if offsets[0] == 0 { offsets.clone() } else { OffsetBuffer::from_lengths(offsets.lengths()) };
    match array.nulls() {
        Some(nulls) if offsets.lengths().zip(nulls).any(|(length, valid)| length > 0 && !valid) => {
            let keep = offsets.lengths().zip(nulls).flat_map(|(length, valid)| std::iter::repeat_n(valid, length));
            keep_items(&offsets, &items, keep.collect())
        }
        _ => (offsets, items),
    }
}

fn keep_items(offsets: &[i32], items: &ArrayRef, keep: Vec<bool>) -> (OffsetBuffer<i32>, ArrayRef) {
    let kept = |ends: &[i32]| keep[ends[0] as usize..ends[1] as usize].iter().filter(|&&keep| keep).count();
    let offsets = OffsetBuffer::from_lengths(offsets.windows(2).map(kept));
    (offsets, arrow_select::filter::filter(items, &BooleanArray::from(keep)).expect("each item has a verdict"))
}

/// A stored map may repeat a key, and then its last value counts.
fn last_of_each_key(offsets: OffsetBuffer<i32>, entries: ArrayRef, key: &Type) -> (OffsetBuffer<i32>, ArrayRef) {
    let keys = towada_kernels::key(entries.as_struct().column(0), key);
    let data = keys.to_data();
    let width = match keys.data_type() {
        DataType::FixedSizeBinary(width) => Some(*width as usize),
        other => other.primitive_width(),
    };
    let bytes = |entry: usize| -> Option<&[u8]> {
        match (keys.data_type(), width) {
            _ if keys.is_null(entry) => None,
            (DataType::Utf8View, _) => Some(keys.as_string_view().value(entry).as_bytes()),
            (DataType::BinaryView, _) => Some(keys.as_binary_view().value(entry)),
            (DataType::Boolean, _) => Some(if keys.as_boolean().value(entry) { &[1] } else { &[0] }),
            (_, width) => width.map(|width| &data.buffers()[0][(data.offset() + entry) * width..][..width]),
        }
    };
    let mut keep = vec![true; entries.len()];
    let mut seen = HashSet::with_hasher(foldhash::fast::RandomState::default());
    for ends in offsets.windows(2).filter(|ends| ends[1] - ends[0] > 1 && !key.kind.is_nested()) {
        seen.clear();
        seen.shrink_to(64 + 4 * (ends[1] - ends[0]) as usize);
        (ends[0] as usize..ends[1] as usize).rev().for_each(|entry| keep[entry] = seen.insert(bytes(entry)));
    }
    if keep.contains(&false) { keep_items(&offsets, &entries, keep) } else { (offsets, entries) }
}
