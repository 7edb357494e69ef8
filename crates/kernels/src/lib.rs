//! Scalar functions over Arrow and the masked expression evaluator.

pub mod csharp;
mod layout;

use arrow_array::ArrayRef;
pub use layout::{array_of, arrow_type, list_array, repeat, struct_array, value_at};
use towada_ir::{Diagnostic, Expr, Result, Settings, Type, Value};

/// Computes expressions a batch at a time. Each thread builds its own.
pub struct Evaluator;

impl Evaluator {
    pub fn new(_exprs: &[Expr], _settings: &Settings) -> Result<Self> {
        Err(Diagnostic::unsupported("evaluating expressions"))
    }

    /// One array of `rows` rows for each expression.
    pub fn evaluate(&mut self, _columns: &[ArrayRef], _rows: usize) -> Result<Vec<ArrayRef>> {
        Err(Diagnostic::unsupported("evaluating expressions"))
    }
}

/// The value of an expression that reads no column.
pub fn fold(expr: &Expr, settings: &Settings) -> Result<Value> {
    Ok(value_at(&Evaluator::new(std::slice::from_ref(expr), settings)?.evaluate(&[], 1)?[0], 0, &expr.ty))
}

/// [`Op::Key`](towada_ir::Op::Key) of a column. It is the same array when no bit changes.
pub fn key(array: &ArrayRef, _ty: &Type) -> ArrayRef {
    array.clone()
}
