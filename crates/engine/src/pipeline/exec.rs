//! A pipeline as the root of a DataFusion plan. Each partition is a task, and its rows are that task's receipts.

use std::fmt;
use std::sync::{Arc, LazyLock, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::{LargeBinaryArray, RecordBatch, StringArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_execution::{SendableRecordBatchStream, TaskContext, async_try_stream};
use datafusion_physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties};
use futures::{StreamExt, TryStreamExt};

use super::{Pipeline, PipelinePlan, Receipt};
use crate::failure::{Failure, Result};
use crate::runtime::{Runtime, lock};

static RECEIPTS: LazyLock<SchemaRef> = LazyLock::new(|| {
    Arc::new(Schema::new(vec![
        Field::new("receipt", DataType::Utf8, false),
        Field::new("tail", DataType::LargeBinary, false),
    ]))
});

pub(crate) struct PipelineExec {
    input: Arc<dyn ExecutionPlan>,
    plan: Arc<PipelinePlan>,
    runtime: Arc<Runtime>,
    /// Pipelines whose tasks have ended, kept for their compiled expressions and their buffers.
    idle: Arc<Mutex<Vec<Pipeline>>>,
    properties: Arc<PlanProperties>,
}

impl PipelineExec {
    pub(crate) fn new(input: Arc<dyn ExecutionPlan>, plan: Arc<PipelinePlan>, runtime: Arc<Runtime>) -> Self {
        let properties = PlanProperties::new(
            EquivalenceProperties::new(RECEIPTS.clone()),
            Partitioning::UnknownPartitioning(input.output_partitioning().partition_count()),
            EmissionType::Final,
            Boundedness::Bounded,
        );
        Self { input, plan, runtime, idle: Arc::default(), properties: Arc::new(properties) }
    }
}

impl ExecutionPlan for PipelineExec {
    fn name(&self) -> &str {
        "PipelineExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> datafusion_common::Result<TreeNodeRecursion>,
    ) -> datafusion_common::Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> datafusion_common::Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self::new(children.remove(0), self.plan.clone(), self.runtime.clone())))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> datafusion_common::Result<SendableRecordBatchStream> {
        let mut input = self.input.execute(partition, context)?;
        let (plan, runtime, idle) = (self.plan.clone(), self.runtime.clone(), self.idle.clone());
        let receipts = async_try_stream(move |mut out| async move {
            let reused = lock(&idle).pop();
            let mut pipeline = reused.map_or_else(|| Pipeline::new(&plan, &runtime), Ok)?;
            while !pipeline.has_enough() {
                let Some(batch) = input.next().await else { break };
                pipeline.push(batch?.into())?;
            }
            drop(input);
            let receipts = pipeline.finish()?;
            lock(&idle).push(pipeline);
            for receipt in receipts {
                out.emit(row_of(receipt)?).await;
            }
            Ok::<_, Failure>(())
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(RECEIPTS.clone(), receipts.err_into())))
    }
}

fn row_of(receipt: Receipt) -> Result<RecordBatch> {
    let text = StringArray::from(vec![serde_json::to_string(&receipt).expect("a receipt is plain data")]);
    let tail = if let Receipt::Written(written) = receipt { written.tail } else { bytes::Bytes::new() };
    let tail = LargeBinaryArray::new(OffsetBuffer::from_lengths([tail.len()]), tail.into(), None);
    Ok(RecordBatch::try_new(RECEIPTS.clone(), vec![Arc::new(text), Arc::new(tail)])?)
}

/// The receipt in one row of a pipeline's result, and the bytes that came with it.
pub(crate) fn receipt_of(batch: &RecordBatch, row: usize) -> (Receipt, &[u8]) {
    let receipt =
        serde_json::from_str(batch.column(0).as_string::<i32>().value(row)).expect("a pipeline wrote the row");
    (receipt, batch.column(1).as_binary::<i64>().value(row))
}

impl fmt::Debug for PipelineExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.plan.fmt(f)
    }
}

impl DisplayAs for PipelineExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PipelineExec: steps={}", self.plan.steps.len())
    }
}
