//! The parameters of the Parquet and ORC outputters.

use towada_ir::{Codec, Column, ColumnOptions, ColumnarOutput, Diagnostic, Kind, Result, TimeUnit, closest, excerpt};

use super::format::named;
use crate::script::{Compiler, suggesting};
use crate::syntax::ast::{Argument, Expr};

const PARAMETERS: [&str; 5] = ["rowGroupSize", "rowGroupRows", "columnOptions", "compression", "bloomFilter"];

const CODECS: [(&str, Codec); 6] = [
    ("uncompressed", Codec::Uncompressed),
    ("snappy", Codec::Snappy),
    ("gzip", Codec::Gzip),
    ("brotli", Codec::Brotli),
    ("lz4", Codec::Lz4),
    ("zstd", Codec::Zstd),
];

const TIME_UNITS: [(&str, TimeUnit); 3] =
    [("micro", TimeUnit::Microseconds), ("milli", TimeUnit::Milliseconds), ("days", TimeUnit::Days)];

impl Compiler<'_> {
    /// `columns` are those that are written.
    pub(super) fn columnar_output(&self, arguments: &[Argument], columns: &[Column]) -> Result<ColumnarOutput> {
        let mut parameters = named(arguments, &PARAMETERS, None)?;
        // A column's own codec wins, wherever it is written.
        parameters.sort_by_key(|parameter| parameter.0 != "compression");
        let mut output =
            ColumnarOutput { columns: vec![ColumnOptions::default(); columns.len()], ..ColumnarOutput::default() };
        for (name, value) in parameters {
            self.columnar_parameter(name, value, columns, &mut output).map_err(|error| error.at(value.span))?;
        }
        Ok(output)
    }

    fn columnar_parameter(&self, name: &str, value: &Expr, columns: &[Column], to: &mut ColumnarOutput) -> Result<()> {
        let positive = || {
            let count = self.constant(value, &crate::csharp::Ty::LONG)?.as_i64().filter(|count| *count > 0);
            count.map(i64::cast_unsigned).ok_or_else(|| Diagnostic::error(format!("`{name}` must be 1 or more")))
        };
        let text = || self.optional_text(value).map(Option::unwrap_or_default);
        match name {
            "rowGroupSize" => to.group_bytes = Some(positive()?.saturating_mul(1 << 20)),
            "rowGroupRows" => to.group_rows = Some(positive()?),
            "compression" => {
                let codec = choice(&CODECS, "codec", &text()?)?;
                to.columns.iter_mut().for_each(|column| column.codec = codec);
            }
            "bloomFilter" => {
                for name in items(&text()?) {
                    to.columns[filtered_column(name, columns)?].bloom_filter = true;
                }
            }
            _ => items(&text()?).try_for_each(|option| column_option(option, columns, &mut to.columns))?,
        }
        Ok(())
    }
}

/// ORC has one codec for a file, and no Brotli.
pub(super) fn check_orc(output: &ColumnarOutput) -> Result<()> {
    let fault = if output.columns.iter().any(|column| column.codec == Codec::Brotli) {
        "ORC has no brotli codec"
    } else if output.columns.windows(2).any(|pair| pair[0].codec != pair[1].codec) {
        "all the columns of an ORC file have one codec"
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(fault).help(r#"set it for the whole file, as in `compression: "zstd"`"#))
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn choice<T: Copy>(choices: &[(&str, T)], what: &str, text: &str) -> Result<T> {
    let found = choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(text.trim()));
    found.map(|choice| choice.1).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
        Diagnostic::error(format!("`{}` is not a {what}", excerpt(text))).help(format!("use {}", names.join(", ")))
    })
}

fn filtered_column(name: &str, columns: &[Column]) -> Result<usize> {
    let Some(index) = columns.iter().position(|column| &*column.name == name) else {
        let error = Diagnostic::error(format!("the output has no column `{}`", excerpt(name)));
        return Err(suggesting(error, closest(name, columns.iter().map(|column| &*column.name))));
    };
    if columns[index].ty.kind.is_nested() {
        return Err(Diagnostic::error(format!("`{name}` is a `{}`, which has no bloom filter", columns[index].ty)));
    }
    Ok(index)
}

/// One `INDEX[:PRECISION][.SCALE][~CODEC]` or `INDEX:UNIT[~CODEC]`.
fn column_option(text: &str, columns: &[Column], options: &mut [ColumnOptions]) -> Result<()> {
    fn split(text: &str, mark: char) -> (&str, Option<&str>) {
        text.split_once(mark).map_or((text, None), |(head, tail)| (head.trim(), Some(tail.trim())))
    }
    let invalid = |why: String| Diagnostic::error(format!("the column option `{}` {why}", excerpt(text)));
    let malformed =
        || invalid("is malformed".into()).help("write INDEX[:PRECISION][.SCALE][~CODEC] or INDEX:UNIT[~CODEC]");
    let (head, codec) = split(text, '~');
    let (head, scale) = split(head, '.');
    let (index, precision) = split(head, ':');
    let index: usize = index.parse().map_err(|_| malformed())?;
    let Some((column, options)) = columns.get(index).zip(options.get_mut(index)) else {
        return Err(invalid(format!("names no column: they count from 0 to {}", columns.len().saturating_sub(1))));
    };
    if let Some(codec) = codec {
        options.codec = choice(&CODECS, "codec", codec)?;
    }
    let mut kind = &column.ty.kind;
    while let Kind::Array(item) | Kind::Map(_, item) = kind {
        kind = &item.kind;
    }
    match (kind, precision, scale) {
        (_, None, None) => {}
        (Kind::DateTime, Some(unit), None) => options.time_unit = choice(&TIME_UNITS, "unit of time", unit)?,
        (Kind::Decimal, ..) => {
            let digits = |text: Option<&str>| text.map(str::parse::<u8>).transpose().map_err(|_| malformed());
            options.precision = digits(precision)?.unwrap_or(options.precision);
            // The service's preview had no places by default, so it took a precision too small for today's eight.
            let usual = if options.precision > options.scale { options.scale } else { 0 };
            options.scale = digits(scale)?.unwrap_or(usual);
            if !(1..=28).contains(&options.precision) || options.scale > options.precision {
                return Err(invalid("needs a precision from 1 to 28, and a scale that is no larger".into()));
            }
        }
        _ => return Err(invalid(format!("does not suit `{}`, which is a `{}`", column.name, column.ty))),
    }
    Ok(())
}
