//! Timestamps and dates, as the writer's clock and calendar showed them.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use towada_values::{DateTime, TimeSpan, Zone};

use crate::orc::{EPOCH_SECONDS, vectorised};

/// The zone that a stripe was written in.
#[derive(Clone)]
pub(super) struct WriterZone {
    /// Nothing if the offset never changes.
    rules: Option<TimeZone>,
    /// The offset, in seconds, at the start of 2015.
    offset: i64,
}

/// Java's short names for zones with summer time, and for the commonest without.
const JAVA_NAMES: [(&str, &str); 10] = [
    ("AET", "Australia/Sydney"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("ECT", "Europe/Paris"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("NST", "Pacific/Auckland"),
    ("PST", "America/Los_Angeles"),
];

impl WriterZone {
    pub(super) const UTC: Self = Self { rules: None, offset: 0 };

    /// Early files name no zone, and are read as they are stored.
    pub(super) fn named(name: &str) -> Option<Self> {
        if matches!(name, "" | "UTC" | "GMT" | "Etc/UTC") {
            return Some(Self::UTC);
        }
        if let Some(offset) = name.strip_prefix("GMT").filter(|offset| offset.starts_with(['+', '-'])) {
            let offset = Zone::new(offset).ok()?.offset(DateTime::UNIX_EPOCH).0 / TimeSpan::SECOND;
            return Some(Self { rules: None, offset });
        }
        let name = JAVA_NAMES.iter().find(|short| short.0 == name).map_or(name, |short| short.1);
        let rules = TimeZone::get(name).ok()?;
        let epoch = rules.to_timestamp(jiff::civil::date(2015, 1, 1).into()).ok()?;
        Some(Self { offset: EPOCH_SECONDS - epoch.as_second(), rules: Some(rules) })
    }

    pub(super) fn is_utc(&self) -> bool {
        self.rules.is_none() && self.offset == 0
    }

    /// Turns stored seconds into ticks. A time that no `DateTime` holds stays outside their range.
    pub(super) fn to_ticks(&self, seconds: &mut [i64], fractions: &[i64]) {
        match &self.rules {
            None => vectorised(
                #[inline(always)]
                || {
                    let offset = self.offset;
                    self.convert(seconds, fractions, |_| offset);
                },
            ),
            Some(rules) => self.convert(seconds, fractions, |instant| {
                let end = if instant < 0 { Timestamp::MIN } else { Timestamp::MAX };
                rules.to_offset(Timestamp::from_second(instant).unwrap_or(end)).seconds().into()
            }),
        }
    }

    #[inline(always)]
    fn convert(&self, seconds: &mut [i64], fractions: &[i64], offset_at: impl Fn(i64) -> i64) {
        const FAR: i64 = 1 << 39;
        let epoch = EPOCH_SECONDS - self.offset;
        for (time, &fraction) in seconds.iter_mut().zip(fractions) {
            // The low bits count the zeros, less one, that were cut from the end of the nanoseconds.
            let factor = |bit: i64, factor: i32| if fraction & bit == 0 { 1 } else { factor };
            let unit = factor(7, 10) * factor(1, 10) * factor(2, 100) * factor(4, 10_000);
            let nanos = ((fraction >> 3) as i32).wrapping_mul(unit);
            let instant = (*time).clamp(-FAR, FAR) + epoch;
            // Java divides milliseconds towards zero, so before 1970 it stores the next second.
            let instant = instant - i64::from((instant < 0) & (nanos > 999_999));
            let ticks = i64::from(nanos.div_euclid(100)) + DateTime::UNIX_EPOCH.0;
            *time = (instant + offset_at(instant)) * TimeSpan::SECOND + ticks;
        }
    }
}

/// 15 October 1582, in days since 1970.
pub(super) const FIRST_GREGORIAN_DAY: i64 = -141_427;

/// What to add to a day that the Julian calendar named, to reach the Gregorian day of that name.
pub(super) fn julian_shift(day: i64) -> i64 {
    /// Julian 1 March of the year 0. A year that starts in March ends with its leap day.
    const ORIGIN: i64 = -719_470;
    if day >= FIRST_GREGORIAN_DAY {
        return 0;
    }
    let year = (4 * (day.max(ORIGIN) - ORIGIN) + 3) / 1461;
    2 + year / 400 - year / 100
}
