//! A table's Delta mirror: a `_delta_log` over the same Parquet files, for other tools to read. towada never reads it.

use serde_json::{Value, json};
use towada_ir::catalog::{Id, Name, Table, TableColumn};
use towada_ir::{Kind, Type};

use super::DataFile;

/// The actions of one version.
#[derive(Default)]
pub(super) struct MirrorVersion(Vec<Value>);

impl MirrorVersion {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn define(&mut self, id: Id, name: &Name, table: &Table, now: i64) {
        let field = |column: &TableColumn| json!({ "name": column.stored_name, "type": delta_type(&column.ty), "nullable": true, "metadata": {} });
        let schema = json!({ "type": "struct", "fields": table.columns.iter().map(field).collect::<Vec<_>>() });
        // A writer must refuse a table with a writer feature that it does not know, and a reader need not care.
        self.0.push(
            json!({ "protocol": { "minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["towadaMirror"] } }),
        );
        self.0.push(json!({ "metaData": {
            "id": crate::spell_value(&towada_ir::Value::Fixed(id.0.to_be_bytes()), &towada_ir::Kind::Guid),
            "name": name.to_string(),
            "format": { "provider": "parquet", "options": {} },
            "schemaString": schema.to_string(),
            "partitionColumns": [],
            "configuration": {},
            "createdTime": now / 1000,
        } }));
    }

    pub(super) fn add(&mut self, file: &DataFile, now: i64) {
        self.0.push(json!({ "add": {
            "path": file.name(),
            "partitionValues": {},
            "size": file.length,
            "modificationTime": now / 1000,
            "dataChange": true,
            "stats": json!({ "numRecords": file.rows }).to_string(),
        } }));
    }

    pub(super) fn remove(&mut self, file: &DataFile, now: i64) {
        self.0.push(json!({ "remove": { "path": file.name(), "deletionTimestamp": now / 1000, "dataChange": true } }));
    }

    pub(super) fn into_bytes(self, now: i64) -> Vec<u8> {
        let info = json!({ "commitInfo": { "timestamp": now / 1000, "operation": "WRITE", "engineInfo": "towada" } });
        std::iter::once(info).chain(self.0).map(|action| format!("{action}\n")).collect::<String>().into_bytes()
    }
}

fn delta_type(ty: &Type) -> Value {
    json!(match &ty.kind {
        Kind::Bool => "boolean",
        Kind::I8 => "byte",
        Kind::U8 | Kind::I16 => "short",
        Kind::U16 | Kind::I32 => "integer",
        Kind::U32 | Kind::I64 | Kind::TimeSpan => "long",
        Kind::U64 => "decimal(20,0)",
        Kind::F32 => "float",
        Kind::F64 => "double",
        Kind::Decimal => "decimal(38,9)",
        Kind::Char | Kind::String | Kind::Guid => "string",
        Kind::Bytes => "binary",
        Kind::DateTime => "timestamp",
        Kind::Array(item) => return json!({ "type": "array", "elementType": delta_type(item), "containsNull": true }),
        Kind::Map(key, value) =>
            return json!({ "type": "map", "keyType": delta_type(key), "valueType": delta_type(value), "valueContainsNull": true }),
        Kind::Struct(fields) => {
            let field = |field: &towada_ir::Column| json!({ "name": field.name, "type": delta_type(&field.ty), "nullable": true, "metadata": {} });
            return json!({ "type": "struct", "fields": fields.iter().map(field).collect::<Vec<_>>() });
        }
    })
}
