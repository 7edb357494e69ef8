//! Where the rows of a byte range start and stop, found without reading what comes before.
//!
//! A line break may lie inside quotes, so the first row start after an offset is a guess. It is a pure function of
//! the bytes nearby, and so the readers on both sides of the offset agree on it. The earlier reader knows the truth,
//! by induction from the start of the file, and reports a bad split if it does not end a row exactly there.

use std::ops::Range;

use towada_values::Encoding;

use super::dialect::{Dialect, RowEnd};
use super::stream::unit_bytes;
use super::{ReadError, Syntax, TextPlan};
use crate::file::OpenFile;

/// How far to look for a quote that shows which side is inside.
const QUOTE_WINDOW: usize = 32 << 10;
const PLAIN_WINDOW: usize = 4 << 10;
/// A file with longer rows is not split.
const LONGEST_SEARCH: usize = 8 << 20;

/// Whether a row end can be recognised in the middle of a file.
pub(super) fn is_possible(plan: &TextPlan) -> bool {
    // UTF-7 and ISO-2022-JP shift between states. In the other multi-byte encodings, the second byte of a
    // character is never a control character.
    let stateless = !matches!(plan.encoding.code_page(), 65000 | 50220);
    stateless && plan.row_end.usual().iter().all(|byte| byte.is_ascii_control() || plan.encoding == Encoding::UTF8)
}

pub(super) fn rows_of(
    file: &OpenFile,
    range: Range<u64>,
    plan: &TextPlan,
    encoding: Encoding,
) -> Result<Range<u64>, ReadError> {
    let rows = row_start(file, range.start, plan, encoding)?..row_start(file, range.end, plan, encoding)?;
    if rows.start <= rows.end { Ok(rows) } else { Err(ReadError::BadSplit) }
}

/// The start of the first row whose predecessor's end begins at or after `offset`.
fn row_start(file: &OpenFile, offset: u64, plan: &TextPlan, encoding: Encoding) -> Result<u64, ReadError> {
    let length = file.listed.status.length;
    if offset == 0 || offset >= length {
        return Ok(offset.min(length));
    }
    let quoted = match &plan.syntax {
        Syntax::Delimited(dialect) if dialect.quoting => Some(&**dialect),
        _ => None,
    };
    let unit = unit_bytes(encoding);
    let from = offset - offset % unit as u64;
    let mut size = if quoted.is_some() { QUOTE_WINDOW } else { PLAIN_WINDOW };
    while size <= LONGEST_SEARCH {
        let mut window = vec![0; (length - from).min(size as u64) as usize];
        file.read_at(&mut window, from)?;
        let reaches_end = from + window.len() as u64 == length;
        if unit > 1 {
            window = narrow(&window, encoding);
        }
        // The last byte might be the CR of a CRLF.
        match first_row_start(&window, &plan.row_end, quoted).filter(|&start| start < window.len()) {
            Some(start) => return Ok(from + (start * unit) as u64),
            None if reaches_end => return Ok(length),
            None => size *= 4,
        }
    }
    Err(ReadError::BadSplit)
}

/// One byte for each unit of UTF-16 or UTF-32, which is the same for ASCII.
fn narrow(bytes: &[u8], encoding: Encoding) -> Vec<u8> {
    let big_endian = matches!(encoding.code_page(), 1201 | 12001);
    let push = |code: u32, &byte: &u8| code << 8 | u32::from(byte);
    let units = bytes.chunks_exact(unit_bytes(encoding));
    units
        .map(|unit| if big_endian { unit.iter().fold(0, push) } else { unit.iter().rfold(0, push) }.min(0x80) as u8)
        .collect()
}

fn first_row_start(text: &[u8], row_end: &RowEnd, quoted: Option<&Dialect>) -> Option<usize> {
    let Some(mut inside) = quoted.and_then(|dialect| starts_inside_quotes(text, dialect)) else {
        return row_end.next_row(text, 0);
    };
    let mut from = 0;
    for quote in memchr::memchr_iter(b'"', text).chain([text.len()]) {
        if !inside && let Some(start) = row_end.next_row(&text[..quote], from) {
            return Some(start);
        }
        (inside, from) = (!inside, quote + 1);
    }
    None
}

/// In a valid file, an ordinary character beside a quote is inside the quotes.
fn starts_inside_quotes(text: &[u8], dialect: &Dialect) -> Option<bool> {
    let ordinary = |byte: Option<&u8>| {
        byte.is_some_and(|byte| *byte != b'"' && !dialect.delimiter.contains(byte) && !dialect.row_end.contains(*byte))
    };
    memchr::memchr_iter(b'"', text).enumerate().find_map(|(before, at)| {
        let inside_before = match (ordinary(text[..at].last()), ordinary(text.get(at + 1))) {
            (true, false) => true,
            (false, true) => false,
            _ => return None,
        };
        Some(inside_before ^ (before % 2 == 1))
    })
}
