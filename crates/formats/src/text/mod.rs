//! Delimited text and JSON Lines.

pub(crate) mod compression;
mod read;
mod search;
mod write;

pub(crate) use read::{TextPlan, TextReader};
pub(crate) use write::TextEncoder;
