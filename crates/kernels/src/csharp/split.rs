//! `string.Split`, and the kernels that take its place when only a part of its result is used.

use std::ops::ControlFlow;

use arrow_array::ArrayRef;

use super::{Definition, def};
use crate::column::{Native, Reader, collect};
use crate::eval::{Call, Optional};
use crate::fault::{Fault, Result};
use crate::list::{Lists, Offsets};
use crate::text::{Needle, Separators, Splitter, Text, cut_texts};

pub(super) static TABLE: &[Definition] = &[def(
    "string[] string.Split(params char[] separator);
     string[] string.Split(char[] separator, int count);
     string[] string.Split(char[] separator, StringSplitOptions options);
     string[] string.Split(char[] separator, int count, StringSplitOptions options);
     string[] string.Split(string[] separator, StringSplitOptions options);
     string[] string.Split(string[] separator, int count, StringSplitOptions options)",
    "The pieces between any of the separators, or between white space if there are none. With a count, the last \
     piece holds the rest.",
    split,
)];

/// Each row's way to split.
struct Splitters<'a> {
    c: &'a Call<'a>,
    count: Optional<'a, i32>,
    options: Optional<'a, i32>,
    current: (Separators, usize, bool),
    /// Whether `current` holds for every row.
    constant: bool,
}

impl<'a> Splitters<'a> {
    fn new(c: &'a Call<'a>) -> Result<Self> {
        c.required(0)?;
        let (count, options) = (c.optional("count")?, c.optional("options")?);
        let constant = c.args[1].is_scalar() && count.is_scalar() && options.is_scalar();
        let mut splitters = Self { c, count, options, current: (Separators::WhiteSpace, 0, true), constant };
        splitters.read(0)?;
        Ok(splitters)
    }

    #[inline(never)]
    fn read(&mut self, row: usize) -> Result<()> {
        let limit = self.count.at(row).map_or(Ok(usize::MAX), usize::try_from);
        let limit = limit.map_err(|_| Fault::out_of_range("Count cannot be less than zero."))?;
        let options = self.options.at(row).unwrap_or(0);
        if !(0..=1).contains(&options) {
            return Err(Fault::argument(format!("Illegal enum value: {options}.")));
        }
        let given = &self.c.args[1];
        let lists = Lists::new(given, self.c.rows)?;
        let (range, items) = (lists.range(row), &lists.items);
        let separators = if range.is_empty() || given.array.is_null(given.spread.index(row)) {
            Separators::WhiteSpace
        } else if items.data_type().is_primitive() {
            let characters = u16::slice(items)[range].iter().map(|&unit| super::chars::whole(unit).map(String::from));
            Separators::any_of(characters.collect::<Result<_>>()?)
        } else {
            let texts = Reader::<Option<&str>>::of(items);
            Separators::any_of(range.filter_map(|item| texts.at(item)).map(str::to_owned).collect())
        };
        self.current = (separators, limit, options == 0);
        Ok(())
    }

    #[inline(always)]
    fn at(&mut self, row: usize) -> Result<Splitter<'_>> {
        if !self.constant {
            self.read(row)?;
        }
        Ok(Splitter { separators: &self.current.0, limit: self.current.1, keep_empty: self.current.2 })
    }
}

/// With one argument more than its parameters, it may leave out the pieces that do not hold that text.
fn split(c: &Call) -> Result<ArrayRef> {
    let (mut splitters, mut offsets) = (Splitters::new(c)?, Offsets::new(c.rows));
    let pieces = match c.args.get(1 + c.member().signature.parameters.len()) {
        Some(needle) => {
            let needle = Needle::new(Reader::new(needle).at(0));
            cut_texts(&c.args[0], c.rows, |row, text, pieces| {
                splitters.at(row)?.pieces_holding(
                    text,
                    &needle,
                    #[inline(always)]
                    |piece| pieces.push(piece),
                );
                offsets.end_row(pieces.count())
            })
        }
        None => cut_texts(&c.args[0], c.rows, |row, text, pieces| {
            splitters.at(row)?.pieces::<()>(
                text,
                #[inline(always)]
                |piece| {
                    pieces.push(piece);
                    ControlFlow::Continue(())
                },
            );
            offsets.end_row(pieces.count())
        }),
    };
    offsets.finish(pieces?).into_array()
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Piece {
    First,
    Last,
    /// By the last argument.
    Numbered,
}

/// What asking for an item that is not there does.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Missing {
    Default,
    /// Indexing an array.
    Index,
    /// Indexing anything else.
    Range,
    Empty,
    Unmatched,
}

impl Missing {
    /// Succeeds if the default is to be given.
    #[cold]
    pub(super) fn check(self, index: i32, count: usize) -> Result<()> {
        let sizes = format!("The index is {index} and the length is {count}.");
        Err(match self {
            Missing::Default => return Ok(()),
            Missing::Index => {
                Fault::thrown("IndexOutOfRangeException", format!("Index was outside the bounds of the array. {sizes}"))
            }
            Missing::Range => Fault::out_of_range(format!("Index was out of range. {sizes}")),
            Missing::Empty => Fault::thrown("InvalidOperationException", "Sequence contains no elements."),
            Missing::Unmatched => Fault::thrown("InvalidOperationException", "Sequence contains no matching element."),
        })
    }
}

pub(super) fn piece(c: &Call, which: Piece, missing: Missing) -> Result<ArrayRef> {
    let mut splitters = Splitters::new(c)?;
    let indices = (which == Piece::Numbered).then(|| c.read::<i32>(c.args.len() - 1)).transpose()?;
    cut_texts(&c.args[0], c.rows, |row, text, pieces| {
        let (splitter, index) = (splitters.at(row)?, indices.as_ref().map_or(0, |indices| indices.at(row)));
        match if which == Piece::Last { splitter.last(text) } else { splitter.nth(text, index as usize) } {
            Some(piece) => pieces.push(piece),
            None if missing == Missing::Default => pieces.push_null(),
            None => missing.check(index, splitter.count(text)).map_err(|fault| fault.on(text.as_str()))?,
        }
        Ok(())
    })
}

pub(super) fn count(c: &Call) -> Result<ArrayRef> {
    let (mut splitters, texts) = (Splitters::new(c)?, c.read::<Text>(0)?);
    collect(c.rows, |row| Ok(splitters.at(row)?.count(texts.at(row)) as i32))
}
