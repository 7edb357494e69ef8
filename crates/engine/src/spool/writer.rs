//! The end of a pipeline that writes one part of a spool.

use std::sync::Arc;

use super::store::Block;
use super::{BUCKETS, Layout, PartSummary};
use crate::batch::{Batch, arrange};
use crate::failure::Result;
use crate::keys::hash_rows;
use crate::pipeline::{Emit, Receipt, Step, Target};
use crate::runtime::Runtime;
use crate::sort::{RowCodec, Sample};

const BLOCK_ROWS: usize = 1 << 16;
const BLOCK_BYTES: usize = 4 << 20;

pub(crate) struct SpoolWriter {
    target: Target,
    layout: Layout,
    codec: Option<RowCodec>,
    runtime: Arc<Runtime>,
    block_bytes: usize,
    pending: Vec<Batch>,
    pending_rows: usize,
    pending_bytes: usize,
    blocks: Vec<Block>,
    samples: Vec<Sample>,
}

impl SpoolWriter {
    pub(crate) fn new(target: Target, layout: &Layout, memory: usize, runtime: &Arc<Runtime>) -> Result<Self> {
        let codec = match layout {
            Layout::Sampled(order) | Layout::Ranged(order, _) => Some(RowCodec::new(order)?),
            Layout::Plain | Layout::Hashed(_) => None,
        };
        Ok(Self {
            target,
            layout: layout.clone(),
            codec,
            runtime: runtime.clone(),
            block_bytes: (memory / 3).min(BLOCK_BYTES),
            pending: Vec::new(),
            pending_rows: 0,
            pending_bytes: 0,
            blocks: Vec::new(),
            samples: Vec::new(),
        })
    }

    fn close_block(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let batch = Batch::concat(std::mem::take(&mut self.pending))?;
        let buckets = match (&self.layout, &self.codec) {
            (Layout::Hashed(keys), _) => {
                let bucket = |hash: u64| (hash >> (64 - BUCKETS.ilog2())) as u32;
                Some(hash_rows(&keys.arrays(&batch), batch.rows).into_iter().map(bucket).collect())
            }
            (Layout::Ranged(_, splitters), Some(codec)) => Some(codec.ranges(&batch, splitters)?),
            (_, Some(codec)) => {
                self.samples.extend(codec.sample(&batch)?);
                None
            }
            (_, None) => None,
        };
        let (batch, starts) = match buckets {
            Some(buckets) => {
                let (rows, starts) = arrange(&buckets, BUCKETS);
                (batch.take(&rows.into())?.packed(), starts)
            }
            None => {
                let starts = vec![0, batch.rows as u32];
                (batch, starts)
            }
        };
        self.blocks.push(self.runtime.store.block(batch, starts, self.pending_bytes)?);
        (self.pending_rows, self.pending_bytes) = (0, 0);
        Ok(())
    }
}

impl Step for SpoolWriter {
    fn push(&mut self, batch: Batch, _: &mut Emit<'_>) -> Result<()> {
        for start in (0..batch.rows).step_by(BLOCK_ROWS) {
            let slice = batch.slice(start..batch.rows.min(start + BLOCK_ROWS)).compact();
            self.pending_rows += slice.rows;
            self.pending_bytes += slice.size();
            self.pending.push(slice);
            if self.pending_rows >= BLOCK_ROWS || self.pending_bytes >= self.block_bytes {
                self.close_block()?;
            }
        }
        Ok(())
    }

    fn finish(&mut self, _: &mut Emit<'_>) -> Result<Vec<Receipt>> {
        self.close_block()?;
        let blocks = std::mem::take(&mut self.blocks);
        let Some(first) = blocks.first() else { return Ok(Vec::new()) };
        let rows_in = |bucket: usize| blocks.iter().map(|block| block.rows(&(bucket..bucket + 1)).len()).sum();
        let part = PartSummary {
            bucket_rows: (0..first.buckets()).map(rows_in).collect(),
            bytes: blocks.iter().map(|block| block.bytes).sum(),
            samples: std::mem::take(&mut self.samples),
            id: self.runtime.store.add_part(blocks),
        };
        Ok(vec![Receipt::Spooled(self.target, part)])
    }
}
