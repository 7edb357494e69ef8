//! The `FROM` clause, and its joins.

use towada_ir::{Comparison, Diagnostic, Expr, JoinKind, NodeId, Op, Result, Span};

use super::staging::Staging;
use super::{Scope, check_names, check_width, rowset_names};
use crate::script::{Compiler, Names, already_reported};
use crate::syntax::ast::{self, Alias, QueryKind, Source, SourceStepKind};

/// A source's rows and the names of their columns, which need not be distinct.
pub(super) struct Relation {
    pub(super) node: NodeId,
    pub(super) scope: Scope,
}

impl Relation {
    pub(super) fn rowset(self, span: Span) -> Result<NodeId> {
        check_names(self.scope.columns().iter().map(|column| (&column.name, span))).map(|()| self.node)
    }
}

impl Compiler<'_> {
    /// After a step fails, the later ones are still searched for faults of their own.
    pub(super) fn source(&mut self, source: &Source) -> Result<Relation> {
        let mut relation = self.aliased(&source.query, source.alias.as_ref());
        for step in &source.steps {
            let left = self.report.note(relation, source.query.span);
            let next = match &step.kind {
                SourceStepKind::Join(join) => {
                    self.source(&join.right).and_then(|right| self.join(left?, right, join, step.span))
                }
                SourceStepKind::Apply(apply) => self.apply(left, apply, step.span),
                SourceStepKind::Pivot(pivot) => left.and_then(|left| self.pivot(&left, pivot, step.span)),
                SourceStepKind::Unpivot(unpivot) => left.and_then(|left| self.unpivot(&left, unpivot, step.span)),
            };
            relation = next
                .and_then(|next| check_width(next.scope.columns().len(), step.span).map(|()| next))
                .map_err(|error| error.at(step.span));
            if self.report.is_stopped() {
                return Err(already_reported());
            }
        }
        relation
    }

    fn aliased(&mut self, query: &ast::Query, alias: Option<&Alias>) -> Result<Relation> {
        let renamed = alias.map_or(&[][..], |alias| &alias.columns);
        let node = match &query.kind {
            QueryKind::Joined(source) if alias.is_none() => return self.source(source),
            QueryKind::Values(_) if renamed.is_empty() => {
                return Err(Diagnostic::error("VALUES needs names for its columns")
                    .at(query.span)
                    .help("add `AS t(first, second)`"));
            }
            QueryKind::Values(rows) => self.values(rows, renamed, query.span)?,
            _ => {
                let node = self.query(query)?;
                let values = (0..self.job[node].columns.len()).map(|index| self.job.column(node, index, query.span));
                match alias.filter(|_| !renamed.is_empty()) {
                    Some(alias) => self.project(node, self.named_by(alias, values.collect())?, query.span)?,
                    None => node,
                }
            }
        };
        Ok(Relation {
            node,
            scope: Scope::new(&self.job[node].columns, rowset_names(query, alias))
                .with_alias(alias.map(|alias| &alias.name)),
        })
    }

    fn join(&mut self, left: Relation, right: Relation, join: &ast::Join, span: Span) -> Result<Relation> {
        let (split, mut scope) = (left.scope.columns().len(), left.scope);
        scope.append(right.scope);
        let width = scope.columns().len();
        let names = Names { in_join: true, ..self.names(Some(&scope)) };
        let condition = join.on.as_ref().map(|on| names.binder().condition(on)).transpose()?;
        let mut stagings = [left.node, right.node].map(|node| Staging::over(&self.job[node]));
        let (mut keys, mut residue) = (Vec::new(), Vec::new());
        for conjunct in condition.into_iter().flat_map(Expr::conjuncts) {
            // A computed key is evaluated on every row, so it must not be one that an earlier condition guards.
            match key_sides(&conjunct, split).filter(|_| residue.is_empty() || !conjunct.can_throw()) {
                Some([first, second]) => {
                    let (first, mut second) = (conjunct.args[first].clone(), conjunct.args[second].clone());
                    second.for_each_column_mut(&mut |index| *index -= split);
                    keys.push((stagings[0].place(first), stagings[1].place(second)));
                }
                None if join.kind == JoinKind::Inner => residue.push(conjunct),
                None => {
                    let error =
                        Diagnostic::error("this join's ON takes only `left == right`, joined by AND").at(conjunct.span);
                    return Err(error.help("filter a side before the join, or the result with WHERE"));
                }
            }
        }
        let [first, second] = stagings;
        let (mut first, mut second) = (self.stage(left.node, first, span)?, self.stage(right.node, second, span)?);
        let staged = self.job[first].columns.len();
        if join.mirrored {
            (first, second) = (second, first);
            keys.iter_mut().for_each(|pair| *pair = (pair.1, pair.0));
        }
        let mut node = self.job.join(first, second, towada_ir::Join { kind: join.kind, keys, nulls_match: true }, span);
        let own: Vec<usize> = if join.kind.keeps_right() {
            (0..split).chain(staged..staged + width - split).collect()
        } else {
            scope = scope.keep(if join.mirrored { split..width } else { 0..split });
            (0..scope.columns().len()).collect()
        };
        if own.len() < self.job[node].columns.len() {
            node = self.job.select(node, own, span);
        }
        if let Some(residue) = Expr::junction(Op::And, residue) {
            node = self.filter(node, residue)?;
        }
        scope.retype(&self.job[node].columns);
        Ok(Relation { node, scope })
    }
}

/// Which operands of an equality read only the left input, and only the right. The left has `split` columns.
fn key_sides(conjunct: &Expr, split: usize) -> Option<[usize; 2]> {
    let reads = |operand: usize, left: bool| {
        let operand = &conjunct.args[operand];
        operand.all_columns(|index| (index < split) == left) && !operand.all_columns(|_| false)
    };
    let is_equality = conjunct.op == Op::Compare(Comparison::Equal);
    [[0, 1], [1, 0]].into_iter().find(|&[left, right]| is_equality && reads(left, true) && reads(right, false))
}
