//! Custom number formats, such as `#,##0.00;(#,##0.00)`.

use super::Digits;
use crate::text::{Cursor, write_padded};

#[derive(Clone, Debug)]
pub(super) struct CustomFormat {
    positive: Section,
    negative: Option<Section>,
    zero: Option<Section>,
}

#[derive(Clone, Debug, Default)]
struct Section {
    items: Vec<Item>,
    /// Placeholders before and after the point.
    whole: i32,
    fraction: i32,
    /// How many of them, counted from the point, show a digit even when it is zero.
    least_whole: i32,
    least_fraction: i32,
    /// The power of ten from percent signs and scaling commas.
    shift: i32,
    grouped: bool,
    scientific: bool,
}

#[derive(Clone, Copy, Debug)]
enum Item {
    Digit,
    Point,
    Exponent { letter: u8, plus: bool, width: usize },
    Literal(u8),
}

impl CustomFormat {
    pub(super) fn new(format: &[u8]) -> Self {
        let mut text = Cursor(format);
        let positive = Section::parse(&mut text);
        let mut next =
            || (text.eat(b';') && !matches!(text.peek(), None | Some(b';'))).then(|| Section::parse(&mut text));
        Self { positive, negative: next(), zero: next() }
    }

    pub(super) fn write(&self, mut digits: Digits, out: &mut Vec<u8>) {
        let own_sign = self.negative.as_ref().filter(|_| digits.negative);
        let mut section = own_sign.unwrap_or(&self.positive);
        digits.point += section.shift;
        digits.round(section.fraction + if section.scientific { section.whole } else { digits.point });
        if digits.is_zero() {
            section = self.zero.as_ref().unwrap_or(&self.positive);
        } else if digits.negative && own_sign.is_none() {
            out.push(b'-');
        }
        section.write(&digits, out);
    }
}

impl Section {
    /// Reads up to the next `;`.
    fn parse(text: &mut Cursor) -> Self {
        let mut section = Self::default();
        let (mut count, mut point, mut first_zero, mut last_zero) = (0, None, None, 0);
        // Where the last run of commas stands among the placeholders, and its length.
        let mut commas: Option<(i32, i32)> = None;
        while let Some(byte) = text.peek().filter(|&byte| byte != b';') {
            if text.0.starts_with("‰".as_bytes()) {
                section.shift += 3;
            }
            text.next();
            match byte {
                b'0' | b'#' => {
                    if byte == b'0' {
                        (first_zero, last_zero) = (first_zero.or(Some(count)), count + 1);
                    }
                    count += 1;
                    section.items.push(Item::Digit);
                }
                b'.' if point.is_none() => {
                    point = Some(count);
                    section.items.push(Item::Point);
                }
                b',' if count > 0 && point.is_none() => {
                    section.grouped |= commas.is_some_and(|(place, _)| place != count);
                    commas = Some((count, commas.filter(|&(place, _)| place == count).map_or(1, |(_, run)| run + 1)));
                }
                b'.' | b',' => {}
                b'\'' | b'"' => {
                    section.items.extend(text.take_while(|other| other != byte).iter().copied().map(Item::Literal));
                    text.next();
                }
                b'\\' => section.items.extend(text.next().map(Item::Literal)),
                b'E' | b'e' if matches!(text.0, [b'0', ..] | [b'+' | b'-', b'0', ..]) => {
                    section.push_exponent(byte, text)
                }
                _ => {
                    section.shift += if byte == b'%' { 2 } else { 0 };
                    section.items.push(Item::Literal(byte));
                }
            }
        }
        section.whole = point.unwrap_or(count);
        section.fraction = count - section.whole;
        section.least_whole = first_zero.map_or(0, |first| (section.whole - first).max(0));
        section.least_fraction = (last_zero - section.whole).max(0);
        match commas {
            Some((place, run)) if place == section.whole => section.shift -= 3 * run,
            Some(_) => section.grouped = true,
            None => {}
        }
        section
    }

    /// Only the first exponent counts; a later one is copied.
    fn push_exponent(&mut self, letter: u8, text: &mut Cursor) {
        let start = text.0;
        let plus = !text.eat(b'-') && text.eat(b'+');
        let width = text.take_while(|byte| byte == b'0').len().min(10);
        if std::mem::replace(&mut self.scientific, true) {
            let copied = [letter].into_iter().chain(start[..start.len() - text.0.len()].iter().copied());
            self.items.extend(copied.map(Item::Literal));
        } else {
            self.items.push(Item::Exponent { letter, plus, width });
        }
    }

    fn write(&self, digits: &Digits, out: &mut Vec<u8>) {
        let point = if self.scientific { self.whole } else { digits.point };
        let shown_whole = point.max(self.least_whole);
        let shown_fraction = (digits.as_slice().len() as i32 - point).max(self.least_fraction).min(self.fraction);
        // Place 1 holds the units and place 0 the tenths. The first placeholder takes every digit above it.
        let mut next = shown_whole;
        let mut write_down_to = |last: i32, out: &mut Vec<u8>| {
            while next >= last && next > -shown_fraction {
                out.push(digits.at(point - next));
                if self.grouped && next > 1 && next % 3 == 1 {
                    out.push(b',');
                }
                next -= 1;
            }
        };
        let mut place = self.whole;
        for item in &self.items {
            match *item {
                Item::Digit => {
                    write_down_to(place, out);
                    place -= 1;
                }
                Item::Point => {
                    write_down_to(1, out);
                    out.extend((shown_fraction > 0).then_some(b'.'));
                }
                Item::Exponent { letter, plus, width } => {
                    let exponent = if digits.is_zero() { 0 } else { digits.point - self.whole };
                    out.push(letter);
                    out.extend(if exponent < 0 { Some(b'-') } else { plus.then_some(b'+') });
                    write_padded(exponent.unsigned_abs().into(), width, out);
                }
                Item::Literal(byte) => out.push(byte),
            }
        }
    }
}
