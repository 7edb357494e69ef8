//! Reading any format: one plan for a scan, and a reader for each range of each file.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use towada_ir::{Column, Diagnostic, InputFormat, Predicate, Result, Settings};

use crate::columnar::{Naming, Request};
use crate::orc::{OrcPlan, OrcReader};
use crate::parquet::{ParquetPlan, ParquetReader};
use crate::text::{TextPlan, TextReader};
use crate::{InputFile, InstructionSet};

/// How to read the files of one scan.
pub struct ReadPlan(Plan);

enum Plan {
    Text(Arc<TextPlan>),
    Parquet(Arc<ParquetPlan>),
    Orc(Arc<OrcPlan>),
}

/// The rows of one range of one file.
pub struct Reader(Rows);

enum Rows {
    Text(Box<TextReader>),
    Parquet(Box<ParquetReader>),
    Orc(Box<OrcReader>),
}

pub struct Batch {
    /// The wanted columns. From text, a buffer of strings has at least 64 readable bytes after its last string.
    pub columns: Vec<ArrayRef>,
    pub rows: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReadCounts {
    /// Bytes of the file as it is stored.
    pub bytes_read: u64,
    /// 1 when statistics rule out the whole file, from the range that starts at 0.
    pub files_skipped: u64,
    pub rows_skipped: u64,
    pub values_nulled: u64,
}

/// The errors of one file's ranges count in their order: a range may have started in the wrong place, and so
/// its rows and faults mean nothing, unless every range before it has ended well.
#[derive(Debug)]
pub enum ReadError {
    Fault(Diagnostic),
    /// The guess at where the next range's rows start was wrong. Read the file as one range.
    BadSplit,
}

impl From<Diagnostic> for ReadError {
    fn from(fault: Diagnostic) -> Self {
        Self::Fault(fault)
    }
}

impl ReadPlan {
    /// `fields` are all that a row holds; `wanted` are the indexes, ascending, of those to convert.
    pub fn new(format: &InputFormat, fields: &[Column], wanted: &[usize], settings: &Settings) -> Result<Self> {
        let request = |naming| Request::new(fields, wanted, naming);
        Ok(Self(match format {
            InputFormat::Text(_) | InputFormat::JsonLines(_) => {
                Plan::Text(Arc::new(TextPlan::new(format, fields, wanted, settings)?))
            }
            InputFormat::Parquet => Plan::Parquet(Arc::new(ParquetPlan::new(request(Naming::Merged)))),
            InputFormat::Table => Plan::Parquet(Arc::new(ParquetPlan::new(request(Naming::Table)))),
            InputFormat::Orc => Plan::Orc(Arc::new(OrcPlan::new(request(Naming::Merged))?)),
        }))
    }

    /// Lets readers skip rows that statistics show cannot meet the predicate.
    #[must_use]
    pub fn with_predicate(self, predicate: Option<&Predicate>) -> Self {
        self.with_request(|request| request.predicate = predicate.cloned())
    }

    /// Says whether the scan names just one file, which must then have every wanted field.
    #[must_use]
    pub fn with_one_file(self, one_file: bool) -> Self {
        self.with_request(|request| {
            if one_file && request.naming == Naming::Merged {
                request.naming = Naming::OneFile;
            }
        })
    }

    /// Sets how much text makes a batch. The rows are the same at any size.
    #[must_use]
    pub fn with_block_bytes(self, bytes: usize) -> Self {
        self.with_text(|plan| plan.block_bytes = bytes.max(4))
    }

    /// Works with these instructions, and not the best that there are. The rows are the same with any.
    #[must_use]
    pub fn with_instructions(self, instructions: InstructionSet) -> Self {
        self.with_text(|plan| plan.instructions = instructions)
            .with_request(|request| request.instructions = instructions)
    }

    fn with_text(mut self, change: impl FnOnce(&mut TextPlan)) -> Self {
        if let Plan::Text(plan) = &mut self.0 {
            change(unshared(plan));
        }
        self
    }

    fn with_request(mut self, change: impl FnOnce(&mut Request)) -> Self {
        match &mut self.0 {
            Plan::Text(_) => {}
            Plan::Parquet(plan) => change(&mut unshared(plan).request),
            Plan::Orc(plan) => change(&mut unshared(plan).request),
        }
        self
    }

    /// After a scan of Parquet or ORC: the wanted fields that no opened file had, and so were null throughout.
    pub fn fields_never_found(&self) -> Vec<Arc<str>> {
        match &self.0 {
            Plan::Text(_) => Vec::new(),
            Plan::Parquet(plan) => plan.request.never_found(),
            Plan::Orc(plan) => plan.request.never_found(),
        }
    }

    /// Whether the file may be read as several ranges.
    pub fn splittable(&self, file: &InputFile) -> bool {
        match &self.0 {
            Plan::Text(plan) => plan.splittable(file),
            Plan::Parquet(_) | Plan::Orc(_) => true,
        }
    }

    /// A reader of the rows, row groups or stripes that start in `range`. A file's ranges must cover it without
    /// overlapping.
    pub fn open(&self, file: &InputFile, range: Range<u64>) -> Result<Reader, ReadError> {
        Ok(Reader(match &self.0 {
            Plan::Text(plan) => Rows::Text(Box::new(plan.open(file, range)?)),
            Plan::Parquet(plan) => Rows::Parquet(Box::new(plan.open(file, range)?)),
            Plan::Orc(plan) => Rows::Orc(Box::new(plan.open(file, range)?)),
        }))
    }
}

fn unshared<T>(plan: &mut Arc<T>) -> &mut T {
    Arc::get_mut(plan).expect("a plan is set up before it opens a reader")
}

impl Reader {
    /// The next rows, of which there is at least one. An error ends the reader.
    pub fn next_batch(&mut self) -> Result<Option<Batch>, ReadError> {
        match &mut self.0 {
            Rows::Text(reader) => reader.next_batch(),
            Rows::Parquet(reader) => Ok(reader.next_batch()?),
            Rows::Orc(reader) => Ok(reader.next_batch()?),
        }
    }

    pub fn counts(&self) -> ReadCounts {
        match &self.0 {
            Rows::Text(reader) => reader.counts(),
            Rows::Parquet(reader) => reader.counts(),
            Rows::Orc(reader) => reader.counts(),
        }
    }
}
