//! `usql.types`: the built-in types, the arrays and maps that a database's columns have, and its table types.

use std::collections::BTreeMap;

use towada_ir::catalog::{DEFAULT_SCHEMA, Database, Definition, Id};
use towada_ir::{Kind, Type, Value};

use super::table::columns_of;
use super::views::{Row, derived_guid, guid};

pub(super) const COLUMNS: &str = "type_id_guid Guid, name string, type_family string, qualified_name string, \
    schema_id_guid Guid, is_explicit_nullable bool?, is_user_defined bool, is_assembly_type bool, is_table_type bool, \
    is_complex bool, precision int?, scale int?, is_nullable bool?, is_precise int?, is_foldable bool?, \
    is_comparable bool?, is_real_number bool?";

/// Each kind with its name in .NET, its size in bytes (-1 if that varies) and its most digits.
#[rustfmt::skip]
const BUILT_IN: [(Kind, &str, i64, i64); 17] = [
    (Kind::Bool, "Boolean", 1, 0), (Kind::I8, "SByte", 1, 3), (Kind::U8, "Byte", 1, 3), (Kind::I16, "Int16", 2, 5),
    (Kind::U16, "UInt16", 2, 5), (Kind::I32, "Int32", 4, 10), (Kind::U32, "UInt32", 4, 10), (Kind::I64, "Int64", 8, 19),
    (Kind::U64, "UInt64", 8, 20), (Kind::F32, "Single", 4, 7), (Kind::F64, "Double", 8, 15),
    (Kind::Decimal, "Decimal", 16, 29), (Kind::Char, "Char", 2, 0), (Kind::String, "String", -1, 0),
    (Kind::Bytes, "Byte[]", -1, 0), (Kind::DateTime, "DateTime", 8, 0), (Kind::Guid, "Guid", 16, 0),
];

fn built_in(kind: &Kind) -> Option<(Kind, &'static str, i64, i64)> {
    BUILT_IN.into_iter().find(|entry| entry.0 == *kind)
}

pub(super) fn max_length(kind: &Kind) -> i64 {
    built_in(kind).map_or(-1, |entry| entry.2)
}

pub(super) fn id(ty: &Type) -> Value {
    derived_guid(Id(0), &qualified_name(ty))
}

fn qualified_name(ty: &Type) -> String {
    const SQL: &str = "Microsoft.Analytics.Types.Sql";
    let mark = if ty.nullable && !ty.kind.is_reference() { "?" } else { "" };
    match (&ty.kind, built_in(&ty.kind)) {
        (_, Some((_, name, ..))) => format!("System.{name}{mark}"),
        (Kind::Array(item), _) => format!("{SQL}.SqlArray<{}>", qualified_name(item)),
        (Kind::Map(key, value), _) => format!("{SQL}.SqlMap<{},{}>", qualified_name(key), qualified_name(value)),
        _ => ty.to_string(),
    }
}

pub(super) fn rows(database: &Database) -> Vec<Row> {
    let objects = || database.schemas.values().flat_map(|schema| &schema.objects);
    let used = objects().filter_map(|(_, object)| columns_of(object)).flatten().map(|column| column.ty);
    let usual = BUILT_IN.into_iter().flat_map(|(kind, ..)| [Type::required(kind.clone()), Type::optional(kind)]);
    let types: BTreeMap<String, Type> = usual.chain(used).map(|ty| (qualified_name(&ty), ty)).collect();
    let home = database.schemas[DEFAULT_SCHEMA].id;
    let mut rows: Vec<Row> = types.into_iter().map(|(name, ty)| column_type(&ty, name, home)).collect();
    for (schema_name, schema) in &database.schemas {
        let own = schema.objects.iter().filter(|(_, object)| matches!(object.definition, Definition::TableType(_)));
        rows.extend(own.map(|(name, object)| {
            let texts = [name.to_string(), "U-SQL".to_owned(), format!("{schema_name}.{name}")].map(Value::string);
            let mut row = Vec::from_iter([guid(object.id)].into_iter().chain(texts));
            row.extend([guid(schema.id), Value::Null]);
            row.extend([true, false, true, true].map(Value::Bool));
            row.extend(std::iter::repeat_n(Value::Null, 7));
            row
        }));
    }
    rows
}

fn column_type(ty: &Type, qualified_name: String, schema: Id) -> Row {
    let (kind, complex) = (&ty.kind, ty.kind.is_nested());
    let nullable = ty.nullable || kind.is_reference();
    let mut row = vec![id(ty), Value::string(ty.to_string()), Value::string("C#"), Value::string(qualified_name)];
    row.push(guid(schema));
    row.extend([!kind.is_reference(), false, true, false, complex].map(Value::Bool));
    row.extend(
        [built_in(kind).map_or(0, |entry| entry.3), if *kind == Kind::Decimal { 28 } else { 0 }].map(Value::Int),
    );
    row.extend([Value::Bool(nullable), Value::Int(if complex { 2 } else { (!kind.is_real()).into() })]);
    row.extend([!complex, !complex, kind.is_real()].map(Value::Bool));
    row
}
