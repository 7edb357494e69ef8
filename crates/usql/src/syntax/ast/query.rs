//! Rowset expressions.

use towada_ir::{JoinKind, Span};

use super::{Argument, Expr, Name, Path, TypeName};

#[derive(Clone, Debug)]
pub struct Query {
    pub kind: QueryKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum QueryKind {
    /// A rowset variable, table or view.
    Named(Path),
    Call(Call),
    Select(Box<Select>),
    Extract(Box<Extract>),
    Values(Vec<Row>),
    /// Each operation applies to the result of all before it.
    Set(Box<Query>, Vec<(SetOperator, Query)>),
    Picked(Box<Query>, Vec<Pick>),
    Sample(Box<Sample>),
    /// A join in parentheses.
    Joined(Box<Source>),
    Operator(Box<UserOperator>),
    External {
        source: Path,
        execute: bool,
        text: Box<Expr>,
    },
}

/// A call of a function, procedure or package. `DEFAULT` is an absent argument.
#[derive(Clone, Debug)]
pub struct Call {
    pub name: Path,
    pub arguments: Vec<Argument>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub cells: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Select {
    pub distinct: bool,
    pub items: Vec<SelectItem>,
    pub from: Source,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    pub having: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum SelectItem {
    /// `*`, or `alias.*`.
    All(Option<Name>, Span),
    Expr(Expr, Option<Name>),
}

#[derive(Clone, Debug)]
pub struct Extract {
    pub columns: Vec<ExtractColumn>,
    pub paths: Vec<Expr>,
    pub sorted_by: Vec<SortItem>,
    pub required: Option<Dependencies>,
    pub using: Expr,
}

#[derive(Clone, Debug)]
pub enum ExtractColumn {
    Typed(ColumnDefinition),
    /// `name = FILE.URI()`.
    Computed(Name, Expr),
    /// `TableType.*`.
    AllOf(Path),
}

#[derive(Clone, Debug)]
pub struct ColumnDefinition {
    pub name: Name,
    pub ty: TypeName,
}

/// A column whose type may be left to be worked out.
#[derive(Clone, Debug)]
pub struct ColumnAlias {
    pub name: Name,
    pub ty: Option<TypeName>,
}

#[derive(Clone, Debug)]
pub struct Alias {
    pub name: Name,
    pub columns: Vec<ColumnAlias>,
}

/// A `FROM` clause. Each step applies to the result of all before it.
#[derive(Clone, Debug)]
pub struct Source {
    pub query: Query,
    pub alias: Option<Alias>,
    pub steps: Vec<SourceStep>,
}

#[derive(Clone, Debug)]
pub struct SourceStep {
    pub kind: SourceStepKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum SourceStepKind {
    Join(Box<Join>),
    Apply(Box<Apply>),
    Pivot(Box<Pivot>),
    Unpivot(Box<Unpivot>),
}

#[derive(Clone, Debug)]
pub struct Join {
    pub kind: JoinKind,
    /// A `RIGHT` semijoin, which keeps the right side's rows.
    pub mirrored: bool,
    pub right: Source,
    /// Absent in a cross join.
    pub on: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Apply {
    pub outer: bool,
    pub applied: Applied,
    pub alias: Alias,
}

#[derive(Clone, Debug)]
pub enum Applied {
    Explode(Expr),
    Values(Vec<Row>),
    Operator { using: Expr, read_only: Option<Dependencies>, required: Option<Dependencies> },
}

#[derive(Clone, Debug)]
pub struct Pivot {
    pub aggregate: Expr,
    pub column: Expr,
    pub values: Vec<(Expr, Name)>,
    pub alias: Option<Name>,
}

#[derive(Clone, Debug)]
pub struct Unpivot {
    pub include_nulls: bool,
    pub value: Name,
    pub label: Name,
    pub columns: Vec<Path>,
    pub alias: Option<Name>,
}

#[derive(Clone, Debug)]
pub struct SetOperator {
    pub kind: SetKind,
    pub all: bool,
    pub pairing: Pairing,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetKind {
    Union,
    OuterUnion,
    Intersect,
    Except,
}

#[derive(Clone, Debug)]
pub enum Pairing {
    Position,
    Name,
    /// `BY NAME ON (...)`; `open` when the list has a `*`.
    Shared {
        names: Vec<Name>,
        open: bool,
    },
}

/// A clause that keeps some of a query's rows.
#[derive(Clone, Debug)]
pub enum Pick {
    Ordered(Box<OrderBy>),
    Any(Expr),
    Uniform(Expr),
}

#[derive(Clone, Debug)]
pub struct OrderBy {
    pub items: Vec<SortItem>,
    pub offset: Option<Expr>,
    pub fetch: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct SortItem {
    pub key: Expr,
    pub descending: bool,
}

#[derive(Clone, Debug)]
pub struct Sample {
    pub source: Source,
    pub sampler: Sampler,
    pub fraction: Expr,
    pub weight: Option<Name>,
}

#[derive(Clone, Debug)]
pub enum Sampler {
    Uniform,
    Universe(Vec<Path>),
    /// The keys, and how many rows of each are sure to be kept.
    Distinct(Vec<Path>, Expr),
}

/// `PROCESS`, `REDUCE` or `COMBINE`.
#[derive(Clone, Debug)]
pub struct UserOperator {
    pub keyword: Name,
    /// Each input, with its `PRESORT`.
    pub inputs: Vec<(Source, Vec<SortItem>)>,
    /// The keys of a `REDUCE`, or the one condition of a `COMBINE`.
    pub on: Vec<Expr>,
    pub produce: Vec<ColumnAlias>,
    pub read_only: Option<Dependencies>,
    pub required: Option<Dependencies>,
    pub using: Expr,
}

/// The list after `READONLY` or `REQUIRED`.
#[derive(Clone, Debug)]
pub enum Dependencies {
    All,
    /// Input columns, each with the output columns that depend on it.
    Listed(Vec<(Path, Vec<Name>)>),
}
