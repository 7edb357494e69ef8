//! Joins the same range of buckets of two spools.
//!
//! A build side that still does not fit, as when one key is most of it, is taken a chunk at a time, and the other side
//! is read once for each chunk. So a join always finishes within its memory.

use std::sync::Arc;

use datafusion_execution::async_try_stream;
use futures::{StreamExt, TryStreamExt};
use towada_ir::JoinKind;

use super::{JoinPlan, JoinTable, LEFT, RIGHT};
use crate::batch::{BATCH_ROWS, Batch};
use crate::failure::Result;
use crate::keys::{ABSENT, Scratch};
use crate::runtime::Runtime;
use crate::source::Batches;
use crate::spool::Slice;

pub(crate) fn join_slices(plan: JoinPlan, slices: [Slice; 2], runtime: Arc<Runtime>) -> Batches {
    let build = if plan.kind.keeps_right() && slices[LEFT].bytes < slices[RIGHT].bytes { LEFT } else { RIGHT };
    let probe = 1 - build;
    let batches = async_try_stream(move |mut out| async move {
        let reports_probe_rows = plan.preserves(probe) || !plan.kind.keeps_right();
        let mut probe_matched = vec![false; if reports_probe_rows { slices[probe].rows } else { 0 }];
        let (mut build_rows, mut scratch) = (runtime.store.read(&slices[build]), Scratch::default());

        while let Some(chunk) = next_chunk(&mut build_rows, runtime.task_memory)? {
            let table = JoinTable::new(&plan, build, chunk)?;
            let mut build_matched = vec![false; if plan.preserves(build) { table.batch.rows } else { 0 }];
            let mut flags = probe_matched.iter_mut();
            for batch in runtime.store.read(&slices[probe]) {
                runtime.check_running()?;
                let batch = batch?;
                table.look_up(&plan, &batch, &mut scratch);
                scratch.ids.iter().zip(&mut flags).for_each(|(&id, matched)| *matched |= id != ABSENT);
                if !plan.kind.keeps_right() {
                    continue;
                }
                for pairs in table.pairs(&scratch.ids, false) {
                    if plan.preserves(build) {
                        pairs.build.values().iter().for_each(|&row| build_matched[row as usize] = true);
                    }
                    out.emit(plan.paired(&batch, &table, &pairs)?).await;
                }
            }
            for rows in rows_where(&build_matched, false).chunks(BATCH_ROWS) {
                out.emit(plan.alone(build, &table.batch, rows.to_vec())?).await;
            }
        }

        let mut flags = probe_matched.as_slice();
        for batch in runtime.store.read(&slices[probe]).take_while(|_| reports_probe_rows) {
            let batch = batch?;
            let own = flags.split_off(..batch.rows).expect("there is a flag for each row");
            out.emit(plan.alone(probe, &batch, rows_where(own, plan.kind == JoinKind::Semi))?).await;
        }
        Ok::<_, crate::failure::Failure>(())
    });
    batches.map_ok(|batch: Batch| futures::stream::iter(batch.unshared(false))).try_flatten().boxed()
}

fn rows_where(flags: &[bool], wanted: bool) -> Vec<u32> {
    (0..flags.len() as u32).filter(|&row| flags[row as usize] == wanted).collect()
}

fn next_chunk(batches: &mut impl Iterator<Item = Result<Batch>>, memory: usize) -> Result<Option<Vec<Batch>>> {
    let (mut chunk, mut rows, mut bytes) = (Vec::new(), 0, 0);
    while JoinTable::estimated_size(rows, bytes) < memory / 2 && rows < 1 << 30 {
        let Some(batch) = batches.next().transpose()? else { break };
        (rows, bytes) = (rows + batch.rows, bytes + batch.size());
        chunk.push(batch);
    }
    Ok(Some(chunk).filter(|chunk| !chunk.is_empty()))
}
