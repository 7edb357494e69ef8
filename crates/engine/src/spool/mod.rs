//! Spools: the rows that one stage leaves for a later one, in memory while they fit and on disk after that.
//!
//! A task writes one *part*, made of blocks. Within a block the rows lie in the order of their buckets, so any range
//! of buckets is one slice of each block. The reader chooses the ranges, once it knows the real sizes.

mod spill;
mod store;
mod writer;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(crate) use store::{Block, PartId, Store};
pub(crate) use writer::SpoolWriter;

use crate::keys::Keys;
use crate::sort::{Order, Sample};

pub(crate) const BUCKETS: usize = 256;

/// How a spool's rows are put in buckets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Layout {
    /// One bucket, in the order of arrival.
    Plain,
    /// The same, with a sample of the keys to choose splitters from.
    Sampled(Order),
    /// Equal keys share a bucket.
    Hashed(Keys),
    /// Each bucket's keys come before the next one's.
    Ranged(Order, Vec<Vec<u8>>),
}

impl Layout {
    pub(crate) fn by(keys: Keys) -> Self {
        if keys.is_empty() { Layout::Plain } else { Layout::Hashed(keys) }
    }
}

/// What a task reports of the part that it wrote.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PartSummary {
    pub id: PartId,
    pub bucket_rows: Vec<usize>,
    pub bytes: usize,
    pub samples: Vec<Sample>,
}

/// The driver's record of a spool: the parts that it accepted, in order.
#[derive(Debug, Default)]
pub(crate) struct Spool {
    /// Each with its number of rows.
    parts: Vec<(PartId, usize)>,
    bucket_rows: Vec<usize>,
    pub rows: usize,
    pub bytes: usize,
    pub samples: Vec<Sample>,
}

/// Some buckets of some parts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Slice {
    pub parts: std::sync::Arc<[PartId]>,
    pub buckets: Range<usize>,
    pub rows: usize,
    /// An estimate, from the size of the average row.
    pub bytes: usize,
}

impl Spool {
    pub(crate) fn add(&mut self, part: PartSummary) {
        let rows = part.bucket_rows.iter().sum();
        self.bucket_rows.resize(self.bucket_rows.len().max(part.bucket_rows.len()), 0);
        self.bucket_rows.iter_mut().zip(&part.bucket_rows).for_each(|(total, rows)| *total += rows);
        self.parts.push((part.id, rows));
        self.samples.extend(part.samples);
        (self.rows, self.bytes) = (self.rows + rows, self.bytes + part.bytes);
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = PartId> {
        self.parts.iter().map(|part| part.0)
    }

    fn bytes_of(&self, rows: usize) -> usize {
        (self.bytes as u128 * rows as u128 / self.rows.max(1) as u128) as usize
    }

    pub(crate) fn slice(&self, buckets: Range<usize>) -> Slice {
        let rows = self.bucket_rows.iter().take(buckets.end).skip(buckets.start).sum();
        Slice { parts: self.parts().collect(), buckets, rows, bytes: self.bytes_of(rows) }
    }

    pub(crate) fn whole(&self) -> Slice {
        self.slice(0..BUCKETS)
    }

    pub(crate) fn by_part(&self) -> Vec<Slice> {
        let slice = |&(id, rows): &(PartId, usize)| Slice {
            parts: [id].into(),
            buckets: 0..BUCKETS,
            rows,
            bytes: self.bytes_of(rows),
        };
        self.parts.iter().map(slice).collect()
    }
}

/// Ranges that cover all buckets. Each has at most this many rows and bytes of all the spools, or is one bucket.
pub(crate) fn bucket_ranges(spools: &[&Spool], most_rows: usize, most_bytes: usize) -> Vec<Range<usize>> {
    let (mut ranges, mut start, mut rows, mut bytes) = (Vec::new(), 0, 0, 0);
    for bucket in 0..BUCKETS {
        let rows_of = |spool: &&Spool| spool.bucket_rows.get(bucket).map_or(0, |&rows| rows);
        let more_rows: usize = spools.iter().map(rows_of).sum();
        let more_bytes: usize = spools.iter().map(|spool| spool.bytes_of(rows_of(spool))).sum();
        if rows > 0 && more_rows > 0 && (rows + more_rows > most_rows || bytes + more_bytes > most_bytes) {
            ranges.push(start..bucket);
            (start, rows, bytes) = (bucket, 0, 0);
        }
        (rows, bytes) = (rows + more_rows, bytes + more_bytes);
    }
    ranges.push(start..BUCKETS);
    ranges
}
