//! The end of a pipeline that encodes rows for output files.
//!
//! A task's bytes go back to the driver in its receipts, which joins the tasks' parts in order. When they grow large
//! they go first to a staged file whose name is unique to the attempt.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::UInt32Array;
use towada_formats::{Encoder, Note};
use towada_ir::{Diagnostic, Kind, Type, limits};

use super::{FileKey, SinkPlan};
use crate::batch::{Batch, arrange};
use crate::failure::Result;
use crate::keys::{KeyTable, Keys, Scratch};
use crate::pipeline::{Emit, Receipt, Step, Written};
use crate::runtime::{Runtime, count};

/// Appends to a staged file, and gives its length. It is opened each time, so that any number can be under way.
pub(super) fn append(file: &Path, output: &str, write: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<u64> {
    let appended = File::options().write(true).create(true).truncate(false).open(file).and_then(|mut file| {
        // Not `O_APPEND`, which rules out copying within the kernel.
        let start = file.seek(SeekFrom::End(0))?;
        write(&mut file)?;
        let end = file.stream_position()?;
        towada_lake::start_writeback(&file, start..end);
        Ok(end)
    });
    Ok(appended.map_err(|error| Diagnostic::io("write", output, &error))?)
}

pub(crate) struct FileSink {
    plan: SinkPlan,
    runtime: Arc<Runtime>,
    /// The encoders that no part has. A format that holds no rows needs only one.
    encoders: Vec<Encoder>,
    header: Vec<u8>,
    written_columns: Vec<usize>,
    keys: Keys,
    memory: usize,
    /// The encoded bytes in all parts' buffers, and the bytes that their encoders hold.
    buffered: usize,
    held: usize,
    /// The size of the last task's one buffer, which the next task's will be near.
    usual_size: usize,
    parts: Parts,
}

/// The files that the task has rows for.
struct Parts {
    values: KeyTable,
    scratch: Scratch,
    /// Different values can make one key, as two times of one day do.
    part_of_values: Vec<u32>,
    part_of_key: HashMap<FileKey, u32>,
    parts: Vec<Part>,
}

struct Part {
    key: FileKey,
    rows: u64,
    file: Option<PathBuf>,
    buffer: Vec<u8>,
    notes: Vec<Note>,
    /// While it holds rows of this part.
    encoder: Option<Encoder>,
}

impl Parts {
    fn new(keys: &Keys) -> Self {
        let (scratch, part_of_values, part_of_key, parts) = Default::default();
        Self { values: KeyTable::new(&keys.types, 1 << 16), scratch, part_of_values, part_of_key, parts }
    }
}

impl FileSink {
    pub(crate) fn new(plan: &SinkPlan, memory: usize, runtime: &Arc<Runtime>) -> Result<Self> {
        let (encoder, header) = plan.encoder(&runtime.settings)?;
        let keys = Keys::new(plan.key_columns(), &plan.input);
        Ok(Self {
            plan: plan.clone(),
            runtime: runtime.clone(),
            encoders: vec![encoder],
            header,
            written_columns: plan.output.columns.iter().map(|column| column.0).collect(),
            memory: memory.max(64 << 10),
            buffered: 0,
            held: 0,
            usual_size: 0,
            parts: Parts::new(&keys),
            keys,
        })
    }

    /// Gives each new set of values its part, and leaves each row's number for them in the scratch.
    fn find_parts(&mut self, batch: &Batch) -> Result<()> {
        let Parts { values, scratch, part_of_values, part_of_key, parts } = &mut self.parts;
        // These are the columns' own bits, since 1.0 and 1.00 are equal but name different files.
        values.insert(&batch.select(&self.keys.columns), batch.rows, scratch);
        for &row in &scratch.fresh {
            let key = self.plan.key(&|column| {
                towada_kernels::value_at(&batch.columns[column], row as usize, &self.plan.input[column].ty)
            })?;
            part_of_values.push(*part_of_key.entry(key).or_insert_with_key(|key| {
                let buffer = Vec::with_capacity(if parts.is_empty() { self.usual_size } else { 0 });
                parts.push(Part { key: key.clone(), rows: 0, file: None, buffer, notes: Vec::new(), encoder: None });
                parts.len() as u32 - 1
            }));
        }
        if parts.len() > limits::FILES_WRITTEN.max {
            return Err(limits::FILES_WRITTEN.exceeded("this output has too many files").into());
        }
        Ok(())
    }

    fn encode(&mut self, part: u32, batch: &Batch) -> Result<()> {
        /// About what an encoder takes for each column before it has any rows.
        const COLUMN_BYTES: usize = 4 << 10;
        let part = &mut self.parts.parts[part as usize];
        let size = |encoder: &Encoder| encoder.held_bytes() + COLUMN_BYTES * self.written_columns.len();
        self.held -= part.encoder.as_ref().map_or(0, size);
        let encoder = part.encoder.take().or_else(|| self.encoders.pop());
        let mut encoder = encoder.map_or_else(|| self.plan.encoder(&self.runtime.settings).map(|made| made.0), Ok)?;
        let before = part.buffer.len();
        encoder.encode(&batch.select(&self.written_columns), batch.rows, &mut part.buffer)?;
        (part.rows, self.buffered) = (part.rows + batch.rows as u64, self.buffered + part.buffer.len() - before);
        if encoder.holds_rows() {
            self.held += size(part.encoder.insert(encoder));
        } else {
            self.encoders.push(encoder);
        }
        if self.held > self.memory / 2 {
            self.end_groups()?;
        }
        let most_buffered =
            (self.memory / 4).min(if self.keys.is_empty() && !self.plan.is_columnar() { 12 << 20 } else { 64 << 20 });
        if self.buffered > most_buffered { self.write_buffers() } else { Ok(()) }
    }

    fn end_groups(&mut self) -> Result<()> {
        for part in &mut self.parts.parts {
            let Some(mut encoder) = part.encoder.take() else { continue };
            let before = part.buffer.len();
            part.notes.extend(encoder.flush(&mut part.buffer)?);
            self.buffered += part.buffer.len() - before;
            self.encoders = vec![encoder];
        }
        self.held = 0;
        Ok(())
    }

    fn write_buffers(&mut self) -> Result<()> {
        let has_one = self.parts.parts.len() == 1;
        for part in self.parts.parts.iter_mut().filter(|part| !part.buffer.is_empty()) {
            let header = if part.file.is_none() { self.header.as_slice() } else { &[] };
            let file = part.file.get_or_insert_with(|| self.plan.new_file());
            append(file, &self.plan.name(Some(&part.key)), |file| {
                file.write_all(header).and_then(|()| file.write_all(&part.buffer))
            })?;
            if has_one { part.buffer.clear() } else { part.buffer = Vec::new() }
        }
        self.buffered = 0;
        Ok(())
    }

    fn write(&mut self, batch: &Batch) -> Result<()> {
        if self.parts.parts.is_empty() || !self.keys.is_empty() {
            self.find_parts(batch)?;
        }
        if self.parts.parts.len() == 1 {
            return self.encode(0, batch);
        }
        // Parts are numbered within the batch, so that the cost does not grow with the number of files.
        let parts = UInt32Array::from_iter_values(
            self.parts.scratch.ids.iter().map(|&id| self.parts.part_of_values[id as usize]),
        );
        let mut present = Scratch::default();
        KeyTable::new(&[Type::required(Kind::U32)], 1 << 12).insert(
            &[Arc::new(parts.clone())],
            batch.rows,
            &mut present,
        );
        let (rows, starts) = arrange(&present.ids, present.fresh.len());
        let batch = if rows.is_sorted() { batch.clone() } else { batch.take(&rows.into())? };
        for (&first_row, ends) in present.fresh.iter().zip(starts.windows(2)) {
            self.encode(parts.value(first_row as usize), &batch.slice(ends[0] as usize..ends[1] as usize))?;
        }
        Ok(())
    }
}

impl Step for FileSink {
    fn push(&mut self, batch: Batch, _: &mut Emit<'_>) -> Result<()> {
        count(&self.runtime.monitor.rows_written, batch.rows as u64);
        batch
            .writable_slices()
            .try_for_each(|slice| self.write(&slice))
            .map_err(|failure| failure.at(self.plan.output.span))
    }

    fn finish(&mut self, _: &mut Emit<'_>) -> Result<Vec<Receipt>> {
        self.end_groups().map_err(|failure| failure.at(self.plan.output.span))?;
        let parts = std::mem::replace(&mut self.parts, Parts::new(&self.keys)).parts;
        self.usual_size = if parts.len() == 1 { self.buffered + self.buffered / 4 } else { 0 };
        self.buffered = 0;
        let written = |Part { key, rows, file, mut buffer, notes, .. }| {
            notes.iter().for_each(|note| buffer.extend_from_slice(note));
            let note_lengths = notes.iter().map(Vec::len).collect();
            Written { output: self.plan.index, key, rows, file, note_lengths, tail: buffer.into() }
        };
        Ok(parts.into_iter().map(written).map(Receipt::Written).collect())
    }
}
