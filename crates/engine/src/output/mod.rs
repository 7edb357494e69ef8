//! Output files and tables' files. Tasks encode parts of them, and the driver, here, joins the parts in order and
//! commits them all at the end.

mod plan;
mod sink;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::PathBuf;

use towada_formats::{Encoder, Note};
use towada_ir::catalog::Id;
use towada_ir::{Bounds, Destination, Diagnostic, Job, Operator, ScanSource, Settings, TableWrite, Value, limits};
use towada_lake::{Bucket, DataFile, Lake, Outcome, StagedData, StagedFile, Staging, Work};
use towada_storage::Location;

pub(crate) use plan::{FileKey, SinkPlan};
pub(crate) use sink::FileSink;

use crate::failure::Result;
use crate::pipeline::Written;
use sink::append;

/// A table's file is ended once it has grown to this.
const TABLE_FILE_BYTES: u64 = 256 << 20;

pub(crate) struct Outputs<'a> {
    job: &'a Job,
    lake: &'a Lake,
    staging: Staging<'a>,
    pub plans: Vec<SinkPlan>,
    states: Vec<OutputState>,
    files: Vec<OutputFile>,
    file_of_target: HashMap<Location, usize>,
}

struct OutputState {
    encoder: Encoder,
    header: Vec<u8>,
    /// The file that each key's rows go to now.
    current: HashMap<FileKey, usize>,
    /// For a table, a file is ended at the part nearest to each multiple of this many rows.
    file_rows: u64,
    rows: u64,
    files_ended: u64,
}

struct OutputFile {
    output: usize,
    key: FileKey,
    /// A table's files have none.
    target: Option<Location>,
    staged: Option<PathBuf>,
    notes: Vec<Note>,
    rows: u64,
}

impl<'a> Outputs<'a> {
    /// Checks every path that does not depend on data, so that a job fails before it does any work. `scanned` gives
    /// the bytes that each scan reads.
    pub(crate) fn new(
        job: &'a Job,
        lake: &'a Lake,
        scanned: impl Fn(usize) -> u64,
        settings: &Settings,
    ) -> Result<Self> {
        let (plans, states, files, file_of_target) = Default::default();
        let mut outputs = Self { job, lake, staging: lake.stage()?, plans, states, files, file_of_target };
        // The largest input that each node's rows come from.
        let mut sizes: Vec<u64> = Vec::with_capacity(job.nodes.len());
        for (id, node) in job.nodes.iter().enumerate() {
            sizes.push(node.inputs.iter().map(|input| sizes[input.0]).fold(scanned(id), u64::max));
        }
        for (index, output) in job.outputs.iter().enumerate() {
            outputs.add(index, sizes[output.input.0], settings).map_err(|failure| failure.at(outputs.span(index)))?;
        }
        Ok(outputs)
    }

    fn span(&self, output: usize) -> towada_ir::Span {
        match &self.job.outputs[output].destination {
            Destination::Files(path) => path.span,
            Destination::Table(_) => self.job.outputs[output].span,
        }
    }

    fn add(&mut self, index: usize, input_bytes: u64, settings: &Settings) -> Result<()> {
        let output = &self.job.outputs[index];
        let path = if let Destination::Files(path) = &output.destination { Some(path) } else { None };
        let folder = self.staging.folder_for(path.map(|path| self.lake.output_folder(path)).transpose()?.as_ref())?;
        let plan = SinkPlan::new(index, output, &self.job[output.input].columns, input_bytes, folder);
        let (encoder, header) = plan.encoder(settings)?;
        let only_file =
            (path.is_some() && plan.key_columns().is_empty()).then(|| plan.key(&|_| Value::Null)).transpose()?;
        self.plans.push(plan);
        self.states.push(OutputState {
            encoder,
            header,
            current: HashMap::new(),
            file_rows: u64::MAX,
            rows: 0,
            files_ended: 0,
        });
        only_file.map_or(Ok(()), |key| self.file_for(index, &key).map(drop))
    }

    pub(crate) fn end_files_after(&mut self, output: usize, rows: u64) {
        self.states[output].file_rows = rows;
    }

    fn file_for(&mut self, output: usize, key: &FileKey) -> Result<usize> {
        if let Some(&file) = self.states[output].current.get(key) {
            return Ok(file);
        }
        if self.files.len() >= limits::FILES_WRITTEN.max {
            return Err(limits::FILES_WRITTEN.exceeded("this job writes too many files").into());
        }
        let target = match (key, &self.plans[output].output.destination) {
            (FileKey::Path(path), Destination::Files(pattern)) => Some(self.lake.output_file(pattern, path)?),
            _ => None,
        };
        let file = target
            .as_ref()
            .map_or(self.files.len(), |target| *self.file_of_target.entry(target.clone()).or_insert(self.files.len()));
        if file == self.files.len() {
            self.files.push(OutputFile { output, key: key.clone(), target, staged: None, notes: Vec::new(), rows: 0 });
        }
        if self.files[file].output != output {
            let message = format!("two outputs write {}", self.plans[output].name(Some(key)));
            return Err(Diagnostic::error(message).help("unite the rowsets, or give each a path of its own").into());
        }
        self.states[output].current.insert(key.clone(), file);
        Ok(file)
    }

    /// Adds a part to the end of its file.
    pub(crate) fn accept(&mut self, written: Written, tail: &[u8]) -> Result<()> {
        let span = self.span(written.output);
        self.join_part(written, tail).map_err(|failure| failure.at(span))
    }

    fn join_part(
        &mut self,
        Written { output, key, rows, file: part, note_lengths, .. }: Written,
        tail: &[u8],
    ) -> Result<()> {
        let index = self.file_for(output, &key)?;
        let (tail, mut notes) = tail.split_at(tail.len() - note_lengths.iter().sum::<usize>());
        let length = self.extend(index, part, tail)?;
        let (file, state) = (&mut self.files[index], &mut self.states[output]);
        file.notes.extend(note_lengths.into_iter().filter_map(|length| notes.split_off(..length).map(<[u8]>::to_vec)));
        file.rows += rows;
        state.rows += rows;
        let files_due = (state.rows + rows / 2) / state.file_rows;
        let is_due = std::mem::replace(&mut state.files_ended, files_due) < files_due;
        if file.target.is_none() && (is_due || length >= TABLE_FILE_BYTES) {
            state.current.remove(&key);
        }
        Ok(())
    }

    /// Appends a task's staged file, less its header, and then some bytes. Gives the new length.
    fn extend(&mut self, index: usize, mut part: Option<PathBuf>, tail: &[u8]) -> Result<u64> {
        let file = &mut self.files[index];
        let (plan, header) = (&self.plans[file.output], &self.states[file.output].header);
        let needs_header = file.staged.is_none() && part.is_none();
        let staged = file.staged.get_or_insert_with(|| part.take().unwrap_or_else(|| plan.new_file()));
        append(staged, &plan.name(Some(&file.key)), |staged| {
            staged.write_all(if needs_header { header } else { &[] })?;
            if let Some(path) = part {
                let mut part = File::open(&path)?;
                part.seek(SeekFrom::Start(header.len() as u64))?;
                std::io::copy(&mut part, staged)?;
                std::fs::remove_file(path)?;
            }
            staged.write_all(tail)
        })
    }

    pub(crate) fn commit(mut self) -> Result<Outcome> {
        let read = |node: &towada_ir::Node| match &node.operator {
            Operator::Scan(scan) => {
                if let ScanSource::Table { id, .. } = scan.source {
                    Some(id)
                } else {
                    None
                }
            }
            _ => None,
        };
        let tables_read: HashSet<Id> = self.job.nodes.iter().filter_map(read).collect();
        let mut work = Work { changes: &self.job.changes, tables_read, ..Work::default() };
        for index in 0..self.files.len() {
            let (file, mut footer) = (&mut self.files[index], Vec::new());
            let bounds = self.states[file.output].encoder.footer(&std::mem::take(&mut file.notes), &mut footer)?;
            let length = self.extend(index, None, &footer)?;
            let file = &mut self.files[index];
            let (plan, staged) = (&self.plans[file.output], file.staged.take().expect("the file has been extended"));
            match file.target.take() {
                Some(target) => work.files.push(StagedFile { staged, target, name: plan.name(Some(&file.key)) }),
                None => work.data.push(StagedData {
                    output: file.output,
                    staged,
                    file: describe(file, plan, length, bounds),
                }),
            }
        }
        Ok(self.staging.commit(&work)?)
    }
}

/// A table's file as its manifest has it.
fn describe(file: &OutputFile, plan: &SinkPlan, length: u64, bounds: Vec<Bounds>) -> DataFile {
    /// Bounds are kept for this many columns, and for those that the table is laid out by.
    const MOST_BOUNDS: usize = 64;
    let (FileKey::Table(label, bucket), Destination::Table(TableWrite { table, .. })) =
        (&file.key, &plan.output.destination)
    else {
        unreachable!("a file with no target is a table's")
    };
    let name = |column: usize| table.columns[column].stored_name.clone();
    let bucket = bucket.zip(plan.buckets.as_ref());
    let is_kept = |column: usize| column < MOST_BOUNDS || plan.output.order.iter().any(|key| key.column == column);
    DataFile {
        id: Id::random(),
        length,
        rows: file.rows,
        label: label.clone(),
        bucket: bucket.map(|(index, (keys, count))| Bucket {
            columns: keys.columns.iter().copied().map(name).collect(),
            index,
            count: *count,
        }),
        bounds: bounds
            .into_iter()
            .enumerate()
            .filter(|(column, _)| is_kept(*column))
            .map(|(column, bounds)| (name(column), bounds))
            .collect(),
    }
}
