//! Rewrites of the job graph. Each is one pass over the nodes and keeps shared nodes shared, so the time is linear
//! in the script. None evaluates an expression on a row that the script keeps from it.

mod distinct;
mod file_filter;
mod prune;
mod push_filters;

use crate::{Expr, Job, JoinKind, Node, NodeId, Operator, Output};

/// The job as the engine wants it: with no `DISTINCT` aggregate, no dead node and no column that nothing reads.
pub fn optimise(job: Job) -> Job {
    let mut job = prune::prune(push_filters::push_filters(distinct::split_distinct(job)));
    file_filter::derive_file_filters(&mut job);
    job
}

/// Copies a job node by node. `rewrite` gets each node with its inputs already replaced, and says what replaces it.
fn rebuild(job: Job, mut rewrite: impl FnMut(&mut Job, NodeId, Node) -> NodeId) -> Job {
    let mut rebuilt = Job::default();
    let mut replaced: Vec<NodeId> = Vec::with_capacity(job.nodes.len());
    for (id, mut node) in job.nodes.into_iter().enumerate() {
        node.inputs.iter_mut().for_each(|input| *input = replaced[input.0]);
        replaced.push(rewrite(&mut rebuilt, NodeId(id), node));
    }
    let outputs = job.outputs.into_iter().map(|output| Output { input: replaced[output.input.0], ..output });
    Job { nodes: rebuilt.nodes, outputs: outputs.collect(), changes: job.changes }
}

/// The column of input number `side` that a node's `column` repeats, provided that dropping input rows by that
/// column's value drops just the result rows with that value.
fn source_column(job: &Job, node: &Node, side: usize, column: usize) -> Option<usize> {
    let left_width = job[node.inputs[0]].columns.len();
    match &node.operator {
        Operator::Project(exprs) => exprs[column].as_column(),
        Operator::Filter(_) | Operator::Union => Some(column),
        Operator::Explode(_) => (column < left_width).then_some(column),
        Operator::Aggregate { keys, .. } => keys.get(column).copied(),
        Operator::Window(window) => window.partition.contains(&column).then_some(column),
        Operator::Join(join) if join.kind.pads()[side] => None,
        Operator::Join(_) if side == 0 => (column < left_width).then_some(column),
        Operator::Join(_) => column.checked_sub(left_width),
        Operator::Scan(_) | Operator::Values(_) | Operator::Limit(_) => None,
    }
}

/// Whether a predicate on the node's result can say anything about the rows of input number `side`.
fn passes_predicates(node: &Node, side: usize) -> bool {
    match &node.operator {
        Operator::Aggregate { keys, .. } => !keys.is_empty(),
        Operator::Join(join) => {
            !join.kind.pads()[side] && (side == 0 || !matches!(join.kind, JoinKind::Semi | JoinKind::Anti))
        }
        Operator::Scan(_) | Operator::Values(_) | Operator::Limit(_) => false,
        _ => true,
    }
}

/// The expression with each column replaced, or nothing if one cannot be.
fn substitute(expr: &Expr, replacement: &impl Fn(usize, &Expr) -> Option<Expr>) -> Option<Expr> {
    if let Some(column) = expr.as_column() {
        return replacement(column, expr);
    }
    let args = expr.args.iter().map(|arg| substitute(arg, replacement)).collect::<Option<_>>()?;
    Some(Expr::new(expr.op.clone(), args, expr.ty.clone(), expr.span))
}
