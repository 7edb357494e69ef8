//! Writing Parquet.
//!
//! Each batch is converted to ordinary Arrow and appended to one [`ChunkBuilder`] for each leaf. When a row group is
//! full, each builder picks the encoding that makes its values smallest, and writes its pages.

mod chunk;
mod footer;
mod levels;
mod numbers;
mod strings;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field};
use towada_ir::{Bounds, Codec, Column, ColumnOptions, ColumnarOutput, Diagnostic, Kind, Result};

use self::chunk::{ChunkBuilder, Scratch};
use self::footer::GroupNote;
use super::MAGIC;
use super::schema::{Element, Schema};
use super::table::{self, Extra};
use crate::Note;
use crate::columnar::{export, export_scalar, ordinary_scalar, ordinary_type};
use crate::encoder::GroupEncoder;

const GROUP_ROWS: usize = 1 << 20;
const GROUP_BYTES: usize = 64 << 20;

pub(crate) struct ParquetEncoder {
    path: String,
    is_table: bool,
    columns: Vec<Written>,
    /// The columns, and then the extra ones of a table.
    fields: Vec<Field>,
    schema: Schema,
    /// One for each leaf.
    builders: Vec<ChunkBuilder>,
    group_rows: usize,
    group_bytes: usize,
    rows: usize,
    notes: Vec<Note>,
    scratch: Scratch,
}

struct Written {
    column: Column,
    options: ColumnOptions,
    extras: Vec<Extra>,
}

impl ParquetEncoder {
    /// Without options, the file is a table's.
    pub(crate) fn new(options: Option<&ColumnarOutput>, columns: &[Column], path: &str) -> Result<Self> {
        let is_table = options.is_none();
        let written = |(index, column): (usize, &Column)| {
            let own = options.map(|options| options.columns.get(index).copied().unwrap_or_default());
            let options = own.unwrap_or(ColumnOptions { codec: Codec::Zstd, ..ColumnOptions::default() });
            check(column, &options)?;
            Ok(Written {
                column: column.clone(),
                options,
                extras: if is_table { table::extras(column) } else { Vec::new() },
            })
        };
        let columns = columns.iter().enumerate().map(written).collect::<Result<Vec<_>>>()?;
        let visible = columns.iter().map(|Written { column, options, .. }| {
            let scalar =
                |kind: &Kind| if is_table { table::visible_scalar(kind) } else { ordinary_scalar(kind, options) };
            (Field::new(&*column.name, ordinary_type(&column.ty, &scalar), column.ty.nullable), *options)
        });
        let extras =
            columns.iter().flat_map(|written| written.extras.iter().map(|extra| (extra.field(), written.options)));
        let (fields, field_options): (Vec<_>, Vec<_>) = visible.chain(extras).unzip();
        let schema = Schema::new(&Element::list(&fields)).map_err(|flaw| flaw.at(path))?;
        let mut builders = Vec::new();
        for (node, options) in schema.columns.iter().zip(&field_options) {
            builders.extend(node.leaves().into_iter().map(|leaf| ChunkBuilder::new(&schema.leaves[leaf], options)));
        }
        let limit = |limit: Option<u64>, usual| limit.map_or(usual, |limit| limit.clamp(1, 1 << 30) as usize);
        Ok(Self {
            path: path.to_owned(),
            is_table,
            columns,
            fields,
            schema,
            builders,
            group_rows: limit(options.and_then(|options| options.group_rows), GROUP_ROWS),
            group_bytes: limit(options.and_then(|options| options.group_bytes), GROUP_BYTES),
            rows: 0,
            notes: Vec::new(),
            scratch: Scratch::default(),
        })
    }

    fn append(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let (mut visible, mut extras) = (Vec::new(), Vec::new());
        for ((Written { column, options, extras: kinds }, field), array) in
            self.columns.iter().zip(&self.fields).zip(columns)
        {
            let converted = match self.is_table {
                true => table::split(array, &column.ty, field.data_type(), kinds),
                false => {
                    export(array, &column.ty, field.data_type(), &mut |leaf, kind| export_scalar(leaf, kind, options))
                        .map(|array| vec![array])
                }
            };
            let mut converted = converted.map_err(|misfit| misfit.in_output(&self.path, &column.name))?.into_iter();
            visible.extend(converted.next());
            extras.extend(converted);
        }
        for (node, array) in self.schema.columns.iter().zip(visible.iter().chain(&extras)) {
            if !node.place.is_optional && array.null_count() > 0 {
                return Err(Diagnostic::error(format!(
                    "cannot write {}: column `{}` holds a null",
                    self.path, node.name
                )));
            }
            levels::shred(node, array, &mut self.builders);
        }
        Ok(())
    }

    fn write_group(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let (start, mut note) = (out.len(), GroupNote::new(std::mem::take(&mut self.rows) as u64));
        let visible = self.schema.leaves.len() - (self.fields.len() - self.columns.len());
        for (index, builder) in self.builders.iter_mut().enumerate() {
            let at = out.len();
            let written =
                builder.write(&mut self.scratch, out).map_err(|error| Diagnostic::io("write", &self.path, &error))?;
            let is_zero = |bound: &Vec<u8>| bound.iter().all(|&byte| byte == 0);
            let is_idle = index >= visible
                && written.chunk.statistics.bounds.as_ref().is_none_or(|(a, b)| is_zero(a) && is_zero(b));
            note.add(written, (at - start) as u64, is_idle.then(|| out.split_off(at)));
        }
        self.notes.push(note.encode(&self.schema.leaves, (out.len() - start) as u64));
        Ok(())
    }
}

/// About what an array's own rows take. Its buffers may hold far more.
fn rough_bytes(array: &dyn Array) -> usize {
    let lengths = |views: &[u128]| views.iter().map(|&view| view as u32 as usize).sum();
    let inside = match array.data_type() {
        DataType::Utf8View => lengths(array.as_string_view().views()),
        DataType::BinaryView => lengths(array.as_binary_view().views()),
        DataType::Struct(_) => array.as_struct().columns().iter().map(|field| rough_bytes(field)).sum(),
        DataType::List(_) => {
            let (items, ends) = (array.as_list::<i32>().values(), array.as_list::<i32>().offsets());
            rough_bytes(&items.slice(ends[0] as usize, (ends[array.len()] - ends[0]) as usize))
        }
        _ => 0,
    };
    inside + 8 * array.len()
}

fn check(column: &Column, options: &ColumnOptions) -> Result<()> {
    fn has_empty_struct(ty: &towada_ir::Type) -> bool {
        match &ty.kind {
            Kind::Struct(fields) => fields.is_empty() || fields.iter().any(|field| has_empty_struct(&field.ty)),
            _ => ty.element().is_some_and(|element| has_empty_struct(&element)),
        }
    }
    let problem = match options {
        _ if has_empty_struct(&column.ty) => "Parquet has no struct without fields",
        ColumnOptions { precision: 1..=38, scale, .. } if *scale <= options.precision => return Ok(()),
        _ => "a precision must be from 1 to 38, and no less than the scale",
    };
    Err(Diagnostic::error(format!("cannot write column `{}`: {problem}", column.name)))
}

impl GroupEncoder for ParquetEncoder {
    fn header(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(MAGIC);
    }

    fn encode(&mut self, columns: &[ArrayRef], rows: usize, out: &mut Vec<u8>) -> Result<()> {
        // A step is small beside a group, so that groups come out close to their size.
        let bytes: usize = columns.iter().map(|column| rough_bytes(column)).sum();
        let step = (self.group_bytes / 8 * rows / bytes.max(1)).clamp(16, chunk::STEP_ROWS);
        let mut start = 0;
        while start < rows {
            let to_page_end = chunk::STEP_ROWS - self.rows % chunk::STEP_ROWS;
            let (count, before) =
                (step.min(to_page_end).min(rows - start).min(self.group_rows - self.rows), self.held_bytes());
            self.append(&columns.iter().map(|column| column.slice(start, count)).collect::<Vec<_>>())?;
            (start, self.rows) = (start + count, self.rows + count);
            let held = self.held_bytes();
            if self.rows == self.group_rows || held + held.saturating_sub(before) > self.group_bytes {
                self.write_group(out)?;
            }
        }
        Ok(())
    }

    fn held_bytes(&self) -> usize {
        self.builders.iter().map(ChunkBuilder::held_bytes).sum()
    }

    fn flush(&mut self, out: &mut Vec<u8>) -> Result<Vec<Note>> {
        if self.rows > 0 {
            self.write_group(out)?;
        }
        Ok(std::mem::take(&mut self.notes))
    }

    fn footer(&mut self, notes: &[Note], out: &mut Vec<u8>) -> Result<Vec<Bounds>> {
        self.write_footer(notes, out).map_err(|flaw| flaw.at(&self.path))
    }
}
