//! Rows that do not fit in memory, and that no range can divide further, go through DataFusion's spilling sort.

use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, UInt32Array, UInt64Array};
use arrow_schema::{SchemaRef, SortOptions};
use datafusion_execution::config::SessionConfig;
use datafusion_execution::disk_manager::DiskManagerBuilder;
use datafusion_execution::memory_pool::GreedyMemoryPool;
use datafusion_execution::runtime_env::RuntimeEnvBuilder;
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::expressions::Column;
use datafusion_physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::sorts::sort::SortExec;
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::StreamExt;

use super::Order;
use crate::batch::{BATCH_ROWS, Batch};
use crate::failure::Result;
use crate::runtime::{Runtime, lock};
use crate::source::Batches;

/// `example` is an empty batch of the input, whose rows take about `row_bytes` each.
pub(super) fn sort(
    example: &Batch,
    row_bytes: usize,
    input: impl Iterator<Item = Result<Batch>> + Send + 'static,
    order: &Order,
    runtime: &Runtime,
) -> Result<Batches> {
    let width = example.columns.len();
    let batch_rows = (runtime.task_memory / 128 / row_bytes).clamp(1, BATCH_ROWS);
    let mut keyed = Keyed { order: order.clone(), rows_before: 0 };
    let schema = keyed.add_keys(example)?.schema();
    let key = |(column, options): (usize, SortOptions)| {
        PhysicalSortExpr::new(Arc::new(Column::new(schema.field(column).name(), column)), options)
    };
    let keys = (width..).zip(order.options().chain([SortOptions::default()])).map(key);
    let ordering = LexOrdering::new(keys).expect("the row number is a key");

    let slices = input.flat_map(move |batch| match batch {
        Ok(batch) => {
            let slice = |start: usize| Ok(batch.slice(start..batch.rows.min(start + batch_rows)));
            (0..batch.rows).step_by(batch_rows).map(slice).collect()
        }
        Err(failure) => vec![Err(failure)],
    });
    let batch_schema = schema.clone();
    let batches = slices.map(move |batch| Ok(keyed.add_keys(&batch?)?.into_record_batch(&batch_schema)?));
    let stream = Box::pin(RecordBatchStreamAdapter::new(schema.clone(), futures::stream::iter(batches)));
    let once = Arc::new(Once { schema: schema.clone(), stream: Mutex::new(Some(stream)) });
    let source = StreamingTableExec::try_new(schema, vec![once], None, [], false, None)?;

    let sorted = SortExec::new(ordering, Arc::new(source)).execute(0, context(batch_rows, runtime)?)?;
    let without_keys = sorted.map(move |batch| {
        let mut batch = Batch::from(batch?);
        batch.columns.truncate(width);
        Ok(batch)
    });
    Ok(without_keys.boxed())
}

fn context(batch_rows: usize, runtime: &Runtime) -> Result<Arc<TaskContext>> {
    let config = SessionConfig::new()
        .with_batch_size(batch_rows)
        .with_sort_spill_reservation_bytes(runtime.task_memory / 4)
        .with_sort_in_place_threshold_bytes(runtime.task_memory / 32);
    let environment = RuntimeEnvBuilder::new()
        .with_memory_pool(Arc::new(GreedyMemoryPool::new(runtime.task_memory)))
        .with_disk_manager_builder(DiskManagerBuilder::default().with_temp_file_factory(runtime.store.sort_files()))
        .build_arc()?;
    Ok(Arc::new(TaskContext::default().with_session_config(config).with_runtime(environment)))
}

struct Keyed {
    order: Order,
    rows_before: u64,
}

impl Keyed {
    /// Appends the keys, and a row number that makes the sort stable. The rows are copied, because DataFusion charges
    /// a slice for the whole of its buffers.
    fn add_keys(&mut self, batch: &Batch) -> Result<Batch> {
        let mut batch = batch.take(&UInt32Array::from_iter_values(0..batch.rows as u32))?.compact();
        let numbers = UInt64Array::from_iter_values(self.rows_before..self.rows_before + batch.rows as u64);
        self.rows_before += batch.rows as u64;
        let keys = self.order.keys.arrays(&batch);
        batch.columns.extend(keys.into_iter().chain([Arc::new(numbers) as ArrayRef]));
        Ok(batch)
    }
}

/// A stream as the one partition of a plan.
struct Once {
    schema: SchemaRef,
    stream: Mutex<Option<SendableRecordBatchStream>>,
}

impl std::fmt::Debug for Once {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Once")
    }
}

impl PartitionStream for Once {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        lock(&self.stream).take().expect("the sort reads its input once")
    }
}
