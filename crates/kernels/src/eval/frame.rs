//! The rows that an expression is running on, and the values that it can name.

use std::cell::RefCell;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use foldhash::HashMap;
use towada_ir::LocalId;

use super::Context;
use crate::datum::{Datum, Picks, Spread};
use crate::fault::Result;

/// A frame gathers a value from its parent only when that is first read.
pub(super) struct Frame<'a> {
    pub(super) rows: usize,
    pub(super) context: &'a Context,
    source: Source<'a>,
    values: RefCell<HashMap<Name, Datum>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Column(usize),
    Local(LocalId),
    /// A subtree that is written more than once. It has a value in the frames where it has been computed.
    Shared(usize),
}

enum Source<'a> {
    /// The input's columns, from this row.
    Input(&'a [ArrayRef], usize),
    /// All of the parent's rows, or those picked.
    Parent(&'a Frame<'a>, Option<Picks>),
}

impl<'a> Frame<'a> {
    pub(super) fn root(columns: &'a [ArrayRef], start: usize, rows: usize, context: &'a Context) -> Self {
        Self { rows, context, source: Source::Input(columns, start), values: RefCell::default() }
    }

    /// A frame of these rows, which may repeat.
    pub(super) fn select(&'a self, picks: Picks) -> Self {
        Self { rows: picks.len(), source: Source::Parent(self, Some(picks)), ..self.nest() }
    }

    /// A frame of the same rows, for more locals.
    pub(super) fn nest(&'a self) -> Self {
        Self { rows: self.rows, context: self.context, source: Source::Parent(self, None), values: RefCell::default() }
    }

    /// A frame that sees nothing outside itself.
    pub(super) fn detached(&self, rows: usize) -> Self {
        Self::root(&[], 0, rows, self.context)
    }

    pub(super) fn bind(&self, name: Name, value: Datum) {
        self.values.borrow_mut().insert(name, value);
    }

    pub(super) fn get(&self, name: Name) -> Result<Option<Datum>> {
        if let Some(value) = self.values.borrow().get(&name) {
            return Ok(Some(value.clone()));
        }
        match (&self.source, name) {
            (Source::Input(columns, start), Name::Column(index)) => Ok(columns.get(index).map(|column| {
                let column = if column.len() == self.rows { column.clone() } else { column.slice(*start, self.rows) };
                match column.as_dictionary_opt::<UInt32Type>() {
                    Some(shared) => {
                        Datum { array: shared.values().clone(), spread: Spread::Picked(shared.keys().values().clone()) }
                    }
                    None => column.into(),
                }
            })),
            (Source::Input(..), _) => Ok(None),
            (Source::Parent(parent, None), _) => parent.get(name),
            (Source::Parent(parent, Some(picks)), _) => {
                let value = parent.get(name)?.map(|value| value.select(picks)).transpose()?;
                Ok(value.inspect(|value| self.bind(name, value.clone())))
            }
        }
    }
}
