//! Character encodings, known by their Windows code page numbers.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use encoding_rs as web;
use encoding_rs::{DecoderResult, EncoderResult};

use crate::{Exception, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    code_page: u16,
    scheme: Scheme,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scheme {
    Web(&'static web::Encoding),
    /// The web reads both of these as Windows-1252.
    Ascii,
    Latin1,
    Utf32 {
        big_endian: bool,
    },
    Utf7,
}

/// Each code page and its name. Of two with one name, the first is the one that the name gives.
#[rustfmt::skip]
const CODE_PAGES: &[(u16, &str)] = &[
    (65001, "UTF-8"), (65000, "UTF-7"), (1200, "UTF-16LE"), (1201, "UTF-16BE"), (12000, "UTF-32LE"),
    (12001, "UTF-32BE"), (20127, "US-ASCII"), (866, "IBM866"), (874, "windows-874"), (932, "Shift_JIS"), (936, "GBK"),
    (949, "EUC-KR"), (950, "Big5"), (1250, "windows-1250"), (1251, "windows-1251"), (1252, "windows-1252"),
    (1253, "windows-1253"), (1254, "windows-1254"), (1255, "windows-1255"), (1256, "windows-1256"),
    (1257, "windows-1257"), (1258, "windows-1258"), (10000, "macintosh"), (10007, "x-mac-cyrillic"), (20866, "KOI8-R"),
    (21866, "KOI8-U"), (28591, "ISO-8859-1"), (28592, "ISO-8859-2"), (28593, "ISO-8859-3"), (28594, "ISO-8859-4"),
    (28595, "ISO-8859-5"), (28596, "ISO-8859-6"), (28597, "ISO-8859-7"), (28598, "ISO-8859-8"), (28599, "ISO-8859-9"),
    (28600, "ISO-8859-10"), (28603, "ISO-8859-13"), (28604, "ISO-8859-14"), (28605, "ISO-8859-15"),
    (28606, "ISO-8859-16"), (38598, "ISO-8859-8-I"), (50220, "ISO-2022-JP"), (51932, "EUC-JP"), (20932, "EUC-JP"),
    (51949, "EUC-KR"), (54936, "gb18030"),
];

fn unknown(name: impl std::fmt::Display) -> Exception {
    Exception::argument(format!("'{name}' is not an encoding that towada supports."))
}

impl Encoding {
    pub const UTF8: Encoding = Encoding { code_page: 65001, scheme: Scheme::Web(&web::UTF_8_INIT) };

    /// Code page 0 is `Encoding.Default`, which is Windows-1252.
    pub fn from_code_page(number: i32) -> Result<Self> {
        let wanted = if number == 0 { 1252 } else { number };
        let &(code_page, name) =
            CODE_PAGES.iter().find(|page| i32::from(page.0) == wanted).ok_or_else(|| unknown(number))?;
        let scheme = match code_page {
            20127 => Scheme::Ascii,
            28591 => Scheme::Latin1,
            12000 | 12001 => Scheme::Utf32 { big_endian: code_page == 12001 },
            65000 => Scheme::Utf7,
            _ => Scheme::Web(web::Encoding::for_label(name.as_bytes()).ok_or_else(|| unknown(number))?),
        };
        Ok(Self { code_page, scheme })
    }

    pub fn from_name(name: &str) -> Result<Self> {
        let find = |name: &str| CODE_PAGES.iter().find(|page| page.1.eq_ignore_ascii_case(name)).map(|page| page.0);
        let code_page = match name.to_ascii_lowercase().as_str() {
            "ascii" | "ansi_x3.4-1968" => Some(20127),
            "latin1" | "l1" | "iso8859-1" | "iso_8859-1" | "cp819" | "ibm819" => Some(28591),
            "utf-32" => Some(12000),
            "cp932" => Some(932),
            name => find(name).or_else(|| find(web::Encoding::for_label(name.as_bytes())?.name())),
        };
        Self::from_code_page(code_page.ok_or_else(|| unknown(name))?.into())
    }

    pub fn code_page(self) -> u16 {
        self.code_page
    }

    pub fn name(self) -> &'static str {
        CODE_PAGES.iter().find(|page| page.0 == self.code_page).map_or("", |page| page.1)
    }

    /// A decoder of a stream. It leaves a byte order mark in the text.
    pub fn decoder(self) -> Decoder {
        Decoder(match self.scheme {
            Scheme::Web(encoding) => State::Web(encoding.new_decoder_without_bom_handling()),
            Scheme::Ascii => State::Ascii,
            Scheme::Latin1 => State::Latin1,
            Scheme::Utf32 { big_endian } => State::Utf32 { big_endian, unit: 0, filled: 0 },
            Scheme::Utf7 => State::Utf7(None),
        })
    }

    /// `GetString`: appends UTF-8, with a replacement for invalid bytes.
    pub fn decode_lossy(self, mut bytes: &[u8], out: &mut Vec<u8>) {
        let mut decoder = self.decoder();
        while let Err(InvalidBytes { consumed }) = decoder.decode(bytes, true, out) {
            out.extend_from_slice(if self.scheme == Scheme::Ascii { "?" } else { "\u{FFFD}" }.as_bytes());
            bytes = &bytes[consumed..];
        }
    }

    /// `GetBytes`: appends the text, with `?` for each character that the encoding lacks. Gives the first of those.
    pub fn encode(self, text: &str, out: &mut Vec<u8>) -> Option<char> {
        match self.scheme {
            _ if self == Self::UTF8 => out.extend_from_slice(text.as_bytes()),
            _ if self.code_page == 1200 => out.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            _ if self.code_page == 1201 => out.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
            Scheme::Web(encoding) => return encode_web(encoding, text, out),
            Scheme::Ascii | Scheme::Latin1 => {
                let last = if self.scheme == Scheme::Ascii { '\x7F' } else { '\u{FF}' };
                out.extend(text.chars().map(|c| if c <= last { c as u8 } else { b'?' }));
                return text.chars().find(|&c| c > last);
            }
            Scheme::Utf32 { big_endian: true } => out.extend(text.chars().flat_map(|c| u32::from(c).to_be_bytes())),
            Scheme::Utf32 { big_endian: false } => out.extend(text.chars().flat_map(|c| u32::from(c).to_le_bytes())),
            Scheme::Utf7 => encode_utf7(text, out),
        }
        None
    }
}

fn encode_web(encoding: &'static web::Encoding, mut text: &str, out: &mut Vec<u8>) -> Option<char> {
    let (mut encoder, mut lacking) = (encoding.new_encoder(), None);
    loop {
        out.reserve(text.len() + 16);
        let (result, read) = encoder.encode_from_utf8_to_vec_without_replacement(text, out, true);
        text = &text[read..];
        match result {
            EncoderResult::InputEmpty => return lacking,
            EncoderResult::OutputFull => {}
            EncoderResult::Unmappable(c) => {
                lacking.get_or_insert(c);
                out.push(b'?');
            }
        }
    }
}

fn encode_utf7(mut text: &str, out: &mut Vec<u8>) {
    let direct = |c: char| c.is_ascii_alphanumeric() || "'(),-./:? \t\r\n".contains(c);
    while let Some(first) = text.chars().next() {
        let run;
        (run, text) =
            text.split_at(if direct(first) || first == '+' { 1 } else { text.find(direct).unwrap_or(text.len()) });
        if direct(first) {
            out.push(first as u8);
        } else {
            let units: Vec<u8> = run.encode_utf16().filter(|_| first != '+').flat_map(u16::to_be_bytes).collect();
            out.extend(b"+".iter().chain(STANDARD_NO_PAD.encode(units).as_bytes()).chain(b"-"));
        }
    }
}

/// Turns a stream of bytes into UTF-8, piece by piece.
pub struct Decoder(State);

enum State {
    Web(web::Decoder),
    Ascii,
    Latin1,
    Utf32 { big_endian: bool, unit: u32, filled: u8 },
    Utf7(Option<Shifted>),
}

/// The inside of a run of Base64 in UTF-7.
#[derive(Default)]
struct Shifted {
    bits: u32,
    count: u32,
    any: bool,
    high_surrogate: Option<u16>,
}

/// The bytes are not in the encoding. The text before them has been written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidBytes {
    /// How much of the piece was read, the invalid bytes included.
    pub consumed: usize,
}

fn push_char(c: char, out: &mut Vec<u8>) {
    out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
}

impl Decoder {
    /// Appends the text of the next piece. `last` says that the stream ends with it.
    pub fn decode(&mut self, bytes: &[u8], last: bool, out: &mut Vec<u8>) -> Result<(), InvalidBytes> {
        let invalid_at = |index: Option<usize>| index.map_or(Ok(()), |index| Err(InvalidBytes { consumed: index + 1 }));
        let unfinished = match &mut self.0 {
            State::Web(decoder) => {
                let start = out.len();
                out.resize(start + decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0), 0);
                let (result, consumed, written) =
                    decoder.decode_to_utf8_without_replacement(bytes, &mut out[start..], last);
                out.truncate(start + written);
                return if result == DecoderResult::InputEmpty { Ok(()) } else { Err(InvalidBytes { consumed }) };
            }
            State::Ascii => {
                let valid = web::Encoding::ascii_valid_up_to(bytes);
                out.extend_from_slice(&bytes[..valid]);
                return invalid_at((valid < bytes.len()).then_some(valid));
            }
            State::Latin1 => {
                out.extend_from_slice(web::mem::decode_latin1(bytes).as_bytes());
                false
            }
            State::Utf32 { big_endian, unit, filled } => {
                invalid_at(bytes.iter().position(|&byte| {
                    (*unit, *filled) = (*unit << 8 | u32::from(byte), (*filled + 1) % 4);
                    let code = if *big_endian { *unit } else { unit.swap_bytes() };
                    *filled == 0 && char::from_u32(code).map(|c| push_char(c, out)).is_none()
                }))?;
                last && std::mem::take(filled) != 0
            }
            State::Utf7(shifted) => {
                invalid_at(bytes.iter().position(|&byte| decode_utf7(shifted, byte, out).is_none()))?;
                last && shifted.take().is_some_and(|run| run.high_surrogate.is_some())
            }
        };
        if unfinished { Err(InvalidBytes { consumed: bytes.len() }) } else { Ok(()) }
    }
}

fn decode_utf7(shifted: &mut Option<Shifted>, byte: u8, out: &mut Vec<u8>) -> Option<()> {
    let digit = base64::alphabet::STANDARD.as_str().bytes().position(|digit| digit == byte);
    if let (Some(run), Some(digit)) = (&mut *shifted, digit) {
        (run.bits, run.count, run.any) = (run.bits << 6 | digit as u32, run.count + 6, true);
        if run.count >= 16 {
            run.count -= 16;
            match (run.high_surrogate.take(), (run.bits >> run.count) as u16) {
                (None, unit @ 0xD800..0xDC00) => run.high_surrogate = Some(unit),
                (high, unit) => push_char(char::decode_utf16(high.into_iter().chain([unit])).next()?.ok()?, out),
            }
        }
        return Some(());
    }
    match (shifted.take(), byte) {
        (Some(Shifted { high_surrogate: Some(_), .. }), _) | (_, 0x80..) => return None,
        (Some(run), b'-') => out.extend((!run.any).then_some(b'+')),
        (_, b'+') => *shifted = Some(Shifted::default()),
        _ => out.push(byte),
    }
    Some(())
}
