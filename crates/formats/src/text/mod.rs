//! Delimited text and JSON Lines.

pub(crate) mod compression;
mod read;
mod search;
mod sniff;
mod write;

pub(crate) use read::{TextPlan, TextReader};
pub use sniff::Guess;
pub(crate) use sniff::sniff;
pub(crate) use write::TextEncoder;
