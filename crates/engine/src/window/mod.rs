//! Window functions over the partitions in one range of buckets.
//!
//! The rows are sorted, and each function then yields its column a batch at a time, with random access to the sorted
//! rows. Those may lie on disk, so no partition has to fit in memory.

mod frames;
mod functions;
mod rows;

use std::ops::Range;
use std::sync::Arc;

use datafusion_execution::async_try_stream;
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use towada_ir::{Column, SortKey, Type, Window, WindowCall};

use crate::batch::BATCH_ROWS;
use crate::keys::Keys;
use crate::runtime::Runtime;
use crate::sort::{Gathered, Order, gather, permutation};
use crate::source::Batches;
use crate::spool::Slice;
use rows::RowsBuilder;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WindowPlan {
    partition: Keys,
    /// The keys on which peers agree.
    peers: Keys,
    /// By partition, then by the window's order.
    order: Order,
    /// Each call, with the type of its first argument.
    calls: Vec<(WindowCall, Option<Type>)>,
}

impl WindowPlan {
    pub(crate) fn new(window: &Window, input: &[Column]) -> Self {
        let partition =
            window.partition.iter().map(|&column| SortKey { column, descending: false, nulls_first: false });
        let typed = |call: &WindowCall| (call.clone(), call.args.first().map(|&arg| input[arg].ty.clone()));
        Self {
            partition: Keys::new(window.partition.iter().copied(), input),
            peers: Keys::new(window.order.iter().map(|key| key.column), input),
            order: Order::new(&partition.chain(window.order.iter().copied()).collect::<Vec<_>>(), input),
            calls: window.calls.iter().map(typed).collect(),
        }
    }
}

/// The rows of one batch that lie in one partition. Rows are numbered over all partitions.
struct Segment {
    partition: Range<usize>,
    rows: Range<usize>,
}

pub(crate) fn evaluate(plan: WindowPlan, slice: Slice, runtime: Arc<Runtime>) -> Batches {
    let batches = async_try_stream(move |mut out| async move {
        let mut builder = RowsBuilder::new(&plan);
        match gather(runtime.store.read(&slice), &plan.order, &runtime)? {
            Gathered::Nothing => return Ok(()),
            Gathered::Whole(batch) => {
                let order = permutation(&plan.order.columns(&batch), batch.rows);
                builder.push(batch.take(&order.into())?, None)?;
            }
            Gathered::Sorted(mut batches) => {
                while let Some(batch) = batches.next().await {
                    runtime.check_running()?;
                    builder.push(batch?, Some(&runtime.store))?;
                }
            }
        }
        let mut rows = builder.finish();
        let mut functions: Vec<_> =
            plan.calls.iter().map(|(call, arg)| functions::function(call, arg.as_ref())).collect();
        let (mut start, mut partition) = (0, 0..0);
        while start < rows.len() {
            let mut batch = rows.batch(start, BATCH_ROWS)?;
            let (end, mut segments) = (start + batch.rows, Vec::new());
            while start < end {
                if start == partition.end {
                    partition = start..rows.partition_end(start);
                }
                segments.push(Segment { partition: partition.clone(), rows: start..end.min(partition.end) });
                start = end.min(partition.end);
            }
            for (function, (call, _)) in functions.iter_mut().zip(&plan.calls) {
                let column = function(&mut rows, &batch, &segments).map_err(|failure| failure.at(call.span))?;
                batch.columns.push(column);
            }
            out.emit(batch).await;
        }
        Ok(())
    });
    batches.boxed()
}
