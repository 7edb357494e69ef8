//! The catalog: databases, their schemas, and the objects in those. All languages share it.
//!
//! A front end compiles against a copy, and applies each [`Change`] to that as it goes, so later statements see it. The
//! lake applies the same changes when the job commits. **The serialised form of these types is the storage format.**

mod change;
mod table;

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use change::{Alteration, Change};
pub use table::{Distribution, Index, Label, Layout, Scheme, Statistics, Table, TableColumn};

use crate::Column;

pub const DEFAULT_DATABASE: &str = "master";
pub const DEFAULT_SCHEMA: &str = "dbo";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub databases: BTreeMap<Arc<str>, Database>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Database {
    pub id: Id,
    pub schemas: BTreeMap<Arc<str>, Schema>,
}

/// Objects of all kinds share one name space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    pub id: Id,
    pub objects: BTreeMap<Arc<str>, Arc<Object>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub id: Id,
    /// These two are in microseconds since 1970 UTC.
    pub created: i64,
    pub modified: i64,
    pub definition: Definition,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Definition {
    Table(Table),
    TableType(Vec<Column>),
    Code(Code),
}

/// An object that is kept as its source, and compiled at each use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    pub kind: CodeKind,
    /// As `-l` names it.
    pub language: String,
    /// The whole statement that created it.
    pub text: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CodeKind {
    View,
    Function,
    Procedure,
    Package,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name {
    pub database: Arc<str>,
    pub schema: Arc<str>,
    pub object: Arc<str>,
}

/// Tells a thing from an earlier one of the same name. It prints as 32 hex digits, which are also its GUID's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Id(pub u128);

impl Id {
    pub fn random() -> Self {
        // Each state is keyed from the system's randomness.
        let state = RandomState::new();
        Id(u128::from(state.hash_one(0)) << 64 | u128::from(state.hash_one(1)))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl From<Id> for String {
    fn from(id: Id) -> String {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&text, 16).map(Id)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.database, self.schema, self.object)
    }
}

impl Default for Catalog {
    fn default() -> Self {
        Self { databases: [(DEFAULT_DATABASE.into(), Database::new(Id(1)))].into() }
    }
}

impl Database {
    fn new(id: Id) -> Self {
        Self { id, schemas: [(DEFAULT_SCHEMA.into(), Schema { id: Id(!id.0), objects: BTreeMap::new() })].into() }
    }
}

impl Catalog {
    pub fn object(&self, name: &Name) -> Option<&Arc<Object>> {
        self.databases.get(&name.database)?.schemas.get(&name.schema)?.objects.get(&name.object)
    }

    pub fn objects(&self) -> impl Iterator<Item = (Name, &Arc<Object>)> {
        let schemas =
            self.databases.iter().flat_map(|(database, own)| own.schemas.iter().map(move |schema| (database, schema)));
        schemas.flat_map(|(database, (schema, own))| {
            let name =
                |object: &Arc<str>| Name { database: database.clone(), schema: schema.clone(), object: object.clone() };
            own.objects.iter().map(move |(object, own)| (name(object), own))
        })
    }
}

impl Object {
    pub fn table(&self) -> Option<&Table> {
        match &self.definition {
            Definition::Table(table) => Some(table),
            _ => None,
        }
    }
}
