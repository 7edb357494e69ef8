//! Drops rows that cannot be among the first N of their partition, before anything holds or sorts them.
//!
//! It keeps the N least leading words of the sort key in each partition. A row whose word is greater than all of
//! them has N rows strictly before it. What passes is still ranked exactly, later.

use std::collections::BinaryHeap;

use serde::{Deserialize, Serialize};

use super::{Order, order_words};
use crate::batch::Batch;
use crate::failure::Result;
use crate::keys::{KeyTable, Keys, Scratch};
use crate::pipeline::{Emit, Step};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TopRowsPlan {
    pub partition: Keys,
    pub order: Order,
    pub count: usize,
}

pub(crate) struct TopRows {
    plan: TopRowsPlan,
    memory: usize,
    partitions: KeyTable,
    scratch: Scratch,
    least: Vec<BinaryHeap<u64>>,
    /// For each partition, the greatest word that can still pass.
    bounds: Vec<u64>,
    /// The words in all heaps.
    held: usize,
    seen: usize,
    passed: usize,
}

impl TopRows {
    pub(crate) fn new(plan: &TopRowsPlan, memory: usize) -> Self {
        Self {
            plan: plan.clone(),
            memory,
            partitions: KeyTable::new(&plan.partition.types, 1 << 16),
            scratch: Scratch::default(),
            least: Vec::new(),
            bounds: Vec::new(),
            held: 0,
            seen: 0,
            passed: 0,
        }
    }

    /// Whether to give up, because partitions are too small or too many for the work to pay.
    fn is_futile(&self) -> bool {
        let size = self.partitions.size() + 64 * self.least.len() + 16 * self.held;
        size > self.memory || (self.seen > 1 << 20 && self.passed > self.seen / 4 * 3)
    }

    fn words(&self, batch: &Batch) -> Vec<u64> {
        let direction = self.plan.order.directions[0];
        let key = towada_kernels::key(&batch.columns[direction.column], &self.plan.order.keys.types[0]);
        let mut words = order_words(&key);
        if direction.descending {
            words.iter_mut().for_each(|word| *word = !*word);
        }
        if let Some(nulls) = key.nulls() {
            (!nulls.inner())
                .set_indices()
                .for_each(|row| words[row] = if direction.nulls_first { 0 } else { u64::MAX });
        }
        words
    }
}

impl Step for TopRows {
    fn push(&mut self, batch: Batch, emit: &mut Emit<'_>) -> Result<()> {
        if self.is_futile() {
            return emit(batch);
        }
        self.partitions.insert(&self.plan.partition.arrays(&batch), batch.rows, &mut self.scratch);
        self.least.resize_with(self.partitions.len(), BinaryHeap::new);
        self.bounds.resize(self.partitions.len(), u64::MAX);
        let mut rows = Vec::new();
        for (row, (word, &partition)) in self.words(&batch).into_iter().zip(&self.scratch.ids).enumerate() {
            let bound = &mut self.bounds[partition as usize];
            if word > *bound {
                continue;
            }
            rows.push(row as u32);
            let least = &mut self.least[partition as usize];
            if least.len() < self.plan.count {
                least.push(word);
                self.held += 1;
            } else if let Some(mut greatest) = least.peek_mut() {
                *greatest = word;
            }
            if least.len() == self.plan.count {
                *bound = least.peek().map_or(0, |&greatest| greatest);
            }
        }
        (self.seen, self.passed) = (self.seen + batch.rows, self.passed + rows.len());
        emit(if rows.len() == batch.rows { batch } else { batch.take(&rows.into())? })
    }

    fn finish(&mut self, _: &mut Emit<'_>) -> Result<Vec<crate::pipeline::Receipt>> {
        *self = Self::new(&self.plan, self.memory);
        Ok(Vec::new())
    }
}
