//! What is wrong with a file's text, and the message that says where and how to mend it.

use std::sync::Arc;

use towada_ir::limits::{DATA_DEPTH, RECORD_SIZE};
use towada_ir::{CharFormat, Diagnostic, Kind, Result, Type, excerpt};
use towada_values::{Culture, Encoding, NumberStyles, parse_f64, trim_blanks};

use super::dialect::{Dialect, RowEnd};
use super::stream::{self, TextStream};
use super::{Syntax, TextReader};

pub(super) struct Fault {
    /// The place in the block.
    pub(super) at: usize,
    problem: Box<Problem>,
}

pub(super) enum Problem {
    Encoding,
    FieldCount(usize),
    StrayQuote,
    TextAfterQuote,
    UnclosedQuote,
    /// A quote is still open at the limit of a row's size.
    LongQuote,
    LongRow,
    /// What was expected.
    Json(&'static str),
    DeepJson,
    /// The text is nothing for a null.
    Value {
        column: Arc<str>,
        ty: Type,
        text: Option<String>,
    },
}

/// How much text to keep on each side of a fault.
const CONTEXT_BYTES: usize = 4096;

impl Fault {
    #[cold]
    pub(super) fn new(at: usize, problem: Problem) -> Self {
        Self { at, problem: Box::new(problem) }
    }

    /// Whether a place in the block comes before the end of the fault's line.
    pub(super) fn reaches(&self, place: usize, text: &[u8]) -> bool {
        RowEnd::AnyBreak.next_row(text, self.at).is_none_or(|end| place < end)
    }

    /// Reads the file again from its start, to find the line. That can fail too.
    pub(super) fn explain(&self, reader: &TextReader) -> Result<Diagnostic> {
        let place = Place::find(reader, reader.offset + self.at as u64)?;
        let head = stream::head(&reader.file)?;
        let (plan, line) = (&reader.plan, quoted(&place.line_text()));
        let at = format!("{}, line {}", reader.file.listed.name, place.line);
        let error = |what: String| Diagnostic::error(format!("{at}: {what}"));
        let dialect = if let Syntax::Delimited(dialect) = &plan.syntax { Some(&**dialect) } else { None };
        let advice = Advice { reader, place: &place, dialect };
        let quoting = "if quotes are ordinary text in this file, pass `quoting: false`";
        let misread = || advice.other_delimiter().unwrap_or_else(|| advice.or_header(quoting));

        let diagnostic = match &*self.problem {
            Problem::Encoding if place.line_text().contains('\0') && !place.line_text().contains('\u{FFFD}') => {
                error(format!("the text has NUL bytes when it is read as {}", reader.encoding.name()))
            }
            Problem::Encoding => error(format!("the text is not valid {}: {line}", reader.encoding.name())),
            Problem::FieldCount(found) => {
                let fields = if *found == 1 { "field" } else { "fields" };
                let help = advice.other_delimiter().unwrap_or_else(|| advice.field_count(*found));
                error(format!("the row has {found} {fields}, not {}: {line}", plan.fields.len())).help(help)
            }
            Problem::StrayQuote => {
                error(format!("a quote stands inside a field that does not start with one: {line}")).help(misread())
            }
            Problem::TextAfterQuote => {
                error(format!("a quote opens here and is not closed at the end of a field: {line}")).help(misread())
            }
            Problem::UnclosedQuote => error(format!("a quote opens here and never closes: {line}")).help(quoting),
            Problem::LongQuote => RECORD_SIZE
                .exceeded(format_args!("{at}: a quote opens here and does not close in time"))
                .help(format!("close the quote or split the row; {quoting}")),
            Problem::LongRow => RECORD_SIZE.exceeded(format_args!("{at}: the row is too long")),
            Problem::DeepJson => DATA_DEPTH.exceeded(format_args!("{at}: arrays and objects nest too deeply")),
            Problem::Json(expected) => {
                let found = match place.rest_of_line() {
                    rest if rest.is_empty() => "the end of the line".to_owned(),
                    rest => quoted(&rest),
                };
                error(format!("invalid JSON: expected {expected}, but found {found}")).help(
                    "JSON Lines has one whole object on each line; `jq -c .` rewrites indented objects that way, \
                     and `jq -c '.[]'` an array of them",
                )
            }
            Problem::Value { column, ty, text } => {
                let (what, help) = match text {
                    Some(text) => (format!("cannot read {} as {ty}", quoted(text)), advice.bad_value(ty, text)),
                    None if dialect.is_some() => {
                        (format!("the cell is empty or null, and {ty} holds no null"), advice.null(ty))
                    }
                    None => (format!("the key is missing or null, and {ty} holds no null"), advice.null(ty)),
                };
                Diagnostic::error(format!("{at}, column `{column}`: {what}")).help(help)
            }
        };
        let undecodable = matches!(*self.problem, Problem::Encoding);
        // UTF-16 and UTF-32 spell every line break and digit with a zero byte.
        let is_narrow = matches!(reader.encoding.code_page(), 1200 | 1201 | 12000 | 12001)
            && !head.contains(&0)
            && std::str::from_utf8(&head).err().is_none_or(|error| error.error_len().is_none())
            && reader.file.listed.compression().is_none();
        Ok(match undecodable || place.line_text().contains('\0') {
            _ if head.starts_with(b"PAR1\x15") => diagnostic.help("the file is Parquet; use Extractors.Parquet()"),
            _ if head.starts_with(b"ORC") && head.contains(&0) => {
                diagnostic.help("the file is ORC; use Extractors.Orc()")
            }
            _ if is_narrow => diagnostic.help(format!(
                "the file does not look like {}; if it is UTF-8, leave `encoding` out",
                reader.encoding.name()
            )),
            true => diagnostic.help(encoding_advice(&head, reader.encoding, undecodable)),
            false => diagnostic,
        })
    }
}

fn quoted(text: &str) -> String {
    format!("`{}`", excerpt(text))
}

/// Whether a time ends with a word such as `UTC`, `PST` or `Asia/Tokyo`.
fn names_zone(time: &str) -> bool {
    let last = time.split_whitespace().next_back().unwrap_or_default();
    time.contains(':') && last.len() > 2 && last != "GMT" && last.starts_with(|c: char| c.is_ascii_uppercase())
}

fn encoding_advice(head: &[u8], encoding: Encoding, undecodable: bool) -> String {
    let name = encoding.name();
    let other = stream::wide_encoding(head).filter(|&(page, _)| page != encoding.code_page());
    match (head, other) {
        (_, Some((_, cure))) => cure.to_owned(),
        ([0x1F, 0x8B, ..], _) => "the file is compressed; give it a name that ends in .gz".to_owned(),
        ([0x28, 0xB5, 0x2F, 0xFD, ..], _) => "the file is compressed; give it a name that ends in .zst".to_owned(),
        ([b'B', b'Z', b'h', b'1'..=b'9', ..], _) => {
            "the file is compressed; give it a name that ends in .bz2".to_owned()
        }
        ([b'P', b'K', 3, 4, ..], _) => {
            "the file is a ZIP archive or a workbook; unpack it, or save it as text".to_owned()
        }
        _ if undecodable => format!(
            "pass the file's `encoding`, such as {} or Encoding.GetEncoding(\"shift_jis\")",
            if encoding == Encoding::UTF8 { "Encoding.GetEncoding(1252)" } else { "Encoding.UTF8" }
        ),
        _ => format!(
            "the line has NUL bytes when it is read as {name}; if it is UTF-16, pass `encoding: Encoding.Unicode`"
        ),
    }
}

/// A line number as an editor shows it, and the text around a place on that line.
struct Place {
    line: u64,
    /// From the start of the line.
    before: Vec<u8>,
    after: Vec<u8>,
    after_cr: bool,
    /// The lines that are skipped, and whether any text came between them and this line.
    skipped_lines: u64,
    follows_rows: bool,
}

impl Place {
    /// `offset` counts the decoded text of the reader's range.
    fn find(reader: &TextReader, mut offset: u64) -> Result<Self> {
        const PIECE: u64 = 256 << 10;
        let mut place = Self {
            line: 1,
            before: Vec::new(),
            after: Vec::new(),
            after_cr: false,
            skipped_lines: reader.plan.skip_rows,
            follows_rows: false,
        };
        let mut earlier = TextStream::open(&reader.file, 0..reader.range.start, reader.encoding)?;
        while place.pass(&earlier.take(PIECE as usize)?) {}
        let mut own =
            TextStream::open(&reader.file, reader.range.start..reader.file.listed.status.length, reader.encoding)?;
        while place.pass(&own.take(offset.min(PIECE) as usize)?) {
            offset -= offset.min(PIECE);
        }
        Ok(Self { after: own.take(CONTEXT_BYTES)?, ..place })
    }

    /// Whether there was any text to pass.
    fn pass(&mut self, text: &[u8]) -> bool {
        let mut line_start = 0;
        for at in memchr::memchr2_iter(b'\n', b'\r', text) {
            let after_cr = if at == 0 { self.after_cr } else { text[at - 1] == b'\r' };
            self.follows_rows |= self.line > self.skipped_lines && (at > line_start || !self.before.is_empty());
            self.line += u64::from(text[at] == b'\r' || !after_cr);
            line_start = at + 1;
            self.before.clear();
        }
        let room = CONTEXT_BYTES - self.before.len();
        self.before.extend(text[line_start..].iter().take(room));
        text.last().inspect(|&&last| self.after_cr = last == b'\r').is_some()
    }

    fn rest_of_line(&self) -> String {
        let end = memchr::memchr2(b'\n', b'\r', &self.after).unwrap_or(self.after.len());
        String::from_utf8_lossy(&self.after[..end]).into_owned()
    }

    fn line_text(&self) -> String {
        String::from_utf8_lossy(&self.before).trim_start_matches('\u{FEFF}').to_owned() + &self.rest_of_line()
    }

    /// The fault's line and a few after it.
    fn lines(&self) -> Vec<String> {
        let later = String::from_utf8_lossy(&self.after);
        let later = later.split(['\n', '\r']).skip(1).filter(|line| !line.is_empty()).take(4).map(str::to_owned);
        [self.line_text()].into_iter().chain(later).collect()
    }
}

/// Guesses at the cure, from the text around a fault.
struct Advice<'a> {
    reader: &'a TextReader,
    place: &'a Place,
    /// Nothing for JSON.
    dialect: Option<&'a Dialect>,
}

impl Advice<'_> {
    /// Adds the cure for a title or header, if the fault is in the first row. It leads unless the row has numbers.
    fn or_header(&self, advice: &str) -> String {
        let header = format!("if this line is a title or header, pass `skipFirstNRows: {}` or more", self.place.line);
        let has_numbers =
            self.place.line_text().split([',', ';', '\t', '|']).any(|cell| cell.trim().parse::<f64>().is_ok());
        match self.dialect.is_some() && !self.place.follows_rows {
            true if has_numbers => format!("{advice}; {header}"),
            true => format!("{header}; if not, {advice}"),
            false => advice.to_owned(),
        }
    }

    /// Another common delimiter, if it splits the lines here as the script expects and the one in use does not.
    fn other_delimiter(&self) -> Option<String> {
        let (dialect, lines) = (self.dialect?, self.place.lines());
        let width = dialect.slots.len();
        let splits = |line: &String, delimiter: &str| {
            line.split('"').step_by(2).map(|bare| bare.matches(delimiter).count()).sum::<usize>() + 1 == width
        };
        let fitting = |delimiter: &str| lines.iter().filter(|line| splits(line, delimiter)).count();
        let current = fitting(&String::from_utf8_lossy(&dialect.delimiter));
        let (_, other) = [",", ";", "\t", "|", "\u{1}"]
            .into_iter()
            .map(|other| (fitting(other), other))
            .filter(|&(count, _)| count > current && width > 1)
            .max()?;
        let shown = other.replace('\t', "\\t").replace('\u{1}', "\\u0001");
        let advice = format!("the fields seem to be separated by '{shown}'; use Extractors.Text(delimiter: '{shown}')");
        Some(if splits(&lines[0], other) && !lines[0].starts_with("sep=") { advice } else { self.or_header(&advice) })
    }

    fn field_count(&self, found: usize) -> String {
        let line = self.place.line_text();
        let delimiter = self.dialect.map_or(&[][..], |dialect| &dialect.delimiter);
        let extra = found > self.reader.plan.fields.len();
        self.or_header(match extra {
            true if line.as_bytes().ends_with(delimiter) => "declare a string column for the empty last field, since the row ends with a delimiter",
            true => "declare a column for every field, quote values that hold the `delimiter`, or pass `silent: true` to skip such rows",
            false => "check the `delimiter` and the list of columns, or pass `silent: true` to skip such rows",
        })
    }

    fn null(&self, ty: &Type) -> String {
        let line = self.place.line_text();
        let advice = format!("declare the column as {}", ty.or_null());
        match self.dialect {
            Some(dialect) if line.bytes().all(|byte| dialect.delimiter.contains(&byte)) => self.or_header(&format!(
                "remove the row, in which every cell is empty, or {advice} and filter out the nulls"
            )),
            Some(_) => self.or_header(&advice),
            None => format!("check the key's spelling; if the value may be absent, {advice}"),
        }
    }

    fn bad_value(&self, ty: &Type, text: &str) -> String {
        let number = |text: &str, styles| parse_f64(text.as_bytes(), styles, Culture::EnUs).is_ok();
        let bare = String::from_utf8_lossy(trim_blanks(text.as_bytes())).to_lowercase();
        let has_digit = text.contains(|c: char| c.is_ascii_digit());
        let as_text = "read the column as a string and convert it in the script";
        let null_words = ["null", "\\n", "na", "n/a", "#n/a", "none", "nil", "-"];
        let advice = match &ty.kind {
            _ if self.dialect.is_some() && null_words.contains(&bare.as_str()) => {
                format!("if that stands for no value, declare the column as {} and pass `nullEscape: {text:?}`", ty.or_null())
            }
            _ if self.dialect.is_some() && bare.is_empty() && text.ends_with('\r') => "the lines end with CRLF; leave `rowDelimiter` out, or make it \"\\r\\n\"".to_owned(),
            _ if bare.is_empty() => format!("quotes or blanks alone are not a null; {as_text}"),
            _ if text.starts_with('\u{FEFF}') => "the cell starts with a byte order mark, as when files are joined end to end; read them as a file set".to_owned(),
            kind if kind.is_number() && text.contains(',') && has_digit => format!("a number holds no comma, for thousands or for decimals; {as_text}"),
            kind if kind.is_integer() && text.contains(['.', 'e', 'E']) && number(text, NumberStyles::FLOAT) => {
                "an integer has no point or exponent; declare the column as decimal or double".to_owned()
            }
            kind if kind.is_number() && number(text, NumberStyles::FLOAT) => "declare a wider type, such as long, decimal or double".to_owned(),
            kind if kind.is_number() && text.contains(char::is_numeric) => {
                format!("a number has only ASCII digits, after a plain sign if any, and no unit; {as_text}")
            }
            Kind::DateTime if number(text, NumberStyles::FLOAT) => {
                format!("a number is not a date; if it is a serial day, a Unix time or yyyyMMdd, {as_text}")
            }
            Kind::DateTime if bare.starts_with("0000") => {
                format!("there is no year 0; if that stands for no date, declare the column as {} and pass `nullEscape: {text:?}`", ty.or_null())
            }
            Kind::DateTime if has_digit && names_zone(text) => format!("a zone is Z, GMT or an offset such as +09:00, and not a name; {as_text}"),
            Kind::DateTime if has_digit && bare.split(['-', '/', '.']).next().is_some_and(|year| year.len() == 4) => {
                "check that the day and the time exist, in the order year, month, day; for other layouts, read the column as a string and use DateTime.ParseExact".to_owned()
            }
            Kind::DateTime if has_digit => {
                "the month comes before the day, unless the year is first; for other layouts, read the column as a string and use DateTime.ParseExact".to_owned()
            }
            Kind::Bool if has_digit => format!("a bool is `true` or `false`; {as_text}"),
            Kind::Char if self.reader.plan.char_format == CharFormat::Code => {
                "a char is read from its decimal code, unless you pass `charFormat: \"string\"`".to_owned()
            }
            _ if self.dialect.is_none() => as_text.to_owned(),
            _ if matches!(bare.as_str(), "total" | "totals" | "sum") => "remove the row of totals".to_owned(),
            _ => format!("to make such values null, declare the column as {} and pass `silent: true`", ty.or_null()),
        };
        let advice = if has_digit && !text.contains(char::is_alphabetic) { advice } else { self.or_header(&advice) };
        self.other_delimiter().unwrap_or(advice)
    }
}
