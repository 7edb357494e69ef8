//! The sorted rows under a window, by row number, with a bit for each row that starts a partition or a set of peers.

use std::collections::VecDeque;
use std::ops::Range;

use arrow_array::{ArrayRef, UInt32Array, new_null_array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};

use super::WindowPlan;
use crate::batch::{Batch, concat, take_or_null};
use crate::failure::Result;
use crate::keys::Keys;
use crate::spool::{Block, Store};

pub(super) struct Rows {
    /// The first row of each batch, and the end of the last.
    starts: Vec<usize>,
    /// The batches that the store keeps: all of them, or none when there is one batch.
    blocks: Vec<Block>,
    /// The batches last used, by number.
    loaded: VecDeque<(usize, Batch)>,
    partition_starts: BooleanBuffer,
    peer_starts: BooleanBuffer,
    /// The rows where the first order key is not null.
    ordered_values: BooleanBuffer,
}

impl Rows {
    pub(super) fn len(&self) -> usize {
        self.partition_starts.len()
    }

    pub(super) fn partition_end(&self, row: usize) -> usize {
        next_set(&self.partition_starts, row)
    }

    pub(super) fn peers_end(&self, row: usize) -> usize {
        next_set(&self.peer_starts, row)
    }

    #[inline]
    pub(super) fn starts_peers(&self, row: usize) -> bool {
        self.peer_starts.value(row)
    }

    /// The rows of a partition where the first order key is not null. Its nulls lie at one end.
    pub(super) fn ordered_values(&self, partition: &Range<usize>) -> Range<usize> {
        let count = self.ordered_values.inner().count_set_bits_offset(partition.start, partition.len());
        let start = if self.ordered_values.value(partition.start) { partition.start } else { partition.end - count };
        start..start + count
    }

    /// The batch that holds a row, and the number of its first row.
    fn load(&mut self, row: usize) -> Result<(&Batch, usize)> {
        const MOST_LOADED: usize = 8;
        let index = self.starts.partition_point(|&start| start <= row) - 1;
        let position = match self.loaded.iter().position(|loaded| loaded.0 == index) {
            Some(position) => position,
            None => {
                self.loaded.truncate(MOST_LOADED - 1);
                self.loaded.push_front((index, self.blocks[index].load()?));
                0
            }
        };
        Ok((&self.loaded[position].1, self.starts[index]))
    }

    /// Rows from `start` on: at least one, and at most `most`.
    pub(super) fn batch(&mut self, start: usize, most: usize) -> Result<Batch> {
        let (batch, first) = self.load(start)?;
        Ok(batch.slice(start - first..batch.rows.min(start - first + most)))
    }

    /// A column's values at the given rows, which ascend.
    pub(super) fn gather(&mut self, column: usize, like: &ArrayRef, mut rows: &[Option<usize>]) -> Result<ArrayRef> {
        let mut parts = Vec::new();
        while let Some(row) = rows.iter().find_map(|&row| row) {
            let (batch, first) = self.load(row)?;
            let within = rows.iter().take_while(|row| row.is_none_or(|row| row < first + batch.rows));
            let within: UInt32Array = within.map(|row| row.map(|row| (row - first) as u32)).collect();
            parts.push(take_or_null(&batch.columns[column], &within)?);
            rows = &rows[within.len()..];
        }
        if parts.is_empty() {
            return Ok(new_null_array(like.data_type(), rows.len()));
        }
        if parts.len() == 1 { Ok(parts.remove(0)) } else { concat(&parts) }
    }
}

/// The first set bit after `row`, or the length.
fn next_set(bits: &BooleanBuffer, row: usize) -> usize {
    (row + 1..bits.len()).find(|&row| bits.value(row)).unwrap_or(bits.len())
}

pub(super) struct RowsBuilder<'a> {
    plan: &'a WindowPlan,
    starts: Vec<usize>,
    blocks: Vec<Block>,
    last: Option<Batch>,
    partition_starts: BooleanBufferBuilder,
    peer_starts: BooleanBufferBuilder,
    ordered_values: BooleanBufferBuilder,
}

impl<'a> RowsBuilder<'a> {
    pub(super) fn new(plan: &'a WindowPlan) -> Self {
        let [partition_starts, peer_starts, ordered_values] = [0; 3].map(BooleanBufferBuilder::new);
        Self { plan, starts: vec![0], blocks: Vec::new(), last: None, partition_starts, peer_starts, ordered_values }
    }

    /// Adds the next rows. Unless they are the only ones, there must be a store to keep them.
    pub(super) fn push(&mut self, batch: Batch, store: Option<&Store>) -> Result<()> {
        let previous = self.last.as_ref().map(|last| last.slice(last.rows - 1..last.rows));
        let partition_starts = changes(&self.plan.partition, previous.as_ref(), &batch)?;
        self.peer_starts.append_buffer(&(&changes(&self.plan.peers, previous.as_ref(), &batch)? | &partition_starts));
        self.partition_starts.append_buffer(&partition_starts);
        match self.plan.peers.columns.first().and_then(|&column| batch.columns[column].nulls()) {
            Some(nulls) => self.ordered_values.append_buffer(nulls.inner()),
            None => self.ordered_values.append_n(batch.rows, true),
        }
        self.starts.push(self.partition_starts.len());
        self.blocks.extend(store.map(|store| store.keep(&batch)).transpose()?);
        self.last = Some(batch);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Rows {
        Rows {
            loaded: self.last.map(|last| (self.starts.len() - 2, last)).into_iter().collect(),
            starts: self.starts,
            blocks: self.blocks,
            partition_starts: self.partition_starts.finish(),
            peer_starts: self.peer_starts.finish(),
            ordered_values: self.ordered_values.finish(),
        }
    }
}

/// For each row, whether its keys differ from those of the row before, or there is none.
fn changes(keys: &Keys, previous: Option<&Batch>, batch: &Batch) -> Result<BooleanBuffer> {
    let differing = |a: &Batch, b: &Batch| -> Result<BooleanBuffer> {
        let mut pairs = keys.arrays(a).into_iter().zip(keys.arrays(b));
        pairs.try_fold(BooleanBuffer::new_unset(a.rows), |any, (a, b)| {
            Ok(&any | arrow_ord::cmp::distinct(&a, &b)?.values())
        })
    };
    let mut changes = BooleanBufferBuilder::new(batch.rows);
    changes.append(
        previous.map_or(Ok(true), |previous| differing(previous, &batch.slice(0..1)).map(|bits| bits.value(0)))?,
    );
    changes.append_buffer(&differing(&batch.slice(0..batch.rows - 1), &batch.slice(1..batch.rows))?);
    Ok(changes.finish())
}
