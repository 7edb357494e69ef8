//! The streaming part of a stage: a DAG of steps that each batch is pushed through while it is still in the cache.
//!
//! A step may feed several others, which is how one pass over an input serves several outputs. Every path ends in a
//! spool or a file, and what comes out of the pipeline is receipts for those.

mod exec;
mod steps;

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use towada_ir::Expr;

pub(crate) use exec::{PipelineExec, receipt_of};

use crate::aggregate::{AggregatePlan, Partial};
use crate::batch::Batch;
use crate::failure::Result;
use crate::join::{Probe, ProbePlan};
use crate::keys::Keys;
use crate::output::{FileKey, FileSink, SinkPlan};
use crate::runtime::Runtime;
use crate::sort::{TopRows, TopRowsPlan};
use crate::spool::{Layout, PartSummary, SpoolWriter};

pub(crate) type Emit<'a> = dyn FnMut(Batch) -> Result<()> + 'a;

pub(crate) trait Step: Send {
    /// The batch is not empty.
    fn push(&mut self, batch: Batch, emit: &mut Emit<'_>) -> Result<()>;

    /// Ends a task, and leaves the step ready for another.
    fn finish(&mut self, _emit: &mut Emit<'_>) -> Result<Vec<Receipt>> {
        Ok(Vec::new())
    }

    /// Whether more rows would change nothing.
    fn has_enough(&self) -> bool {
        false
    }
}

/// One input of a node. Outputs are numbered after the nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Target {
    pub node: usize,
    pub side: usize,
}

/// Something that a task wrote, under a name of its own. It counts only once the driver accepts it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Receipt {
    Spooled(Target, PartSummary),
    Written(Written),
}

/// Some rows of one output file: those in `file`, which begins with the header, then those in `tail`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Written {
    pub output: usize,
    pub key: FileKey,
    pub rows: u64,
    pub file: Option<PathBuf>,
    /// The notes for the footer, which follow the rows in `tail`.
    pub note_lengths: Vec<usize>,
    /// Travels in a column of its own.
    #[serde(skip)]
    pub tail: bytes::Bytes,
}

/// The first step takes the input, and a step comes before those that it feeds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PipelinePlan {
    pub steps: Vec<(StepPlan, Vec<usize>)>,
}

/// Where a step has `live`, it marks the columns of its result that something reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum StepPlan {
    Pass,
    Project(Vec<Expr>),
    Filter {
        predicate: Expr,
        live: Vec<bool>,
    },
    Explode {
        explode: towada_ir::Explode,
        live: Vec<bool>,
    },
    /// Joins small batches, where several steps feed one.
    Coalesce,
    /// Copies out the lists that rows share: all, or with `keep` those that the evaluator cannot read.
    Unshare {
        keep: bool,
    },
    /// Passes this many rows of a task.
    Head(u64),
    /// Adds a column: the remainder of the keys' hash.
    Bucket(Keys, u32),
    TopRows(TopRowsPlan),
    Probe(Box<ProbePlan>),
    Partial(AggregatePlan),
    Spool(Target, Layout),
    Write(Box<SinkPlan>),
}

impl StepPlan {
    fn holds_rows(&self) -> bool {
        matches!(self, Self::TopRows(_) | Self::Partial(_) | Self::Spool(..) | Self::Write(_))
    }

    fn build(&self, memory: usize, runtime: &Arc<Runtime>) -> Result<Box<dyn Step>> {
        Ok(match self {
            Self::Pass => Box::new(steps::Head::new(u64::MAX)),
            Self::Project(exprs) => Box::new(steps::Project::new(exprs, &runtime.settings)?),
            Self::Filter { predicate, live } => Box::new(steps::Filter::new(predicate, live, &runtime.settings)?),
            Self::Explode { explode, live } => Box::new(steps::Explode { explode: *explode, live: live.clone() }),
            Self::Coalesce => Box::new(steps::Coalesce::default()),
            Self::Unshare { keep } => Box::new(steps::Unshare { keep: *keep }),
            Self::Head(rows) => Box::new(steps::Head::new(*rows)),
            Self::Bucket(keys, count) => Box::new(steps::Bucket { keys: keys.clone(), count: *count }),
            Self::TopRows(plan) => Box::new(TopRows::new(plan, memory)),
            Self::Probe(plan) => Box::new(Probe::new(plan, runtime)?),
            Self::Partial(plan) => Box::new(Partial::new(plan, memory)),
            Self::Spool(target, layout) => Box::new(SpoolWriter::new(*target, layout, memory, runtime)?),
            Self::Write(plan) => Box::new(FileSink::new(plan, memory, runtime)?),
        })
    }
}

struct Pipeline {
    /// Each step, and how many places after it stand those that it feeds.
    steps: Vec<(Box<dyn Step>, Vec<usize>)>,
    runtime: Arc<Runtime>,
    can_end_early: bool,
}

impl Pipeline {
    fn new(plan: &PipelinePlan, runtime: &Arc<Runtime>) -> Result<Self> {
        // The source has the other half.
        let memory = runtime.task_memory / plan.steps.iter().filter(|step| step.0.holds_rows()).count().max(2);
        let step = |(index, (step, fed)): (usize, &(StepPlan, Vec<usize>))| {
            Ok((step.build(memory, runtime)?, fed.iter().map(|fed| fed - index - 1).collect()))
        };
        Ok(Self {
            steps: plan.steps.iter().enumerate().map(step).collect::<Result<_>>()?,
            runtime: runtime.clone(),
            can_end_early: plan.steps.iter().any(|step| matches!(step.0, StepPlan::Head(_))),
        })
    }

    fn push(&mut self, batch: Batch) -> Result<()> {
        feed(&mut self.steps, &[0], batch, &self.runtime)
    }

    fn has_enough(&self) -> bool {
        if !self.can_end_early {
            return false;
        }
        let mut enough = vec![false; self.steps.len()];
        for (index, (step, fed)) in self.steps.iter().enumerate().rev() {
            enough[index] = step.has_enough() || (!fed.is_empty() && fed.iter().all(|fed| enough[index + 1 + fed]));
        }
        enough[0]
    }

    fn finish(&mut self) -> Result<Vec<Receipt>> {
        let (mut receipts, mut steps) = (Vec::new(), self.steps.as_mut_slice());
        while let Some(((step, fed), later)) = steps.split_first_mut() {
            receipts.extend(step.finish(&mut |batch| feed(later, fed, batch, &self.runtime))?);
            steps = later;
        }
        Ok(receipts)
    }
}

fn feed(steps: &mut [(Box<dyn Step>, Vec<usize>)], targets: &[usize], batch: Batch, runtime: &Runtime) -> Result<()> {
    runtime.check_running()?;
    if batch.rows == 0 {
        return Ok(());
    }
    // The last target gets the batch itself, so that a long chain holds one batch and not one for each step.
    for (&target, batch) in targets.iter().zip(std::iter::repeat_n(batch, targets.len())) {
        let ((step, fed), later) = steps[target..].split_first_mut().expect("a step feeds only later steps");
        step.push(batch, &mut |batch| feed(later, fed, batch, runtime))?;
    }
    Ok(())
}
