//! The syntax tree. A chain of any length is one node with a list, so a tree is only as deep as its script nests.

mod catalog;
mod expr;
mod query;
mod statement;

use std::fmt;
use std::sync::Arc;

pub use catalog::*;
pub use expr::*;
pub use query::*;
pub use statement::*;
use towada_ir::Span;

/// A name without its brackets. A variable's keeps its `@`.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: Arc<str>,
    pub span: Span,
}

/// A dotted name, never empty. The schema that `db..t` leaves out is `dbo` here.
#[derive(Clone, Debug)]
pub struct Path {
    pub parts: Vec<Name>,
    pub span: Span,
}

impl Name {
    /// One name of these parts, with dots between them.
    pub fn joined(parts: &[Name]) -> Name {
        let text = parts.iter().map(|part| &*part.text).collect::<Vec<_>>().join(".");
        Name { text: text.into(), span: parts[0].span.to(parts[parts.len() - 1].span) }
    }
}

impl Path {
    pub fn last(&self) -> &Name {
        self.parts.last().expect("a path is never empty")
    }

    pub fn is_variable(&self) -> bool {
        matches!(&self.parts[..], [name] if name.text.starts_with('@'))
    }
}

impl From<Name> for Path {
    fn from(name: Name) -> Self {
        Self { span: name.span, parts: vec![name] }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Name::joined(&self.parts).fmt(f)
    }
}
