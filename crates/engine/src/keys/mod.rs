//! Keys of groups, joins and partitions: turning rows into small integers, and into buckets.

mod hash;
mod lanes;
mod packer;
mod table;

use arrow_array::ArrayRef;
use serde::{Deserialize, Serialize};
use towada_ir::{Column, Type};

pub(crate) use hash::hash_rows;
pub(crate) use lanes::{Lanes, view_bytes};
pub(crate) use table::{ABSENT, KeyTable, Scratch};

use crate::batch::Batch;

/// Some columns of a batch, with their types.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Keys {
    pub columns: Vec<usize>,
    pub types: Vec<Type>,
}

impl Keys {
    pub(crate) fn new(columns: impl IntoIterator<Item = usize>, of: &[Column]) -> Self {
        let (columns, types) = columns.into_iter().map(|column| (column, of[column].ty.clone())).unzip();
        Self { columns, types }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// The key columns, in the form where equal values have equal bits.
    pub(crate) fn arrays(&self, batch: &Batch) -> Vec<ArrayRef> {
        let key = |(&column, ty): (&usize, &Type)| towada_kernels::key(&batch.columns[column], ty);
        self.columns.iter().zip(&self.types).map(key).collect()
    }
}
