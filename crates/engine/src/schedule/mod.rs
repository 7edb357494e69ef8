//! Cuts a job into stages and runs them, planning each only when its input exists and its size is known.
//!
//! A *source* is a node whose rows can be produced without streaming from another: a scan, constants, or an operator
//! whose input is wholly spooled. A stage starts at one source and takes in every node that its rows can stream to. So
//! a node below a union may be part of several stages, and a node is *finished* when all its inputs are.

mod flow;
mod pieces;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use datafusion_execution::TaskContext;
use datafusion_execution::config::SessionConfig;
use towada_ir::{Diagnostic, Job, NodeId, Operator, Span};

use crate::batch::BATCH_ROWS;
use crate::failure::Result;
use crate::join::{JoinTable, can_broadcast};
use crate::output::Outputs;
use crate::pipeline::{Receipt, Target, receipt_of};
use crate::runtime::Runtime;
use crate::source::ScanFiles;
use crate::spool::Spool;
use crate::workers::run_tasks;

pub(crate) struct Scheduler<'a> {
    job: &'a Job,
    runtime: Arc<Runtime>,
    /// The scans whose files must not be split.
    unsplit: &'a HashSet<NodeId>,
    files: HashMap<usize, ScanFiles>,
    /// What reads each node.
    readers: Vec<Vec<Target>>,
    /// For each node and output, how many inputs are not finished.
    unfinished: Vec<usize>,
    /// The sources yet to run, each with a join that it would have to wait for, if one is known.
    ready: BTreeMap<usize, Option<Target>>,
    spools: HashMap<Target, Spool>,
    finished_sides: HashSet<Target>,
    /// The build side of each broadcast join, and the memory set aside for its table.
    broadcasts: HashMap<usize, (usize, usize)>,
    broadcast_bytes: usize,
    /// The ordered outputs whose spools have been divided into ranges.
    ranged: HashSet<usize>,
}

impl<'a> Scheduler<'a> {
    pub(crate) fn new(
        job: &'a Job,
        files: HashMap<usize, ScanFiles>,
        unsplit: &'a HashSet<NodeId>,
        runtime: Arc<Runtime>,
    ) -> Self {
        let nodes = job.nodes.iter().map(|node| node.inputs.as_slice());
        let inputs: Vec<&[NodeId]> =
            nodes.chain(job.outputs.iter().map(|output| std::slice::from_ref(&output.input))).collect();
        let mut readers = vec![Vec::new(); inputs.len()];
        for (node, inputs) in inputs.iter().enumerate() {
            inputs.iter().enumerate().for_each(|(side, input)| readers[input.0].push(Target { node, side }));
        }
        Self {
            job,
            runtime,
            unsplit,
            files,
            readers,
            unfinished: inputs.iter().map(|inputs| inputs.len()).collect(),
            ready: (0..inputs.len()).filter(|&node| inputs[node].is_empty()).map(|node| (node, None)).collect(),
            spools: HashMap::new(),
            finished_sides: HashSet::new(),
            broadcasts: HashMap::new(),
            broadcast_bytes: 0,
            ranged: HashSet::new(),
        }
    }

    /// Gives the warnings.
    pub(crate) fn run(mut self, outputs: &mut Outputs<'_>) -> Result<Vec<Diagnostic>> {
        let mut warnings = Vec::new();
        let context =
            Arc::new(TaskContext::default().with_session_config(SessionConfig::new().with_batch_size(BATCH_ROWS)));
        while !self.ready.is_empty() {
            let wave = self.next_wave();
            let stages =
                wave.iter().map(|&source| self.stage(source, outputs).map_err(|failure| failure.at(self.span(source))));
            let stages = stages.collect::<Result<Vec<_>>>()?;
            let plans: Vec<_> =
                stages.iter().zip(&wave).map(|(stage, &source)| (stage.plan.clone(), self.span(source))).collect();

            // A stage that divides a spool into ranges writes the spool that replaces it.
            let consumed: Vec<Spool> = wave
                .iter()
                .filter(|&&source| source >= self.job.nodes.len())
                .filter_map(|&node| self.spools.remove(&Target { node, side: 0 }))
                .collect();
            run_tasks(&plans, &context, &self.runtime, &mut |receipts| {
                (0..receipts.num_rows()).try_for_each(|row| match receipt_of(&receipts, row) {
                    (Receipt::Written(written), tail) => outputs.accept(written, tail),
                    (Receipt::Spooled(target, part), _) => {
                        self.spools.entry(target).or_default().add(part);
                        Ok(())
                    }
                })
            })?;
            consumed.iter().for_each(|spool| self.runtime.store.remove(spool.parts()));

            for (source, stage) in wave.into_iter().zip(stages) {
                for field in stage.never_found.iter().flat_map(|fields| fields()) {
                    let warning = Diagnostic::warning(format!(
                        "no file that was read has a column `{field}`, so it is null in every row"
                    ));
                    warnings.push(warning.at(self.span(source)).help("`towada preview FILE` lists a file's columns"));
                }
                if stage.divides_into_ranges {
                    self.ranged.insert(source);
                } else {
                    self.ready.remove(&source);
                    self.finish(source);
                }
            }
        }
        Ok(warnings)
    }

    /// The sources to run side by side: all that need not spool for a join whose other side is still to come. When
    /// there are none, the smallest goes first, which is what makes the small side of a join its build side.
    fn next_wave(&mut self) -> Vec<usize> {
        const MOST_STAGES: usize = 256;
        let mut ready = std::mem::take(&mut self.ready);
        let mut wave = Vec::new();
        for (&source, obstacle) in &mut ready {
            if !obstacle.is_some_and(|join| self.must_wait(join)) {
                *obstacle = self.obstacle(source);
                wave.extend(obstacle.is_none().then_some(source));
            }
            if wave.len() == MOST_STAGES {
                break;
            }
        }
        if wave.is_empty() {
            wave.extend(ready.keys().min_by_key(|&&source| (self.source_bytes(source), std::cmp::Reverse(source))));
        }
        self.ready = ready;
        wave
    }

    /// Whether rows that reach this side of a join would be spooled only because the other side is not there yet.
    fn must_wait(&self, join: Target) -> bool {
        !self.finished_sides.contains(&Target { side: 1 - join.side, ..join })
    }

    fn source_bytes(&self, node: usize) -> u64 {
        let spooled = (0..2).map(|side| self.spool(Target { node, side }).bytes as u64);
        spooled.chain(self.files.get(&node).map(|files| files.bytes)).sum()
    }

    fn spool(&self, target: Target) -> &Spool {
        static EMPTY: std::sync::LazyLock<Spool> = std::sync::LazyLock::new(Spool::default);
        self.spools.get(&target).unwrap_or(&EMPTY)
    }

    /// An output has none.
    fn operator(&self, node: usize) -> Option<&'a Operator> {
        self.job.nodes.get(node).map(|node| &node.operator)
    }

    fn span(&self, node: usize) -> Span {
        self.job.nodes.get(node).map_or_else(|| self.job.outputs[node - self.job.nodes.len()].span, |node| node.span)
    }

    fn finish(&mut self, node: usize) {
        let mut finished = vec![node];
        while let Some(node) = finished.pop() {
            self.release(node);
            for reader in self.readers[node].clone() {
                self.unfinished[reader.node] -= 1;
                if matches!(self.operator(reader.node), Some(Operator::Join(_))) {
                    self.finish_side(reader);
                }
                if self.unfinished[reader.node] > 0 {
                    continue;
                }
                if self.has_work_left(reader.node) {
                    self.ready.insert(reader.node, None);
                } else {
                    finished.push(reader.node);
                }
            }
        }
    }

    /// Whether a node whose inputs are finished has yet to produce rows.
    fn has_work_left(&self, node: usize) -> bool {
        let has_rows = |side: usize| self.spool(Target { node, side }).rows > 0;
        match (self.operator(node), self.broadcasts.get(&node)) {
            (Some(Operator::Aggregate { keys, .. }), _) if keys.is_empty() => true,
            (_, Some((build, _))) => has_rows(1 - build),
            _ => has_rows(0) || has_rows(1),
        }
    }

    fn finish_side(&mut self, side: Target) {
        /// One thread builds the table, and past this it is quicker for all to build a part each.
        const MOST_ROWS: usize = 1 << 21;
        self.finished_sides.insert(side);
        let Some(Operator::Join(join)) = self.operator(side.node) else { return };
        let spool = self.spool(side);
        let bytes = JoinTable::estimated_size(spool.rows, spool.bytes);
        let fits = spool.rows <= MOST_ROWS && self.broadcast_bytes + bytes <= self.runtime.broadcast_memory;
        // Once both sides are in buckets there is nothing to save, unless there are too few keys to spread the work.
        let pays = self.must_wait(side) || join.keys.is_empty() || spool.rows <= BATCH_ROWS;
        if fits && pays && can_broadcast(join.kind, side.side) && !self.broadcasts.contains_key(&side.node) {
            self.broadcasts.insert(side.node, (side.side, bytes));
            self.broadcast_bytes += bytes;
        }
    }

    fn release(&mut self, node: usize) {
        for spool in (0..2).filter_map(|side| self.spools.remove(&Target { node, side })) {
            self.runtime.store.remove(spool.parts());
        }
        if let Some((_, bytes)) = self.broadcasts.remove(&node) {
            self.broadcast_bytes -= bytes;
            self.runtime.drop_join_table(NodeId(node));
        }
    }
}
