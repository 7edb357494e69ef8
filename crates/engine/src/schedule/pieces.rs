//! Plans one stage: divides its source into pieces that suit the cache and the memory, and the pieces among tasks.

use std::sync::Arc;

use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::limit::GlobalLimitExec;
use towada_ir::{Column, NodeId, Operator};

use super::Scheduler;
use crate::aggregate::AggregatePlan;
use crate::batch::schema;
use crate::failure::Result;
use crate::output::Outputs;
use crate::pipeline::{PipelineExec, PipelinePlan, StepPlan, Target};
use crate::sort::{Order, choose_splitters};
use crate::source::{Reading, Source};
use crate::spool::{Layout, Slice, Spool, bucket_ranges};
use crate::window::WindowPlan;

type FieldsQuery = Box<dyn Fn() -> Vec<Arc<str>>>;

pub(super) struct Stage {
    pub plan: Arc<dyn ExecutionPlan>,
    /// The stage only prepares an ordered output's spool, and the output is still to be written.
    pub divides_into_ranges: bool,
    /// For a scan, gives the fields that none of its files had, once it has run.
    pub never_found: Option<FieldsQuery>,
}

/// A piece of this many rows has its hash table or sort index in the cache.
const PIECE_ROWS: usize = 1 << 16;
/// Fewer rows than this are not worth another thread.
const LEAST_TASK_ROWS: usize = 1 << 13;

/// How large a stage's tasks should be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Grain {
    /// Small, because each task's output waits in memory to be appended to a file in order.
    Fine,
    /// The same, but a step also gains from seeing many rows.
    Medium,
    /// The same, and a task's rows make one group of a columnar file.
    Group,
    Coarse,
}

impl Grain {
    fn of(pipeline: &PipelinePlan) -> Self {
        let has = |test: fn(&StepPlan) -> bool| pipeline.steps.iter().any(|step| test(&step.0));
        if !has(|step| matches!(step, StepPlan::Write(sink) if sink.key_columns().is_empty())) {
            Grain::Coarse
        } else if has(|step| matches!(step, StepPlan::Write(sink) if sink.is_columnar())) {
            Grain::Group
        } else if has(|step| matches!(step, StepPlan::Spool(..))) {
            Grain::Medium
        } else {
            Grain::Fine
        }
    }

    /// A task's share of files. Those that cannot be split need more tasks than threads to even out.
    fn task_bytes(self, total: u64, all_split: bool, threads: usize) -> u64 {
        let tasks = threads as u64 * if all_split { 1 } else { 8 };
        let most = match self {
            Grain::Fine => 1 << 20,
            Grain::Medium => 6 << 20,
            Grain::Group => 16 << 20,
            Grain::Coarse => 512 << 20,
        };
        total.div_ceil(total.div_ceil(most).next_multiple_of(tasks).max(1)).max(256 << 10)
    }

    /// The number of pieces in each task, from the pieces' rows.
    fn counts(self, rows: &[usize], threads: usize) -> Vec<usize> {
        let task_rows = match self {
            Grain::Coarse => rows.iter().sum::<usize>().div_ceil(threads).max(LEAST_TASK_ROWS),
            Grain::Group => rows.iter().sum::<usize>().div_ceil(threads).clamp(LEAST_TASK_ROWS, 2 * PIECE_ROWS),
            Grain::Fine | Grain::Medium => LEAST_TASK_ROWS,
        };
        let mut before = 0;
        let task = |&rows: &usize| {
            before += rows;
            (before - rows.div_ceil(2)) / task_rows
        };
        rows.iter().map(task).collect::<Vec<_>>().chunk_by(|a, b| a == b).map(<[_]>::len).collect()
    }
}

impl Scheduler<'_> {
    pub(super) fn stage(&mut self, node: usize, outputs: &mut Outputs<'_>) -> Result<Stage> {
        let Some(operator) = self.operator(node) else { return Ok(self.ordered_output(node, outputs)) };
        let sinks = &outputs.plans;
        let (columns, spool) = (&self.job.nodes[node].columns, self.spool(Target { node, side: 0 }));
        let source = match operator {
            Operator::Scan(scan) => {
                let pipeline = self.flow(node, StepPlan::Pass, sinks);
                let task_bytes =
                    |total, all_split| Grain::of(&pipeline).task_bytes(total, all_split, self.runtime.threads);
                let files = self.files.remove(&node).expect("a scan is listed first, and runs once");
                let split = !self.unsplit.contains(&NodeId(node));
                let (ranges, counts) = files.divide(NodeId(node), scan, split, task_bytes, &self.runtime.settings)?;
                let never_found = Box::new(ranges.never_found());
                let rows = Source::Scan(Box::new(ranges)).into_plan(&counts, schema(columns), &self.runtime);
                return Ok(Stage { never_found: Some(never_found), ..self.over(rows, pipeline) });
            }
            Operator::Values(rows) => {
                let values = |(index, column): (usize, &Column)| {
                    (column.ty.clone(), rows.iter().map(|row| row[index].clone()).collect())
                };
                Source::Values(columns.iter().enumerate().map(values).collect(), rows.len())
            }
            Operator::Aggregate { keys, calls } => Source::Spooled(
                Reading::Merge(AggregatePlan::new(keys, calls, self.input(node, 0))),
                self.slices(spool),
            ),
            Operator::Window(window) => {
                Source::Spooled(Reading::Window(WindowPlan::new(window, self.input(node, 0))), self.slices(spool))
            }
            Operator::Limit(limit) => {
                let reading = if limit.order.is_empty() {
                    Reading::Plain
                } else {
                    Reading::Sort(Order::new(&limit.order, columns))
                };
                let rows =
                    Source::Spooled(reading, vec![spool.whole()]).into_plan(&[1], schema(columns), &self.runtime);
                let within = |rows: u64| rows.min(spool.rows as u64) as usize;
                let limited = GlobalLimitExec::new(rows, within(limit.offset), limit.fetch.map(within));
                return Ok(self.over(Arc::new(limited), self.flow(node, StepPlan::Pass, sinks)));
            }
            Operator::Join(join) => {
                if let Some((build, _)) = self.broadcasts.get(&node) {
                    let probe = Source::Spooled(Reading::Plain, self.spool(Target { node, side: 1 - build }).by_part());
                    let pipeline = self.flow(node, self.streaming_step(node, 1), sinks);
                    return Ok(self.divided(probe, self.input(node, 1 - build), pipeline));
                }
                let sides = [spool, self.spool(Target { node, side: 1 })];
                let slices = self.ranges(&sides).into_iter().map(|range| sides.map(|side| side.slice(range.clone())));
                Source::Join(self.join_plan(node, join, vec![true; columns.len()]), slices.collect())
            }
            _ => unreachable!("the other operators are never sources"),
        };
        Ok(self.divided(source, columns, self.flow(node, StepPlan::Pass, sinks)))
    }

    /// A large ordered output takes two stages: one divides its rows into ranges, and one sorts and writes each range.
    fn ordered_output(&self, node: usize, outputs: &mut Outputs<'_>) -> Stage {
        let (target, sink) = (Target { node, side: 0 }, outputs.plans[node - self.job.nodes.len()].clone());
        let (spool, order) = (self.spool(target), Order::new(&sink.output.order, &sink.input));
        // A table that is not distributed by hash has its files cut from the order.
        let files = sink
            .distribution()
            .filter(|_| sink.buckets.is_none())
            .and_then(|by| by.count)
            .map_or(1, |count| count as usize);
        let file_rows = spool.rows.div_ceil(files);
        let is_large = spool.rows > PIECE_ROWS / 2 || spool.bytes > self.piece_bytes() || files > 1;
        let alone = |step| PipelinePlan { steps: vec![(step, Vec::new())] };
        if is_large && !self.ranged.contains(&node) {
            let step = StepPlan::Spool(target, Layout::Ranged(order, choose_splitters(spool.samples.clone())));
            let stage = self.divided(Source::Spooled(Reading::Plain, spool.by_part()), &sink.input, alone(step));
            return Stage { divides_into_ranges: true, ..stage };
        }
        // Each piece is a task, and a file can end only where a task does.
        let (most_rows, most_bytes) = if sink.is_columnar() {
            (2 * PIECE_ROWS, 2 * self.piece_bytes())
        } else {
            (PIECE_ROWS, self.piece_bytes())
        };
        let pieces_in_file = file_rows.div_ceil(most_rows).max(if files == 1 { self.runtime.threads } else { 1 });
        let ranges = bucket_ranges(&[spool], file_rows.div_ceil(pieces_in_file), most_bytes);
        if files > 1 {
            outputs.end_files_after(sink.index, file_rows as u64);
        }
        let (counts, slices) = (vec![1; ranges.len()], ranges.into_iter().map(|range| spool.slice(range)).collect());
        let rows = Source::Spooled(Reading::Sort(order), slices).into_plan(&counts, schema(&sink.input), &self.runtime);
        self.over(rows, alone(StepPlan::Write(Box::new(sink))))
    }

    fn piece_bytes(&self) -> usize {
        (self.runtime.task_memory / 6).min(8 << 20)
    }

    fn ranges(&self, spools: &[&Spool]) -> Vec<std::ops::Range<usize>> {
        let rows: usize = spools.iter().map(|spool| spool.rows).sum();
        let most_rows = (rows / (4 * self.runtime.threads)).clamp(LEAST_TASK_ROWS, PIECE_ROWS);
        bucket_ranges(spools, most_rows, self.piece_bytes())
    }

    fn slices(&self, spool: &Spool) -> Vec<Slice> {
        self.ranges(&[spool]).into_iter().map(|range| spool.slice(range)).collect()
    }

    fn divided(&self, source: Source, columns: &[Column], pipeline: PipelinePlan) -> Stage {
        let counts = Grain::of(&pipeline).counts(&source.piece_rows(), self.runtime.threads);
        self.over(source.into_plan(&counts, schema(columns), &self.runtime), pipeline)
    }

    fn over(&self, input: Arc<dyn ExecutionPlan>, pipeline: PipelinePlan) -> Stage {
        let plan = Arc::new(PipelineExec::new(input, Arc::new(pipeline), self.runtime.clone()));
        Stage { plan, divides_into_ranges: false, never_found: None }
    }
}
