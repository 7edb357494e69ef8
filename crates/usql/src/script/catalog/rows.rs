//! Reading, truncating and rebuilding a table, given what the script has done to it so far.

use std::collections::BTreeSet;

use towada_ir::catalog::{Change, Id, Label, Name, Table};
use towada_ir::{Column, Diagnostic, Join, JoinKind, NodeId, Result, Span, Type, Value};

use super::table::{Target, named_columns};
use crate::script::Compiler;
use crate::syntax::ast::{Path, Row};

/// What the script has done to one table's rows. Old rows are those from before the job.
#[derive(Default)]
pub(super) struct History {
    /// The script created the table, which so has no old rows.
    pub(super) is_new: bool,
    truncated: bool,
    /// Partitions that were truncated or dropped.
    pub(super) emptied: BTreeSet<Label>,
    rebuilt: bool,
    /// The job's output of the first insert.
    first_insert: Option<usize>,
    /// The table's labels as a rowset, until they change.
    pub(super) labels: Option<NodeId>,
}

impl Compiler<'_> {
    pub(super) fn has_inserted(&self, table: Id) -> bool {
        self.catalog.histories.get(&table).is_some_and(|history| history.first_insert.is_some())
    }

    pub(super) fn read_table(&mut self, name: &Name, id: Id, table: &Table, span: Span) -> Result<NodeId> {
        let history = self.catalog.histories.entry(id).or_default();
        if history.first_insert.is_some() {
            let error = Diagnostic::error(format!("the script has written to `{name}`, so it cannot read it"));
            self.report.add(error.at(span).help("use the rowset that was written, or read the table in another job"));
        } else if history.is_new {
            return Ok(self.job.values(named_columns(table), Vec::new(), span));
        } else if history.truncated || !history.emptied.is_empty() {
            let warning = Diagnostic::warning(format!("this reads the rows that the script removed from `{name}`"));
            self.report.add(warning.at(span).help("a job sees a table's rows as they were before it"));
        }
        Ok(self.job.scan_table(name, id, table, span))
    }

    pub(super) fn append(&mut self, rows: NodeId, name: &Name, id: Id, table: &Table, span: Span) {
        self.catalog.histories.entry(id).or_default().first_insert.get_or_insert(self.job.outputs.len());
        self.job.insert(rows, name, table, span);
    }

    pub(super) fn truncate(&mut self, path: &Path, rows: &[Row], conditional: bool) -> Result<()> {
        if conditional && self.find(&self.full_name(path)?)?.is_none() {
            return Ok(());
        }
        let target = self.target(path)?;
        let partitions = (!rows.is_empty()).then(|| self.present_labels(&target, rows, false)).transpose()?;
        let history = self.catalog.histories.entry(target.id()).or_default();
        history.truncated |= partitions.is_none();
        history.emptied.extend(partitions.iter().flatten().cloned());
        self.change(Change::Truncate { name: target.into_name(), partitions })
    }

    /// Writes the old rows that the table still has again, as one insert. What this script inserts stays as it is.
    pub(super) fn rebuild(&mut self, target: Target, span: Span) -> Result<()> {
        let history = self.catalog.histories.entry(target.id()).or_default();
        if history.is_new || history.truncated || std::mem::replace(&mut history.rebuilt, true) {
            return Ok(());
        }
        let (emptied, first_insert) = (history.emptied.clone(), history.first_insert);
        let mut rows = self.job.scan_table(&target.name, target.id(), target.table(), span);
        if !emptied.is_empty() {
            let labels = self.label_rows(&target, &emptied, span);
            rows = self.join_labels(rows, labels, &target, JoinKind::Anti, span);
        }
        // The old files must go before the script's own rows arrive, or those would go with them.
        let is_first =
            |change: &Change| matches!(change, Change::Insert { output, .. } if Some(*output) == first_insert);
        let place = first_insert.and_then(|_| self.job.changes.iter().rposition(is_first));
        let truncation = Change::Truncate { name: target.name.clone(), partitions: None };
        self.job.changes.insert(place.unwrap_or(self.job.changes.len()), truncation);
        self.job.insert(rows, &target.name, target.table(), span);
        Ok(())
    }

    /// A row for each label: its values, then `true`.
    pub(super) fn label_rows(&mut self, target: &Target, labels: &BTreeSet<Label>, span: Span) -> NodeId {
        let all = named_columns(target.table());
        let columns = target.partition_columns().into_iter().map(|column| all[column].clone());
        let columns = columns.chain([Column::new("$found", Type::BOOL)]).collect();
        let rows = labels.iter().map(|label| label.0.iter().cloned().chain([Value::Bool(true)]).collect());
        self.job.values(columns, rows.collect(), span)
    }

    /// Joins rows that have the table's columns to [`Self::label_rows`].
    pub(super) fn join_labels(
        &mut self,
        rows: NodeId,
        labels: NodeId,
        target: &Target,
        kind: JoinKind,
        span: Span,
    ) -> NodeId {
        let keys = target.partition_columns().into_iter().zip(0..).collect();
        self.job.join(rows, labels, Join { kind, keys, nulls_match: true }, span)
    }
}
