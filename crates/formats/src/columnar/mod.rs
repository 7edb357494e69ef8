//! What Parquet and ORC share: finding declared fields in a file, converting values, and judging statistics.
//!
//! Both formats decode to, and encode from, *ordinary* Arrow: timestamps since 1970, decimals of one scale, named
//! struct fields and `Map`s. [`import`] and [`export`] are the way between that and the IR's layouts.

mod bounds;
mod cache;
mod export;
mod import;
mod matching;
mod scalars;

use std::sync::atomic::AtomicU8;

pub use bounds::order;
pub(crate) use bounds::{bound_of, cut_greatest, cut_least};
pub(crate) use cache::FooterCache;
pub(crate) use export::{export, export_scalar, ordinary_scalar, ordinary_type, spell_guids};
pub(crate) use import::import;
pub(crate) use matching::{Source, declared_type};
pub(crate) use scalars::{import_scalar, sixteens};
use towada_ir::{Column, Diagnostic, Predicate};

use crate::InstructionSet;

/// The most rows in a batch.
pub(crate) const BATCH_ROWS: usize = 8192;

/// What a scan asks of each of its files.
pub(crate) struct Request {
    pub fields: Vec<Column>,
    pub wanted: Vec<usize>,
    pub predicate: Option<Predicate>,
    pub naming: Naming,
    pub instructions: InstructionSet,
    /// For each field, whether some file had it and whether some file lacked it.
    found: Vec<AtomicU8>,
}

/// How fields are found, and what it means when one is not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Naming {
    /// By name, in any case. A nullable field that a file lacks is null, unless it looks misspelt.
    Merged,
    /// By name, in any case. The file must have every field.
    OneFile,
    /// By exact name. A field that a file lacks is null, or zero if it cannot be.
    Table,
}

impl Request {
    pub(crate) fn new(fields: &[Column], wanted: &[usize], naming: Naming) -> Self {
        let (instructions, found) = (InstructionSet::available()[0], fields.iter().map(|_| AtomicU8::new(0)).collect());
        Self { fields: fields.to_vec(), wanted: wanted.to_vec(), predicate: None, naming, instructions, found }
    }
}

/// A value that the type it is converted to cannot hold.
#[derive(Debug)]
pub(crate) struct Misfit {
    /// In the array that was being converted.
    pub row: usize,
    /// A clause, such as "300 does not fit type byte".
    pub problem: String,
    pub help: Option<&'static str>,
}

impl Misfit {
    pub(crate) fn new(row: usize, problem: impl Into<String>) -> Self {
        Self { row, problem: problem.into(), help: None }
    }

    fn help(self, help: &'static str) -> Self {
        Self { help: Some(help), ..self }
    }

    /// The error of a reader, whose array began after `rows_before` rows of the file.
    pub(crate) fn in_input(self, file: &str, column: &str, rows_before: u64) -> Diagnostic {
        let row = rows_before + self.row as u64 + 1;
        self.worded(&format!("{file}, row {row}, column `{column}`"))
    }

    pub(crate) fn in_output(self, file: &str, column: &str) -> Diagnostic {
        self.worded(&format!("cannot write column `{column}` to {file}"))
    }

    fn worded(self, place: &str) -> Diagnostic {
        let fault = Diagnostic::error(format!("{place}: {}", self.problem));
        Diagnostic { help: self.help.map(str::to_owned), ..fault }
    }
}

/// The powers of ten that fit 128 bits.
pub(crate) const TENS: [u128; 39] = {
    let (mut powers, mut index) = ([1; 39], 1);
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};
