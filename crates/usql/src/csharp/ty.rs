//! C#'s static types, and how they map to the IR's.

use std::fmt;
use std::sync::Arc;

use towada_ir::{Column, Diagnostic, Expr, Kind, Result, Span, Type, Value, limits};
use towada_kernels::csharp::{LibraryType, Shape, TypeRef, library_type};

use super::{Typed, needs_dotnet};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ty {
    /// Of the literal `null`.
    Null,
    /// A number, `bool`, `char`, `string`, `DateTime`, `TimeSpan` or `Guid`.
    Scalar(Kind),
    /// Any other type of the library, with its type arguments.
    Library(Class, Vec<Ty>),
    Array(Box<Ty>),
    Nullable(Box<Ty>),
    Func(Vec<Ty>, Box<Ty>),
    Record(Record, Vec<(Arc<str>, Ty)>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Class(pub(super) &'static LibraryType);

impl PartialEq for Class {
    fn eq(&self, other: &Self) -> bool {
        self.0.name == other.0.name
    }
}

impl Eq for Class {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Record {
    Anonymous,
    Tuple,
    ValueTuple,
}

/// What the type parameters of a signature stand for.
pub(super) type Substitution = Vec<(&'static str, Ty)>;

#[rustfmt::skip]
const SCALARS: [(&str, Kind); 17] = [
    ("string", Kind::String), ("int", Kind::I32), ("long", Kind::I64), ("double", Kind::F64), ("bool", Kind::Bool),
    ("char", Kind::Char), ("DateTime", Kind::DateTime), ("decimal", Kind::Decimal), ("float", Kind::F32),
    ("byte", Kind::U8), ("sbyte", Kind::I8), ("short", Kind::I16), ("ushort", Kind::U16), ("uint", Kind::U32),
    ("ulong", Kind::U64), ("TimeSpan", Kind::TimeSpan), ("Guid", Kind::Guid),
];

impl Ty {
    pub(crate) const BOOL: Ty = Ty::Scalar(Kind::Bool);
    pub(crate) const CHAR: Ty = Ty::Scalar(Kind::Char);
    pub(crate) const INT: Ty = Ty::Scalar(Kind::I32);
    pub(crate) const LONG: Ty = Ty::Scalar(Kind::I64);
    pub(crate) const DOUBLE: Ty = Ty::Scalar(Kind::F64);
    pub(crate) const STRING: Ty = Ty::Scalar(Kind::String);

    /// A type of the library, by its name in signatures.
    pub(crate) fn named(name: &str, arguments: Vec<Ty>) -> Ty {
        match SCALARS.iter().find(|scalar| scalar.0 == name) {
            Some((_, kind)) => Ty::Scalar(kind.clone()),
            None => Ty::Library(Class(library_type(name).expect("signatures name only library types")), arguments),
        }
    }

    /// The C# type of a column.
    pub(crate) fn of(ty: &Type) -> Ty {
        let plain = match &ty.kind {
            Kind::Bytes => Ty::Array(Box::new(Ty::Scalar(Kind::U8))),
            Kind::Array(item) => Ty::named("SqlArray", vec![Ty::of(item)]),
            Kind::Map(key, value) => Ty::named("SqlMap", vec![Ty::of(key), Ty::of(value)]),
            Kind::Struct(fields) => Ty::Record(
                Record::ValueTuple,
                fields.iter().map(|field| (field.name.clone(), Ty::of(&field.ty))).collect(),
            ),
            kind => Ty::Scalar(kind.clone()),
        };
        if ty.nullable { plain.or_null() } else { plain }
    }

    /// The type that a signature's type stands for, if `given` has all its type parameters.
    pub(super) fn substituted(pattern: &TypeRef, given: &Substitution) -> Option<Ty> {
        let all = |patterns: &[TypeRef]| {
            patterns.iter().map(|pattern| Ty::substituted(pattern, given)).collect::<Option<_>>()
        };
        Some(match pattern {
            TypeRef::Named(name, arguments) => Ty::named(name, all(arguments)?),
            TypeRef::Generic(name) => given.iter().find(|entry| entry.0 == *name)?.1.clone(),
            TypeRef::Array(item) => Ty::Array(Box::new(Ty::substituted(item, given)?)),
            TypeRef::Nullable(inner) => Ty::substituted(inner, given)?.or_null(),
            TypeRef::Func(parameters, result) => Ty::Func(all(parameters)?, Box::new(Ty::substituted(result, given)?)),
        })
    }

    /// The name under which the library lists this type's members.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Ty::Scalar(kind) => SCALARS.iter().find(|scalar| scalar.1 == *kind).map_or("", |scalar| scalar.0),
            Ty::Library(class, _) => class.0.name,
            Ty::Array(_) => "[]",
            Ty::Null | Ty::Nullable(_) | Ty::Func(..) | Ty::Record(..) => "",
        }
    }

    pub(super) fn shape(&self) -> Option<&'static Shape> {
        if let Ty::Library(class, _) = self { Some(&class.0.shape) } else { None }
    }

    pub(super) fn is_enum(&self) -> bool {
        matches!(self.shape(), Some(Shape::Enum { .. }))
    }

    pub(super) fn is_object(&self) -> bool {
        matches!(self.shape(), Some(Shape::Object))
    }

    pub(crate) fn is_nullable(&self) -> bool {
        match self {
            Ty::Scalar(kind) => kind.is_reference(),
            Ty::Library(class, _) => class.0.is_reference,
            Ty::Record(record, _) => *record != Record::ValueTuple,
            Ty::Null | Ty::Array(_) | Ty::Nullable(_) | Ty::Func(..) => true,
        }
    }

    pub(crate) fn or_null(&self) -> Ty {
        if self.is_nullable() { self.clone() } else { Ty::Nullable(Box::new(self.clone())) }
    }

    /// The `T` of a `T?`, or else this type.
    pub(crate) fn plain(&self) -> &Ty {
        if let Ty::Nullable(inner) = self { inner } else { self }
    }

    pub(super) fn is_lifted(&self) -> bool {
        matches!(self, Ty::Nullable(_))
    }

    /// The kind of a number or a `char`, nullable or not.
    pub(super) fn numeric(&self) -> Option<&Kind> {
        match self.plain() {
            Ty::Scalar(kind) if kind.is_number() || *kind == Kind::Char => Some(kind),
            _ => None,
        }
    }

    /// This type and those that it inherits from, nearest first, without `object`.
    pub(super) fn lineage(&self) -> Vec<Ty> {
        let mut lineage = vec![self.clone()];
        match self {
            Ty::Scalar(Kind::String) => lineage.push(Ty::named("IEnumerable", vec![Ty::CHAR])),
            Ty::Array(item) => lineage.push(Ty::named("IEnumerable", vec![Ty::clone(item)])),
            Ty::Library(class, arguments) => {
                let given = class.0.generics.iter().copied().zip(arguments.iter().cloned()).collect();
                lineage.extend(class.0.bases().iter().filter_map(|base| Ty::substituted(base, &given)));
            }
            _ => {}
        }
        lineage
    }

    /// The type arguments that this type gives its ancestor `name`.
    pub(super) fn arguments_for(&self, name: &str) -> Option<Vec<Ty>> {
        self.lineage().into_iter().find_map(|ancestor| match ancestor {
            Ty::Library(class, arguments) if class.0.name == name => Some(arguments),
            _ => None,
        })
    }

    /// The type of the items, if this type is enumerable.
    pub(crate) fn item(&self) -> Option<Ty> {
        self.arguments_for("IEnumerable")?.pop()
    }

    /// The parts of a tuple, an anonymous type or a key-value pair.
    pub(crate) fn fields(&self) -> Option<Vec<Ty>> {
        match self {
            Ty::Record(_, fields) => Some(fields.iter().map(|field| field.1.clone()).collect()),
            _ => self.arguments_for("KeyValuePair"),
        }
    }

    /// Refuses a type that a chain of calls has grown, level by level, past the nesting limit.
    pub(super) fn within_limit(self) -> Result<Ty> {
        fn fits(ty: &Ty, room: &mut usize) -> bool {
            let mut inner = |ty: &Ty| {
                room.checked_sub(1).is_some_and(|left| {
                    *room = left;
                    fits(ty, room)
                })
            };
            match ty {
                Ty::Library(_, arguments) => arguments.iter().all(inner),
                Ty::Array(item) => inner(item),
                Ty::Nullable(plain) => fits(plain, room),
                Ty::Record(_, fields) => fields.iter().all(|field| field.1.numeric().is_some() || inner(&field.1)),
                _ => true,
            }
        }
        let mut room = limits::NESTING.max;
        if fits(&self, &mut room) {
            Ok(self)
        } else {
            Err(limits::NESTING.exceeded("this value's type has too many parts"))
        }
    }

    pub(crate) fn ir(&self) -> Result<Type> {
        let kind = match self {
            Ty::Null => Kind::String,
            Ty::Scalar(kind) => kind.clone(),
            Ty::Nullable(inner) => inner.ir()?.kind,
            Ty::Array(item) if **item == Ty::Scalar(Kind::U8) => Kind::Bytes,
            Ty::Array(item) => Kind::Array(Arc::new(item.ir()?)),
            Ty::Record(_, fields) => Kind::Struct(
                fields.iter().map(|(name, ty)| Ok(Column::new(name.clone(), ty.ir()?))).collect::<Result<_>>()?,
            ),
            Ty::Library(class, arguments) => {
                let arguments = arguments.iter().map(Ty::ir).collect::<Result<Vec<_>>>()?;
                return class.0.ir_type(&arguments).ok_or_else(|| needs_dotnet(format!("a value of type `{self}`")));
            }
            Ty::Func(..) => return Err(needs_dotnet("a delegate that is chosen or stored at run time")),
        };
        Ok(Type { kind, nullable: self.is_nullable() })
    }

    /// The IR type, if a column can have this type.
    pub(crate) fn column(&self) -> Result<Type> {
        let cure = match self.plain() {
            Ty::Scalar(Kind::TimeSpan) => "take a part of it, such as `.TotalSeconds`, or `.ToString()`",
            Ty::Scalar(_) => return self.ir(),
            Ty::Array(item) if **item == Ty::Scalar(Kind::U8) => return self.ir(),
            Ty::Library(class, arguments) if matches!(class.0.name, "SqlArray" | "SqlMap") => {
                return arguments.iter().try_for_each(|argument| argument.column().map(drop)).and_then(|()| self.ir());
            }
            Ty::Null => return Err(Diagnostic::error("`null` has no type").help("cast it, as in `(int?) null`")),
            plain if plain.is_enum() => "cast it to `int`, or call `.ToString()`",
            plain if matches!(plain.shape(), Some(Shape::Map)) => "wrap it in `new SQL.MAP<K, V>(...)`",
            plain if plain.item().is_some() => "wrap it in `new SQL.ARRAY<T>(...)`",
            _ => "select one of its members",
        };
        Err(Diagnostic::error(format!("a column cannot have the type `{self}`")).help(cure))
    }

    /// C#'s `default(T)`.
    pub(crate) fn default_value(&self, span: Span) -> Result<Typed> {
        fn zero(ty: &Type) -> Value {
            match &ty.kind {
                _ if ty.nullable => Value::Null,
                Kind::Bool => Value::Bool(false),
                Kind::F32 | Kind::F64 => Value::real(0.0),
                Kind::Decimal | Kind::Guid => Value::Fixed([0; 16]),
                Kind::Struct(fields) => Value::List(fields.iter().map(|field| zero(&field.ty)).collect()),
                kind if kind.is_unsigned() || *kind == Kind::Char => Value::UInt(0),
                _ => Value::Int(0),
            }
        }
        let ty = self.ir()?;
        Ok(Typed::new(Expr::literal(zero(&ty), ty, span), self.clone()))
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn joined<'t>(types: impl IntoIterator<Item = &'t Ty>) -> String {
            types.into_iter().map(Ty::to_string).collect::<Vec<_>>().join(", ")
        }
        match self {
            Ty::Null => f.write_str("null"),
            Ty::Scalar(kind) => kind.fmt(f),
            Ty::Library(class, arguments) if arguments.is_empty() => f.write_str(class.0.name),
            Ty::Library(class, arguments) => write!(f, "{}<{}>", class.0.name, joined(arguments)),
            Ty::Array(item) => write!(f, "{item}[]"),
            Ty::Nullable(inner) => write!(f, "{inner}?"),
            Ty::Func(parameters, result) => write!(f, "Func<{}>", joined(parameters.iter().chain([&**result]))),
            Ty::Record(record, fields) => {
                let types = joined(fields.iter().map(|field| &field.1));
                match record {
                    Record::Anonymous => write!(f, "new {{ {types} }}"),
                    Record::Tuple => write!(f, "Tuple<{types}>"),
                    Record::ValueTuple => write!(f, "({types})"),
                }
            }
        }
    }
}
