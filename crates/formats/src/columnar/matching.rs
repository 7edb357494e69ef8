//! Finding a scan's declared fields in one file's schema.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow_schema::{DataType, Field, FieldRef, Fields};
use towada_ir::{Column, Diagnostic, Kind, Result, Type, excerpt};

use super::{Naming, Request};

/// How a value of a declared type is made from a stored one. What it does not name need not be read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    /// The file lacks it.
    Absent,
    Scalar,
    /// An array or map, from a stored list or map with such items.
    Items(Box<Source>),
    /// A struct, from a stored struct. Each part is a `Member` or `Absent`.
    Fields(Vec<Source>),
    /// From the first field with this name of a stored struct, or of the file's row.
    Member(String, Box<Source>),
}

/// The bits of [`Request::found`].
const FOUND: u8 = 1;
const LACKED: u8 = 2;

impl Request {
    /// For each declared field, its source in the file's row, if it is wanted or the predicate tests it.
    pub(crate) fn sources(&self, stored: &Fields, file: &str) -> Result<Vec<Option<Source>>> {
        let (matcher, names) = (Matcher { naming: self.naming, file }, Names::new(stored));
        let tested = self.predicate.iter().flat_map(towada_ir::Predicate::fields);
        let mut sources = vec![None; self.fields.len()];
        for index in self.wanted.iter().copied().chain(tested) {
            let field = &self.fields[index];
            let source = matcher.field(field, &field.name, &self.fields, &names)?;
            self.found[index].fetch_or(if source == Source::Absent { LACKED } else { FOUND }, Relaxed);
            sources[index] = Some(source);
        }
        Ok(sources)
    }

    /// The names of the fields that were sought in some files, and were in none of them.
    pub(crate) fn never_found(&self) -> Vec<Arc<str>> {
        let fields = self.fields.iter().zip(&self.found).filter(|_| self.naming == Naming::Merged);
        fields.filter(|(_, found)| found.load(Relaxed) == LACKED).map(|(field, _)| field.name.clone()).collect()
    }
}

struct Matcher<'a> {
    naming: Naming,
    file: &'a str,
}

/// A struct's fields, by name.
struct Names<'a> {
    fields: &'a Fields,
    exact: HashMap<&'a str, &'a Field>,
    folded: HashMap<String, Vec<&'a Field>>,
}

impl<'a> Names<'a> {
    fn new(fields: &'a Fields) -> Self {
        let mut names = Self { fields, exact: HashMap::new(), folded: HashMap::new() };
        for field in fields {
            names.exact.entry(field.name()).or_insert(field);
            names.folded.entry(field.name().to_lowercase()).or_default().push(field);
        }
        names
    }
}

impl Matcher<'_> {
    /// `path` names the field in messages.
    fn field(&self, field: &Column, path: &str, siblings: &[Column], names: &Names) -> Result<Source> {
        if let Some(source) = self.member(&field.name, &field.ty, path, names)? {
            return Ok(source);
        }
        if self.naming == Naming::Table {
            return Ok(Source::Absent);
        }
        let meant = misspelt(&field.name, siblings, names.fields);
        if self.naming == Naming::Merged && field.ty.nullable && meant.is_none() {
            return Ok(Source::Absent);
        }
        let listed: Vec<&str> = names.fields.iter().take(40).map(|field| field.name().as_str()).collect();
        let more = if names.fields.len() > listed.len() { ", ..." } else { "" };
        let advice = match meant {
            Some(name) => format!("did you mean `{name}`? "),
            None if self.naming == Naming::Merged => format!("as `{}` it would be null there; ", field.ty.or_null()),
            None => String::new(),
        };
        Err(Diagnostic::error(format!("{} has no column `{}`", self.file, excerpt(path)))
            .help(format!("{advice}it has {}{more}", listed.join(", "))))
    }

    /// The field of this name or, for a name with dots, the one that its parts lead to.
    fn member(&self, name: &str, ty: &Type, path: &str, names: &Names) -> Result<Option<Source>> {
        let within = |field: &Field, source| Some(Source::Member(field.name().clone(), Box::new(source)));
        if let Some(field) = self.find(name, names)? {
            return Ok(within(field, self.value(ty, field.data_type(), path)?));
        }
        for (dot, _) in name.match_indices('.') {
            if let Some(outer) = self.find(&name[..dot], names)?
                && let DataType::Struct(inner) = outer.data_type()
                && let Some(source) = self.member(&name[dot + 1..], ty, path, &Names::new(inner))?
            {
                return Ok(within(outer, source));
            }
        }
        Ok(None)
    }

    fn find<'a>(&self, name: &str, names: &Names<'a>) -> Result<Option<&'a Field>> {
        let exact = names.exact.get(name).copied();
        if exact.is_some() || self.naming == Naming::Table {
            return Ok(exact);
        }
        match names.folded.get(&name.to_lowercase()).map_or(&[][..], Vec::as_slice) {
            [a, b, ..] => {
                let message = format!("`{name}` could be column `{}` or `{}` of {}", a.name(), b.name(), self.file);
                Err(Diagnostic::error(message).help("spell it in the file's letter case"))
            }
            one => Ok(one.first().copied()),
        }
    }

    fn value(&self, ty: &Type, stored: &DataType, path: &str) -> Result<Source> {
        let member = |field: &Field, ty| {
            self.value(ty, field.data_type(), path).map(|source| Source::Member(field.name().clone(), Box::new(source)))
        };
        let items = |source| Ok(Source::Items(Box::new(source)));
        match (&ty.kind, stored, items_of(stored).map(|item| item.data_type())) {
            (Kind::Array(item), _, Some(stored)) => items(self.value(item, stored, path)?),
            (Kind::Map(key, value), _, Some(DataType::Struct(entry))) if entry.len() == 2 => {
                items(Source::Fields(vec![member(&entry[0], key)?, member(&entry[1], value)?]))
            }
            (Kind::Struct(fields), DataType::Struct(stored), _) => {
                let names = Names::new(stored);
                let field = |field: &Column| self.field(field, &format!("{path}.{}", field.name), fields, &names);
                fields.iter().map(field).collect::<Result<_>>().map(Source::Fields)
            }
            (kind, ..) if converts(stored, kind) => Ok(Source::Scalar),
            _ => {
                let (file, path) = (self.file, excerpt(path));
                let Some(own) = declared_type(stored, false) else {
                    return Err(Diagnostic::error(format!(
                        "column `{path}` of {file} has a type that towada cannot read"
                    )));
                };
                let help = match &own.kind {
                    Kind::Struct(fields) if let Some(first) = fields.first() => {
                        format!(
                            "declare each field that you need, as in `[{path}.{}] {}`",
                            excerpt(&first.name),
                            first.ty.or_null()
                        )
                    }
                    _ => "declare its own type and convert it in the script; `towada preview` writes the EXTRACT"
                        .to_owned(),
                };
                Err(Diagnostic::error(format!("column `{path}` of {file} holds {own}, which cannot be read as {ty}"))
                    .help(help))
            }
        }
    }
}

/// The stored name, which no declared field takes, that `name` is one slip away from. Names that differ in a number
/// are usually siblings, and short names are close by chance.
fn misspelt<'a>(name: &str, declared: &[Column], stored: &'a Fields) -> Option<&'a str> {
    let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let digits = |name: &str| name.replace(|c: char| !c.is_numeric(), "");
    let (own, taken) = (plain(name), declared.iter().map(|field| field.name.to_lowercase()).collect::<HashSet<_>>());
    let is_near = |other: String| {
        let one_slip = || own.len().abs_diff(other.len()) <= 4 && strsim::osa_distance(&own, &other) == 1;
        let last_differs =
            own.len() == other.len() && own.get(..own.len().max(1) - 1) == other.get(..own.len().max(1) - 1);
        own == other
            || (own.len().max(other.len()) > 4 && digits(&own) == digits(&other) && !last_differs && one_slip())
    };
    stored
        .iter()
        .map(|field| field.name().as_str())
        .find(|other| !taken.contains(&other.to_lowercase()) && is_near(plain(other)))
}

/// The items of a list, or the entries of a map.
fn items_of(stored: &DataType) -> Option<&FieldRef> {
    match stored {
        DataType::List(item) | DataType::Map(item, _) => Some(item),
        _ => None,
    }
}

/// Whether some values of the stored type are values of the kind.
fn converts(stored: &DataType, kind: &Kind) -> bool {
    let Some(own) = declared_type(stored, false).map(|ty| ty.kind).filter(|own| !own.is_nested()) else { return false };
    let is_whole = matches!(stored, DataType::Decimal32(_, 0) | DataType::Decimal64(_, 0) | DataType::Decimal128(_, 0));
    match kind {
        _ if *stored == DataType::Null => true,
        // U-SQL has no column type for a time of day, so it reads the ticks.
        Kind::I64 if own == Kind::TimeSpan => true,
        _ if kind.is_integer() => own.is_integer() || is_whole,
        Kind::F32 | Kind::F64 => own.is_number(),
        Kind::Decimal => own.is_integer() || own == Kind::Decimal,
        Kind::Char => own.is_integer() || own == Kind::String,
        Kind::String | Kind::Bytes | Kind::Guid => matches!(own, Kind::String | Kind::Bytes | Kind::Guid),
        Kind::TimeSpan => matches!(own, Kind::TimeSpan | Kind::I64),
        _ => own == *kind,
    }
}

/// The type that holds a stored type's values, if one does.
pub(crate) fn declared_type(stored: &DataType, nullable: bool) -> Option<Type> {
    let of = |field: &Field| declared_type(field.data_type(), field.is_nullable());
    let kind = match stored {
        DataType::Boolean => Kind::Bool,
        DataType::Int8 => Kind::I8,
        DataType::UInt8 => Kind::U8,
        DataType::Int16 => Kind::I16,
        DataType::UInt16 => Kind::U16,
        DataType::Int32 => Kind::I32,
        DataType::UInt32 => Kind::U32,
        DataType::Int64 => Kind::I64,
        DataType::UInt64 => Kind::U64,
        DataType::Float16 | DataType::Float32 => Kind::F32,
        DataType::Float64 => Kind::F64,
        DataType::Decimal32(..) | DataType::Decimal64(..) | DataType::Decimal128(..) | DataType::Decimal256(..) => {
            Kind::Decimal
        }
        DataType::Utf8 | DataType::Utf8View | DataType::Null => Kind::String,
        DataType::Binary | DataType::BinaryView => Kind::Bytes,
        DataType::FixedSizeBinary(16) => Kind::Guid,
        DataType::Date32 | DataType::Timestamp(..) => Kind::DateTime,
        DataType::Time32(_) | DataType::Time64(_) => Kind::TimeSpan,
        DataType::List(item) => Kind::Array(of(item)?.into()),
        DataType::Map(entries, _) => match entries.data_type() {
            DataType::Struct(entry) if entry.len() == 2 => {
                Kind::Map(of(&entry[0])?.into(), of(&entry[1])?.or_null().into())
            }
            _ => return None,
        },
        DataType::Struct(fields) => {
            let column = |field: &FieldRef| Some(Column::new(field.name().as_str(), of(field)?));
            Kind::Struct(fields.iter().map(column).collect::<Option<_>>()?)
        }
        _ => return None,
    };
    Some(Type { nullable: nullable || kind.is_reference(), kind })
}
