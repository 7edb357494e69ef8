//! Appending strings, quoted and escaped.

use crate::text::search::{Special, WINDOW};

pub(super) enum Quoting {
    None,
    Quotes,
    Json,
    Escapes(Escapes),
}

impl Quoting {
    /// What a string must lack to be written as it is, between quotes.
    pub(super) fn special(&self) -> Option<Special> {
        match self {
            Self::Quotes => Some(Special::Quote),
            Self::Json => Some(Special::Json),
            Self::None | Self::Escapes(_) => None,
        }
    }

    /// Appends the first `len` bytes of `text`, which may go on further.
    #[inline(always)]
    pub(super) fn write(&self, text: &[u8], len: usize, out: &mut Vec<u8>) {
        match self {
            Self::None => out.extend_from_slice(&text[..len]),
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
                out.extend_from_slice(window);
                out.truncate(out.len() - WINDOW + plain);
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

/// Whether the first `len` bytes of `text` hold no special byte.
#[inline(always)]
pub(super) fn is_plain(mut text: &[u8], mut len: usize, special: Special) -> bool {
    while let Some((window, rest)) = text.split_first_chunk::<WINDOW>() {
        let plain = special.find(window);
        if plain >= len || plain < WINDOW {
            return plain >= len;
        }
        (text, len) = (rest, len - WINDOW);
    }
    !text[..len].iter().any(|&byte| special.matches(byte))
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
