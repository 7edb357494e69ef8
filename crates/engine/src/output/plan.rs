//! How one output's rows become files.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use towada_formats::Encoder;
use towada_ir::catalog::{Distribution, Id, Label};
use towada_ir::{
    Column, Destination, Kind, Output, OutputFormat, PathPart, Settings, SortKey, TableWrite, Type, Value,
};

use crate::failure::Result;
use crate::keys::Keys;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SinkPlan {
    pub index: usize,
    pub output: Output,
    pub input: Vec<Column>,
    /// The columns that a row's bucket is the hash of, and the number of buckets. The bucket is the input's last column.
    pub buckets: Option<(Keys, u32)>,
    /// Where this output's staged files go.
    pub folder: PathBuf,
}

/// Rows with different keys never share a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum FileKey {
    /// As the script would name it.
    Path(String),
    /// A table's partition, and a bucket in it.
    Table(Label, Option<u32>),
}

impl SinkPlan {
    /// `input_bytes` is a guess at the size of the rows.
    pub(super) fn new(index: usize, output: &Output, input: &[Column], input_bytes: u64, folder: PathBuf) -> Self {
        let mut plan = Self { index, output: output.clone(), input: input.to_vec(), buckets: None, folder };
        let Destination::Table(TableWrite { table, partitions, .. }) = &output.destination else { return plan };
        let input_bytes = input_bytes / (*partitions).max(1) as u64;
        let by_size = if input_bytes < 1 << 20 { 1 } else { (input_bytes >> 26).clamp(8, 256) as u32 };
        let (hashed, count) = (table.hashed_by(), plan.distribution().and_then(|by| by.count).unwrap_or(by_size));
        if !hashed.is_empty() && count > 1 {
            let bucket = SortKey { column: input.len(), descending: false, nulls_first: false };
            let partitions: Vec<usize> = table.positions(&table.layout.partitioned_by).collect();
            plan.output.order.insert(output.order.partition_point(|key| partitions.contains(&key.column)), bucket);
            plan.input.push(Column::new("$bucket", Type::required(Kind::U32)));
            plan.buckets = Some((Keys::new(hashed, input), count));
        }
        plan
    }

    pub(crate) fn distribution(&self) -> Option<&Distribution> {
        match &self.output.destination {
            Destination::Table(write) => write.table.layout.distribution.as_ref(),
            Destination::Files(_) => None,
        }
    }

    pub(crate) fn is_columnar(&self) -> bool {
        !matches!(self.output.format, OutputFormat::Text(_) | OutputFormat::JsonLines)
    }

    /// The input columns that a row's [`FileKey`] comes from.
    pub(crate) fn key_columns(&self) -> Vec<usize> {
        let in_path = |part: &PathPart| if let PathPart::Column(column, _) = part { Some(*column) } else { None };
        match &self.output.destination {
            Destination::Files(path) => path.parts.iter().filter_map(in_path).collect(),
            Destination::Table(TableWrite { table, .. }) => table
                .positions(&table.layout.partitioned_by)
                .chain(self.buckets.as_ref().map(|_| self.input.len() - 1))
                .collect(),
        }
    }

    pub(super) fn key(&self, value: &dyn Fn(usize) -> Value) -> Result<FileKey> {
        Ok(match &self.output.destination {
            Destination::Files(path) => FileKey::Path(towada_lake::spell_path(path, &self.input, value)?),
            Destination::Table(TableWrite { table, .. }) => {
                let bucket = self.buckets.as_ref().and_then(|_| value(self.input.len() - 1).as_i64());
                FileKey::Table(
                    table.label(table.positions(&table.layout.partitioned_by).map(value)),
                    bucket.map(|bucket| bucket as u32),
                )
            }
        })
    }

    /// What messages call the file.
    pub(super) fn name(&self, key: Option<&FileKey>) -> String {
        match (key, &self.output.destination) {
            (Some(FileKey::Path(path)), _) => path.clone(),
            (_, Destination::Files(path)) => path.to_string(),
            (_, Destination::Table(write)) => format!("table {}", write.name),
        }
    }

    /// An encoder, and what each file starts with.
    pub(super) fn encoder(&self, settings: &Settings) -> Result<(Encoder, Vec<u8>)> {
        let column = |(column, name): &(usize, Arc<str>)| Column::new(name.clone(), self.input[*column].ty.clone());
        let columns: Vec<Column> = self.output.columns.iter().map(column).collect();
        let mut encoder = Encoder::new(&self.output.format, &columns, &self.name(None), settings)?;
        let mut header = Vec::new();
        encoder.header(&mut header)?;
        Ok((encoder, header))
    }

    pub(super) fn new_file(&self) -> PathBuf {
        self.folder.join(Id::random().to_string())
    }
}
