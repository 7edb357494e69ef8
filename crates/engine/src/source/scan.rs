//! Scans: which files to read, how to divide them among tasks, and reading one range of one file.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use datafusion_execution::async_try_stream;
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use towada_formats::{InputFile, ReadError, ReadPlan};
use towada_ir::{Diagnostic, Expr, NodeId, Scan, ScanColumn, Settings, Value, VirtualSource, limits};
use towada_kernels::Evaluator;
use towada_lake::{Lake, Listed};

use super::Batches;
use crate::batch::{Batch, truths};
use crate::failure::{Failure, Result};
use crate::runtime::{Monitor, Runtime, count, lock};

/// A scan's files as they were when the job began, less those that its filter rules out.
pub(crate) struct ScanFiles {
    files: Vec<Listed>,
    pub bytes: u64,
}

impl ScanFiles {
    pub(crate) fn list(scan: &Scan, lake: &Lake, settings: &Settings, monitor: &Monitor) -> Result<Self> {
        let mut files = Vec::new();
        let towada_ir::ScanSource::Paths(paths) = &scan.source else {
            return Err(Diagnostic::unsupported("tables").into());
        };
        for path in paths {
            files.extend(lake.list(path, &scan.virtuals, settings).map_err(|fault| fault.at(path.span))?);
        }
        let listed = files.len();
        let is_in_name =
            |column: usize| matches!(scan.virtuals[column].source, VirtualSource::Path | VirtualSource::Uri);
        let (by_name, by_status) = match &scan.file_filter {
            Some(filter) if filter.all_columns(is_in_name) => (Some(filter), None),
            filter => (None, filter.as_ref()),
        };
        by_name.map(|filter| prune(&mut files, filter, scan, settings)).transpose()?;
        files.iter_mut().try_for_each(|file| file.read_status(&scan.virtuals))?;
        by_status.map(|filter| prune(&mut files, filter, scan, settings)).transpose()?;

        let bytes = files.iter().map(|file| file.length).sum();
        count(&monitor.files_skipped, (listed - files.len()) as u64);
        count(&monitor.files_read, files.len() as u64);
        count(&monitor.bytes_to_read, bytes);
        if monitor.files_read.load(std::sync::atomic::Ordering::Relaxed) > limits::FILES_READ.max as u64 {
            return Err(limits::FILES_READ.exceeded("this job reads too many files").into());
        }
        Ok(Self { files, bytes })
    }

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

        let files = self.files;
        let mut result = FileRanges { node, scan: scan.clone(), files, ranges: Vec::new(), plan: OnceLock::new() };
        let plan = result.plan(settings)?;
        let splits: Vec<bool> =
            result.files.iter().map(|file| split_files && plan.splittable(&input_file(file))).collect();
        let cost = |index: usize| result.files[index].length * if splits[index] { 1 } else { WHOLE_FILE_FACTOR };
        let total = (0..splits.len()).map(|index| OPENING_BYTES + cost(index)).sum();
        let task_bytes = task_bytes(total, splits.iter().all(|&splits| splits)).max(1);

        let (mut ranges, mut counts, mut room) = (Vec::new(), Vec::new(), 0);
        for (index, file) in result.files.iter().enumerate() {
            let (mut start, mut opening) = (0, OPENING_BYTES);
            while start < file.length || opening > 0 {
                if room == 0 {
                    counts.push(0);
                    room = task_bytes;
                }
                room = room.saturating_sub(std::mem::take(&mut opening)).max(1);
                let end =
                    if splits[index] && file.length - start > room + room / 64 { start + room } else { file.length };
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

fn input_file(file: &Listed) -> InputFile {
    let status =
        towada_storage::Status { length: file.length, created: file.modified, modified: file.modified, tag: None };
    InputFile { location: towada_storage::Location::Local(file.path.clone()), name: file.name.clone(), status }
}

/// Drops the files for which the filter is false. One for which it throws is kept: its rows will say whether to fail.
fn prune(files: &mut Vec<Listed>, filter: &Expr, scan: &Scan, settings: &Settings) -> Result<()> {
    let mut evaluator = Evaluator::new(std::slice::from_ref(filter), settings)?;
    let mut verdicts = |files: &[Listed]| {
        let column = |(index, column): (usize, &towada_ir::VirtualColumn)| {
            let values: Vec<Value> = files.iter().map(|file| file.values[index].clone()).collect();
            towada_kernels::array_of(&values, &column.column.ty)
        };
        let columns: Vec<_> = scan.virtuals.iter().enumerate().map(column).collect();
        evaluator.evaluate(&columns, files.len()).ok().map(|results| truths(&results[0]))
    };
    let mut keep = Vec::with_capacity(files.len());
    for files in files.chunks(1024) {
        match verdicts(files) {
            Some(verdicts) => keep.extend(verdicts.iter()),
            None => keep.extend(files.chunks(1).map(|file| verdicts(file).is_none_or(|verdict| verdict.value(0)))),
        }
    }
    let mut keep = keep.into_iter();
    files.retain(|_| keep.next() == Some(true));
    Ok(())
}

/// The pieces of a scan.
#[derive(Serialize, Deserialize)]
pub(crate) struct FileRanges {
    node: NodeId,
    scan: Scan,
    files: Vec<Listed>,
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
        let build =
            || ReadPlan::new(&self.scan.format, &self.scan.fields, &self.wanted_fields(), settings).map(Arc::new);
        Ok(self.plan.get_or_init(build).clone()?)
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
        let mut reader = self.plan(&runtime.settings)?.open(&input_file(file), range).map_err(failure)?;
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
