//! `PIVOT`, as an aggregate with a filter for each new column, and `UNPIVOT`, as an unfolded array of cells.

use foldhash::HashSet;
use towada_ir::{AggregateCall, Comparison, Diagnostic, Expr, NodeId, Op, Result, Span};

use super::apply::array_of_rows;
use super::join::Relation;
use super::staging::Staging;
use super::{Item, Scope, check_comparable, check_names};
use crate::csharp::{Ty, Typed, common_type, converted, is_null, not, test};
use crate::script::Compiler;
use crate::syntax::ast::{ExprKind, Name, Pivot, Unpivot};

impl Compiler<'_> {
    pub(super) fn pivot(&mut self, input: &Relation, pivot: &Pivot, span: Span) -> Result<Relation> {
        let names = self.names(Some(&input.scope));
        let aggregate = match &pivot.aggregate.kind {
            ExprKind::Aggregate(call) if call.over.is_none() && !call.distinct => {
                names.aggregate_call(call, pivot.aggregate.span)
            }
            _ => Err(Diagnostic::error("PIVOT takes one aggregate, without DISTINCT or OVER")),
        };
        let mut aggregate = aggregate.map_err(|error| error.at(pivot.aggregate.span))?;
        aggregate.ty.nullable = true;
        let label = names.binder().bind(&pivot.column)?;
        let mut consumed = HashSet::default();
        aggregate
            .args
            .iter()
            .chain([&label.expr])
            .for_each(|expr| expr.for_each_column(&mut |index| consumed.extend([index])));
        let keys: Vec<usize> = (0..input.scope.columns().len()).filter(|index| !consumed.contains(index)).collect();
        check_comparable(keys.iter().map(|&key| &input.scope.columns()[key]), "PIVOT", span)?;

        let mut staging = Staging::over(&self.job[input.node]);
        let call = aggregate.staged(&mut staging);
        let mut calls = Vec::new();
        for (value, _) in &pivot.values {
            let wanted = self.names(None).binder().bind(value)?;
            let matches = names.binder().compare(Comparison::Equal, label.clone(), wanted)?;
            calls.push(AggregateCall { filter: Some(staging.place(matches)), ..call.clone() });
        }
        let node = self.stage(input.node, staging, span)?;
        let kept = keys.len();
        let node = self.job.aggregate(node, keys, calls, span);
        let added =
            pivot.values.iter().enumerate().map(|(index, (_, name))| (name, self.job.column(node, kept + index, span)));
        self.reshaped(node, 0..kept, added.collect(), pivot.alias.as_ref(), span)
    }

    pub(super) fn unpivot(&mut self, input: &Relation, unpivot: &Unpivot, span: Span) -> Result<Relation> {
        let scope = &input.scope;
        let places = unpivot.columns.iter().map(|column| scope.require(column)).collect::<Result<Vec<_>>>()?;
        let mut ty = Ty::of(&scope.columns()[places[0]].ty);
        for (&place, written) in places.iter().zip(&unpivot.columns) {
            let other = Ty::of(&scope.columns()[place].ty);
            let unlike = || {
                Diagnostic::error(format!("UNPIVOT needs columns of one type, but has `{ty}` and `{other}`"))
                    .at(written.span)
            };
            ty = common_type(&ty, &other).ok_or_else(unlike)?;
        }
        let cell = |&place: &usize| {
            let value = converted(Typed::of(scope.column(place, span)), &ty)?;
            Ok(vec![Typed::string(&scope.columns()[place].name, span).expr, value.expr])
        };
        let mut cells = places.iter().map(cell).collect::<Result<Vec<_>>>()?;
        // INCLUDE NULLS keeps a row whose cells are all null once, with no label (release notes, April 2017).
        let keeps_empty = unpivot.include_nulls && ty.is_nullable();
        if keeps_empty {
            cells.push(vec![Ty::STRING.default_value(span)?.expr, ty.default_value(span)?.expr]);
        }
        let columns = [Ty::STRING, ty];
        let (mut node, values) = self.unfold(input.node, array_of_rows(&columns, cells, span)?, &columns, false)?;
        let [label, value] = <[Expr; 2]>::try_from(values).expect("a cell has a label and a value");
        if value.ty.nullable {
            let mut wanted = not(is_null(value.clone()));
            if keeps_empty {
                let empty = [label.clone()].into_iter().chain(places.iter().map(|&place| scope.column(place, span)));
                wanted = test(Op::Or, vec![wanted, test(Op::And, empty.map(is_null).collect(), span)], span);
            }
            node = self.filter(node, wanted)?;
        }
        let consumed: HashSet<usize> = places.into_iter().collect();
        let kept = (0..scope.columns().len()).filter(|index| !consumed.contains(index));
        self.reshaped(node, kept, vec![(&unpivot.label, label), (&unpivot.value, value)], unpivot.alias.as_ref(), span)
    }

    fn reshaped(
        &mut self,
        input: NodeId,
        kept: impl Iterator<Item = usize>,
        added: Vec<(&Name, Expr)>,
        alias: Option<&Name>,
        span: Span,
    ) -> Result<Relation> {
        let mut items: Vec<Item> = kept
            .map(|index| (self.job[input].columns[index].name.clone(), self.job.column(input, index, span)))
            .collect();
        check_names(
            items.iter().map(|item| (&item.0, span)).chain(added.iter().map(|(name, _)| (&name.text, name.span))),
        )?;
        items.extend(added.into_iter().map(|(name, value)| (name.text.clone(), value)));
        let node = self.project(input, items, span)?;
        Ok(Relation { node, scope: Scope::new(&self.job[node].columns, alias.into_iter().cloned().collect()) })
    }
}
