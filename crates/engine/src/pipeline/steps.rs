//! The steps that hold no rows to speak of.

use arrow_array::cast::AsArray;
use arrow_array::{Array, UInt32Array};
use towada_ir::{Expr, Settings};
use towada_kernels::Evaluator;

use super::{Emit, Receipt, Step};
use crate::batch::{BATCH_ROWS, Batch, set_rows, take_or_null, truths};
use crate::failure::Result;
use crate::keys::{Keys, hash_rows};

pub(super) struct Project(Evaluator);

impl Project {
    pub(super) fn new(exprs: &[Expr], settings: &Settings) -> Result<Self> {
        Ok(Self(Evaluator::new(exprs, settings)?))
    }
}

impl Step for Project {
    fn push(&mut self, batch: Batch, emit: &mut Emit<'_>) -> Result<()> {
        let mut done = 0;
        loop {
            let (columns, rows) = self.0.evaluate_some(&batch.columns, done..batch.rows)?;
            done += rows;
            if done == batch.rows {
                drop(batch);
                return emit(Batch { columns, rows });
            }
            emit(Batch { columns, rows })?;
        }
    }
}

pub(super) struct Filter {
    predicate: Evaluator,
    live: Vec<bool>,
}

impl Filter {
    pub(super) fn new(predicate: &Expr, live: &[bool], settings: &Settings) -> Result<Self> {
        Ok(Self { predicate: Evaluator::new(std::slice::from_ref(predicate), settings)?, live: live.to_vec() })
    }
}

impl Step for Filter {
    fn push(&mut self, mut batch: Batch, emit: &mut Emit<'_>) -> Result<()> {
        let mask = truths(&self.predicate.evaluate(&batch.columns, batch.rows)?[0]);
        match mask.count_set_bits() {
            0 => return Ok(()),
            rows if rows < batch.rows => {
                batch = Batch { columns: batch.take_live(&set_rows(&mask), &self.live)?, rows }
            }
            _ => {}
        }
        emit(batch)
    }
}

pub(super) struct Explode {
    pub explode: towada_ir::Explode,
    pub live: Vec<bool>,
}

impl Step for Explode {
    fn push(&mut self, batch: Batch, emit: &mut Emit<'_>) -> Result<()> {
        let lists = batch.columns[self.explode.column].as_list::<i32>();
        let offsets = lists.value_offsets();
        let items_of =
            |row: usize| if lists.is_null(row) { 0..0 } else { offsets[row] as u32..offsets[row + 1] as u32 };
        let (first, last) = (offsets[0] as usize, offsets[batch.rows] as usize);
        let nulls_hide_items =
            lists.null_count() > 0 && (0..batch.rows).map(|row| items_of(row).len()).sum::<usize>() < last - first;
        let is_contiguous = !self.explode.outer && !nulls_hide_items;

        let mut parents = Vec::new();
        if !is_contiguous || self.live[..batch.columns.len()].contains(&true) {
            for row in 0..batch.rows {
                parents.resize(parents.len() + items_of(row).len().max(usize::from(self.explode.outer)), row as u32);
            }
        } else {
            parents.resize(last - first, 0);
        }
        let items = if is_contiguous {
            lists.values().slice(first, last - first)
        } else {
            let padded =
                |row| items_of(row).map(Some).chain((self.explode.outer && items_of(row).is_empty()).then_some(None));
            take_or_null(lists.values(), &(0..batch.rows).flat_map(padded).collect())?
        };

        let parents = UInt32Array::from(parents);
        for start in (0..parents.len()).step_by(BATCH_ROWS) {
            let rows = BATCH_ROWS.min(parents.len() - start);
            let mut columns = batch.take_live(&parents.slice(start, rows), &self.live)?;
            columns.push(items.slice(start, rows));
            emit(Batch { columns, rows })?;
        }
        Ok(())
    }
}

/// Without this, a script that splits a rowset and unites it again, over and over, would end with a batch a row.
#[derive(Default)]
pub(super) struct Coalesce {
    pending: Vec<Batch>,
    rows: usize,
    bytes: usize,
}

impl Coalesce {
    const SMALL_ROWS: usize = 256;
    const MOST_BYTES: usize = 256 << 10;

    fn flush(&mut self, emit: &mut Emit<'_>) -> Result<()> {
        let pending = std::mem::take(self).pending;
        if pending.is_empty() { Ok(()) } else { emit(Batch::concat(pending)?) }
    }
}

impl Step for Coalesce {
    fn push(&mut self, batch: Batch, emit: &mut Emit<'_>) -> Result<()> {
        if batch.rows >= Self::SMALL_ROWS {
            self.flush(emit)?;
            return emit(batch);
        }
        (self.rows, self.bytes) = (self.rows + batch.rows, self.bytes + batch.size());
        self.pending.push(batch.compact());
        if self.rows >= BATCH_ROWS / 2 || self.bytes >= Self::MOST_BYTES { self.flush(emit) } else { Ok(()) }
    }

    fn finish(&mut self, emit: &mut Emit<'_>) -> Result<Vec<Receipt>> {
        self.flush(emit).map(|()| Vec::new())
    }
}

/// Follows a step that may leave rows sharing lists.
pub(super) struct Unshare {
    pub keep: bool,
}

impl Step for Unshare {
    fn push(&mut self, batch: Batch, emit: &mut Emit<'_>) -> Result<()> {
        batch.unshared(self.keep).try_for_each(|batch| emit(batch?))
    }
}

pub(super) struct Head {
    wanted: u64,
    passed: u64,
}

impl Head {
    pub(super) fn new(wanted: u64) -> Self {
        Self { wanted, passed: 0 }
    }
}

impl Step for Head {
    fn push(&mut self, mut batch: Batch, emit: &mut Emit<'_>) -> Result<()> {
        if batch.rows as u64 > self.wanted - self.passed {
            batch = batch.slice(0..(self.wanted - self.passed) as usize);
        }
        self.passed += batch.rows as u64;
        emit(batch)
    }

    fn finish(&mut self, _: &mut Emit<'_>) -> Result<Vec<Receipt>> {
        self.passed = 0;
        Ok(Vec::new())
    }

    fn has_enough(&self) -> bool {
        self.passed == self.wanted
    }
}

pub(super) struct Bucket {
    pub keys: Keys,
    pub count: u32,
}

impl Step for Bucket {
    fn push(&mut self, mut batch: Batch, emit: &mut Emit<'_>) -> Result<()> {
        let hashes = hash_rows(&self.keys.arrays(&batch), batch.rows);
        let buckets = hashes.into_iter().map(|hash| (hash % u64::from(self.count)) as u32);
        batch.columns.push(std::sync::Arc::new(UInt32Array::from_iter_values(buckets)));
        emit(batch)
    }
}
