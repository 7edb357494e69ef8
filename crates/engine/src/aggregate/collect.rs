//! The aggregates that keep values of any type: an array, a map, or any one value. The state is a list for each group.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, StructArray, UInt32Array, new_empty_array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, FieldRef};
use towada_ir::{AggregateCall, AggregateFunction, Diagnostic, Kind, Type};

use super::accumulator::Accumulator;
use crate::batch::{self, arrange, compact, concat, take, take_or_null};
use crate::failure::{Failure, Result};
use crate::keys::{KeyTable, Scratch};

pub(super) struct Collect {
    function: AggregateFunction,
    first_arg: Type,
    item: FieldRef,
    chunks: Vec<ArrayRef>,
    /// The group of each item in `chunks`.
    owners: Vec<u32>,
    has_item: Vec<bool>,
    bytes: usize,
}

impl Collect {
    pub(super) fn new(call: &AggregateCall, args: &[Type]) -> Self {
        let list = match call.function {
            AggregateFunction::AnyValue => Type::optional(Kind::Array(Arc::new(call.ty.clone()))),
            _ => call.ty.clone(),
        };
        let DataType::List(item) = towada_kernels::arrow_type(&list) else { unreachable!("arrays and maps are lists") };
        let (chunks, owners, has_item) = Default::default();
        Self { function: call.function, first_arg: args[0].clone(), item, chunks, owners, has_item, bytes: 0 }
    }

    fn add(&mut self, owners: &[u32], items: &ArrayRef) -> Result<()> {
        let keeps_all = self.function != AggregateFunction::AnyValue;
        let mut is_kept =
            |row: &u32| !std::mem::replace(&mut self.has_item[owners[*row as usize] as usize], true) | keeps_all;
        let rows: Vec<u32> = (0..owners.len() as u32).filter(&mut is_kept).collect();
        if !rows.is_empty() {
            self.owners.extend(rows.iter().map(|&row| owners[row as usize]));
            let items = compact(&take(items, &rows.into())?);
            self.bytes += batch::size(&items);
            self.chunks.push(items);
        }
        Ok(())
    }

    /// All the items and their groups. Of a map's entries, only the first with each key.
    fn take_items(&mut self) -> Result<(ArrayRef, Vec<u32>)> {
        let (chunks, owners) = (std::mem::take(&mut self.chunks), std::mem::take(&mut self.owners));
        self.bytes = 0;
        if i32::try_from(owners.len()).is_err() {
            return Err(Failure::memory("one group's array or map"));
        }
        let items = if chunks.is_empty() { new_empty_array(self.item.data_type()) } else { concat(&chunks)? };
        if self.function != AggregateFunction::Map {
            return Ok((items, owners));
        }
        let keys = [
            Arc::new(UInt32Array::from(owners.clone())) as ArrayRef,
            towada_kernels::key(items.as_struct().column(0), &self.first_arg),
        ];
        let mut scratch = Scratch::default();
        KeyTable::new(&[Type::required(Kind::U32), self.first_arg.clone()], 0).insert(
            &keys,
            owners.len(),
            &mut scratch,
        );
        let owners = scratch.fresh.iter().map(|&row| owners[row as usize]).collect();
        Ok((take(&items, &scratch.fresh.into())?, owners))
    }

    /// A group with no items is null.
    fn take_lists(&mut self) -> Result<ListArray> {
        let (items, owners) = self.take_items()?;
        let has_item = std::mem::take(&mut self.has_item);
        let (rows, starts) = arrange(&owners, has_item.len());
        let offsets = OffsetBuffer::new(starts.into_iter().map(|start| start as i32).collect());
        Ok(ListArray::try_new(
            self.item.clone(),
            offsets,
            take(&items, &rows.into())?,
            Some(NullBuffer::from(has_item)),
        )?)
    }
}

impl Accumulator for Collect {
    fn grow(&mut self, groups: usize) {
        self.has_item.resize(groups, false);
    }

    fn update(&mut self, groups: &[u32], args: &[ArrayRef]) -> Result<()> {
        match self.item.data_type() {
            DataType::Struct(fields) if self.function == AggregateFunction::Map => {
                if args[0].null_count() > 0 {
                    let message = "ArgumentNullException: a map's key is null";
                    return Err(Diagnostic::error(message)
                        .help("leave such rows out, or give the key a value with ??")
                        .into());
                }
                self.add(groups, &(Arc::new(StructArray::try_new(fields.clone(), args.to_vec(), None)?) as ArrayRef))
            }
            _ => self.add(groups, &args[0]),
        }
    }

    fn merge(&mut self, groups: &[u32], states: &[ArrayRef]) -> Result<()> {
        let lists = states[0].as_list::<i32>();
        let owners =
            lists.offsets().lengths().zip(groups).flat_map(|(length, &group)| std::iter::repeat_n(group, length));
        self.add(&owners.collect::<Vec<_>>(), &batch::items(lists))
    }

    fn take_states(&mut self) -> Result<Vec<ArrayRef>> {
        Ok(vec![Arc::new(self.take_lists()?)])
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        let lists = self.take_lists()?;
        if self.function != AggregateFunction::AnyValue {
            return Ok(Arc::new(lists));
        }
        let firsts = lists.value_offsets()[..lists.len()].iter().map(|&offset| offset as u32).collect();
        take_or_null(lists.values(), &UInt32Array::new(firsts, lists.nulls().cloned()))
    }

    fn size(&self) -> usize {
        self.bytes + 4 * self.owners.capacity() + self.has_item.capacity()
    }
}
