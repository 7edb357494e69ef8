//! Appending strings, quoted and escaped. Short ones are copied as a whole window and then cut to length, which
//! costs less than a copy of exactly their bytes.

use crate::search::{Special, WINDOW};

/// Appends the first `len` bytes of `text`, which may go on further.
#[inline(always)]
pub(super) fn append(text: &[u8], len: usize, out: &mut Vec<u8>) {
    match text.first_chunk::<WINDOW>() {
        Some(window) if len <= WINDOW => append_window(window, len, out),
        _ => out.extend_from_slice(&text[..len]),
    }
}

#[inline(always)]
fn append_window(window: &[u8; WINDOW], len: usize, out: &mut Vec<u8>) {
    let end = out.len() + len;
    out.extend_from_slice(window);
    out.truncate(end);
}

/// Fixed text, such as a delimiter or a key.
pub(super) struct Marker {
    padded: Box<[u8]>,
    len: usize,
}

impl Marker {
    pub(super) fn new(text: &[u8]) -> Self {
        Self { padded: [text, &[0; WINDOW]].concat().into(), len: text.len() }
    }

    #[inline(always)]
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        append(&self.padded, self.len, out);
    }
}

pub(super) enum Quoting {
    None,
    Quotes,
    Json,
    Escapes(Escapes),
}

impl Quoting {
    /// Appends the first `len` bytes of `text`, which may go on further.
    #[inline(always)]
    pub(super) fn write(&self, text: &[u8], len: usize, out: &mut Vec<u8>) {
        match self {
            Self::None => append(text, len, out),
            Self::Quotes => write_quoted(text, len, Special::Quote, out),
            Self::Json => write_quoted(text, len, Special::Json, out),
            Self::Escapes(escapes) => escapes.write(&text[..len], escapes.quoting, out),
        }
    }
}

#[inline(always)]
fn write_quoted(mut text: &[u8], mut len: usize, special: Special, out: &mut Vec<u8>) {
    out.push(b'"');
    loop {
        let plain = match text.first_chunk::<WINDOW>() {
            Some(window) => {
                let plain = special.find(window).min(len);
                append_window(window, plain, out);
                plain
            }
            None => append_until(&text[..len], special, out),
        };
        if plain == len {
            break;
        }
        let escaped = plain < WINDOW;
        if escaped {
            write_special(text[plain], special, out);
        }
        (text, len) = (&text[plain + usize::from(escaped)..], len - plain - usize::from(escaped));
    }
    out.push(b'"');
}

#[inline(never)]
fn append_until(text: &[u8], special: Special, out: &mut Vec<u8>) -> usize {
    let plain = text.iter().position(|&byte| special.matches(byte)).unwrap_or(text.len());
    out.extend_from_slice(&text[..plain]);
    plain
}

#[inline(never)]
fn write_special(byte: u8, special: Special, out: &mut Vec<u8>) {
    match byte {
        _ if special == Special::Quote => out.extend_from_slice(b"\"\""),
        b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
        b'\n' => out.extend_from_slice(b"\\n"),
        b'\r' => out.extend_from_slice(b"\\r"),
        b'\t' => out.extend_from_slice(b"\\t"),
        _ => {
            out.extend_from_slice(b"\\u00");
            towada_values::write_hex(&[byte], out);
        }
    }
}

/// A dialect with an escape character.
pub(super) struct Escapes {
    escape: Vec<u8>,
    delimiter: Vec<u8>,
    quoting: bool,
}

impl Escapes {
    pub(super) fn new(escape: char, delimiter: char, quoting: bool) -> Self {
        Self { escape: escape.to_string().into(), delimiter: delimiter.to_string().into(), quoting }
    }

    /// Whether unquoted text might need an escape.
    pub(super) fn concern(&self, text: &[u8]) -> bool {
        text.iter().any(|byte| [b'\n', b'\r', self.delimiter[0], self.escape[0]].contains(byte))
    }

    /// Inside quotes a line break is escaped, but the delimiter is not.
    #[inline(never)]
    pub(super) fn write(&self, mut text: &[u8], quoted: bool, out: &mut Vec<u8>) {
        let stop = if quoted { b'"' } else { self.delimiter[0] };
        out.extend(quoted.then_some(b'"'));
        while let Some(at) = text.iter().position(|byte| [b'\n', b'\r', stop, self.escape[0]].contains(byte)) {
            out.extend_from_slice(&text[..at]);
            text = &text[at..];
            let (prefix, byte): (&[u8], u8) = match text[0] {
                b'\n' => (&self.escape, b'n'),
                b'\r' => (&self.escape, b'r'),
                b'"' if quoted => (b"\"", b'"'),
                byte if text.starts_with(&self.escape) || (!quoted && text.starts_with(&self.delimiter)) => {
                    (&self.escape, byte)
                }
                byte => (b"", byte),
            };
            out.extend(prefix.iter().chain([&byte]));
            text = &text[1..];
        }
        out.extend_from_slice(text);
        out.extend(quoted.then_some(b'"'));
    }
}
