//! `towada preview`: a file's first rows, what its footer says, and an `EXTRACT` that reads it.

use std::path::{Path, PathBuf};

use clap::Args;
use console::{Alignment, measure_text_width, pad_str, truncate_str};
use towada::Diagnostic;
use towada_formats::{Description, Guess, InputFile, LeafDescription, Preview as Look, show};
use towada_ir::{CodePage, InputFormat, TextInput, Value};
use towada_storage::Location;
use towada_values::Encoding;

use super::report::escape;
use super::{Stop, print};

/// The widest that a value is shown.
const CELL_WIDTH: usize = 40;

#[derive(Args)]
pub(crate) struct Preview {
    /// Delimited text, JSON Lines, Parquet or ORC: a path, or an s3://, abfss:// or gs:// URL
    file: PathBuf,
    /// How many rows to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
    rows: usize,
    /// The encoding of text that has no byte order mark, such as windows-1252 or shift_jis
    #[arg(long, value_name = "NAME", default_value = "utf-8", value_parser = code_page)]
    encoding: CodePage,
}

fn code_page(name: &str) -> Result<CodePage, String> {
    let encoding = name.parse().map_or_else(|_| Encoding::from_name(name), Encoding::from_code_page);
    encoding.map(|encoding| CodePage(encoding.code_page())).map_err(|error| error.message.to_string())
}

impl Preview {
    pub(crate) fn execute(self) -> Result<(), Stop> {
        let name = self.file.display().to_string();
        let failure = |error| Diagnostic::io("read", &name, &error);
        let location = Location::parse(&self.file).map_err(failure)?;
        let file = InputFile { status: location.status().map_err(failure)?, location, name };
        let mut look = Look::new(&file, self.encoding)?;
        let Guess { fields, doubts, .. } = &mut look.guess;
        for field in fields.extract_if(.., |field| field.name.is_empty() || escape(&field.name) != *field.name) {
            doubts.push(format!("`{}` is left out: a script cannot spell its name.", field.name));
        }

        // What the footer says is worth having even if the rows cannot be read.
        let (rows, mut parts) = (look.rows(&file, self.rows), Vec::new());
        if let Ok(rows) = &rows
            && !look.guess.fields.is_empty()
        {
            parts.push(table(
                &look.guess.fields.iter().map(|field| &*field.name).collect::<Vec<_>>(),
                rows,
                usize::MAX,
            ));
        }
        if let Some(description) = &look.description {
            parts.push(footer(description, &look.guess.format, file.status.length)?);
        }
        parts.push(extract(&look.guess, &file.location));
        print(&parts.join("\n"))?;
        Ok(rows.map(drop)?)
    }
}

/// Aligned columns under a rule. The column `whole` is not cut short.
fn table(header: &[&str], rows: &[Vec<String>], whole: usize) -> String {
    let cell = |(index, text): (usize, &str)| {
        let text = escape(&towada_ir::excerpt(text));
        if index == whole || measure_text_width(&text) <= CELL_WIDTH {
            text
        } else {
            truncate_str(&text, CELL_WIDTH, "...").into_owned()
        }
    };
    let mut lines: Vec<Vec<String>> = vec![header.iter().copied().enumerate().map(cell).collect()];
    lines.extend(rows.iter().map(|row| row.iter().map(String::as_str).enumerate().map(cell).collect()));
    let width = |index: usize| lines.iter().map(|line| measure_text_width(&line[index])).max().unwrap_or(0);
    let widths: Vec<usize> = (0..header.len()).map(width).collect();
    lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    let line = |line: &Vec<String>| {
        let cells: Vec<_> =
            line.iter().zip(&widths).map(|(text, &width)| pad_str(text, width, Alignment::Left, None)).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    lines.iter().map(line).collect()
}

fn footer(description: &Description, format: &InputFormat, bytes: u64) -> Result<String, Diagnostic> {
    let Description { writer, rows, groups, leaves, .. } = description;
    let (format, group) = if *format == InputFormat::Orc { ("ORC", "stripe") } else { ("Parquet", "row group") };
    let count = |count: u64, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let writer =
        if writer.is_empty() { String::new() } else { format!(", written by {}", escape(&towada_ir::excerpt(writer))) };
    let row = |leaf: &LeafDescription| {
        let bound = |bound: &Option<Value>| bound.as_ref().map_or(Ok(String::new()), |value| show(value, &leaf.kind));
        let words = [&leaf.path, &leaf.stored_type, &leaf.encodings, &leaf.codec, &leaf.indexes].map(String::clone);
        let nulls = leaf.nulls.map_or(String::new(), |nulls| nulls.to_string());
        Ok([&words[..], &[leaf.bytes.to_string(), nulls, bound(&leaf.bounds.least)?, bound(&leaf.bounds.greatest)?]]
            .concat())
    };
    let header = ["column", "type", "encoding", "codec", "index", "bytes", "nulls", "least", "greatest"];
    let columns = table(&header, &leaves.iter().map(row).collect::<Result<Vec<_>, Diagnostic>>()?, 0);
    Ok(format!(
        "{format}: {} in {}, {}{writer}\n\n{columns}",
        count(*rows, "row"),
        count(*groups as u64, group),
        count(bytes, "byte")
    ))
}

fn extract(guess: &Guess, location: &Location) -> String {
    let (root, path) = path_in_script(location);
    let root = root.map(|root| format!("Run with --root {root}"));
    let comments: String = root.iter().chain(&guess.doubts).map(|text| format!("// {}\n", escape(text))).collect();
    if guess.fields.is_empty() {
        return comments;
    }
    // Brackets let a name be a keyword, or have spaces and dots.
    let fields: Vec<_> =
        guess.fields.iter().map(|field| format!("    [{}] {}", field.name.replace(']', "]]"), field.ty)).collect();
    let (extractor, arguments) = match &guess.format {
        InputFormat::Text(text) => text_extractor(text),
        InputFormat::JsonLines(page) => ("Json", Vec::from_iter(encoding(*page))),
        InputFormat::Parquet | InputFormat::Table => ("Parquet", Vec::new()),
        InputFormat::Orc => ("Orc", Vec::new()),
    };
    format!(
        "{comments}@rows = EXTRACT\n{}\nFROM \"{path}\"\nUSING Extractors.{extractor}({});\n",
        fields.join(",\n"),
        arguments.join(", ")
    )
}

fn text_extractor(input: &TextInput) -> (&'static str, Vec<String>) {
    let dialect = &input.dialect;
    let (name, delimiter) = match dialect.delimiter {
        ',' => ("Csv", None),
        '\t' => ("Tsv", None),
        '\u{8}' => ("Text", Some(r"delimiter: '\b'".to_owned())),
        other => ("Text", Some(format!("delimiter: '{other}'"))),
    };
    let arguments = [
        delimiter,
        (!dialect.quoting).then(|| "quoting: false".to_owned()),
        (input.skip_rows > 0).then(|| format!("skipFirstNRows: {}", input.skip_rows)),
        dialect.null_text.as_ref().map(|null| format!("nullEscape: {null:?}")),
        input.silent.then(|| "silent: true".to_owned()),
        encoding(dialect.encoding),
    ];
    (name, arguments.into_iter().flatten().collect())
}

fn encoding(page: CodePage) -> Option<String> {
    match page.0 {
        65001 => None,
        1200 => Some("encoding: Encoding.Unicode".to_owned()),
        1201 => Some("encoding: Encoding.BigEndianUnicode".to_owned()),
        number => Some(format!("encoding: Encoding.GetEncoding({number})")),
    }
}

/// The file's path under the current folder, or else a root and its name there.
fn path_in_script(location: &Location) -> (Option<String>, String) {
    let here = std::env::current_dir().and_then(std::fs::canonicalize).ok();
    let real = location.as_local().and_then(|path| path.canonicalize().ok());
    let whole = real.as_ref().map_or_else(|| location.to_string(), |path| path.display().to_string());
    let (root, path) =
        match real.as_deref().zip(here).and_then(|(real, here)| real.strip_prefix(here).ok()).and_then(Path::to_str) {
            Some(path) => (None, path),
            None => whole
                .rsplit_once('/')
                .map_or((None, whole.as_str()), |(root, name)| (Some(if root.is_empty() { "/" } else { root }), name)),
        };
    let spell = |character: char| {
        let text = character.to_string();
        let is_plain = !"%{}\"\\".contains(character) && escape(&text) == text;
        if is_plain { text } else { text.bytes().map(|byte| format!("%{byte:02X}")).collect() }
    };
    (root.map(str::to_owned), format!("/{}", path.chars().map(spell).collect::<String>()))
}
