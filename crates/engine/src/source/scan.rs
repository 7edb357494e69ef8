//! Scans: dividing files among tasks, and reading one range of one file.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use datafusion_execution::async_try_stream;
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use towada_formats::{ReadError, ReadPlan};
use towada_ir::{Diagnostic, NodeId, Scan, ScanColumn, ScanSource, Settings, Value};

use super::Batches;
use super::listing::{ScanFile, ScanFiles};
use crate::batch::Batch;
use crate::failure::{Failure, Result};
use crate::runtime::{Runtime, count, lock};

impl ScanFiles {
    /// Divides the files into runs of about `task_bytes` of work, and gives the number of ranges in each run.
    pub(crate) fn divide(
        self,
        node: NodeId,
        scan: &Scan,
        split_files: bool,
        task_bytes: impl Fn(u64, bool) -> u64,
        settings: &Settings,
    ) -> Result<(FileRanges, Vec<usize>)> {
        /// What opening a file costs, and what a byte that cannot be split (it is usually compressed) does.
        const OPENING_BYTES: u64 = 16 << 10;
        const WHOLE_FILE_FACTOR: u64 = 4;
        /// A smaller task would spend its time waiting for a store's first answer.
        const REMOTE_BYTES: u64 = 16 << 20;

        let files = self.files;
        let mut result = FileRanges { node, scan: scan.clone(), files, ranges: Vec::new(), plan: OnceLock::new() };
        let plan = result.plan(settings)?;
        let splits: Vec<bool> = result.files.iter().map(|file| split_files && plan.splittable(&file.input())).collect();
        let cost = |index: usize| result.files[index].status.length * if splits[index] { 1 } else { WHOLE_FILE_FACTOR };
        let total = (0..splits.len()).map(|index| OPENING_BYTES + cost(index)).sum();
        let is_remote = result.files.iter().any(|file| file.location.as_local().is_none());
        let task_bytes =
            task_bytes(total, splits.iter().all(|&splits| splits)).max(if is_remote { REMOTE_BYTES } else { 1 });

        let (mut ranges, mut counts, mut room) = (Vec::new(), Vec::new(), 0);
        for (index, file) in result.files.iter().enumerate() {
            let (mut start, mut opening) = (0, OPENING_BYTES);
            while start < file.status.length || opening > 0 {
                if room == 0 {
                    counts.push(0);
                    room = task_bytes;
                }
                room = room.saturating_sub(std::mem::take(&mut opening)).max(1);
                let end = if splits[index] && file.status.length - start > room + room / 64 {
                    start + room
                } else {
                    file.status.length
                };
                room = room.saturating_sub(if splits[index] { end - start } else { cost(index) });
                ranges.push((index, start..end));
                *counts.last_mut().expect("a run is open") += 1;
                start = end;
            }
        }
        result.ranges = ranges;
        Ok((result, counts))
    }
}

/// The pieces of a scan.
#[derive(Serialize, Deserialize)]
pub(crate) struct FileRanges {
    node: NodeId,
    scan: Scan,
    files: Vec<ScanFile>,
    ranges: Vec<(usize, Range<u64>)>,
    #[serde(skip)]
    plan: OnceLock<Result<Arc<ReadPlan>, Diagnostic>>,
}

impl FileRanges {
    fn wanted_fields(&self) -> Vec<usize> {
        let fields = self.scan.columns.iter().filter_map(|column| match column {
            ScanColumn::Field(field) => Some(*field),
            ScanColumn::Virtual(_) => None,
        });
        fields.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    fn plan(&self, settings: &Settings) -> Result<Arc<ReadPlan>> {
        let is_one_file =
            matches!(&self.scan.source, ScanSource::Paths(paths) if paths.len() == 1 && paths[0].plain().is_some());
        let build = || {
            let plan = ReadPlan::new(&self.scan.format, &self.scan.fields, &self.wanted_fields(), settings)?;
            Ok(Arc::new(plan.with_predicate(self.scan.predicate.as_ref()).with_one_file(is_one_file)))
        };
        Ok(self.plan.get_or_init(build).clone()?)
    }

    /// The fields that no file which has been opened had.
    pub(crate) fn never_found(&self) -> impl Fn() -> Vec<Arc<str>> + use<> {
        let plan = self.plan.get().and_then(|plan| plan.clone().ok());
        move || plan.as_ref().map_or_else(Vec::new, |plan| plan.fields_never_found())
    }

    pub(super) fn open(&self, piece: usize, runtime: &Arc<Runtime>) -> Result<Batches> {
        let (file, range) = self.ranges[piece].clone();
        let file = &self.files[file];
        let (node, runtime, wanted) = (self.node, runtime.clone(), self.wanted_fields());
        let failure = move |error| match error {
            ReadError::Fault(diagnostic) => Failure::Fault(diagnostic),
            ReadError::BadSplit => Failure::BadSplit(node),
        };
        runtime.check_running()?;
        let mut reader = self.plan(&runtime.settings)?.open(&file.input(), range).map_err(failure)?;
        let origin = |column: &ScanColumn| match *column {
            ScanColumn::Field(field) => Origin::Read(wanted.partition_point(|&wanted| wanted < field)),
            ScanColumn::Virtual(index) => {
                Origin::Constant(file.values[index].clone(), self.scan.virtuals[index].column.ty.clone())
            }
        };
        let origins: Vec<Origin> = self.scan.columns.iter().map(origin).collect();

        let batches = async_try_stream(move |mut out| async move {
            let mut bytes_reported = 0;
            loop {
                let read = reader.next_batch().map_err(failure)?;
                let bytes = reader.counts().bytes_read;
                count(&runtime.monitor.bytes_read, bytes - std::mem::replace(&mut bytes_reported, bytes));
                let Some(read) = read else { break };
                count(&runtime.monitor.rows_read, read.rows as u64);
                let column = |origin: &Origin| match origin {
                    Origin::Read(index) => read.columns[*index].clone(),
                    Origin::Constant(value, ty) => towada_kernels::repeat(value, ty, read.rows),
                };
                let batch = Batch { columns: origins.iter().map(column).collect(), rows: read.rows };
                // The reader reuses its buffer once the pipeline has let go of it.
                drop(read);
                out.emit(batch).await;
            }
            let counts = reader.counts();
            count(&runtime.monitor.files_skipped, counts.files_skipped);
            runtime.monitor.files_read.fetch_sub(counts.files_skipped, std::sync::atomic::Ordering::Relaxed);
            if counts.rows_skipped + counts.values_nulled > 0 {
                let mut forgiven = lock(&runtime.forgiven);
                let [rows, values] = forgiven.entry(node).or_default();
                (*rows, *values) = (*rows + counts.rows_skipped, *values + counts.values_nulled);
            }
            Ok(())
        });
        Ok(batches.boxed())
    }
}

enum Origin {
    Read(usize),
    Constant(Value, towada_ir::Type),
}

impl std::fmt::Debug for FileRanges {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FileRanges").field("ranges", &self.ranges).finish_non_exhaustive()
    }
}
