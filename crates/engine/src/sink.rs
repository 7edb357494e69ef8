//! The end of a pipeline that encodes rows for output files.
//!
//! A task's bytes go back to the driver in its receipts, which joins the tasks' parts in order. When they grow large
//! they go first to a staged file whose name is unique to the attempt.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use towada_formats::Encoder;
use towada_ir::{Column, Diagnostic, Output, PathPart, Settings, Value, limits};

use crate::batch::{Batch, arrange};
use crate::failure::Result;
use crate::keys::{KeyTable, Keys, Scratch};
use crate::pipeline::{Emit, Receipt, Step, Written};
use crate::runtime::{Runtime, count};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SinkPlan {
    pub index: usize,
    pub output: Output,
    pub path: towada_ir::PathPattern,
    pub input: Vec<Column>,
    /// Where this output's staged files go.
    pub folder: PathBuf,
}

impl SinkPlan {
    pub(crate) fn path_columns(&self) -> impl Iterator<Item = usize> {
        self.path
            .parts
            .iter()
            .filter_map(|part| if let PathPart::Column(column, _) = part { Some(*column) } else { None })
    }

    /// An encoder, and what each file starts with.
    pub(crate) fn encoder(&self, settings: &Settings) -> Result<(Encoder, Vec<u8>)> {
        let column = |(column, name): &(usize, Arc<str>)| Column::new(name.clone(), self.input[*column].ty.clone());
        let columns: Vec<Column> = self.output.columns.iter().map(column).collect();
        let mut encoder = Encoder::new(&self.output.format, &columns, &self.path.to_string(), settings)?;
        let mut header = Vec::new();
        encoder.header(&mut header)?;
        Ok((encoder, header))
    }

    pub(crate) fn new_file(&self) -> PathBuf {
        self.folder.join(format!("{:032x}", fastrand::u128(..)))
    }
}

/// Appends to a staged file. It is opened each time, so that any number can be under way.
pub(crate) fn append(file: &Path, output: &str, write: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
    let appended = File::options().write(true).create(true).truncate(false).open(file).and_then(|mut file| {
        // Not `O_APPEND`, which rules out copying within the kernel.
        let start = std::io::Seek::seek(&mut file, std::io::SeekFrom::End(0))?;
        write(&mut file)?;
        towada_lake::start_writeback(&file, start);
        Ok(())
    });
    Ok(appended.map_err(|error| Diagnostic::io("write", output, &error))?)
}

pub(crate) struct FileSink {
    plan: SinkPlan,
    runtime: Arc<Runtime>,
    encoder: Encoder,
    header: Vec<u8>,
    written_columns: Vec<usize>,
    path_keys: Keys,
    most_buffered: usize,
    buffered: usize,
    /// The size of the last task's one buffer, which the next task's will be near.
    usual_size: usize,
    parts: Parts,
}

/// The files that the task has rows for.
struct Parts {
    keys: KeyTable,
    scratch: Scratch,
    /// Different keys can spell one path, as two times of one day do.
    part_of_key: Vec<u32>,
    part_of_path: HashMap<String, u32>,
    parts: Vec<Part>,
}

struct Part {
    path: String,
    file: Option<PathBuf>,
    buffer: Vec<u8>,
}

impl Parts {
    fn new(keys: &Keys) -> Self {
        let (scratch, part_of_key, part_of_path, parts) = Default::default();
        Self { keys: KeyTable::new(&keys.types, 1 << 16), scratch, part_of_key, part_of_path, parts }
    }
}

impl FileSink {
    pub(crate) fn new(plan: &SinkPlan, memory: usize, runtime: &Arc<Runtime>) -> Result<Self> {
        let (encoder, header) = plan.encoder(&runtime.settings)?;
        let path_keys = Keys::new(plan.path_columns(), &plan.input);
        Ok(Self {
            plan: plan.clone(),
            runtime: runtime.clone(),
            encoder,
            header,
            written_columns: plan.output.columns.iter().map(|column| column.0).collect(),
            most_buffered: (memory / 4).clamp(16 << 10, if path_keys.is_empty() { 12 << 20 } else { 64 << 20 }),
            buffered: 0,
            usual_size: 0,
            parts: Parts::new(&path_keys),
            path_keys,
        })
    }

    /// Gives each new key its part, and leaves each row's key in the scratch.
    fn find_parts(&mut self, batch: &Batch) -> Result<()> {
        let Parts { keys, scratch, part_of_key, part_of_path, parts } = &mut self.parts;
        // The keys are the columns' own bits, since 1.0 and 1.00 are equal but name different files.
        keys.insert(&batch.select(&self.path_keys.columns), batch.rows, scratch);
        for &row in &scratch.fresh {
            let value = |column: usize| -> Value {
                towada_kernels::value_at(&batch.columns[column], row as usize, &self.plan.input[column].ty)
            };
            let path = towada_lake::spell_path(&self.plan.path, &self.plan.input, &value)?;
            part_of_key.push(*part_of_path.entry(path).or_insert_with_key(|path| {
                let buffer = Vec::with_capacity(if parts.is_empty() { self.usual_size } else { 0 });
                parts.push(Part { path: path.clone(), file: None, buffer });
                parts.len() as u32 - 1
            }));
        }
        if parts.len() > limits::FILES_WRITTEN.max {
            return Err(limits::FILES_WRITTEN.exceeded("this output has too many files").into());
        }
        Ok(())
    }

    fn encode(&mut self, part: u32, batch: &Batch) -> Result<()> {
        let buffer = &mut self.parts.parts[part as usize].buffer;
        let before = buffer.len();
        self.encoder.encode(&batch.select(&self.written_columns), batch.rows, buffer)?;
        self.buffered += buffer.len() - before;
        if self.buffered > self.most_buffered { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let has_one = self.parts.parts.len() == 1;
        for part in self.parts.parts.iter_mut().filter(|part| !part.buffer.is_empty()) {
            let header = if part.file.is_none() { self.header.as_slice() } else { &[] };
            let file = part.file.get_or_insert_with(|| self.plan.new_file());
            append(file, &part.path, |file| file.write_all(header).and_then(|()| file.write_all(&part.buffer)))?;
            if has_one { part.buffer.clear() } else { part.buffer = Vec::new() }
        }
        self.buffered = 0;
        Ok(())
    }

    fn write(&mut self, batch: &Batch) -> Result<()> {
        if self.parts.parts.is_empty() || !self.path_keys.is_empty() {
            self.find_parts(batch)?;
        }
        if self.parts.parts.len() == 1 {
            return self.encode(0, batch);
        }
        // Parts are numbered within the batch, so that the cost does not grow with the number of files.
        let part_of = |key: &u32| self.parts.part_of_key[*key as usize];
        let parts = arrow_array::UInt32Array::from_iter_values(self.parts.scratch.ids.iter().map(part_of));
        let mut present = Scratch::default();
        let part_type = towada_ir::Type::required(towada_ir::Kind::U32);
        KeyTable::new(&[part_type], 1 << 12).insert(&[Arc::new(parts.clone())], batch.rows, &mut present);
        let (rows, starts) = arrange(&present.ids, present.fresh.len());
        let batch = batch.take(&rows.into())?;
        for (&first_row, ends) in present.fresh.iter().zip(starts.windows(2)) {
            self.encode(parts.value(first_row as usize), &batch.slice(ends[0] as usize..ends[1] as usize))?;
        }
        Ok(())
    }
}

impl Step for FileSink {
    fn push(&mut self, batch: Batch, _: &mut Emit<'_>) -> Result<()> {
        count(&self.runtime.monitor.rows_written, batch.rows as u64);
        self.write(&batch).map_err(|failure| failure.at(self.plan.output.span))
    }

    fn finish(&mut self, _: &mut Emit<'_>) -> Result<Vec<Receipt>> {
        let parts = std::mem::replace(&mut self.parts, Parts::new(&self.path_keys)).parts;
        self.usual_size = if parts.len() == 1 { self.buffered + self.buffered / 4 } else { 0 };
        self.buffered = 0;
        let written = |part: Part| Written {
            output: self.plan.index,
            path: part.path,
            file: part.file,
            tail: part.buffer.into(),
        };
        Ok(parts.into_iter().map(written).map(Receipt::Written).collect())
    }
}
