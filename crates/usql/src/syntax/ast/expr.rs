//! Scalar expressions: C#, with U-SQL's operators, aggregates and windows.

use std::sync::Arc;

use towada_ir::{Arithmetic, Comparison, Overflow, Span};

use super::{Name, Path, SortItem};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(Literal),
    Interpolated(Vec<Piece>),
    /// A column, alias, local, type, type keyword or namespace, with any type arguments.
    Name(Name, Vec<TypeName>),
    /// `global::name`.
    Global(Name),
    Variable(Name),
    SystemVariable(Name),
    Parenthesised(Box<Expr>),
    /// Member accesses, calls and indexers, left to right.
    Postfix(Box<Expr>, Vec<Suffix>),
    Prefix(Prefix, Box<Expr>),
    Cast(Box<TypeName>, Box<Expr>),
    /// Each step applies to the result of all before it.
    Chain(Box<Expr>, Vec<Step>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Coalesce(Vec<Expr>),
    /// `a ? b : c ? d : e`.
    Conditional(Vec<(Expr, Expr)>, Box<Expr>),
    Case(Box<Case>),
    /// A compound assignment has its operator.
    Assign(Box<Expr>, Option<Arithmetic>, Box<Expr>),
    Lambda(Arc<Lambda>),
    New(Box<New>),
    /// `new { a = 1, b }`.
    Anonymous(Vec<Argument>),
    Tuple(Vec<Argument>),
    /// `{ a, b }`, in an initialiser.
    List(Vec<Expr>),
    /// `checked(e)` or `unchecked(e)`.
    Checked(Overflow, Box<Expr>),
    Default(Box<TypeName>),
    /// `out x`, `out int x` or `out var x`.
    Out(Option<Box<TypeName>>, Name),
    Aggregate(Box<Aggregate>),
    /// `PARTITION.EXISTS(table, values)`.
    PartitionExists(Path, Vec<Expr>),
    /// `DEFAULT`, as an argument.
    DefaultArgument,
    /// Well-formed C# that only .NET can run, and what to call it.
    Foreign(&'static str),
}

#[derive(Clone, Debug)]
pub enum Literal {
    Null,
    Bool(bool),
    Integer {
        value: u64,
        unsigned: bool,
        long: bool,
    },
    Float(f32),
    Double(f64),
    /// The digits, point and exponent, as written.
    Decimal(Arc<str>),
    Char(u16),
    String(Arc<str>),
}

#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    Hole { value: Box<Expr>, alignment: Option<Box<Expr>>, format: Option<String> },
}

#[derive(Clone, Debug)]
pub struct Suffix {
    pub kind: SuffixKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum SuffixKind {
    Member(Name, Vec<TypeName>),
    Call(Vec<Argument>),
    Index(Vec<Argument>),
    /// The `?` of `?.` or `?[`: what follows is skipped for null.
    IfNotNull,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: Option<Name>,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Plus,
    Minus,
    Not,
    Complement,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub kind: StepKind,
    /// Whether it was written with `NOT`.
    pub negated: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StepKind {
    Arithmetic(Arithmetic, Expr),
    Compare(Comparison, Expr),
    IsNull,
    In(Vec<Expr>),
    Between(Box<[Expr; 2]>),
    Like(Expr, Option<Box<Expr>>),
    /// C#'s `is`.
    Is,
    /// C#'s `as`.
    As(TypeName),
}

#[derive(Clone, Debug)]
pub struct Case {
    pub subject: Option<Expr>,
    pub arms: Vec<(Expr, Expr)>,
    pub otherwise: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Lambda {
    pub parameters: Vec<(Option<TypeName>, Name)>,
    pub body: LambdaBody,
}

#[derive(Clone, Debug)]
pub enum LambdaBody {
    Expr(Expr),
    Block(Vec<Code>),
}

/// A C# statement.
#[derive(Clone, Debug)]
pub struct Code {
    pub kind: CodeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum CodeKind {
    Block(Vec<Code>),
    /// The type is absent for `var`.
    Declare(Option<TypeName>, Vec<(Name, Option<Expr>)>),
    Expr(Expr),
    If(Vec<(Expr, Code)>, Option<Box<Code>>),
    Return(Option<Expr>),
    /// A well-formed statement that only .NET can run, and what to call it.
    Foreign(&'static str),
}

#[derive(Clone, Debug)]
pub struct New {
    /// Absent in `new[] { ... }`.
    pub ty: Option<TypeName>,
    pub arguments: Vec<Argument>,
    /// The `n` of `new T[n]`.
    pub length: Option<Expr>,
    pub items: Option<Vec<Expr>>,
}

#[derive(Clone, Debug)]
pub struct TypeName {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Named(Path, Vec<TypeName>),
    Nullable(Box<TypeName>),
    /// The item type and the number of dimensions.
    Array(Box<TypeName>, usize),
    Tuple(Vec<(TypeName, Option<Name>)>),
}

/// A call of an aggregate, ranking or analytic function.
#[derive(Clone, Debug)]
pub struct Aggregate {
    pub name: Name,
    pub type_arguments: Vec<TypeName>,
    pub distinct: bool,
    /// Empty for `COUNT(*)`.
    pub arguments: Vec<Expr>,
    pub within_group: Option<SortItem>,
    pub over: Option<Over>,
}

#[derive(Clone, Debug)]
pub struct Over {
    pub partition: Vec<Expr>,
    pub order: Vec<SortItem>,
    pub frame: Option<[Bound; 2]>,
    pub span: Span,
}

/// An end of a window frame: a number of rows, or the partition's edge.
#[derive(Clone, Debug)]
pub enum Bound {
    Preceding(Option<Expr>),
    CurrentRow,
    Following(Option<Expr>),
}

impl Expr {
    /// The names of `a.b.c`, when that is all there is.
    pub fn dotted(&self) -> Option<Vec<&Name>> {
        match &self.kind {
            ExprKind::Name(name, _) | ExprKind::Variable(name) => Some(vec![name]),
            ExprKind::Postfix(head, suffixes) => {
                let mut names = head.dotted()?;
                for suffix in suffixes {
                    let SuffixKind::Member(name, _) = &suffix.kind else { return None };
                    names.push(name);
                }
                Some(names)
            }
            _ => None,
        }
    }

    /// The name that an expression gives its column or field when it has no other: its last name or property.
    pub fn implied_name(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Name(name, _) => Some(name),
            ExprKind::Parenthesised(inner) => inner.implied_name(),
            ExprKind::Postfix(_, suffixes) => match &suffixes.last()?.kind {
                SuffixKind::Member(name, _) => Some(name),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn without_parentheses(&self) -> &Expr {
        match &self.kind {
            ExprKind::Parenthesised(inner) => inner.without_parentheses(),
            _ => self,
        }
    }
}
