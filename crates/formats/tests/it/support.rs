use std::io::Write;
use std::sync::Arc;

use arrow_array::ArrayRef;
use tempfile::NamedTempFile;
use towada_formats::{Batch, Encoder, InputFile, InstructionSet, ReadCounts, ReadError, ReadPlan};
use towada_ir::{Column, InputFormat, Kind, OutputFormat, Settings, TextDialect, TextInput, Type};

pub(crate) fn columns(types: &[Type]) -> Vec<Column> {
    types.iter().zip('a'..).map(|(ty, name)| Column::new(name.to_string(), ty.clone())).collect()
}

pub(crate) fn csv() -> TextInput {
    TextInput::new(TextDialect::new(','))
}

pub(crate) const INT: Type = Type::required(Kind::I32);

pub(crate) fn save(name: &str, bytes: &[u8]) -> (NamedTempFile, InputFile) {
    let mut stored = NamedTempFile::new().unwrap();
    stored.write_all(bytes).unwrap();
    let location = towada_storage::Location::Local(stored.path().into());
    let file = InputFile { status: location.status().unwrap(), location, name: name.into() };
    (stored, file)
}

/// One way to read a file.
#[derive(Clone)]
pub(crate) struct Reading {
    pub(crate) format: InputFormat,
    pub(crate) fields: Vec<Column>,
    pub(crate) wanted: Vec<usize>,
    pub(crate) name: &'static str,
    pub(crate) block_bytes: usize,
    pub(crate) range_bytes: u64,
    pub(crate) instructions: InstructionSet,
}

impl Reading {
    pub(crate) fn new(format: InputFormat, types: &[Type]) -> Self {
        let (fields, wanted) = (columns(types), (0..types.len()).collect());
        let instructions = InstructionSet::available()[0];
        Self { format, fields, wanted, name: "in.txt", block_bytes: 4096, range_bytes: 1 << 40, instructions }
    }

    pub(crate) fn text(input: TextInput, types: &[Type]) -> Self {
        Self::new(InputFormat::Text(input), types)
    }

    pub(crate) fn plan(&self) -> Arc<ReadPlan> {
        let plan = ReadPlan::new(&self.format, &self.fields, &self.wanted, &Settings::default()).unwrap();
        Arc::new(plan.with_block_bytes(self.block_bytes).with_instructions(self.instructions))
    }

    /// Reads each range in turn, and gives up at a bad split.
    pub(crate) fn ranges(&self, file: &InputFile) -> Result<(Vec<Batch>, ReadCounts), ReadError> {
        let (plan, mut batches, mut total) = (self.plan(), Vec::new(), ReadCounts::default());
        for start in (0..file.status.length.max(1)).step_by(self.range_bytes as usize) {
            let mut reader = plan.open(file, start..start + self.range_bytes)?;
            while let Some(batch) = reader.next_batch()? {
                batches.push(batch);
            }
            total.bytes_read += reader.counts().bytes_read;
            total.rows_skipped += reader.counts().rows_skipped;
            total.values_nulled += reader.counts().values_nulled;
        }
        Ok((batches, total))
    }

    /// Reads as the engine does: again, and whole, after a bad split.
    pub(crate) fn batches(&self, bytes: &[u8]) -> Result<(Vec<Batch>, ReadCounts), String> {
        let (_stored, file) = save(self.name, bytes);
        match self.ranges(&file) {
            Err(ReadError::BadSplit) if self.range_bytes < file.status.length => {
                Self { range_bytes: 1 << 40, ..self.clone() }.batches(bytes)
            }
            Err(ReadError::BadSplit) => panic!("a whole file cannot be split badly"),
            Err(ReadError::Fault(fault)) => Err(fault.to_string()),
            Ok(read) => Ok(read),
        }
    }

    /// The rows as JSON Lines, which shows every value exactly.
    pub(crate) fn read(&self, bytes: &[u8]) -> Result<(String, ReadCounts), String> {
        let (batches, counts) = self.batches(bytes)?;
        let wanted: Vec<Column> = self.wanted.iter().map(|&index| self.fields[index].clone()).collect();
        let json = batches
            .iter()
            .flat_map(|batch| write(&OutputFormat::JsonLines, &wanted, "out", &batch.columns, batch.rows));
        Ok((String::from_utf8(json.collect()).unwrap(), counts))
    }

    pub(crate) fn rows(&self, bytes: impl AsRef<[u8]>) -> String {
        self.read(bytes.as_ref()).unwrap().0
    }

    #[track_caller]
    pub(crate) fn assert_fault(&self, bytes: impl AsRef<[u8]>, parts: &[&str]) {
        let message = self.read(bytes.as_ref()).map(|_| ()).unwrap_err();
        assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in: {message}");
    }
}

pub(crate) fn write(
    format: &OutputFormat,
    columns: &[Column],
    path: &str,
    arrays: &[ArrayRef],
    rows: usize,
) -> Vec<u8> {
    let (mut encoder, mut out) = (Encoder::new(format, columns, path, &Settings::default()).unwrap(), Vec::new());
    encoder.header(&mut out).unwrap();
    encoder.encode(arrays, rows, &mut out).unwrap();
    out
}
