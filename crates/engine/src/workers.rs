//! Runs the tasks of some DataFusion plans on this machine's threads, and hands over their results in task order.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use arrow_array::RecordBatch;
use datafusion_execution::TaskContext;
use datafusion_physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::TryStreamExt;
use towada_ir::{Diagnostic, Span, limits};

use crate::failure::{Failure, Result};
use crate::runtime::{Runtime, lock};

type Accept<'a> = dyn FnMut(RecordBatch) -> Result<()> + Send + 'a;

/// Each plan comes with the place to blame for a failure that has none of its own.
///
/// The failure reported is that of the first task to have one, not the soonest. So it is the same in every run, and a
/// range's bad guess at where its rows start is heard of before anything that the guess caused.
pub(crate) fn run_tasks(
    plans: &[(Arc<dyn ExecutionPlan>, Span)],
    context: &Arc<TaskContext>,
    runtime: &Runtime,
    accept: &mut Accept<'_>,
) -> Result<()> {
    let partitions = |plan: usize| {
        (0..plans[plan].0.output_partitioning().partition_count()).map(move |partition| (plan, partition))
    };
    let pool = Pool {
        plans,
        tasks: (0..plans.len()).flat_map(partitions).collect(),
        context,
        runtime,
        state: Mutex::default(),
        advanced: Condvar::new(),
        accept: Mutex::new(accept),
    };
    std::thread::scope(|scope| {
        for _ in 1..runtime.threads.min(pool.tasks.len()) {
            // With fewer threads than were asked for, the job is only slower.
            std::thread::Builder::new().stack_size(limits::STACK_BYTES).spawn_scoped(scope, || pool.work()).ok();
        }
        pool.work();
    });
    let failure = lock(&pool.state).failure.take();
    failure.map_or(Ok(()), Err)
}

struct Pool<'a, 'b> {
    plans: &'a [(Arc<dyn ExecutionPlan>, Span)],
    tasks: Vec<(usize, usize)>,
    context: &'a Arc<TaskContext>,
    runtime: &'a Runtime,
    state: Mutex<State>,
    advanced: Condvar,
    accept: Mutex<&'a mut Accept<'b>>,
}

#[derive(Default)]
struct State {
    started: usize,
    accepted: usize,
    /// Results that wait for an earlier task's, and their bytes.
    waiting: BTreeMap<usize, Result<Vec<RecordBatch>>>,
    waiting_bytes: usize,
    stopping: bool,
    failure: Option<Failure>,
}

fn size(result: &Result<Vec<RecordBatch>>) -> usize {
    result.iter().flatten().map(RecordBatch::get_array_memory_size).sum()
}

impl Pool<'_, '_> {
    fn work(&self) {
        let _guard = StopOnPanic(self);
        while let Some(task) = self.next_task() {
            let (plan, span) = &self.plans[self.tasks[task].0];
            let result = self.run(plan, self.tasks[task].1).map_err(|failure| failure.at(*span));
            self.deliver(task, result);
        }
    }

    fn next_task(&self) -> Option<usize> {
        let most_waiting = (self.runtime.task_memory / 4).min(8 << 20) * self.runtime.threads;
        // However large results are, each thread may have one waiting.
        let must_wait = |state: &mut State| {
            !state.stopping && state.waiting_bytes > most_waiting && state.waiting.len() >= self.runtime.threads
        };
        let mut state = self.advanced.wait_while(lock(&self.state), must_wait).unwrap_or_else(PoisonError::into_inner);
        if state.stopping || state.started == self.tasks.len() {
            return None;
        }
        state.started += 1;
        Some(state.started - 1)
    }

    fn run(&self, plan: &Arc<dyn ExecutionPlan>, partition: usize) -> Result<Vec<RecordBatch>> {
        let executor = tokio::runtime::Builder::new_current_thread().build();
        let executor = executor.map_err(|error| Diagnostic::io("start", "a task", &error))?;
        Ok(executor.block_on(async { plan.execute(partition, self.context.clone())?.try_collect().await })?)
    }

    /// Whichever thread ends the oldest task hands over its result, while the bytes are still in that thread's cache.
    fn deliver(&self, task: usize, result: Result<Vec<RecordBatch>>) {
        let mut state = lock(&self.state);
        state.stopping |= result.is_err();
        state.waiting_bytes += size(&result);
        state.waiting.insert(task, result);
        while let (Some(result), None) = (
            {
                let next = state.accepted;
                state.waiting.remove(&next)
            },
            &state.failure,
        ) {
            drop(state);
            let bytes = size(&result);
            let accepted = result.and_then(|batches| batches.into_iter().try_for_each(&mut **lock(&self.accept)));
            state = lock(&self.state);
            state.accepted += 1;
            state.waiting_bytes -= bytes;
            if let Err(failure) = accepted {
                self.runtime.failed.store(true, Ordering::Relaxed);
                (state.stopping, state.failure) = (true, Some(failure));
            }
            self.advanced.notify_all();
        }
    }
}

/// Keeps the other threads from waiting for ever on a task that will never end.
struct StopOnPanic<'a, 'b, 'c>(&'a Pool<'b, 'c>);

impl Drop for StopOnPanic<'_, '_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(&self.0.state).stopping = true;
            self.0.advanced.notify_all();
        }
    }
}
