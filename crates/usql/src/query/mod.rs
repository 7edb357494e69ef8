//! Lowers rowset expressions to nodes of the job.

mod aggregate;
mod apply;
mod grouping;
mod join;
mod pivot;
mod sample;
mod scope;
mod select;
mod set;
mod staging;
mod window;

use std::sync::Arc;

pub(crate) use aggregate::Calls;
use foldhash::HashSet;
pub(crate) use scope::Scope;
use staging::Staging;
use towada_ir::{Column, Diagnostic, Expr, Limit, NodeId, Result, SortKey, Span, limits};

use crate::csharp::{Ty, Typed, common_type, converted, evaluate, needs_dotnet, simplify};
use crate::script::{Compiler, Names, absent_object, already_reported};
use crate::syntax::ast::{
    self, Alias, ColumnAlias, Name, OrderBy, Pick, Query, QueryKind, Row, SortItem, UserOperator,
};

/// A select item: a column's name and value.
type Item = (Arc<str>, Expr);

/// A bound sort key, and whether it descends.
type Ordering = (Expr, bool);

impl Compiler<'_> {
    /// The rowset's columns have distinct names.
    pub(crate) fn query(&mut self, query: &Query) -> Result<NodeId> {
        let span = query.span;
        let node = match &query.kind {
            QueryKind::Named(name) => self.named_rowset(name),
            QueryKind::Call(call) => self.single_result(call),
            QueryKind::Select(select) => self.select(select, None, span),
            QueryKind::Extract(extract) => self.extract(extract, span),
            QueryKind::Values(rows) => self.values(rows, &[], span),
            QueryKind::Set(first, rest) => self.set_chain(first, rest, span),
            QueryKind::Picked(inner, picks) => self.picked(inner, picks),
            QueryKind::Sample(sample) => self.sample(sample, span),
            QueryKind::Joined(source) => self.source(source).and_then(|joined| joined.rowset(span)),
            QueryKind::Operator(operator) => self.user_operator(operator, span),
            QueryKind::External { source, .. } => Err(absent_object("data source", source, source.span)),
        };
        node.map_err(|error| error.at(span))
    }

    fn picked(&mut self, inner: &Query, picks: &[Pick]) -> Result<NodeId> {
        let (mut node, rest) = match (&inner.kind, picks) {
            (QueryKind::Select(select), [Pick::Ordered(order), rest @ ..]) => {
                (self.select(select, Some(order), inner.span)?, rest)
            }
            _ => (self.query(inner)?, picks),
        };
        for pick in rest {
            node = match pick {
                Pick::Ordered(order) => {
                    let scope = Scope::new(&self.job[node].columns, rowset_names(inner, None));
                    self.warn_if_bare(order);
                    let (sorted, _) = self.ordered(node, &scope, order)?;
                    self.job.select(sorted, 0..scope.columns().len(), order.span)
                }
                Pick::Any(count) => {
                    let limit = Limit { order: Vec::new(), offset: 0, fetch: Some(self.count(count)?) };
                    self.job.limit(node, limit, count.span)
                }
                Pick::Uniform(fraction) => {
                    self.job.filter(node, sample::chance(self.fraction(fraction)?, fraction.span), fraction.span)
                }
            };
        }
        Ok(node)
    }

    /// The rows that `clause` picks, with a column added for each computed key, and their order.
    pub(crate) fn ordered(&mut self, input: NodeId, scope: &Scope, clause: &OrderBy) -> Result<(NodeId, Vec<SortKey>)> {
        let keys =
            self.report.all(clause.items.iter().map(|item| self.names(Some(scope)).ordering(item)), clause.span)?;
        let mut staging = Staging::over(&self.job[input]);
        let order = staging.order(keys);
        let node = self.stage(input, staging, clause.span)?;
        Ok((self.limited(node, order.clone(), clause)?, order))
    }

    fn limited(&mut self, input: NodeId, order: Vec<SortKey>, clause: &OrderBy) -> Result<NodeId> {
        let count = |count: &Option<ast::Expr>| count.as_ref().map(|count| self.count(count)).transpose();
        Ok(match (count(&clause.offset)?, count(&clause.fetch)?) {
            (None, None) => input,
            (offset, fetch) => self.job.limit(input, Limit { order, offset: offset.unwrap_or(0), fetch }, clause.span),
        })
    }

    fn warn_if_bare(&self, clause: &OrderBy) {
        if clause.offset.is_none() && clause.fetch.is_none() {
            let warning =
                Diagnostic::warning("this ORDER BY has no effect, since a rowset has no order").at(clause.span);
            self.report.add(warning.help("put it in the OUTPUT statement, or add FETCH to pick rows"));
        }
    }

    /// Without names, the columns are numbered.
    fn values(&mut self, rows: &[Row], names: &[ColumnAlias], span: Span) -> Result<NodeId> {
        let (types, rows) = self.names(None).rows(rows, names)?;
        let name = |index: usize| {
            names.get(index).map_or_else(|| format!("_{}", index + 1).into(), |alias| alias.name.text.clone())
        };
        let columns = types
            .iter()
            .enumerate()
            .map(|(index, ty)| Ok(Column::new(name(index), ty.ir()?)))
            .collect::<Result<_>>()?;
        let row = |cells: Vec<Expr>| cells.iter().map(|cell| evaluate(cell, &self.options.settings)).collect();
        let rows = rows.into_iter().map(row).collect::<Result<_>>()?;
        Ok(self.job.values(columns, rows, span))
    }

    /// Refuses a user-defined operator, but gives a rowset of its columns, so that their uses are checked.
    fn user_operator(&mut self, operator: &UserOperator, span: Span) -> Result<NodeId> {
        self.report
            .add(needs_dotnet(format!("{} with a user-defined operator", operator.keyword)).at(operator.using.span));
        let inputs: Vec<_> = operator.inputs.iter().map(|(source, _)| self.source(source)).collect();
        let inputs = self.report.all(inputs, span);
        let column = |ColumnAlias { name, ty }: &ColumnAlias| {
            let Some(ty) = ty else {
                let inputs = inputs.as_ref().map_err(|_| already_reported())?;
                let found =
                    inputs.iter().flat_map(|input| input.scope.columns()).find(|column| column.name == name.text);
                return found.cloned().ok_or_else(|| inputs[0].scope.unknown_column(None, name));
            };
            self.column(name, ty)
        };
        let columns = operator.produce.iter().map(column).collect::<Result<_>>()?;
        check_names(operator.produce.iter().map(|column| (&column.name.text, column.name.span)))?;
        Ok(self.job.values(columns, Vec::new(), span))
    }

    fn project(&mut self, input: NodeId, items: Vec<Item>, span: Span) -> Result<NodeId> {
        let simplified = |(name, expr): Item| Ok((name, simplify(expr, &self.options.settings)?));
        let items = items.into_iter().map(simplified).collect::<Result<_>>()?;
        Ok(self.job.project(input, items, span))
    }

    fn filter(&mut self, input: NodeId, predicate: Expr) -> Result<NodeId> {
        let span = predicate.span;
        Ok(self.job.filter(input, simplify(predicate, &self.options.settings)?, span))
    }
}

impl Names<'_> {
    fn column_value(&self, expr: &ast::Expr) -> Result<Expr> {
        self.binder().bind(expr)?.into_column()
    }

    /// A value to sort, group or partition by. `purpose` completes "cannot be ...".
    fn key(&self, expr: &ast::Expr, purpose: &str) -> Result<Expr> {
        let value = self.binder().bind(expr)?;
        if value.expr.ty.kind.is_nested() {
            return Err(Diagnostic::error(format!("a `{}` cannot be {purpose}", value.ty)).at(expr.span));
        }
        Ok(value.expr)
    }

    fn ordering(&self, item: &SortItem) -> Result<Ordering> {
        Ok((self.key(&item.key, "sorted")?, item.descending))
    }

    /// The column types of `VALUES`, and its cells converted to them.
    fn rows(&self, rows: &[Row], names: &[ColumnAlias]) -> Result<(Vec<Ty>, Vec<Vec<Expr>>)> {
        let width = if names.is_empty() { rows[0].cells.len() } else { names.len() };
        check_width(width, rows[0].span)?;
        check_names(names.iter().map(|alias| (&alias.name.text, alias.name.span)))?;
        let (mut types, mut bound) = (Vec::<Ty>::new(), Vec::new());
        for row in rows {
            if row.cells.len() != width {
                return Err(Diagnostic::error(format!(
                    "this row has {} values, but there are {width} columns",
                    row.cells.len()
                ))
                .at(row.span));
            }
            let cells = row.cells.iter().map(|cell| self.binder().bind(cell)).collect::<Result<Vec<Typed>>>()?;
            types.extend(cells[types.len()..].iter().map(|cell| cell.ty.clone()));
            for (ty, cell) in types.iter_mut().zip(&cells).filter(|(ty, cell)| **ty != cell.ty) {
                let unlike =
                    || Diagnostic::error(format!("this is a `{}`, in a column of `{ty}`", cell.ty)).at(cell.span());
                *ty = common_type(ty, &cell.ty)
                    .or_else(|| converted(cell.clone(), ty).ok().map(|cell| cell.ty))
                    .ok_or_else(unlike)?;
            }
            bound.push(cells);
        }
        for (index, ty) in types.iter_mut().enumerate() {
            if let Some(stated) = names.get(index).and_then(|alias| alias.ty.as_ref()) {
                *ty = self.compiler.imports().resolve(stated)?;
            }
            ty.column().map_err(|error| error.at(rows[0].cells[index].span))?;
        }
        let row =
            |cells: Vec<Typed>| cells.into_iter().zip(&types).map(|(cell, ty)| Ok(converted(cell, ty)?.expr)).collect();
        let rows = bound.into_iter().map(row).collect::<Result<_>>()?;
        Ok((types, rows))
    }
}

/// The names that qualify a rowset's columns: its alias, then each ending of its own name, such as `dbo.T` and `T`.
pub(crate) fn rowset_names(query: &Query, alias: Option<&Alias>) -> Vec<Name> {
    let parts = if let QueryKind::Named(path) = &query.kind { &path.parts[..] } else { &[] };
    alias
        .map(|alias| alias.name.clone())
        .into_iter()
        .chain((0..parts.len()).map(|at| Name::joined(&parts[at..])))
        .collect()
}

/// Checks that the columns of a rowset are distinctly named, and not too many.
pub(crate) fn check_names<'n>(names: impl IntoIterator<Item = (&'n Arc<str>, Span)>) -> Result<()> {
    let mut seen = HashSet::default();
    for (name, span) in names {
        if !seen.insert(name) {
            return Err(Diagnostic::error(format!("two columns are named `{name}`"))
                .at(span)
                .help("rename one with `AS`, or leave it out"));
        }
        check_width(seen.len(), span)?;
    }
    Ok(())
}

fn check_width(columns: usize, span: Span) -> Result<()> {
    if columns > limits::COLUMN_COUNT.max {
        Err(limits::COLUMN_COUNT.exceeded("this rowset is too wide").at(span))
    } else {
        Ok(())
    }
}

/// Checks that rows can be compared whole. `operation` is the keyword that compares them.
fn check_comparable<'c>(columns: impl IntoIterator<Item = &'c Column>, operation: &str, span: Span) -> Result<()> {
    match columns.into_iter().find(|column| column.ty.kind.is_nested()) {
        Some(Column { name, ty }) => {
            Err(Diagnostic::error(format!("{operation} cannot compare the column `{name}`, which is a `{ty}`"))
                .at(span))
        }
        None => Ok(()),
    }
}
