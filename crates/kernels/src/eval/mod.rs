//! The masked evaluator.
//!
//! An operand behind a guard runs in a [`Frame`] of just the rows that reach it, and a lambda's body in a frame with
//! a row for each item. A constant subtree is computed when a row first reaches it, and then stays a scalar.

mod call;
mod control;
mod frame;
mod node;

use std::cell::OnceCell;
use std::ops::Range;

use arrow_array::{Array, ArrayRef, new_empty_array};
use arrow_select::concat::concat;
pub(crate) use call::{Call, Kernel, Optional};
use frame::Frame;
use node::Node;
use towada_ir::{Expr, Op, Settings, Value};
use towada_values::Clock;

use crate::fault::{Class, Fault, Result, with_rows};
use crate::layout::{arrow_type, value_at};

/// Computes expressions a batch at a time. Each thread builds its own.
pub struct Evaluator {
    roots: Vec<Node>,
    context: Context,
    /// The most rows to take at once, and how often that many have fitted since it last changed.
    stride: usize,
    fits: u32,
}

/// What kernels may know of the job.
struct Context {
    settings: Settings,
    /// Found on first use, since a named zone is read from a file.
    clock: OnceCell<Clock>,
}

impl Evaluator {
    pub fn new(exprs: &[Expr], settings: &Settings) -> towada_ir::Result<Self> {
        let context = Context { settings: settings.clone(), clock: OnceCell::new() };
        Ok(Self { roots: Node::compile(exprs)?, context, stride: usize::MAX, fits: 0 })
    }

    /// One array of `rows` rows for each expression. A column that no expression reads may be any array.
    pub fn evaluate(&mut self, columns: &[ArrayRef], rows: usize) -> towada_ir::Result<Vec<ArrayRef>> {
        if rows == 0 {
            return Ok(self.roots.iter().map(|root| new_empty_array(&arrow_type(&root.ty))).collect());
        }
        let (mut parts, mut done) = (Vec::new(), 0);
        while done < rows {
            let (arrays, taken) = self.evaluate_some(columns, done..rows)?;
            if taken == rows {
                return Ok(arrays);
            }
            parts.push(arrays);
            done += taken;
        }
        let join = |root: usize| concat(&parts.iter().map(|arrays| &arrays[root] as &dyn Array).collect::<Vec<_>>());
        Ok((0..self.roots.len()).map(join).collect::<Result<_, _>>().map_err(Fault::from)?)
    }

    /// The same for the first of some rows, as many as keep every value on the way small, and how many those were.
    ///
    /// A column of lists may be a dictionary with `u32` keys and no null key, so that rows can share a list.
    pub fn evaluate_some(
        &mut self,
        columns: &[ArrayRef],
        rows: Range<usize>,
    ) -> towada_ir::Result<(Vec<ArrayRef>, usize)> {
        const FITS_BEFORE_MORE: u32 = 16;
        loop {
            let count = rows.len().min(self.stride);
            let frame = Frame::root(columns, rows.start, count, &self.context);
            let column = |root: &Node| root.eval(&frame)?.column(count).map_err(|fault| fault.at(root.span));
            match with_rows(count, || self.roots.iter().map(column).collect::<Result<Vec<_>>>()) {
                Err(fault) if fault.class() == Class::Crowded && count > 1 => (self.stride, self.fits) = (count / 2, 0),
                result => {
                    self.fits += u32::from(count == self.stride);
                    if self.fits == FITS_BEFORE_MORE {
                        (self.stride, self.fits) = (2 * self.stride, 0);
                    }
                    return Ok((result?, count));
                }
            }
        }
    }
}

/// The value of an expression that reads no column.
pub fn fold(expr: &Expr, settings: &Settings) -> towada_ir::Result<Value> {
    if let Op::Literal(value) = &expr.op {
        return Ok(value.clone());
    }
    let arrays = Evaluator::new(std::slice::from_ref(expr), settings)?.evaluate(&[], 1)?;
    Ok(value_at(&arrays[0], 0, &expr.ty))
}
