//! The masked evaluator.
//!
//! An operand behind a guard runs in a [`Frame`] of just the rows that reach it, and a lambda's body in a frame with
//! a row for each item. A constant subtree is computed when a row first reaches it, and then stays a scalar.

mod call;
mod control;
mod frame;
mod node;

use std::cell::OnceCell;

use arrow_array::{Array, ArrayRef, new_empty_array};
pub(crate) use call::{Call, Kernel, Optional};
use frame::Frame;
use node::Node;
use towada_ir::{Expr, Op, Settings, Value};
use towada_values::Clock;

use crate::fault::{Class, Result};
use crate::layout::{arrow_type, value_at};

/// Computes expressions a batch at a time. Each thread builds its own.
pub struct Evaluator {
    roots: Vec<Node>,
    context: Context,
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
        Ok(Self { roots: Node::compile(exprs)?, context })
    }

    /// One array of `rows` rows for each expression. A column that no expression reads may be any array.
    pub fn evaluate(&mut self, columns: &[ArrayRef], rows: usize) -> towada_ir::Result<Vec<ArrayRef>> {
        if rows == 0 {
            return Ok(self.roots.iter().map(|root| new_empty_array(&arrow_type(&root.ty))).collect());
        }
        Ok(self.evaluate_part(columns, 0, rows)?)
    }

    /// Halves the rows for as long as their values are too large together.
    fn evaluate_part(&self, columns: &[ArrayRef], start: usize, rows: usize) -> Result<Vec<ArrayRef>> {
        let frame = Frame::root(columns, start, rows, &self.context);
        let column = |root: &Node| root.eval(&frame)?.column(rows).map_err(|fault| fault.at(root.span));
        match self.roots.iter().map(column).collect::<Result<Vec<_>>>() {
            Err(fault) if fault.class() == Class::Crowded && rows > 1 => {
                drop(frame);
                let first = self.evaluate_part(columns, start, rows / 2)?;
                let second = self.evaluate_part(columns, start + rows / 2, rows - rows / 2)?;
                let join = |(a, b): (&ArrayRef, &ArrayRef)| arrow_select::concat::concat(&[a as &dyn Array, b]);
                Ok(first.iter().zip(&second).map(join).collect::<Result<_, _>>()?)
            }
            result => result,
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
