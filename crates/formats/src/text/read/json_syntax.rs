//! The tokens of JSON on one line.
//!
//! The text always goes on to a line break and then to padding. No token holds a line break, so nothing here can
//! run off the end.

use towada_ir::limits::DATA_DEPTH;

use super::cell::Cell;
use super::fault::{Fault, Problem};
use crate::text::search::{Special, WINDOW};

#[cold]
pub(super) fn expected(what: &'static str, at: usize) -> Fault {
    Fault::new(at, Problem::Json(what))
}

#[inline(always)]
pub(super) fn skip_blanks(text: &[u8], mut at: usize) -> usize {
    while matches!(text[at], b' ' | b'\t') {
        at += 1;
    }
    at
}

/// Passes the string whose quote is at `at`, and says whether it has escapes.
#[inline(always)]
pub(super) fn skip_string(text: &[u8], mut at: usize) -> Result<(usize, bool), Fault> {
    let mut escaped = false;
    at += 1;
    loop {
        let found = Special::Json.find(text[at..at + WINDOW].try_into().expect("the slice is one window long"));
        at += found;
        match text[at] {
            _ if found == WINDOW => {}
            b'"' => return Ok((at + 1, escaped)),
            b'\\' => {
                (at, escaped) = (at + read_escape(text, at).ok_or_else(|| expected("a valid escape", at))?.1, true)
            }
            _ => return Err(expected("a closing quote, or an escape in place of a control character", at)),
        }
    }
}

/// The UTF-16 unit of the escape at `at`, and the escape's length.
#[inline]
fn read_escape(text: &[u8], at: usize) -> Option<(u16, usize)> {
    let byte = match text[at + 1] {
        byte @ (b'"' | b'\\' | b'/') => byte,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 8,
        b'f' => 12,
        b'u' => {
            let mut unit = [0; 2];
            return towada_values::parse_hex(&text[at + 2..at + 6], &mut unit).map(|()| (u16::from_be_bytes(unit), 6));
        }
        _ => return None,
    };
    Some((byte.into(), 2))
}

/// Replaces the escapes of a string that has been passed, in place. Half a surrogate pair becomes U+FFFD.
pub(super) fn unescape(cell: &mut Cell, text: &mut [u8]) {
    let (mut from, mut to, end) = (cell.start(), cell.start(), cell.range().end);
    while from < end {
        if text[from] != b'\\' {
            let plain = memchr::memchr(b'\\', &text[from..end]).unwrap_or(end - from);
            text.copy_within(from..from + plain, to);
            (from, to) = (from + plain, to + plain);
            continue;
        }
        let (unit, length) = read_escape(text, from).expect("the string's escapes were checked when it was passed");
        from += length;
        let character = char::from_u32(unit.into()).unwrap_or_else(|| {
            let low = read_escape(text, from).filter(|_| text[from] == b'\\').map(|(low, _)| low);
            let pair = char::decode_utf16([unit].into_iter().chain(low)).next().and_then(Result::ok);
            pair.inspect(|_| from += 6).unwrap_or(char::REPLACEMENT_CHARACTER)
        });
        to += character.encode_utf8(&mut text[to..from]).len();
    }
    cell.shorten(to, text);
}

/// Passes one or more digits.
#[inline(always)]
fn skip_digits(text: &[u8], start: usize) -> Result<usize, Fault> {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let mut at = start;
    loop {
        let word = u64::from_le_bytes(text[at..at + 8].try_into().expect("the slice has eight bytes")) ^ (ONES * 0x30);
        let others = (word.wrapping_add(ONES * 0x76) | word) & (ONES * 0x80);
        at += others.trailing_zeros() as usize / 8;
        if others != 0 {
            return if at > start { Ok(at) } else { Err(expected("a value", at)) };
        }
    }
}

#[inline(always)]
fn skip_number(text: &[u8], mut at: usize) -> Result<usize, Fault> {
    at = skip_digits(text, at + usize::from(text[at] == b'-'))?;
    if text[at] == b'.' {
        at = skip_digits(text, at + 1)?;
    }
    if text[at] | 0x20 == b'e' {
        at = skip_digits(text, at + 1 + usize::from(matches!(text[at + 1], b'+' | b'-')))?;
    }
    Ok(at)
}

/// A value: its cell, whether that has escapes, and what follows it.
pub(super) struct Value {
    pub(super) cell: Cell,
    pub(super) escaped: bool,
    pub(super) next: usize,
}

/// Passes the value at `at`, which lies inside `depth` arrays and objects.
#[inline(always)]
pub(super) fn read_value(text: &[u8], at: usize, depth: usize) -> Result<Value, Fault> {
    let next = match text[at..at + 10] {
        [b'"', ..] => {
            let (next, escaped) = skip_string(text, at)?;
            return Ok(Value { cell: Cell::bare(at..next).unquoted(true), escaped, next });
        }
        [b'0'..=b'9', ..] => skip_number(text, at)?,
        [b'n', b'u', b'l', b'l', ..] => return Ok(Value { cell: Cell::null(at), escaped: false, next: at + 4 }),
        [b't', b'r', b'u', b'e', ..] => at + 4,
        [b'f', b'a', b'l', b's', b'e', ..] => at + 5,
        [b'[' | b'{', ..] => each_item(text, at, depth, &mut |_, _| {})?,
        // Python writes these three, although JSON does not have them.
        [b'N', b'a', b'N', ..] => at + 3,
        [b'I', b'n', b'f', b'i', b'n', b'i', b't', b'y', ..] => at + 8,
        [b'-', b'I', b'n', b'f', b'i', b'n', b'i', b't', b'y', ..] => at + 9,
        _ => skip_number(text, at)?,
    };
    Ok(Value { cell: Cell::bare(at..next), escaped: false, next })
}

/// Passes a key and its colon; what follows is the member's value.
#[inline]
pub(super) fn read_key(text: &[u8], at: usize) -> Result<Value, Fault> {
    if text[at] != b'"' {
        return Err(expected("a key in double quotes", at));
    }
    let (end, escaped) = skip_string(text, at)?;
    match skip_blanks(text, end) {
        colon if text[colon] == b':' => {
            Ok(Value { cell: Cell::bare(at..end).unquoted(true), escaped, next: skip_blanks(text, colon + 1) })
        }
        other => Err(expected("a colon", other)),
    }
}

/// Passes the array or object at `at`, and shows each item, with its key if it has one.
#[inline(never)]
pub(super) fn each_item(
    text: &[u8],
    mut at: usize,
    depth: usize,
    visit: &mut dyn FnMut(Option<Value>, Value),
) -> Result<usize, Fault> {
    if depth >= DATA_DEPTH.max {
        return Err(Fault::new(at, Problem::DeepJson));
    }
    let closer = if text[at] == b'{' { b'}' } else { b']' };
    at = skip_blanks(text, at + 1);
    if text[at] == closer {
        return Ok(at + 1);
    }
    loop {
        let key = if closer == b'}' { Some(read_key(text, at)?) } else { None };
        let value = read_value(text, key.as_ref().map_or(at, |key| key.next), depth + 1)?;
        at = skip_blanks(text, value.next);
        visit(key, value);
        match text[at] {
            b',' => at = skip_blanks(text, at + 1),
            byte if byte == closer => return Ok(at + 1),
            _ => return Err(expected("a comma or a closing bracket", at)),
        }
    }
}
