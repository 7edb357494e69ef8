//! `DateTime.Parse`, and the step from parsed parts to a value that `ParseExact` shares.

use super::date_time::day_ticks;
use super::{DAY_NAMES, FRACTION_UNITS, MONTH_NAMES};
use crate::text::{Cursor, is_blank};
use crate::{Clock, DateTime, DateTimeKind, Exception, Result, TimeSpan};

/// `System.Globalization.DateTimeStyles`, with its values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DateTimeStyles(pub u32);

impl DateTimeStyles {
    pub const NONE: Self = Self(0);
    pub const LEADING_WHITE: Self = Self(1);
    pub const TRAILING_WHITE: Self = Self(2);
    pub const INNER_WHITE: Self = Self(4);
    pub const NO_CURRENT_DATE_DEFAULT: Self = Self(8);
    pub const ADJUST_TO_UNIVERSAL: Self = Self(16);
    pub const ASSUME_LOCAL: Self = Self(32);
    pub const ASSUME_UNIVERSAL: Self = Self(64);
    pub const ROUNDTRIP_KIND: Self = Self(128);

    /// Whether any of the other's flags is set.
    #[inline]
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    fn touch_zone(self) -> bool {
        self.0 >= Self::ADJUST_TO_UNIVERSAL.0
    }

    fn check(self) -> Result<()> {
        let assumptions = Self::ASSUME_LOCAL.0 | Self::ASSUME_UNIVERSAL.0;
        let clash = self.has(Self::ROUNDTRIP_KIND) && self.has(Self(assumptions | Self::ADJUST_TO_UNIVERSAL.0));
        match clash || self.0 & assumptions == assumptions || self.0 > 255 {
            true => Err(Exception::argument("The DateTimeStyles values cannot be used together.")),
            false => Ok(()),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meridiem {
    Am,
    Pm,
}

/// What a text says, before defaults and zones are applied.
#[derive(Default)]
pub(super) struct Fields {
    pub(super) year: Option<i32>,
    pub(super) month: Option<i32>,
    pub(super) day: Option<i32>,
    pub(super) weekday: Option<i32>,
    pub(super) hour: Option<i32>,
    pub(super) minute: Option<i32>,
    pub(super) second: Option<i32>,
    pub(super) fraction: u32,
    /// The hour is on a clock of twelve hours.
    pub(super) twelve_hours: bool,
    pub(super) meridiem: Option<Meridiem>,
    pub(super) offset: Option<TimeSpan>,
    utc: bool,
}

pub(super) fn not_a_date() -> Exception {
    Exception::format("String was not recognized as a valid DateTime.")
}

/// Framework's two-digit years end in 2029.
pub(super) fn full_year(year: i32) -> i32 {
    year + if year < 30 { 2000 } else { 1900 }
}

impl DateTime {
    /// `DateTime.Parse`, which reads the same in en-US and the invariant culture.
    #[inline]
    pub fn parse(text: &[u8], styles: DateTimeStyles, clock: &Clock) -> Result<Self> {
        match parse_iso(text).or_else(|| parse_american(text)) {
            Some((time, [])) if !styles.touch_zone() => Ok(time),
            Some((time, b"Z")) if !styles.touch_zone() => Ok(clock.zone.to_local(time)),
            _ => Self::parse_freely(text, styles, clock),
        }
    }

    #[inline(never)]
    fn parse_freely(text: &[u8], styles: DateTimeStyles, clock: &Clock) -> Result<Self> {
        FreeForm::read(Cursor(text)).ok_or_else(not_a_date)?.resolve(styles, clock)
    }

    /// The ticks of `yyyy-MM-dd`, given as the little-endian words at its bytes 0 and 8, and whether it is a date.
    /// It has no branch, so loops of it vectorise.
    #[inline(always)]
    pub fn iso_date(month: u64, day: u64) -> (i64, bool) {
        let (first, valid_first) = digit_pairs(month, *b"0000-00-");
        let (second, valid_second) = digit_pairs(month >> 16 | day << 48, *b"00-00-00");
        let (ticks, valid) = day_ticks(first(0) * 100 + second(0), second(3), second(6));
        (ticks, valid & valid_first & valid_second)
    }

    /// The same for the `THH:mm:ss` that follows, given as the words at bytes 8 and 11. A blank may stand for the `T`.
    #[inline(always)]
    pub fn iso_time(day: u64, time: u64) -> (i64, bool) {
        let (pair, valid) = digit_pairs(time, *b"00:00:00");
        let separated = ((day >> 16) as u8 == b'T') | ((day >> 16) as u8 == b' ');
        let ticks = i64::from((pair(0) * 60 + pair(3)) * 60 + pair(6)) * TimeSpan::SECOND;
        (ticks, valid & separated & (pair(0) < 24) & (pair(3) < 60) & (pair(6) < 60))
    }
}

/// The number of two digits at each place in a word, and whether the word fits a pattern where `0` is any digit.
#[inline(always)]
fn digit_pairs(word: u64, pattern: [u8; 8]) -> (impl Fn(u32) -> u32, bool) {
    let values = word ^ u64::from_le_bytes(pattern);
    let headroom = u64::from_le_bytes(pattern.map(|byte| if byte == b'0' { 0x76 } else { 0x7F }));
    let pairs = values.wrapping_mul(10).wrapping_add(values >> 8);
    (
        move |place| (pairs >> (8 * place)) as u32 & 0xFF,
        (values.wrapping_add(headroom) | values) & 0x8080_8080_8080_8080 == 0,
    )
}

/// `yyyy-MM-dd`, or that with `HH:mm:ss` and perhaps a fraction, and the text after it.
#[inline]
fn parse_iso(text: &[u8]) -> Option<(DateTime, &[u8])> {
    let word = |at: usize| Some(u64::from_le_bytes(*text.get(at..)?.first_chunk()?));
    let (date, true) = DateTime::iso_date(word(0).filter(|_| text[4] == b'-')?, word(2)? >> 48) else { return None };
    if text.len() == 10 {
        return Some((DateTime(date), &[]));
    }
    let (time, true) = DateTime::iso_time(word(8)?, word(11)?) else { return None };
    let mut rest = Cursor(&text[19..]);
    let (fraction, width) = if rest.eat(b'.') { rest.number(1, 7)? } else { (0, 0) };
    Some((DateTime(date + time + i64::from(fraction * FRACTION_UNITS[width])), rest.0))
}

/// `M/d/yyyy`, or that with `h:mm:ss` and perhaps `AM` or `PM`, as `ToString` writes it.
fn parse_american(text: &[u8]) -> Option<(DateTime, &[u8])> {
    /// One or two digits and a separator, with no branch on which.
    #[inline(always)]
    fn short(text: &[u8], separator: u8) -> Option<(u32, &[u8])> {
        let [first, second, _] = text.first_chunk()?.map(|byte| u32::from(byte ^ b'0'));
        let (value, width) = std::hint::select_unpredictable(second < 10, (first * 10 + second, 2), (first, 1));
        (first < 10 && text[width] == separator).then(|| (value, &text[width + 1..]))
    }
    let (month, text) = short(text, b'/')?;
    let (day, text) = short(text, b'/')?;
    let mut text = Cursor(text);
    let (date, true) = day_ticks(text.number(4, 4)?.0, month, day) else { return None };
    if text.is_empty() {
        return Some((DateTime(date), &[]));
    }
    let (hour, text) = short(text.0.strip_prefix(b" ")?, b':')?;
    let (&[a, b, c, d, e], rest) = text.split_first_chunk()?;
    let hour = match rest {
        [] => hour,
        &[b' ', half, b'M'] if ((half == b'A') | (half == b'P')) && hour <= 12 => {
            hour % 12 + 12 * u32::from(half == b'P')
        }
        _ => return None,
    };
    let (time, valid) =
        DateTime::iso_time(u64::from(b'T') << 16, u64::from_le_bytes([b'0', b'0', b':', a, b, c, d, e]));
    (valid && hour < 24).then_some((DateTime(date + i64::from(hour) * TimeSpan::HOUR + time), &[]))
}

/// `+h`, `+hh`, `+hh:mm` or `+hhmm`, of at most 14 hours.
pub(super) fn read_offset(text: &mut Cursor) -> Option<TimeSpan> {
    let sign = match text.next()? {
        b'+' => 1,
        b'-' => -1,
        _ => return None,
    };
    let (hours, minutes) = match text.number(1, 4)? {
        (hours, ..=2) if text.eat(b':') => (hours, text.number(1, 2)?.0),
        (hours, ..=2) => (hours, 0),
        (both, _) => (both / 100, both % 100),
    };
    let total = i64::from(hours * 60 + minutes);
    (minutes < 60 && total <= 14 * 60).then_some(TimeSpan(sign * total * TimeSpan::MINUTE))
}

impl Fields {
    pub(super) fn set_utc(&mut self) {
        (self.offset, self.utc) = (Some(TimeSpan(0)), true);
    }

    pub(super) fn resolve(&self, styles: DateTimeStyles, clock: &Clock) -> Result<DateTime> {
        styles.check()?;
        let time = self.wall_clock(styles, clock).ok_or_else(not_a_date)?;
        let universal = styles.has(DateTimeStyles::ADJUST_TO_UNIVERSAL);
        let offset = match self.offset {
            Some(offset) => offset,
            None if styles.has(DateTimeStyles::ASSUME_UNIVERSAL) => TimeSpan(0),
            None if !styles.has(DateTimeStyles::ASSUME_LOCAL) => return Ok(time),
            None if universal => return Ok(clock.zone.to_utc(time)),
            None => return Ok(time.with_kind(DateTimeKind::Local)),
        };
        // .NET takes an instant before the first day for a bare time of day, and wraps it.
        let ticks = time.0 - offset.0;
        let utc =
            DateTime::from_ticks(if ticks < 0 { ticks + TimeSpan::DAY } else { ticks }).map_err(|_| not_a_date())?;
        Ok(match universal || (self.utc && styles.has(DateTimeStyles::ROUNDTRIP_KIND)) {
            true => utc.with_kind(DateTimeKind::Utc),
            false => clock.zone.to_local(utc),
        })
    }

    fn wall_clock(&self, styles: DateTimeStyles, clock: &Clock) -> Option<DateTime> {
        let today = || match self.offset.is_some() || styles.has(DateTimeStyles::ASSUME_UNIVERSAL) {
            _ if styles.has(DateTimeStyles::NO_CURRENT_DATE_DEFAULT) && self.month.or(self.day).is_none() => (1, 1, 1),
            true => clock.utc_now.ymd(),
            false => clock.now().ymd(),
        };
        let (year, month, day) = match (self.year, self.month, self.day) {
            (None, None, None) => today(),
            (year, month, day) => (year.unwrap_or_else(|| today().0), month.unwrap_or(1), day.unwrap_or(1)),
        };
        let date = DateTime::from_date(year, month, day).ok()?;
        let hour = match (self.hour.unwrap_or(0), self.meridiem) {
            (13.., Some(Meridiem::Am)) => return None,
            (12, Some(Meridiem::Am)) => 0,
            (hour @ ..12, Some(Meridiem::Pm)) => hour + 12,
            (hour, _) => hour,
        };
        let time = date.at(hour, self.minute.unwrap_or(0), self.second.unwrap_or(0), 0).ok()?;
        time.add_ticks(self.fraction.into()).ok().filter(|_| self.weekday.is_none_or(|day| day == date.day_of_week()))
    }
}

/// A reader of dates in no stated format: a time, a zone and names anywhere, among up to three numbers.
#[derive(Default)]
struct FreeForm {
    fields: Fields,
    numbers: [Number; 3],
    count: usize,
    /// How many of the numbers came before the month's name.
    before_month: usize,
}

#[derive(Clone, Copy)]
enum Number {
    /// Three or more digits.
    Year(i32),
    Small(i32),
}

impl Default for Number {
    fn default() -> Self {
        Number::Small(0)
    }
}

impl FreeForm {
    fn read(mut text: Cursor) -> Option<Fields> {
        let mut parser = Self::default();
        // A hyphen or slash stands only between two parts of the date.
        let (mut after_date_part, mut after_separator) = (false, false);
        while let Some(byte) = text.peek() {
            let parts = parser.date_parts();
            match byte {
                b'0'..=b'9' => parser.read_number(&mut text)?,
                b'A'..=b'Z' | b'a'..=b'z' => parser.read_word(&mut text)?,
                b'+' | b'-' if !after_date_part || parts >= 3 || byte == b'+' => {
                    let free = parser.fields.offset.is_none();
                    parser.fields.offset = Some(read_offset(&mut text).filter(|_| free && !after_separator)?);
                }
                b'-' | b'/' if after_date_part => {
                    (after_date_part, after_separator) = (false, true);
                    text.next();
                    continue;
                }
                _ if is_blank(byte) || matches!(byte, b',' | b'.' | 0) => {
                    text.next();
                    continue;
                }
                _ if ["\u{A0}", "\u{202F}"].iter().any(|space| text.eat_text(space.as_bytes())) => continue,
                _ => return None,
            }
            after_date_part = parser.date_parts() > parts;
            if std::mem::take(&mut after_separator) && !after_date_part {
                return None;
            }
        }
        parser.finish().filter(|_| !after_separator)
    }

    fn date_parts(&self) -> usize {
        self.count + usize::from(self.fields.month.is_some())
    }

    fn read_number(&mut self, text: &mut Cursor) -> Option<()> {
        let (value, width) = text.number(1, 9).filter(|&(_, width)| width < 9)?;
        let value = value as i32;
        let mut ahead = *text;
        ahead.skip_blanks();
        if ahead.eat(b':') {
            *text = ahead;
            return self.read_time(value, text).filter(|()| width <= 2);
        }
        if self.fields.hour.is_none()
            && width <= 2
            && meridiem(ahead.take_while(|byte| byte.is_ascii_alphabetic())).is_some()
        {
            self.fields.hour = Some(value);
            return Some(());
        }
        // East Asian dates name each part, in the order of ISO 8601.
        let unit =
            ["年", "月", "日"].iter().position(|unit| text.0.first() > Some(&0x7F) && text.eat_text(unit.as_bytes()));
        let year = width > 2 || unit == Some(0);
        *self.numbers.get_mut(self.count)? = match year {
            true => Number::Year(if width > 2 { value } else { full_year(value) }),
            false => Number::Small(value),
        };
        self.count += 1;
        Some(())
    }

    /// What follows the hour and its colon.
    fn read_time(&mut self, hour: i32, text: &mut Cursor) -> Option<()> {
        let part = |text: &mut Cursor| {
            text.skip_blanks();
            text.number(1, 3).filter(|&(_, width)| width < 3).map(|(value, _)| value as i32)
        };
        self.fields.hour.replace(hour).is_none().then_some(())?;
        self.fields.minute = Some(part(text)?);
        if text.eat(b':') {
            self.fields.second = Some(part(text)?);
            if let [b'.' | b',', b'0'..=b'9', ..] = text.0 {
                text.next();
                let (fraction, width) = text.number(1, 7)?;
                let up = text.take_while(|byte| byte.is_ascii_digit()).first() >= Some(&b'5');
                self.fields.fraction = fraction * FRACTION_UNITS[width] + u32::from(up);
            }
        }
        Some(())
    }

    fn read_word(&mut self, text: &mut Cursor) -> Option<()> {
        let word = text.take_while(|byte| byte.is_ascii_alphabetic());
        let is = |name: &str| word.eq_ignore_ascii_case(name.as_bytes());
        let find = |names: &[&str]| names.iter().position(|name| is(name) || is(&name[..3])).map(|index| index as i32);
        let fresh = if let Some(meridiem) = meridiem(word) {
            self.fields.meridiem.replace(meridiem).is_none()
        } else if is("T") {
            matches!(self.numbers[..self.count], [Number::Year(_), _, _])
                && matches!(text.0, [_, b':', ..] | [_, _, b':', ..])
        } else if is("Z") || is("GMT") {
            let fresh = self.fields.offset.is_none();
            self.fields.set_utc();
            fresh
        } else if let Some(month) = find(&MONTH_NAMES) {
            self.before_month = self.count;
            self.fields.month.replace(month + 1).is_none()
        } else {
            self.fields.weekday.replace(find(&DAY_NAMES)?).is_none()
        };
        fresh.then_some(())
    }

    /// Decides which number is which: the month comes before the day.
    fn finish(self) -> Option<Fields> {
        use Number::{Small, Year};
        let valid = |year: i32, month: i32, day: i32| DateTime::from_date(year, month, day).is_ok();
        let has_year = self.numbers[..self.count].iter().any(|number| matches!(number, Year(_)));
        if has_year && self.date_parts() < 3 && self.fields.hour.is_some() {
            return None;
        }
        let (year, month, day) = match (self.fields.month, &self.numbers[..self.count]) {
            (None, []) => return self.fields.hour.is_some().then_some(self.fields),
            (None, &[Year(year), Small(month), Small(day)] | &[Small(month), Small(day), Year(year)])
            | (None, &[Small(month), Year(year), Small(day)])
            | (Some(month), &[Year(year), Small(day)] | &[Small(day), Year(year)]) => (Some(year), month, day),
            (None, &[Small(month), Small(day), Small(year)]) => (Some(full_year(year)), month, day),
            (None, &[Year(year), Small(month)] | &[Small(month), Year(year)]) | (Some(month), &[Year(year)]) => {
                (Some(year), month, 1)
            }
            (None, &[Small(month), Small(day)]) | (Some(month), &[Small(day)]) => (None, month, day),
            (Some(month), &[Small(day), Small(year)]) if valid(full_year(year), month, day) => {
                (Some(full_year(year)), month, day)
            }
            (Some(month), &[Small(year), Small(day)]) if self.before_month < 2 => (Some(full_year(year)), month, day),
            _ => return None,
        };
        Some(Fields { year, month: Some(month), day: Some(day), ..self.fields })
    }
}

fn meridiem(word: &[u8]) -> Option<Meridiem> {
    match word {
        [b'A' | b'a', b'M' | b'm'] => Some(Meridiem::Am),
        [b'P' | b'p', b'M' | b'm'] => Some(Meridiem::Pm),
        _ => None,
    }
}
