//! Where the blocks of spools are kept.

use std::collections::HashMap;
use std::io::{Cursor, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use arrow_ipc::MetadataVersion;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::{IpcWriteOptions, StreamWriter};
use datafusion_execution::TempFileFactory;
use serde::{Deserialize, Serialize};

use super::Slice;
use super::spill::{Extent, SortFiles, SpillSpace};
use crate::batch::Batch;
use crate::failure::Result;
use crate::runtime::{Monitor, lock};

/// Unique to one attempt at one task, so that a part the driver did not accept is never read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct PartId(u64);

pub(crate) struct Store {
    parts: Mutex<HashMap<PartId, Arc<Vec<Block>>>>,
    next_id: AtomicU64,
    free_memory: Arc<AtomicUsize>,
    spill: Arc<SpillSpace>,
}

pub(crate) struct Block {
    /// The first row of each bucket, and the end of the last.
    starts: Vec<u32>,
    pub(super) bytes: usize,
    data: Data,
}

enum Data {
    Memory {
        batch: Batch,
        _lease: Lease,
    },
    /// An Arrow stream with a batch for each bucket that has rows, and each bucket's offset in it.
    Disk {
        extent: Extent,
        offsets: Vec<u64>,
    },
}

/// Gives memory back to the store when dropped.
struct Lease(Arc<AtomicUsize>, usize);

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.fetch_add(self.1, Ordering::Relaxed);
    }
}

impl Store {
    pub(crate) fn new(memory: usize, temp_dir: PathBuf, monitor: Arc<Monitor>) -> Self {
        Self {
            parts: Mutex::default(),
            next_id: AtomicU64::new(0),
            free_memory: Arc::new(AtomicUsize::new(memory)),
            spill: Arc::new(SpillSpace::new(temp_dir, monitor)),
        }
    }

    pub(crate) fn sort_files(&self) -> Arc<dyn TempFileFactory> {
        Arc::new(SortFiles(self.spill.clone()))
    }

    pub(super) fn block(&self, batch: Batch, starts: Vec<u32>, bytes: usize) -> Result<Block> {
        let taken = self.free_memory.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |free| free.checked_sub(bytes));
        let data = match taken {
            Ok(_) => Data::Memory { batch, _lease: Lease(self.free_memory.clone(), bytes) },
            Err(_) => self.spill(&batch, &starts, bytes)?,
        };
        Ok(Block { starts, bytes, data })
    }

    /// Holds rows for an operator, as it would a spool's.
    pub(crate) fn keep(&self, batch: &Batch) -> Result<Block> {
        let batch = batch.compact();
        let (starts, bytes) = (vec![0, batch.rows as u32], batch.size());
        self.block(batch, starts, bytes)
    }

    fn spill(&self, batch: &Batch, starts: &[u32], bytes: usize) -> Result<Data> {
        let schema = batch.schema();
        let options = IpcWriteOptions::try_new(16, false, MetadataVersion::V5)?;
        let mut writer = StreamWriter::try_new_with_options(Vec::with_capacity(bytes + bytes / 4), &schema, options)?;
        let mut offsets = vec![writer.get_ref().len() as u64];
        for rows in starts.windows(2).map(|ends| ends[0] as usize..ends[1] as usize) {
            if !rows.is_empty() {
                writer.write(&batch.slice(rows).compact().into_record_batch(&schema)?)?;
            }
            offsets.push(writer.get_ref().len() as u64);
        }
        Ok(Data::Disk { extent: self.spill.write(writer.get_ref())?, offsets })
    }

    pub(super) fn add_part(&self, blocks: Vec<Block>) -> PartId {
        let id = PartId(self.next_id.fetch_add(1, Ordering::Relaxed));
        lock(&self.parts).insert(id, blocks.into());
        id
    }

    pub(crate) fn remove(&self, parts: impl Iterator<Item = PartId>) {
        parts.for_each(|id| drop(lock(&self.parts).remove(&id)));
    }

    /// The rows of whole parts that nothing else reads. Each block is freed as it is passed, so that a stage which spools
    /// them again reuses the memory.
    pub(crate) fn drain(&self, slice: &Slice) -> impl Iterator<Item = Result<Batch>> + Send + use<> {
        let mut parts = lock(&self.parts);
        let parts: Vec<_> = slice
            .parts
            .iter()
            .map(|id| parts.remove(id).and_then(Arc::into_inner).expect("the part has one reader"))
            .collect();
        parts.into_iter().flatten().map(|block| block.load())
    }

    /// The slice's rows, part by part. Rows of one bucket come in the order in which they were written.
    pub(crate) fn read(&self, slice: &Slice) -> impl Iterator<Item = Result<Batch>> + Send + use<> {
        let parts = lock(&self.parts);
        let parts: Vec<Arc<Vec<Block>>> = slice.parts.iter().map(|id| parts[id].clone()).collect();
        let buckets = slice.buckets.clone();
        let blocks = parts.into_iter().flat_map(|part| (0..part.len()).map(move |index| (part.clone(), index)));
        blocks.filter_map(move |(part, index)| part[index].read(&buckets).transpose())
    }
}

impl Block {
    pub(super) fn buckets(&self) -> usize {
        self.starts.len() - 1
    }

    fn clamp(&self, buckets: &Range<usize>) -> Range<usize> {
        buckets.start.min(self.buckets())..buckets.end.min(self.buckets())
    }

    pub(super) fn rows(&self, buckets: &Range<usize>) -> Range<usize> {
        let buckets = self.clamp(buckets);
        self.starts[buckets.start] as usize..self.starts[buckets.end] as usize
    }

    pub(crate) fn load(&self) -> Result<Batch> {
        Ok(self.read(&(0..self.buckets()))?.expect("a block has rows"))
    }

    fn read(&self, buckets: &Range<usize>) -> Result<Option<Batch>> {
        let rows = self.rows(buckets);
        match &self.data {
            _ if rows.is_empty() => Ok(None),
            Data::Memory { batch, .. } => Ok(Some(batch.slice(rows))),
            Data::Disk { extent, offsets } => {
                let buckets = self.clamp(buckets);
                let schema = Cursor::new(extent.read(0..offsets[0])?);
                let batches = Cursor::new(extent.read(offsets[buckets.start]..offsets[buckets.end])?);
                let reader = StreamReader::try_new(schema.chain(batches), None)?;
                Batch::concat(reader.map(|batch| Ok(batch?.into())).collect::<Result<_>>()?).map(Some)
            }
        }
    }
}
