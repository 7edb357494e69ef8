//! Scalar functions over Arrow and the masked expression evaluator.
//!
//! The [`Evaluator`] walks an expression a batch at a time. It hands an operand only the rows that reach it, gathered
//! into dense columns, so no kernel knows about masks. The kernels (`operators`, `text`, `regex`, `list`) know no
//! language; [`csharp`] is the table that gives them C#'s names and rules.

mod column;
pub mod csharp;
mod datum;
mod eval;
mod fault;
mod key;
mod layout;
mod list;
mod memo;
mod operators;
mod regex;
mod text;

pub use eval::{Evaluator, fold};
pub use key::key;
pub use layout::{array_of, arrow_type, list_array, repeat, struct_array, value_at};
