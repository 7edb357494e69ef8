//! The shape of a table: its columns, index, layout, partitions and statistics.

use std::sync::Arc;

use foldhash::HashSet;
use towada_ir::catalog::{
    Alteration, Change, Definition, Distribution, Id, Index, Label, Layout, Name, Object, Scheme, Statistics, Table,
};
use towada_ir::{Column, Diagnostic, Expr, Result, Span, Type, Value, excerpt, limits};

use super::{near_miss, wrong_kind};
use crate::csharp::Ty;
use crate::script::Compiler;
use crate::syntax::ast::{self, Action, Catalog, Path, Row, SortItem};

/// A table at one point of the script. Holding one across a change of its table makes that change copy the table.
pub(super) struct Target {
    pub(super) name: Name,
    object: Arc<Object>,
}

impl Target {
    pub(super) fn id(&self) -> Id {
        self.object.id
    }

    pub(super) fn table(&self) -> &Table {
        self.object.table().expect("a target is a table")
    }

    pub(super) fn into_name(self) -> Name {
        self.name
    }

    pub(super) fn partition_columns(&self) -> Vec<usize> {
        self.table().positions(&self.table().layout.partitioned_by).collect()
    }

    pub(super) fn position(&self, column: &ast::Name) -> Result<usize> {
        self.table().position(&column.text).ok_or_else(|| {
            let error = Diagnostic::error(format!("the table `{}` has no column `{column}`", self.name));
            let help = near_miss(&column.text, self.table().columns.iter().map(|column| &column.name));
            Diagnostic { help, ..error.at(column.span) }
        })
    }

    pub(super) fn require_partitioned(&self, span: Span) -> Result<()> {
        if self.table().layout.partitioned_by.is_empty() {
            let error = Diagnostic::error(format!("the table `{}` is not partitioned", self.name)).at(span);
            return Err(error.help("only `PARTITIONED BY (columns)` makes partitions"));
        }
        Ok(())
    }
}

/// The columns of a table or a table type.
pub(super) fn columns_of(object: &Object) -> Option<Vec<Column>> {
    match &object.definition {
        Definition::Table(table) => Some(named_columns(table)),
        Definition::TableType(columns) => Some(columns.clone()),
        Definition::Code(_) => None,
    }
}

pub(super) fn named_columns(table: &Table) -> Vec<Column> {
    table.columns.iter().map(|column| Column::new(column.name.clone(), column.ty.clone())).collect()
}

impl Compiler<'_> {
    pub(super) fn target(&self, path: &Path) -> Result<Target> {
        let (name, object) = self.require(path, "table")?;
        match object.table() {
            Some(_) => Ok(Target { name, object }),
            None => Err(wrong_kind(&name, &object, "table", path.span)),
        }
    }

    pub(super) fn create_table(&mut self, name: Name, table: &ast::Table, span: Span) -> Result<()> {
        let source = table.query.as_ref().map(|query| self.query(query)).transpose()?;
        let columns = match source.filter(|_| table.columns.is_empty()) {
            Some(node) => {
                let column = |found: &Column| Ok(Column::new(found.name.clone(), Ty::of(&found.ty).column()?));
                self.job[node].columns.iter().map(column).collect::<Result<_>>()?
            }
            None => self.columns(&table.columns)?,
        };
        if let Some(column) = table.layout.partitions.first().filter(|_| source.is_some()) {
            let error = Diagnostic::error("a table that is made from a query cannot be partitioned").at(column.span);
            return Err(error.help("create the table, add its partitions with ALTER TABLE, and then INSERT"));
        }
        let index = table.index.as_ref().map(|(name, keys)| (name, &keys[..]));
        let layout = self.layout(index, &table.layout, &columns)?;
        let shape = Table::new(columns, layout);
        let id = self.create(&name, Definition::Table(shape.clone()))?;
        self.catalog.histories.entry(id).or_default().is_new = true;
        if let Some((node, query)) = source.zip(table.query.as_ref()) {
            let columns = named_columns(&shape);
            let values = self.fitted(node, &columns.iter().collect::<Vec<_>>(), query.span)?;
            let rows =
                self.job.project(node, columns.into_iter().map(|column| column.name).zip(values).collect(), span);
            self.append(rows, &name, id, &shape, span);
        }
        Ok(())
    }

    fn layout(
        &self,
        index: Option<(&ast::Name, &[SortItem])>,
        layout: &ast::Layout,
        columns: &[Column],
    ) -> Result<Layout> {
        let known: HashSet<&Arc<str>> = columns.iter().map(|column| &column.name).collect();
        let checked = |names: Vec<&ast::Name>| {
            let mut seen = HashSet::default();
            let check = |name: &ast::Name| match (known.contains(&name.text), seen.insert(name.text.clone())) {
                (true, true) => Ok(name.text.clone()),
                (true, false) => Err(Diagnostic::error(format!("`{name}` is listed twice")).at(name.span)),
                (false, _) => {
                    let error = Diagnostic::error(format!("the table has no column `{name}`")).at(name.span);
                    Err(Diagnostic { help: near_miss(&name.text, known.iter().copied()), ..error })
                }
            };
            names.into_iter().map(check).collect::<Result<Vec<_>>>()
        };
        let keys = |items: &[SortItem]| checked(items.iter().map(key_name).collect::<Result<_>>()?);
        let index = index.map(|(name, items)| -> Result<_> {
            let keys = keys(items)?.into_iter().zip(items.iter().map(|item| item.descending)).collect();
            Ok(Index { name: name.text.clone(), keys })
        });
        let distribution = layout.distribution.as_ref().map(|(scheme, items)| -> Result<_> {
            let scheme = match scheme {
                ast::Distribution::Hash => Scheme::Hash,
                ast::Distribution::DirectHash => Scheme::DirectHash,
                ast::Distribution::Range => Scheme::Range,
                ast::Distribution::RoundRobin => Scheme::RoundRobin,
            };
            let count = layout.buckets.as_ref().map(|count| self.bucket_count(count)).transpose()?;
            Ok(Distribution { scheme, columns: keys(items)?, count })
        });
        Ok(Layout {
            index: index.transpose()?,
            distribution: distribution.transpose()?,
            partitioned_by: checked(layout.partitions.iter().collect())?,
        })
    }

    fn bucket_count(&self, count: &ast::Expr) -> Result<u32> {
        match self.constant(count, &Ty::LONG)?.as_i64().and_then(|count| usize::try_from(count).ok()) {
            None | Some(0) => Err(Diagnostic::error("INTO takes a number from 1").at(count.span)),
            Some(files) if files <= limits::FILES_WRITTEN.max => Ok(files as u32),
            Some(_) => {
                let error = limits::FILES_WRITTEN.exceeded("each insert would write too many files").at(count.span);
                Err(error.help("leave INTO out, and the size of each insert decides"))
            }
        }
    }

    pub(super) fn create_index(
        &mut self,
        statement: &Catalog,
        table: &Path,
        keys: &[SortItem],
        layout: &ast::Layout,
        span: Span,
    ) -> Result<()> {
        let target = self.target(table)?;
        let old = target.table().layout.clone();
        if statement.conditional && old.index.is_some() {
            return Ok(());
        }
        let mut new = self.layout(Some((statement.name.last(), keys)), layout, &named_columns(target.table()))?;
        new.distribution = new.distribution.or(old.distribution);
        if new.partitioned_by.is_empty() {
            new.partitioned_by = old.partitioned_by.clone();
        }
        let divides = new.partitioned_by != old.partitioned_by;
        if divides && old.index.is_none() && (!old.partitioned_by.is_empty() || self.has_inserted(target.id())) {
            let error = Diagnostic::error("an index cannot partition a table that has rows or partitions");
            return Err(error.help("create a table with the new layout, and insert the rows into that"));
        }
        self.alter(target, Alteration::SetLayout(new))?;
        // Old rows would be in no partition, so there the commit sees to it that there are none.
        if divides { Ok(()) } else { self.rebuild(self.target(table)?, span) }
    }

    fn alter(&mut self, target: Target, alteration: Alteration) -> Result<()> {
        let name = target.into_name();
        self.change(Change::Alter { name, alteration })
    }

    pub(super) fn alter_table(
        &mut self,
        path: &Path,
        alteration: &ast::Alteration,
        conditional: bool,
        span: Span,
    ) -> Result<()> {
        let target = self.target(path)?;
        let has = |name: &str| target.table().position(name).is_some();
        let alteration = match alteration {
            ast::Alteration::Rebuild => return self.rebuild(target, span),
            ast::Alteration::AddColumns(columns) => {
                let mut columns = self.columns(columns)?;
                columns.retain(|column| !(conditional && has(&column.name)));
                (!columns.is_empty()).then_some(Alteration::AddColumns(columns))
            }
            ast::Alteration::DropColumns(names) => {
                let names = names.iter().filter(|name| !conditional || has(&name.text));
                let names: Vec<_> =
                    names.map(|name| target.position(name).map(|_| name.text.clone())).collect::<Result<_>>()?;
                (!names.is_empty()).then_some(Alteration::DropColumns(names))
            }
            ast::Alteration::AddPartitions(rows) => {
                let labels = self.new_labels(&target, rows, conditional)?;
                self.catalog.histories.entry(target.id()).or_default().labels = None;
                (!labels.is_empty()).then_some(Alteration::AddPartitions(labels))
            }
            ast::Alteration::DropPartitions(rows) => {
                let labels = self.present_labels(&target, rows, conditional)?;
                let history = self.catalog.histories.entry(target.id()).or_default();
                history.emptied.extend(labels.iter().cloned());
                history.labels = None;
                (!labels.is_empty()).then_some(Alteration::DropPartitions(labels))
            }
            ast::Alteration::Settings(_) => return Err(Diagnostic::error("a table has no settings")),
        };
        alteration.map_or(Ok(()), |alteration| self.alter(target, alteration))
    }

    /// The values of `PARTITION (cells)`, as the types of the partition columns.
    pub(super) fn label_values(&self, target: &Target, cells: &[ast::Expr], span: Span) -> Result<Vec<Value>> {
        target.require_partitioned(span)?;
        let (table, columns) = (target.table(), target.partition_columns());
        if cells.len() != columns.len() {
            let names = table.layout.partitioned_by.join(", ");
            let message = format!("a partition of `{}` has one value for each of ({names})", target.name);
            return Err(Diagnostic::error(message).at(span));
        }
        cells
            .iter()
            .zip(columns)
            .map(|(cell, column)| self.constant(cell, &Ty::of(&table.columns[column].ty)))
            .collect()
    }

    fn new_labels(&self, target: &Target, rows: &[Row], conditional: bool) -> Result<Vec<Label>> {
        let (mut labels, mut seen) = (Vec::new(), HashSet::default());
        for row in rows {
            let label = target.table().label(self.label_values(target, &row.cells, row.span)?);
            if !target.table().partitions.contains(&label) && seen.insert(label.clone()) {
                labels.push(label);
            } else if !conditional {
                let error = Diagnostic::error(format!("`{}` already has this partition", target.name)).at(row.span);
                return Err(error.help("write ADD IF NOT EXISTS"));
            }
        }
        Ok(labels)
    }

    /// The labels that exist. Any other is reported, unless the statement is `conditional`.
    pub(super) fn present_labels(&self, target: &Target, rows: &[Row], conditional: bool) -> Result<Vec<Label>> {
        let mut labels = Vec::new();
        for row in rows {
            let label = target.table().label(self.label_values(target, &row.cells, row.span)?);
            if target.table().partitions.contains(&label) {
                labels.push(label);
            } else if !conditional {
                self.report.add(self.absent_partition(target, &label, row.span)?);
            }
        }
        Ok(labels)
    }

    pub(super) fn absent_partition(&self, target: &Target, label: &Label, span: Span) -> Result<Diagnostic> {
        let texts = self.label_texts(target.table(), label)?;
        let shown: Vec<&str> = texts.iter().map(|text| text.as_str().unwrap_or("null")).collect();
        let message = format!("the table `{}` has no partition ({})", target.name, excerpt(&shown.join(", ")));
        Ok(Diagnostic::needs("a partition", message).at(span).help("only ALTER TABLE ... ADD PARTITION makes one"))
    }

    pub(in crate::script) fn partition_exists(&self, table: &Path, cells: &[ast::Expr], span: Span) -> Result<Expr> {
        let target = self.target(table)?;
        let label = target.table().label(self.label_values(&target, cells, span)?);
        Ok(Expr::literal(Value::Bool(target.table().partitions.contains(&label)), Type::BOOL, span))
    }

    pub(super) fn create_statistics(&mut self, statement: &Catalog, table: &Path, columns: &[ast::Name]) -> Result<()> {
        let (target, name) = (self.target(table)?, statement.name.last().text.clone());
        if statement.conditional && has_statistics(&target, &name) {
            return Ok(());
        }
        let columns = columns.iter().map(|column| target.position(column).map(|_| column.text.clone()));
        let statistics = Statistics { name, columns: columns.collect::<Result<_>>()? };
        self.alter(target, Alteration::AddStatistics(statistics))
    }

    /// Every file has its own statistics, so there is nothing to update.
    pub(super) fn drop_or_update_statistics(&mut self, statement: &Catalog, table: &Path) -> Result<()> {
        if statement.conditional && self.find(&self.full_name(table)?)?.is_none() {
            return Ok(());
        }
        let (target, name) = (self.target(table)?, statement.name.last());
        match (has_statistics(&target, &name.text), &statement.action) {
            (true, Action::Drop(_)) => self.alter(target, Alteration::DropStatistics(name.text.clone())),
            (false, _) if !statement.conditional => {
                let message = format!("the table `{}` has no statistics `{name}`", target.name);
                Err(Diagnostic::needs("statistics", message).at(name.span))
            }
            _ => Ok(()),
        }
    }
}

fn has_statistics(target: &Target, name: &str) -> bool {
    target.table().statistics.iter().any(|statistics| &*statistics.name == name)
}

fn key_name(item: &SortItem) -> Result<&ast::Name> {
    match item.key.dotted().as_deref() {
        Some(&[name]) => Ok(name),
        _ => Err(Diagnostic::error("a table is sorted and distributed by columns, not expressions").at(item.key.span)),
    }
}
