//! Runs a job as DataFusion plans with towada's own operators.
//!
//! [`schedule`] cuts the job into stages. Each is one physical plan: a [`source`] under a [`pipeline`], which ends in
//! output files and in [`spool`]s for later stages. The engine knows no front end.

mod aggregate;
mod batch;
mod failure;
mod join;
mod keys;
mod output;
mod pipeline;
mod runtime;
mod schedule;
mod sort;
mod source;
mod spool;
mod window;
mod workers;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use towada_ir::{Diagnostic, Job, NodeId, Operator, Settings};
use towada_lake::{Lake, Outcome};

pub use runtime::Monitor;

use failure::{Failure, Result};
use output::Outputs;
use runtime::{Runtime, lock};
use schedule::Scheduler;
use source::ScanFiles;

/// What a job may use of this machine.
#[derive(Clone, Debug)]
pub struct Resources {
    pub threads: usize,
    /// In bytes. Past it, the job spills.
    pub memory: usize,
    pub temp_dir: PathBuf,
}

/// How a job ended that had no fault.
#[derive(Debug)]
pub struct Ended {
    pub outcome: Outcome,
    pub warnings: Vec<Diagnostic>,
}

/// Runs an [optimised](towada_ir::optimise) job and commits its outputs and changes, all or none.
///
/// The calling thread does its share of the work, and needs a stack of [`towada_ir::limits::STACK_BYTES`].
pub fn run(
    job: &Job,
    lake: &Lake,
    settings: &Settings,
    resources: &Resources,
    monitor: &Arc<Monitor>,
) -> Result<Ended, Diagnostic> {
    let mut unsplit = HashSet::new();
    loop {
        monitor.restart();
        match attempt(job, lake, &unsplit, Arc::new(Runtime::new(settings, resources, monitor.clone()))) {
            Ok(ended) => return Ok(ended),
            Err(Failure::Fault(diagnostic)) => return Err(diagnostic),
            Err(Failure::BadSplit(scan)) if unsplit.insert(scan) => {}
            Err(Failure::BadSplit(scan)) => {
                return Err(Diagnostic::error("an input changed while it was read").at(job[scan].span));
            }
        }
    }
}

fn attempt(job: &Job, lake: &Lake, unsplit: &HashSet<NodeId>, runtime: Arc<Runtime>) -> Result<Ended> {
    let mut files = HashMap::new();
    for (id, node) in job.nodes.iter().enumerate() {
        if let Operator::Scan(scan) = &node.operator {
            let listed = ScanFiles::list(scan, lake, &runtime.settings, &runtime.monitor);
            files.insert(id, listed.map_err(|failure| failure.at(node.span))?);
        }
    }
    let scanned = |node: usize| files.get(&node).map_or(0, |files| files.bytes);
    let mut outputs = Outputs::new(job, lake, scanned, &runtime.settings)?;
    let mut warnings = Scheduler::new(job, files, unsplit, runtime.clone()).run(&mut outputs)?;
    runtime.check_running()?;
    let outcome = outputs.commit()?;

    let plural = |count: u64| if count == 1 { "" } else { "s" };
    let warning = |(&scan, &[rows, values]): (&NodeId, &[u64; 2])| {
        let message =
            format!("`silent` skipped {rows} row{} and made {values} value{} null", plural(rows), plural(values));
        Diagnostic::warning(message).at(job[scan].span)
    };
    warnings.extend(lock(&runtime.forgiven).iter().map(warning));
    Ok(Ended { outcome, warnings })
}
