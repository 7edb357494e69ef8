//! Writing Arrow as delimited text or JSON Lines.

mod field;
mod numbers;
mod rows;
mod strings;

use std::sync::Arc;

use arrow_array::{ArrayRef, StringViewArray};
use towada_ir::{CharFormat, Column, Diagnostic, Kind, OutputFormat, Result, Settings};
use towada_values::{Culture, DateFormat, Encoding, Zone};

use self::field::Field;
use self::rows::{GROUP, Marker, Pieces};
use self::strings::{Escapes, Quoting};
use crate::text::compression::Compression;
use crate::text::search::WINDOW;
use crate::{InstructionSet, clock_of, encoding_of, refusal};

/// Makes the parts of one kind of file. Each part stands alone, so parts made in parallel are simply joined.
pub(crate) struct TextEncoder {
    style: Style,
    columns: Vec<Column>,
    /// What comes before each field, and after the last.
    markers: Vec<Vec<u8>>,
    instructions: InstructionSet,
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
    null: Vec<u8>,
    dates: DateFormat,
    zone: Zone,
    char_format: CharFormat,
}

impl TextEncoder {
    /// The path's extension picks the compression.
    pub(crate) fn new(format: &OutputFormat, columns: &[Column], path: &str, settings: &Settings) -> Result<Self> {
        let zone = clock_of(settings)?.zone;
        let date_format = |format: &str| {
            DateFormat::new(format, Culture::EnUs).map_err(|error| {
                Diagnostic::error(format!("`dateTimeFormat` is not a valid format: {}", refusal(error).message))
            })
        };
        let (style, markers, header, encoding) = match format {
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
                let null = dialect.null_text.clone().unwrap_or_default().into_bytes();
                let dates = date_format(&output.date_time_format)?;
                let row_end = dialect.row_delimiter.as_deref().filter(|text| !text.is_empty()).unwrap_or("\r\n");
                let mut markers = vec![Vec::new()];
                markers.resize(columns.len(), dialect.delimiter.to_string().into_bytes());
                markers.push(row_end.into());
                let style = Style { quoting, null, dates, zone, char_format: dialect.char_format };
                (style, markers, output.header, encoding_of(dialect.encoding)?)
            }
            OutputFormat::Parquet(_) | OutputFormat::Orc(_) | OutputFormat::Table => {
                unreachable!("only text formats come here")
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
                let (null, dates) = (b"null".to_vec(), date_format("O")?);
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
            markers,
            instructions: InstructionSet::available()[0],
            header,
            encoding,
            compression: Compression::of(path),
            path: path.to_owned(),
            text: Vec::new(),
            encoded: Vec::new(),
        })
    }

    /// Appends what a file starts with. With that alone, a compressed file is valid.
    pub(crate) fn header(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let name = |column: &Column| Arc::new(StringViewArray::from_iter_values([&column.name])) as ArrayRef;
        let names: Vec<ArrayRef> = self.columns.iter().filter(|_| self.header).map(name).collect();
        let fields: Vec<Field> = names.iter().map(|name| Field::new(&Kind::String, name, &self.style)).collect();
        self.write_part(&fields, self.header.into(), out)
    }

    /// Appends these rows.
    pub(crate) fn encode(&mut self, columns: &[ArrayRef], rows: usize, out: &mut Vec<u8>) -> Result<()> {
        let fields =
            self.columns.iter().zip(columns).map(|(column, array)| Field::new(&column.ty.kind, array, &self.style));
        let fields: Vec<Field> = fields.collect();
        if rows == 0 { Ok(()) } else { self.write_part(&fields, rows, out) }
    }

    /// Appends UTF-8, a group of rows at a time: first the pieces of each column, and then the rows.
    fn write_rows(&self, fields: &[Field], rows: usize, out: &mut Vec<u8>) {
        let mut markers = self.markers.clone();
        for (index, _) in fields.iter().enumerate().filter(|(_, field)| field.quoted_by_markers(&self.style)) {
            markers[index].push(b'"');
            markers[index + 1].insert(0, b'"');
        }
        let markers: Vec<Marker> = markers.into_iter().map(Marker::new).collect();
        let sources: Vec<&[u8]> = fields.iter().flat_map(Field::sources).copied().collect();
        let (mut columns, mut rendered) = (vec![Pieces::EMPTY; fields.len()], Vec::new());
        // The pieces of a wide row fill the cache sooner.
        let step = (GROUP * 8 / fields.len().max(1)).clamp(32, GROUP);
        for start in (0..rows).step_by(step) {
            let group = start..rows.min(start + step);
            self.instructions.run(
                #[inline(always)]
                || {
                    rendered.clear();
                    let mut first_source = 0;
                    for (field, pieces) in fields.iter().zip(&mut columns) {
                        field.lay_out(group.clone(), &self.style, first_source, pieces, &mut rendered);
                        first_source += field.sources().len() as u32;
                    }
                    rendered.extend_from_slice(&[0; WINDOW]);
                    rows::join(&columns, &rendered, &sources, &markers, group.len(), out);
                },
            );
        }
    }

    fn write_part(&mut self, fields: &[Field], rows: usize, out: &mut Vec<u8>) -> Result<()> {
        if self.encoding == Encoding::UTF8 && self.compression.is_none() {
            self.write_rows(fields, rows, out);
            return Ok(());
        }
        let mut text = std::mem::take(&mut self.text);
        text.clear();
        self.write_rows(fields, rows, &mut text);
        self.text = text;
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
