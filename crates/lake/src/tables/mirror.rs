//! A table's Delta mirror: a `_delta_log` over the same Parquet files, for other tools to read. towada never reads it.

use serde_json::{Value, json};
use towada_ir::catalog::{Id, Name, Table, TableColumn};

use super::DataFile;

/// The actions of one version.
#[derive(Default)]
pub(super) struct MirrorVersion(Vec<Value>);

impl MirrorVersion {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn define(&mut self, id: Id, name: &Name, table: &Table, now: i64) {
        let field = |column: &TableColumn| json!({ "name": column.stored_name, "type": towada_formats::delta_type(&column.ty), "nullable": true, "metadata": {} });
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
