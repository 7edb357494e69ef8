//! Rows in flight, and what it takes to hold on to them.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{ByteViewType, UInt32Type};
use arrow_array::{
    Array, ArrayRef, DictionaryArray, GenericByteViewArray, ListArray, NullArray, RecordBatch, RecordBatchOptions,
    StructArray, UInt32Array, new_null_array,
};
use arrow_buffer::{BooleanBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use towada_ir::{Column, Type};

use crate::failure::Result;

/// The most rows that an operator emits at once.
pub(crate) const BATCH_ROWS: usize = 8192;

const SLICE_BYTES: usize = 4 << 20;
/// About what copying one item of a list takes.
const ITEM_BYTES: usize = 24;

/// Columns of one length. Unlike a `RecordBatch` it has no schema to check at every step.
#[derive(Clone, Debug, Default)]
pub(crate) struct Batch {
    pub columns: Vec<ArrayRef>,
    pub rows: usize,
}

impl From<RecordBatch> for Batch {
    fn from(batch: RecordBatch) -> Self {
        let (_, columns, rows) = batch.into_parts();
        Self { columns, rows }
    }
}

impl Batch {
    pub(crate) fn into_record_batch(self, schema: &SchemaRef) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        Ok(RecordBatch::try_new_with_options(schema.clone(), self.columns, &options)?)
    }

    pub(crate) fn nulls(types: &[Type], rows: usize) -> Self {
        Self { columns: types.iter().map(|ty| new_null_array(&towada_kernels::arrow_type(ty), rows)).collect(), rows }
    }

    pub(crate) fn schema(&self) -> SchemaRef {
        schema_of(self.columns.iter().map(|column| column.data_type().clone()))
    }

    pub(crate) fn select(&self, columns: &[usize]) -> Vec<ArrayRef> {
        columns.iter().map(|&column| self.columns[column].clone()).collect()
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Batch {
        if rows.len() == self.rows {
            return self.clone();
        }
        let columns = self.columns.iter().map(|column| column.slice(rows.start, rows.len()));
        Batch { columns: columns.collect(), rows: rows.len() }
    }

    pub(crate) fn take(&self, rows: &UInt32Array) -> Result<Batch> {
        let columns = self.columns.iter().map(|column| take(column, rows)).collect::<Result<_>>()?;
        Ok(Batch { columns, rows: rows.len() })
    }

    /// Gathers only the live columns. The rest become placeholders that cost nothing.
    ///
    /// Rows may repeat, so lists are not copied: they become dictionaries, which only the evaluator reads. Anything
    /// else must be given [`Batch::unshared`].
    pub(crate) fn take_live(&self, rows: &UInt32Array, live: &[bool]) -> Result<Vec<ArrayRef>> {
        let gather = |(column, &live): (&ArrayRef, &bool)| match column.data_type() {
            _ if !live => Ok(placeholder(rows.len())),
            DataType::List(_) if rows.null_count() < rows.len() => {
                Ok(Arc::new(DictionaryArray::try_new(rows.clone(), column.clone())?) as ArrayRef)
            }
            _ => take_or_null(column, rows),
        };
        self.columns.iter().zip(live).map(gather).collect()
    }

    /// The rows with their lists copied out, in batches that this leaves small. With `keep`, lists that the evaluator
    /// can read as they are stay shared.
    pub(crate) fn unshared(self, keep: bool) -> impl Iterator<Item = Result<Batch>> {
        let shared = move |column: &ArrayRef| {
            column.as_dictionary_opt::<UInt32Type>().filter(|lists| !keep || lists.null_count() > 0).cloned()
        };
        let mut sizes: Vec<usize> = Vec::new();
        for shared in self.columns.iter().filter_map(shared) {
            let lists = shared.values().as_list::<i32>();
            sizes.resize(self.rows, 0);
            let bytes = |key: u32| ITEM_BYTES * item_count(lists, key as usize..key as usize + 1);
            sizes.iter_mut().zip(shared.keys()).for_each(|(size, key)| *size += key.map_or(0, bytes));
        }
        let copy = move |column: &ArrayRef| {
            shared(column).map_or_else(|| Ok(column.clone()), |lists| take_or_null(lists.values(), lists.keys()))
        };
        self.cut(sizes)
            .map(move |batch| Ok(Batch { columns: batch.columns.iter().map(copy).collect::<Result<_>>()?, ..batch }))
    }

    /// The rows in slices whose text stays small when it is written out, even if many rows share one long string.
    pub(crate) fn writable_slices(self) -> impl Iterator<Item = Batch> {
        let strings = self
            .columns
            .iter()
            .filter_map(|column| column.as_string_view_opt())
            .filter(|strings| !strings.data_buffers().is_empty());
        let mut sizes = Vec::new();
        if strings.clone().map(|strings| strings.lengths().map(|length| length as usize).sum::<usize>()).sum::<usize>()
            > SLICE_BYTES
        {
            sizes.resize(self.rows, 0);
            strings.for_each(|strings| {
                sizes.iter_mut().zip(strings.lengths()).for_each(|(size, length)| *size += length as usize)
            });
        }
        self.cut(sizes)
    }

    /// Slices of about [`SLICE_BYTES`], given each row's size. With no sizes there is one.
    fn cut(self, sizes: Vec<usize>) -> impl Iterator<Item = Batch> {
        let (mut start, rows, mut whole) = (0, self.rows, Some(self));
        std::iter::from_fn(move || {
            let mut total = 0;
            let is_full = |size: &usize| {
                total += size;
                total >= SLICE_BYTES
            };
            let end = sizes.iter().skip(start).position(is_full).map_or(rows, |last| start + last + 1);
            let slice = std::mem::replace(&mut start, end)..end;
            if end == rows {
                whole.take().map(|batch| if slice.start == 0 { batch } else { batch.slice(slice) })
            } else {
                whole.as_ref().map(|batch| batch.slice(slice))
            }
        })
    }

    /// Joins batches of one schema. There must be at least one.
    pub(crate) fn concat(mut batches: Vec<Batch>) -> Result<Batch> {
        if batches.len() == 1 {
            return Ok(batches.remove(0));
        }
        let rows = batches.iter().map(|batch| batch.rows).sum();
        // Column by column from the last, so that each is freed before the next is copied.
        let mut columns = Vec::new();
        for _ in 0..batches[0].columns.len() {
            let parts: Vec<ArrayRef> = batches.iter_mut().filter_map(|batch| batch.columns.pop()).collect();
            columns.push(concat(&parts)?);
        }
        columns.reverse();
        Ok(Batch { columns, rows })
    }

    /// The same rows, no longer pinning the read buffers or larger arrays that their values point into.
    pub(crate) fn compact(&self) -> Batch {
        Batch { columns: self.columns.iter().map(compact).collect(), rows: self.rows }
    }

    /// The same, with the bytes of long values laid out in the order of the rows even where that frees nothing.
    pub(crate) fn packed(&self) -> Batch {
        Batch { columns: self.columns.iter().map(|column| copy_values(column, 8)).collect(), rows: self.rows }
    }

    /// The bytes that the rows take once compact.
    pub(crate) fn size(&self) -> usize {
        self.columns.iter().map(|column| size(column)).sum()
    }
}

pub(crate) fn schema(columns: &[Column]) -> SchemaRef {
    schema_of(columns.iter().map(|column| towada_kernels::arrow_type(&column.ty)))
}

/// Names are generated, since DataFusion folds case and a script's names need not be distinct.
fn schema_of(types: impl Iterator<Item = DataType>) -> SchemaRef {
    let fields: Vec<Field> = types.enumerate().map(|(index, ty)| Field::new(format!("c{index}"), ty, true)).collect();
    Arc::new(Schema::new(fields))
}

fn placeholder(rows: usize) -> ArrayRef {
    Arc::new(NullArray::new(rows))
}

pub(crate) fn take(array: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
    Ok(arrow_select::take::take(array, rows, None)?)
}

/// The same, where rows may be null and the array empty.
pub(crate) fn take_or_null(array: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
    if rows.null_count() == rows.len() { Ok(new_null_array(array.data_type(), rows.len())) } else { take(array, rows) }
}

pub(crate) fn concat(arrays: &[ArrayRef]) -> Result<ArrayRef> {
    Ok(arrow_select::concat::concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

/// The rows of a `Bool` column that are true, and so not null.
pub(crate) fn truths(array: &ArrayRef) -> BooleanBuffer {
    let array = array.as_boolean();
    array.nulls().map_or_else(|| array.values().clone(), |nulls| array.values() & nulls.inner())
}

pub(crate) fn set_rows(mask: &BooleanBuffer) -> UInt32Array {
    let mut rows = Vec::with_capacity(mask.count_set_bits());
    rows.extend(mask.set_indices_u32());
    rows.into()
}

/// The items of all of a list array's rows.
pub(crate) fn items(list: &ListArray) -> ArrayRef {
    let (first, last) = (list.value_offsets()[0] as usize, list.value_offsets()[list.len()] as usize);
    list.values().slice(first, last - first)
}

/// The items in some rows of a list array, and in the lists among those items.
fn item_count(lists: &ListArray, rows: Range<usize>) -> usize {
    let items = lists.value_offsets()[rows.start] as usize..lists.value_offsets()[rows.end] as usize;
    let parts = lists.values().as_struct_opt().map_or(std::slice::from_ref(lists.values()), StructArray::columns);
    items.len()
        + parts
            .iter()
            .filter_map(|part| part.as_list_opt())
            .map(|inner| item_count(inner, items.clone()))
            .sum::<usize>()
}

pub(crate) fn compact(array: &ArrayRef) -> ArrayRef {
    copy_values(array, 7)
}

/// Copies long values if they are at most this many eighths of the buffers that they pin. So a value that many rows
/// share is not copied for each.
fn copy_values(array: &ArrayRef, eighths: usize) -> ArrayRef {
    fn views<T: ByteViewType>(array: &GenericByteViewArray<T>, eighths: usize) -> ArrayRef {
        let pinned = pinned_bytes(array);
        Arc::new(if pinned > 0 && 8 * array.total_buffer_bytes_used() <= eighths * pinned {
            array.gc()
        } else {
            array.clone()
        })
    }
    match array.data_type() {
        DataType::Utf8View => views(array.as_string_view(), eighths),
        DataType::BinaryView => views(array.as_binary_view(), eighths),
        DataType::List(field) => {
            let list = array.as_list::<i32>();
            let offsets = OffsetBuffer::from_lengths(list.offsets().lengths());
            Arc::new(ListArray::new(field.clone(), offsets, copy_values(&items(list), eighths), list.nulls().cloned()))
        }
        DataType::Struct(fields) if !fields.is_empty() => {
            let columns = array.as_struct().columns().iter().map(|column| copy_values(column, eighths)).collect();
            Arc::new(StructArray::new(fields.clone(), columns, array.nulls().cloned()))
        }
        _ => array.clone(),
    }
}

fn pinned_bytes<T: ByteViewType>(array: &GenericByteViewArray<T>) -> usize {
    array.data_buffers().iter().map(|buffer| buffer.capacity().max(buffer.len())).sum()
}

fn views_size<T: ByteViewType>(array: &GenericByteViewArray<T>) -> usize {
    let pinned = pinned_bytes(array);
    16 * array.len() + if pinned == 0 { 0 } else { array.total_buffer_bytes_used().min(pinned) }
}

pub(crate) fn size(array: &dyn Array) -> usize {
    const ARRAY_HEADER: usize = 128;
    ARRAY_HEADER
        + match array.data_type() {
            DataType::Utf8View => views_size(array.as_string_view()),
            DataType::BinaryView => views_size(array.as_binary_view()),
            DataType::List(_) => 4 * array.len() + size(&items(array.as_list())),
            DataType::Struct(_) => array.as_struct().columns().iter().map(|column| size(column)).sum(),
            DataType::FixedSizeBinary(width) => *width as usize * array.len(),
            other => other.primitive_width().unwrap_or(1) * array.len(),
        }
}

/// Rows in the order of their groups, each group's in their own order, and where each group starts and the last ends.
pub(crate) fn arrange(groups_of_rows: &[u32], groups: usize) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0; groups + 2];
    groups_of_rows.iter().for_each(|&group| starts[group as usize + 2] += 1);
    (2..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
    let mut rows = vec![0; groups_of_rows.len()];
    for (row, &group) in groups_of_rows.iter().enumerate() {
        let next = &mut starts[group as usize + 1];
        rows[*next as usize] = row as u32;
        *next += 1;
    }
    starts.pop();
    (rows, starts)
}
