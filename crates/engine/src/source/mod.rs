//! Where a stage's rows come from. A source is a list of *pieces*, each of which can be read alone, anywhere.
//!
//! To DataFusion every piece is a file of a `FileScanConfig`, because Ballista divides only those among its tasks.

mod listing;
mod scan;

use std::sync::Arc;

use arrow_schema::SchemaRef;
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_datasource::file::FileSource;
use datafusion_datasource::file_groups::FileGroup;
use datafusion_datasource::file_scan_config::{FileScanConfig, FileScanConfigBuilder};
use datafusion_datasource::file_stream::{FileOpenFuture, FileOpener};
use datafusion_datasource::source::DataSourceExec;
use datafusion_datasource::{PartitionedFile, TableSchema};
use datafusion_execution::object_store::ObjectStoreUrl;
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::metrics::ExecutionPlanMetricsSet;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use object_store::ObjectStore;
use serde::{Deserialize, Serialize};
use towada_ir::{Type, Value};

pub(crate) use listing::ScanFiles;
pub(crate) use scan::FileRanges;

use crate::aggregate::{self, AggregatePlan};
use crate::batch::Batch;
use crate::failure::Result;
use crate::join::{JoinPlan, join_slices};
use crate::runtime::Runtime;
use crate::sort::{Order, sorted};
use crate::spool::Slice;
use crate::window::{self, WindowPlan};

pub(crate) type Batches = BoxStream<'static, Result<Batch>>;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Source {
    Scan(Box<FileRanges>),
    /// One piece: each column's type and values, and the number of rows.
    Values(Vec<(Type, Vec<Value>)>, usize),
    Spooled(Reading, Vec<Slice>),
    Join(JoinPlan, Vec<[Slice; 2]>),
}

/// What is made of each slice of a spool.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reading {
    /// The slices are whole parts.
    Plain,
    Sort(Order),
    Merge(AggregatePlan),
    Window(WindowPlan),
}

impl Source {
    fn open(&self, piece: usize, runtime: &Arc<Runtime>) -> Result<Batches> {
        Ok(match self {
            Source::Scan(ranges) => ranges.open(piece, runtime)?,
            Source::Values(columns, rows) => {
                let columns = columns.iter().map(|(ty, values)| towada_kernels::array_of(values, ty)).collect();
                futures::stream::iter([Ok(Batch { columns, rows: *rows })]).boxed()
            }
            Source::Spooled(reading, slices) => {
                let slice = &slices[piece];
                match reading {
                    Reading::Plain => futures::stream::iter(runtime.store.drain(slice)).boxed(),
                    Reading::Sort(order) => sorted(runtime.store.read(slice), order, runtime)?,
                    Reading::Merge(plan) => aggregate::merge(plan.clone(), slice.clone(), runtime.clone()),
                    Reading::Window(plan) => window::evaluate(plan.clone(), slice.clone(), runtime.clone()),
                }
            }
            Source::Join(plan, slices) => join_slices(plan.clone(), slices[piece].clone(), runtime.clone()),
        })
    }

    /// About how many rows each piece reads. A scan does not know, and is divided by bytes.
    pub(crate) fn piece_rows(&self) -> Vec<usize> {
        match self {
            Source::Scan(_) => Vec::new(),
            Source::Values(_, rows) => vec![*rows],
            Source::Spooled(_, slices) => slices.iter().map(|slice| slice.rows).collect(),
            Source::Join(_, slices) => slices.iter().map(|[left, right]| left.rows + right.rows).collect(),
        }
    }

    /// A plan with a partition for each count, which reads that many of the pieces, in order.
    pub(crate) fn into_plan(
        self,
        counts: &[usize],
        schema: SchemaRef,
        runtime: &Arc<Runtime>,
    ) -> Arc<dyn ExecutionPlan> {
        let mut pieces = (0usize..).map(|piece| PartitionedFile::new(piece.to_string(), 0));
        let groups = counts.iter().map(|&count| FileGroup::new(pieces.by_ref().take(count).collect())).collect();
        let pieces = Pieces {
            source: Arc::new(self),
            schema: schema.into(),
            runtime: runtime.clone(),
            metrics: ExecutionPlanMetricsSet::new(),
        };
        // Keeping the order also keeps one partition from taking another's pieces, so results do not depend on timing.
        let config = FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), Arc::new(pieces));
        DataSourceExec::from_data_source(config.with_file_groups(groups).with_preserve_order(true).build())
    }
}

#[derive(Clone)]
struct Pieces {
    source: Arc<Source>,
    schema: TableSchema,
    runtime: Arc<Runtime>,
    metrics: ExecutionPlanMetricsSet,
}

impl FileSource for Pieces {
    fn create_file_opener(
        &self,
        _: Arc<dyn ObjectStore>,
        _: &FileScanConfig,
        _: usize,
    ) -> datafusion_common::Result<Arc<dyn FileOpener>> {
        Ok(Arc::new(self.clone()))
    }

    fn table_schema(&self) -> &TableSchema {
        &self.schema
    }

    fn with_batch_size(&self, _: usize) -> Arc<dyn FileSource> {
        Arc::new(self.clone())
    }

    fn metrics(&self) -> &ExecutionPlanMetricsSet {
        &self.metrics
    }

    fn file_type(&self) -> &str {
        "towada"
    }

    fn supports_repartitioning(&self) -> bool {
        false
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> datafusion_common::Result<TreeNodeRecursion>,
    ) -> datafusion_common::Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}

impl FileOpener for Pieces {
    fn open(&self, file: PartitionedFile) -> datafusion_common::Result<FileOpenFuture> {
        let piece = file.path().as_ref().parse().expect("a piece's name is its number");
        let schema = self.schema.file_schema().clone();
        let batches = self.source.open(piece, &self.runtime)?.map(move |batch| Ok(batch?.into_record_batch(&schema)?));
        Ok(futures::future::ok(batches.boxed()).boxed())
    }
}
