//! Sorting. Every sort is stable, so ties keep the order of the input files.

mod external;
mod permutation;
mod splitters;
mod top;
mod words;

use arrow_array::{ArrayRef, UInt32Array};
use arrow_schema::SortOptions;
use datafusion_execution::async_try_stream;
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use towada_ir::{Column, SortKey};

pub(crate) use permutation::permutation;
pub(crate) use splitters::{RowCodec, Sample, choose_splitters};
pub(crate) use top::{TopRows, TopRowsPlan};
pub(crate) use words::{from_order_word, order_words};

use crate::batch::{BATCH_ROWS, Batch};
use crate::failure::Result;
use crate::keys::Keys;
use crate::runtime::Runtime;
use crate::source::Batches;

/// Sort keys with their types.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Order {
    keys: Keys,
    directions: Vec<SortKey>,
}

impl Order {
    pub(crate) fn new(keys: &[SortKey], of: &[Column]) -> Self {
        Self { keys: Keys::new(keys.iter().map(|key| key.column), of), directions: keys.to_vec() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.directions.is_empty()
    }

    fn options(&self) -> impl Iterator<Item = SortOptions> {
        self.directions.iter().map(|key| SortOptions::new(key.descending, key.nulls_first))
    }

    pub(crate) fn columns(&self, batch: &Batch) -> Vec<(ArrayRef, SortOptions)> {
        self.keys.arrays(batch).into_iter().zip(self.options()).collect()
    }
}

/// A sort's input, once it is known whether it fits in memory.
pub(crate) enum Gathered {
    Nothing,
    /// All the rows, not yet sorted.
    Whole(Batch),
    /// The rows in order, from a sort that spills.
    Sorted(Batches),
}

/// Sorting in memory holds the rows twice over, and an index.
fn fits(bytes: usize, rows: usize, runtime: &Runtime) -> bool {
    2 * bytes + 32 * rows <= runtime.task_memory && rows < i32::MAX as usize
}

pub(crate) fn gather(
    mut input: impl Iterator<Item = Result<Batch>> + Send + 'static,
    order: &Order,
    runtime: &Runtime,
) -> Result<Gathered> {
    let (mut held, mut bytes, mut rows) = (Vec::new(), 0, 0);
    for batch in input.by_ref() {
        let batch = batch?;
        (bytes, rows) = (bytes + batch.size(), rows + batch.rows);
        held.push(batch);
        if !fits(bytes, rows, runtime) {
            let first = held[0].slice(0..0);
            let all = held.into_iter().map(Ok).chain(input);
            return external::sort(&first, bytes.div_ceil(rows), all, order, runtime).map(Gathered::Sorted);
        }
    }
    Ok(if held.is_empty() { Gathered::Nothing } else { Gathered::Whole(Batch::concat(held)?) })
}

pub(crate) fn sorted(
    input: impl Iterator<Item = Result<Batch>> + Send + 'static,
    order: &Order,
    runtime: &Runtime,
) -> Result<Batches> {
    let batch = match gather(input, order, runtime)? {
        Gathered::Nothing => return Ok(futures::stream::empty().boxed()),
        Gathered::Sorted(batches) => return Ok(batches),
        Gathered::Whole(batch) => batch,
    };
    let rows = UInt32Array::from(permutation(&order.columns(&batch), batch.rows));
    let batches = async_try_stream(move |mut out| async move {
        for start in (0..batch.rows).step_by(BATCH_ROWS) {
            out.emit(batch.take(&rows.slice(start, BATCH_ROWS.min(batch.rows - start)))?).await;
        }
        Ok(())
    });
    Ok(batches.boxed())
}
