//! Aggregate functions.

use serde::{Deserialize, Serialize};

use crate::{Span, Type};

/// One aggregate over columns of the input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AggregateCall {
    pub function: AggregateFunction,
    pub args: Vec<usize>,
    /// Each distinct value of the first argument counts once.
    pub distinct: bool,
    /// A `Bool` column: only rows where it is true count.
    pub filter: Option<usize>,
    pub ty: Type,
    pub span: Span,
}

/// Unless it says otherwise, a function skips nulls and gives null for no values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AggregateFunction {
    /// Of rows with no argument, or else of values. An `I64`, and 0 for none.
    Count,
    /// Of `I64`, `F64` or `Decimal`, giving the same. Overflow throws.
    Sum,
    /// Of the same kinds, giving the same: an `I64` is truncated.
    Average,
    Min,
    Max,
    /// These four take and give `F64`. The sample forms of one value are null.
    SampleVariance,
    PopulationVariance,
    SampleDeviation,
    PopulationDeviation,
    /// The value of any one row, null or not.
    AnyValue,
    /// An array of the values, nulls included, in no order.
    Array,
    /// A map of a key column and a value column. A repeated key keeps any one value, and a null key throws.
    Map,
}

impl AggregateCall {
    pub fn new(function: AggregateFunction, args: Vec<usize>, ty: Type, span: Span) -> Self {
        Self { function, args, distinct: false, filter: None, ty, span }
    }

    /// Every input column that the call reads.
    pub fn columns_mut(&mut self) -> impl Iterator<Item = &mut usize> {
        self.args.iter_mut().chain(&mut self.filter)
    }
}
