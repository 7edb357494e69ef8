//! What the footer of a Parquet or ORC file says of it, for `towada preview`.

use towada_ir::{Bounds, Diagnostic, InputFormat, Kind, Result, Type};

use crate::InputFile;

pub struct Description {
    pub writer: String,
    pub rows: u64,
    /// Row groups, or stripes.
    pub groups: usize,
    /// Each column's name, and the type that holds its values if one does.
    pub columns: Vec<(String, Option<Type>)>,
    pub leaves: Vec<LeafDescription>,
}

/// A scalar column, or a scalar inside a nested one. The words are the format's own.
pub struct LeafDescription {
    pub path: String,
    pub stored_type: String,
    pub encodings: String,
    pub codec: String,
    /// What it has besides the statistics of its groups, such as bloom filters.
    pub indexes: String,
    pub bytes: u64,
    pub nulls: Option<u64>,
    pub bounds: Bounds,
    /// The kind of the bounds.
    pub kind: Kind,
}

pub fn describe(format: &InputFormat, file: &InputFile) -> Result<Description> {
    match format {
        InputFormat::Parquet | InputFormat::Table => crate::parquet::describe(file),
        InputFormat::Orc => crate::orc::describe(file),
        InputFormat::Text(_) | InputFormat::JsonLines(_) => {
            Err(Diagnostic::error(format!("{} has no schema", file.name)))
        }
    }
}
