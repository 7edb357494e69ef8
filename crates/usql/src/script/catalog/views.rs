//! The catalog views: constant rows that describe a database as it was before the job.
//!
//! The columns are those of the service's release notes of summer 2017.

use std::sync::Arc;

use towada_ir::catalog::{Catalog, CodeKind, Database, Definition, Id, Label, Name, Object, Scheme, Table};
use towada_ir::{Column, Diagnostic, Expr, Kind, NodeId, Result, Span, Type, Value, closest};

use super::table::columns_of;
use super::type_view;
use crate::csharp::{Ty, Typed, evaluate};
use crate::script::system::utc;
use crate::script::{Compiler, suggesting};

pub(super) type Row = Vec<Value>;

const OBJECT: &str = "object_id_guid Guid, name string, schema_id_guid Guid, type string, type_desc string, \
                      create_date DateTime?, modify_date DateTime?, ";

/// Each view's name, the columns that it shares with `objects`, and its own.
#[rustfmt::skip]
const VIEWS: [(&str, &str, &str); 17] = [
    ("databases", "", "database_id_guid Guid, name string, create_date DateTime?"),
    ("schemas", "", "schema_id_guid Guid, name string, database_id_guid Guid"),
    ("objects", OBJECT, ""),
    ("tables", OBJECT, "is_external bool, data_source_id_guid Guid?"),
    ("views", OBJECT, "is_schema_inferred bool, definition string"),
    ("functions", OBJECT, "is_user_defined bool, definition string"),
    ("types", "", type_view::COLUMNS),
    ("columns", "", "name string, object_id_guid Guid, column_id int, type_id_guid Guid, max_length int?"),
    ("indexes", "", "name string, object_id_guid Guid, index_id int, type int, type_desc string"),
    ("index_columns", "", "object_id_guid Guid, index_id int, index_column_id int, column_id int, key_ordinal int, \
                           is_descending_key bool, is_included_column bool"),
    ("stats", "", "object_id_guid Guid, name string, stats_id_guid Guid, create_date DateTime?, \
                   update_date DateTime?, stat_data_byte byte[]"),
    ("stats_columns", "", "object_id_guid Guid, stats_id_guid Guid, stats_column_id int, column_id int"),
    ("distributions", "", "object_id_guid Guid, index_id int?, distribution_type int, distribution_type_desc string, \
                           distribution_count int"),
    ("distribution_columns", "", "object_id_guid Guid, index_id int?, distribution_column_id int, column_id int, \
                                  is_descending_key bool"),
    ("partitions", "", "partition_id_guid Guid, object_id_guid Guid, index_id int"),
    ("partition_range_values", "", "partition_id_guid Guid, parameter_id int, value string"),
    ("partition_parameters", "", "object_id_guid Guid, index_id int, parameter_id int, column_id int"),
];

/// A table has one index, so this is every `index_id`.
const INDEX: Value = Value::Int(1);

impl Compiler<'_> {
    pub(super) fn catalog_view(&mut self, name: &Name, span: Span) -> Result<NodeId> {
        let Some((view, shared, own)) = VIEWS.into_iter().find(|view| view.0 == &*name.object) else {
            let error = Diagnostic::error(format!("there is no catalog view `{}`", name.object)).at(span);
            return Err(suggesting(error, closest(&name.object, VIEWS.map(|view| view.0))));
        };
        self.require_container(&name.database, None, span)?;
        let catalog = self.catalog_before()?;
        let rows = match catalog.databases.get(&name.database) {
            _ if view == "databases" => databases(catalog),
            Some(database) => self.describe(view, database)?,
            None => Vec::new(),
        };
        let columns = [shared, own].into_iter().flat_map(|columns| columns.split_terminator(", ")).map(column);
        Ok(self.job.values(columns.collect(), rows, span))
    }

    fn describe(&self, view: &str, database: &Database) -> Result<Vec<Row>> {
        if view == "types" {
            return Ok(type_view::rows(database));
        }
        let mut rows = Vec::new();
        for (name, schema) in &database.schemas {
            if view == "schemas" {
                rows.push(vec![guid(schema.id), text(name), guid(database.id)]);
            }
            for (name, object) in &schema.objects {
                match (view, object.table()) {
                    ("objects" | "tables" | "views" | "functions", _) => {
                        rows.extend(object_row(view, name, schema.id, object));
                    }
                    ("columns", _) => rows.extend(column_rows(object)),
                    ("partition_range_values", Some(table)) => {
                        for label in &table.partitions {
                            let (id, texts) = (partition_id(object.id, label), self.label_texts(table, label)?);
                            rows.extend(texts.into_iter().enumerate().map(|(at, it)| vec![id.clone(), nth(at), it]));
                        }
                    }
                    (_, Some(table)) => rows.extend(layout_rows(view, object.id, table)),
                    (_, None) => {}
                }
            }
        }
        Ok(rows)
    }

    /// A label's values as strings, with nulls left null.
    pub(super) fn label_texts(&self, table: &Table, label: &Label) -> Result<Vec<Value>> {
        let (names, span) = (self.names(None), Span::default());
        let text = |(value, column): (&Value, usize)| match value {
            Value::Null | Value::String(_) => Ok(value.clone()),
            Value::Bytes(bytes) => {
                let mut digits = Vec::new();
                towada_values::write_hex(bytes, &mut digits);
                Ok(Value::string(String::from_utf8_lossy(&digits)))
            }
            _ => {
                let ty = Type::required(table.columns[column].ty.kind.clone());
                let format = Typed::string(if ty.kind == Kind::DateTime { "{0:O}" } else { "{0}" }, span);
                let arguments = vec![format, Typed::of(Expr::literal(value.clone(), ty, span))];
                evaluate(
                    &names.binder().call_static(&Ty::STRING, "Format", arguments, span)?.expr,
                    &self.options.settings,
                )
            }
        };
        label.0.iter().zip(table.positions(&table.layout.partitioned_by)).map(text).collect()
    }
}

/// A column of [`VIEWS`].
fn column(written: &str) -> Column {
    let (name, ty) = written.split_once(' ').expect("a column is a name and a type");
    let kinds = [Kind::Guid, Kind::String, Kind::DateTime, Kind::Bool, Kind::I32, Kind::Bytes];
    let kind = kinds.into_iter().find(|kind| kind.to_string() == ty.trim_end_matches('?'));
    let kind = kind.expect("the views have only these types");
    Column::new(name, Type { nullable: kind.is_reference() || ty.ends_with('?'), kind })
}

pub(super) fn guid(id: Id) -> Value {
    Value::Fixed(id.0.to_be_bytes())
}

/// A lasting identifier for a thing that has only a name within its `owner`: the name's 128-bit FNV-1a hash.
pub(super) fn derived_guid(owner: Id, name: &str) -> Value {
    const PRIME: u128 = (1 << 88) + 0x13b;
    let hash = name.bytes().fold(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d, |hash: u128, byte| {
        (hash ^ u128::from(byte)).wrapping_mul(PRIME)
    });
    guid(Id(hash ^ owner.0))
}

fn partition_id(table: Id, label: &Label) -> Value {
    derived_guid(table, &format!("{:?}", label.0))
}

fn text(text: &Arc<str>) -> Value {
    Value::String(text.clone())
}

/// A position, counted from 1.
fn nth(index: usize) -> Value {
    Value::Int(index as i64 + 1)
}

fn databases(catalog: &Catalog) -> Vec<Row> {
    catalog.databases.iter().map(|(name, database)| vec![guid(database.id), text(name), Value::Null]).collect()
}

fn object_row(view: &str, name: &Arc<str>, schema: Id, object: &Object) -> Option<Row> {
    let (own_view, code, description, own) = match &object.definition {
        Definition::Table(_) => ("tables", "U", "USER_TABLE", [Value::Bool(false), Value::Null]),
        Definition::TableType(_) => ("types", "TT", "TABLE_TYPE", [Value::Null, Value::Null]),
        Definition::Code(code) => match code.kind {
            CodeKind::View => ("views", "V", "VIEW", [Value::Bool(true), text(&code.text)]),
            CodeKind::Function => ("functions", "TF", "TABLE_VALUED_FUNCTION", [Value::Bool(true), text(&code.text)]),
            CodeKind::Procedure | CodeKind::Package => return None,
        },
    };
    let mut row = vec![guid(object.id), text(name), guid(schema), Value::string(code), Value::string(description)];
    row.extend([object.created, object.modified].map(|micros| utc(i128::from(micros) * 1000)));
    row.extend(own.into_iter().filter(|_| view == own_view));
    (view == own_view || view == "objects").then_some(row)
}

fn column_rows(object: &Object) -> impl Iterator<Item = Row> {
    columns_of(object).into_iter().flatten().enumerate().map(|(index, Column { name, ty })| {
        vec![text(&name), guid(object.id), nth(index), type_view::id(&ty), Value::Int(type_view::max_length(&ty.kind))]
    })
}

/// The rows of the views of indexes, statistics, distributions and partitions.
fn layout_rows(view: &str, id: Id, table: &Table) -> Vec<Row> {
    let (object, layout) = (|| guid(id), &table.layout);
    let keys = layout.index.as_ref().map_or(&[][..], |index| &index.keys);
    let numbered = |names| table.positions(names).enumerate().map(|(place, column)| (nth(place), nth(column)));
    let index_id = || if layout.index.is_some() { INDEX } else { Value::Null };
    match view {
        "indexes" => Vec::from_iter(
            layout
                .index
                .iter()
                .map(|index| vec![text(&index.name), object(), INDEX, Value::Int(1), Value::string("CLUSTERED")]),
        ),
        "index_columns" => Vec::from_iter(keys.iter().enumerate().map(|(place, (name, descends))| {
            let column = table.position(name).map_or(Value::Null, nth);
            vec![object(), INDEX, nth(place), column, nth(place), Value::Bool(*descends), Value::Bool(false)]
        })),
        "stats" => Vec::from_iter(table.statistics.iter().map(|statistics| {
            let own = derived_guid(id, &statistics.name);
            vec![object(), text(&statistics.name), own, Value::Null, Value::Null, Value::Null]
        })),
        "stats_columns" => Vec::from_iter(table.statistics.iter().flat_map(|statistics| {
            let own = || derived_guid(id, &statistics.name);
            numbered(&statistics.columns).map(move |(place, column)| vec![object(), own(), place, column])
        })),
        "distributions" => Vec::from_iter(layout.distribution.iter().map(|by| {
            let (code, description) = match by.scheme {
                Scheme::Hash => (2, "HASH"),
                Scheme::Range => (5, "RANGE"),
                Scheme::RoundRobin => (6, "ROUND ROBIN"),
                Scheme::DirectHash => (17, "DIRECT HASH"),
            };
            let count = Value::Int(by.count.unwrap_or(0).into());
            vec![object(), index_id(), Value::Int(code), Value::string(description), count]
        })),
        "distribution_columns" => Vec::from_iter(layout.distribution.iter().flat_map(|by| {
            numbered(&by.columns).zip(&by.columns).map(|((place, column), name)| {
                let descends = by.scheme == Scheme::Range && keys.iter().any(|key| key.0 == *name && key.1);
                vec![object(), index_id(), place, column, Value::Bool(descends)]
            })
        })),
        "partitions" => table.partitions.iter().map(|label| vec![partition_id(id, label), object(), INDEX]).collect(),
        "partition_parameters" => {
            numbered(&layout.partitioned_by).map(|(place, column)| vec![object(), INDEX, place, column]).collect()
        }
        _ => Vec::new(),
    }
}
