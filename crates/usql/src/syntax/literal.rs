//! The values of C#'s number, string and character literals.

use towada_ir::{Diagnostic, Result, excerpt};

use super::ast::Literal;

pub(super) fn number(text: &str) -> Result<Literal> {
    let plain: String = text.chars().filter(|&c| c != '_').map(|c| c.to_ascii_lowercase()).collect();
    let malformed = || Diagnostic::error(format!("`{}` is not a number", excerpt(text)));
    let too_large = |ty: &str| Diagnostic::error(format!("{} is too large for {ty}", excerpt(text)));
    let (radix, body) = match plain.split_at_checked(2) {
        Some(("0x", body)) => (16, body),
        Some(("0b", body)) => (2, body),
        _ => (10, plain.as_str()),
    };
    if radix == 10 && body.contains(['.', 'e', 'f', 'd', 'm']) {
        let digits = body.strip_suffix(['f', 'd', 'm']).unwrap_or(body);
        let value: f64 = digits.parse().map_err(|_| malformed())?;
        return match &body[digits.len()..] {
            "m" => Ok(Literal::Decimal(digits.into())),
            "f" => digits
                .parse()
                .ok()
                .filter(|v: &f32| v.is_finite())
                .map(Literal::Float)
                .ok_or_else(|| too_large("float")),
            _ if value.is_finite() => Ok(Literal::Double(value)),
            _ => Err(too_large("double")),
        };
    }
    let (digits, suffix) = body.split_at(body.find(|c: char| !c.is_digit(radix)).unwrap_or(body.len()));
    if digits.is_empty() || !["", "u", "l", "ul", "lu"].contains(&suffix) {
        return Err(malformed());
    }
    let value = u64::from_str_radix(digits, radix).map_err(|_| too_large("any integer type"))?;
    Ok(Literal::Integer { value, unsigned: suffix.contains('u'), long: suffix.contains('l') })
}

/// `text` has its quotes, and its `@` if it is verbatim.
pub(super) fn string(text: &str) -> Result<String> {
    match text.strip_prefix('@') {
        Some(quoted) => Ok(quoted[1..quoted.len() - 1].replace("\"\"", "\"")),
        None => unescaped(&text[1..text.len() - 1]),
    }
}

pub(super) fn unescaped(body: &str) -> Result<String> {
    if body.contains('\\') { Ok(String::from_utf16_lossy(&units(body)?)) } else { Ok(body.to_owned()) }
}

pub(super) fn character(text: &str) -> Result<u16> {
    match units(&text[1..text.len() - 1])?[..] {
        [unit] => Ok(unit),
        _ => Err(Diagnostic::error("single quotes hold exactly one character").help("write a string in double quotes")),
    }
}

fn units(mut body: &str) -> Result<Vec<u16>> {
    let mut units = Vec::new();
    while let Some((before, escape)) = body.split_once('\\') {
        units.extend(before.encode_utf16());
        let unknown = || {
            let shown: String = escape.chars().take(1).collect();
            Diagnostic::error(format!("`\\{shown}` is not a valid escape"))
                .help("write `\\\\` for a backslash, or put `@` before the string")
        };
        let letter = escape.chars().next().ok_or_else(unknown)?;
        body = &escape[letter.len_utf8()..];
        let (least, most) = match letter {
            'x' => (1, 4),
            'u' => (4, 4),
            'U' => (8, 8),
            _ => {
                let place = "'\"\\0abfnrtv".find(letter).ok_or_else(unknown)?;
                units.push(b"'\"\\\0\x07\x08\x0c\n\r\t\x0b"[place].into());
                continue;
            }
        };
        let count = body.bytes().take(most).take_while(u8::is_ascii_hexdigit).count();
        let code = u32::from_str_radix(&body[..count], 16).ok().filter(|_| count >= least).ok_or_else(unknown)?;
        match u16::try_from(code) {
            Ok(unit) => units.push(unit),
            Err(_) => units.extend_from_slice(char::from_u32(code).ok_or_else(unknown)?.encode_utf16(&mut [0; 2])),
        }
        body = &body[count..];
    }
    units.extend(body.encode_utf16());
    Ok(units)
}
