//! Moves predicates towards the scans, makes join keys of equalities, and tells a window which ranks are wanted.
//!
//! ```text
//! Filter a.x > 1 && a.k == b.k && f(a.y)         Filter f(a.y)          (f can throw, so it stays)
//!   Join with no keys                      =>      Join on a.k == b.k
//!     a                                              Filter x > 1
//!     b                                                a
//!                                                    b
//! ```

use super::{passes_predicates, rebuild, source_column, substitute};
use crate::{Comparison, Expr, Job, Join, JoinKind, Node, Op, Operator, Window, WindowFunction};

/// More predicates than this stay where they are, so that a long chain of filters costs linear time.
const MOST_IN_FLIGHT: usize = 32;

pub(super) fn push_filters(mut job: Job) -> Job {
    let readers = job.reader_counts();
    // What must hold of each node's result. It starts as what arrives from the node's one reader.
    let mut above: Vec<Vec<Expr>> = vec![Vec::new(); job.nodes.len()];
    for id in (0..job.nodes.len()).rev().filter(|&id| readers[id] > 0) {
        let mut predicates = std::mem::take(&mut above[id]);
        if let Operator::Filter(own) = &job.nodes[id].operator {
            predicates.splice(0..0, own.clone().conjuncts());
        }
        let mut moved = 0;
        for predicate in predicates {
            let node = &job.nodes[id];
            let movable = moved < MOST_IN_FLIGHT && !predicate.can_throw() && !predicate.is_volatile();
            match movable.then(|| move_below(&job, node, &predicate, &readers)).flatten() {
                Some(copies) => {
                    moved += 1;
                    copies.into_iter().for_each(|(input, copy)| above[input].push(copy));
                }
                None => {
                    let left_width = node.inputs.first().map_or(0, |&input| job[input].columns.len());
                    if !absorb(&mut job.nodes[id].operator, left_width, &predicate) {
                        above[id].push(predicate);
                    }
                }
            }
        }
    }
    rebuild(job, |job, id, node| {
        let span = node.span;
        let result = if matches!(node.operator, Operator::Filter(_)) { node.inputs[0] } else { job.push(node) };
        match Expr::junction(Op::And, std::mem::take(&mut above[id.0])) {
            Some(predicate) => job.filter(result, predicate, span),
            None => result,
        }
    })
}

/// The predicate restated over the inputs that can enforce it in the node's place.
fn move_below(job: &Job, node: &Node, predicate: &Expr, readers: &[usize]) -> Option<Vec<(usize, Expr)>> {
    let below = |side: usize| {
        let input = node.inputs[side].0;
        if readers[input] > 1 || !passes_predicates(node, side) {
            return None;
        }
        let replacement = |column: usize, reference: &Expr| match &node.operator {
            Operator::Project(exprs) if exprs[column].as_literal().is_some() => Some(exprs[column].clone()),
            _ => Some(Expr::column(source_column(job, node, side, column)?, reference.ty.clone(), reference.span)),
        };
        Some((input, substitute(predicate, &replacement)?))
    };
    match node.operator {
        Operator::Union if predicate.size() <= MOST_IN_FLIGHT => (0..node.inputs.len()).map(below).collect(),
        Operator::Union => None,
        _ => (0..node.inputs.len()).find_map(below).map(|copy| vec![copy]),
    }
}

/// Lets an operator make use of a predicate on its result. True if the predicate is then no longer needed.
fn absorb(operator: &mut Operator, left_width: usize, predicate: &Expr) -> bool {
    let Op::Compare(comparison) = predicate.op else { return false };
    let operands = [plain(&predicate.args[0]), plain(&predicate.args[1])];
    match operator {
        Operator::Join(join) => comparison == Comparison::Equal && add_key(join, left_width, operands),
        Operator::Window(window) => {
            bound_rank(window, left_width, comparison, operands);
            false
        }
        _ => false,
    }
}

/// The operand without casts that only allow null.
fn plain(expr: &Expr) -> &Expr {
    match (&expr.op, expr.args.as_slice()) {
        (Op::Cast(_), [operand]) if expr.ty == operand.ty.or_null() => plain(operand),
        _ => expr,
    }
}

fn add_key(join: &mut Join, left_width: usize, [a, b]: [&Expr; 2]) -> bool {
    let (Some(x), Some(y)) = (a.as_column(), b.as_column()) else { return false };
    let (left, right) = (x.min(y), x.max(y));
    // `Compare` matches null with null, as such a join does, but a join would also match NaN with NaN.
    let same_equality = (join.keys.is_empty() || join.nulls_match) && !a.ty.kind.is_real() && !a.ty.kind.is_nested();
    if join.kind != JoinKind::Inner || !same_equality || left >= left_width || right < left_width {
        return false;
    }
    join.keys.push((left, right - left_width));
    join.nulls_match = true;
    true
}

fn bound_rank(window: &mut Window, input_width: usize, comparison: Comparison, [a, b]: [&Expr; 2]) -> Option<()> {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual};
    use WindowFunction::{DenseRank, Rank, RowNumber};
    let (rank, bound) = match (a.as_column(), comparison) {
        (Some(_), Less | LessOrEqual | Equal) => (a, b),
        (None, Greater | GreaterOrEqual | Equal) => (b, a),
        _ => return None,
    };
    let call = window.calls.get(rank.as_column()?.checked_sub(input_width)?)?;
    let only_looks_back = window.calls.iter().all(|call| matches!(call.function, RowNumber | Rank | DenseRank));
    if only_looks_back && matches!(call.function, RowNumber | Rank) {
        let bound = bound.as_literal()?.as_i64()?.max(1).unsigned_abs();
        window.max_rank = Some(window.max_rank.map_or(bound, |earlier| earlier.min(bound)));
    }
    Some(())
}
