//! Standard and custom date formats, for `ToString` and `ParseExact`.

use super::date_parse::{Fields, Meridiem, full_year, not_a_date, read_offset};
use super::{DAY_NAMES, FRACTION_UNITS, MONTH_NAMES, write_fraction};
use crate::text::{Cursor, is_blank, two_digits, write_padded};
use crate::{Clock, Culture, DateTime, DateTimeKind, DateTimeStyles, Exception, Result, TimeSpan, Zone};

/// A parsed format.
#[derive(Clone, Debug)]
pub struct DateFormat {
    items: Vec<Item>,
    /// The letter of a standard format.
    standard: Option<u8>,
    template: Option<Template>,
}

/// A format of only literals and pairs of digits, which is written by patching a copy.
#[derive(Clone, Debug)]
struct Template {
    text: [u8; 32],
    len: usize,
    /// The place of each pair, and its index among century, year, month, day, hour, minute and second.
    pairs: Vec<(u8, u8)>,
}

impl Template {
    fn new(items: &[Item]) -> Option<Self> {
        let (mut text, mut pairs) = (Vec::new(), Vec::new());
        for item in items {
            let parts = match *item {
                Item::Literal(byte) => {
                    text.push(byte);
                    continue;
                }
                Item::Field(b'y', 4) => 0..2,
                Item::Field(letter, 2) => {
                    b"yMdHms".iter().position(|&known| known == letter).map(|at| at + 1..at + 2)?
                }
                Item::Field(..) => return None,
            };
            for part in parts {
                pairs.push((text.len() as u8, part as u8));
                text.extend(b"00");
            }
        }
        let len = Some(text.len()).filter(|&len| len <= 32)?;
        text.resize(32, 0);
        Some(Self { text: text.try_into().ok()?, len, pairs })
    }

    #[inline]
    fn write(&self, time: DateTime, out: &mut Vec<u8>) {
        let ((year, month, day), start) = (time.ymd(), out.len());
        let seconds = (time.time_of_day().0 as u64 / TimeSpan::SECOND as u64) as u32;
        let (year, month, day) = (year as u32, month as u32, day as u32);
        let parts = [year / 100, year % 100, month, day, seconds / 3600, seconds / 60 % 60, seconds % 60, 0];
        out.extend_from_slice(&self.text);
        let text = &mut out[start..];
        for &(at, part) in &self.pairs {
            text[usize::from(at)..][..2].copy_from_slice(&two_digits(parts[usize::from(part) % 8]));
        }
        out.truncate(start + self.len);
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Item {
    /// A pattern letter, and how often it is repeated.
    Field(u8, usize),
    Literal(u8),
}

fn standard_pattern(letter: u8, culture: Culture) -> Option<&'static str> {
    let (en_us, invariant) = match letter {
        b'd' => ("M/d/yyyy", "MM/dd/yyyy"),
        b'D' => ("dddd, MMMM d, yyyy", "dddd, dd MMMM yyyy"),
        b'f' => ("dddd, MMMM d, yyyy h:mm tt", "dddd, dd MMMM yyyy HH:mm"),
        b'F' | b'U' => ("dddd, MMMM d, yyyy h:mm:ss tt", "dddd, dd MMMM yyyy HH:mm:ss"),
        b'g' => ("M/d/yyyy h:mm tt", "MM/dd/yyyy HH:mm"),
        b'G' => ("M/d/yyyy h:mm:ss tt", "MM/dd/yyyy HH:mm:ss"),
        b'm' | b'M' => ("MMMM d", "MMMM dd"),
        b't' => ("h:mm tt", "HH:mm"),
        b'T' => ("h:mm:ss tt", "HH:mm:ss"),
        b'y' | b'Y' => ("MMMM yyyy", "yyyy MMMM"),
        b'o' | b'O' => return Some("yyyy-MM-ddTHH:mm:ss.fffffffK"),
        b'r' | b'R' => return Some("ddd, dd MMM yyyy HH:mm:ss 'GMT'"),
        b's' => return Some("yyyy-MM-ddTHH:mm:ss"),
        b'u' => return Some("yyyy-MM-dd HH:mm:ss'Z'"),
        _ => return None,
    };
    Some(if culture == Culture::EnUs { en_us } else { invariant })
}

impl DateFormat {
    /// The empty format is that of `ToString()`.
    pub fn new(format: &str, culture: Culture) -> Result<Self> {
        let (standard, pattern) = match *format.as_bytes() {
            [] => return Self::new("G", culture),
            [letter] => (Some(letter), standard_pattern(letter, culture).ok_or_else(Exception::bad_input)?),
            _ => (None, format),
        };
        let (mut pattern, mut items) = (Cursor(pattern.as_bytes()), Vec::new());
        while let Some(mut letter) = pattern.next() {
            let single = letter == b'%';
            if single {
                letter = pattern.next().filter(|next| !b"%'\"\\".contains(next)).ok_or_else(Exception::bad_input)?;
            }
            match letter {
                b'\'' | b'"' => items.extend(pattern.quoted(letter)?.into_iter().map(Item::Literal)),
                b'\\' => items.push(Item::Literal(pattern.next().ok_or_else(Exception::bad_input)?)),
                b'K' | b'Z' => items.push(Item::Field(letter, 1)),
                b'y' | b'M' | b'd' | b'h' | b'H' | b'm' | b's' | b'f' | b'F' | b't' | b'z' | b'g' => {
                    let count = 1 + pattern.take_while(|byte| byte == letter && !single).len();
                    if count > 7 && matches!(letter, b'f' | b'F') {
                        return Err(Exception::bad_input());
                    }
                    items.push(Item::Field(letter, count));
                }
                _ => items.push(Item::Literal(letter)),
            }
        }
        Ok(Self { template: Template::new(&items), items, standard })
    }

    #[inline]
    pub fn write(&self, time: DateTime, zone: &Zone, out: &mut Vec<u8>) {
        match self.standard {
            Some(b'o' | b'O') => time.write_round_trip(zone, out),
            Some(b'U') => self.write_items(zone.to_utc(time), zone, out),
            _ => match &self.template {
                Some(template) => template.write(time, out),
                None => self.write_items(time, zone, out),
            },
        }
    }

    fn write_items(&self, time: DateTime, zone: &Zone, out: &mut Vec<u8>) {
        let start = out.len();
        let (year, month, day) = time.ymd();
        let (hour, minute, second) = (time.hour(), time.minute(), time.second());
        let name = |name: &'static str, count: usize| &name.as_bytes()[..if count == 3 { 3 } else { name.len() }];
        let number = |value: i32, count: usize, out: &mut Vec<u8>| match (value, count) {
            (..10, 1) => out.push(b'0' + value as u8),
            _ => out.extend_from_slice(&two_digits(value as u32)),
        };
        for item in &self.items {
            match *item {
                Item::Literal(byte) => out.push(byte),
                Item::Field(b'y', count @ ..=2) => number(year % 100, count, out),
                Item::Field(b'y', 4) => [year / 100, year % 100].into_iter().for_each(|half| number(half, 2, out)),
                Item::Field(b'y', count) => write_padded(year as u64, count, out),
                Item::Field(b'M', count @ ..=2) => number(month, count, out),
                Item::Field(b'M', count) => out.extend_from_slice(name(MONTH_NAMES[month as usize - 1], count)),
                Item::Field(b'd', count @ ..=2) => number(day, count, out),
                Item::Field(b'd', count) => out.extend_from_slice(name(DAY_NAMES[time.day_of_week() as usize], count)),
                Item::Field(b'H', count) => number(hour, count, out),
                Item::Field(b'h', count) => number((hour + 11) % 12 + 1, count, out),
                Item::Field(b'm', count) => number(minute, count, out),
                Item::Field(b's', count) => number(second, count, out),
                Item::Field(letter @ (b'f' | b'F'), count) => {
                    let before = out.len();
                    write_fraction(time.time_of_day().fraction(), count, letter == b'F', out);
                    if out.len() == before && out[start..].ends_with(b".") {
                        out.pop();
                    }
                }
                Item::Field(b't', count) => {
                    out.extend_from_slice(&(if hour < 12 { b"AM" } else { b"PM" })[..count.min(2)])
                }
                Item::Field(b'z', count) if time.kind() == DateTimeKind::Utc => write_offset(TimeSpan(0), count, out),
                Item::Field(b'z', count) => write_offset(zone.offset(time), count, out),
                Item::Field(b'K', _) => write_kind(time, zone, out),
                Item::Field(b'g', _) => out.extend_from_slice(b"A.D."),
                Item::Field(letter, _) => out.push(letter),
            }
        }
    }

    /// `DateTime.ParseExact`.
    pub fn parse(&self, text: &[u8], styles: DateTimeStyles, clock: &Clock) -> Result<DateTime> {
        self.read(Cursor(text), styles).ok_or_else(not_a_date)?.resolve(styles, clock)
    }

    fn read(&self, mut text: Cursor, styles: DateTimeStyles) -> Option<Fields> {
        let mut fields = Fields::default();
        let inner_white = styles.has(DateTimeStyles::INNER_WHITE);
        let _ = styles.has(DateTimeStyles::LEADING_WHITE) && text.skip_blanks();
        for (index, item) in self.items.iter().enumerate() {
            let _ = inner_white && text.skip_blanks();
            match *item {
                Item::Field(letter, count) => read_field(&mut text, letter, count, &mut fields)?,
                Item::Literal(byte) if text.eat(byte) || (inner_white && is_blank(byte)) => {}
                Item::Literal(b'.') if matches!(self.items.get(index + 1), Some(Item::Field(b'F', _))) => {}
                Item::Literal(_) => return None,
            }
        }
        let _ = styles.has(DateTimeStyles::TRAILING_WHITE) && text.skip_blanks();
        if self.standard == Some(b'U') {
            fields.offset = Some(TimeSpan(0));
        }
        let afternoon = fields.hour.is_some_and(|hour| hour >= 12);
        let agrees = fields.twelve_hours || fields.meridiem.is_none_or(|half| (half == Meridiem::Pm) == afternoon);
        (agrees && text.is_empty()).then_some(fields)
    }
}

fn read_field(text: &mut Cursor, letter: u8, count: usize, fields: &mut Fields) -> Option<()> {
    /// A part may be given twice, if it agrees.
    fn set(part: &mut Option<i32>, value: i32) -> Option<()> {
        (*part.get_or_insert(value) == value).then_some(())
    }
    let small = |text: &mut Cursor| text.number(count.min(2), 2).map(|(value, _)| value as i32);
    let name = |text: &mut Cursor, names: &[&str]| {
        let found = |name: &&str| text.eat_any_case(&name.as_bytes()[..if count == 3 { 3 } else { name.len() }]);
        names.iter().position(found).map(|index| index as i32)
    };
    match (letter, count) {
        (b'y', ..=2) => set(&mut fields.year, full_year(small(text)?))?,
        (b'y', _) => set(&mut fields.year, text.number(count, count.min(9))?.0 as i32)?,
        (b'M', ..=2) => set(&mut fields.month, small(text)?)?,
        (b'M', _) => set(&mut fields.month, name(text, &MONTH_NAMES)? + 1)?,
        (b'd', ..=2) => set(&mut fields.day, small(text)?)?,
        (b'd', _) => set(&mut fields.weekday, name(text, &DAY_NAMES)?)?,
        (b'H', _) => set(&mut fields.hour, small(text)?)?,
        (b'h', _) => {
            set(&mut fields.hour, small(text).filter(|&hour| hour <= 12)?)?;
            fields.meridiem.get_or_insert(Meridiem::Am);
            fields.twelve_hours = true;
        }
        (b'm', _) => set(&mut fields.minute, small(text)?)?,
        (b's', _) => set(&mut fields.second, small(text)?)?,
        (b'f' | b'F', _) => {
            let (value, width) = text.number(if letter == b'f' { count } else { 0 }, count)?;
            fields.fraction = value * FRACTION_UNITS[width];
        }
        (b't', _) if text.eat_any_case(&b"AM"[..count.min(2)]) => fields.meridiem = Some(Meridiem::Am),
        (b't', _) if text.eat_any_case(&b"PM"[..count.min(2)]) => fields.meridiem = Some(Meridiem::Pm),
        (b'K' | b'Z', _) if text.eat_any_case(b"Z") || (letter == b'Z' && text.eat_any_case(b"GMT")) => {
            fields.set_utc()
        }
        (b'K', _) if !matches!(text.peek(), Some(b'+' | b'-')) => {}
        (b'K' | b'z', _) => fields.offset = Some(read_offset(text)?),
        (b'g', _) if text.eat_any_case(b"A.D.") || text.eat_any_case(b"AD") => {}
        _ => return None,
    }
    Some(())
}

fn write_offset(offset: TimeSpan, count: usize, out: &mut Vec<u8>) {
    out.push(if offset.0 < 0 { b'-' } else { b'+' });
    write_padded(offset.hours().unsigned_abs().into(), count.min(2), out);
    if count > 2 {
        out.push(b':');
        out.extend_from_slice(&two_digits(offset.minutes().unsigned_abs()));
    }
}

#[inline]
fn write_kind(time: DateTime, zone: &Zone, out: &mut Vec<u8>) {
    match time.kind() {
        DateTimeKind::Unspecified => {}
        DateTimeKind::Utc => out.push(b'Z'),
        DateTimeKind::Local => write_offset(zone.offset(time), 3, out),
    }
}

impl DateTime {
    /// Format `O`: `2022-07-09T14:03:05.0000000`, then `Z` or an offset if the kind is known.
    #[inline]
    pub fn write_round_trip(self, zone: &Zone, out: &mut Vec<u8>) {
        let (year, month, day) = self.ymd();
        let (seconds, fraction) = ((self.time_of_day().0 / TimeSpan::SECOND) as u32, self.time_of_day().fraction());
        let start = out.len();
        out.extend_from_slice(b"0000-00-00T00:00:00.0000000");
        let text = &mut out[start..start + 27];
        let pairs = [
            (0, year as u32 / 100),
            (2, year as u32 % 100),
            (5, month as u32),
            (8, day as u32),
            (11, seconds / 3600),
            (14, seconds / 60 % 60),
            (17, seconds % 60),
            (20, fraction / 100_000),
            (22, fraction / 1000 % 100),
            (24, fraction / 10 % 100),
        ];
        for (place, value) in pairs {
            text[place..place + 2].copy_from_slice(&two_digits(value));
        }
        text[26] = b'0' + (fraction % 10) as u8;
        write_kind(self, zone, out);
    }
}
