//! Spans as text.

use super::span::too_long;
use super::{FRACTION_UNITS, write_fraction};
use crate::text::{Cursor, write_padded};
use crate::{Exception, Result, TimeSpan, trim_blanks};

/// A parsed standard or custom format.
#[derive(Clone, Debug)]
pub struct SpanFormat(Style);

#[derive(Clone, Debug)]
enum Style {
    Constant,
    Short,
    Long,
    Custom(Vec<Item>),
}

#[derive(Clone, Copy, Debug)]
enum Item {
    /// An index into days, hours, minutes and seconds, and a width.
    Part(usize, usize),
    Fraction {
        width: usize,
        trim: bool,
    },
    Literal(u8),
}

fn not_a_span() -> Exception {
    Exception::format("String was not recognized as a valid TimeSpan.")
}

impl SpanFormat {
    pub fn new(format: &str) -> Result<Self> {
        Ok(Self(match format {
            "" | "c" | "t" | "T" => Style::Constant,
            "g" => Style::Short,
            "G" => Style::Long,
            _ if format.len() == 1 => return Err(Exception::bad_input()),
            _ => Style::Custom(parse_items(Cursor(format.as_bytes()))?),
        }))
    }

    pub fn write(&self, span: TimeSpan, out: &mut Vec<u8>) {
        let parts = [span.days(), span.hours(), span.minutes(), span.seconds()].map(|part| part.unsigned_abs().into());
        if let Style::Custom(items) = &self.0 {
            return items.iter().for_each(|item| match *item {
                Item::Part(index, width) => write_padded(parts[index], width, out),
                Item::Fraction { width, trim } => write_fraction(span.fraction(), width, trim, out),
                Item::Literal(byte) => out.push(byte),
            });
        }
        let (short, long) = (matches!(self.0, Style::Short), matches!(self.0, Style::Long));
        out.extend((span.0 < 0).then_some(b'-'));
        if parts[0] > 0 || long {
            write_padded(parts[0], 1, out);
            out.push(if short || long { b':' } else { b'.' });
        }
        write_padded(parts[1], if short { 1 } else { 2 }, out);
        for &part in &parts[2..] {
            out.push(b':');
            write_padded(part, 2, out);
        }
        if span.fraction() > 0 || long {
            out.push(b'.');
            write_fraction(span.fraction(), 7, short, out);
        }
    }

    /// `TimeSpan.ParseExact`.
    pub fn parse(&self, text: &[u8]) -> Result<TimeSpan> {
        let colons = text.iter().filter(|&&byte| byte == b':').count();
        let items = match &self.0 {
            Style::Custom(items) => items,
            Style::Constant if colons == 3 => return Err(not_a_span()),
            Style::Long if colons != 3 || !text.contains(&b'.') => return Err(not_a_span()),
            _ => return TimeSpan::parse(text),
        };
        let (mut text, mut parts, mut fraction) = (Cursor(text), [0; 4], 0);
        for item in items {
            match *item {
                Item::Part(index, width) => {
                    let most = if width > 1 {
                        width
                    } else if index == 0 {
                        8
                    } else {
                        2
                    };
                    parts[index] = text.number(width, most).ok_or_else(not_a_span)?.0;
                }
                Item::Fraction { width, trim } => {
                    let (value, count) = text.number(if trim { 0 } else { width }, width).ok_or_else(not_a_span)?;
                    fraction = value * FRACTION_UNITS[count];
                }
                Item::Literal(byte) => text.eat(byte).then_some(()).ok_or_else(not_a_span)?,
            }
        }
        if text.is_empty() { assemble(false, parts, fraction) } else { Err(not_a_span()) }
    }
}

fn parse_items(mut format: Cursor) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    while let Some(mut letter) = format.next() {
        let single = letter == b'%';
        if single {
            letter = format.next().ok_or_else(Exception::bad_input)?;
        }
        match letter {
            b'\'' | b'"' => items.extend(format.quoted(letter)?.into_iter().map(Item::Literal)),
            b'\\' => {
                items.push(Item::Literal(format.next().ok_or_else(Exception::bad_input)?));
                items.extend(format.take_while(|byte| byte & 0xC0 == 0x80).iter().copied().map(Item::Literal));
            }
            _ => items.push(match (letter, 1 + format.take_while(|byte| byte == letter && !single).len()) {
                (b'd', width @ ..=8) => Item::Part(0, width),
                (b'h', width @ ..=2) => Item::Part(1, width),
                (b'm', width @ ..=2) => Item::Part(2, width),
                (b's', width @ ..=2) => Item::Part(3, width),
                (b'f' | b'F', width @ ..=7) => Item::Fraction { width, trim: letter == b'F' },
                _ => return Err(Exception::bad_input()),
            }),
        }
    }
    Ok(items)
}

fn assemble(negative: bool, parts: [u32; 4], fraction: u32) -> Result<TimeSpan> {
    let [days, hours, minutes, seconds] = parts.map(i128::from);
    let ticks = (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 10_000_000 + i128::from(fraction);
    let in_range = hours < 24 && minutes < 60 && seconds < 60;
    i64::try_from(if negative { -ticks } else { ticks }).ok().filter(|_| in_range).map(TimeSpan).ok_or_else(too_long)
}

impl TimeSpan {
    /// `[-][d.]hh:mm:ss[.fffffff]`.
    pub fn write(self, out: &mut Vec<u8>) {
        SpanFormat(Style::Constant).write(self, out);
    }

    pub fn parse(text: &[u8]) -> Result<Self> {
        let mut text = Cursor(trim_blanks(text));
        let negative = text.eat(b'-');
        let (mut numbers, mut marks, mut count) = ([0; 5], [0; 5], 0);
        let width = loop {
            let (value, width) = text.number(1, 9).filter(|_| count < 5).ok_or_else(not_a_span)?;
            numbers[count] = value;
            match text.next() {
                Some(b'0'..=b'9') => return Err(too_long()),
                Some(mark) => (marks[count], count) = (mark, count + 1),
                None => break width,
            }
        };
        let [a, b, c, d, e] = numbers;
        let (parts, fraction) = match &marks[..count] {
            b"" => ([a, 0, 0, 0], None),
            b":" => ([0, a, b, 0], None),
            b"::" if a < 24 => ([0, a, b, c], None),
            b"::" | b".:" => ([a, b, c, 0], None),
            b".::" | b":::" => ([a, b, c, d], None),
            b"::." => ([0, a, b, c], Some(d)),
            b".::." | b":::." => ([a, b, c, d], Some(e)),
            _ => return Err(not_a_span()),
        };
        let fraction = fraction.map_or(Some(0), |value| FRACTION_UNITS.get(width).map(|unit| value * unit));
        assemble(negative, parts, fraction.ok_or_else(too_long)?)
    }
}
