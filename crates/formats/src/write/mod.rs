//! Writing Arrow as delimited text or JSON Lines.

mod field;
mod strings;

use std::sync::Arc;

use arrow_array::{ArrayRef, StringViewArray};
use towada_ir::{CharFormat, Column, Diagnostic, Kind, OutputFormat, Result, Settings};
use towada_values::{Culture, DateFormat, Encoding, Zone};

use self::field::Field;
use self::strings::{Escapes, Marker, Quoting};
use crate::compression::Compression;
use crate::{clock_of, encoding_of, refusal};

/// Makes the parts of one kind of file. Each part stands alone, so parts made in parallel are simply joined.
pub struct Encoder {
    style: Style,
    columns: Vec<Column>,
    /// What comes before a row, and after each of its fields.
    row_start: Marker,
    field_ends: Vec<Marker>,
    header: bool,
    encoding: Encoding,
    compression: Option<Compression>,
    path: String,
    /// UTF-8 that is yet to be encoded or compressed, and encoded text that is yet to be compressed.
    text: Vec<u8>,
    encoded: Vec<u8>,
}

/// How single values are written.
struct Style {
    quoting: Quoting,
    null: Marker,
    dates: DateFormat,
    zone: Zone,
    char_format: CharFormat,
}

impl Encoder {
    /// The path's extension picks the compression.
    pub fn new(format: &OutputFormat, columns: &[Column], path: &str, settings: &Settings) -> Result<Self> {
        let zone = clock_of(settings)?.zone;
        let date_format = |format: &str| {
            DateFormat::new(format, Culture::EnUs).map_err(|error| {
                Diagnostic::error(format!("`dateTimeFormat` is not a valid format: {}", refusal(error).message))
            })
        };
        let (style, mut markers, header, encoding) = match format {
            OutputFormat::Text(output) => {
                if let Some(column) = columns.iter().find(|column| column.ty.kind.is_nested()) {
                    let message =
                        format!("this outputter cannot write column `{}`, of type {}", column.name, column.ty);
                    return Err(Diagnostic::error(message).help("make a string of it, or use Outputters.Json()"));
                }
                let dialect = &output.dialect;
                let quoting = match dialect.escape.filter(|&escape| escape != '"' || !dialect.quoting) {
                    Some(escape) => Quoting::Escapes(Escapes::new(escape, dialect.delimiter, dialect.quoting)),
                    None if dialect.quoting => Quoting::Quotes,
                    None => Quoting::None,
                };
                let null = Marker::new(dialect.null_text.as_deref().unwrap_or_default().as_bytes());
                let dates = date_format(&output.date_time_format)?;
                let row_end = dialect.row_delimiter.as_deref().filter(|text| !text.is_empty()).unwrap_or("\r\n");
                let mut markers = vec![Vec::new()];
                markers.resize(columns.len(), dialect.delimiter.to_string().into_bytes());
                markers.push(row_end.into());
                let style = Style { quoting, null, dates, zone, char_format: dialect.char_format };
                (style, markers, output.header, encoding_of(dialect.encoding)?)
            }
            OutputFormat::JsonLines => {
                let key = |(index, column): (usize, &Column)| {
                    let mut text = vec![if index == 0 { b'{' } else { b',' }];
                    Quoting::Json.write(column.name.as_bytes(), column.name.len(), &mut text);
                    text.push(b':');
                    text
                };
                let end = if columns.is_empty() { "{}\n" } else { "}\n" };
                let markers = columns.iter().enumerate().map(key).chain([end.into()]).collect();
                let (null, dates) = (Marker::new(b"null"), date_format("O")?);
                (
                    Style { quoting: Quoting::Json, null, dates, zone, char_format: CharFormat::Character },
                    markers,
                    false,
                    Encoding::UTF8,
                )
            }
        };
        Ok(Self {
            style,
            columns: columns.to_vec(),
            row_start: Marker::new(&markers.remove(0)),
            field_ends: markers.iter().map(|text| Marker::new(text)).collect(),
            header,
            encoding,
            compression: Compression::of(path),
            path: path.to_owned(),
            text: Vec::new(),
            encoded: Vec::new(),
        })
    }

    /// Appends what a file starts with. With that alone, a compressed file is valid.
    pub fn header(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let name = |column: &Column| Arc::new(StringViewArray::from_iter_values([&column.name])) as ArrayRef;
        let names: Vec<ArrayRef> = self.columns.iter().filter(|_| self.header).map(name).collect();
        let fields: Vec<Field> = names.iter().map(|name| Field::new(&Kind::String, name, &self.style)).collect();
        self.write_part(&fields, self.header.into(), out)
    }

    /// Appends these rows.
    pub fn encode(&mut self, columns: &[ArrayRef], rows: usize, out: &mut Vec<u8>) -> Result<()> {
        let fields =
            self.columns.iter().zip(columns).map(|(column, array)| Field::new(&column.ty.kind, array, &self.style));
        let fields: Vec<Field> = fields.collect();
        if rows == 0 { Ok(()) } else { self.write_part(&fields, rows, out) }
    }

    fn write_part(&mut self, fields: &[Field], rows: usize, out: &mut Vec<u8>) -> Result<()> {
        let direct = self.encoding == Encoding::UTF8 && self.compression.is_none();
        self.text.clear();
        let text = if direct { &mut *out } else { &mut self.text };
        for row in 0..rows {
            self.row_start.write(text);
            for (field, end) in fields.iter().zip(&self.field_ends) {
                field.write(row, &self.style, text);
                end.write(text);
            }
        }
        let mut bytes = &self.text;
        if self.encoding != Encoding::UTF8 {
            self.encoded.clear();
            let text = simdutf8::basic::from_utf8(&self.text).expect("strings and formats are UTF-8");
            // A code page writes `?` for what it lacks, as Windows does. ASCII is not a code page.
            if let Some(lacking) =
                self.encoding.encode(text, &mut self.encoded).filter(|_| self.encoding.code_page() == 20127)
            {
                let message =
                    format!("cannot write {}: ASCII has no `{lacking}` (U+{:04X})", self.path, u32::from(lacking));
                return Err(Diagnostic::error(message).help("pass another `encoding`, such as Encoding.UTF8"));
            }
            bytes = &self.encoded;
        }
        match self.compression {
            Some(compression) => {
                compression.pack(bytes, out).map_err(|error| Diagnostic::io("compress", &self.path, &error))?
            }
            None => out.extend_from_slice(bytes),
        }
        Ok(())
    }
}
