//! `GROUP BY`, and the rewriting of what follows it to read groups and windows in place of rows.

use foldhash::HashMap;
use towada_ir::{AggregateCall, Diagnostic, Expr, NodeId, Op, Result, Span};

use super::Scope;
use super::aggregate::{Aggregate, StandIn};
use super::staging::Staging;
use crate::script::Compiler;

/// Where keys, aggregates and windows have been put so far.
pub(super) struct Rewrite<'s> {
    source: &'s Scope,
    /// The place of each key, once the rows are grouped. The aggregates follow the keys.
    keys: Option<HashMap<Expr, usize>>,
    pub(super) windows: Vec<usize>,
}

impl<'s> Rewrite<'s> {
    pub(super) fn new(source: &'s Scope) -> Self {
        Self { source, keys: None, windows: Vec::new() }
    }

    pub(super) fn apply(&self, mut expr: Expr) -> Result<Expr> {
        self.visit(&mut expr).map(|()| expr)
    }

    fn visit(&self, expr: &mut Expr) -> Result<()> {
        let key = self.keys.as_ref().filter(|_| expr.as_literal().is_none()).and_then(|keys| keys.get(expr));
        let place = match (key, expr.as_column().map(StandIn::of), &self.keys) {
            (Some(&place), ..) => place,
            (_, None, _) => return expr.args.iter_mut().try_for_each(|arg| self.visit(arg)),
            (_, Some(StandIn::Aggregate(index)), keys) => keys.as_ref().map_or(0, HashMap::len) + index,
            (_, Some(StandIn::Window(index)), _) => {
                let misplaced = || Diagnostic::error("a window function cannot be used here").at(expr.span);
                *self.windows.get(index).ok_or_else(misplaced)?
            }
            (_, Some(StandIn::Column(index)), None) => index,
            (_, Some(StandIn::Column(index)), Some(_)) => {
                let name = &self.source.columns()[index].name;
                let error = Diagnostic::error(format!("`{name}` is neither grouped on nor aggregated")).at(expr.span);
                return Err(
                    error.help(format!("add it to GROUP BY, or take one of its values with `ANY_VALUE({name})`"))
                );
            }
        };
        expr.op = Op::Column(place);
        expr.args.clear();
        Ok(())
    }
}

impl Compiler<'_> {
    pub(super) fn group(
        &mut self,
        input: NodeId,
        keys: Vec<Expr>,
        aggregates: Vec<Aggregate>,
        rewrite: &mut Rewrite<'_>,
        span: Span,
    ) -> Result<NodeId> {
        let mut staging = Staging::over(&self.job[input]);
        let (mut places, mut columns) = (HashMap::default(), Vec::new());
        for key in keys {
            places.entry(key.clone()).or_insert_with(|| {
                columns.push(staging.place(key));
                columns.len() - 1
            });
        }
        if columns.is_empty() && aggregates.is_empty() {
            return Err(Diagnostic::error("HAVING needs GROUP BY or an aggregate").help("filter rows with WHERE"));
        }
        let calls = aggregates.into_iter().map(|aggregate| aggregate.staged(&mut staging)).collect();
        let node = self.stage(input, staging, span)?;
        rewrite.keys = Some(places);
        Ok(self.job.aggregate(node, columns, calls, span))
    }
}

impl Aggregate {
    pub(super) fn staged(self, staging: &mut Staging) -> AggregateCall {
        AggregateCall {
            distinct: self.distinct,
            ..AggregateCall::new(self.function, staging.all(self.args), self.ty, self.span)
        }
    }
}
