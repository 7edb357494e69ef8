//! Works out which files of a set can matter, from the predicates on their virtual columns, and what the
//! statistics of a file must allow for it to be read.
//!
//! ```text
//! Output  <-  Filter day == 1 && n > 5  <-+
//!                                         +--  Scan        =>     Scan, of files where day == 1 || day == 2
//! Output  <-  Filter day == 2           <-+
//! ```
//!
//! No filter moves, so predicates that can throw take part, and so do those behind a shared node.

use super::{passes_predicates, source_column, substitute};
use crate::{Expr, Job, Node, Op, Operator, Predicate, ScanColumn};

/// A condition with more nodes than this is given up, which only costs reading more files.
const LARGEST: usize = 4096;

pub(super) fn derive_file_filters(job: &mut Job) {
    let per_file = per_file_columns(job);
    // For each node, a condition for each reader, which the rows that matter to it meet. `None` is any row.
    let mut demands: Vec<Option<Vec<Expr>>> = vec![Some(Vec::new()); job.nodes.len()];
    job.outputs.iter().for_each(|output| demands[output.input.0] = None);
    for id in (0..job.nodes.len()).rev() {
        let node = &job.nodes[id];
        let mut demand = demands[id].take().and_then(|conditions| Expr::junction(Op::Or, conditions));
        if let Operator::Filter(predicate) = &node.operator {
            let own = weaken(predicate, &|column, reference| per_file[id][column].then(|| reference.clone()));
            demand = Expr::junction(Op::And, own.into_iter().chain(demand).flat_map(Expr::conjuncts).collect());
        }
        let demand = demand.filter(|demand| demand.size() <= LARGEST);
        for (side, input) in node.inputs.iter().enumerate() {
            let below = demand.as_ref().and_then(|demand| restate(job, node, side, demand, &per_file[input.0]));
            match (below, &mut demands[input.0]) {
                (Some(below), Some(conditions)) if conditions.contains(&below) => {}
                (Some(below), Some(conditions)) if conditions.len() < LARGEST => conditions.push(below),
                (_, conditions) => *conditions = None,
            }
        }
        if let (Operator::Scan(scan), Some(demand)) = (&mut job.nodes[id].operator, demand) {
            scan.file_filter = weaken(&demand, &|column, reference| match scan.columns[column] {
                ScanColumn::Virtual(index) => Some(Expr::column(index, reference.ty.clone(), reference.span)),
                ScanColumn::Field(_) => None,
            });
            scan.predicate = Predicate::from_condition(&demand, true, &|column| match scan.columns[column] {
                ScanColumn::Field(index) => Some(index),
                ScanColumn::Virtual(_) => None,
            });
        }
    }
}

/// For each node, the columns that may be computed from virtual columns, and fields with statistics, alone.
fn per_file_columns(job: &Job) -> Vec<Vec<bool>> {
    let mut flags: Vec<Vec<bool>> = Vec::with_capacity(job.nodes.len());
    for node in &job.nodes {
        let flag = |column: usize| match &node.operator {
            Operator::Scan(scan) => {
                scan.format.has_statistics() || matches!(scan.columns[column], ScanColumn::Virtual(_))
            }
            Operator::Project(exprs) => exprs[column].all_columns(|column| flags[node.inputs[0].0][column]),
            _ => node.inputs.iter().enumerate().any(|(side, input)| {
                passes_predicates(node, side)
                    && source_column(job, node, side, column).is_some_and(|column| flags[input.0][column])
            }),
        };
        flags.push((0..node.columns.len()).map(flag).collect());
    }
    flags
}

/// What a condition on a node's result implies of one input's per-file columns.
fn restate(job: &Job, node: &Node, side: usize, demand: &Expr, per_file: &[bool]) -> Option<Expr> {
    if !passes_predicates(node, side) {
        return None;
    }
    weaken(demand, &|column, reference| {
        let source = match &node.operator {
            Operator::Project(exprs) => exprs[column].clone(),
            _ => Expr::column(source_column(job, node, side, column)?, reference.ty.clone(), reference.span),
        };
        (source.all_columns(|column| per_file[column]) && !source.is_volatile() && source.size() < 64).then_some(source)
    })
}

/// A condition that holds wherever this one does, and uses only the columns that have a replacement.
fn weaken(condition: &Expr, replacement: &impl Fn(usize, &Expr) -> Option<Expr>) -> Option<Expr> {
    let operands = condition.args.iter().map(|operand| weaken(operand, replacement));
    match condition.op {
        Op::And => Expr::junction(Op::And, operands.flatten().collect()),
        Op::Or => Expr::junction(Op::Or, operands.collect::<Option<_>>()?),
        _ if condition.is_volatile() => None,
        _ => substitute(condition, replacement),
    }
}
