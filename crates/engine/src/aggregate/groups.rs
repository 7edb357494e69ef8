//! A table of groups and their accumulators.

use arrow_array::{ArrayRef, UInt32Array};
use arrow_buffer::BooleanBuffer;
use towada_ir::{AggregateCall, AggregateFunction};

use super::AggregatePlan;
use super::accumulator::{Accumulator, accumulator};
use crate::batch::{Batch, set_rows, take, truths};
use crate::failure::Result;
use crate::keys::{KeyTable, Keys, Scratch};

pub(super) struct Groups {
    keys: Keys,
    table: KeyTable,
    scratch: Scratch,
    /// Each group's key as its first row spelt it, which for a decimal or a date says more than the table's key.
    spelt: Vec<Batch>,
    spelt_bytes: usize,
    calls: Vec<(AggregateCall, Box<dyn Accumulator>)>,
}

impl Groups {
    pub(super) fn new(plan: &AggregatePlan, direct_limit: usize) -> Self {
        Self {
            keys: plan.keys.clone(),
            table: KeyTable::new(&plan.keys.types, direct_limit),
            scratch: Scratch::default(),
            spelt: Vec::new(),
            spelt_bytes: 0,
            calls: plan.calls.iter().map(|(call, types)| (call.clone(), accumulator(call, types))).collect(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.table.len()
    }

    pub(super) fn size(&self) -> usize {
        self.table.size() + self.spelt_bytes + self.calls.iter().map(|call| call.1.size()).sum::<usize>()
    }

    pub(super) fn reserve(&mut self, groups: usize) {
        self.table.reserve(groups);
    }

    /// Leaves each row's group in the scratch.
    fn find_groups(&mut self, keys: Option<&Keys>, batch: &Batch) -> Result<()> {
        let keys = keys.unwrap_or(&self.keys);
        self.table.insert(&keys.arrays(batch), batch.rows, &mut self.scratch);
        if !self.scratch.fresh.is_empty() {
            let keys = Batch { columns: batch.select(&keys.columns), rows: batch.rows };
            let fresh = keys.take(&UInt32Array::from(self.scratch.fresh.clone()))?.compact();
            self.spelt_bytes += fresh.size();
            self.spelt.push(fresh);
        }
        Ok(())
    }

    pub(super) fn update(&mut self, batch: &Batch) -> Result<()> {
        self.find_groups(None, batch)?;
        self.accumulate(batch, self.len())
    }

    fn accumulate(&mut self, batch: &Batch, groups: usize) -> Result<()> {
        let ids = &self.scratch.ids;
        for (call, accumulator) in &mut self.calls {
            let args = batch.select(&call.args);
            accumulator.grow(groups);
            let updated = match counted_rows(call, batch, &args) {
                None => accumulator.update(ids, &args),
                Some(mask) => {
                    let rows = set_rows(&mask);
                    let ids: Vec<u32> = rows.values().iter().map(|&row| ids[row as usize]).collect();
                    accumulator.update(&ids, &args.iter().map(|arg| take(arg, &rows)).collect::<Result<Vec<_>>>()?)
                }
            };
            updated.map_err(|failure| failure.at(call.span))?;
        }
        Ok(())
    }

    /// Each row as a group of its own. The table must be empty, and stays so.
    pub(super) fn states_of_rows(&mut self, batch: &Batch) -> Result<Batch> {
        self.scratch.ids.clear();
        self.scratch.ids.extend(0..batch.rows as u32);
        self.accumulate(batch, batch.rows)?;
        self.append_states(Batch { columns: batch.select(&self.keys.columns), rows: batch.rows })
    }

    fn append_states(&mut self, mut keys: Batch) -> Result<Batch> {
        for (_, accumulator) in &mut self.calls {
            keys.columns.extend(accumulator.take_states()?);
        }
        Ok(keys)
    }

    pub(super) fn merge(&mut self, keys: &Keys, states: &Batch) -> Result<()> {
        self.find_groups(Some(keys), states)?;
        let mut columns = &states.columns[keys.columns.len()..];
        for (_, accumulator) in &mut self.calls {
            let (own, rest) = columns.split_at(accumulator.state_columns());
            accumulator.grow(self.table.len());
            accumulator.merge(&self.scratch.ids, own)?;
            columns = rest;
        }
        Ok(())
    }

    fn take_keys(&mut self) -> Result<Option<Batch>> {
        self.table = KeyTable::new(&[], 0);
        let spelt = std::mem::take(&mut self.spelt);
        (!spelt.is_empty()).then(|| Batch::concat(spelt)).transpose()
    }

    pub(super) fn into_states(mut self) -> Result<Option<Batch>> {
        self.take_keys()?.map(|keys| self.append_states(keys)).transpose()
    }

    pub(super) fn into_results(mut self) -> Result<Option<Batch>> {
        let of_no_rows = self.keys.is_empty().then(|| Batch { columns: Vec::new(), rows: 1 });
        let Some(mut results) = self.take_keys()?.or(of_no_rows) else { return Ok(None) };
        for (call, mut accumulator) in self.calls {
            accumulator.grow(results.rows);
            results.columns.push(accumulator.finish().map_err(|failure| failure.at(call.span))?);
        }
        Ok(Some(results))
    }
}

/// The rows that a call counts, unless that is all of them.
fn counted_rows(call: &AggregateCall, batch: &Batch, args: &[ArrayRef]) -> Option<BooleanBuffer> {
    use AggregateFunction::{AnyValue, Array, Map};
    let skipped = args.first().filter(|arg| arg.null_count() > 0 && !matches!(call.function, AnyValue | Array | Map));
    let valid = skipped.and_then(|arg| arg.nulls()).map(|nulls| nulls.inner().clone());
    let chosen = call.filter.map(|column| truths(&batch.columns[column]));
    valid.into_iter().chain(chosen).reduce(|valid, chosen| &valid & &chosen)
}
