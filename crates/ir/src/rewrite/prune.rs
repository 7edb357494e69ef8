//! Drops the nodes and columns that no output needs, counting every reader of a shared node.
//!
//! ```text
//! Aggregate by a                      Aggregate by a
//!   Project a, f(b)          =>         Scan a
//!     Scan a, b, c
//! ```
//!
//! An operator that holds rows gets just the columns that it needs. Projections that change nothing go, and nested
//! unions become one.

use crate::{Destination, Expr, Job, Node, NodeId, Operator, Output, PathPart, Span};

pub(super) fn prune(mut job: Job) -> Job {
    let readers = job.reader_counts();
    let needed = needed_columns(&mut job, &readers);
    let mut pruner =
        Pruner { job: Job { changes: job.changes, ..Job::default() }, placed: Vec::with_capacity(job.nodes.len()) };
    for ((node, needed), readers) in job.nodes.into_iter().zip(needed).zip(readers) {
        let placed =
            if readers == 0 { Placed { node: NodeId(0), positions: Vec::new() } } else { pruner.place(node, &needed) };
        pruner.placed.push(placed);
    }
    for mut output in job.outputs {
        let mut used = vec![false; pruner.placed[output.input.0].positions.len()];
        output_columns(&mut output).for_each(|column| used[*column] = true);
        let input = pruner.narrow(output.input, &used, output.span);
        output_columns(&mut output).for_each(|column| *column = input.position(*column));
        pruner.job.outputs.push(Output { input: input.node, ..output });
    }
    flatten_unions(pruner.job)
}

fn output_columns(output: &mut Output) -> impl Iterator<Item = &mut usize> {
    let parts = if let Destination::Files(path) = &mut output.destination { &mut path.parts[..] } else { &mut [] };
    let in_path = parts.iter_mut().filter_map(|part| match part {
        PathPart::Column(column, _) => Some(column),
        _ => None,
    });
    let written = output.columns.iter_mut().map(|(column, _)| column);
    written.chain(output.order.iter_mut().map(|key| &mut key.column)).chain(in_path)
}

/// What is needed of one node.
#[derive(Default)]
struct Needs {
    result: Vec<bool>,
    /// What the node in turn needs of each input.
    inputs: Vec<Vec<bool>>,
}

/// Also drops the aggregate and window calls that are not needed, but leaves the numbering of columns alone.
fn needed_columns(job: &mut Job, readers: &[usize]) -> Vec<Needs> {
    let unneeded = |node: &Node| Needs { result: vec![false; node.columns.len()], inputs: Vec::new() };
    let mut needs: Vec<Needs> = job.nodes.iter().map(unneeded).collect();
    for output in &mut job.outputs {
        let result = &mut needs[output.input.0].result;
        output_columns(output).for_each(|column| result[*column] = true);
    }
    for (id, node) in job.nodes.iter_mut().enumerate().rev().filter(|(id, _)| readers[*id] > 0) {
        let widths = node.inputs.iter().map(|input| needs[input.0].result.len()).collect();
        let inputs = needs_of_inputs(&mut node.operator, &needs[id].result, widths);
        for (input, used) in node.inputs.iter().zip(&inputs) {
            needs[input.0].result.iter_mut().zip(used).for_each(|(needed, used)| *needed |= used);
        }
        needs[id].inputs = inputs;
    }
    needs
}

fn needs_of_inputs(operator: &mut Operator, result: &[bool], widths: Vec<usize>) -> Vec<Vec<bool>> {
    let Some(&width) = widths.first() else { return Vec::new() };
    let mut used = match operator {
        Operator::Union => return vec![result.to_vec(); widths.len()],
        Operator::Join(join) => {
            let (mut left, mut right) = (result[..width].to_vec(), result[width..].to_vec());
            right.resize(widths[1], false);
            join.keys.iter().for_each(|&(l, r)| (left[l], right[r]) = (true, true));
            return vec![left, right];
        }
        Operator::Project(_) | Operator::Aggregate { .. } => vec![false; width],
        _ => result[..width].to_vec(),
    };
    match operator {
        Operator::Project(exprs) => retain(exprs, result),
        Operator::Aggregate { keys, calls } => retain(calls, &result[keys.len()..]),
        Operator::Window(window) => {
            retain(&mut window.calls, &result[width..]);
            if window.calls.is_empty() {
                return vec![used];
            }
        }
        _ => {}
    }
    for_each_reference(operator, &mut |column| used[*column] = true);
    vec![used]
}

fn retain<T>(items: &mut Vec<T>, keep: &[bool]) {
    let mut keep = keep.iter();
    items.retain(|_| *keep.next().expect("there is a flag for each item"));
}

/// Visits each reference that an operator with one input makes to a column of it.
fn for_each_reference(operator: &mut Operator, visit: &mut impl FnMut(&mut usize)) {
    match operator {
        Operator::Project(exprs) => exprs.iter_mut().for_each(|expr| expr.for_each_column_mut(visit)),
        Operator::Filter(predicate) => predicate.for_each_column_mut(visit),
        Operator::Explode(explode) => visit(&mut explode.column),
        Operator::Aggregate { keys, calls } => {
            keys.iter_mut().chain(calls.iter_mut().flat_map(|call| call.columns_mut())).for_each(visit);
        }
        Operator::Window(window) => {
            let order = window.order.iter_mut().map(|key| &mut key.column);
            let args = window.calls.iter_mut().flat_map(|call| &mut call.args);
            window.partition.iter_mut().chain(order).chain(args).for_each(visit);
        }
        Operator::Limit(limit) => limit.order.iter_mut().for_each(|key| visit(&mut key.column)),
        Operator::Scan(_) | Operator::Values(_) | Operator::Join(_) | Operator::Union => {}
    }
}

struct Pruner {
    job: Job,
    placed: Vec<Placed>,
}

/// Where an old node's rows are in the new job, and where each of its columns went.
#[derive(Clone)]
struct Placed {
    node: NodeId,
    positions: Vec<Option<usize>>,
}

impl Placed {
    fn position(&self, column: usize) -> usize {
        self.positions[column].expect("a needed column is kept")
    }
}

/// The position of each kept column among the kept.
fn renumber(kept: &[bool]) -> Vec<Option<usize>> {
    let mut next = 0..;
    kept.iter().map(|&kept| if kept { next.next() } else { None }).collect()
}

impl Pruner {
    fn place(&mut self, node: Node, needs: &Needs) -> Placed {
        let Node { mut operator, inputs, mut columns, span } = node;
        let holds_rows = !matches!(
            operator,
            Operator::Project(_) | Operator::Filter(_) | Operator::Explode(_) | Operator::Aggregate { .. }
        );
        let inputs: Vec<Placed> = (inputs.iter().zip(&needs.inputs))
            .map(
                |(&input, used)| if holds_rows { self.narrow(input, used, span) } else { self.placed[input.0].clone() },
            )
            .collect();
        if matches!(&operator, Operator::Window(window) if window.calls.is_empty()) {
            let mut input = inputs[0].clone();
            input.positions.resize(columns.len(), None);
            return input;
        }
        for_each_reference(&mut operator, &mut |column| *column = inputs[0].position(*column));

        let mut kept = needs.result.clone();
        let input_width = inputs.first().map_or(0, |input| self.job[input.node].columns.len());
        match &mut operator {
            Operator::Scan(scan) => retain(&mut scan.columns, &kept),
            Operator::Values(rows) => rows.iter_mut().for_each(|row| retain(row, &kept)),
            Operator::Project(exprs) if exprs.iter().map(Expr::as_column).eq((0..input_width).map(Some)) => {
                return Placed { node: inputs[0].node, positions: renumber(&kept) };
            }
            Operator::Project(_) | Operator::Union => {}
            Operator::Filter(predicate) => {
                let node = self.job.filter(inputs[0].node, predicate.clone(), span);
                return Placed { node, ..inputs[0].clone() };
            }
            Operator::Explode(explode) => {
                let mut positions = inputs[0].positions.clone();
                positions.push(Some(input_width));
                return Placed { node: self.job.explode(inputs[0].node, *explode, span), positions };
            }
            Operator::Aggregate { keys, .. } => kept[..keys.len()].fill(true),
            Operator::Join(join) => {
                join.keys.iter_mut().for_each(|(l, r)| (*l, *r) = (inputs[0].position(*l), inputs[1].position(*r)));
                kept = needs.inputs.concat()[..columns.len()].to_vec();
            }
            Operator::Window(_) | Operator::Limit(_) => kept[..needs.inputs[0].len()].copy_from_slice(&needs.inputs[0]),
        }
        retain(&mut columns, &kept);
        let node = self.job.add(operator, inputs.iter().map(|input| input.node).collect(), columns, span);
        Placed { node, positions: renumber(&kept) }
    }

    /// An old node's rows with exactly the used columns.
    fn narrow(&mut self, old: NodeId, used: &[bool], span: Span) -> Placed {
        let placed = &self.placed[old.0];
        let columns: Vec<usize> = (0..used.len()).filter(|&c| used[c]).map(|c| placed.position(c)).collect();
        let exact = columns.iter().copied().eq(0..self.job[placed.node].columns.len());
        let node = if exact { placed.node } else { self.job.select(placed.node, columns, span) };
        Placed { node, positions: renumber(used) }
    }
}

fn flatten_unions(mut job: Job) -> Job {
    let readers = job.reader_counts();
    let is_union = |job: &Job, id: NodeId| matches!(job[id].operator, Operator::Union);
    let mut absorbed = vec![false; job.nodes.len()];
    for id in (0..job.nodes.len()).rev() {
        if absorbed[id] || !is_union(&job, NodeId(id)) {
            continue;
        }
        let mut pending: Vec<NodeId> = job.nodes[id].inputs.drain(..).rev().collect();
        while let Some(input) = pending.pop() {
            if is_union(&job, input) && readers[input.0] == 1 {
                absorbed[input.0] = true;
                pending.extend(job.nodes[input.0].inputs.drain(..).rev());
            } else {
                job.nodes[id].inputs.push(input);
            }
        }
    }
    super::rebuild(job, |job, id, node| if absorbed[id.0] { id } else { job.push(node) })
}
