//! Files as a job names them: paths with wildcards and columns in them, and scans over such paths.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::catalog::{Id, Name};
use crate::{Column, Expr, InputFormat, Predicate, Span};

/// Reads the rows of a set of files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scan {
    pub source: ScanSource,
    pub format: InputFormat,
    /// Every field of a row in a file, used or not.
    pub fields: Vec<Column>,
    /// The columns that have one value for a whole file.
    pub virtuals: Vec<VirtualColumn>,
    /// What the scan produces, in order.
    pub columns: Vec<ScanColumn>,
    /// Set by a rewrite: a predicate over `virtuals`. No row of a file for which it is false reaches an output.
    /// A file for which it throws must be read.
    pub file_filter: Option<Expr>,
    /// Set by a rewrite, for a format that has statistics.
    pub predicate: Option<Predicate>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScanSource {
    Paths(Vec<PathPattern>),
    /// The table's rows before the job. One that the job creates has none.
    Table {
        name: Name,
        id: Id,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScanColumn {
    Field(usize),
    Virtual(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VirtualColumn {
    pub column: Column,
    pub source: VirtualSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum VirtualSource {
    /// Captured by a [`PathPart::Column`].
    Path,
    /// A `String`.
    Uri,
    /// An `I64`.
    Length,
    /// These two are `DateTime`s.
    Created,
    Modified,
}

/// A path under the root or a mount. Folders are separated by `/`, and escapes are already decoded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathPattern {
    pub parts: Vec<PathPart>,
    pub span: Span,
}

/// No part but `Text` crosses a `/`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PathPart {
    Text(String),
    /// Any text when reading; a file's number when writing.
    Any,
    /// A value, or one part of a `DateTime`. The index is into a scan's `virtuals`, or an output's input columns.
    Column(usize, Option<DatePart>),
}

/// The flag says whether the number is padded to two digits. A year has four.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DatePart {
    Year,
    Month(bool),
    Day(bool),
    Hour(bool),
    Minute(bool),
    Second(bool),
}

impl DatePart {
    /// The part as a .NET format.
    pub fn format(self) -> &'static str {
        let (format, padded) = match self {
            DatePart::Year => ("yyyy", true),
            DatePart::Month(padded) => ("MM", padded),
            DatePart::Day(padded) => ("dd", padded),
            DatePart::Hour(padded) => ("HH", padded),
            DatePart::Minute(padded) => ("mm", padded),
            DatePart::Second(padded) => ("ss", padded),
        };
        if padded { format } else { &format[..1] }
    }
}

impl PathPattern {
    /// The path, when it names one file and not a set.
    pub fn plain(&self) -> Option<String> {
        self.parts.iter().map(|part| if let PathPart::Text(text) = part { Some(text.as_str()) } else { None }).collect()
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts.iter().try_for_each(|part| match part {
            PathPart::Text(text) => f.write_str(text),
            PathPart::Any | PathPart::Column(..) => f.write_str("{*}"),
        })
    }
}
