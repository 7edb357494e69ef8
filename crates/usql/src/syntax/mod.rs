//! The grammar of U-SQL and of the C# inside it: text in, a tree with spans out. Nothing here knows a name's meaning.

pub mod ast;
mod lexer;
mod literal;
mod parser;

pub(crate) use parser::parse_from;
pub use parser::{parse, parse_expression};
