//! Writing ORC 0.12, with statistics for the file, each stripe and each row group.

mod column;
mod runs;
mod statistics;
mod strings;
mod stripe;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, StructArray};
use arrow_schema::DataType;
use prost::Message;
use towada_ir::limits::DATA_DEPTH;
use towada_ir::{Bounds, Column, ColumnOptions, ColumnarOutput, Diagnostic, Kind, Result};

use self::column::ColumnWriter;
use self::stripe::StripeWriter;
use super::codec::{BLOCK_BYTES, Codec};
use super::proto::{Compression, Footer, GREGORIAN_CALENDAR, List, PostScript, Statistics, Stripe, Type, TypeKind};
use super::{MAGIC, OWN_WRITER};
use crate::Note;
use crate::columnar::{export, export_scalar, ordinary_scalar, ordinary_type, spell_guids};
use crate::encoder::GroupEncoder;

const STRIPE_ROWS: u64 = 1 << 20;
const STRIPE_BYTES: u64 = 64 << 20;
const GROUP_ROWS: u64 = 10_000;

pub(crate) struct OrcEncoder {
    path: String,
    codec: Codec,
    fields: Vec<(Column, ColumnOptions, DataType)>,
    /// These two have an item for each column of the type tree.
    types: Vec<Type>,
    writers: Vec<ColumnWriter>,
    stripe_rows: u64,
    stripe_bytes: usize,
    /// In the stripe under way.
    rows: u64,
    notes: Vec<Note>,
}

#[derive(Clone, Message)]
struct StripeNote {
    #[prost(message, required, tag = 1)]
    stripe: Stripe,
    #[prost(message, repeated, tag = 2)]
    statistics: Vec<Statistics>,
}

fn codec_of(options: &ColumnarOutput) -> Result<Codec> {
    let codec = options.columns.first().copied().unwrap_or_default().codec;
    if options.columns.iter().any(|column| column.codec != codec) {
        return Err(Diagnostic::error("all the columns of an ORC file have one codec"));
    }
    let kind = match codec {
        towada_ir::Codec::Uncompressed => Compression::None,
        towada_ir::Codec::Snappy => Compression::Snappy,
        towada_ir::Codec::Gzip => Compression::Zlib,
        towada_ir::Codec::Lz4 => Compression::Lz4,
        towada_ir::Codec::Zstd => Compression::Zstd,
        towada_ir::Codec::Brotli => return Err(Diagnostic::unsupported("ORC with Brotli")),
    };
    Ok(Codec { kind, block_bytes: BLOCK_BYTES })
}

impl OrcEncoder {
    pub(crate) fn new(options: &ColumnarOutput, columns: &[Column], path: &str) -> Result<Self> {
        let codec = codec_of(options)?;
        let mut encoder = Self {
            path: path.to_owned(),
            codec,
            fields: Vec::new(),
            types: vec![Type { kind: TypeKind::Struct.into(), ..Type::default() }],
            writers: vec![ColumnWriter::new(TypeKind::Struct, 0, codec, false)],
            stripe_rows: options.group_rows.unwrap_or(STRIPE_ROWS).clamp(1, 1 << 30),
            stripe_bytes: options.group_bytes.unwrap_or(STRIPE_BYTES).clamp(1, 1 << 30) as usize,
            rows: 0,
            notes: Vec::new(),
        };
        for (index, column) in columns.iter().enumerate() {
            let options = options.columns.get(index).copied().unwrap_or_default();
            if !(1..=38).contains(&options.precision) || options.scale > options.precision {
                let problem = "a precision must be from 1 to 38, and no less than the scale";
                return Err(Diagnostic::error(format!("cannot write column `{}`: {problem}", column.name)));
            }
            let scalar =
                |kind: &Kind| if *kind == Kind::Guid { DataType::Utf8View } else { ordinary_scalar(kind, &options) };
            let ordinary = ordinary_type(&column.ty, &scalar);
            encoder.add_column(0, &column.name, &ordinary, options.bloom_filter, 1)?;
            encoder.fields.push((column.clone(), options, ordinary));
        }
        Ok(encoder)
    }

    /// ORC has no unsigned types, so each takes the next wider one.
    fn add_column(
        &mut self,
        parent: usize,
        name: &str,
        ordinary: &DataType,
        has_filter: bool,
        depth: usize,
    ) -> Result<()> {
        let (id, mut digits, mut children) = (self.types.len(), None, &[][..]);
        let kind = match ordinary {
            DataType::Boolean => TypeKind::Boolean,
            DataType::Int8 => TypeKind::Byte,
            DataType::UInt8 | DataType::Int16 => TypeKind::Short,
            DataType::UInt16 | DataType::Int32 => TypeKind::Int,
            DataType::UInt32 | DataType::Int64 => TypeKind::Long,
            DataType::UInt64 | DataType::Decimal128(..) => {
                digits = Some(if let &DataType::Decimal128(precision, scale) = ordinary {
                    (precision, scale)
                } else {
                    (20, 0)
                });
                TypeKind::Decimal
            }
            DataType::Float32 => TypeKind::Float,
            DataType::Float64 => TypeKind::Double,
            DataType::Utf8View => TypeKind::String,
            DataType::BinaryView => TypeKind::Binary,
            DataType::Date32 => TypeKind::Date,
            DataType::Timestamp(..) => TypeKind::Timestamp,
            DataType::List(item) => {
                children = std::slice::from_ref(item);
                TypeKind::List
            }
            DataType::Map(entries, _) if let DataType::Struct(entry) = entries.data_type() => {
                children = entry;
                TypeKind::Map
            }
            DataType::Struct(fields) => {
                children = fields;
                TypeKind::Struct
            }
            other => unreachable!("no column is exported as {other}"),
        };
        if depth > DATA_DEPTH.max && !children.is_empty() {
            return Err(DATA_DEPTH.exceeded(format_args!("the schema of {} is too deep", self.path)));
        }
        let parent = &mut self.types[parent];
        parent.children.push(id as u32);
        parent.names.extend((parent.kind() == TypeKind::Struct).then(|| name.to_owned()));
        let (precision, scale) = digits.map(|(precision, scale)| (u32::from(precision), scale as u32)).unzip();
        self.types.push(Type { kind: kind.into(), precision, scale, ..Type::default() });
        self.writers.push(ColumnWriter::new(kind, digits.unwrap_or_default().1, self.codec, has_filter));
        children
            .iter()
            .try_for_each(|child| self.add_column(id, child.name(), child.data_type(), has_filter, depth + 1))
    }

    fn append(&mut self, columns: &[ArrayRef], start: usize, rows: usize) -> Result<()> {
        let writers = &mut self.writers.iter_mut();
        shred(&(std::sync::Arc::new(StructArray::new_empty_fields(rows, None)) as ArrayRef), writers);
        for ((column, options, ordinary), array) in self.fields.iter().zip(columns) {
            let leaves = &mut |leaf: &ArrayRef, kind: &Kind| match kind {
                Kind::Guid => Ok(spell_guids(leaf)),
                _ => export_scalar(leaf, kind, options),
            };
            let array = export(&array.slice(start, rows), &column.ty, ordinary, leaves);
            shred(&array.map_err(|misfit| misfit.in_output(&self.path, &column.name))?, writers);
        }
        self.rows += rows as u64;
        if self.rows.is_multiple_of(GROUP_ROWS) {
            self.writers.iter_mut().for_each(ColumnWriter::end_group);
        }
        Ok(())
    }

    fn write_stripe(&mut self, out: &mut Vec<u8>) {
        if !self.rows.is_multiple_of(GROUP_ROWS) {
            self.writers.iter_mut().for_each(ColumnWriter::end_group);
        }
        let mut stripe = StripeWriter::new(self.codec);
        let statistics = self.writers.iter_mut().map(|writer| writer.end_stripe(&mut stripe)).collect();
        self.notes
            .push(StripeNote { stripe: stripe.write(std::mem::take(&mut self.rows), out), statistics }.encode_to_vec());
    }
}

/// Gives an array to the next writer, and its children to those after it.
fn shred(array: &ArrayRef, writers: &mut std::slice::IterMut<ColumnWriter>) {
    writers.next().expect("each column has a writer").push(array);
    match array.data_type() {
        DataType::List(_) => shred(array.as_list::<i32>().values(), writers),
        DataType::Map(..) => array.as_map().entries().columns().iter().for_each(|part| shred(part, writers)),
        DataType::Struct(_) => {
            let valid = array.nulls().map(|nulls| BooleanArray::from(nulls.inner().clone()));
            for field in array.as_struct().columns() {
                let own = valid
                    .as_ref()
                    .map(|valid| arrow_select::filter::filter(field, valid).expect("the rows are the same"));
                shred(own.as_ref().unwrap_or(field), writers);
            }
        }
        _ => {}
    }
}

impl GroupEncoder for OrcEncoder {
    fn header(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(MAGIC.as_bytes());
    }

    fn encode(&mut self, columns: &[ArrayRef], rows: usize, out: &mut Vec<u8>) -> Result<()> {
        // A step is small beside a stripe, so that stripes come out close to their size.
        let bytes: usize = columns.iter().map(|column| column.get_buffer_memory_size()).sum();
        let step = (self.stripe_bytes / 8 * rows / bytes.max(1)).max(16);
        let mut start = 0;
        while start < rows {
            let room = (GROUP_ROWS - self.rows % GROUP_ROWS).min(self.stripe_rows - self.rows) as usize;
            let (count, before) = (step.min(room).min(rows - start), self.held_bytes());
            self.append(columns, start, count)?;
            start += count;
            let held = self.held_bytes();
            if self.rows == self.stripe_rows || held + held.saturating_sub(before) > self.stripe_bytes {
                self.write_stripe(out);
            }
        }
        Ok(())
    }

    fn held_bytes(&self) -> usize {
        self.writers.iter().map(ColumnWriter::held_bytes).sum()
    }

    fn flush(&mut self, out: &mut Vec<u8>) -> Result<Vec<Note>> {
        if self.rows > 0 {
            self.write_stripe(out);
        }
        Ok(std::mem::take(&mut self.notes))
    }

    fn footer(&mut self, notes: &[Note], out: &mut Vec<u8>) -> Result<Vec<Bounds>> {
        let encoded = |all: &[Statistics]| all.iter().map(|own| own.encode_to_vec().into()).collect();
        let mut footer = Footer {
            header_length: MAGIC.len() as u64,
            content_length: MAGIC.len() as u64,
            types: self.types.clone(),
            group_rows: GROUP_ROWS as u32,
            writer: OWN_WRITER,
            calendar: GREGORIAN_CALENDAR,
            software_version: Some(concat!("towada ", env!("CARGO_PKG_VERSION")).to_owned()),
            ..Footer::default()
        };
        let none = Statistics { values: Some(0), has_null: Some(false), ..Statistics::default() };
        let (mut totals, mut metadata) = (vec![none; self.types.len()], List::default());
        for note in notes {
            let StripeNote { stripe, statistics } = StripeNote::decode(&note[..]).expect("a note is as it was made");
            footer.stripes.push(Stripe { offset: footer.content_length, ..stripe });
            footer.content_length += stripe.index_length + stripe.data_length + stripe.footer_length;
            footer.rows += stripe.rows;
            metadata.items.push(List { items: encoded(&statistics) }.encode_to_vec().into());
            totals = totals.into_iter().zip(statistics).map(|(total, own)| total.merge(own)).collect();
        }
        footer.statistics = encoded(&totals);
        let script = PostScript {
            metadata_length: self.codec.pack_message(&metadata, out),
            footer_length: self.codec.pack_message(&footer, out),
            compression: self.codec.kind.into(),
            block_size: Some(BLOCK_BYTES as u64),
            version: vec![0, 12],
            // Each writer counts from here, after the mends that Java's made.
            writer_version: 6,
            magic: Some(MAGIC.to_owned()),
        };
        out.extend(script.encode_to_vec());
        out.push(script.encoded_len() as u8);
        Ok(Vec::new())
    }
}
