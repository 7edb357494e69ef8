//! Window functions. Calls with the same partition and order share a node.

use foldhash::HashMap;
use towada_ir::{
    AggregateFunction, Diagnostic, Expr, Frame, Kind, NodeId, Result, Span, Type, Value, Window, WindowCall,
    WindowFunction,
};

use super::Ordering;
use super::aggregate::check_arity;
use super::grouping::Rewrite;
use super::staging::Staging;
use crate::csharp::{Ty, cast};
use crate::script::{Compiler, Names};
use crate::syntax::ast::{self, Bound, Over};

pub(super) struct WindowUse {
    function: WindowFunction,
    args: Vec<Expr>,
    partition: Vec<Expr>,
    order: Vec<Ordering>,
    pub(super) ty: Type,
    span: Span,
}

impl Names<'_> {
    pub(super) fn window(&self, call: &ast::Aggregate, over: &Over, span: Span) -> Result<WindowUse> {
        let name = &*call.name.text;
        if call.distinct {
            return Err(Diagnostic::error("a window function takes no DISTINCT"));
        }
        let partition = over.partition.iter().map(|key| self.key(key, "partitioned on")).collect::<Result<_>>()?;
        let mut order = over.order.iter().map(|item| self.ordering(item)).collect::<Result<Vec<_>>>()?;
        let stated = over.frame.as_ref().map(|bounds| self.frame(bounds, over.span)).transpose()?;
        let frame = stated.unwrap_or(if order.is_empty() { Frame::PARTITION } else { Frame::RUNNING });
        let ranking =
            |function: WindowFunction, kind: Kind| check_arity(call, 0, 0).map(|()| (function, Vec::new(), kind));
        let (function, args, kind) = match name {
            "ROW_NUMBER" => ranking(WindowFunction::RowNumber, Kind::I64)?,
            "RANK" => ranking(WindowFunction::Rank, Kind::I64)?,
            "DENSE_RANK" => ranking(WindowFunction::DenseRank, Kind::I64)?,
            "CUME_DIST" => ranking(WindowFunction::CumulativeDistribution, Kind::F64)?,
            "PERCENT_RANK" => ranking(WindowFunction::PercentRank, Kind::F64)?,
            "NTILE" => match check_arity(call, 1, 1).and_then(|()| self.compiler.count(&call.arguments[0]))? {
                0 => return Err(Diagnostic::error("NTILE needs at least one group")),
                tiles => (WindowFunction::Tile(tiles), Vec::new(), Kind::I64),
            },
            "PERCENTILE_CONT" | "PERCENTILE_DISC" => {
                let (function, key) = self.percentile(call, over)?;
                order = vec![key.clone()];
                (function, vec![key.0.clone()], key.0.ty.kind)
            }
            "LAG" | "LEAD" => {
                check_arity(call, 1, 3)?;
                let value = self.column_value(&call.arguments[0])?;
                let rows = call.arguments.get(1).map_or(Ok(1), |rows| self.compiler.count(rows))?.cast_signed();
                let default =
                    call.arguments.get(2).map(|default| self.binder().bind_as(default, &Ty::of(&value.ty).or_null()));
                let (kind, default) = (value.ty.kind.clone(), default.transpose()?.map(|default| default.expr));
                (
                    WindowFunction::Offset(if name == "LAG" { -rows } else { rows }),
                    [value].into_iter().chain(default).collect(),
                    kind,
                )
            }
            "FIRST_VALUE" | "LAST_VALUE" => {
                let value = check_arity(call, 1, 1).and_then(|()| self.column_value(&call.arguments[0]))?;
                let last = WindowFunction::LastValue(stated.unwrap_or(Frame::PARTITION));
                let kind = value.ty.kind.clone();
                (if name == "LAST_VALUE" { last } else { WindowFunction::FirstValue(frame) }, vec![value], kind)
            }
            _ => {
                let aggregate = self.aggregate_call(call, span)?;
                if let AggregateFunction::AnyValue | AggregateFunction::Array | AggregateFunction::Map =
                    aggregate.function
                {
                    return Err(Diagnostic::error(format!("{name} cannot be a window function"))
                        .help("use GROUP BY, and join the result back"));
                }
                (WindowFunction::Aggregate(aggregate.function, frame), aggregate.args, aggregate.ty.kind)
            }
        };
        Ok(WindowUse { function, args, partition, order, ty: Type::optional(kind), span })
    }

    /// The function, and the one key that it orders by and reads.
    fn percentile(&self, call: &ast::Aggregate, over: &Over) -> Result<(WindowFunction, Ordering)> {
        check_arity(call, 1, 1)?;
        let Some(item) = call.within_group.as_ref().filter(|_| over.order.is_empty() && over.frame.is_none()) else {
            let error = Diagnostic::error(format!("{} takes its order from WITHIN GROUP alone", call.name));
            return Err(
                error.help(format!("write `{}(p) WITHIN GROUP (ORDER BY x) OVER (PARTITION BY ...)`", call.name))
            );
        };
        let Value::Real(share) = Value::real(self.compiler.fraction(&call.arguments[0])?) else {
            unreachable!("it is a real")
        };
        let (key, descending) = self.ordering(item)?;
        if &*call.name.text == "PERCENTILE_DISC" {
            return Ok((WindowFunction::PercentileDiscrete(share), (key, descending)));
        }
        if !key.ty.kind.is_number() {
            return Err(Diagnostic::error(format!("PERCENTILE_CONT does not apply to `{}`", key.ty)).at(key.span));
        }
        let real = Type { kind: Kind::F64, nullable: key.ty.nullable };
        Ok((WindowFunction::PercentileContinuous(share), (cast(key, &real), descending)))
    }

    fn frame(&self, bounds: &[Bound; 2], span: Span) -> Result<Frame> {
        let offset = |bound: &Bound| match bound {
            Bound::CurrentRow => Ok(Some(0)),
            Bound::Preceding(None) | Bound::Following(None) => Ok(None),
            Bound::Preceding(Some(rows)) => self.compiler.count(rows).map(|rows| Some(-rows.cast_signed())),
            Bound::Following(Some(rows)) => self.compiler.count(rows).map(|rows| Some(rows.cast_signed())),
        };
        let frame = Frame { start: offset(&bounds[0])?, end: offset(&bounds[1])? };
        let is_backwards = matches!(bounds, [Bound::Following(None), _] | [_, Bound::Preceding(None)]);
        if is_backwards || frame.start.zip(frame.end).is_some_and(|(start, end)| start > end) {
            return Err(Diagnostic::error("this window frame ends before it starts").at(span));
        }
        Ok(frame)
    }
}

impl Compiler<'_> {
    /// Adds a column for each call, and tells `rewrite` where they are.
    pub(super) fn windows(
        &mut self,
        input: NodeId,
        uses: Vec<WindowUse>,
        rewrite: &mut Rewrite<'_>,
        span: Span,
    ) -> Result<NodeId> {
        let mut staging = Staging::over(&self.job[input]);
        let (mut windows, mut shared, mut places) = (Vec::<Window>::new(), HashMap::default(), Vec::new());
        for WindowUse { function, args, partition, order, ty, span } in uses {
            let mut staged = |exprs: Vec<Expr>| {
                exprs.into_iter().map(|expr| Ok(staging.place(rewrite.apply(expr)?))).collect::<Result<Vec<_>>>()
            };
            let (args, partition) = (staged(args)?, staged(partition)?);
            let order = order
                .into_iter()
                .map(|(key, descending)| Ok((rewrite.apply(key)?, descending)))
                .collect::<Result<_>>()?;
            let order = staging.order(order);
            let index = *shared.entry((partition.clone(), order.clone())).or_insert_with(|| {
                windows.push(Window { partition, order, calls: Vec::new(), max_rank: None });
                windows.len() - 1
            });
            places.push((index, windows[index].calls.len()));
            windows[index].calls.push(WindowCall { function, args, ty, span });
        }
        let mut node = self.stage(input, staging, span)?;
        let mut starts = Vec::new();
        for window in windows {
            starts.push(self.job[node].columns.len());
            node = self.job.window(node, window, span);
        }
        rewrite.windows = places.into_iter().map(|(window, call)| starts[window] + call).collect();
        Ok(node)
    }
}
