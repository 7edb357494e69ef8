//! Reading and writing tables, as nodes and outputs of a job.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::{Change, Id, Name, Scheme, Table};
use crate::{Destination, InputFormat, Job, NodeId, Output, OutputFormat, Scan, ScanColumn, ScanSource, SortKey, Span};

/// Adds rows to a table. The output's input has just the table's columns, in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableWrite {
    pub name: Name,
    /// The table at that point of the script, without its list of partitions.
    pub table: Arc<Table>,
    pub partitions: usize,
}

impl Table {
    /// The columns whose hash picks a row's file.
    pub fn hashed_by(&self) -> Vec<usize> {
        let hashed =
            self.layout.distribution.iter().filter(|by| matches!(by.scheme, Scheme::Hash | Scheme::DirectHash));
        hashed.flat_map(|by| self.positions(&by.columns)).collect()
    }
}

impl Job {
    /// The rows that a table had before the job, with the columns that it has at this point of the script.
    pub fn scan_table(&mut self, name: &Name, id: Id, table: &Table, span: Span) -> NodeId {
        let scan = Scan {
            source: ScanSource::Table { name: name.clone(), id },
            format: InputFormat::Table,
            fields: table.stored_columns(),
            virtuals: Vec::new(),
            columns: (0..table.columns.len()).map(ScanColumn::Field).collect(),
            file_filter: None,
            predicate: None,
        };
        let node = self.scan(scan, span);
        self.nodes[node.0]
            .columns
            .iter_mut()
            .zip(&table.columns)
            .for_each(|(column, own)| column.name = own.name.clone());
        node
    }

    /// Appends rows, which have the table's columns and types exactly. Each must belong to a partition that exists.
    pub fn insert(&mut self, input: NodeId, name: &Name, table: &Table, span: Span) {
        let layout = &table.layout;
        let ranged = layout.distribution.iter().filter(|by| by.scheme == Scheme::Range).flat_map(|by| &by.columns);
        let keys = layout.index.iter().flat_map(|index| &index.keys);
        let descends = |name: &Arc<str>| keys.clone().any(|(key, descends)| key == name && *descends);
        let mut order: Vec<SortKey> = Vec::new();
        for name in layout.partitioned_by.iter().chain(ranged).chain(keys.clone().map(|key| &key.0)) {
            let column = table.position(name).expect("a layout names only the table's columns");
            if order.iter().all(|key| key.column != column) {
                order.push(SortKey { column, descending: descends(name), nulls_first: false });
            }
        }
        let shape = Table { columns: table.columns.clone(), layout: layout.clone(), ..Table::default() };
        self.changes.push(Change::Insert { name: name.clone(), output: self.outputs.len() });
        self.outputs.push(Output {
            input,
            columns: table.columns.iter().map(|column| column.stored_name.clone()).enumerate().collect(),
            order,
            destination: Destination::Table(TableWrite {
                name: name.clone(),
                table: Arc::new(shape),
                partitions: table.partitions.len(),
            }),
            format: OutputFormat::Table,
            span,
        });
    }
}
