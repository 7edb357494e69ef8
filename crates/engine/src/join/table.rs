//! The rows of a join's build side, found by key.

use arrow_array::UInt32Array;
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::JoinPlan;
use crate::batch::{BATCH_ROWS, Batch, arrange};
use crate::failure::Result;
use crate::keys::{ABSENT, KeyTable, Scratch};

pub(crate) struct JoinTable {
    pub(super) side: usize,
    pub(super) batch: Batch,
    keys: KeyTable,
    /// The rows in the order of their keys' numbers, and where each key's start. When no key repeats, a key's number
    /// is its row and there is no need.
    chains: Option<(Vec<u32>, Vec<u32>)>,
}

/// Matching rows. A null build row is a probe row with no match, and no probe rows means all of them, in order.
pub(super) struct Pairs {
    pub probe: Option<UInt32Array>,
    pub build: UInt32Array,
}

impl JoinTable {
    /// The rows, a second copy of long keys, and the index.
    pub(crate) fn estimated_size(rows: usize, bytes: usize) -> usize {
        2 * bytes + 48 * rows
    }

    pub(super) fn new(plan: &JoinPlan, side: usize, batches: Vec<Batch>) -> Result<Self> {
        let batch = if batches.is_empty() { Batch::nulls(&plan.types[side], 0) } else { Batch::concat(batches)? };
        let mut keys = KeyTable::new(&plan.keys[side].types, (8 * batch.rows).max(1 << 12));
        let (mut scratch, mut ids) = (Scratch::default(), Vec::with_capacity(batch.rows));
        for start in (0..batch.rows).step_by(BATCH_ROWS) {
            let slice = batch.slice(start..batch.rows.min(start + BATCH_ROWS));
            keys.insert(&plan.keys[side].arrays(&slice), slice.rows, &mut scratch);
            ids.extend_from_slice(&scratch.ids);
        }
        let chains = (keys.len() < batch.rows).then(|| arrange(&ids, keys.len()));
        Ok(Self { side, batch, keys, chains })
    }

    /// Leaves the number of each probe row's key in the scratch.
    pub(super) fn look_up(&self, plan: &JoinPlan, probe: &Batch, scratch: &mut Scratch) {
        let keys = plan.keys[1 - self.side].arrays(probe);
        self.keys.find(&keys, probe.rows, scratch);
        for nulls in keys.iter().filter_map(|key| key.nulls()).filter(|_| !plan.nulls_match) {
            (!nulls.inner()).set_indices().for_each(|row| scratch.ids[row] = ABSENT);
        }
    }

    /// The pairs for these key numbers, a batch at a time.
    pub(super) fn pairs<'a>(&'a self, ids: &'a [u32], keep_unmatched: bool) -> impl Iterator<Item = Pairs> + 'a {
        // The next probe row, and how many of its matches are done.
        let (mut row, mut done) = (0, 0);
        std::iter::from_fn(move || {
            if row == ids.len() {
                return None;
            }
            let Some((rows, starts)) = &self.chains else {
                row = ids.len();
                return Some(unique_pairs(ids, keep_unmatched));
            };
            let (mut probe, mut build) = (Vec::with_capacity(ids.len()), Vec::with_capacity(ids.len()));
            while row < ids.len() && build.len() < BATCH_ROWS {
                let matches: &[u32] = match ids[row] {
                    ABSENT if keep_unmatched => &[ABSENT],
                    ABSENT => &[],
                    id => &rows[starts[id as usize] as usize + done..starts[id as usize + 1] as usize],
                };
                let taken = matches.len().min(BATCH_ROWS - build.len());
                build.extend(matches[..taken].iter().copied());
                probe.resize(build.len(), row as u32);
                (row, done) = if taken == matches.len() { (row + 1, 0) } else { (row, done + taken) };
            }
            Some(Pairs { probe: Some(probe.into()), build: null_where_absent(build) })
        })
    }
}

fn unique_pairs(ids: &[u32], keep_unmatched: bool) -> Pairs {
    if keep_unmatched || !ids.contains(&ABSENT) {
        return Pairs { probe: None, build: null_where_absent(ids.to_vec()) };
    }
    let probe = crate::batch::set_rows(&BooleanBuffer::collect_bool(ids.len(), |row| ids[row] != ABSENT));
    let build = UInt32Array::from_iter_values(probe.values().iter().map(|&row| ids[row as usize]));
    Pairs { probe: Some(probe), build }
}

fn null_where_absent(mut rows: Vec<u32>) -> UInt32Array {
    if !rows.contains(&ABSENT) {
        return rows.into();
    }
    let nulls = NullBuffer::from(BooleanBuffer::collect_bool(rows.len(), |index| rows[index] != ABSENT));
    rows.iter_mut().for_each(|row| *row = if *row == ABSENT { 0 } else { *row });
    UInt32Array::new(rows.into(), Some(nulls))
}
