//! What a file's footers say, for people.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_schema::{DataType, Field};
use prost::Message;
use towada_ir::{Bounds, Kind, Result};

use super::input::Counted;
use super::statistics::Summary;
use super::stripe::Streams;
use super::tail::Tail;
use crate::InputFile;
use crate::columnar::declared_type;
use crate::description::{Description, LeafDescription};
use crate::orc::Decoded;
use crate::orc::proto::{EncodingKind, Statistics, StreamKind, TypeKind};

/// What the stripes say of one column.
#[derive(Clone, Default)]
struct Usage {
    bytes: u64,
    encodings: BTreeSet<&'static str>,
    indexes: BTreeSet<&'static str>,
}

pub(crate) fn describe(file: &InputFile) -> Result<Description> {
    let counted = Counted::open(file)?;
    let tail = Tail::read(&counted).map_err(|fault| counted.explain(fault))?;
    let usages = usages(&tail, &counted).map_err(|fault| counted.explain(fault))?;
    let mut leaves = Leaves { tail: &tail, usages, found: Vec::new() };
    leaves.add(0, "", &DataType::Struct(tail.fields.clone()), Some(tail.footer.rows));
    let programs = ["ORC Java", "ORC C++", "Presto", "ORC Go", "Trino", "cuDF"];
    let writer =
        format!("{} {}", programs.get(tail.footer.writer as usize).unwrap_or(&""), tail.footer.software_version());
    let column = |(field, &id): (&Arc<Field>, &u32)| {
        let is_full = leaves.values(id as usize) == Some(tail.footer.rows) && tail.footer.rows > 0;
        (field.name().clone(), declared_type(field.data_type(), !is_full))
    };
    Ok(Description {
        writer: writer.trim().to_owned(),
        rows: tail.footer.rows,
        groups: tail.footer.stripes.len(),
        columns: tail.fields.iter().zip(&tail.footer.types[0].children).map(column).collect(),
        leaves: leaves.found,
    })
}

fn usages(tail: &Tail, counted: &Arc<Counted>) -> Decoded<Vec<Usage>> {
    let mut usages = vec![Usage::default(); tail.footer.types.len()];
    for stripe in &tail.footer.stripes {
        let footer = Streams::read(stripe, tail.store(counted), |_| false)?.footer;
        for stream in footer.streams {
            let Some(usage) = usages.get_mut(stream.column as usize) else { continue };
            usage.bytes += stream.length;
            match StreamKind::try_from(stream.kind) {
                Ok(StreamKind::RowIndex) => usage.indexes.extend(["row groups"]),
                Ok(StreamKind::BloomFilter) => usage.indexes.extend(["bloom"]),
                _ => {}
            }
        }
        for (usage, encoding) in usages.iter_mut().zip(footer.encodings) {
            usage.encodings.insert(match encoding.kind() {
                EncodingKind::Direct => "direct",
                EncodingKind::Dictionary => "dictionary",
                EncodingKind::DirectV2 => "direct v2",
                EncodingKind::DictionaryV2 => "dictionary v2",
            });
        }
    }
    Ok(usages)
}

struct Leaves<'a> {
    tail: &'a Tail,
    usages: Vec<Usage>,
    found: Vec<LeafDescription>,
}

impl Leaves<'_> {
    fn values(&self, id: usize) -> Option<u64> {
        Statistics::decode(&**self.tail.footer.statistics.get(id)?).ok()?.values
    }

    /// `rows` is how many values and nulls the column has, which is not recorded for those inside a list.
    fn add(&mut self, id: usize, path: &str, data_type: &DataType, rows: Option<u64>) {
        let ty = &self.tail.footer.types[id];
        let (children, child_rows) = match data_type {
            DataType::List(item) => (std::slice::from_ref(item), None),
            DataType::Map(entries, _) if let DataType::Struct(entry) = entries.data_type() => (&entry[..], None),
            DataType::Struct(fields) => (&fields[fields.len() - ty.children.len()..], rows),
            _ => return self.add_scalar(id, path, data_type, rows),
        };
        for (field, &child) in children.iter().zip(&ty.children) {
            let path = if id == 0 { field.name().clone() } else { format!("{path}.{}", field.name()) };
            self.add(child as usize, &path, field.data_type(), child_rows);
        }
    }

    fn add_scalar(&mut self, id: usize, path: &str, data_type: &DataType, rows: Option<u64>) {
        let (footer, usage) = (&self.tail.footer, &self.usages[id]);
        let kind = declared_type(data_type, false).map_or(Kind::Bytes, |ty| ty.kind);
        let summary = |statistics| Summary { statistics, rows: rows.unwrap_or(u64::MAX), in_utc: true };
        let joined = |names: &BTreeSet<&str>| Vec::from_iter(names.iter().copied()).join(", ");
        self.found.push(LeafDescription {
            path: path.to_owned(),
            stored_type: match (TypeKind::try_from(footer.types[id].kind), footer.types[id].digits()) {
                (Ok(TypeKind::Decimal), (precision, scale)) => format!("decimal({precision},{scale})"),
                (Ok(kind), _) => format!("{kind:?}").to_lowercase(),
                (Err(_), _) => "unknown".to_owned(),
            },
            encodings: joined(&usage.encodings),
            codec: if self.tail.codec.is_on() {
                format!("{:?}", self.tail.codec.kind).to_lowercase()
            } else {
                "uncompressed".to_owned()
            },
            indexes: joined(&usage.indexes),
            bytes: usage.bytes,
            nulls: rows.zip(self.values(id)).and_then(|(rows, values)| rows.checked_sub(values)),
            bounds: footer.statistics.get(id).map_or(Bounds::UNKNOWN, |own| self.tail.bounds(id, &kind, summary(own))),
            kind,
        });
    }
}
