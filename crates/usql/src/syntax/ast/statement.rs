//! Statements.

use std::sync::Arc;

use towada_ir::{Severity, Span};

use super::{Call, Catalog, ColumnDefinition, Expr, Name, OrderBy, Path, Query, TypeName};

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    /// `@r = query`, or `(@a, @b) = Function(...)`.
    Assign(Vec<Name>, Query),
    Declare(Box<Declare>),
    /// A function, procedure, view or table type of this script alone.
    Define(Name, Arc<Definition>),
    If(Vec<(Expr, Vec<Statement>)>, Vec<Statement>),
    Raise(Severity, Expr),
    Set(Name, Expr),
    UseDatabase(Path),
    UseSchema(Path),
    Using {
        alias: Option<Name>,
        target: TypeName,
    },
    Output(Box<Output>),
    Call(Call),
    Return,
    Reference {
        system: bool,
        export: bool,
        assembly: Path,
    },
    Deploy(Vec<Expr>),
    Import(Call, Option<Name>),
    Catalog(Box<Catalog>),
}

#[derive(Clone, Debug)]
pub struct Declare {
    pub external: bool,
    pub constant: bool,
    pub export: bool,
    pub name: Name,
    pub ty: Option<TypeName>,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub source: Query,
    pub path: Expr,
    /// When the service was to delete the file.
    pub expiration: Option<Expr>,
    pub order: Option<OrderBy>,
    pub using: Expr,
}

#[derive(Clone, Debug)]
pub enum Definition {
    Function(Routine),
    Procedure(Routine),
    Package(Routine),
    View(Query),
    TableType(Vec<ColumnDefinition>),
}

#[derive(Clone, Debug)]
pub struct Routine {
    pub parameters: Vec<Parameter>,
    /// Only a function has results.
    pub results: Vec<(Name, Option<DeclaredType>)>,
    pub body: Vec<Statement>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Name,
    pub ty: DeclaredType,
    pub default: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum DeclaredType {
    /// A C# type or a table type.
    Named(TypeName),
    Table(Vec<ColumnDefinition>),
}
