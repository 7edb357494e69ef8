//! Grouping, in two steps. Each task aggregates its own rows and spools the states by the hash of their keys; a later
//! stage merges one range of buckets at a time, in a table small enough for the cache.

mod accumulator;
mod collect;
mod fold;
mod groups;

use std::sync::Arc;

use arrow_array::UInt32Array;
use datafusion_execution::async_try_stream;
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use towada_ir::{AggregateCall, Column, Type};

pub(crate) use fold::{Fold, FoldUser, Pick, Words, with_fold};

use crate::batch::Batch;
use crate::failure::{Failure, Result};
use crate::keys::{Keys, hash_rows};
use crate::pipeline::{Emit, Receipt, Step};
use crate::runtime::Runtime;
use crate::source::Batches;
use crate::spool::Slice;
use groups::Groups;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AggregatePlan {
    keys: Keys,
    /// Each call, with the types of its arguments.
    calls: Vec<(AggregateCall, Vec<Type>)>,
}

impl AggregatePlan {
    pub(crate) fn new(keys: &[usize], calls: &[AggregateCall], input: &[Column]) -> Self {
        let typed = |call: &AggregateCall| (call.clone(), call.args.iter().map(|&arg| input[arg].ty.clone()).collect());
        Self { keys: Keys::new(keys.iter().copied(), input), calls: calls.iter().map(typed).collect() }
    }

    /// The keys in a batch of states, where they come first.
    pub(crate) fn state_keys(&self) -> Keys {
        Keys { columns: (0..self.keys.columns.len()).collect(), types: self.keys.types.clone() }
    }
}

/// The first step.
///
/// A table that has outgrown the cache pays only if it then absorbs most rows. While many rows still make new groups it
/// is flushed, and so goes on catching the common keys cheaply; when nearly all do, rows pass as groups of their own.
/// The table gets more room to prove itself as the input turns out to be long.
pub(crate) struct Partial {
    plan: AggregatePlan,
    groups: Groups,
    memory: usize,
    rows_seen: usize,
    /// The rows still to pass on before grouping is tried again.
    bypass: usize,
}

impl Partial {
    const CACHE_BYTES: usize = 8 << 20;
    const MOST_GROUPS: usize = 1 << 22;
    const BYPASS_ROWS: usize = 1 << 23;

    pub(crate) fn new(plan: &AggregatePlan, memory: usize) -> Self {
        let groups = Groups::new(plan, (memory / 32).min(1 << 21));
        Self { plan: plan.clone(), groups, memory, rows_seen: 0, bypass: 0 }
    }

    fn flush(&mut self, emit: &mut Emit<'_>) -> Result<()> {
        let groups = std::mem::replace(&mut self.groups, Self::new(&self.plan, self.memory).groups);
        groups.into_states()?.map_or(Ok(()), emit)
    }
}

impl Step for Partial {
    fn push(&mut self, batch: Batch, emit: &mut Emit<'_>) -> Result<()> {
        self.rows_seen += batch.rows;
        if self.bypass > 0 {
            self.bypass = self.bypass.saturating_sub(batch.rows);
            return emit(self.groups.states_of_rows(&batch)?);
        }
        let (before, rows) = (self.groups.len(), batch.rows);
        self.groups.update(&batch)?;
        drop(batch);
        let (groups, size) = (self.groups.len(), self.groups.size());
        let is_on_trial = size > Self::CACHE_BYTES && groups > self.rows_seen / 16 && rows >= 256;
        let tenths_new = if is_on_trial { 10 * (groups - before) / rows } else { 0 };
        if tenths_new >= 8 {
            self.bypass = Self::BYPASS_ROWS;
        }
        if tenths_new >= 4 || groups >= Self::MOST_GROUPS || size > self.memory / 2 {
            self.flush(emit)?;
        }
        Ok(())
    }

    fn finish(&mut self, emit: &mut Emit<'_>) -> Result<Vec<Receipt>> {
        (self.rows_seen, self.bypass) = (0, 0);
        self.flush(emit).map(|()| Vec::new())
    }
}

/// The keys whose hashes leave this remainder.
#[derive(Clone, Copy)]
struct Class {
    modulus: u64,
    remainder: u64,
}

/// The second step. Groups that do not fit together are divided into classes, and the states read once for each.
pub(crate) fn merge(plan: AggregatePlan, slice: Slice, runtime: Arc<Runtime>) -> Batches {
    let batches = async_try_stream(move |mut out| async move {
        let mut classes = vec![Class { modulus: 1, remainder: 0 }];
        while let Some(class) = classes.pop() {
            match merge_class(&plan, &slice, class, &runtime)? {
                Ok(groups) => {
                    if let Some(batch) = groups.into_results()? {
                        out.emit(batch).await;
                    }
                }
                Err(ways) => classes.extend((0..ways).map(|way| Class {
                    modulus: class.modulus * ways,
                    remainder: class.remainder + way * class.modulus,
                })),
            }
        }
        Ok(())
    });
    batches.boxed()
}

/// The class's groups, or the number of ways to divide it.
fn merge_class(plan: &AggregatePlan, slice: &Slice, class: Class, runtime: &Runtime) -> Result<Result<Groups, u64>> {
    const FINEST_MODULUS: u64 = 1 << 24;
    let keys = plan.state_keys();
    let mut groups = Groups::new(plan, 1 << 12);
    groups.reserve((slice.rows / 2).min(runtime.task_memory / 1024).min(1 << 17));
    let mut rows_read = 0;
    for states in runtime.store.read(slice) {
        runtime.check_running()?;
        let mut states = states?;
        rows_read += states.rows;
        if class.modulus > 1 {
            let hashes = hash_rows(&keys.arrays(&states), states.rows).into_iter().zip(0..);
            let rows = hashes.filter(|(hash, _)| hash % class.modulus == class.remainder).map(|(_, row)| row);
            states = states.take(&UInt32Array::from_iter_values(rows))?;
        }
        groups.merge(&keys, &states)?;
        if groups.size() > runtime.task_memory / 2 && groups.len() > 1 && class.modulus < FINEST_MODULUS {
            return Ok(Err((slice.rows / rows_read + 1) as u64));
        }
        if groups.size() > runtime.task_memory * runtime.threads {
            return Err(Failure::memory("one group's array or map"));
        }
    }
    Ok(Ok(groups))
}
