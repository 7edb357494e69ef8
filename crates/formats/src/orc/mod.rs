//! ORC files, versions 0.11 and 0.12, as the Apache ORC specification describes them.
//!
//! A file is `ORC`, its stripes, their statistics, a footer and a postscript. Columns are numbered by a walk of the
//! type tree, parents first. In a stripe each has a few streams, and an index that says where in them every row group
//! starts.

mod bloom;
mod codec;
mod lzo;
mod proto;
mod read;
mod write;

use std::sync::LazyLock;

pub(crate) use read::{OrcPlan, OrcReader, describe};
use towada_ir::Diagnostic;
pub(crate) use write::OrcEncoder;

use crate::InstructionSet;
use crate::columnar::TENS;

const MAGIC: &str = "ORC";

/// Stored timestamps count from the start of 2015.
const EPOCH_SECONDS: i64 = 1_420_070_400;

/// ORC numbers the programs that write it, from 0. Readers take a number that they do not know as a sound writer.
const OWN_WRITER: u32 = u32::from_be_bytes(*b"\0tow");

/// Runs a loop with the widest instructions that the processor has. Only code that is inlined gets them.
#[inline(always)]
fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    static BEST: LazyLock<InstructionSet> = LazyLock::new(|| InstructionSet::available()[0]);
    BEST.run(work)
}

/// Why a file cannot be read.
#[derive(Debug)]
enum Fault {
    /// A clause that says what is wrong with its bytes.
    Corrupt(&'static str),
    Worded(Box<Diagnostic>),
}

type Decoded<T> = Result<T, Fault>;

impl From<Diagnostic> for Fault {
    fn from(fault: Diagnostic) -> Self {
        Self::Worded(Box::new(fault))
    }
}

impl Fault {
    fn in_file(self, name: &str) -> Diagnostic {
        match self {
            Fault::Corrupt(what) => Diagnostic::error(format!("{name} is a corrupt ORC file: {what}")),
            Fault::Worded(fault) => *fault,
        }
    }
}

/// The digits of a decimal at another scale, with halves rounded away from zero.
fn rescale(digits: i128, from: i64, to: i64) -> Option<i128> {
    let unit = TENS.get(usize::try_from(from.abs_diff(to)).ok()?).map(|&unit| unit as i128);
    match unit {
        _ if digits == 0 => Some(0),
        Some(unit) if from <= to => digits.checked_mul(unit),
        Some(unit) => Some(digits / unit + digits.signum() * i128::from((digits % unit).abs() >= unit / 2)),
        None => (from > to).then_some(0),
    }
}

/// The digits, at this scale, of a decimal as statistics spell it.
fn parse_decimal(text: &str, scale: i64) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    rescale(format!("{whole}{fraction}").parse().ok()?, fraction.len() as i64, scale)
}

#[derive(Clone, Copy)]
enum Sign {
    Signed,
    Unsigned,
}

/// The widths that integers are packed in, by their codes.
const WIDTHS: [u32; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56,
    64,
];

/// An array of a function's instances for each of the [`WIDTHS`].
macro_rules! for_each_width {
    ($function:ident) => {
        for_each_width!($function: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
    };
    ($function:ident: $($code:literal)*) => {
        [$($function::<{ WIDTHS[$code] as usize }>),*]
    };
}
use for_each_width;
