//! The members of `string` that measure, cut or make one.

use std::ops::{ControlFlow, Range};

use arrow_array::{Array, ArrayRef};

use super::chars::{lossy, whole};
use super::split::Missing;
use super::{Definition, def};
use crate::column::Native;
use crate::eval::Call;
use crate::fault::{Fault, Result};
use crate::list::Lists;
use crate::text::{Case, Needle, Position, Text, Writer, change_case, cut_texts, push_units, write_texts};

pub(super) static TABLE: &[Definition] = &[
    def("static string string.Empty", "`\"\"`.", |c| text_constant(c, "")).total(),
    def("static string Environment.NewLine", "CRLF, as on Windows.", |c| text_constant(c, "\r\n")).total(),
    def("int string.Length", "The number of UTF-16 units.", |c| c.map(|text: Text| text.units() as i32)),
    def("char string.this[int index]", "One UTF-16 unit.", |c| {
        c.try_map(|(text, index): (Text, i32)| match text.unit(index) {
            Some(unit) => Ok(unit),
            None => Missing::Index.check(index, text.units()).map(|()| 0).map_err(|fault| fault.on(text.as_str())),
        })
    }),
    def("static bool string.IsNullOrEmpty(string value)", "Whether it is null or `\"\"`.", |c| {
        c.map(|text: Option<Text>| text.is_none_or(|text| text.len() == 0))
    })
    .total(),
    def("static bool string.IsNullOrWhiteSpace(string value)", "Whether it is null or all white space.", |c| {
        c.map(|text: Option<&str>| text.is_none_or(|text| text.chars().all(char::is_whitespace)))
    })
    .total(),
    def(
        "string string.Substring(int startIndex); string string.Substring(int startIndex, int length)",
        "A part. One that is not all inside throws.",
        |c| {
            let (source, start, length) = (c.required(0)?, c.read::<i32>(1)?, c.optional::<i32>("length")?);
            cut_texts(source, c.rows, |row, text, out| out.push_span(text, span(text, start.at(row), length.at(row))?))
        },
    ),
    def(
        "string string.Remove(int startIndex); string string.Remove(int startIndex, int count)",
        "The string without a part.",
        |c| {
            let (texts, start, count) = (c.read::<Text>(0)?, c.read::<i32>(1)?, c.optional::<i32>("count")?);
            write_texts(c.rows, |row, out| {
                let (text, count) = (texts.at(row), count.at(row));
                match span(text, start.at(row), count)? {
                    gap if count.is_none() && gap.start == gap.end => Err(outside(text, start.at(row), None)),
                    gap => splice(text, gap, Text::default(), out),
                }
            })
        },
    ),
    def("string string.Insert(int startIndex, string value)", "The string with another put into it.", |c| {
        c.write(|(text, start, value): (Text, i32, Text), out| splice(text, span(text, start, Some(0))?, value, out))
    }),
    def("string string.Replace(string oldValue, string newValue)", "Replaces each occurrence; null is empty.", |c| {
        let (texts, olds, news) = (c.read::<Text>(0)?, c.read::<Text>(1)?, c.read::<Option<Text>>(2)?);
        let mut old = Needle::new(olds.at(0));
        write_texts(c.rows, |row, out| {
            if !olds.is_scalar() {
                old = Needle::new(olds.at(row));
            }
            if old.len() == 0 {
                return Err(Fault::argument("String cannot be of zero length. Parameter name: oldValue"));
            }
            replace(texts.at(row), &old, news.at(row).unwrap_or_default(), out)
        })
    }),
    def("string string.Replace(char oldChar, char newChar)", "Replaces each occurrence.", |c| {
        c.write(|(text, old, new): (Text, u16, u16), out| {
            if old < 0x80 && new < 0x80 {
                let swap = |byte| if byte == old as u8 { new as u8 } else { byte };
                out.push_mapped(text, swap);
                return Ok(());
            }
            let units = text.as_str().encode_utf16().map(|unit| if unit == old { new } else { unit });
            push_units(units, out);
            Ok(())
        })
    }),
    def("string string.Trim(params char[] trimChars)", "Drops those characters, or white space, at both ends.", |c| {
        trim(c, true, true)
    }),
    def("string string.TrimStart(params char[] trimChars)", "The same, at the start.", |c| trim(c, true, false)),
    def("string string.TrimEnd(params char[] trimChars)", "The same, at the end.", |c| trim(c, false, true)),
    def(
        "string string.PadLeft(int totalWidth); string string.PadLeft(int totalWidth, char paddingChar)",
        "Fills to a width at the start.",
        |c| pad(c, true),
    ),
    def(
        "string string.PadRight(int totalWidth); string string.PadRight(int totalWidth, char paddingChar)",
        "Fills to a width at the end.",
        |c| pad(c, false),
    ),
    def(
        "string string.ToUpper(); string string.ToUpper(CultureInfo culture); string string.ToUpperInvariant()",
        "Upper case, one character to one: `ß` stays.",
        |c| recase(c, true),
    ),
    def(
        "string string.ToLower(); string string.ToLower(CultureInfo culture); string string.ToLowerInvariant()",
        "Lower case, one character to one.",
        |c| recase(c, false),
    ),
    def(
        "char[] string.ToCharArray(); char[] string.ToCharArray(int startIndex, int length)",
        "The UTF-16 units.",
        |c| slice(c, c.lists(0)?, "startIndex", "length")?.into_array(),
    ),
    def("new string(char c, int count)", "A character repeated.", |c| {
        c.write(|(unit, count): (u16, i32), out| out.repeat(lossy(unit), non_negative(count, "count")?))
    }),
    def(
        "new string(char[] value); new string(char[] value, int startIndex, int length)",
        "The string of those units.",
        |c| {
            let lists = if c.args.len() > 1 { c.lists(0)? } else { Lists::new(&c.args[0], c.rows)? };
            let (lists, valid) = (slice(c, lists, "startIndex", "length")?, c.args[0].validity(c.rows));
            let units = u16::slice(&lists.items);
            write_texts(c.rows, |row, out| {
                push_units(units[lists.range(row)].iter().copied().filter(|_| valid.value(row)), out);
                Ok(())
            })
        },
    ),
    def("int string.GetHashCode()", "The hash of 64-bit .NET Framework, which is the same in every run.", |c| {
        c.map(|text: &str| {
            let mut hashes = [5381i32; 2];
            for (index, unit) in text.encode_utf16().take_while(|&unit| unit != 0).enumerate() {
                hashes[index % 2] = hashes[index % 2].wrapping_mul(33) ^ i32::from(unit);
            }
            hashes[0].wrapping_add(hashes[1].wrapping_mul(1_566_083_941))
        })
    }),
];

pub(super) fn text_constant(c: &Call, text: &str) -> Result<ArrayRef> {
    write_texts(c.rows, |_, out| out.push(text))
}

pub(super) fn non_negative(value: i32, name: &str) -> Result<usize> {
    usize::try_from(value).map_err(|_| Fault::out_of_range(format!("`{name}` cannot be negative, and is {value}.")))
}

/// The part of each list that two optional parameters give.
pub(super) fn slice(c: &Call, lists: Lists, start: &str, count: &str) -> Result<Lists> {
    if c.position(start).is_none() {
        return Ok(lists);
    }
    let (start, count) = (c.optional::<i32>(start)?, c.optional::<i32>(count)?);
    lists.narrow(|row, range| {
        let start = range.start + non_negative(start.at(row).unwrap_or(0), "startIndex")?;
        let end =
            count.at(row).map_or(Ok(range.end), |count| non_negative(count, "count").map(|count| start + count))?;
        if start > end || end > range.end {
            return Err(Fault::out_of_range("Index and count must refer to a location within the array."));
        }
        Ok(start..end)
    })
}

#[inline(always)]
pub(super) fn span(text: Text, start: i32, count: Option<i32>) -> Result<Range<Position>> {
    text.span(start, count).ok_or_else(|| outside(text, start, count))
}

#[cold]
pub(super) fn outside(text: Text, start: i32, count: Option<i32>) -> Fault {
    let part = count.map_or(format!("Index {start}"), |count| format!("Index {start} and length {count}"));
    Fault::out_of_range(format!("{part} must refer to a location within the string.")).on(text.as_str())
}

/// Writes `text` with `insert` in place of the gap.
fn splice(text: Text, gap: Range<Position>, insert: Text, out: &mut Writer) -> Result<()> {
    // Two halves of surrogate pairs that meet make a character again.
    if gap.start.inside && gap.end.inside && insert.len() == 0 {
        let (before, after) = (&text.as_str()[..gap.start.next_whole()], &text.as_str()[gap.end.byte..]);
        let before = before.encode_utf16().take(before.encode_utf16().count() - 1);
        push_units(before.chain(after.encode_utf16().skip(1)), out);
        return Ok(());
    }
    let half = |cut, out: &mut Writer| if cut { out.push("\u{fffd}") } else { Ok(()) };
    out.push_text(text.slice(0..gap.start.byte))?;
    half(gap.start.inside, out)?;
    out.push_text(insert)?;
    half(gap.end.inside, out)?;
    out.push_text(text.slice(gap.end.next_whole()..text.len()))
}

#[inline(always)]
fn replace(text: Text, old: &Needle, new: Text, out: &mut Writer) -> Result<()> {
    let mut done = 0;
    let fault = old.scan(text, |at| {
        if let Err(fault) = out.push_text(text.slice(done..at)).and_then(|()| out.push_text(new)) {
            return ControlFlow::Break(fault);
        }
        done = at + old.len();
        ControlFlow::Continue(done)
    });
    fault.map_or_else(|| out.push_text(text.slice(done..text.len())), Err)
}

fn trim(c: &Call, start: bool, end: bool) -> Result<ArrayRef> {
    #[inline(always)]
    fn kept(text: &str, start: bool, end: bool, drop: impl Fn(char) -> bool + Copy) -> Range<usize> {
        let text = if end { text.trim_end_matches(drop) } else { text };
        (if start { text.len() - text.trim_start_matches(drop).len() } else { 0 })..text.len()
    }
    let (source, sets, given) = (c.required(0)?, Lists::new(&c.args[1], c.rows)?, c.args[1].validity(c.rows));
    let units = u16::slice(&sets.items);
    if sets.items.is_empty() {
        return cut_texts(source, c.rows, |_, text, out| {
            out.push(kept(text.as_str(), start, end, char::is_whitespace));
            Ok(())
        });
    }
    units.iter().try_for_each(|&unit| whole(unit).map(|_| ()))?;
    cut_texts(source, c.rows, |row, text, out| {
        out.push(match &units[sets.range(row)] {
            set if set.is_empty() || !given.value(row) => kept(text.as_str(), start, end, char::is_whitespace),
            set => kept(text.as_str(), start, end, |next| set.iter().any(|&unit| u32::from(unit) == u32::from(next))),
        });
        Ok(())
    })
}

fn pad(c: &Call, left: bool) -> Result<ArrayRef> {
    let (texts, widths, fill) = (c.read::<Text>(0)?, c.read::<i32>(1)?, c.optional::<u16>("paddingChar")?);
    write_texts(c.rows, |row, out| {
        let (text, fill) = (texts.at(row), fill.at(row).map_or(' ', lossy));
        let missing = non_negative(widths.at(row), "totalWidth")?.saturating_sub(text.units());
        if left {
            out.repeat(fill, missing).and_then(|()| out.push_text(text))
        } else {
            out.push_text(text).and_then(|()| out.repeat(fill, missing))
        }
    })
}

fn recase(c: &Call, upper: bool) -> Result<ArrayRef> {
    let texts = c.required(0)?.column(c.rows)?;
    let cultures = c.optional::<&str>("culture")?;
    let by_name = c.member().signature.name.ends_with("Invariant");
    let case = |row| Case { upper, invariant: by_name || cultures.at(row) == Some("") };
    if cultures.is_scalar() {
        return change_case(&texts, case(0));
    }
    let texts = c.read::<&str>(0)?;
    write_texts(c.rows, |row, out| {
        texts.at(row).chars().for_each(|character| out.push_char(case(row).map(character)));
        Ok(())
    })
}
