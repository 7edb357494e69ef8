//! Encodings, Base64, GUIDs, URI escapes and paths.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use towada_values::{Encoding, Guid};

use super::convert::constant;
use super::editing::non_negative;
use super::{Definition, def};
use crate::column::collect;
use crate::eval::Call;
use crate::fault::{Fault, Result};
use crate::text::{Text, Writer, cut_texts, write_bytes, write_texts};

pub(super) static TABLE: &[Definition] = &[
    def(
        "static Encoding Encoding.UTF8; static Encoding Encoding.ASCII; static Encoding Encoding.Unicode;
         static Encoding Encoding.BigEndianUnicode; static Encoding Encoding.UTF32; static Encoding Encoding.UTF7;
         static Encoding Encoding.Default",
        "An encoding. `Unicode` is UTF-16LE, and `Default` is Windows-1252.",
        |c| {
            let pages = [
                ("UTF8", 65001),
                ("ASCII", 20127),
                ("Unicode", 1200),
                ("BigEndianUnicode", 1201),
                ("UTF32", 12000),
                ("UTF7", 65000),
            ];
            constant(c, pages.into_iter().find(|page| page.0 == c.member().signature.name).map_or(1252, |page| page.1))
        },
    )
    .total(),
    def("static Encoding Encoding.GetEncoding(int codepage)", "An encoding by its code page.", |c| {
        c.try_map(|page| Encoding::from_code_page(page).map(|encoding| i32::from(encoding.code_page())))
    }),
    def("static Encoding Encoding.GetEncoding(string name)", "An encoding by its name.", |c| {
        c.try_map(|name| Encoding::from_name(name).map(|encoding| i32::from(encoding.code_page())))
    }),
    def("int Encoding.CodePage", "Its code page.", |c| c.required(0)?.column(c.rows)),
    def("byte[] Encoding.GetBytes(string s)", "The text in the encoding, with `?` for what that lacks.", |c| {
        let (mut encoding, texts) = (encodings(c)?, c.read::<&str>(1)?);
        if c.args[0].is_scalar() && encoding(0)? == Encoding::UTF8 {
            return Ok(Arc::new(c.args[1].column(c.rows)?.as_string_view().clone().to_binary_view()));
        }
        write_bytes(c.rows, |row, out| encoding(row).map(|encoding| _ = encoding.encode(texts.at(row), &mut out.bytes)))
    }),
    def("int Encoding.GetByteCount(string s)", "The length of that.", |c| {
        let (mut encoding, texts, mut bytes) = (encodings(c)?, c.read::<&str>(1)?, Vec::new());
        collect(c.rows, |row| match encoding(row)? {
            encoding if encoding == Encoding::UTF8 => Ok(texts.at(row).len() as i32),
            encoding => {
                bytes.clear();
                encoding.encode(texts.at(row), &mut bytes);
                Ok(bytes.len() as i32)
            }
        })
    }),
    def(
        "string Encoding.GetString(byte[] bytes); string Encoding.GetString(byte[] bytes, int index, int count)",
        "The text, with a replacement for invalid bytes.",
        |c| {
            let (mut encoding, bytes) = (encodings(c)?, parts(c, 1)?);
            write_texts(c.rows, |row, out| {
                encoding(row)?.decode_lossy(bytes(row)?, &mut out.bytes);
                Ok(())
            })
        },
    ),
    def(
        "static string Convert.ToBase64String(byte[] inArray);
         static string Convert.ToBase64String(byte[] inArray, int offset, int length)",
        "The bytes in Base64.",
        |c| {
            let bytes = parts(c, 0)?;
            write_texts(c.rows, |row, out| {
                let (bytes, start) = (bytes(row)?, out.bytes.len());
                out.repeat('=', bytes.len().div_ceil(3) * 4)?;
                BASE64.encode_slice(bytes, &mut out.bytes[start..]).expect("four digits hold three bytes");
                Ok(())
            })
        },
    ),
    def("static byte[] Convert.FromBase64String(string s)", "The bytes of Base64, which may hold white space.", |c| {
        let (texts, mut digits) = (c.read::<&str>(0)?, Vec::new());
        write_bytes(c.rows, |row, out| {
            let (text, start) = (texts.at(row), out.bytes.len());
            if BASE64.decode_vec(text, &mut out.bytes).is_ok() {
                return Ok(());
            }
            out.bytes.truncate(start);
            digits.clear();
            digits.extend(text.bytes().filter(|byte| !b" \t\r\n".contains(byte)));
            let invalid = |_| Fault::thrown("FormatException", "The input is not a valid Base-64 string.").on(text);
            BASE64.decode_vec(&digits, &mut out.bytes).map_err(invalid)
        })
    }),
    def(
        "static string BitConverter.ToString(byte[] value);
         static string BitConverter.ToString(byte[] value, int startIndex);
         static string BitConverter.ToString(byte[] value, int startIndex, int length)",
        "Hexadecimal pairs between hyphens.",
        |c| {
            let (whole, bytes, starts) = (c.read::<&[u8]>(0)?, parts(c, 0)?, c.optional::<i32>("startIndex")?);
            write_texts(c.rows, |row, out| {
                if starts.at(row).is_some_and(|start| start > 0 && start as usize >= whole.at(row).len()) {
                    return Err(Fault::out_of_range("Index was out of range. Parameter name: startIndex"));
                }
                let bytes = bytes(row)?;
                out.allow(bytes.len() * 3)?;
                for (index, byte) in bytes.iter().enumerate() {
                    out.bytes.extend((index > 0).then_some(b'-'));
                    towada_values::write_hex(&[*byte], &mut out.bytes);
                }
                Ok(())
            })
        },
    ),
    def("static Guid Guid.Empty", "All zeros.", |c| constant(c, Guid::EMPTY)).total(),
    def("static Guid Guid.NewGuid()", "A random GUID for each row.", |c| {
        // Two generators, since one has only 64 bits of state.
        let (mut high, mut low) = (fastrand::Rng::with_seed(entropy()), fastrand::Rng::with_seed(entropy()));
        collect(c.rows, |_| Ok(Guid::from_random(u128::from(high.u64(..)) << 64 | u128::from(low.u64(..)))))
    })
    .total()
    .volatile(),
    def("new Guid(byte[] b)", "From 16 bytes in .NET's order.", |c| {
        let wrong = |_| Fault::argument("Byte array for GUID must be exactly 16 bytes long.");
        c.try_map(|bytes: &[u8]| bytes.try_into().map(Guid::from_byte_array).map_err(wrong))
    }),
    def("byte[] Guid.ToByteArray()", "To 16 bytes in .NET's order.", |c| {
        let guids = c.read::<Guid>(0)?;
        write_bytes(c.rows, |row, out| out.push(guids.at(row).to_byte_array()))
    })
    .total(),
    def(
        "static string Uri.EscapeDataString(string stringToEscape)",
        "`%XX` for all but letters, digits and `-._~`.",
        |c| c.write(escape),
    ),
    def(
        "static string Uri.UnescapeDataString(string stringToUnescape)",
        "Undoes each `%XX` that is valid UTF-8.",
        |c| c.write(unescape),
    ),
    def("static string Path.GetFileName(string path)", "What follows the last `/`, `\\` or `:`.", |c| {
        path_part(c, |path| name_start(path)..path.len())
    })
    .total(),
    def("static string Path.GetFileNameWithoutExtension(string path)", "The same, up to its last dot.", |c| {
        path_part(c, |path| name_start(path)..dot(path).unwrap_or(path.len()))
    })
    .total(),
    def("static string Path.GetExtension(string path)", "The extension with its dot, or `\"\"`.", |c| {
        path_part(c, |path| dot(path).filter(|dot| dot + 1 < path.len()).unwrap_or(path.len())..path.len())
    })
    .total(),
    def("static bool Path.HasExtension(string path)", "Whether there is one.", |c| {
        c.map(|path: Option<&str>| path.is_some_and(|path| dot(path).is_some_and(|dot| dot + 1 < path.len())))
    })
    .total(),
    def(
        "static string Path.GetDirectoryName(string path)",
        "The folder, written with `\\`, or null for a root.",
        directory,
    ),
    def(
        "static string Path.Combine(params string[] paths)",
        "Joins with `\\`, from the last path that has a root.",
        |c| {
            let lists = c.lists(0)?;
            let paths = crate::column::Reader::<Option<&str>>::of(&lists.items);
            write_texts(c.rows, |row, out| {
                let start = out.bytes.len();
                for item in lists.range(row) {
                    let path = paths.at(item).ok_or_else(|| c.member().null_argument(0))?;
                    if root_length(path) > 0 {
                        out.bytes.truncate(start);
                    } else if !path.is_empty() && out.bytes[start..].last().is_some_and(|last| !b"/\\:".contains(last))
                    {
                        out.bytes.push(b'\\');
                    }
                    out.push(path)?;
                }
                Ok(())
            })
        },
    ),
];

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireCanonical),
);

/// Bits from the keys that the standard library draws from the system.
fn entropy() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0)
}

/// Each row's receiver, which is looked up only when it changes.
fn encodings<'a>(c: &Call<'a>) -> Result<impl FnMut(usize) -> Result<Encoding> + use<'a>> {
    let (pages, mut last) = (c.read::<i32>(0)?, Encoding::UTF8);
    Ok(move |row| {
        if pages.at(row) != i32::from(last.code_page()) {
            last = Encoding::from_code_page(pages.at(row))?;
        }
        Ok(last)
    })
}

/// Each row's `byte[]` argument, or the part of it that the next two arguments give.
fn parts<'a>(c: &Call<'a>, index: usize) -> Result<impl Fn(usize) -> Result<&'a [u8]> + use<'a>> {
    let bytes = c.read::<&[u8]>(index)?;
    let number = |index| (index < c.args.len()).then(|| c.read::<i32>(index)).transpose();
    let (starts, counts, overrun) = (number(index + 1)?, number(index + 2)?, c.member().signature.owner.name());
    Ok(move |row| {
        if starts.is_none() {
            return Ok(bytes.at(row));
        }
        let start = starts.as_ref().map_or(Ok(0), |starts| non_negative(starts.at(row), "index"))?;
        let count = counts.as_ref().map(|counts| non_negative(counts.at(row), "count")).transpose()?;
        let part = bytes.at(row).get(start..).and_then(|rest| rest.get(..count.unwrap_or(rest.len())));
        let message = "Index and count must refer to a location within the array.";
        part.ok_or_else(
            || if overrun == "BitConverter" { Fault::argument(message) } else { Fault::out_of_range(message) },
        )
    })
}

/// Writes four bytes for each and keeps one or three, so that nothing branches on the text.
fn escape(text: Text, out: &mut Writer) -> Result<()> {
    static FORMS: [[u8; 4]; 256] = {
        let (mut forms, mut code) = ([[0; 4]; 256], 0);
        while code < 256 {
            let (byte, digits) = (code as u8, b"0123456789ABCDEF");
            let kept = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'~');
            forms[code] = if kept { [byte, 0, 0, 1] } else { [b'%', digits[code >> 4], digits[code & 15], 3] };
            code += 1;
        }
        forms
    };
    let mut end = out.bytes.len();
    out.bytes.resize(end + 3 * text.len() + 1, 0);
    let room = out.bytes.as_mut_slice();
    for form in text.bytes().iter().map(|&byte| &FORMS[usize::from(byte)]) {
        room[end..end + 4].copy_from_slice(form);
        end += usize::from(form[3]);
    }
    out.bytes.truncate(end);
    Ok(())
}

fn unescape(text: Text, out: &mut Writer) -> Result<()> {
    let escaped = |bytes: &[u8], index: usize| {
        let [b'%', digits @ ..] = bytes.get(3 * index..3 * index + 3)? else { return None };
        let mut byte = [0];
        towada_values::parse_hex(digits, &mut byte).map(|()| byte[0])
    };
    let mut rest = text.bytes();
    while let Some(at) = memchr::memchr(b'%', rest) {
        out.push(&rest[..at])?;
        rest = &rest[at..];
        let length = escaped(rest, 0).map_or(1, |first| first.leading_ones().clamp(1, 4) as usize);
        let bytes: [u8; 4] =
            std::array::from_fn(|index| escaped(rest, index).filter(|_| index < length).unwrap_or(0xff));
        let (written, read) =
            std::str::from_utf8(&bytes[..length]).map_or(("%", 1), |character| (character, 3 * length));
        out.push(written)?;
        rest = &rest[read..];
    }
    out.push(rest)
}

fn name_start(path: &str) -> usize {
    memchr::memrchr3(b'/', b'\\', b':', path.as_bytes()).map_or(0, |at| at + 1)
}

fn dot(path: &str) -> Option<usize> {
    path.rfind('.').filter(|&dot| dot >= name_start(path))
}

/// The length of a leading separator or drive.
fn root_length(path: &str) -> usize {
    match path.as_bytes() {
        [b'/' | b'\\', ..] => 1,
        [_, b':', b'/' | b'\\', ..] => 3,
        [_, b':', ..] => 2,
        _ => 0,
    }
}

fn path_part(c: &Call, part: impl Fn(&str) -> std::ops::Range<usize>) -> Result<ArrayRef> {
    let valid = c.args[0].validity(c.rows);
    cut_texts(&c.args[0], c.rows, |row, path, out| {
        if valid.value(row) {
            out.push(part(path.as_str()))
        } else {
            out.push_null()
        }
        Ok(())
    })
}

fn directory(c: &Call) -> Result<ArrayRef> {
    let (valid, mut tidy) = (c.args[0].validity(c.rows), String::new());
    cut_texts(&c.args[0], c.rows, |row, path, out| {
        if valid.value(row) && path.as_str().trim().is_empty() {
            return Err(Fault::argument("The path is not of a legal form."));
        }
        // Separators become one backslash, but for the two that begin a network path.
        tidy.clear();
        for character in path.as_str().chars().map(|character| if character == '/' { '\\' } else { character }) {
            if character != '\\' || !tidy.ends_with('\\') || tidy.len() == 1 {
                tidy.push(character);
            }
        }
        let share = || tidy.match_indices('\\').nth(3).map_or(tidy.len(), |separator| separator.0);
        let root = if tidy.starts_with(r"\\") { share() } else { root_length(&tidy) };
        if !valid.value(row) || tidy.len() == root {
            out.push_null();
            return Ok(());
        }
        out.push_other(&tidy[..tidy.rfind('\\').unwrap_or(0).max(root)])
    })
}
