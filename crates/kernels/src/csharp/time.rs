//! The members of `DateTime` and `TimeSpan`.

use towada_values::{DateTime, DateTimeKind, TimeSpan};

use super::convert::constant;
use super::{Definition, def};
use crate::column::collect;
use crate::eval::Call;
use crate::fault::{Fault, Result};

macro_rules! total {
    ($signature:literal, $help:literal, $function:expr) => {
        def($signature, $help, |c| c.map($function)).total()
    };
}

pub(super) static TABLE: &[Definition] = &[
    def(
        "new DateTime(int year, int month, int day);
         new DateTime(int year, int month, int day, int hour, int minute, int second);
         new DateTime(int year, int month, int day, int hour, int minute, int second, DateTimeKind kind);
         new DateTime(int year, int month, int day, int hour, int minute, int second, int millisecond);
         new DateTime(int year, int month, int day, int hour, int minute, int second, int millisecond, DateTimeKind kind)",
        "A time from its parts.",
        |c| {
            let ([year, month, day], kinds) = (parts(c, ["year", "month", "day"])?, c.optional("kind")?);
            let [hour, minute, second, milli] = parts(c, ["hour", "minute", "second", "millisecond"])?;
            collect(c.rows, |row| {
                let date = DateTime::from_date(year(row), month(row), day(row))?;
                Ok(date.at(hour(row), minute(row), second(row), milli(row))?.with_kind(kind(kinds.at(row))?))
            })
        },
    ),
    def("new DateTime(long ticks); new DateTime(long ticks, DateTimeKind kind)", "From 100 ns since the year 1.", |c| {
        let (ticks, kinds) = (c.read(0)?, c.optional("kind")?);
        collect(c.rows, |row| Ok(DateTime::from_ticks(ticks.at(row))?.with_kind(kind(kinds.at(row))?)))
    }),
    def("static DateTime DateTime.MinValue", "The start of the year 1.", |c| constant(c, DateTime::MIN)).total(),
    def("static DateTime DateTime.MaxValue", "The end of 9999.", |c| constant(c, DateTime::MAX)).total(),
    def("static DateTime DateTime.Now", "When the job started, in its zone.", |c| constant(c, c.clock()?.now())).total(),
    def("static DateTime DateTime.UtcNow", "The same in UTC.", |c| constant(c, c.clock()?.utc_now)).total(),
    def("static DateTime DateTime.Today", "`Now.Date`.", |c| constant(c, c.clock()?.now().date())).total(),
    total!("int DateTime.Year", "1 to 9999.", DateTime::year),
    total!("int DateTime.Month", "1 to 12.", DateTime::month),
    total!("int DateTime.Day", "1 to 31.", DateTime::day),
    total!("int DateTime.Hour", "0 to 23.", DateTime::hour),
    total!("int DateTime.Minute", "0 to 59.", DateTime::minute),
    total!("int DateTime.Second", "0 to 59.", DateTime::second),
    total!("int DateTime.Millisecond", "0 to 999.", DateTime::millisecond),
    total!("DayOfWeek DateTime.DayOfWeek", "Sunday is 0.", DateTime::day_of_week),
    total!("int DateTime.DayOfYear", "1 to 366.", DateTime::day_of_year),
    total!("DateTime DateTime.Date", "Midnight of that day.", DateTime::date),
    total!("TimeSpan DateTime.TimeOfDay", "The time since midnight.", DateTime::time_of_day),
    total!("long DateTime.Ticks", "Units of 100 ns since the year 1.", DateTime::ticks),
    total!("DateTimeKind DateTime.Kind", "Whether it is UTC, local or neither.", |time: DateTime| time.kind() as i32),
    def("static DateTime DateTime.SpecifyKind(DateTime value, DateTimeKind kind)", "The same ticks with a kind.", |c| {
        c.try_map(|(time, code): (DateTime, i32)| kind(Some(code)).map(|kind| time.with_kind(kind)))
    }),
    def("DateTime DateTime.ToUniversalTime()", "From the job's zone to UTC.", |c| {
        c.clock().and_then(|clock| c.map(|time| clock.zone.to_utc(time)))
    })
    .total(),
    def("DateTime DateTime.ToLocalTime()", "From UTC to the job's zone.", |c| {
        c.clock().and_then(|clock| c.map(|time| clock.zone.to_local(time)))
    })
    .total(),
    def("DateTime DateTime.AddYears(int value)", "Later by years; 29 February may become the 28th.", |c| {
        c.try_map(|(time, years)| DateTime::add_years(time, years))
    }),
    def("DateTime DateTime.AddMonths(int months)", "Later by months, with the day held to the month's length.", |c| {
        c.try_map(|(time, months)| DateTime::add_months(time, months))
    }),
    def(
        "DateTime DateTime.AddDays(double value); DateTime DateTime.AddHours(double value);
         DateTime DateTime.AddMinutes(double value); DateTime DateTime.AddSeconds(double value);
         DateTime DateTime.AddMilliseconds(double value)",
        "Later by so much, rounded to a millisecond.",
        |c| {
            let unit = unit(c);
            c.try_map(|(time, count)| DateTime::add_units(time, count, unit))
        },
    ),
    def(
        "DateTime DateTime.AddTicks(long value); DateTime DateTime.Add(TimeSpan value);
         static DateTime DateTime.operator +(DateTime d, TimeSpan t)",
        "Later by so much.",
        |c| c.try_map(|(time, ticks)| DateTime::add_ticks(time, ticks)),
    ),
    def(
        "DateTime DateTime.Subtract(TimeSpan value); static DateTime DateTime.operator -(DateTime d, TimeSpan t)",
        "Earlier by so much.",
        |c| c.try_map(|(time, ticks): (DateTime, i64)| time.add_ticks(ticks.saturating_neg())),
    ),
    total!(
        "TimeSpan DateTime.Subtract(DateTime value); static TimeSpan DateTime.operator -(DateTime d1, DateTime d2)",
        "The time between, whatever their kinds.",
        |(later, earlier)| DateTime::since(later, earlier)
    ),
    def("static int DateTime.DaysInMonth(int year, int month)", "28 to 31.", |c| {
        c.try_map(|(year, month)| DateTime::days_in_month(year, month))
    }),
    def("static bool DateTime.IsLeapYear(int year)", "Whether it has 366 days.", |c| c.try_map(DateTime::is_leap_year)),
    def("static DateTime DateTime.FromFileTimeUtc(long fileTime)", "From 100 ns since 1601.", |c| {
        c.try_map(|ticks: i64| {
            let ticks = if ticks < 0 { -1 } else { ticks.saturating_add(FILE_TIME_EPOCH) };
            DateTime::from_ticks(ticks).map(|time| time.with_kind(DateTimeKind::Utc))
        })
    }),
    def("long DateTime.ToFileTimeUtc()", "To 100 ns since 1601.", |c| {
        let zone = &c.clock()?.zone;
        c.try_map(|time: DateTime| {
            let utc = if time.kind() == DateTimeKind::Local { zone.to_utc(time) } else { time };
            let ticks = Some(utc.ticks() - FILE_TIME_EPOCH).filter(|&ticks| ticks >= 0);
            ticks.ok_or_else(|| Fault::out_of_range("Not a valid Win32 FileTime."))
        })
    }),
    def(
        "new TimeSpan(int hours, int minutes, int seconds);
         new TimeSpan(int days, int hours, int minutes, int seconds);
         new TimeSpan(int days, int hours, int minutes, int seconds, int milliseconds)",
        "The sum of the parts.",
        |c| {
            let [days, hours, minutes, seconds, millis] = parts(c, ["days", "hours", "minutes", "seconds", "milliseconds"])?;
            collect(c.rows, |row| Ok(TimeSpan::new(days(row), hours(row), minutes(row), seconds(row), millis(row))?))
        },
    ),
    def(
        "new TimeSpan(long ticks); static TimeSpan TimeSpan.FromTicks(long value); long TimeSpan.Ticks;
         static TimeSpan TimeSpan.operator +(TimeSpan t)",
        "To and from units of 100 ns.",
        |c| c.args[0].column(c.rows),
    )
    .total(),
    def(
        "static TimeSpan TimeSpan.FromDays(double value); static TimeSpan TimeSpan.FromHours(double value);
         static TimeSpan TimeSpan.FromMinutes(double value); static TimeSpan TimeSpan.FromSeconds(double value);
         static TimeSpan TimeSpan.FromMilliseconds(double value)",
        "So much time, rounded to a millisecond.",
        |c| {
            let unit = unit(c);
            c.try_map(|count| TimeSpan::from_units(count, unit))
        },
    ),
    def("static TimeSpan TimeSpan.Zero", "No time.", |c| constant(c, TimeSpan(0))).total(),
    def("static TimeSpan TimeSpan.MinValue", "The lowest.", |c| constant(c, TimeSpan(i64::MIN))).total(),
    def("static TimeSpan TimeSpan.MaxValue", "The highest.", |c| constant(c, TimeSpan(i64::MAX))).total(),
    def(
        "const long TimeSpan.TicksPerDay; const long TimeSpan.TicksPerHour; const long TimeSpan.TicksPerMinute;
         const long TimeSpan.TicksPerSecond; const long TimeSpan.TicksPerMillisecond",
        "The ticks in the unit.",
        |c| constant(c, unit(c)),
    )
    .total(),
    total!("int TimeSpan.Days", "The whole days.", TimeSpan::days),
    total!("int TimeSpan.Hours", "-23 to 23.", TimeSpan::hours),
    total!("int TimeSpan.Minutes", "-59 to 59.", TimeSpan::minutes),
    total!("int TimeSpan.Seconds", "-59 to 59.", TimeSpan::seconds),
    total!("int TimeSpan.Milliseconds", "-999 to 999.", TimeSpan::milliseconds),
    def(
        "double TimeSpan.TotalDays; double TimeSpan.TotalHours; double TimeSpan.TotalMinutes;
         double TimeSpan.TotalSeconds; double TimeSpan.TotalMilliseconds",
        "All of it in the unit.",
        |c| {
            let unit = unit(c);
            c.map(|span: TimeSpan| span.total(unit))
        },
    )
    .total(),
    def("TimeSpan TimeSpan.Add(TimeSpan ts); static TimeSpan TimeSpan.operator +(TimeSpan t1, TimeSpan t2)", "The sum.", |c| {
        c.try_map(|(a, b)| TimeSpan::checked_add(a, b))
    }),
    def(
        "TimeSpan TimeSpan.Subtract(TimeSpan ts); static TimeSpan TimeSpan.operator -(TimeSpan t1, TimeSpan t2)",
        "The difference.",
        |c| c.try_map(|(a, b)| TimeSpan::checked_sub(a, b)),
    ),
    def("TimeSpan TimeSpan.Negate(); static TimeSpan TimeSpan.operator -(TimeSpan t)", "The opposite.", |c| {
        c.try_map(TimeSpan::negate)
    }),
    def("TimeSpan TimeSpan.Duration()", "The magnitude.", |c| c.try_map(TimeSpan::duration)),
];

/// The start of 1601.
const FILE_TIME_EPOCH: i64 = 504_911_232_000_000_000;

/// The ticks in the unit that the member's name ends with.
fn unit(c: &Call) -> i64 {
    let units =
        [("Day", TimeSpan::DAY), ("Hour", TimeSpan::HOUR), ("Minute", TimeSpan::MINUTE), ("Second", TimeSpan::SECOND)];
    let name = c.member().signature.name.trim_end_matches('s');
    units.into_iter().find(|unit| name.ends_with(unit.0)).map_or(TimeSpan::MILLISECOND, |unit| unit.1)
}

/// Readers of `int` parameters, which give 0 where the overload has none.
fn parts<'a, const N: usize>(c: &Call<'a>, names: [&str; N]) -> Result<[impl Fn(usize) -> i32 + use<'a, N>; N]> {
    let mut readers = names.map(|_| None);
    for (reader, name) in readers.iter_mut().zip(names) {
        *reader = c.position(name).map(|index| c.read::<i32>(index)).transpose()?;
    }
    Ok(readers.map(|reader| move |row| reader.as_ref().map_or(0, |reader| reader.at(row))))
}

fn kind(code: Option<i32>) -> Result<DateTimeKind> {
    let kinds = [DateTimeKind::Unspecified, DateTimeKind::Utc, DateTimeKind::Local];
    kinds.get(code.unwrap_or(0) as usize).copied().ok_or_else(|| Fault::argument("Invalid DateTimeKind value."))
}
