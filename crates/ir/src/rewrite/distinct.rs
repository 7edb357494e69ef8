//! Turns `DISTINCT` aggregates into plain ones, which run in parallel and spill.
//!
//! ```text
//! Aggregate by k: Count(distinct x), Sum(y)      Join on k
//!   input                                          Aggregate by k: Sum(y)
//!                                                    input
//!                                        =>        Aggregate by k: Count(x)
//!                                                    Aggregate by k, x
//!                                                      input (shared, and read once)
//! ```

use std::collections::BTreeMap;

use super::rebuild;
use crate::{AggregateCall, AggregateFunction, Job, Join, JoinKind, Node, NodeId, Operator};

pub(super) fn split_distinct(job: Job) -> Job {
    rebuild(job, |job, _, node| match &node.operator {
        Operator::Aggregate { keys, calls } if calls.iter().any(|call| call.distinct) => split(job, &node, keys, calls),
        _ => job.push(node),
    })
}

fn split(job: &mut Job, node: &Node, keys: &[usize], calls: &[AggregateCall]) -> NodeId {
    // Calls that remove the same duplicates share one branch; the plain calls are the branch with no columns.
    let mut branches: BTreeMap<Vec<usize>, Vec<(usize, AggregateCall)>> = BTreeMap::new();
    for (index, call) in calls.iter().enumerate() {
        let mut plain = AggregateCall { distinct: false, ..call.clone() };
        let mut columns = Vec::new();
        if call.distinct && !matches!(call.function, AggregateFunction::Min | AggregateFunction::Max) {
            for column in plain.columns_mut() {
                columns.push(std::mem::replace(column, keys.len() + columns.len()));
            }
        }
        branches.entry(columns).or_default().push((index, plain));
    }

    let own_keys: Vec<usize> = (0..keys.len()).collect();
    let mut positions = vec![0; calls.len()];
    let mut joined: Option<NodeId> = None;
    for (columns, calls) in branches {
        let start = joined.map_or(0, |joined| job[joined].columns.len()) + keys.len();
        calls.iter().zip(start..).for_each(|((index, _), position)| positions[*index] = position);
        let calls = calls.into_iter().map(|(_, call)| call).collect();
        let branch = if columns.is_empty() {
            job.aggregate(node.inputs[0], keys.to_vec(), calls, node.span)
        } else {
            let unique = job.aggregate(node.inputs[0], [keys, &columns].concat(), Vec::new(), node.span);
            job.aggregate(unique, own_keys.clone(), calls, node.span)
        };
        let keys = own_keys.iter().map(|&key| (key, key)).collect();
        let join = Join { kind: JoinKind::Inner, keys, nulls_match: true };
        joined = Some(joined.map_or(branch, |left| job.join(left, branch, join, node.span)));
    }
    job.select(joined.expect("there is a call"), own_keys.into_iter().chain(positions), node.span)
}
