//! Aggregates over a frame that slides. A queue made of two stacks gives each row's result in constant time on
//! average, and never subtracts, so reals lose no precision and a minimum works like a sum.

use std::ops::Range;

use towada_ir::{AggregateFunction, Frame, Type};

use super::functions::Function;
use super::rows::Rows;
use crate::aggregate::{Fold, FoldUser, Pick, Words, with_fold};
use crate::batch::BATCH_ROWS;
use crate::failure::Result;

/// A row's frame. Neither end ever moves back.
#[inline]
pub(super) fn frame_rows(frame: Frame, partition: &Range<usize>, row: usize) -> Range<usize> {
    let moved =
        |row: usize, offset: i64| row.saturating_add_signed(offset as isize).clamp(partition.start, partition.end);
    let start = frame.start.map_or(partition.start, |offset| moved(row, offset));
    start..frame.end.map_or(partition.end, |offset| moved(row + 1, offset)).max(start)
}

pub(super) fn aggregate(function: AggregateFunction, frame: Frame, arg: Option<(usize, &Type)>) -> Function {
    let framed = Framed { frame, column: arg.map(|arg| arg.0) };
    with_fold(function, arg.map(|arg| arg.1), framed).expect("front ends allow only folds as windows")
}

#[derive(Clone, Copy)]
struct Framed {
    frame: Frame,
    column: Option<usize>,
}

impl FoldUser for Framed {
    type Output = Function;

    fn words<F: Fold<State: Words>>(self, fold: F) -> Function {
        self.function(fold)
    }

    fn pick(self, pick: Pick) -> Function {
        self.function(pick)
    }
}

impl Framed {
    fn function<F: Fold>(self, fold: F) -> Function {
        let (lifted, leaving, entered, entered_total) = Default::default();
        let mut queue =
            Queue { fold, framed: self, held: 0..0, lifted, lifted_start: 0, leaving, entered, entered_total };
        Box::new(move |rows, batch, segments| {
            let mut states = Vec::with_capacity(batch.rows);
            for segment in segments {
                for row in segment.rows.clone() {
                    states.push(queue.slide_to(frame_rows(self.frame, &segment.partition, row), rows)?);
                }
            }
            queue.fold.finish(&states)
        })
    }
}

struct Queue<F: Fold> {
    fold: F,
    framed: Framed,
    held: Range<usize>,
    /// The states of single rows, from `lifted_start` on.
    lifted: Vec<F::State>,
    lifted_start: usize,
    /// The older rows, oldest last. Each has the state of itself and all of them that are newer.
    leaving: Vec<F::State>,
    /// The newer rows, unless none ever leaves, and the state of them all.
    entered: Vec<F::State>,
    entered_total: F::State,
}

impl<F: Fold> Queue<F> {
    #[inline]
    fn slide_to(&mut self, frame: Range<usize>, rows: &mut Rows) -> Result<F::State> {
        if frame.start >= self.held.end {
            self.leaving.clear();
            self.entered.clear();
            (self.held, self.entered_total) = (frame.start..frame.start, F::State::default());
        }
        for row in self.held.end..frame.end {
            if row >= self.lifted_start + self.lifted.len() {
                self.lift_from(row, rows)?;
            }
            let state = &self.lifted[row - self.lifted_start];
            self.entered_total = self.fold.combine(std::mem::take(&mut self.entered_total), state);
            self.entered.extend(self.framed.frame.start.map(|_| state.clone()));
        }
        for _ in self.held.start..frame.start {
            if self.leaving.is_empty() {
                self.turn_over();
            }
            self.leaving.pop();
        }
        self.held = frame;
        Ok(match self.leaving.last() {
            Some(older) => self.fold.combine(older.clone(), &self.entered_total),
            None => self.entered_total.clone(),
        })
    }

    fn turn_over(&mut self) {
        for state in self.entered.drain(..).rev() {
            let with_newer =
                self.leaving.last().into_iter().fold(state, |state, newer| self.fold.combine(state, newer));
            self.leaving.push(with_newer);
        }
        self.entered_total = F::State::default();
    }

    #[cold]
    fn lift_from(&mut self, row: usize, rows: &mut Rows) -> Result<()> {
        let batch = rows.batch(row, BATCH_ROWS)?;
        let arg = self.framed.column.map(|column| &batch.columns[column]);
        (self.lifted, self.lifted_start) = (self.fold.lift(arg, batch.rows).collect(), row);
        if let Some(nulls) = arg.and_then(|arg| arg.nulls()) {
            (!nulls.inner()).set_indices().for_each(|row| self.lifted[row] = F::State::default());
        }
        Ok(())
    }
}
