//! Readers and writers of delimited text, JSON Lines, Parquet and ORC.
//!
//! Both sides block and hold no threads of their own. A [`ReadPlan`] opens a [`Reader`] for any range of a file,
//! and readers never talk to each other. An [`Encoder`] makes parts that are joined end to end.

mod columnar;
mod description;
mod encoder;
mod file;
mod instructions;
mod orc;
mod parquet;
mod preview;
mod reader;
mod text;

pub use columnar::order;
pub use description::{Description, LeafDescription, describe};
pub use encoder::{Encoder, Note};
pub use file::InputFile;
pub use instructions::InstructionSet;
pub use parquet::delta_type;
pub use preview::{Preview, show};
pub use reader::{Batch, ReadCounts, ReadError, ReadPlan, Reader};
pub use text::Guess;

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
