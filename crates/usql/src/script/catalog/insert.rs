//! `INSERT`: fits a source to a table's columns, and its rows to the partitions that exist.

use foldhash::{HashMap, HashSet};
use towada_ir::{Column, Diagnostic, Expr, JoinKind, NodeId, Op, Result, Span, Value};

use super::table::{Target, named_columns};
use crate::csharp::{Ty, Typed, cast, converted, is_null};
use crate::script::{Compiler, already_reported};
use crate::syntax::ast::{Insert, Path, Placement, Query, QueryKind, Row};

impl Compiler<'_> {
    pub(super) fn insert(&mut self, path: &Path, insert: &Insert, span: Span) -> Result<()> {
        let plan = self.target(path).and_then(|target| {
            let label = self.stated_label(&target, &insert.placement, path.span)?;
            Ok((filled_columns(&target, insert, path.span)?, label, target))
        });
        let Ok((filled, label, target)) = self.report.note(plan, path.span) else {
            // The source may have faults of its own. Those of VALUES depend on the table's types.
            if !matches!(insert.source.kind, QueryKind::Values(_)) {
                self.query(&insert.source)?;
            }
            return Err(already_reported());
        };
        let columns = named_columns(target.table());
        let wanted: Vec<&Column> = filled.iter().map(|&column| &columns[column]).collect();
        let source = self.inserted_rows(&insert.source, &wanted)?;
        let mut values: Vec<Expr> =
            columns.iter().map(|column| Expr::literal(Value::Null, column.ty.clone(), span)).collect();
        for (column, value) in filled.into_iter().zip(self.fitted(source, &wanted, insert.source.span)?) {
            values[column] = value;
        }
        let literal =
            |(column, value): (usize, Value)| (column, Expr::literal(value, columns[column].ty.clone(), span));
        let label: Vec<(usize, Expr)> = target.partition_columns().into_iter().zip(label).map(literal).collect();
        if let Placement::Partition(_) = insert.placement {
            label.iter().for_each(|(column, value)| values[*column] = value.clone());
        }
        let mut rows =
            self.job.project(source, columns.into_iter().map(|column| column.name).zip(values).collect(), span);
        match insert.placement {
            Placement::Unstated | Placement::Partition(_) => {}
            Placement::IgnoreStrays => rows = self.join_partitions(rows, &target, JoinKind::Semi, span),
            Placement::MoveStrays(_) => rows = self.move_strays(rows, &target, label, span),
        }
        self.append(rows, &target.name, target.id(), target.table(), span);
        Ok(())
    }

    /// The values of the partition that the statement names, if it names one.
    fn stated_label(&self, target: &Target, placement: &Placement, span: Span) -> Result<Vec<Value>> {
        match placement {
            Placement::Unstated if target.table().layout.partitioned_by.is_empty() => Ok(Vec::new()),
            Placement::Unstated => {
                let error = Diagnostic::error(format!("`{}` is partitioned, so say where the rows go", target.name));
                Err(error.help("add PARTITION (values), or ON INTEGRITY VIOLATION with IGNORE or MOVE TO PARTITION"))
            }
            Placement::IgnoreStrays => target.require_partitioned(span).map(|()| Vec::new()),
            Placement::Partition(row) | Placement::MoveStrays(row) => {
                let values = self.label_values(target, &row.cells, row.span)?;
                let label = target.table().label(values.clone());
                if !target.table().partitions.contains(&label) {
                    self.report.add(self.absent_partition(target, &label, row.span)?);
                }
                Ok(values)
            }
        }
    }

    /// Each cell of `VALUES` converts to its column by itself, so that `null` and small constants need no cast.
    fn inserted_rows(&mut self, source: &Query, columns: &[&Column]) -> Result<NodeId> {
        let QueryKind::Values(rows) = &source.kind else { return self.query(source) };
        let types: Vec<Ty> = columns.iter().map(|column| Ty::of(&column.ty)).collect();
        let row = |row: &Row| {
            check_count(row.cells.len(), columns, row.span)?;
            let cells = row.cells.iter().zip(&types).zip(columns);
            cells
                .map(|((cell, ty), column)| self.constant(cell, ty).map_err(|error| of_column(error, column)))
                .collect()
        };
        let rows = rows.iter().map(row).collect::<Result<_>>()?;
        Ok(self.job.values(columns.iter().copied().cloned().collect(), rows, source.span))
    }

    /// A rowset's columns, converted by position to exactly the types of `columns`.
    pub(super) fn fitted(&self, rows: NodeId, columns: &[&Column], span: Span) -> Result<Vec<Expr>> {
        check_count(self.job[rows].columns.len(), columns, span)?;
        let fit = |(index, column): (usize, &&Column)| {
            let value = converted(Typed::of(self.job.column(rows, index, span)), &Ty::of(&column.ty));
            Ok(cast(value.map_err(|error| of_column(error, column))?.expr, &column.ty))
        };
        self.report.all(columns.iter().enumerate().map(fit), span)
    }

    fn join_partitions(&mut self, rows: NodeId, target: &Target, kind: JoinKind, span: Span) -> NodeId {
        let known = self.catalog.histories.get(&target.id()).and_then(|history| history.labels);
        let labels = known.unwrap_or_else(|| self.label_rows(target, &target.table().partitions, span));
        self.catalog.histories.entry(target.id()).or_default().labels = Some(labels);
        self.join_labels(rows, labels, target, kind, span)
    }

    /// Gives the rows that have no partition the `label`'s values in place of their own.
    fn move_strays(&mut self, rows: NodeId, target: &Target, label: Vec<(usize, Expr)>, span: Span) -> NodeId {
        let joined = self.join_partitions(rows, target, JoinKind::Left, span);
        let strays = is_null(self.job.column(joined, self.job[joined].columns.len() - 1, span));
        let own = self.job[rows].columns.iter().enumerate();
        let mut items: Vec<_> = own.map(|(at, own)| (own.name.clone(), self.job.column(joined, at, span))).collect();
        for (column, value) in label {
            let ty = value.ty.clone();
            items[column].1 = Expr::new(Op::Case, vec![strays.clone(), value, items[column].1.clone()], ty, span);
        }
        self.job.project(joined, items, span)
    }
}

/// The table's columns that the source fills, in the source's order. The rest must take a null or the label.
fn filled_columns(target: &Target, insert: &Insert, span: Span) -> Result<Vec<usize>> {
    let columns = &target.table().columns;
    let labelled = if let Placement::Partition(_) = insert.placement { target.partition_columns() } else { Vec::new() };
    if insert.columns.is_empty() {
        return Ok((0..columns.len()).filter(|column| !labelled.contains(column)).collect());
    }
    let (mut filled, mut taken) = (Vec::new(), labelled.iter().copied().collect::<HashSet<_>>());
    let places: HashMap<_, _> = columns.iter().map(|column| &column.name).zip(0..).collect();
    for name in &insert.columns {
        let column = places.get(&name.text).map_or_else(|| target.position(name), |place| Ok(*place))?;
        if !taken.insert(column) {
            let why = if labelled.contains(&column) { "takes its value from PARTITION" } else { "is listed twice" };
            return Err(Diagnostic::error(format!("`{name}` {why}")).at(name.span).help("leave it out of the list"));
        }
        filled.push(column);
    }
    match columns.iter().enumerate().find(|(index, column)| !column.ty.nullable && !taken.contains(index)) {
        Some((_, column)) => {
            let message = format!("the column `{}` is not listed, and a `{}` cannot be null", column.name, column.ty);
            Err(Diagnostic::error(message).at(span))
        }
        None => Ok(filled),
    }
}

fn check_count(given: usize, columns: &[&Column], span: Span) -> Result<()> {
    if given == columns.len() {
        return Ok(());
    }
    let names: Vec<&str> = columns.iter().map(|column| &*column.name).collect();
    let error = Diagnostic::error(format!("this gives {given} values a row, for {} columns", columns.len()));
    Err(error.at(span).help(format!("by position, they go to ({})", towada_ir::excerpt(&names.join(", ")))))
}

fn of_column(error: Diagnostic, column: &Column) -> Diagnostic {
    if error.message.is_empty() {
        return error;
    }
    Diagnostic { message: format!("for the table's column `{}`: {}", column.name, error.message), ..error }
}
