//! Operators other than projections and filters read only columns. This computes their operands beforehand.

use foldhash::HashMap;
use towada_ir::{Expr, Node, NodeId, Result, SortKey, Span};

use super::Ordering;
use crate::script::Compiler;

/// The columns to add to a node, each distinct expression once.
pub(super) struct Staging {
    width: usize,
    added: Vec<Expr>,
    places: HashMap<Expr, usize>,
}

impl Staging {
    pub(super) fn over(node: &Node) -> Self {
        Self { width: node.columns.len(), added: Vec::new(), places: HashMap::default() }
    }

    pub(super) fn place(&mut self, expr: Expr) -> usize {
        if let Some(place) = expr.as_column().or_else(|| self.places.get(&expr).copied()) {
            return place;
        }
        let place = self.width + self.added.len();
        if !expr.is_volatile() {
            self.places.insert(expr.clone(), place);
        }
        self.added.push(expr);
        place
    }

    pub(super) fn all(&mut self, exprs: impl IntoIterator<Item = Expr>) -> Vec<usize> {
        exprs.into_iter().map(|expr| self.place(expr)).collect()
    }

    /// Nulls sort last in both directions.
    pub(super) fn order(&mut self, keys: Vec<Ordering>) -> Vec<SortKey> {
        keys.into_iter()
            .map(|(key, descending)| SortKey { column: self.place(key), descending, nulls_first: false })
            .collect()
    }
}

impl Compiler<'_> {
    pub(super) fn stage(&mut self, input: NodeId, staging: Staging, span: Span) -> Result<NodeId> {
        let added = staging.added.into_iter().map(|expr| crate::csharp::simplify(expr, &self.options.settings));
        let added = added.collect::<Result<_>>()?;
        Ok(self.job.extend(input, added, span).0)
    }
}
