//! How rows are laid out in a file. A text file's compression is not here: its extension gives that.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputFormat {
    Text(TextInput),
    /// One object a line; fields are found by key.
    JsonLines(CodePage),
    /// In these two, fields are found by name.
    Parquet,
    Orc,
    /// Parquet as towada writes a table's files, from which every value comes back exactly.
    Table,
}

impl InputFormat {
    pub fn has_statistics(&self) -> bool {
        matches!(self, InputFormat::Parquet | InputFormat::Orc | InputFormat::Table)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OutputFormat {
    Text(TextOutput),
    JsonLines,
    Parquet(ColumnarOutput),
    Orc(ColumnarOutput),
    Table,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnarOutput {
    /// The most that a row group or stripe holds.
    pub group_bytes: Option<u64>,
    pub group_rows: Option<u64>,
    /// One for each column. ORC has one codec for a file, so there they must agree.
    pub columns: Vec<ColumnOptions>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnOptions {
    pub codec: Codec,
    /// These two are for decimals, which are rounded to the scale.
    pub precision: u8,
    pub scale: u8,
    /// Times are truncated to it.
    pub time_unit: TimeUnit,
    pub bloom_filter: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Codec {
    Uncompressed,
    Snappy,
    Gzip,
    Brotli,
    Lz4,
    Zstd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TimeUnit {
    Days,
    Milliseconds,
    Microseconds,
}

impl Default for ColumnOptions {
    fn default() -> Self {
        Self {
            codec: Codec::Uncompressed,
            precision: 28,
            scale: 8,
            time_unit: TimeUnit::Microseconds,
            bloom_filter: false,
        }
    }
}

/// What reading and writing delimited text have in common.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextDialect {
    pub delimiter: char,
    /// One character, or CRLF. Without one, CRLF, LF and CR all end a row that is read, and CRLF is written.
    pub row_delimiter: Option<String>,
    pub quoting: bool,
    pub escape: Option<char>,
    /// The field that stands for null.
    pub null_text: Option<String>,
    pub encoding: CodePage,
    pub char_format: CharFormat,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextInput {
    pub dialect: TextDialect,
    /// Rows to skip at the start of each file.
    pub skip_rows: u64,
    /// Skip rows of the wrong shape, and make bad values null where the column allows.
    pub silent: bool,
    /// With quoting on, an empty field without quotes is null in a string column too.
    pub empty_is_null: bool,
    /// Replace invalid UTF-8 and go on.
    pub lax_utf8: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextOutput {
    pub dialect: TextDialect,
    pub header: bool,
    /// A .NET format.
    pub date_time_format: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CharFormat {
    /// The decimal code of the UTF-16 unit.
    Code,
    Character,
}

/// A character encoding, by its Windows code page number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodePage(pub u16);

impl CodePage {
    pub const UTF8: CodePage = CodePage(65001);
}

impl TextDialect {
    /// Quoted UTF-8 with this delimiter.
    pub fn new(delimiter: char) -> Self {
        Self {
            delimiter,
            row_delimiter: None,
            quoting: true,
            escape: None,
            null_text: None,
            encoding: CodePage::UTF8,
            char_format: CharFormat::Code,
        }
    }
}

impl TextInput {
    pub fn new(dialect: TextDialect) -> Self {
        Self { dialect, skip_rows: 0, silent: false, empty_is_null: false, lax_utf8: false }
    }
}

impl TextOutput {
    pub fn new(dialect: TextDialect) -> Self {
        Self { dialect, header: false, date_time_format: "O".to_owned() }
    }
}
