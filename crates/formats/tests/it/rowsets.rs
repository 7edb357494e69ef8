//! Random rowsets of every type, and their way through a columnar file.

use std::collections::BTreeSet;

use fastrand::Rng;
use towada_formats::{Encoder, ReadCounts, ReadError, ReadPlan};
use towada_ir::{Bounds, Column, InputFormat, Kind, OutputFormat, Predicate, Settings, Type, Value};
use towada_kernels::{array_of, value_at};
use towada_values::{DateTime, Decimal};

use crate::support::{columns, save};

pub(crate) const SCALARS: [Kind; 18] = {
    use Kind::*;
    [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64, Decimal, Char, String, Bytes, DateTime, TimeSpan, Guid]
};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rowset {
    pub(crate) fields: Vec<Column>,
    pub(crate) rows: Vec<Vec<Value>>,
}

/// Makes values. `exact` allows those that only a table keeps.
pub(crate) struct Maker {
    pub(crate) rng: Rng,
    pub(crate) exact: bool,
}

impl Maker {
    pub(crate) fn ty(&mut self, depth: u32) -> Type {
        let kind = match self.rng.u32(..if depth == 0 { 1 } else { 5 }) {
            0 | 1 => SCALARS[self.rng.usize(..SCALARS.len())].clone(),
            2 => Kind::Array(self.ty(depth - 1).into()),
            3 => Kind::Map(
                Type::required([Kind::I32, Kind::String][self.rng.usize(..2)].clone()).into(),
                self.ty(depth - 1).into(),
            ),
            _ => Kind::Struct(columns(&(0..self.rng.u8(1..4)).map(|_| self.ty(depth - 1)).collect::<Vec<_>>()).into()),
        };
        Type { kind, nullable: self.rng.u8(..4) > 0 }
    }

    /// A number of any length.
    fn bits(&mut self, most: u32) -> u128 {
        match self.rng.u8(..16) {
            0 => u128::MAX >> (128 - most),
            1 => 0,
            _ => self.rng.u128(..) >> (128 - self.rng.u32(1..=most)),
        }
    }

    pub(crate) fn value(&mut self, ty: &Type) -> Value {
        if ty.nullable && self.rng.u8(..5) == 0 { Value::Null } else { self.present(ty) }
    }

    pub(crate) fn present(&mut self, ty: &Type) -> Value {
        let text = |rng: &mut Rng| {
            let pieces = [
                "a",
                "b",
                "\0",
                "湖",
                "\u{10FFFF}",
                "a rather long run of text that goes on for some seventy bytes or more",
            ];
            (0..rng.u8(..5)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>()
        };
        match &ty.kind {
            Kind::Bool => Value::Bool(self.rng.bool()),
            Kind::Char if self.exact && self.rng.u8(..8) == 0 => Value::UInt(self.rng.u64(0xD800..0xE000)),
            Kind::Char => Value::UInt(self.bits(15) as u64),
            Kind::F32 | Kind::F64 => {
                let odd = [0.0, -0.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
                Value::real(odd.get(self.rng.usize(..30)).copied().unwrap_or(self.rng.f32() * 200.0 - 100.0).into())
            }
            Kind::Decimal if self.exact => {
                Value::Fixed(Decimal::new(self.rng.bool(), self.bits(96), self.rng.u32(..=28)).unwrap().to_bytes())
            }
            Kind::Decimal => Value::Fixed(Decimal::new(self.rng.bool(), self.bits(90) + 1, 8).unwrap().to_bytes()),
            Kind::String => Value::string(text(&mut self.rng)),
            Kind::Bytes => {
                Value::Bytes(text(&mut self.rng).bytes().map(|byte| if byte > 100 { 255 } else { byte }).collect())
            }
            Kind::DateTime => {
                let ticks = (self.bits(62) as i64).min(DateTime::MAX.0);
                Value::Int(if self.exact { ticks | self.rng.i64(0..3) << 62 } else { ticks / 10 * 10 })
            }
            Kind::TimeSpan => Value::Int(self.bits(64) as i64),
            Kind::Guid => Value::Fixed(self.bits(128).to_le_bytes()),
            Kind::Array(item) => Value::List((0..self.rng.u8(..4)).map(|_| self.value(item)).collect()),
            Kind::Map(key, value) => {
                let keys: BTreeSet<Value> = (0..self.rng.u8(..4)).map(|_| self.present(key)).collect();
                Value::List(keys.into_iter().map(|key| Value::List([key, self.value(value)].into())).collect())
            }
            Kind::Struct(fields) => Value::List(fields.iter().map(|field| self.value(&field.ty)).collect()),
            kind => {
                let range = kind.integer_range().unwrap();
                let number =
                    (self.bits(64) as i128 * if self.rng.bool() { 1 } else { -1 }).clamp(*range.start(), *range.end());
                if kind.is_signed() { Value::Int(number as i64) } else { Value::UInt(number as u64) }
            }
        }
    }

    /// Values that are all different, or few, or in runs, or sorted, so that each encoding has its turn.
    fn column(&mut self, ty: &Type, rows: usize) -> Vec<Value> {
        let distinct = [1, 3, 200, rows][self.rng.usize(..4)].max(1);
        let pool: Vec<Value> = (0..distinct).map(|_| self.value(ty)).collect();
        let mut values: Vec<Value> = (0..rows)
            .map(|row| pool[if distinct == rows { row } else { self.rng.usize(..distinct) }].clone())
            .collect();
        if self.rng.bool() {
            values.sort();
        }
        values
    }

    pub(crate) fn rowset(&mut self, types: &[Type], rows: usize) -> Rowset {
        let values: Vec<_> = types.iter().map(|ty| self.column(ty, rows)).collect();
        Rowset {
            fields: columns(types),
            rows: (0..rows).map(|row| values.iter().map(|column| column[row].clone()).collect()).collect(),
        }
    }
}

impl Rowset {
    /// Writes as the engine does: each task's rows in sliced batches, and a footer from another encoder.
    pub(crate) fn try_write(&self, format: &OutputFormat, task_rows: usize) -> Result<(Vec<u8>, Vec<Bounds>), String> {
        let encoder =
            || Encoder::new(format, &self.fields, "out", &Settings::default()).map_err(|fault| fault.to_string());
        let (mut file, mut notes, mut worker) = (Vec::new(), Vec::new(), encoder()?);
        encoder()?.header(&mut file).unwrap();
        for task in self.rows.chunks(task_rows) {
            let column = |(index, field): (usize, &Column)| {
                array_of(&task.iter().map(|row| row[index].clone()).collect::<Vec<_>>(), &field.ty)
            };
            let (arrays, mut part): (Vec<_>, _) = (self.fields.iter().enumerate().map(column).collect(), Vec::new());
            for start in (0..task.len()).step_by(3001) {
                let count = 3001.min(task.len() - start);
                let batch: Vec<_> = arrays.iter().map(|array| array.slice(start, count)).collect();
                worker.encode(&batch, count, &mut part).map_err(|fault| fault.to_string())?;
            }
            notes.extend(worker.flush(&mut part).unwrap());
            file.extend(part);
        }
        let mut footer = Vec::new();
        let bounds = encoder()?.footer(&notes, &mut footer).unwrap();
        Ok(([file, footer].concat(), bounds))
    }

    pub(crate) fn write(&self, format: &OutputFormat, task_rows: usize) -> Vec<u8> {
        self.try_write(format, task_rows).unwrap().0
    }
}

/// Reads a file as three ranges.
pub(crate) fn read(
    format: &InputFormat,
    fields: &[Column],
    predicate: Option<&Predicate>,
    bytes: &[u8],
) -> Result<(Vec<Vec<Value>>, ReadCounts), String> {
    let (_stored, file) = save("in", bytes);
    let wanted: Vec<usize> = (0..fields.len()).collect();
    let plan = ReadPlan::new(format, fields, &wanted, &Settings::default()).unwrap().with_predicate(predicate);
    let message = |error| if let ReadError::Fault(fault) = error { fault.to_string() } else { panic!("a bad split") };
    let (mut rows, mut total, step) = (Vec::new(), ReadCounts::default(), file.status.length / 3 + 1);
    for part in 0..3 {
        let mut reader = plan.open(&file, part * step..file.status.length.min((part + 1) * step)).map_err(message)?;
        while let Some(batch) = reader.next_batch().map_err(message)? {
            assert!((1..=8192).contains(&batch.rows) && batch.columns.iter().all(|column| column.len() == batch.rows));
            let row = |row| {
                batch.columns.iter().zip(fields).map(|(column, field)| value_at(column, row, &field.ty)).collect()
            };
            rows.extend((0..batch.rows).map(row));
        }
        total.bytes_read += reader.counts().bytes_read;
        total.files_skipped += reader.counts().files_skipped;
    }
    Ok((rows, total))
}
