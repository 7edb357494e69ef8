//! Cuts an order into ranges of about equal size, which can be sorted and written side by side.

use arrow_array::{ArrayRef, UInt32Array};
use arrow_row::{RowConverter, Rows, SortField};
use serde::{Deserialize, Serialize};

use super::Order;
use crate::batch::Batch;
use crate::failure::Result;
use crate::spool::BUCKETS;

/// The start of a row's key as bytes that compare as the key does, and the number of rows that it stands for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sample {
    key: Vec<u8>,
    weight: usize,
}

pub(crate) struct RowCodec {
    order: Order,
    converter: RowConverter,
}

impl RowCodec {
    pub(crate) fn new(order: &Order) -> Result<Self> {
        let field = |(ty, options): (&towada_ir::Type, _)| {
            SortField::new_with_options(towada_kernels::arrow_type(&ty.key().unwrap_or_else(|| ty.clone())), options)
        };
        let fields = order.keys.types.iter().zip(order.options()).map(field).collect();
        Ok(Self { order: order.clone(), converter: RowConverter::new(fields)? })
    }

    fn encode(&self, keys: &[ArrayRef]) -> Result<Rows> {
        Ok(self.converter.convert_columns(keys)?)
    }

    /// One row from each stretch of the batch. Any bytes can split an order, so long keys are cut short.
    pub(crate) fn sample(&self, batch: &Batch) -> Result<Vec<Sample>> {
        const MOST_SAMPLES: usize = 64;
        const LONGEST_KEY: usize = 200;
        let weight = batch.rows.div_ceil(MOST_SAMPLES).max(64).min(batch.rows);
        let mut random = fastrand::Rng::with_seed(batch.rows as u64);
        let rows = (0..batch.rows / weight).map(|stretch| (stretch * weight + random.usize(..weight)) as u32);
        let keys = self.encode(&self.order.keys.arrays(&batch.take(&UInt32Array::from_iter_values(rows))?))?;
        Ok(keys
            .iter()
            .map(|key| Sample { key: key.data().iter().copied().take(LONGEST_KEY).collect(), weight })
            .collect())
    }

    /// For each row, the number of splitters that are not above it.
    pub(crate) fn ranges(&self, batch: &Batch, splitters: &[Vec<u8>]) -> Result<Vec<u32>> {
        let keys = self.encode(&self.order.keys.arrays(batch))?;
        let own: Vec<u128> = keys.iter().map(|key| head(key.data())).collect();
        let mut heads = [u128::MAX; BUCKETS];
        heads.iter_mut().zip(splitters).for_each(|(slot, splitter)| *slot = head(splitter));
        // A binary search for all rows at once, a level at a time, so that no step waits on the last or on a branch.
        let mut ranges = vec![0u32; batch.rows];
        for step in (0..BUCKETS.ilog2()).rev().map(|level| 1 << level) {
            for (below, own) in ranges.iter_mut().zip(&own) {
                *below += step * u32::from(heads[(*below + step - 1) as usize % BUCKETS] < *own);
            }
        }
        for (row, below) in ranges.iter_mut().enumerate().filter(|(row, below)| heads[**below as usize] == own[*row]) {
            let key = keys.row(row).data();
            *below += splitters[*below as usize..].partition_point(|splitter| splitter.as_slice() <= key) as u32;
        }
        Ok(ranges)
    }
}

/// The first 16 bytes, which nearly always settle a comparison.
#[inline]
fn head(key: &[u8]) -> u128 {
    let word = |bytes: &[u8]| match bytes.first_chunk() {
        Some(&bytes) => u64::from_be_bytes(bytes),
        None => bytes.iter().enumerate().fold(0, |word, (at, &byte)| word | u64::from(byte) << (56 - 8 * at)),
    };
    u128::from(word(key)) << 64 | u128::from(word(key.get(8..).unwrap_or_default()))
}

/// Fewer than [`BUCKETS`] ascending keys with about the same weight between each and the next.
pub(crate) fn choose_splitters(mut samples: Vec<Sample>) -> Vec<Vec<u8>> {
    samples.sort_unstable_by(|a, b| a.key.cmp(&b.key));
    let stride = samples.iter().map(|sample| sample.weight).sum::<usize>().div_ceil(BUCKETS);
    let (mut splitters, mut weight) = (Vec::new(), 0);
    for sample in samples {
        if weight >= stride && splitters.last() != Some(&sample.key) {
            splitters.push(sample.key);
            weight = 0;
        }
        weight += sample.weight;
    }
    splitters
}
