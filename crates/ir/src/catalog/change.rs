//! What a job does to the catalog and to tables' rows, in the order in which its script says so.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Catalog, DEFAULT_DATABASE, DEFAULT_SCHEMA, Database, Definition, Id, Label, Layout, Name, Object, Schema,
    Statistics, Table,
};
use crate::{Column, Diagnostic, Kind, Result, Type, closest, limits};

/// `IF EXISTS` and `IF NOT EXISTS` are not here: a front end settles them, and makes no change where there is none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    CreateDatabase {
        database: Arc<str>,
        id: Id,
    },
    DropDatabase {
        database: Arc<str>,
    },
    CreateSchema {
        database: Arc<str>,
        schema: Arc<str>,
        id: Id,
    },
    DropSchema {
        database: Arc<str>,
        schema: Arc<str>,
    },
    Create {
        name: Name,
        id: Id,
        definition: Definition,
    },
    Drop {
        name: Name,
    },
    Alter {
        name: Name,
        alteration: Alteration,
    },
    /// Removes the rows of these partitions, or all rows. The partitions stay.
    Truncate {
        name: Name,
        partitions: Option<Vec<Label>>,
    },
    /// Adds the rows of the job's output with this number. [`Job::insert`](crate::Job::insert) makes both.
    Insert {
        name: Name,
        output: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Alteration {
    AddColumns(Vec<Column>),
    DropColumns(Vec<Arc<str>>),
    /// For a table that has no index yet. Files that exist keep their layout.
    SetLayout(Layout),
    /// One that exists is left as it is.
    AddPartitions(Vec<Label>),
    /// With their rows. One that does not exist is no fault.
    DropPartitions(Vec<Label>),
    AddStatistics(Statistics),
    DropStatistics(Arc<str>),
}

fn absent<T>(what: &str, shown: impl std::fmt::Display, name: &str, present: &BTreeMap<Arc<str>, T>) -> Diagnostic {
    let fault = Diagnostic::needs(format!("a {what}"), format!("there is no {what} `{shown}`"));
    match closest(name, present.keys().map(AsRef::as_ref)) {
        Some(near) => fault.help(format!("names are case-sensitive; did you mean `{near}`?")),
        None => fault,
    }
}

fn add<T>(entry: Entry<'_, Arc<str>, T>, shown: impl std::fmt::Display, value: T) -> Result<()> {
    let Entry::Vacant(entry) = entry else {
        return Err(Diagnostic::error(format!("{shown} already exists")).help("drop it first, or write IF NOT EXISTS"));
    };
    entry.insert(value);
    Ok(())
}

/// A deeper type would make a log entry that is too deep to read back.
fn check_depth(ty: &Type, depth: usize) -> Result<()> {
    match &ty.kind {
        _ if depth > 24 => Err(Diagnostic::unsupported("a column type of more than 24 levels in the catalog")),
        Kind::Array(item) => check_depth(item, depth + 1),
        Kind::Map(key, value) => [key, value].into_iter().try_for_each(|part| check_depth(part, depth + 1)),
        Kind::Struct(fields) => fields.iter().try_for_each(|field| check_depth(&field.ty, depth + 1)),
        _ => Ok(()),
    }
}

impl Catalog {
    /// Checks a change and makes it. `now` is in microseconds since 1970 UTC.
    pub fn apply(&mut self, change: &Change, now: i64) -> Result<()> {
        match change {
            Change::CreateDatabase { database, id } => {
                add(self.databases.entry(database.clone()), format_args!("database `{database}`"), Database::new(*id))
            }
            Change::DropDatabase { database } if &**database == DEFAULT_DATABASE => {
                Err(Diagnostic::error(format!("database `{database}` always exists, and cannot be dropped")))
            }
            Change::DropDatabase { database } => {
                self.database(database)?;
                self.databases.remove(database);
                Ok(())
            }
            Change::CreateSchema { database, schema, id } => {
                let empty = Schema { id: *id, objects: BTreeMap::new() };
                add(
                    self.database(database)?.schemas.entry(schema.clone()),
                    format_args!("schema `{database}.{schema}`"),
                    empty,
                )
            }
            Change::DropSchema { schema, .. } if &**schema == DEFAULT_SCHEMA => {
                Err(Diagnostic::error(format!("every database has a schema `{schema}`, and it cannot be dropped")))
            }
            Change::DropSchema { database, schema } => {
                self.schema(database, schema)?;
                self.database(database)?.schemas.remove(schema);
                Ok(())
            }
            Change::Create { name, id, definition } => {
                match definition {
                    Definition::Table(table) => table.validate()?,
                    Definition::TableType(columns) => {
                        columns.iter().try_for_each(|column| check_depth(&column.ty, 0))?
                    }
                    Definition::Code(_) => {}
                }
                let object = Object { id: *id, created: now, modified: now, definition: definition.clone() };
                let entry = self.schema(&name.database, &name.schema)?.objects.entry(name.object.clone());
                add(entry, format_args!("`{name}`"), Arc::new(object))
            }
            Change::Drop { name } => {
                let objects = &mut self.schema(&name.database, &name.schema)?.objects;
                objects
                    .remove(&name.object)
                    .map(drop)
                    .ok_or_else(|| absent("catalog object", name, &name.object, objects))
            }
            Change::Alter { name, alteration } => {
                let object = Arc::make_mut(self.table_object(name)?);
                let Definition::Table(table) = &mut object.definition else { unreachable!("the object is a table") };
                table.alter(alteration)?;
                object.modified = now;
                Ok(())
            }
            Change::Truncate { name, .. } | Change::Insert { name, .. } => self.table_object(name).map(drop),
        }
    }

    fn database(&mut self, name: &str) -> Result<&mut Database> {
        if !self.databases.contains_key(name) {
            return Err(absent("database", name, name, &self.databases));
        }
        Ok(self.databases.get_mut(name).expect("it is there"))
    }

    fn schema(&mut self, database: &str, name: &str) -> Result<&mut Schema> {
        let schemas = &mut self.database(database)?.schemas;
        if !schemas.contains_key(name) {
            return Err(absent("schema", format_args!("{database}.{name}"), name, schemas));
        }
        Ok(schemas.get_mut(name).expect("it is there"))
    }

    fn table_object(&mut self, name: &Name) -> Result<&mut Arc<Object>> {
        let objects = &mut self.schema(&name.database, &name.schema)?.objects;
        match objects.get(&name.object).map(|object| object.table()) {
            None => Err(absent("table", name, &name.object, objects)),
            Some(None) => Err(Diagnostic::error(format!("`{name}` is not a table"))),
            Some(Some(_)) => Ok(objects.get_mut(&name.object).expect("it is there")),
        }
    }
}

impl Table {
    /// On an error the table is as it was.
    fn alter(&mut self, alteration: &Alteration) -> Result<()> {
        match alteration {
            Alteration::AddPartitions(_) | Alteration::DropPartitions(_) if self.layout.partitioned_by.is_empty() => {
                return Err(Diagnostic::error("the table is not partitioned"));
            }
            Alteration::AddPartitions(labels) => self.partitions.extend(labels.iter().cloned()),
            Alteration::DropPartitions(labels) => labels.iter().for_each(|label| _ = self.partitions.remove(label)),
            _ => *self = self.reshaped(alteration)?,
        }
        Ok(())
    }

    fn reshaped(&self, alteration: &Alteration) -> Result<Table> {
        let mut table = self.clone();
        let has_statistics = |name: &Arc<str>| self.statistics.iter().any(|statistics| statistics.name == *name);
        match alteration {
            Alteration::AddColumns(columns) => table.add_columns(columns.clone()),
            Alteration::DropColumns(names) => {
                for name in names {
                    let position = table.find(name)?;
                    if self.layout_columns().any(|used| used == name) {
                        return Err(Diagnostic::error(format!(
                            "column `{name}` is in the table's index or layout, and cannot be dropped"
                        )));
                    }
                    table.retired.push(table.columns.remove(position).stored_name);
                    table.statistics.retain(|statistics| !statistics.columns.contains(name));
                }
            }
            Alteration::SetLayout(_) if self.layout.index.is_some() => {
                return Err(Diagnostic::error("the table already has a clustered index"));
            }
            Alteration::SetLayout(layout) => table.layout = layout.clone(),
            Alteration::AddStatistics(Statistics { name, .. }) if has_statistics(name) => {
                return Err(Diagnostic::error(format!("the table already has statistics `{name}`")));
            }
            Alteration::AddStatistics(statistics) => table.statistics.push(statistics.clone()),
            Alteration::DropStatistics(name) if !has_statistics(name) => {
                return Err(Diagnostic::error(format!("the table has no statistics `{name}`")));
            }
            Alteration::DropStatistics(name) => table.statistics.retain(|statistics| statistics.name != *name),
            Alteration::AddPartitions(_) | Alteration::DropPartitions(_) => unreachable!("these change no shape"),
        }
        table.validate().map(|()| table)
    }

    fn find(&self, name: &str) -> Result<usize> {
        self.position(name).ok_or_else(|| {
            let fault = Diagnostic::error(format!("the table has no column `{name}`"));
            match closest(name, self.columns.iter().map(|column| &*column.name)) {
                Some(near) => fault.help(format!("names are case-sensitive; did you mean `{near}`?")),
                None => fault,
            }
        })
    }

    fn layout_columns(&self) -> impl Iterator<Item = &Arc<str>> {
        let Layout { index, distribution, partitioned_by } = &self.layout;
        let keys = index.iter().flat_map(|index| &index.keys).map(|key| &key.0);
        keys.chain(distribution.iter().flat_map(|distribution| &distribution.columns)).chain(partitioned_by)
    }

    fn validate(&self) -> Result<()> {
        if self.columns.is_empty() {
            return Err(Diagnostic::error("a table needs at least one column"));
        }
        if self.columns.len() > limits::COLUMN_COUNT.max {
            return Err(limits::COLUMN_COUNT.exceeded("the table has too many columns"));
        }
        self.columns.iter().try_for_each(|column| check_depth(&column.ty, 0))?;
        let mut names = HashSet::new();
        if let Some(column) = self.columns.iter().find(|column| !names.insert(&column.name)) {
            return Err(Diagnostic::error(format!("the table would have two columns named `{}`", column.name)));
        }
        for name in self.layout_columns() {
            let ty = &self.columns[self.find(name)?].ty;
            if ty.kind.is_nested() {
                return Err(Diagnostic::error(format!(
                    "column `{name}` is a {ty}, which a table cannot be sorted or divided by"
                )));
            }
            // Equal values of these can be spelt in two ways, and a partition has one label.
            if (ty.kind.is_real() || ty.kind == Kind::Decimal) && self.layout.partitioned_by.contains(name) {
                return Err(Diagnostic::unsupported("partitioning by a float, double or decimal column"));
            }
        }
        self.statistics.iter().flat_map(|statistics| &statistics.columns).try_for_each(|name| self.find(name).map(drop))
    }
}
