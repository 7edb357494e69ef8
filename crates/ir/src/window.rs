//! Window functions.

use serde::{Deserialize, Serialize};

use crate::{AggregateFunction, Real, SortKey, Span, Type};

/// Adds a column for each call, computed over the rows of the same partition in the given order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub partition: Vec<usize>,
    pub order: Vec<SortKey>,
    pub calls: Vec<WindowCall>,
    /// Set by a rewrite: rows whose `Rank` is greater than this are not wanted, and affect no row that is.
    pub max_rank: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WindowCall {
    pub function: WindowFunction,
    /// Columns of the input.
    pub args: Vec<usize>,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WindowFunction {
    /// These four give `I64`.
    RowNumber,
    Rank,
    DenseRank,
    Tile(u64),
    /// These two give `F64`.
    CumulativeDistribution,
    PercentRank,
    /// Of one `F64` argument, which the window is ordered by. Nulls are skipped.
    PercentileContinuous(Real),
    /// Of one argument, which the window is ordered by. Nulls are skipped.
    PercentileDiscrete(Real),
    /// The first argument, this many rows on (back, if negative). Beyond the partition it is the second argument
    /// of the current row, or null without one.
    Offset(i64),
    FirstValue(Frame),
    LastValue(Frame),
    /// Any aggregate but `AnyValue`, `Array` and `Map`.
    Aggregate(AggregateFunction, Frame),
}

impl std::fmt::Display for WindowFunction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            WindowFunction::Aggregate(function, _) => write!(f, "{function:?}"),
            other => f.write_str(format!("{other:?}").split('(').next().unwrap_or_default()),
        }
    }
}

/// A range of rows, both ends included, counted from the current row. `None` is the partition's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub start: Option<i64>,
    pub end: Option<i64>,
}

impl Frame {
    pub const PARTITION: Frame = Frame { start: None, end: None };
    pub const RUNNING: Frame = Frame { start: None, end: Some(0) };
}
