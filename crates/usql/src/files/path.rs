//! Paths as scripts write them: URIs with `{*}` and `{column}` in them.

use percent_encoding::percent_decode_str;
use towada_ir::{Column, DatePart, Diagnostic, Kind, PathPart, PathPattern, Result, Span, closest, excerpt};

/// A path with `/` between its folders and no `%` escapes.
pub(crate) fn decode_path(path: &str) -> Result<String> {
    if path.is_empty() {
        return Err(Diagnostic::error("a path cannot be empty"));
    }
    let decoded = percent_decode_str(path).decode_utf8();
    let decoded =
        decoded.map_err(|_| Diagnostic::error(format!("the `%` escapes of {} are not UTF-8", excerpt(path))))?;
    Ok(decoded.replace('\\', "/"))
}

/// A capture's index is its place in `columns`.
pub(super) fn pattern(text: &str, columns: &[Column], span: Span) -> Result<PathPattern> {
    parts(text, columns).map(|parts| PathPattern { parts, span }).map_err(|error| error.at(span))
}

fn parts(mut text: &str, columns: &[Column]) -> Result<Vec<PathPart>> {
    let mut parts = Vec::new();
    while let Some((before, rest)) = text.split_once('{') {
        let unclosed =
            || Diagnostic::error("a `{` in this path never closes").help("write `%7B` for a brace in a name");
        let inside;
        (inside, text) = rest.split_once('}').ok_or_else(unclosed)?;
        if !before.is_empty() {
            parts.push(PathPart::Text(decode_path(before)?));
        }
        capture(inside, columns, &mut parts)?;
    }
    if !text.is_empty() || parts.is_empty() {
        parts.push(PathPart::Text(decode_path(text)?));
    }
    Ok(parts)
}

fn capture(inside: &str, columns: &[Column], parts: &mut Vec<PathPart>) -> Result<()> {
    if inside == "*" {
        parts.push(PathPart::Any);
        return Ok(());
    }
    let (name, format) = match inside.strip_prefix('[').and_then(|quoted| quoted.rsplit_once(']')) {
        Some((name, rest)) => (name.replace("]]", "]"), rest.strip_prefix(':')),
        None => {
            inside.split_once(':').map_or((inside.to_owned(), None), |(name, format)| (name.to_owned(), Some(format)))
        }
    };
    let Some(index) = columns.iter().position(|column| *column.name == name) else {
        let near = closest(&name, columns.iter().map(|column| &*column.name));
        let cure =
            near.map_or("add it to the columns, or write `{*}`".to_owned(), |near| format!("did you mean `{near}`?"));
        return Err(Diagnostic::error(format!("the path names `{}`, which is not a column", excerpt(&name))).help(cure));
    };
    match (format, &columns[index].ty) {
        (_, ty) if ty.kind.is_nested() => {
            return Err(Diagnostic::error(format!("a path cannot hold `{name}`, which is a `{ty}`")));
        }
        (None | Some("*"), _) => parts.push(PathPart::Column(index, None)),
        (Some(format), ty) if ty.kind == Kind::DateTime && !format.is_empty() => date_parts(format, index, parts)?,
        (Some(format), ty) => {
            let message = format!("`{}` is not a format for `{name}`, which is a `{ty}`", excerpt(format));
            return Err(Diagnostic::error(message).help("only a `DateTime` column is written in parts"));
        }
    }
    Ok(())
}

fn date_parts(mut format: &str, column: usize, parts: &mut Vec<PathPart>) -> Result<()> {
    while let Some(letter) = format.chars().next() {
        let run;
        (run, format) = format.split_at(format.len() - format.trim_start_matches(letter).len());
        let padded = run.len() == 2;
        let part = match run {
            "yyyy" => DatePart::Year,
            "MM" | "M" => DatePart::Month(padded),
            "dd" | "d" => DatePart::Day(padded),
            "HH" | "H" | "hh" | "h" => DatePart::Hour(padded),
            "mm" | "m" => DatePart::Minute(padded),
            "ss" | "s" => DatePart::Second(padded),
            _ if !letter.is_alphabetic() => {
                parts.push(PathPart::Text(decode_path(run)?));
                continue;
            }
            _ => {
                let error = Diagnostic::error(format!("`{}` is not a part of a date", excerpt(run)));
                return Err(error.help("the parts are yyyy, MM, M, dd, d, HH, H, mm, m, ss and s"));
            }
        };
        parts.push(PathPart::Column(column, Some(part)));
    }
    Ok(())
}

/// A warning for each spelling in a path that U-SQL later removed.
pub(super) fn removed_spellings(text: &str) -> impl Iterator<Item = Diagnostic> {
    [(":*}", "}"), (":hh}", ":HH}"), (":h}", ":H}")].into_iter().filter(|(old, _)| text.contains(old)).map(
        |(old, new)| {
            Diagnostic::warning(format!("`{{column{old}` is a spelling that U-SQL later removed"))
                .help(format!("it means `{{column{new}`"))
        },
    )
}

/// Text that is equal for two patterns which write the same files.
pub(super) fn identity(path: &PathPattern, columns: &[Column]) -> String {
    let part = |part: &PathPart| match part {
        PathPart::Text(text) => text.clone(),
        PathPart::Any => "{*}".to_owned(),
        PathPart::Column(index, part) => format!("{{{}:{part:?}}}", columns[*index].name),
    };
    let text: String = path.parts.iter().map(part).collect();
    text.split('/').filter(|step| !matches!(*step, "" | ".")).collect::<Vec<_>>().join("/")
}
