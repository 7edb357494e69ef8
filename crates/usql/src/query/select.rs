//! `SELECT`, in the order it runs: `FROM`, `WHERE`, groups, `HAVING`, windows, items, `DISTINCT` and `ORDER BY`.

use foldhash::HashMap;
use towada_ir::{Column, Diagnostic, Expr, NodeId, Result, SortKey, Span};

use super::grouping::Rewrite;
use super::{Calls, Item, Ordering, Scope, check_comparable, check_names, check_width};
use crate::script::{Compiler, Names};
use crate::syntax::ast::{OrderBy, Select, SelectItem};

/// The clauses, bound over the source's columns. Aggregates and windows are stand-ins, listed in [`Calls`].
struct Clauses {
    filter: Option<Expr>,
    keys: Vec<Expr>,
    having: Option<Expr>,
    items: Vec<Item>,
    order: Vec<Ordering>,
}

impl Compiler<'_> {
    pub(super) fn select(&mut self, select: &Select, order: Option<&OrderBy>, span: Span) -> Result<NodeId> {
        let source = self.source(&select.from);
        let calls = Calls::new(!select.group_by.is_empty());
        let Ok(source) = self.report.note(source, span) else {
            // With its columns unknown, the query can still show that it needs user code.
            return Err(self.report.guess(|| self.clauses(select, order, &Scope::unknown(), &calls, span), span));
        };
        let Clauses { filter, keys, having, items, order: keys_of_order } =
            self.clauses(select, order, &source.scope, &calls, span)?;
        let (aggregates, windows) = calls.into_parts();
        let mut node = source.node;
        if let Some(filter) = filter {
            node = self.filter(node, filter)?;
        }
        let mut rewrite = Rewrite::new(&source.scope);
        if !keys.is_empty() || !aggregates.is_empty() || having.is_some() {
            node = self.group(node, keys, aggregates, &mut rewrite, span)?;
        }
        if let Some(having) = having {
            node = self.filter(node, rewrite.apply(having)?)?;
        }
        node = self.windows(node, windows, &mut rewrite, span)?;

        let width = items.len();
        let mut sort = Vec::new();
        let selected: HashMap<&Expr, usize> =
            items.iter().zip(0..).filter(|_| order.is_some()).map(|(item, place)| (&item.1, place)).collect();
        let mut unselected = Vec::new();
        for (key, descending) in keys_of_order {
            let column = selected.get(&key).copied().unwrap_or(width + unselected.len());
            if column >= width {
                if select.distinct {
                    return Err(Diagnostic::error("with DISTINCT, ORDER BY can use only what is selected").at(key.span));
                }
                unselected.push(("$order".into(), key));
            }
            sort.push(SortKey { column, descending, nulls_first: false });
        }
        let all = self
            .report
            .all(items.into_iter().chain(unselected).map(|(name, expr)| Ok((name, rewrite.apply(expr)?))), span)?;
        node = self.project(node, all, span)?;
        if select.distinct {
            check_comparable(&self.job[node].columns, "DISTINCT", span)?;
            node = self.job.distinct(node, span);
        }
        if let Some(order) = order {
            self.warn_if_bare(order);
            node = self.limited(node, sort, order)?;
        }
        Ok(if self.job[node].columns.len() > width { self.job.select(node, 0..width, span) } else { node })
    }

    /// Reports the faults of every clause, not only the first.
    fn clauses(
        &self,
        select: &Select,
        order: Option<&OrderBy>,
        scope: &Scope,
        calls: &Calls,
        span: Span,
    ) -> Result<Clauses> {
        let plain = self.names(Some(scope));
        let grouped = Names { calls: Some(calls), ..plain };
        let mut width = 0;
        let items = select.items.iter().map_while(|item| {
            let is_narrow = check_width(width, span).is_ok();
            is_narrow.then(|| grouped.items(item, scope).inspect(|items| width += items.len()))
        });
        let items = self.report.all(items, span);
        let hinted = |error: Diagnostic| alias_hint(error, select);
        let filter =
            self.report.all(select.filter.iter().map(|filter| plain.binder().condition(filter).map_err(hinted)), span);
        let keys =
            self.report.all(select.group_by.iter().map(|key| plain.key(key, "grouped on").map_err(hinted)), span);
        let having = self
            .report
            .all(select.having.iter().map(|having| grouped.binder().condition(having).map_err(hinted)), span);
        let items: Vec<(Item, Span)> = items?.into_iter().flatten().collect();
        check_names(items.iter().map(|((name, _), span)| (name, *span)))?;
        let items: Vec<Item> = items.into_iter().map(|(item, _)| item).collect();
        let order = match order {
            Some(order) => {
                let columns: Vec<_> =
                    items.iter().map(|(name, expr)| Column::new(name.clone(), expr.ty.clone())).collect();
                let (selected, values) =
                    (Scope::new(&columns, Vec::new()), items.iter().map(|item| item.1.clone()).collect::<Vec<_>>());
                let names = Names { items: Some((&selected, &values)), ..grouped };
                self.report.all(order.items.iter().map(|item| names.ordering(item)), span)?
            }
            None => Vec::new(),
        };
        Ok(Clauses { filter: filter?.pop(), keys: keys?, having: having?.pop(), items, order })
    }
}

impl Names<'_> {
    /// The columns of one item, each with the place of its name.
    fn items(&self, item: &SelectItem, scope: &Scope) -> Result<Vec<(Item, Span)>> {
        match item {
            SelectItem::All(rowset, span) => {
                let range = rowset.as_ref().map_or(Ok(0..scope.columns().len()), |rowset| scope.range(rowset))?;
                Ok(range
                    .map(|index| ((scope.columns()[index].name.clone(), scope.column(index, *span)), *span))
                    .collect())
            }
            SelectItem::Expr(expr, alias) => {
                let value = self.column_value(expr)?;
                let name = alias
                    .as_ref()
                    .or(expr.implied_name())
                    .filter(|name| alias.is_some() || !name.text.starts_with('@'));
                let name = name
                    .ok_or_else(|| Diagnostic::error("this column needs a name").at(expr.span).help("add `AS name`"))?;
                Ok(vec![((name.text.clone(), value), name.span)])
            }
        }
    }
}

/// Explains an unknown column that is an alias of the same `SELECT`.
fn alias_hint(error: Diagnostic, select: &Select) -> Diagnostic {
    let is_missed = |item: &SelectItem| matches!(item, SelectItem::Expr(_, Some(alias)) if error.message.ends_with(&format!("no column `{alias}`")));
    if select.items.iter().any(is_missed) {
        return error.help("WHERE, GROUP BY and HAVING do not see the names that SELECT gives; repeat the expression");
    }
    error
}
