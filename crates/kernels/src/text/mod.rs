//! Kernels over text. Positions here are in bytes of UTF-8, except where a name says `unit`, for UTF-16.

mod case;
mod like;
mod order;
mod search;
mod split;
mod units;
mod view;
mod window;

pub(crate) use case::{Case, change_case};
pub(crate) use like::Like;
pub(crate) use order::{Collator, compare_units};
pub(crate) use search::Needle;
pub(crate) use split::{Separators, Splitter};
pub(crate) use units::{Position, push_units};
pub(crate) use view::{Pieces, Text, Texts, Writer, cut_texts, write_bytes, write_texts};
pub(crate) use window::Bytes;
