//! Readers and writers of delimited text and JSON Lines.
//!
//! Both sides block and hold no threads of their own. A [`ReadPlan`] opens a [`Reader`] for any range of a file,
//! and readers never talk to each other. An [`Encoder`] makes parts that are joined end to end.

mod compression;
mod instructions;
mod read;
mod search;
mod write;

pub use instructions::InstructionSet;
pub use read::{Batch, InputFile, ReadCounts, ReadError, ReadPlan, Reader};
pub use write::{Encoder, Note};

use towada_ir::{CodePage, Diagnostic, Result, Settings};
use towada_values::{Clock, Encoding, Exception};

fn refusal(exception: Exception) -> Diagnostic {
    Diagnostic::error(exception.message)
}

fn encoding_of(page: CodePage) -> Result<Encoding> {
    Encoding::from_code_page(page.0.into()).map_err(refusal)
}

fn clock_of(settings: &Settings) -> Result<Clock> {
    Clock::new(&settings.time_zone, settings.start_micros).map_err(refusal)
}
