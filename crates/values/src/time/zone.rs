//! A job's time zone, and its fixed idea of now.

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::date_parse::read_offset;
use crate::text::Cursor;
use crate::{DateTime, DateTimeKind, Exception, Result, TimeSpan};

/// The zone of local times. A fixed offset, UTC included, needs no database and no look-up.
#[derive(Clone, Debug)]
pub struct Zone(Rules);

#[derive(Clone, Debug)]
enum Rules {
    Fixed(TimeSpan),
    Named(TimeZone),
}

/// .NET's fourth `Kind`: a local time in the hour that occurs twice, on its first pass.
const FIRST_PASS: i64 = 3 << 62;

impl Zone {
    pub const UTC: Zone = Zone(Rules::Fixed(TimeSpan(0)));

    /// From an IANA name such as `Asia/Tokyo`, or an offset such as `-07:00` or `UTC+9`.
    pub fn new(name: &str) -> Result<Self> {
        let mut text = Cursor(name.as_bytes());
        if (text.eat_any_case(b"UTC") || text.eat_any_case(b"Z")) && text.is_empty() {
            return Ok(Self::UTC);
        }
        if let Some(offset) = read_offset(&mut text).filter(|_| text.is_empty()) {
            return Ok(Self(Rules::Fixed(offset)));
        }
        TimeZone::get(name).map(|zone| Self(Rules::Named(zone))).map_err(|_| {
            let message =
                format!("The time zone \"{name}\" is neither a known IANA name nor an offset such as -07:00.");
            Exception::new("TimeZoneNotFoundException", message)
        })
    }

    pub fn is_utc(&self) -> bool {
        matches!(self.0, Rules::Fixed(TimeSpan(0)))
    }

    /// The offset at an instant, if the time is UTC, and otherwise at a wall-clock time.
    ///
    /// As in .NET, a wall-clock time that is skipped or repeated counts as standard time.
    #[inline]
    pub fn offset(&self, time: DateTime) -> TimeSpan {
        match &self.0 {
            Rules::Fixed(offset) => *offset,
            Rules::Named(zone) => named_offset(zone, time),
        }
    }

    /// `ToLocalTime`: a time of unspecified kind is taken as UTC.
    #[inline]
    pub fn to_local(&self, time: DateTime) -> DateTime {
        if time.kind() == DateTimeKind::Local {
            return time;
        }
        let offset = self.offset(time.with_kind(DateTimeKind::Utc));
        let local = DateTime::clamped(time.ticks() + offset.0).with_kind(DateTimeKind::Local);
        if self.offset(local) == offset { local } else { DateTime(local.0 | FIRST_PASS) }
    }

    /// `ToUniversalTime`: a time of unspecified kind is taken as local.
    #[inline]
    pub fn to_utc(&self, time: DateTime) -> DateTime {
        if time.kind() == DateTimeKind::Utc {
            return time;
        }
        DateTime::clamped(time.ticks() - self.offset(time).0).with_kind(DateTimeKind::Utc)
    }
}

fn named_offset(zone: &TimeZone, time: DateTime) -> TimeSpan {
    let seconds = time.since(DateTime::UNIX_EPOCH).0.div_euclid(TimeSpan::SECOND);
    let instant = Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX);
    let offset = match time.kind() {
        DateTimeKind::Utc => zone.to_offset(instant),
        _ => match zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(instant)).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            AmbiguousOffset::Fold { before, .. } if time.0 & FIRST_PASS == FIRST_PASS => before,
            AmbiguousOffset::Fold { after: offset, .. } | AmbiguousOffset::Gap { before: offset, .. } => offset,
        },
    };
    TimeSpan(i64::from(offset.seconds() / 60) * TimeSpan::MINUTE)
}

/// What parsing a date depends on: the zone, and the day that a bare time of day falls on.
#[derive(Clone, Debug)]
pub struct Clock {
    pub zone: Zone,
    pub utc_now: DateTime,
}

impl Clock {
    pub fn new(zone: &str, unix_micros: i64) -> Result<Self> {
        Ok(Self { zone: Zone::new(zone)?, utc_now: DateTime::from_unix_micros(unix_micros) })
    }

    /// `DateTime.Now`.
    pub fn now(&self) -> DateTime {
        self.zone.to_local(self.utc_now)
    }
}
