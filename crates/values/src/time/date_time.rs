//! `System.DateTime` and its calendar.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::{Exception, Result, TimeSpan};

/// .NET's bits: 62 of ticks since the year 1, under two of `Kind`. Equality is of bits; compare `ticks` for C#'s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DateTime(pub i64);

/// In the order of .NET's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateTimeKind {
    Unspecified,
    Utc,
    Local,
}

const DAY: u64 = TimeSpan::DAY as u64;
/// From 1 March of the year 0, where the leap day ends a year, to 1 January of the year 1.
const DAYS_FROM_MARCH: u32 = 306;

impl DateTime {
    pub const MIN: DateTime = DateTime(0);
    pub const MAX: DateTime = DateTime(3_155_378_975_999_999_999);
    pub const UNIX_EPOCH: DateTime = DateTime(621_355_968_000_000_000);
    pub const TICKS_MASK: i64 = (1 << 62) - 1;

    #[inline]
    pub fn from_ticks(ticks: i64) -> Result<Self> {
        match (0..=Self::MAX.0).contains(&ticks) {
            true => Ok(Self(ticks)),
            false => Err(Exception::out_of_range("Ticks must be between DateTime.MinValue and DateTime.MaxValue.")),
        }
    }

    /// Midnight of a day.
    #[inline(always)]
    pub fn from_date(year: i32, month: i32, day: i32) -> Result<Self> {
        match day_ticks(year as u32, month as u32, day as u32) {
            (ticks, true) => Ok(Self(ticks)),
            _ => Err(Exception::out_of_range("Year, Month, and Day parameters describe an un-representable DateTime.")),
        }
    }

    /// The same day and kind, at this time.
    #[inline]
    pub fn at(self, hour: i32, minute: i32, second: i32, millisecond: i32) -> Result<Self> {
        if hour as u32 >= 24 || minute as u32 >= 60 || second as u32 >= 60 || millisecond as u32 >= 1000 {
            return Err(Exception::out_of_range(
                "Hour, Minute, Second, and Millisecond parameters describe an un-representable DateTime.",
            ));
        }
        let milliseconds = ((hour * 60 + minute) * 60 + second) * 1000 + millisecond;
        Ok(Self(self.date().0 + i64::from(milliseconds) * TimeSpan::MILLISECOND))
    }

    /// A UTC time, held to the range of the type.
    pub fn from_unix_micros(micros: i64) -> Self {
        Self::clamped(micros.saturating_mul(10).saturating_add(Self::UNIX_EPOCH.0)).with_kind(DateTimeKind::Utc)
    }

    /// A UTC time, held to the range of the type.
    pub fn from_system_time(time: SystemTime) -> Self {
        let ticks = |span: std::time::Duration| (span.as_nanos() / 100).min(Self::MAX.0 as u128) as i64;
        let since = time.duration_since(UNIX_EPOCH).map_or_else(|before| -ticks(before.duration()), ticks);
        Self::clamped(Self::UNIX_EPOCH.0 + since).with_kind(DateTimeKind::Utc)
    }

    #[inline]
    pub(super) fn clamped(ticks: i64) -> Self {
        Self(ticks.clamp(0, Self::MAX.0))
    }

    #[inline]
    pub fn ticks(self) -> i64 {
        self.0 & Self::TICKS_MASK
    }

    #[inline]
    pub fn kind(self) -> DateTimeKind {
        match self.0 as u64 >> 62 {
            0 => DateTimeKind::Unspecified,
            1 => DateTimeKind::Utc,
            _ => DateTimeKind::Local,
        }
    }

    /// `SpecifyKind`.
    #[inline]
    #[must_use]
    pub fn with_kind(self, kind: DateTimeKind) -> Self {
        Self(self.ticks() | (kind as i64) << 62)
    }

    #[inline]
    fn days(self) -> u32 {
        (self.ticks() as u64 / DAY) as u32
    }

    /// The year, month and day, by the method of Neri and Schneider.
    #[inline]
    pub fn ymd(self) -> (i32, i32, i32) {
        let quarters = 4 * (self.days() + DAYS_FROM_MARCH) + 3;
        let (century, in_century) = (quarters / 146_097, (quarters % 146_097) | 3);
        let (year, day_of_year) = (100 * century + in_century / 1461, in_century % 1461 / 4);
        let packed = 2141 * day_of_year + 197_913;
        let late = u32::from(day_of_year >= DAYS_FROM_MARCH);
        ((year + late) as i32, ((packed >> 16) - 12 * late) as i32, ((packed & 0xFFFF) / 2141 + 1) as i32)
    }

    #[inline]
    pub fn year(self) -> i32 {
        self.ymd().0
    }

    #[inline]
    pub fn month(self) -> i32 {
        self.ymd().1
    }

    #[inline]
    pub fn day(self) -> i32 {
        self.ymd().2
    }

    #[inline]
    pub fn hour(self) -> i32 {
        self.time_of_day().hours()
    }

    #[inline]
    pub fn minute(self) -> i32 {
        self.time_of_day().minutes()
    }

    #[inline]
    pub fn second(self) -> i32 {
        self.time_of_day().seconds()
    }

    #[inline]
    pub fn millisecond(self) -> i32 {
        self.time_of_day().milliseconds()
    }

    /// Sunday is 0.
    #[inline]
    pub fn day_of_week(self) -> i32 {
        ((self.days() + 1) % 7) as i32
    }

    #[inline]
    pub fn day_of_year(self) -> i32 {
        let past = self.year() - 1;
        self.days() as i32 + 1 - (past * 365 + past / 4 - past / 100 + past / 400)
    }

    #[inline]
    #[must_use]
    pub fn date(self) -> Self {
        Self(self.0 - self.time_of_day().0)
    }

    #[inline]
    pub fn time_of_day(self) -> TimeSpan {
        TimeSpan((self.ticks() as u64 % DAY) as i64)
    }

    #[inline]
    pub fn add_ticks(self, ticks: i64) -> Result<Self> {
        match self.ticks().checked_add(ticks) {
            Some(sum) if (0..=Self::MAX.0).contains(&sum) => Ok(Self(self.0 + ticks)),
            _ => Err(unrepresentable()),
        }
    }

    /// `AddDays` and its kin, with a unit such as [`TimeSpan::DAY`]. Framework rounds to a millisecond.
    #[inline]
    pub fn add_units(self, count: f64, unit: i64) -> Result<Self> {
        self.add_ticks(TimeSpan::from_units(count, unit).map_err(|_| unrepresentable())?.0)
    }

    /// The day is held to the length of the new month.
    #[inline]
    pub fn add_months(self, months: i32) -> Result<Self> {
        let (year, month, day) = self.ymd();
        let index = (year * 12 + month - 1).saturating_add(months).max(0);
        let (year, month) = (index / 12, index % 12 + 1);
        let date = Self::from_date(year, month, day.min(month_length(year, month))).map_err(|_| unrepresentable())?;
        Ok(Self(date.0 + self.time_of_day().0 + (self.0 & !Self::TICKS_MASK)))
    }

    #[inline]
    pub fn add_years(self, years: i32) -> Result<Self> {
        self.add_months(years.saturating_mul(12))
    }

    /// `self - earlier`.
    #[inline]
    pub fn since(self, earlier: Self) -> TimeSpan {
        TimeSpan(self.ticks() - earlier.ticks())
    }

    #[inline]
    pub fn is_leap_year(year: i32) -> Result<bool> {
        Ok(Self::days_in_month(year, 2)? == 29)
    }

    #[inline]
    pub fn days_in_month(year: i32, month: i32) -> Result<i32> {
        match (year, month) {
            (1..=9999, 1..=12) => Ok(month_length(year, month)),
            (_, 1..=12) => Err(Exception::out_of_range("Year must be between 1 and 9999.")),
            _ => Err(Exception::out_of_range("Month must be between one and twelve.")),
        }
    }
}

/// The ticks at the start of a day, and whether there is such a day. It has no branch, so loops of it vectorise.
#[inline(always)]
pub(super) fn day_ticks(year: u32, month: u32, day: u32) -> (i64, bool) {
    let in_month = day.wrapping_sub(1) < month_length(year as i32, month as i32) as u32;
    let valid = (year.wrapping_sub(1) < 9999) & (month.wrapping_sub(1) < 12) & in_month;
    let (year, month, day) = (year & 0x3FFF, month & 15, day & 31);
    let (year, month) = if month < 3 { (year.saturating_sub(1), month + 9) } else { (year, month - 3) };
    let century = (year * 5243) >> 19;
    let days = year * 365 + year / 4 - century + century / 4 + ((979 * month + 15) >> 5) + day;
    (i64::from(days.wrapping_sub(DAYS_FROM_MARCH + 1) & 0x7F_FFFF) * TimeSpan::DAY, valid)
}

#[inline(always)]
fn month_length(year: i32, month: i32) -> i32 {
    // A multiple of 25 is a leap year if it is a multiple of 16, and any other year if it is a multiple of 4.
    let leap = year & if (year as u32).is_multiple_of(25) { 15 } else { 3 } == 0;
    std::hint::select_unpredictable(month == 2, 28 + i32::from(leap), 30 | (month ^ month >> 3) & 1)
}

fn unrepresentable() -> Exception {
    Exception::out_of_range("The added or subtracted value results in an un-representable DateTime.")
}
