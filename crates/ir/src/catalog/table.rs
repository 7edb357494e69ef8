//! A table's columns, and how its rows are laid out in files.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Column, Kind, Type, Value};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub columns: Vec<TableColumn>,
    /// The stored names of dropped columns. Old files still have them, so no new column may take one.
    pub retired: Vec<Arc<str>>,
    pub layout: Layout,
    /// The partitions that exist, with or without rows.
    pub partitions: BTreeSet<Label>,
    pub statistics: Vec<Statistics>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableColumn {
    pub name: Arc<str>,
    pub ty: Type,
    /// Its name in data files and to outside readers, who take fewer characters and ignore case. In a file that
    /// lacks it, the column is null, or zero if it cannot be.
    pub stored_name: Arc<str>,
}

/// Columns go by name here. Only partitions affect results.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub index: Option<Index>,
    pub distribution: Option<Distribution>,
    pub partitioned_by: Vec<Arc<str>>,
}

/// The order of rows within a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    pub name: Arc<str>,
    /// Each column, and whether it descends.
    pub keys: Vec<(Arc<str>, bool)>,
}

/// How each insert's rows in one partition are divided among files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Distribution {
    pub scheme: Scheme,
    pub columns: Vec<Arc<str>>,
    /// The number of files. Without it, the size of the insert decides.
    pub count: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scheme {
    Hash,
    DirectHash,
    Range,
    RoundRobin,
}

/// A statistics object is only a name: every file already has bounds for every column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    pub name: Arc<str>,
    pub columns: Vec<Arc<str>>,
}

/// The values of a partition's columns, from [`Table::label`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Label(pub Vec<Value>);

impl Table {
    pub fn new(columns: Vec<Column>, layout: Layout) -> Self {
        let mut table = Self { layout, ..Self::default() };
        table.add_columns(columns);
        table
    }

    pub(super) fn add_columns(&mut self, columns: Vec<Column>) {
        let stored = self.columns.iter().map(|column| &column.stored_name).chain(&self.retired);
        let mut taken: HashSet<String> = stored.map(|name| name.to_lowercase()).collect();
        for Column { name, ty } in columns {
            let plain: String = name.chars().map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
            let numbered = (2..).map(|number| format!("{plain}_{number}"));
            let free = std::iter::once(plain.clone()).chain(numbered).find(|name| taken.insert(name.to_lowercase()));
            self.columns.push(TableColumn { name, ty, stored_name: free.expect("some number is free").into() });
        }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| &*column.name == name)
    }

    /// The positions of columns that the layout names.
    pub fn positions<'a>(&'a self, names: &'a [Arc<str>]) -> impl Iterator<Item = usize> + 'a {
        names.iter().map(|name| self.position(name).expect("a layout names only the table's columns"))
    }

    /// The columns as data files have them.
    pub fn stored_columns(&self) -> Vec<Column> {
        self.columns.iter().map(|column| Column::new(column.stored_name.clone(), column.ty.clone())).collect()
    }

    /// The label for values of the partition columns. Dates that differ only in `Kind` are one partition.
    pub fn label(&self, values: impl IntoIterator<Item = Value>) -> Label {
        let normal = |(value, column): (Value, usize)| match (value, &self.columns[column].ty.kind) {
            (Value::Int(bits), Kind::DateTime) => Value::Int(bits & (i64::MAX >> 1)),
            (value, _) => value,
        };
        Label(values.into_iter().zip(self.positions(&self.layout.partitioned_by)).map(normal).collect())
    }
}
