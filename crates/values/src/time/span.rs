//! `System.TimeSpan`.

use crate::{Exception, Result};

/// Ticks of 100 ns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimeSpan(pub i64);

pub(super) fn too_long() -> Exception {
    Exception::overflow("TimeSpan overflowed because the duration is too long.")
}

impl TimeSpan {
    pub const MILLISECOND: i64 = 10_000;
    pub const SECOND: i64 = 1000 * Self::MILLISECOND;
    pub const MINUTE: i64 = 60 * Self::SECOND;
    pub const HOUR: i64 = 60 * Self::MINUTE;
    pub const DAY: i64 = 24 * Self::HOUR;

    #[inline]
    pub fn new(days: i32, hours: i32, minutes: i32, seconds: i32, milliseconds: i32) -> Result<Self> {
        let [days, hours, minutes, seconds, milliseconds] =
            [days, hours, minutes, seconds, milliseconds].map(i64::from);
        let total = (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000 + milliseconds;
        total.checked_mul(Self::MILLISECOND).map(Self).ok_or_else(|| Exception::out_of_range(too_long().message))
    }

    /// `FromDays` and its kin, with a unit such as [`TimeSpan::DAY`]. Framework rounds to a millisecond.
    #[inline]
    pub fn from_units(count: f64, unit: i64) -> Result<Self> {
        if count.is_nan() {
            return Err(Exception::argument("TimeSpan does not accept floating point Not-a-Number values."));
        }
        let milliseconds = count * (unit / Self::MILLISECOND) as f64 + 0.5f64.copysign(count);
        (milliseconds as i64).checked_mul(Self::MILLISECOND).map(Self).ok_or_else(too_long)
    }

    /// `TotalDays` and its kin, with a unit such as [`TimeSpan::DAY`].
    #[inline]
    pub fn total(self, unit: i64) -> f64 {
        self.0 as f64 / unit as f64
    }

    #[inline]
    pub fn days(self) -> i32 {
        (self.0 / Self::DAY) as i32
    }

    #[inline]
    pub fn hours(self) -> i32 {
        (self.0 / Self::HOUR % 24) as i32
    }

    #[inline]
    pub fn minutes(self) -> i32 {
        (self.0 / Self::MINUTE % 60) as i32
    }

    #[inline]
    pub fn seconds(self) -> i32 {
        (self.0 / Self::SECOND % 60) as i32
    }

    #[inline]
    pub fn milliseconds(self) -> i32 {
        (self.0 / Self::MILLISECOND % 1000) as i32
    }

    /// The size of the part under a second, in ticks.
    #[inline]
    pub(super) fn fraction(self) -> u32 {
        (self.0 % Self::SECOND).unsigned_abs() as u32
    }

    #[inline]
    pub fn checked_add(self, other: Self) -> Result<Self> {
        self.0.checked_add(other.0).map(Self).ok_or_else(too_long)
    }

    #[inline]
    pub fn checked_sub(self, other: Self) -> Result<Self> {
        self.0.checked_sub(other.0).map(Self).ok_or_else(too_long)
    }

    #[inline]
    pub fn negate(self) -> Result<Self> {
        self.0.checked_neg().map(Self).ok_or_else(too_long)
    }

    /// The absolute value.
    #[inline]
    pub fn duration(self) -> Result<Self> {
        self.0.checked_abs().map(Self).ok_or_else(too_long)
    }
}
