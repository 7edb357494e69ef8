//! Which files a scan reads: those of its paths or its table, less those that cannot matter.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use towada_formats::InputFile;
use towada_ir::catalog::{Id, Name};
use towada_ir::{Diagnostic, Expr, PathPattern, Predicate, Scan, ScanSource, Settings, Value, VirtualSource, limits};
use towada_kernels::Evaluator;
use towada_lake::{DataFile, Lake, Listed};
use towada_storage::{Location, Status};

use crate::batch::truths;
use crate::failure::Result;
use crate::keys::hash_rows;
use crate::runtime::{Monitor, count};

/// A scan's files as they were when the job began.
pub(crate) struct ScanFiles {
    pub(super) files: Vec<ScanFile>,
    pub bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ScanFile {
    pub location: Location,
    name: String,
    pub status: Status,
    /// One for each virtual column.
    pub values: Vec<Value>,
}

impl ScanFile {
    pub(super) fn input(&self) -> InputFile {
        InputFile { location: self.location.clone(), name: self.name.clone(), status: self.status.clone() }
    }
}

impl ScanFiles {
    pub(crate) fn list(scan: &Scan, lake: &Lake, settings: &Settings, monitor: &Monitor) -> Result<Self> {
        let (files, listed) = match &scan.source {
            ScanSource::Paths(paths) => of_paths(paths, scan, lake, settings)?,
            ScanSource::Table { name, id } => of_table(name, *id, scan, lake)?,
        };
        let bytes = files.iter().map(|file| file.status.length).sum();
        count(&monitor.files_skipped, (listed - files.len()) as u64);
        count(&monitor.files_read, files.len() as u64);
        count(&monitor.bytes_to_read, bytes);
        if monitor.files_read.load(Ordering::Relaxed) > limits::FILES_READ.max as u64 {
            return Err(limits::FILES_READ.exceeded("this job reads too many files").into());
        }
        Ok(Self { files, bytes })
    }
}

/// The files to read, and how many there are in all.
fn of_paths(paths: &[PathPattern], scan: &Scan, lake: &Lake, settings: &Settings) -> Result<(Vec<ScanFile>, usize)> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(lake.list(path, &scan.virtuals, settings).map_err(|fault| fault.at(path.span))?);
    }
    let listed = files.len();
    if let Some(filter) = &scan.file_filter {
        if !filter
            .all_columns(|column| matches!(scan.virtuals[column].source, VirtualSource::Path | VirtualSource::Uri))
        {
            files.iter_mut().try_for_each(|file| file.read_status(&scan.virtuals).map(drop))?;
        }
        prune(&mut files, filter, scan, settings)?;
    }
    let file = |mut file: Listed| {
        let status = file.read_status(&scan.virtuals)?;
        Ok(ScanFile { location: file.location, name: file.name, status, values: file.values })
    };
    Ok((files.into_iter().map(file).collect::<Result<_>>()?, listed))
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

fn of_table(name: &Name, id: Id, scan: &Scan, lake: &Lake) -> Result<(Vec<ScanFile>, usize)> {
    let mut files = lake.table_files(id)?;
    let listed = files.len();
    if let Some(predicate) = &scan.predicate {
        let mut hashes = HashMap::new();
        files.retain(|(_, file)| {
            let is_in_bucket = file.bucket.as_ref().is_none_or(|bucket| {
                let hashes = hashes
                    .entry(bucket.columns.clone())
                    .or_insert_with(|| pinned_hashes(predicate, scan, &bucket.columns));
                hashes.as_ref().is_none_or(|hashes| {
                    hashes.iter().any(|hash| hash % u64::from(bucket.count) == u64::from(bucket.index))
                })
            });
            is_in_bucket && is_within_bounds(predicate, scan, file)
        });
    }
    let file = |(location, file): (Location, DataFile)| {
        let name = format!("{location} of table {name}");
        // The files never change, so a store need not be asked.
        let unchanging = Status {
            length: file.length,
            created: SystemTime::UNIX_EPOCH,
            modified: SystemTime::UNIX_EPOCH,
            tag: None,
        };
        let status = location.as_local().map_or(Ok(unchanging), |_| location.status()).map_err(|error| {
            Diagnostic::io("read", &name, &error).help(
                "if jobs outlast `grace-hours` in towada.toml, raise it; otherwise restore the file from a backup",
            )
        })?;
        if status.length != file.length {
            let message = format!(
                "{name} is truncated or corrupt: it has {} bytes, and was written with {}",
                status.length, file.length
            );
            return Err(Diagnostic::error(message).help("restore it from a backup").into());
        }
        Ok(ScanFile { location, name, status, values: Vec::new() })
    };
    Ok((files.into_iter().map(file).collect::<Result<_>>()?, listed))
}

fn is_within_bounds(predicate: &Predicate, scan: &Scan, file: &DataFile) -> bool {
    predicate.may_hold(&mut |field, test| {
        let column = &scan.fields[field];
        let order = |a: &Value, b: &Value| towada_formats::order(a, b, &column.ty.kind);
        file.bounds.get(&column.name).is_none_or(|bounds| test.may_pass(bounds, &order))
    })
}

/// Every hash that these columns can have in a row that meets the predicate, if it leaves them few enough values.
fn pinned_hashes(predicate: &Predicate, scan: &Scan, columns: &[Arc<str>]) -> Option<HashSet<u64>> {
    const MOST_ROWS: usize = 4096;
    let pinned = |name: &Arc<str>| {
        let field = scan.fields.iter().position(|field| field.name == *name)?;
        Some((scan.fields[field].ty.or_null(), predicate.pinned(field)?))
    };
    let pinned = columns.iter().map(pinned).collect::<Option<Vec<_>>>()?;
    let rows = pinned
        .iter()
        .try_fold(1usize, |rows, (_, values)| rows.checked_mul(values.len()))
        .filter(|&rows| rows <= MOST_ROWS)?;
    let (mut keys, mut stride) = (Vec::new(), 1);
    for (ty, values) in pinned {
        let combined: Vec<Value> = (0..rows).map(|row| values[row / stride % values.len()].clone()).collect();
        keys.push(towada_kernels::key(&towada_kernels::array_of(&combined, &ty), &ty));
        stride *= values.len();
    }
    Some(hash_rows(&keys, rows).into_iter().collect())
}
