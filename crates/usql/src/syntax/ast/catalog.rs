//! Statements that change the catalog or its tables.

use std::sync::Arc;

use super::{ColumnDefinition, Definition, Expr, Name, Path, Query, Row, SortItem};

#[derive(Clone, Debug)]
pub struct Catalog {
    /// The kind of object, as its keywords: `"TABLE"`, `"DATA SOURCE"`.
    pub object: &'static str,
    pub name: Path,
    /// Whether it says `IF EXISTS` or `IF NOT EXISTS`.
    pub conditional: bool,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    Create(Creation),
    /// Of statistics or an index, it names their table.
    Drop(Option<Path>),
    Alter(Alteration),
    Rename {
        to: Path,
        if_free: bool,
    },
    Truncate(Vec<Row>),
    UpdateStatistics(Path),
    Insert(Box<Insert>),
}

#[derive(Clone, Debug)]
pub enum Creation {
    /// A database or a schema.
    Container,
    Table(Box<Table>),
    ExternalTable {
        columns: Vec<ColumnDefinition>,
        source: Path,
        location: Expr,
    },
    Index {
        table: Path,
        keys: Vec<SortItem>,
        layout: Layout,
    },
    Statistics {
        table: Path,
        columns: Vec<Name>,
    },
    Definition(Arc<Definition>),
    Assembly {
        file: AssemblyFile,
        additional: Vec<(AssemblyFile, Option<Expr>)>,
    },
    DataSource {
        kind: Name,
        settings: Vec<Setting>,
    },
    Credential(Vec<Setting>),
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub columns: Vec<ColumnDefinition>,
    pub index: Option<(Name, Vec<SortItem>)>,
    pub layout: Layout,
    pub query: Option<Query>,
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub partitions: Vec<Name>,
    pub distribution: Option<(Distribution, Vec<SortItem>)>,
    pub buckets: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    Hash,
    DirectHash,
    Range,
    RoundRobin,
}

#[derive(Clone, Debug)]
pub enum AssemblyFile {
    Path(Expr),
    /// The digits of a binary literal.
    Hexadecimal(String),
}

/// `NAME = value`, or `NAME = (values)`.
#[derive(Clone, Debug)]
pub struct Setting {
    pub name: Name,
    pub values: Vec<SettingValue>,
}

#[derive(Clone, Debug)]
pub enum SettingValue {
    Expr(Expr),
    Type(super::TypeName),
}

#[derive(Clone, Debug)]
pub enum Alteration {
    Rebuild,
    AddColumns(Vec<ColumnDefinition>),
    DropColumns(Vec<Name>),
    AddPartitions(Vec<Row>),
    DropPartitions(Vec<Row>),
    Settings(Vec<Setting>),
}

#[derive(Clone, Debug)]
pub struct Insert {
    pub columns: Vec<Name>,
    pub placement: Placement,
    pub source: Query,
}

/// Which partitions inserted rows go to.
#[derive(Clone, Debug)]
pub enum Placement {
    Unstated,
    Partition(Row),
    IgnoreStrays,
    MoveStrays(Row),
}

impl Catalog {
    /// The statement's keywords, such as `CREATE TABLE`.
    pub fn keywords(&self) -> String {
        let verb = match self.action {
            Action::Create(_) if self.name.is_variable() => "DECLARE",
            Action::Create(_) => "CREATE",
            Action::Rename { .. } => "RENAME",
            Action::Drop(_) => "DROP",
            Action::Alter(_) => "ALTER",
            Action::Truncate(_) => "TRUNCATE",
            Action::UpdateStatistics(_) => "UPDATE",
            Action::Insert(_) => return "INSERT".to_owned(),
        };
        format!("{verb} {}", self.object)
    }
}
