//! `INTERSECT` and `EXCEPT`, built from joins, so that the engine needs no operator for them.

use crate::{Job, Join, JoinKind, Kind, NodeId, Span, Type, Window, WindowCall, WindowFunction};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperation {
    Intersect,
    Except,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duplicates {
    Keep,
    Remove,
}

impl Job {
    /// The columns are the left input's; the right's agree with them in kind. Nulls are one value.
    pub fn set_operation(
        &mut self,
        operation: SetOperation,
        duplicates: Duplicates,
        [left, right]: [NodeId; 2],
        span: Span,
    ) -> NodeId {
        let width = self[left].columns.len();
        // Numbering the copies of each row makes a bag a set, in which the third copy matches only a third copy.
        let (left, right) = match duplicates {
            Duplicates::Keep => (self.number_copies(left, span), self.number_copies(right, span)),
            Duplicates::Remove => (self.distinct(left, span), right),
        };
        let kind = if operation == SetOperation::Intersect { JoinKind::Semi } else { JoinKind::Anti };
        let keys = (0..self[left].columns.len()).map(|column| (column, column)).collect();
        let joined = self.join(left, right, Join { kind, keys, nulls_match: true }, span);
        self.select(joined, 0..width, span)
    }

    fn number_copies(&mut self, input: NodeId, span: Span) -> NodeId {
        let ty = Type::required(Kind::I64);
        let calls = vec![WindowCall { function: WindowFunction::RowNumber, args: Vec::new(), ty, span }];
        let partition = (0..self[input].columns.len()).collect();
        self.window(input, Window { partition, order: Vec::new(), calls, max_rank: None }, span)
    }
}
