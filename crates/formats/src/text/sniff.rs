//! Guessing how a text file is laid out, and its columns' types, from its first megabyte.

use std::collections::{HashMap, HashSet};
use std::io::{BufReader, Read};

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value as Json;
use towada_ir::{CodePage, Column, Diagnostic, InputFormat, Kind, Result, TextDialect, TextInput, Type, limits};
use towada_values::{Clock, DateTime, DateTimeStyles, Guid};

use super::compression::Compression;
use crate::file::OpenFile;
use crate::{InputFile, encoding_of};

const SAMPLE_BYTES: usize = 1 << 20;
const MOST_TITLE_ROWS: usize = 20;
/// The delimiter with which scripts read whole lines.
const NO_DELIMITER: char = '\u{8}';

/// A way to read a file.
pub struct Guess {
    pub format: InputFormat,
    pub fields: Vec<Column>,
    /// What the user should check.
    pub doubts: Vec<String>,
}

struct Sample {
    /// Whole lines.
    text: String,
    page: CodePage,
    /// Nothing follows, so a type need only hold what is here.
    is_whole: bool,
}

/// A byte order mark gives the encoding, and otherwise `page` does.
pub(crate) fn sniff(file: &InputFile, page: CodePage, clock: &Clock) -> Result<Guess> {
    let sample = Sample::read(file, page)?;
    let guess = json_lines(&sample, clock).unwrap_or_else(|| delimited(&sample, clock));
    match guess.fields.len() > limits::COLUMN_COUNT.max {
        true => Err(limits::COLUMN_COUNT.exceeded(format_args!("{} has too many columns", file.name))),
        false => Ok(guess),
    }
}

impl Sample {
    fn read(file: &InputFile, page: CodePage) -> Result<Self> {
        // Packed data is seldom larger than it is unpacked.
        let mut bytes = vec![0; file.status.length.min(2 * SAMPLE_BYTES as u64) as usize];
        OpenFile::open_exact(file)?.read_at(&mut bytes, 0)?;
        let mut is_whole = bytes.len() as u64 == file.status.length;
        if let Some(compression) = file.compression() {
            bytes =
                unpack_start(compression, bytes, is_whole).map_err(|error| compression.explain(&file.name, &error))?;
        }
        is_whole &= bytes.len() <= SAMPLE_BYTES;
        let marks: [(&[u8], u16); 5] = [
            (b"\xEF\xBB\xBF", 65001),
            (b"\xFF\xFE\0\0", 12000),
            (b"\0\0\xFE\xFF", 12001),
            (b"\xFF\xFE", 1200),
            (b"\xFE\xFF", 1201),
        ];
        let (mark, page) = marks
            .iter()
            .find(|mark| bytes.starts_with(mark.0))
            .map_or((0, page), |mark| (mark.0.len(), CodePage(mark.1)));
        let (encoding, mut text) = (encoding_of(page)?, Vec::new());
        let decoded = encoding.decoder().decode(&bytes[mark..bytes.len().min(SAMPLE_BYTES)], is_whole, &mut text);
        let Some(mut text) =
            decoded.ok().and_then(|()| String::from_utf8(text).ok()).filter(|text| !text.contains('\0'))
        else {
            let message = format!("{} is not Parquet, ORC, or text in {}", file.name, encoding.name());
            return Err(Diagnostic::error(message).help(match bytes.as_slice() {
                [0x1F, 0x8B, ..] => "it starts as gzip does, and is unpacked if its name ends in .gz",
                start if start.iter().take(64).any(|&byte| byte == 0) => "if it is UTF-16, add --encoding utf-16",
                _ => "if it is text, name its encoding, as in --encoding windows-1252",
            }));
        };
        if let Some(end) = text.rfind(['\n', '\r']).filter(|_| !is_whole) {
            text.truncate(end + 1);
        }
        Ok(Self { text, page, is_whole })
    }
}

fn unpack_start(compression: Compression, packed: Vec<u8>, is_whole: bool) -> std::io::Result<Vec<u8>> {
    let (reader, mut start) = (compression.unpack(BufReader::new(std::io::Cursor::new(packed)))?, Vec::new());
    match reader.take(SAMPLE_BYTES as u64 + 1).read_to_end(&mut start) {
        Err(error) if is_whole || start.is_empty() => Err(error),
        _ => Ok(start),
    }
}

/// A field as it is spelt, within its quotes if it has them.
#[derive(Clone, Copy)]
struct Cell<'a> {
    text: &'a str,
    is_quoted: bool,
}

impl Cell<'_> {
    fn is_word(&self) -> bool {
        self.text.starts_with(char::is_alphabetic) && self.text.len() <= 40
    }

    fn is_year(&self) -> bool {
        matches!(self.text.parse(), Ok(1900..2100u16))
    }
}

/// The rows of a sample, with none for a blank line. Nothing, if a quote is out of place.
fn cut(sample: &Sample, delimiter: char, quoting: bool) -> Option<Vec<Vec<Cell<'_>>>> {
    let (mut rest, mut rows, mut row) = (sample.text.as_str(), Vec::new(), Vec::new());
    while !rest.is_empty() || !row.is_empty() {
        let is_quoted = quoting && rest.starts_with('"');
        let length = if is_quoted {
            let mut quotes = rest.match_indices('"').map(|quote| quote.0 + 1).skip(1).step_by(2);
            match quotes.find(|&end| !rest[end..].starts_with('"')) {
                Some(end) => end,
                None => return (!sample.is_whole && !rows.is_empty()).then_some(rows),
            }
        } else {
            rest.find([delimiter, '\r', '\n']).unwrap_or(rest.len())
        };
        let text = if is_quoted { &rest[1..length - 1] } else { &rest[..length] };
        if quoting && !is_quoted && text.contains('"') {
            return None;
        }
        row.push(Cell { text, is_quoted });
        rest = &rest[length..];
        if let Some(after) = rest.strip_prefix(delimiter) {
            rest = after;
            continue;
        }
        rest = ["\r\n", "\n", "\r"].iter().find_map(|end| rest.strip_prefix(end)).or(rest.is_empty().then_some(""))?;
        if row.len() == 1 && !is_quoted && text.trim().is_empty() {
            row.clear();
        }
        rows.push(std::mem::take(&mut row));
    }
    Some(rows)
}

/// The sample under one dialect.
struct Reading<'a> {
    dialect: TextDialect,
    rows: Vec<Vec<Cell<'a>>>,
    /// The commonest number of fields, the first row that has it, and how many later rows have another.
    width: usize,
    first: usize,
    ragged: usize,
}

impl<'a> Reading<'a> {
    fn new(sample: &'a Sample, delimiter: char, quoting: bool) -> Option<Self> {
        let (rows, mut counts) = (cut(sample, delimiter, quoting)?, HashMap::<usize, usize>::new());
        rows.iter().filter(|row| !row.is_empty()).for_each(|row| *counts.entry(row.len()).or_default() += 1);
        let width = counts.into_iter().max_by_key(|&(width, count)| (count, width)).map_or(1, |common| common.0);
        let mut first = rows.iter().position(|row| row.len() == width).unwrap_or(0);
        // A spreadsheet pads a title to the width of the table.
        let is_title = |row: &&Vec<Cell>| row.iter().skip(1).all(|cell| cell.text.is_empty());
        let titles = rows[first..].iter().take(MOST_TITLE_ROWS).take_while(is_title).count();
        let is_header = |row: &Vec<Cell>| row.len() == width && row.iter().all(|cell| cell.is_word() || cell.is_year());
        if width > 1 && rows.get(first + titles).is_some_and(is_header) {
            first += titles;
        }
        let ragged = rows[first..].iter().filter(|row| !row.is_empty() && row.len() != width).count();
        let dialect = TextDialect { quoting, encoding: sample.page, ..TextDialect::new(delimiter) };
        Some(Self { dialect, rows, width, first, ragged })
    }
}

fn delimited(sample: &Sample, clock: &Clock) -> Guess {
    let reading = |delimiter| Reading::new(sample, delimiter, true).or_else(|| Reading::new(sample, delimiter, false));
    // A mark that keeps parting pairs of quotes is part of the text, as in a web server's log.
    let parts_quotes = |row: &&Vec<Cell>| row.iter().any(|cell| cell.text.matches('"').count() % 2 == 1);
    let is_likely = |reading: &Reading| {
        2 * reading.rows.iter().filter(parts_quotes).count() <= reading.rows.len()
            && reading.width > 1
            && reading.first < MOST_TITLE_ROWS
            && 5 * reading.ragged < reading.rows.len()
    };
    let likely = ['\t', ';', '|', ','].into_iter().filter_map(reading).filter(is_likely);
    let best = likely
        .min_by_key(|reading| (reading.ragged, !reading.dialect.quoting, reading.first, usize::MAX - reading.width));
    let Reading { mut dialect, rows, width, first, ragged } =
        best.or_else(|| reading(NO_DELIMITER)).expect("without quotes any text has rows");

    // With one column, a blank line is a row.
    let blank = [Cell { text: "", is_quoted: false }];
    let rows: Vec<&[Cell]> = rows[first..]
        .iter()
        .map(|row| if row.is_empty() { &blank[..] } else { row })
        .filter(|row| row.len() == width)
        .collect();
    let types = |rows: &[&[Cell]], null: Option<&str>| -> Vec<Type> {
        let is_null = |cell: Cell| !cell.is_quoted && (cell.text.is_empty() || Some(cell.text) == null);
        let column = |index: usize| {
            rows.iter().map(|row| (!is_null(row[index])).then_some(row[index].text.trim())).collect::<Vec<_>>()
        };
        (0..width).map(|index| type_of_texts(&column(index), sample.is_whole, clock)).collect()
    };
    let typed = |types: &[Type]| types.iter().filter(|ty| ty.kind != Kind::String).count();
    let (top, body) = rows.split_first().map_or((&[][..], &[][..]), |(top, body)| (top, body));
    let is_there = |mark: &&str| body.iter().copied().flatten().any(|cell| cell.text == *mark);
    // Among words, `NA` may well be Namibia or North America.
    let is_text = |mark: &str| {
        let holds = |index: usize| body.iter().any(|row| row[index].text == mark);
        mark == "NA" && types(body, Some(mark)).iter().enumerate().any(|(at, ty)| ty.kind == Kind::String && holds(at))
    };
    let marks = ["NULL", "\\N", "NA", "N/A", "null"].into_iter().filter(is_there).filter(|m| !is_text(m)).map(Some);
    let null = marks.chain([None]).max_by_key(|&null| typed(&types(body, null))).flatten();
    dialect.null_text = null.map(str::to_owned);

    let (below, throughout, mut doubts) = (types(body, null), types(&rows, null), Vec::new());
    let is_name = |(index, cell): (usize, &Cell)| cell.is_word() && body.iter().all(|row| row[index].text != cell.text);
    let is_year = |(index, cell): (usize, &Cell)| cell.is_year() && !body.iter().any(|row| row[index].is_year());
    let cells = || top.iter().enumerate();
    let is_certain = typed(&below) > typed(&throughout);
    let has_header = is_certain
        || (width > 1 && !body.is_empty() && cells().any(is_name) && cells().all(|at| is_name(at) || is_year(at)));
    if top.is_empty() {
        doubts.push("The file has no rows.".to_owned());
    } else if dialect.delimiter == NO_DELIMITER && sample.text.contains(['\t', ';', '|', ',']) {
        doubts.push("No delimiter gives most rows the same number of fields, so each line is one value.".to_owned());
    } else if !is_certain && (typed(&below) == 0 || cells().any(is_name)) {
        doubts.push(format!("Check that row {} is {}.", first + 1, if has_header { "a header" } else { "data" }));
    }
    if first > 0 && !is_certain {
        doubts.push(format!("What is above row {} does not fit the table, and is skipped.", first + 1));
    }
    if ragged > 0 {
        doubts.push(format!("Not every row has {width} fields: `silent` skips the others, {ragged} in the sample."));
        doubts.push("It also makes null of a value that does not fit its type, or skips its row.".to_owned());
    }
    let mut taken = HashSet::new();
    let column = |(index, ty): (usize, Type)| {
        let words =
            top.get(index).filter(|_| has_header).map_or("", |cell| cell.text).split(|c: char| !c.is_alphanumeric());
        let name: String =
            words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").chars().take(100).collect();
        let name = if name.is_empty() { format!("column{}", index + 1) } else { name };
        let mut numbered = std::iter::once(name.clone()).chain((index + 1..).map(|number| format!("{name}_{number}")));
        Column::new(numbered.find(|name| taken.insert(name.clone())).expect("some number is free"), ty)
    };
    let fields = if has_header { below } else { throughout }.into_iter().enumerate().map(column).collect();
    let input =
        TextInput { skip_rows: first as u64 + u64::from(has_header), silent: ragged > 0, ..TextInput::new(dialect) };
    Guess { format: InputFormat::Text(input), fields, doubts }
}

/// The narrowest type that loses nothing. If the file goes on, it leaves room for nulls and larger numbers.
fn type_of_texts(texts: &[Option<&str>], is_whole: bool, clock: &Clock) -> Type {
    let all = |test: &dyn Fn(&str) -> bool| texts.iter().flatten().all(|text| test(text));
    // A leading zero or a plus marks a code, such as a postcode or a telephone number.
    let is_number = |text: &str| {
        let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
        matches!(digits, [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.' | b'e' | b'E', ..] | [b'.', b'0'..=b'9', ..])
            && text.parse().is_ok_and(f64::is_finite)
    };
    // Long fractions are printed doubles, unless some number has more digits than a double keeps.
    let digits = |text: &str| text.bytes().filter(u8::is_ascii_digit).skip_while(|&digit| digit == b'0').count();
    let fit_double = all(&|text| digits(text) <= 17);
    let is_exact = |text: &str| {
        let is_short = text.split_once('.').is_none_or(|parts| parts.1.len() <= 8);
        !text.contains(['e', 'E']) && text.len() <= 28 && (is_short || !fit_double)
    };
    // Whether the day or the month comes first is known only if some day is past the twelfth.
    let is_plain_date =
        |text: &str| match text.split(['/', '-']).map(|part| part.parse::<u32>().ok()).collect::<Vec<_>>()[..] {
            [Some(1000..), Some(_), _, ..] | [Some(_), Some(13..), _, ..] => true,
            _ => {
                text.contains(|c: char| c.is_ascii_digit())
                    && text.split(' ').count() > 2
                    && text.contains(|c: char| c.is_ascii_lowercase())
            }
        };
    let kind = match texts.iter().flatten().next() {
        None => Kind::String,
        _ if all(&|text| text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")) => Kind::Bool,
        _ if is_whole && all(&|text| is_number(text) && text.parse::<i32>().is_ok()) => Kind::I32,
        _ if all(&|text| is_number(text) && text.parse::<i64>().is_ok()) => Kind::I64,
        _ if all(&|text| is_number(text) && is_exact(text)) => Kind::Decimal,
        _ if all(&|text| (is_number(text) && text.len() <= 26) || ["NaN", "Infinity", "-Infinity"].contains(&text)) => {
            Kind::F64
        }
        _ if all(&|text| text.len() >= 36 && Guid::parse(text.as_bytes()).is_ok()) => Kind::Guid,
        _ if all(&|text| text.len() >= 8 && DateTime::parse(text.as_bytes(), DateTimeStyles::NONE, clock).is_ok())
            && texts.iter().flatten().any(|text| is_plain_date(text)) =>
        {
            Kind::DateTime
        }
        _ => Kind::String,
    };
    Type { nullable: kind == Kind::String || !is_whole || texts.contains(&None), kind }
}

/// An object's members, in the order of its text.
struct Members(Vec<(String, Json)>);

impl<'de> Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

fn json_lines(sample: &Sample, clock: &Clock) -> Option<Guess> {
    let lines = sample.text.lines().filter(|line| !line.trim().is_empty());
    let rows: Vec<Members> = lines.map_while(|line| serde_json::from_str(line).ok()).collect();
    let (mut names, mut values) = (Vec::new(), HashMap::<&str, Vec<&Json>>::new());
    for (name, value) in rows.iter().flat_map(|row| &row.0) {
        values.entry(name).or_insert_with(|| (names.push(name.as_str()), Vec::new()).1).push(value);
    }
    let column = |name: &&str| {
        let ty = type_of_json(&values[name], sample.is_whole, clock);
        Column::new(*name, if values[name].len() < rows.len() { ty.or_null() } else { ty })
    };
    let fields: Vec<Column> = names.iter().map(column).collect();
    (!fields.is_empty()).then_some(Guess { format: InputFormat::JsonLines(sample.page), fields, doubts: Vec::new() })
}

/// A string takes any value, as its JSON text.
fn type_of_json(values: &[&Json], is_whole: bool, clock: &Clock) -> Type {
    let present = || values.iter().filter(|value| !value.is_null());
    let kind = match present().next() {
        None => Kind::String,
        _ if present().all(|value| value.is_boolean()) => Kind::Bool,
        _ if is_whole && present().all(|value| value.as_i64().is_some_and(|number| i32::try_from(number).is_ok())) => {
            Kind::I32
        }
        _ if present().all(|value| value.is_i64()) => Kind::I64,
        _ if present().all(|value| value.is_u64()) => Kind::U64,
        _ if present().all(|value| value.is_number()) => Kind::F64,
        _ if present().all(|value| value.is_array()) => {
            let items: Vec<&Json> = present().filter_map(|value| value.as_array()).flatten().collect();
            Kind::Array(type_of_json(&items, is_whole, clock).into())
        }
        _ if present().all(|value| value.is_string()) => {
            let kind = type_of_texts(&present().map(|value| value.as_str()).collect::<Vec<_>>(), is_whole, clock).kind;
            if matches!(kind, Kind::DateTime | Kind::Guid) { kind } else { Kind::String }
        }
        _ => Kind::String,
    };
    Type { nullable: kind.is_reference() || !is_whole || present().count() < values.len(), kind }
}
