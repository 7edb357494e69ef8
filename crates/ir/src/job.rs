//! The job graph, and the builder that front ends lower with. The builder works out each node's columns.

use std::ops::Index;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::Change;
use crate::{
    AggregateCall, Column, Explode, Expr, Join, Limit, Node, Operator, OutputFormat, PathPattern, Scan, ScanColumn,
    SortKey, Span, TableWrite, Value, Window,
};

/// All of a script's work. Every read sees the world as it was before the job, and the outputs and
/// changes appear together.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// A node comes after its inputs, so a pass is a loop and never recurses down the graph.
    pub nodes: Vec<Node>,
    pub outputs: Vec<Output>,
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NodeId(pub usize);

/// Writes a node's rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Output {
    pub input: NodeId,
    /// The input columns that are written, with their names in the file.
    pub columns: Vec<(usize, Arc<str>)>,
    pub order: Vec<SortKey>,
    pub destination: Destination,
    pub format: OutputFormat,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Destination {
    /// A file, or one for each value of the columns in the path.
    Files(PathPattern),
    Table(TableWrite),
}

/// What is fixed for a whole job, from compiling to the last row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// The zone of local times: an IANA name or a fixed offset.
    pub time_zone: String,
    /// The job's start, in microseconds since 1970 UTC.
    pub start_micros: i64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { time_zone: "UTC".to_owned(), start_micros: 0 }
    }
}

impl Index<NodeId> for Job {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }
}

impl Job {
    pub fn add(&mut self, operator: Operator, inputs: Vec<NodeId>, columns: Vec<Column>, span: Span) -> NodeId {
        self.push(Node { operator, inputs, columns, span })
    }

    pub(crate) fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() - 1)
    }

    /// A reference to one column of a node, for an expression over that node.
    pub fn column(&self, node: NodeId, index: usize, span: Span) -> Expr {
        Expr::column(index, self[node].columns[index].ty.clone(), span)
    }

    pub fn scan(&mut self, scan: Scan, span: Span) -> NodeId {
        let columns = scan.columns.iter().map(|column| match *column {
            ScanColumn::Field(index) => scan.fields[index].clone(),
            ScanColumn::Virtual(index) => scan.virtuals[index].column.clone(),
        });
        let columns = columns.collect();
        self.add(Operator::Scan(Box::new(scan)), Vec::new(), columns, span)
    }

    pub fn values(&mut self, columns: Vec<Column>, rows: Vec<Vec<Value>>, span: Span) -> NodeId {
        self.add(Operator::Values(rows), Vec::new(), columns, span)
    }

    pub fn project(&mut self, input: NodeId, items: Vec<(Arc<str>, Expr)>, span: Span) -> NodeId {
        let (columns, exprs) = items.into_iter().map(|(name, expr)| (Column::new(name, expr.ty.clone()), expr)).unzip();
        self.add(Operator::Project(exprs), vec![input], columns, span)
    }

    /// Keeps the given columns of the input, in that order.
    pub fn select(&mut self, input: NodeId, columns: impl IntoIterator<Item = usize>, span: Span) -> NodeId {
        let items = self.passed_through(input, columns, span);
        self.project(input, items, span)
    }

    /// Makes each expression a column, and gives their positions. The input's own columns keep theirs.
    pub fn extend(&mut self, input: NodeId, exprs: Vec<Expr>, span: Span) -> (NodeId, Vec<usize>) {
        let width = self[input].columns.len();
        let mut added: Vec<Expr> = Vec::new();
        let mut place = |expr: Expr| {
            added.push(expr);
            width + added.len() - 1
        };
        let positions = exprs.into_iter().map(|expr| expr.as_column().unwrap_or_else(|| place(expr))).collect();
        if added.is_empty() {
            return (input, positions);
        }
        let mut items = self.passed_through(input, 0..width, span);
        items.extend(added.into_iter().enumerate().map(|(index, expr)| (format!("${}", width + index).into(), expr)));
        (self.project(input, items, span), positions)
    }

    pub fn filter(&mut self, input: NodeId, predicate: Expr, span: Span) -> NodeId {
        self.add(Operator::Filter(predicate), vec![input], self[input].columns.clone(), span)
    }

    pub fn explode(&mut self, input: NodeId, explode: Explode, span: Span) -> NodeId {
        let mut columns = self[input].columns.clone();
        let item = columns[explode.column].ty.element().expect("only an array or a map is exploded");
        columns.push(Column::new("$item", if explode.outer { item.or_null() } else { item }));
        self.add(Operator::Explode(explode), vec![input], columns, span)
    }

    pub fn join(&mut self, left: NodeId, right: NodeId, join: Join, span: Span) -> NodeId {
        let sides = [left, right].into_iter().zip(join.kind.pads()).take(1 + usize::from(join.kind.keeps_right()));
        let mut columns = Vec::new();
        for (side, padded) in sides {
            let start = columns.len();
            columns.extend_from_slice(&self[side].columns);
            columns[start..].iter_mut().for_each(|column| column.ty.nullable |= padded);
        }
        self.add(Operator::Join(join), vec![left, right], columns, span)
    }

    pub fn aggregate(&mut self, input: NodeId, keys: Vec<usize>, calls: Vec<AggregateCall>, span: Span) -> NodeId {
        let results = calls.iter().map(|call| Column::new(format!("${:?}", call.function), call.ty.clone()));
        let columns = keys.iter().map(|&key| self[input].columns[key].clone()).chain(results).collect();
        self.add(Operator::Aggregate { keys, calls }, vec![input], columns, span)
    }

    pub fn distinct(&mut self, input: NodeId, span: Span) -> NodeId {
        self.aggregate(input, (0..self[input].columns.len()).collect(), Vec::new(), span)
    }

    pub fn window(&mut self, input: NodeId, window: Window, span: Span) -> NodeId {
        let mut columns = self[input].columns.clone();
        columns.extend(window.calls.iter().map(|call| Column::new("$window", call.ty.clone())));
        self.add(Operator::Window(window), vec![input], columns, span)
    }

    /// The columns take the first input's names, and are nullable where any input's is.
    pub fn union(&mut self, inputs: Vec<NodeId>, span: Span) -> NodeId {
        let mut columns = self[inputs[0]].columns.clone();
        for &input in &inputs {
            for (column, other) in columns.iter_mut().zip(&self[input].columns) {
                column.ty.nullable |= other.ty.nullable;
            }
        }
        self.add(Operator::Union, inputs, columns, span)
    }

    pub fn limit(&mut self, input: NodeId, limit: Limit, span: Span) -> NodeId {
        self.add(Operator::Limit(limit), vec![input], self[input].columns.clone(), span)
    }

    /// How many nodes and outputs read each node, counting only those that reach an output.
    pub fn reader_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.nodes.len()];
        self.outputs.iter().for_each(|output| counts[output.input.0] += 1);
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if counts[id] > 0 {
                node.inputs.iter().for_each(|input| counts[input.0] += 1);
            }
        }
        counts
    }

    fn passed_through(
        &self,
        input: NodeId,
        columns: impl IntoIterator<Item = usize>,
        span: Span,
    ) -> Vec<(Arc<str>, Expr)> {
        let item = |index: usize| (self[input].columns[index].name.clone(), self.column(input, index, span));
        columns.into_iter().map(item).collect()
    }
}
