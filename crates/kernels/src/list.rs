//! Lists as ranges over one column of items. An operation on them picks item numbers and gathers once.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{BooleanBuffer, OffsetBuffer};
use arrow_schema::DataType;

use crate::column::{Input, Native, Output, Reader};
use crate::datum::{Datum, Picks, Spread, picks_of, take};
use crate::fault::{Result, check_items};
use crate::layout::list_array;
use crate::text::write_bytes;

/// A list for each row. Which rows are null is the caller's to know.
#[derive(Clone)]
pub(crate) struct Lists {
    pub(crate) items: ArrayRef,
    offsets: OffsetBuffer<i32>,
    spread: Spread,
    pub(crate) rows: usize,
}

impl Lists {
    /// Text gives its UTF-16 units, binary data its bytes, and a struct the list that is its last field.
    pub(crate) fn new(datum: &Datum, rows: usize) -> Result<Self> {
        fn unpack<'a, T: Input<'a>, O: Output>(array: &'a dyn Array, add: impl Fn(T, &mut Vec<O>)) -> Result<Lists> {
            let values = Reader::<T>::of(array);
            Lists::build(array.len(), |row, items| {
                add(values.at(row), items);
                Ok(())
            })
        }
        let array = &datum.array;
        let Self { offsets, items, .. } = match array.data_type() {
            DataType::Utf8View => unpack(array, |text: &str, units| match text.is_ascii() {
                true => units.extend(text.bytes().map(u16::from)),
                false => units.extend(text.encode_utf16()),
            })?,
            DataType::BinaryView => unpack(array, |value: &[u8], bytes| bytes.extend_from_slice(value))?,
            DataType::Struct(fields) => {
                return Self::new(&datum.with(array.as_struct().column(fields.len() - 1).clone()), rows);
            }
            _ => Self::dense(array.as_list::<i32>().offsets().clone(), array.as_list::<i32>().values().clone()),
        };
        Ok(Self { items, offsets, spread: datum.spread.clone(), rows })
    }

    pub(crate) fn dense(offsets: OffsetBuffer<i32>, items: ArrayRef) -> Self {
        Self { rows: offsets.len() - 1, items, offsets, spread: Spread::Each }
    }

    /// A list of one item for each row.
    pub(crate) fn single(items: ArrayRef) -> Self {
        Self::dense(OffsetBuffer::from_repeated_length(1, items.len()), items)
    }

    /// Lists of the values that `add` appends for each row.
    #[inline(always)]
    pub(crate) fn build<O: Output>(rows: usize, mut add: impl FnMut(usize, &mut Vec<O>) -> Result<()>) -> Result<Self> {
        let (mut offsets, mut items) = (Offsets::new(rows), Vec::with_capacity(rows));
        for row in 0..rows {
            add(row, &mut items)?;
            offsets.end_row(items.len())?;
        }
        Ok(offsets.finish(O::array(items, None)))
    }

    /// Where a row's items are.
    #[inline]
    pub(crate) fn range(&self, row: usize) -> Range<usize> {
        let index = self.spread.index(row);
        self.offsets[index] as usize..self.offsets[index + 1] as usize
    }

    /// Whether several rows may have the same list.
    pub(crate) fn is_shared(&self) -> bool {
        !matches!(self.spread, Spread::Each)
    }

    pub(crate) fn is_scalar(&self) -> bool {
        matches!(self.spread, Spread::One)
    }

    /// The same lists over other items, as many as before.
    pub(crate) fn with(&self, items: ArrayRef) -> Self {
        Self { items, ..self.clone() }
    }

    /// The same lists, with each item in just one of them and in their order.
    pub(crate) fn compact(self) -> Result<Self> {
        let (first, last) = (self.offsets[0], self.offsets[self.offsets.len() - 1]);
        match self.spread {
            Spread::Each if first == 0 && last as usize == self.items.len() => Ok(self),
            Spread::Each => {
                let offsets = OffsetBuffer::new(self.offsets.iter().map(|offset| offset - first).collect());
                Ok(Self::dense(offsets, self.items.slice(first as usize, (last - first) as usize)))
            }
            _ => {
                check_items((0..self.rows).map(|row| self.range(row).len()).sum())?;
                self.narrow(|_, range| Ok(range))
            }
        }
    }

    /// Compact lists of the items that `choose` numbers for each row.
    #[inline(always)]
    pub(crate) fn pick(
        &self,
        mut choose: impl FnMut(usize, Range<usize>, &mut Vec<u32>) -> Result<()>,
    ) -> Result<Self> {
        let picks = Self::build(self.rows, |row, picks| choose(row, self.range(row), picks))?;
        let numbers = picks.items.as_primitive::<arrow_array::types::UInt32Type>().values();
        Ok(picks.with(take(&self.items, numbers)?))
    }

    /// Compact lists of a part of each.
    pub(crate) fn narrow(&self, mut part: impl FnMut(usize, Range<usize>) -> Result<Range<usize>>) -> Result<Self> {
        self.pick(|row, range, picks| {
            picks.extend(part(row, range)?.map(|item| item as u32));
            Ok(())
        })
    }

    /// Drops the items of compact lists whose bit is not set.
    pub(crate) fn filter(self, keep: &BooleanBuffer) -> Result<Self> {
        if keep.count_set_bits() == keep.len() {
            return Ok(self);
        }
        Ok(Self::dense(self.offsets_of(keep), take(&self.items, &picks_of(keep))?))
    }

    /// The offsets that compact lists would have with only those items.
    pub(crate) fn offsets_of(&self, keep: &BooleanBuffer) -> OffsetBuffer<i32> {
        let mut kept = 0;
        let mut before = Vec::with_capacity(keep.len() + 1);
        before.push(0);
        before.extend(keep.iter().map(|bit| {
            kept += i32::from(bit);
            kept
        }));
        OffsetBuffer::new(self.offsets.iter().map(|&offset| before[offset as usize]).collect())
    }

    /// For each item of compact lists, `label` of its row and its position there.
    pub(crate) fn label<T: Copy + Default>(&self, label: impl Fn(usize, usize) -> T) -> Vec<T> {
        let mut labels = Vec::with_capacity(self.items.len());
        for row in 0..self.rows {
            labels.extend((0..self.range(row).len()).map(|position| label(row, position)));
        }
        labels
    }

    /// The row of each item of compact lists.
    pub(crate) fn owners(&self) -> Picks {
        self.label(|row, _| row as u32).into()
    }

    /// Joins the lists that are the items of compact lists.
    pub(crate) fn flatten(&self, inner: Lists) -> Result<Self> {
        let inner = inner.compact()?;
        let offsets = self.offsets.iter().map(|&offset| inner.offsets[offset as usize]).collect();
        Ok(Self::dense(OffsetBuffer::new(offsets), inner.items))
    }

    /// The offsets and items of compact lists.
    pub(crate) fn into_parts(self) -> (OffsetBuffer<i32>, ArrayRef) {
        (self.offsets, self.items)
    }

    pub(crate) fn into_array(self) -> Result<ArrayRef> {
        let (offsets, items) = self.compact()?.into_parts();
        Ok(list_array(offsets, items, None))
    }

    /// Lists of bytes as binary data.
    pub(crate) fn into_bytes(self) -> Result<ArrayRef> {
        let bytes = u8::slice(&self.items);
        write_bytes(self.rows, |row, out| out.push(&bytes[self.range(row)]))
    }
}

/// The offsets of lists that are being made.
pub(crate) struct Offsets(Vec<i32>);

impl Offsets {
    pub(crate) fn new(rows: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self(offsets)
    }

    /// Ends a list, given the items so far in all of them.
    #[inline]
    pub(crate) fn end_row(&mut self, items: usize) -> Result<()> {
        check_items(items)?;
        self.0.push(items as i32);
        Ok(())
    }

    pub(crate) fn finish(self, items: ArrayRef) -> Lists {
        Lists::dense(OffsetBuffer::new(self.0.into()), items)
    }
}
