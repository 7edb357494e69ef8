//! The types of columns and expressions.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A kind of value, and whether null is among its values.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Type {
    pub kind: Kind,
    pub nullable: bool,
}

/// Each kind has one Arrow layout, given beside it where the name does not say.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    /// .NET's 96-bit decimal, with a scale for each value. `FixedSizeBinary(16)`.
    Decimal,
    /// One UTF-16 unit. `UInt16`.
    Char,
    /// `Utf8View`.
    String,
    /// `BinaryView`.
    Bytes,
    /// 62 bits of 100 ns ticks since the year 1, under two bits of .NET's `Kind`. `Int64`.
    DateTime,
    /// Ticks of 100 ns. `Int64`.
    TimeSpan,
    /// `FixedSizeBinary(16)`, in the order of its text.
    Guid,
    /// `List`.
    Array(Arc<Type>),
    /// A `List` of key and value `Struct`s, so that whatever walks an array walks a map. Keys are distinct.
    Map(Arc<Type>, Arc<Type>),
    Struct(Arc<[Column]>),
}

/// A column of a rowset, or a field of a struct. The name is for people: plans refer to columns by position.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Column {
    pub name: Arc<str>,
    pub ty: Type,
}

impl Column {
    pub fn new(name: impl Into<Arc<str>>, ty: Type) -> Self {
        Self { name: name.into(), ty }
    }
}

impl Type {
    pub const BOOL: Type = Type::required(Kind::Bool);
    pub const STRING: Type = Type::optional(Kind::String);

    pub const fn required(kind: Kind) -> Self {
        Self { kind, nullable: false }
    }

    pub const fn optional(kind: Kind) -> Self {
        Self { kind, nullable: true }
    }

    #[must_use]
    pub fn or_null(&self) -> Self {
        Self::optional(self.kind.clone())
    }

    /// The type of an array's items, or of a map's entries.
    pub fn element(&self) -> Option<Type> {
        match &self.kind {
            Kind::Array(item) => Some(Type::clone(item)),
            Kind::Map(key, value) => {
                let entry = [Column::new("Key", Type::clone(key)), Column::new("Value", Type::clone(value))];
                Some(Type::required(Kind::Struct(entry.into())))
            }
            _ => None,
        }
    }

    /// The type of [`Op::Key`](crate::Op::Key), for the kinds whose equal values can differ in bits.
    pub fn key(&self) -> Option<Type> {
        let kind = match self.kind {
            Kind::DateTime => Kind::I64,
            // Sixteen bytes that compare as bytes.
            Kind::Decimal => Kind::Guid,
            Kind::F32 | Kind::F64 => self.kind.clone(),
            _ => return None,
        };
        Some(Type { kind, nullable: self.nullable })
    }
}

impl Kind {
    pub fn is_signed(&self) -> bool {
        matches!(self, Kind::I8 | Kind::I16 | Kind::I32 | Kind::I64)
    }

    pub fn is_unsigned(&self) -> bool {
        matches!(self, Kind::U8 | Kind::U16 | Kind::U32 | Kind::U64)
    }

    pub fn is_integer(&self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// The values of an integer kind, or of `Char`.
    pub fn integer_range(&self) -> Option<std::ops::RangeInclusive<i128>> {
        let bits = match self {
            Kind::I8 | Kind::U8 => 8,
            Kind::I16 | Kind::U16 | Kind::Char => 16,
            Kind::I32 | Kind::U32 => 32,
            Kind::I64 | Kind::U64 => 64,
            _ => return None,
        };
        Some(if self.is_signed() { -(1 << (bits - 1))..=(1 << (bits - 1)) - 1 } else { 0..=(1 << bits) - 1 })
    }

    pub fn is_real(&self) -> bool {
        matches!(self, Kind::F32 | Kind::F64)
    }

    pub fn is_number(&self) -> bool {
        self.is_integer() || self.is_real() || *self == Kind::Decimal
    }

    /// Nested values cannot be sorted, grouped or joined on.
    pub fn is_nested(&self) -> bool {
        matches!(self, Kind::Array(_) | Kind::Map(..) | Kind::Struct(_))
    }

    /// Whether C# passes the kind by reference, so that it is nullable without a `?`.
    pub fn is_reference(&self) -> bool {
        matches!(self, Kind::String | Kind::Bytes | Kind::Array(_) | Kind::Map(..))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind, if self.nullable && !self.kind.is_reference() { "?" } else { "" })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kind::Bool => "bool",
            Kind::I8 => "sbyte",
            Kind::U8 => "byte",
            Kind::I16 => "short",
            Kind::U16 => "ushort",
            Kind::I32 => "int",
            Kind::U32 => "uint",
            Kind::I64 => "long",
            Kind::U64 => "ulong",
            Kind::F32 => "float",
            Kind::F64 => "double",
            Kind::Decimal => "decimal",
            Kind::Char => "char",
            Kind::String => "string",
            Kind::Bytes => "byte[]",
            Kind::DateTime => "DateTime",
            Kind::TimeSpan => "TimeSpan",
            Kind::Guid => "Guid",
            Kind::Array(item) => return write!(f, "SQL.ARRAY<{item}>"),
            Kind::Map(key, value) => return write!(f, "SQL.MAP<{key}, {value}>"),
            Kind::Struct(fields) => {
                let fields: Vec<_> = fields.iter().map(|field| format!("{} {}", field.ty, field.name)).collect();
                return write!(f, "({})", fields.join(", "));
            }
        })
    }
}
