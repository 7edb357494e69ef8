//! The nodes of the job graph. Each is a bag of rows with no order.
//!
//! Only projections and filters hold expressions; every other operator reads columns, by position.

use serde::{Deserialize, Serialize};

use crate::{AggregateCall, Column, Expr, NodeId, Scan, Span, Value, Window};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub operator: Operator,
    pub inputs: Vec<NodeId>,
    pub columns: Vec<Column>,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Operator {
    Scan(Box<Scan>),
    /// Constant rows.
    Values(Vec<Vec<Value>>),
    /// One expression for each column.
    Project(Vec<Expr>),
    /// Keeps the rows where the predicate is true.
    Filter(Expr),
    Explode(Explode),
    Join(Join),
    /// The keys, then the calls. Nulls are one key. With no keys there is exactly one row.
    Aggregate {
        keys: Vec<usize>,
        calls: Vec<AggregateCall>,
    },
    Window(Window),
    /// All rows of all inputs, whose columns agree in kind.
    Union,
    Limit(Limit),
}

/// One row for each item of an array or map column: the input's columns, then the item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Explode {
    pub column: usize,
    /// A null or empty value gives one row with a null item, and not none.
    pub outer: bool,
}

/// The left input's columns, then the right's; a semi or anti join has only the left's. With no keys, every pair of
/// rows matches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Join {
    pub kind: JoinKind,
    /// Pairs of a left and a right column of one kind.
    pub keys: Vec<(usize, usize)>,
    pub nulls_match: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    /// Left rows that have a match.
    Semi,
    /// Left rows that have none.
    Anti,
}

impl JoinKind {
    /// Whether the right input's columns are in the result.
    pub fn keeps_right(self) -> bool {
        !matches!(self, JoinKind::Semi | JoinKind::Anti)
    }

    /// Whether the left, and the right, columns are null in rows that found no match.
    pub fn pads(self) -> [bool; 2] {
        [matches!(self, JoinKind::Right | JoinKind::Full), matches!(self, JoinKind::Left | JoinKind::Full)]
    }
}

/// Picks rows by their place in an order, or any rows when there is none. The result has no order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    pub order: Vec<SortKey>,
    pub offset: u64,
    pub fetch: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SortKey {
    pub column: usize,
    pub descending: bool,
    pub nulls_first: bool,
}
