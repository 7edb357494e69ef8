//! Hash joins. A small side is broadcast: every task probes one table as its rows stream by. Otherwise both sides are
//! spooled by the hash of their keys and joined a range of buckets at a time.

mod partitioned;
mod table;

use std::sync::Arc;

use arrow_array::{ArrayRef, UInt32Array};
use serde::{Deserialize, Serialize};
use towada_ir::{Column, Join, JoinKind, NodeId, Type};

pub(crate) use partitioned::join_slices;
pub(crate) use table::JoinTable;

use crate::batch::Batch;
use crate::failure::Result;
use crate::keys::{ABSENT, Keys, Scratch};
use crate::pipeline::{Emit, Step};
use crate::runtime::Runtime;
use crate::spool::Slice;
use table::Pairs;

/// The sides of a join, as indexes.
pub(crate) const LEFT: usize = 0;
pub(crate) const RIGHT: usize = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct JoinPlan {
    kind: JoinKind,
    nulls_match: bool,
    pub keys: [Keys; 2],
    types: [Vec<Type>; 2],
    /// The columns of the result that something reads.
    live: Vec<bool>,
}

impl JoinPlan {
    pub(crate) fn new(join: &Join, [left, right]: [&[Column]; 2], live: Vec<bool>) -> Self {
        let mut keys =
            [Keys::new(join.keys.iter().map(|key| key.0), left), Keys::new(join.keys.iter().map(|key| key.1), right)];
        // Both sides pack their keys alike.
        let [left_keys, right_keys] = &mut keys;
        for (left, right) in left_keys.types.iter_mut().zip(&mut right_keys.types) {
            left.nullable |= right.nullable;
            right.nullable = left.nullable;
        }
        let types = [left, right].map(|columns| columns.iter().map(|column| column.ty.clone()).collect());
        Self { kind: join.kind, nulls_match: join.nulls_match, keys, types, live }
    }

    /// Whether a side's rows appear in the result even without a match.
    fn preserves(&self, side: usize) -> bool {
        self.kind.pads()[1 - side]
    }

    /// The result's rows from pairs of rows. `None` stands for all of a side's rows, in order.
    fn assemble(&self, sides: [(&Batch, Option<&UInt32Array>); 2], rows: usize) -> Result<Batch> {
        let mut columns: Vec<ArrayRef> = Vec::with_capacity(self.live.len());
        for (batch, chosen) in sides.into_iter().take(1 + usize::from(self.kind.keeps_right())) {
            match chosen {
                Some(chosen) => columns.extend(batch.take_live(chosen, &self.live[columns.len()..])?),
                None => columns.extend_from_slice(&batch.columns),
            }
        }
        Ok(Batch { columns, rows })
    }

    fn paired(&self, probe: &Batch, table: &JoinTable, pairs: &Pairs) -> Result<Batch> {
        let (probe, build) = ((probe, pairs.probe.as_ref()), (&table.batch, Some(&pairs.build)));
        self.assemble(if table.side == LEFT { [build, probe] } else { [probe, build] }, pairs.build.len())
    }

    /// Some rows of one side, with nulls for the other if it is in the result.
    fn alone(&self, side: usize, batch: &Batch, rows: Vec<u32>) -> Result<Batch> {
        let rows = UInt32Array::from(rows);
        let nulls = Batch::nulls(if self.kind.keeps_right() { &self.types[1 - side] } else { &[] }, rows.len());
        let (own, other) = ((batch, Some(&rows)), (&nulls, None));
        self.assemble(if side == LEFT { [own, other] } else { [other, own] }, rows.len())
    }
}

/// Whether a join can stream its other side past a table of this one.
pub(crate) fn can_broadcast(kind: JoinKind, side: usize) -> bool {
    !kind.pads()[1 - side] && (side == RIGHT || kind.keeps_right())
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ProbePlan {
    pub node: NodeId,
    pub join: JoinPlan,
    pub build_side: usize,
    pub build: Slice,
}

/// The streaming side of a broadcast join.
pub(crate) struct Probe {
    plan: JoinPlan,
    table: Arc<JoinTable>,
    scratch: Scratch,
}

impl Probe {
    pub(crate) fn new(plan: &ProbePlan, runtime: &Runtime) -> Result<Self> {
        let build =
            || JoinTable::new(&plan.join, plan.build_side, runtime.store.read(&plan.build).collect::<Result<_>>()?);
        Ok(Self { plan: plan.join.clone(), table: runtime.join_table(plan.node, build)?, scratch: Scratch::default() })
    }
}

impl Step for Probe {
    fn push(&mut self, batch: Batch, emit: &mut Emit<'_>) -> Result<()> {
        let Self { plan, table, scratch } = self;
        table.look_up(plan, &batch, scratch);
        if !plan.kind.keeps_right() {
            let wanted = |row: &u32| (scratch.ids[*row as usize] != ABSENT) == (plan.kind == JoinKind::Semi);
            return emit(plan.alone(LEFT, &batch, (0..batch.rows as u32).filter(wanted).collect())?);
        }
        let mut pairs = table.pairs(&scratch.ids, plan.preserves(1 - table.side));
        pairs.try_for_each(|pairs| emit(plan.paired(&batch, table, &pairs)?))
    }
}
