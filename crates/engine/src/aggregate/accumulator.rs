//! The state of one aggregate for every group.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{ArrayRef, UInt64Array};
use towada_ir::{AggregateCall, Type};

use super::collect::Collect;
use super::fold::{Fold, FoldUser, Pick, Words, with_fold};
use crate::failure::Result;

pub(super) trait Accumulator: Send {
    /// Makes this the number of groups. The new ones have seen no rows.
    fn grow(&mut self, groups: usize);
    /// Adds each row to the group with its number. Rows that the aggregate skips are already gone.
    fn update(&mut self, groups: &[u32], args: &[ArrayRef]) -> Result<()>;
    fn merge(&mut self, groups: &[u32], states: &[ArrayRef]) -> Result<()>;
    fn state_columns(&self) -> usize {
        1
    }
    /// What `merge` takes, a row for each group. No group is left.
    fn take_states(&mut self) -> Result<Vec<ArrayRef>>;
    fn finish(&mut self) -> Result<ArrayRef>;
    fn size(&self) -> usize;
}

pub(super) fn accumulator(call: &AggregateCall, args: &[Type]) -> Box<dyn Accumulator> {
    struct Grouped;
    impl FoldUser for Grouped {
        type Output = Box<dyn Accumulator>;

        fn words<F: Fold<State: Words>>(self, fold: F) -> Self::Output {
            Box::new(Folded { fold, states: Vec::new() })
        }

        fn pick(self, pick: Pick) -> Self::Output {
            Box::new(Picked { pick, best: Vec::new(), bytes: 0 })
        }
    }
    with_fold(call.function, args.first(), Grouped).unwrap_or_else(|| Box::new(Collect::new(call, args)))
}

struct Folded<F: Fold> {
    fold: F,
    states: Vec<F::State>,
}

impl<F: Fold<State: Words>> Accumulator for Folded<F> {
    fn grow(&mut self, groups: usize) {
        self.states.resize(groups, F::State::default());
    }

    fn update(&mut self, groups: &[u32], args: &[ArrayRef]) -> Result<()> {
        let (fold, states) = (&self.fold, self.states.as_mut_slice());
        let rows = fold.lift(args.first(), groups.len());
        match states {
            // A state in registers does not wait on its own last store.
            [only] => *only = rows.fold(*only, |state, row| fold.combine(state, &row)),
            _ => rows.zip(groups).for_each(|(row, &group)| {
                let state = &mut states[group as usize];
                *state = fold.combine(*state, &row);
            }),
        }
        Ok(())
    }

    fn merge(&mut self, groups: &[u32], states: &[ArrayRef]) -> Result<()> {
        let columns: Vec<&[u64]> = states.iter().map(|words| &**words.as_primitive::<UInt64Type>().values()).collect();
        for (row, &group) in groups.iter().enumerate() {
            let mut other = F::State::default();
            other.as_mut().iter_mut().zip(&columns).for_each(|(word, column)| *word = column[row]);
            let state = &mut self.states[group as usize];
            *state = self.fold.combine(*state, &other);
        }
        Ok(())
    }

    fn state_columns(&self) -> usize {
        size_of::<F::State>() / 8
    }

    fn take_states(&mut self) -> Result<Vec<ArrayRef>> {
        let column = |word: usize| self.states.iter().map(|state| state.as_ref()[word]).collect::<Vec<_>>();
        let columns = (0..self.state_columns()).map(|word| Arc::new(UInt64Array::from(column(word))) as ArrayRef);
        let columns = columns.collect();
        self.states.clear();
        Ok(columns)
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        self.fold.finish(&self.states)
    }

    fn size(&self) -> usize {
        self.states.capacity() * size_of::<F::State>()
    }
}

/// The least or greatest of values too long for words. A value is copied only when it leads.
struct Picked {
    pick: Pick,
    best: Vec<Option<Arc<[u8]>>>,
    bytes: usize,
}

impl Accumulator for Picked {
    fn grow(&mut self, groups: usize) {
        self.best.resize(groups, None);
    }

    fn update(&mut self, groups: &[u32], args: &[ArrayRef]) -> Result<()> {
        const ALLOCATION: usize = 24;
        for (value, &group) in Pick::values(&args[0]).zip(groups) {
            let best = &mut self.best[group as usize];
            if let Some(value) = value.filter(|value| best.as_ref().is_none_or(|best| self.pick.beats(value, best))) {
                self.bytes += value.len() + ALLOCATION;
                self.bytes -= best.replace(value.into()).map_or(0, |beaten| beaten.len() + ALLOCATION);
            }
        }
        Ok(())
    }

    fn merge(&mut self, groups: &[u32], states: &[ArrayRef]) -> Result<()> {
        self.update(groups, states)
    }

    fn take_states(&mut self) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.finish()?])
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        self.bytes = 0;
        self.pick.finish(&std::mem::take(&mut self.best))
    }

    fn size(&self) -> usize {
        16 * self.best.capacity() + self.bytes
    }
}
