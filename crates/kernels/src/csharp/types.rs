//! The .NET types that the library knows, and how their values lie in the IR.

use std::sync::Arc;

use towada_ir::{Column, Expr, Kind, Op, Type};

use super::TypeRef;

#[derive(Debug)]
pub struct LibraryType {
    /// The name in signatures: C#'s keyword where there is one.
    pub name: &'static str,
    /// The name in [`LibraryType::namespace`]: `Int32` for `int`.
    pub clr_name: &'static str,
    pub namespace: &'static str,
    /// The type parameters, by the names that [`LibraryType::bases`] uses.
    pub generics: &'static [&'static str],
    pub shape: Shape,
    /// Whether null is a value without a `?`.
    pub is_reference: bool,
    bases: &'static [&'static str],
    /// The real members that have no kernel, where we know them all.
    pub(super) others: Option<&'static str>,
}

#[derive(Debug)]
pub enum Shape {
    /// A class that has only static members.
    Static,
    /// No value has this type in the IR: see [`LibraryType::boxed`].
    Object,
    Scalar(Kind),
    /// An `I32`.
    Enum {
        constants: &'static [(&'static str, i32)],
        flags: bool,
    },
    /// An array of the first type argument.
    Sequence,
    Map,
    /// A struct of `Key` and `Value`.
    Pair,
    /// A struct of `Key` and the array `Items`.
    Grouping,
    /// A struct of the pattern and its options.
    Regex,
    /// A match, a group or a match's groups: a struct of its text and place, and of what it was found with.
    Match,
    Matches,
}

/// A type by its C# keyword or its name in its namespace. A generic type and a static class may share a name
/// (`SqlArray`), and then they are one entry.
pub fn library_type(name: &str) -> Option<&'static LibraryType> {
    TYPES.iter().find(|ty| ty.name == name || ty.clr_name == name)
}

pub fn library_types() -> &'static [LibraryType] {
    TYPES
}

impl LibraryType {
    /// The IR type, given those of the type arguments. A static class and `object` have none.
    pub fn ir_type(&self, arguments: &[Type]) -> Option<Type> {
        let argument = |index: usize| arguments.get(index).cloned();
        let array = |item: Type| Kind::Array(Arc::new(item));
        let record = |fields: Vec<(&str, Type)>| {
            Kind::Struct(fields.into_iter().map(|(name, ty)| Column::new(name, ty)).collect())
        };
        let int = || Type::required(Kind::I32);
        let regex = || vec![("Pattern", Type::STRING), ("Options", int())];
        let found = || {
            let own = vec![("Value", Type::STRING), ("Index", int()), ("Input", Type::STRING), ("From", int())];
            record([own, regex()].concat())
        };
        let kind = match &self.shape {
            Shape::Static | Shape::Object => return None,
            Shape::Scalar(kind) => kind.clone(),
            Shape::Enum { .. } => Kind::I32,
            Shape::Sequence => array(argument(0)?),
            Shape::Map => Kind::Map(argument(0)?.into(), argument(1)?.into()),
            Shape::Pair => record(vec![("Key", argument(0)?), ("Value", argument(1)?)]),
            Shape::Grouping => record(vec![("Key", argument(0)?), ("Items", Type::optional(array(argument(1)?)))]),
            Shape::Regex => record(regex()),
            Shape::Match => found(),
            Shape::Matches => array(Type::optional(found())),
        };
        Some(Type { kind, nullable: self.is_reference })
    }

    /// All the types that this one converts to implicitly and inherits members from, nearest first, but `object`.
    pub fn bases(&self) -> Vec<TypeRef> {
        self.bases.iter().map(|base| TypeRef::parse(base)).collect()
    }

    /// The value of an enum's constant.
    pub fn constant(&self, name: &str) -> Option<i32> {
        let Shape::Enum { constants, .. } = self.shape else { return None };
        constants.iter().find(|constant| constant.0 == name).map(|constant| constant.1)
    }

    /// A value of this type (or its nullable form) as an `object` argument or receiver. Most values pass as they are,
    /// but one that only looks like an `int`, such as an enum, goes in a struct whose one field names its type.
    pub fn boxed(&self, value: Expr) -> Expr {
        if !matches!(self.shape, Shape::Enum { .. } | Shape::Scalar(Kind::I32)) || self.name == "int" {
            return value;
        }
        let (ty, span) = (Type::required(Kind::Struct([Column::new(self.name, value.ty.clone())].into())), value.span);
        Expr::new(Op::MakeStruct, vec![value], ty, span)
    }

    const fn new(namespace: &'static str, name: &'static str, shape: Shape) -> Self {
        Self { name, clr_name: name, namespace, generics: &[], shape, is_reference: true, bases: &[], others: None }
    }

    const fn value(mut self) -> Self {
        self.is_reference = false;
        self
    }

    const fn of(mut self, generics: &'static [&'static str]) -> Self {
        self.generics = generics;
        self
    }

    const fn is(mut self, bases: &'static [&'static str]) -> Self {
        self.bases = bases;
        self
    }

    const fn also(mut self, others: &'static str) -> Self {
        self.others = Some(others);
        self
    }

    const fn keyword(mut self, name: &'static str) -> Self {
        self.name = name;
        self
    }
}

const SYSTEM: &str = "System";
const COLLECTIONS: &str = "System.Collections.Generic";
const GLOBALIZATION: &str = "System.Globalization";
const LINQ: &str = "System.Linq";
const REGEX: &str = "System.Text.RegularExpressions";
const SQL: &str = "Microsoft.Analytics.Types.Sql";

const fn class(namespace: &'static str, name: &'static str, shape: Shape) -> LibraryType {
    LibraryType::new(namespace, name, shape)
}

const fn primitive(keyword: &'static str, name: &'static str, kind: Kind) -> LibraryType {
    class(SYSTEM, name, Shape::Scalar(kind)).keyword(keyword).value().also("GetTypeCode")
}

type Constants = &'static [(&'static str, i32)];

const fn choice(namespace: &'static str, name: &'static str, constants: Constants) -> LibraryType {
    class(namespace, name, Shape::Enum { constants, flags: false }).value().also("HasFlag CompareTo GetTypeCode")
}

const fn flags(namespace: &'static str, name: &'static str, constants: Constants) -> LibraryType {
    class(namespace, name, Shape::Enum { constants, flags: true }).value().also("HasFlag CompareTo GetTypeCode")
}

const SEQUENCE: &[&str] = &["IEnumerable<T>"];
const ENTRIES: &[&str] = &["IEnumerable<KeyValuePair<K, V>>"];

#[rustfmt::skip]
static TYPES: &[LibraryType] = &[
    class(SYSTEM, "Object", Shape::Object).keyword("object").also("GetType GetHashCode ReferenceEquals"),
    primitive("bool", "Boolean", Kind::Bool),
    primitive("sbyte", "SByte", Kind::I8),
    primitive("byte", "Byte", Kind::U8),
    primitive("short", "Int16", Kind::I16),
    primitive("ushort", "UInt16", Kind::U16),
    primitive("int", "Int32", Kind::I32),
    primitive("uint", "UInt32", Kind::U32),
    primitive("long", "Int64", Kind::I64),
    primitive("ulong", "UInt64", Kind::U64),
    primitive("float", "Single", Kind::F32),
    primitive("double", "Double", Kind::F64),
    primitive("decimal", "Decimal", Kind::Decimal)
        .also("GetTypeCode GetBits FromOACurrency ToOACurrency ToByte ToSByte ToInt16 ToUInt16 ToUInt32 ToUInt64"),
    primitive("char", "Char", Kind::Char).also("GetTypeCode GetNumericValue GetUnicodeCategory IsSurrogatePair ConvertToUtf32"),
    class(SYSTEM, "String", Shape::Scalar(Kind::String)).keyword("string").is(&["IEnumerable<char>"])
        .also("Clone Copy CopyTo GetEnumerator GetTypeCode Intern IsInterned IsNormalized Normalize"),
    class(SYSTEM, "DateTime", Shape::Scalar(Kind::DateTime)).value()
        .also("FromBinary FromFileTime FromOADate GetDateTimeFormats GetTypeCode IsDaylightSavingTime ToBinary ToFileTime ToOADate"),
    class(SYSTEM, "TimeSpan", Shape::Scalar(Kind::TimeSpan)).value().also("ParseExact TryParseExact"),
    class(SYSTEM, "Guid", Shape::Scalar(Kind::Guid)).value().also("ParseExact TryParseExact"),
    class(SYSTEM, "Math", Shape::Static).also("DivRem"),
    class(SYSTEM, "Convert", Shape::Static).also("ChangeType DBNull FromBase64CharArray GetTypeCode IsDBNull ToBase64CharArray"),
    class(SYSTEM, "BitConverter", Shape::Static),
    class(SYSTEM, "Array", Shape::Static),
    class(SYSTEM, "Uri", Shape::Static),
    class(SYSTEM, "Environment", Shape::Static),
    class("System.IO", "Path", Shape::Static),
    class(LINQ, "Enumerable", Shape::Static),

    // An encoding is its code page, a culture its name, and a comparer its `StringComparison`.
    class("System.Text", "Encoding", Shape::Scalar(Kind::I32)),
    class(SYSTEM, "IFormatProvider", Shape::Scalar(Kind::String)),
    class(GLOBALIZATION, "CultureInfo", Shape::Scalar(Kind::String)).is(&["IFormatProvider"]),
    class(SYSTEM, "StringComparer", Shape::Scalar(Kind::I32)),

    class(COLLECTIONS, "IEnumerable", Shape::Sequence).of(&["T"])
        .also("GetEnumerator GroupJoin Join OfType ToLookup ToHashSet Append Prepend"),
    class(COLLECTIONS, "List", Shape::Sequence).of(&["T"]).is(SEQUENCE),
    class(COLLECTIONS, "Dictionary", Shape::Map).of(&["K", "V"]).is(ENTRIES),
    class(COLLECTIONS, "KeyValuePair", Shape::Pair).of(&["K", "V"]).value().also(""),
    class(LINQ, "IOrderedEnumerable", Shape::Sequence).of(&["T"]).is(SEQUENCE).also("CreateOrderedEnumerable"),
    class(LINQ, "IGrouping", Shape::Grouping).of(&["K", "T"]).is(SEQUENCE).also(""),
    class(SQL, "SqlArray", Shape::Sequence).of(&["T"]).is(SEQUENCE),
    class(SQL, "SqlMap", Shape::Map).of(&["K", "V"]).is(ENTRIES),

    class(REGEX, "Regex", Shape::Regex),
    class(REGEX, "Group", Shape::Match).also("Captures Name Synchronized"),
    class(REGEX, "Match", Shape::Match).is(&["Group"]).also("Empty NextMatch Result"),
    class(REGEX, "GroupCollection", Shape::Match),
    class(REGEX, "MatchCollection", Shape::Matches).is(&["IEnumerable<Match>"]),

    choice(SYSTEM, "DayOfWeek", &[
        ("Sunday", 0), ("Monday", 1), ("Tuesday", 2), ("Wednesday", 3), ("Thursday", 4), ("Friday", 5), ("Saturday", 6),
    ]),
    choice(SYSTEM, "DateTimeKind", &[("Unspecified", 0), ("Utc", 1), ("Local", 2)]),
    choice(SYSTEM, "MidpointRounding", &[("ToEven", 0), ("AwayFromZero", 1)]),
    choice(SYSTEM, "StringComparison", &[
        ("CurrentCulture", 0), ("CurrentCultureIgnoreCase", 1), ("InvariantCulture", 2),
        ("InvariantCultureIgnoreCase", 3), ("Ordinal", 4), ("OrdinalIgnoreCase", 5),
    ]),
    flags(SYSTEM, "StringSplitOptions", &[("None", 0), ("RemoveEmptyEntries", 1)]),
    flags(GLOBALIZATION, "NumberStyles", &[
        ("None", 0), ("AllowLeadingWhite", 1), ("AllowTrailingWhite", 2), ("AllowLeadingSign", 4), ("Integer", 7),
        ("AllowTrailingSign", 8), ("AllowParentheses", 16), ("AllowDecimalPoint", 32), ("AllowThousands", 64),
        ("Number", 111), ("AllowExponent", 128), ("Float", 167), ("AllowCurrencySymbol", 256), ("Currency", 383),
        ("Any", 511), ("AllowHexSpecifier", 512), ("HexNumber", 515),
    ]),
    flags(GLOBALIZATION, "DateTimeStyles", &[
        ("None", 0), ("AllowLeadingWhite", 1), ("AllowTrailingWhite", 2), ("AllowInnerWhite", 4),
        ("AllowWhiteSpaces", 7), ("NoCurrentDateDefault", 8), ("AdjustToUniversal", 16), ("AssumeLocal", 32),
        ("AssumeUniversal", 64), ("RoundtripKind", 128),
    ]),
    flags(REGEX, "RegexOptions", &[
        ("None", 0), ("IgnoreCase", 1), ("Multiline", 2), ("ExplicitCapture", 4), ("Compiled", 8), ("Singleline", 16),
        ("IgnorePatternWhitespace", 32), ("RightToLeft", 64), ("ECMAScript", 256), ("CultureInvariant", 512),
    ]),
];
