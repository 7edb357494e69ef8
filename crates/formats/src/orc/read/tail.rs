//! The end of a file: its postscript, its footer and the tree of its types, checked once so that readers can rely on
//! them.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, TimeUnit};
use bytes::{Bytes, BytesMut};
use prost::Message;
use towada_ir::Diagnostic;
use towada_ir::limits::{DATA_DEPTH, DECOMPRESSION};

use super::input::{Counted, Store};
use crate::orc::codec::{BLOCK_BYTES, Codec};
use crate::orc::proto::{Compression, Footer, PostScript, Stripe, Type, TypeKind};
use crate::orc::{Decoded, Fault, MAGIC};

/// Enough for most footers, and all of a small file.
const FIRST_READ: u64 = 16 << 10;

pub(super) struct Tail {
    /// Its stripes are in order and inside the file, and its types are a tree.
    pub footer: Footer,
    pub codec: Codec,
    pub writer_version: u32,
    pub fields: Fields,
    /// Where the stripes' statistics are.
    pub metadata: Range<u64>,
    /// The last bytes of the file.
    held: Arc<[(u64, Bytes)]>,
}

impl Tail {
    pub(super) fn read(counted: &Arc<Counted>) -> Decoded<Self> {
        let (name, length) = (&counted.file.listed.name, counted.file.listed.status.length);
        let (start, mut last) = (length.saturating_sub(FIRST_READ), BytesMut::new());
        counted.append(start..length, &mut last)?;
        let Some((script, footer_end)) = postscript(&last).map(|(script, at)| (script, start + at as u64)) else {
            return Err(not_orc(counted)?.into());
        };
        let unsupported = |what: &str| Fault::from(Diagnostic::unsupported(format!("{what}, as in {name},")));
        if script.version.first().is_some_and(|&major| major > 0) {
            return Err(unsupported("an ORC version later than 0.12"));
        }
        let kind = Compression::try_from(script.compression).map_err(|_| {
            unsupported(if script.compression == 6 { "ORC with Brotli" } else { "an unknown ORC codec" })
        })?;
        let codec = Codec { kind, block_bytes: script.block_size.map_or(BLOCK_BYTES, |size| size as usize) };
        if codec.is_on() && codec.block_bytes > DECOMPRESSION.max {
            return Err(DECOMPRESSION.exceeded(format_args!("the blocks of {name} are too large")).into());
        }
        let before =
            |end: u64, length| end.checked_sub(length).ok_or(Fault::Corrupt("its footer is longer than it is"));
        let footer_start = before(footer_end, script.footer_length)?;
        let metadata = before(footer_start, script.metadata_length)?..footer_start;
        let store = Store { counted: counted.clone(), held: [(start, last.into())].into(), codec };
        let footer: Footer = store.message(footer_start..footer_end, "its footer is malformed")?;
        if footer.encryption.is_some() {
            return Err(unsupported("ORC's encryption"));
        }
        check_stripes(&footer, metadata.start).ok_or(Fault::Corrupt("its stripes do not match its footer"))?;
        let root = Tree { types: &footer.types, next: 0, name }.next_type(0)?;
        let (DataType::Struct(fields), TypeKind::Struct) = (root, footer.types[0].kind()) else {
            return Err(unsupported("ORC whose rows are not structs"));
        };
        Ok(Self { footer, codec, writer_version: script.writer_version, fields, metadata, held: store.held })
    }

    pub(super) fn store(&self, counted: &Arc<Counted>) -> Store {
        Store { counted: counted.clone(), held: self.held.clone(), codec: self.codec }
    }
}

/// The postscript, and where in these last bytes of a file it starts. The earliest files have no magic in theirs.
fn postscript(last: &[u8]) -> Option<(PostScript, usize)> {
    let (&length, rest) = last.split_last()?;
    let start = rest.len().checked_sub(length.into())?;
    let script = PostScript::decode(&rest[start..]).ok()?;
    (script.footer_length > 0 && script.magic.as_ref().is_none_or(|magic| magic == MAGIC)).then_some((script, start))
}

fn not_orc(counted: &Counted) -> Decoded<Diagnostic> {
    let (name, mut first) = (&counted.file.listed.name, BytesMut::new());
    counted.append(0..counted.file.listed.status.length.min(4), &mut first)?;
    Ok(match &first[..] {
        [] | [b'O', b'R', b'C', ..] => Diagnostic::error(format!("{name} is truncated: it has no ORC footer"))
            .help("copy it again, or wait until it has been written"),
        b"PAR1" => Diagnostic::error(format!("{name} is not an ORC file")).help("it looks like Parquet"),
        _ => Diagnostic::error(format!("{name} is not an ORC file")),
    })
}

fn check_stripes(footer: &Footer, content_end: u64) -> Option<()> {
    let (mut end, mut rows) = (0, 0u64);
    for &Stripe { offset, index_length, data_length, footer_length, rows: own_rows } in &footer.stripes {
        (offset >= end).then_some(())?;
        end = [index_length, data_length, footer_length].into_iter().try_fold(offset, u64::checked_add)?;
        rows = rows.checked_add(own_rows)?;
    }
    (end <= content_end && rows == footer.rows).then_some(())
}

impl Type {
    /// A decimal's precision and scale. Hive 0.11 declared neither.
    pub(super) fn digits(&self) -> (u8, i8) {
        match self.precision() {
            0 => (38, 10),
            precision => (precision as u8, self.scale() as i8),
        }
    }

    /// The name of a child. A union reads as a struct of its `tag` and a field for each choice.
    pub(super) fn child_name(&self, index: usize) -> String {
        match self.kind() {
            TypeKind::Struct => self.names[index].clone(),
            TypeKind::Map => ["key", "value"][index].to_owned(),
            TypeKind::Union => format!("field{index}"),
            _ => "element".to_owned(),
        }
    }
}

struct Tree<'a> {
    types: &'a [Type],
    next: usize,
    name: &'a str,
}

impl Tree<'_> {
    fn next_type(&mut self, depth: usize) -> Decoded<DataType> {
        const MALFORMED: Fault = Fault::Corrupt("its schema is malformed");
        let ty = self.types.get(self.next).ok_or(MALFORMED)?;
        self.next += 1;
        let is_sound = match TypeKind::try_from(ty.kind) {
            Ok(TypeKind::Struct) => ty.children.len() == ty.names.len(),
            Ok(TypeKind::List) => ty.children.len() == 1,
            Ok(TypeKind::Map) => ty.children.len() == 2,
            Ok(TypeKind::Union) => ty.children.len() <= 256,
            Ok(TypeKind::Decimal) => ty.children.is_empty() && ty.precision() <= 38 && ty.scale() <= 38,
            Ok(_) => ty.children.is_empty(),
            // A type of a later version matches no declaration, and the other columns can still be read.
            Err(_) if ty.children.is_empty() => return Ok(DataType::LargeBinary),
            Err(_) => false,
        };
        if !is_sound {
            return Err(MALFORMED);
        }
        if depth > DATA_DEPTH.max && !ty.children.is_empty() {
            return Err(DATA_DEPTH.exceeded(format_args!("the schema of {} is too deep", self.name)).into());
        }
        let mut fields = Vec::new();
        for (index, &child) in ty.children.iter().enumerate() {
            if child as usize != self.next {
                return Err(MALFORMED);
            }
            fields.push(Field::new(ty.child_name(index), self.next_type(depth + 1)?, true));
        }
        Ok(match ty.kind() {
            TypeKind::Boolean => DataType::Boolean,
            TypeKind::Byte => DataType::Int8,
            TypeKind::Short => DataType::Int16,
            TypeKind::Int => DataType::Int32,
            TypeKind::Long => DataType::Int64,
            TypeKind::Float => DataType::Float32,
            TypeKind::Double => DataType::Float64,
            TypeKind::String | TypeKind::Varchar | TypeKind::Char => DataType::Utf8View,
            TypeKind::Binary => DataType::BinaryView,
            TypeKind::Timestamp | TypeKind::Instant => DataType::Timestamp(TimeUnit::Nanosecond, None),
            TypeKind::Date => DataType::Date32,
            TypeKind::Decimal => DataType::Decimal128(ty.digits().0, ty.digits().1),
            TypeKind::List => DataType::List(fields.remove(0).into()),
            TypeKind::Map => DataType::Map(Field::new_struct("entries", fields, false).into(), false),
            TypeKind::Struct => DataType::Struct(fields.into()),
            TypeKind::Union => {
                DataType::Struct([vec![Field::new("tag", DataType::UInt8, true)], fields].concat().into())
            }
        })
    }
}
