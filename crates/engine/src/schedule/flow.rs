//! The pipeline of a stage: everything that a source's rows can stream through, down to spools and files.

use std::collections::{BTreeMap, BTreeSet};

use towada_ir::{Column, Join, NodeId, Operator, SortKey};

use super::Scheduler;
use crate::aggregate::AggregatePlan;
use crate::join::{JoinPlan, ProbePlan};
use crate::keys::Keys;
use crate::output::SinkPlan;
use crate::pipeline::{PipelinePlan, StepPlan, Target};
use crate::sort::{Order, TopRowsPlan};
use crate::spool::Layout;

impl<'a> Scheduler<'a> {
    fn streams(&self, target: Target) -> bool {
        match self.operator(target.node) {
            Some(Operator::Project(_) | Operator::Filter(_) | Operator::Explode(_) | Operator::Union) => true,
            Some(Operator::Join(_)) => self.broadcasts.contains_key(&target.node),
            _ => false,
        }
    }

    /// The source and the nodes that its rows stream through, each with the number of ways that they reach it.
    fn reach(&self, source: usize) -> BTreeMap<usize, usize> {
        let (mut reached, mut pending) = (BTreeMap::from([(source, 1)]), BTreeSet::from([source]));
        while let Some(node) = pending.pop_first() {
            for reader in self.readers[node].iter().filter(|&&reader| self.streams(reader)) {
                *reached.entry(reader.node).or_default() += 1;
                pending.insert(reader.node);
            }
        }
        reached
    }

    /// A side of a join at which the source's rows would have to wait.
    pub(super) fn obstacle(&self, source: usize) -> Option<Target> {
        let mut readers = self.reach(source).into_keys().flat_map(|node| self.readers[node].iter().copied());
        readers.find(|&reader| matches!(self.operator(reader.node), Some(Operator::Join(_))) && self.must_wait(reader))
    }

    /// The pipeline whose first step, `first`, gives the source's rows.
    pub(super) fn flow(&self, source: usize, first: StepPlan, sinks: &[SinkPlan]) -> PipelinePlan {
        let reached = self.reach(source);
        let streaming = reached.iter().skip(1).map(|(&node, &ways)| self.streaming_step(node, ways));
        // Each node's first step, which takes its input, and its last.
        let (mut steps, mut positions) = (Vec::new(), BTreeMap::new());
        for (&node, step) in reached.keys().zip(std::iter::once(first).chain(streaming)) {
            let start = steps.len();
            let gathers = matches!(step, StepPlan::Filter { .. } | StepPlan::Explode { .. } | StepPlan::Probe(_));
            steps.push((step, Vec::new()));
            if gathers && self.job.nodes[node].columns.iter().any(|column| column.ty.element().is_some()) {
                steps[start].1.push(start + 1);
                let evaluates = |reader: &Target| {
                    matches!(self.operator(reader.node), Some(Operator::Project(_) | Operator::Filter(_)))
                };
                steps.push((StepPlan::Unshare { keep: self.readers[node].iter().all(evaluates) }, Vec::new()));
            }
            positions.insert(node, (start, steps.len() - 1));
        }
        for (&node, &(_, position)) in &positions {
            for &reader in &self.readers[node] {
                if self.streams(reader) {
                    steps[position].1.push(positions[&reader.node].0);
                    continue;
                }
                let mut previous = position;
                for step in self.ending_steps(reader, sinks) {
                    let next = steps.len();
                    steps[std::mem::replace(&mut previous, next)].1.push(next);
                    steps.push((step, Vec::new()));
                }
            }
        }
        PipelinePlan { steps }
    }

    pub(super) fn streaming_step(&self, node: usize, ways: usize) -> StepPlan {
        match &self.job.nodes[node].operator {
            Operator::Project(exprs) => StepPlan::Project(exprs.clone()),
            Operator::Filter(predicate) => StepPlan::Filter { predicate: predicate.clone(), live: self.live(node) },
            Operator::Explode(explode) => StepPlan::Explode { explode: *explode, live: self.live(node) },
            Operator::Join(join) => {
                let build_side = self.broadcasts[&node].0;
                let build = self.spool(Target { node, side: build_side }).whole();
                StepPlan::Probe(Box::new(ProbePlan {
                    node: NodeId(node),
                    join: self.join_plan(node, join, self.live(node)),
                    build_side,
                    build,
                }))
            }
            _ if ways > 1 => StepPlan::Coalesce,
            _ => StepPlan::Pass,
        }
    }

    /// The steps that take rows into a node, or an output, that they cannot stream through.
    fn ending_steps(&self, target: Target, sinks: &[SinkPlan]) -> Vec<StepPlan> {
        let spool = |layout| StepPlan::Spool(target, layout);
        let Some(operator) = self.operator(target.node) else {
            let sink = &sinks[target.node - self.job.nodes.len()];
            let order = Order::new(&sink.output.order, &sink.input);
            let bucket = sink.buckets.clone().map(|(keys, count)| StepPlan::Bucket(keys, count));
            let last =
                if order.is_empty() { StepPlan::Write(Box::new(sink.clone())) } else { spool(Layout::Sampled(order)) };
            return bucket.into_iter().chain([last]).collect();
        };
        let input = self.input(target.node, target.side);
        let top = |partition: &[usize], order: &[SortKey], count: Option<u64>| {
            let count = usize::try_from(count.filter(|_| !order.is_empty())?).ok()?;
            let partition = Keys::new(partition.iter().copied(), input);
            Some(StepPlan::TopRows(TopRowsPlan { partition, order: Order::new(order, input), count }))
        };
        let (first, layout) = match operator {
            Operator::Aggregate { keys, calls } => {
                let plan = AggregatePlan::new(keys, calls, input);
                let layout = Layout::by(plan.state_keys());
                (Some(StepPlan::Partial(plan)), layout)
            }
            Operator::Window(window) => {
                let layout = Layout::by(Keys::new(window.partition.iter().copied(), input));
                (top(&window.partition, &window.order, window.max_rank), layout)
            }
            Operator::Limit(limit) => {
                let count = limit.fetch.map(|fetch| fetch.saturating_add(limit.offset));
                (
                    top(&[], &limit.order, count).or(count.filter(|_| limit.order.is_empty()).map(StepPlan::Head)),
                    Layout::Plain,
                )
            }
            Operator::Join(join) => {
                (None, Layout::by(self.join_plan(target.node, join, Vec::new()).keys[target.side].clone()))
            }
            _ => unreachable!("rows stream through the other operators"),
        };
        first.into_iter().chain([spool(layout)]).collect()
    }

    pub(super) fn input(&self, node: usize, side: usize) -> &'a [Column] {
        &self.job[self.job.nodes[node].inputs[side]].columns
    }

    pub(super) fn join_plan(&self, node: usize, join: &Join, live: Vec<bool>) -> JoinPlan {
        JoinPlan::new(join, [self.input(node, 0), self.input(node, 1)], live)
    }

    /// The columns of a node that its readers use.
    fn live(&self, node: usize) -> Vec<bool> {
        let mut live = vec![false; self.job.nodes[node].columns.len()];
        for reader in &self.readers[node] {
            match self.operator(reader.node) {
                Some(Operator::Project(exprs)) => {
                    exprs.iter().for_each(|expr| expr.for_each_column(&mut |column| live[column] = true))
                }
                Some(Operator::Aggregate { keys, calls }) => {
                    let args = calls.iter().flat_map(|call| call.args.iter().chain(&call.filter));
                    keys.iter().chain(args).for_each(|&column| live[column] = true);
                }
                _ => live.fill(true),
            }
        }
        live
    }
}
