//! Tokens, read one at a time from any offset.
//!
//! Only the parser can tell a quoted name from an indexer, or a shift from the end of two type argument lists. So `[`
//! and `>` are always tokens of their own, and the parser reads on from them as it sees fit.

use towada_ir::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Token {
    pub(super) kind: TokenKind,
    pub(super) span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    /// A name or a keyword.
    Word,
    Variable,
    SystemVariable,
    Number,
    String,
    Char,
    /// The opening of an interpolated string, up to its quote.
    Interpolation,
    Symbol,
    /// Text that is no token, and what is wrong with it.
    Invalid(&'static str),
    End,
}

/// Longest first, so that the first match is the right one.
const LONG_SYMBOLS: [&str; 22] = [
    "<<=", "??=", "==", "!=", "<=", "&&", "||", "??", "?.", "=>", "<<", "++", "--", "+=", "-=", "*=", "/=", "%=", "&=",
    "|=", "^=", "::",
];

/// The first token at or after `offset`.
pub(super) fn token_at(source: &str, offset: usize) -> Token {
    let rest = skip_trivia(&source[offset..]);
    let start = source.len() - rest.len();
    let (kind, length) = classify(rest);
    Token { kind, span: span(start, start + length) }
}

/// The script's size limit keeps every offset within 32 bits.
pub(super) fn span(start: usize, end: usize) -> Span {
    Span { start: start as u32, end: end as u32 }
}

/// The length of the quoted name that `text` starts with, brackets included.
pub(super) fn quoted_name_length(text: &str) -> Option<usize> {
    let mut at = 1;
    loop {
        at += text[at..].find([']', '\n'])?;
        match &text.as_bytes()[at..] {
            [b']', b']', ..] => at += 2,
            [b']', ..] => return Some(at + 1),
            _ => return None,
        }
    }
}

pub(super) fn starts_name(c: char) -> bool {
    c == '_' || unicode_ident::is_xid_start(c)
}

fn is_line_end(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn skip_trivia(mut text: &str) -> &str {
    loop {
        // Scripts joined from several files have a byte order mark at each seam.
        text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if text.starts_with("//") {
            text = text.trim_start_matches(|c| !is_line_end(c));
        } else if let Some((_, after)) = text.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
            text = after;
        } else {
            return text;
        }
    }
}

fn classify(text: &str) -> (TokenKind, usize) {
    let Some(first) = text.chars().next() else { return (TokenKind::End, 0) };
    match text.as_bytes() {
        [b'(' | b')' | b',' | b';' | b'[' | b']' | b'{' | b'}' | b'>' | b'~', ..] => (TokenKind::Symbol, 1),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_length(text)),
        [b'"', ..] => quoted(text, '"', TokenKind::String, "this string never closes"),
        [b'\'', ..] => quoted(text, '\'', TokenKind::Char, "this character never closes"),
        [b'@', b'"', ..] => verbatim(text),
        [b'$', b'"', ..] => (TokenKind::Interpolation, 2),
        [b'$', b'@', b'"', ..] | [b'@', b'$', b'"', ..] => (TokenKind::Interpolation, 3),
        [b'@', b'@', ..] if word_length(&text[2..]) > 0 => (TokenKind::SystemVariable, 2 + word_length(&text[2..])),
        [b'@', ..] if word_length(&text[1..]) > 0 => (TokenKind::Variable, 1 + word_length(&text[1..])),
        [b'/', b'*', ..] => (TokenKind::Invalid("this comment never closes"), text.len()),
        [b'?', b'.', b'0'..=b'9', ..] => (TokenKind::Symbol, 1),
        _ if starts_name(first) => (TokenKind::Word, word_length(text)),
        _ if "+-*/%&|^!=<?:.".contains(first) => {
            (TokenKind::Symbol, LONG_SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)).map_or(1, |s| s.len()))
        }
        _ => (TokenKind::Invalid("this character has no meaning in U-SQL"), first.len_utf8()),
    }
}

fn word_length(text: &str) -> usize {
    text.find(|c| !unicode_ident::is_xid_continue(c)).unwrap_or(text.len())
}

/// Takes every letter and digit that touches the number, so that `12abc` is one bad number and not two tokens.
fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let hexadecimal = matches!(bytes, [b'0', b'x' | b'X', ..]);
    let mut at = 0;
    let mut whole = !hexadecimal;
    loop {
        match &bytes[at..] {
            [b'.', b'0'..=b'9', ..] if whole => whole = false,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] if !hexadecimal => at += 1,
            [byte, ..] if byte.is_ascii_alphanumeric() || *byte == b'_' => {}
            _ => return at,
        }
        at += 1;
    }
}

fn quoted(text: &str, quote: char, kind: TokenKind, unclosed: &'static str) -> (TokenKind, usize) {
    let mut escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        if c == '\n' || c == '\r' {
            return (TokenKind::Invalid(unclosed), at);
        }
        if c == quote && !escaped {
            return (kind, at + 1);
        }
        escaped = c == '\\' && !escaped;
    }
    (TokenKind::Invalid(unclosed), text.len())
}

fn verbatim(text: &str) -> (TokenKind, usize) {
    let mut at = 2;
    while let Some(distance) = text[at..].find('"') {
        at += distance + 1;
        if !text[at..].starts_with('"') {
            return (TokenKind::String, at);
        }
        at += 1;
    }
    (TokenKind::Invalid("this string never closes"), text.len())
}
