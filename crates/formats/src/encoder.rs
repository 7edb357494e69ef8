//! Writing any format, in parts that are made in parallel and joined end to end.

use arrow_array::ArrayRef;
use towada_ir::{Bounds, Column, Diagnostic, OutputFormat, Result, Settings};

use crate::orc::OrcEncoder;
use crate::parquet::ParquetEncoder;
use crate::text::TextEncoder;
use crate::text::compression::Compression;

/// Makes the parts of one kind of file. No part depends on where in the file it will lie.
pub struct Encoder(Inner);

enum Inner {
    Text(Box<TextEncoder>),
    Groups(Box<dyn GroupEncoder>),
}

/// What a file's footer must know of one group of rows. It does not depend on where in the file the group lies.
pub type Note = Vec<u8>;

/// The encoder of a format that stores rows in groups. The methods are those of [`Encoder`].
pub(crate) trait GroupEncoder: Send {
    fn header(&self, out: &mut Vec<u8>);
    fn encode(&mut self, columns: &[ArrayRef], rows: usize, out: &mut Vec<u8>) -> Result<()>;
    fn held_bytes(&self) -> usize;
    fn flush(&mut self, out: &mut Vec<u8>) -> Result<Vec<Note>>;
    fn footer(&mut self, notes: &[Note], out: &mut Vec<u8>) -> Result<Vec<Bounds>>;
}

impl Encoder {
    /// The path is for messages. For text, its extension also picks the compression.
    pub fn new(format: &OutputFormat, columns: &[Column], path: &str, settings: &Settings) -> Result<Self> {
        if matches!(format, OutputFormat::Parquet(_) | OutputFormat::Orc(_)) && Compression::of(path).is_some() {
            let message =
                format!("cannot write {path}: a Parquet or ORC file is compressed inside, and never as a whole");
            return Err(Diagnostic::error(message)
                .help(r#"take the extension off, and pass `compression: "gzip"` or another codec"#));
        }
        Ok(Self(match format {
            OutputFormat::Text(_) | OutputFormat::JsonLines => {
                Inner::Text(Box::new(TextEncoder::new(format, columns, path, settings)?))
            }
            OutputFormat::Parquet(options) => {
                Inner::Groups(Box::new(ParquetEncoder::new(Some(options), columns, path)?))
            }
            OutputFormat::Table => Inner::Groups(Box::new(ParquetEncoder::new(None, columns, path)?)),
            OutputFormat::Orc(options) => Inner::Groups(Box::new(OrcEncoder::new(options, columns, path)?)),
        }))
    }

    /// Appends what a file starts with.
    pub fn header(&mut self, out: &mut Vec<u8>) -> Result<()> {
        match &mut self.0 {
            Inner::Text(encoder) => encoder.header(out)?,
            Inner::Groups(encoder) => encoder.header(out),
        }
        Ok(())
    }

    /// Appends these rows, or holds them until their group is full.
    pub fn encode(&mut self, columns: &[ArrayRef], rows: usize, out: &mut Vec<u8>) -> Result<()> {
        match &mut self.0 {
            Inner::Text(encoder) => encoder.encode(columns, rows, out),
            Inner::Groups(encoder) => encoder.encode(columns, rows, out),
        }
    }

    /// Whether rows wait here until a group is full, so that each file under way needs an encoder of its own.
    pub fn holds_rows(&self) -> bool {
        matches!(self.0, Inner::Groups(_))
    }

    /// The memory that waiting rows take.
    pub fn held_bytes(&self) -> usize {
        match &self.0 {
            Inner::Text(_) => 0,
            Inner::Groups(encoder) => encoder.held_bytes(),
        }
    }

    /// Appends the waiting rows, and gives a note for each group appended since the last flush.
    pub fn flush(&mut self, out: &mut Vec<u8>) -> Result<Vec<Note>> {
        match &mut self.0 {
            Inner::Text(_) => Ok(Vec::new()),
            Inner::Groups(encoder) => encoder.flush(out),
        }
    }

    /// Appends what ends a file, which so far is the header and then the groups with these notes, end to end. For a
    /// table's file, gives the bounds of each column.
    pub fn footer(&mut self, notes: &[Note], out: &mut Vec<u8>) -> Result<Vec<Bounds>> {
        match &mut self.0 {
            Inner::Text(_) => Ok(Vec::new()),
            Inner::Groups(encoder) => encoder.footer(notes, out),
        }
    }
}
