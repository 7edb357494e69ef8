//! Parquet, and the files of tables, which are Parquet with a few rules more.
//!
//! The `parquet` crate supplies bloom filters, and is the reference in tests. The rest is ours, because that crate
//! writes a row group only at a known place in a file, decodes the page indexes of all columns or none, and recurses
//! without limit into a schema.

mod bits;
mod codec;
mod delta;
mod metadata;
mod read;
mod schema;
mod snappy;
mod table;
mod thrift;
mod write;

pub(crate) use read::{ParquetPlan, ParquetReader, describe};
pub use table::delta_type;
use towada_ir::Diagnostic;
pub(crate) use write::ParquetEncoder;

const MAGIC: &[u8; 4] = b"PAR1";

type Result<T, E = Flaw> = std::result::Result<T, E>;

/// Why some part of a file cannot be read.
#[derive(Debug)]
enum Flaw {
    /// A clause that says what is wrong.
    Corrupt(&'static str),
    /// Corrupt too, unless more can be fetched.
    EndsEarly,
    /// A limit, or a feature that towada lacks. The file is yet to be named.
    Refused(Box<Diagnostic>),
    /// A failure that names the file already.
    Failed(Box<Diagnostic>),
}

impl Flaw {
    fn refused(refusal: Diagnostic) -> Self {
        Flaw::Refused(Box::new(refusal))
    }

    /// `place` is a file, or a column of one.
    fn at(self, place: &str) -> Diagnostic {
        match self {
            Flaw::Corrupt(problem) => Diagnostic::error(format!("{place} is corrupt: {problem}")),
            Flaw::EndsEarly => Flaw::Corrupt("its data ends early").at(place),
            Flaw::Refused(refusal) => Diagnostic { message: format!("{place}: {}", refusal.message), ..*refusal },
            Flaw::Failed(failure) => *failure,
        }
    }
}

impl From<Diagnostic> for Flaw {
    fn from(failure: Diagnostic) -> Self {
        Flaw::Failed(Box::new(failure))
    }
}

fn ensure(holds: bool, problem: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Flaw::Corrupt(problem)) }
}
