//! The grammar of delimited text, one row at a time. It is the definition that the vector scan must agree with.

use std::ops::Range;

use towada_ir::{Diagnostic, Result, TextInput};

use super::cell::Cell;
use super::scan::undouble;
use crate::InstructionSet;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum RowEnd {
    /// CRLF, LF or CR.
    AnyBreak,
    Exactly(Vec<u8>),
}

impl RowEnd {
    /// The bytes to end a row with.
    pub(super) fn usual(&self) -> &[u8] {
        match self {
            Self::AnyBreak => b"\n",
            Self::Exactly(bytes) => bytes,
        }
    }

    pub(super) fn contains(&self, byte: u8) -> bool {
        self.usual().contains(&byte) || (*self == Self::AnyBreak && byte == b'\r')
    }

    /// Whether the text ends with a row end.
    pub(super) fn ends(&self, text: &[u8]) -> bool {
        text.ends_with(self.usual()) || (*self == Self::AnyBreak && text.ends_with(b"\r"))
    }

    /// The length of the row end that the text starts with.
    #[inline]
    pub(super) fn starts(&self, text: &[u8]) -> Option<usize> {
        match (self, text) {
            (Self::AnyBreak, [b'\r', b'\n', ..]) => Some(2),
            (Self::AnyBreak, [b'\r' | b'\n', ..]) => Some(1),
            (Self::Exactly(bytes), _) if text.starts_with(bytes) => Some(bytes.len()),
            _ => None,
        }
    }

    /// What follows the first row end at or after `from`, whatever the quotes.
    pub(super) fn next_row(&self, text: &[u8], from: usize) -> Option<usize> {
        let at = from
            + match self {
                Self::AnyBreak => memchr::memchr2(b'\r', b'\n', &text[from..])?,
                Self::Exactly(bytes) => memchr::memmem::find(&text[from..], bytes)?,
            };
        Some(at + self.starts(&text[at..])?)
    }
}

pub(super) struct Dialect {
    pub(super) delimiter: Vec<u8>,
    pub(super) row_end: RowEnd,
    pub(super) quoting: bool,
    pub(super) escape: Option<Vec<u8>>,
    null_text: Option<Vec<u8>>,
    empty_is_null: bool,
    /// For each field, its place among the wanted columns.
    pub(super) slots: Vec<Option<u32>>,
    /// The bytes that may start something other than ordinary text.
    stops: [bool; 256],
}

pub(super) enum Row {
    Complete {
        fields: usize,
        next: usize,
    },
    /// The text ends first, perhaps inside the quote that opens at this place.
    Unfinished {
        open_quote: Option<usize>,
    },
    /// A quote inside a field that does not start with one.
    StrayQuote {
        at: usize,
    },
    /// Text follows the quote that closes the one at this place.
    TextAfterQuote {
        opened: usize,
    },
}

impl Dialect {
    pub(super) fn new(input: &TextInput, fields: usize, wanted: &[usize]) -> Result<Self> {
        let dialect = &input.dialect;
        let bytes = |c: char| c.to_string().into_bytes();
        let row_delimiter = dialect.row_delimiter.as_deref().filter(|text| !text.is_empty());
        if row_delimiter.is_some_and(|text| text != "\r\n" && text.chars().count() > 1) {
            return Err(Diagnostic::error("`rowDelimiter` must be one character, or \"\\r\\n\""));
        }
        let row_end = row_delimiter.map_or(RowEnd::AnyBreak, |text| RowEnd::Exactly(text.into()));
        if dialect.quoting && (dialect.delimiter == '"' || row_delimiter == Some("\"")) {
            return Err(
                Diagnostic::error("a quote cannot be a delimiter while `quoting` is on").help("pass `quoting: false`")
            );
        }
        if dialect.escape == Some(dialect.delimiter) {
            return Err(Diagnostic::error("`escapeCharacter` and `delimiter` must differ"));
        }
        let mut slots = vec![None; fields];
        wanted.iter().zip(0..).for_each(|(&field, slot)| slots[field] = Some(slot));
        let delimiter = bytes(dialect.delimiter);
        let escape = dialect.escape.filter(|&escape| escape != '"' || !dialect.quoting).map(bytes);
        let stops = std::array::from_fn(|byte| {
            let byte = byte as u8;
            let escapes = escape.as_ref().is_some_and(|escape| escape[0] == byte);
            byte == delimiter[0] || row_end.contains(byte) || escapes || (dialect.quoting && byte == b'"')
        });
        Ok(Self {
            delimiter,
            row_end,
            quoting: dialect.quoting,
            escape,
            null_text: dialect.null_text.clone().map(String::into_bytes),
            empty_is_null: input.empty_is_null && dialect.quoting,
            slots,
            stops,
        })
    }

    /// Finds the fields of the row at `start`, with their quotes. It lists no more than a row should have.
    pub(super) fn split_row(&self, text: &[u8], start: usize, ranges: &mut Vec<Range<usize>>) -> Row {
        ranges.clear();
        let (mut at, mut fields) = (start, 0);
        loop {
            let field = at;
            let quoted = self.quoting && text.get(at) == Some(&b'"');
            let end = if quoted { skip_quoted(text, at) } else { self.skip_bare(text, at) };
            let Some(end) = end else { return Row::Unfinished { open_quote: quoted.then_some(field) } };
            fields += 1;
            if fields <= self.slots.len() {
                ranges.push(field..end);
            }
            let rest = &text[end..];
            match self.row_end.starts(rest) {
                Some(length) => return Row::Complete { fields, next: end + length },
                None if starts_with(rest, &self.delimiter) => at = end + self.delimiter.len(),
                None if !quoted => return Row::StrayQuote { at: end },
                None if self.delimiter.starts_with(rest) || self.row_end.usual().starts_with(rest) => {
                    return Row::Unfinished { open_quote: None };
                }
                None => return Row::TextAfterQuote { opened: field },
            }
        }
    }

    /// The place of the next delimiter, row end or quote.
    fn skip_bare(&self, text: &[u8], mut at: usize) -> Option<usize> {
        loop {
            at += text[at..].iter().position(|&byte| self.stops[usize::from(byte)])?;
            let rest = &text[at..];
            if starts_with(rest, &self.delimiter)
                || self.row_end.starts(rest).is_some()
                || (self.quoting && rest[0] == b'"')
            {
                return Some(at);
            }
            at += match &self.escape {
                Some(escape) if starts_with(rest, escape) => {
                    let next = &rest[escape.len()..];
                    let escaped = [escape, &self.delimiter].into_iter().find(|what| starts_with(next, what));
                    let escaped = escaped.filter(|_| self.row_end.starts(next).is_none());
                    escape.len() + escaped.map_or(0, Vec::len)
                }
                _ => 1,
            };
        }
    }

    /// Whether a quoted field that has begun ends as one should, in the text that `next_piece` goes on to give.
    pub(super) fn quote_closes(&self, mut next_piece: impl FnMut() -> Result<Vec<u8>>) -> Result<bool> {
        let mut text = vec![b'"'];
        loop {
            let piece = next_piece()?;
            text.extend_from_slice(&piece);
            match skip_quoted(&text, 0).map(|end| &text[end..]) {
                None if piece.is_empty() => return Ok(false),
                None => text.truncate(1),
                // A quote at the end of a piece may be the first of a pair.
                Some([]) if !piece.is_empty() => text = vec![b'"'; 2],
                Some(rest) => {
                    return Ok(rest
                        .first()
                        .is_none_or(|&byte| byte == self.delimiter[0] || self.row_end.contains(byte)));
                }
            }
        }
    }

    pub(super) fn has_null_text(&self) -> bool {
        self.empty_is_null || self.null_text.is_some()
    }

    /// Null, if the field as it is written stands for that.
    #[inline]
    pub(super) fn or_null(&self, cell: Cell, text: &[u8]) -> Cell {
        let named = |null: &Vec<u8>| null.len() == cell.len() && starts_with(&text[cell.start()..], null);
        let null = !cell.is_quoted()
            && ((self.empty_is_null && cell.len() == 0) || self.null_text.as_ref().is_some_and(named));
        if null { Cell::null(cell.start()) } else { cell }
    }

    /// Replaces doubled quotes and escapes with what they stand for, in place.
    pub(super) fn unescape(&self, cell: &mut Cell, text: &mut [u8], instructions: InstructionSet) {
        let Some(escape) = self.escape.as_deref() else {
            if cell.is_quoted() {
                let len = undouble(instructions, &mut text[cell.range()]);
                cell.shorten(cell.start() + len, text);
            }
            return;
        };
        let (first, second) = (escape[0], if cell.is_quoted() { b'"' } else { escape[0] });
        let Range { start: mut from, end } = cell.range();
        let mut to = from;
        while let Some(found) = memchr::memchr2(first, second, &text[from..end]) {
            text.copy_within(from..from + found, to);
            (from, to) = (from + found, to + found);
            // How many bytes to drop, and how many after those to keep as they are.
            let (dropped, kept) = match &text[from..end] {
                [b'"', b'"', ..] if cell.is_quoted() => (1, 1),
                rest if !starts_with(rest, escape) => (0, 1),
                rest if starts_with(&rest[escape.len()..], escape) => (escape.len(), escape.len()),
                _ => {
                    if let Some(letter @ (b'n' | b'r')) = text[..end].get_mut(from + escape.len()) {
                        *letter = if *letter == b'n' { b'\n' } else { b'\r' };
                    }
                    (escape.len(), 0)
                }
            };
            (0..kept).for_each(|index| text[to + index] = text[from + dropped + index]);
            (from, to) = (from + dropped + kept, to + kept);
        }
        if to < from {
            text.copy_within(from..end, to);
            cell.shorten(to + end - from, text);
        }
    }
}

/// For a few bytes, without a call to `memcmp`.
#[inline]
fn starts_with(text: &[u8], front: &[u8]) -> bool {
    text.len() >= front.len() && front.iter().zip(text).all(|(a, b)| a == b)
}

/// What follows the quote that closes the one at `at`.
fn skip_quoted(text: &[u8], mut at: usize) -> Option<usize> {
    while text.get(at) == Some(&b'"') {
        at += memchr::memchr(b'"', &text[at + 1..])? + 2;
    }
    Some(at)
}
