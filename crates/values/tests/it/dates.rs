use proptest::prelude::*;
use towada_values::*;

use crate::{outcome, seeded, text};

fn clock(zone: &str) -> Clock {
    Clock::new(zone, 1_457_049_600_000_000).unwrap()
}

fn shown(time: Result<DateTime>, clock: &Clock) -> String {
    outcome(time.map(|time| text(|out| time.write_round_trip(&clock.zone, out)).replace(".0000000", "")))
}

#[test]
fn parse_reads_what_people_write() {
    let clock = clock("+09:00");
    for (text, expected) in [
        ("2016/12/31 23:59", "2016-12-31T23:59:00"),
        ("1/2/2016 12:04:05 AM", "2016-01-02T00:04:05"),
        ("1/2/35", "1935-01-02T00:00:00"),
        ("  05 Jan 2011 12:30 AM ", "2011-01-05T00:30:00"),
        ("4-Mar-16 3 PM", "2016-03-04T15:00:00"),
        ("2016年3月4日", "2016-03-04T00:00:00"),
        ("2016-03-04 15:05:09,123", "2016-03-04T15:05:09.1230000"),
        ("2016-03-04T15:05:09.123456789", "2016-03-04T15:05:09.1234568"),
        ("15:05", "2016-03-04T15:05:00"),
        ("Tue, 15 Mar 2016 08:00:00 GMT", "2016-03-15T17:00:00+09:00"),
        ("2016-03-04T00:00:00-07:00", "2016-03-04T16:00:00+09:00"),
        ("Mon, 15 Mar 2016", "FormatException"),
        ("13/1/2016", "FormatException"),
        ("2015-02-29", "FormatException"),
        ("20160304", "FormatException"),
        ("", "FormatException"),
    ] {
        assert_eq!(shown(DateTime::parse(text.as_bytes(), DateTimeStyles::NONE, &clock), &clock), expected, "{text}");
    }
}

#[test]
fn styles_decide_the_kind() {
    let clock = clock("+09:00");
    let format = DateFormat::new("yyyyMMdd HHmmK", Culture::Invariant).unwrap();
    let parse = |text: &str, styles| shown(format.parse(text.as_bytes(), styles, &clock), &clock);
    assert_eq!(parse("20160304 0100", DateTimeStyles::ASSUME_UNIVERSAL), "2016-03-04T10:00:00+09:00");
    assert_eq!(parse("20160304 0100Z", DateTimeStyles::ROUNDTRIP_KIND), "2016-03-04T01:00:00Z");
    assert_eq!(parse("20160304 0100+01:00", DateTimeStyles::ADJUST_TO_UNIVERSAL), "2016-03-04T00:00:00Z");
    assert_eq!(parse("20160304 0100 ", DateTimeStyles::NONE), "FormatException");
}

#[test]
fn formats() {
    let time = DateTime::from_date(2016, 1, 2).unwrap().at(0, 4, 5, 60).unwrap();
    for (format, expected) in [
        ("", "1/2/2016 12:04:05 AM"),
        ("D", "Saturday, January 2, 2016"),
        ("R", "Sat, 02 Jan 2016 00:04:05 GMT"),
        ("ss.FFF", "05.06"),
        ("ss.F", "05"),
        ("yyyy'y'MM\\m", "2016y01m"),
        ("%d", "2"),
    ] {
        assert_eq!(text(|out| DateFormat::new(format, Culture::EnUs).unwrap().write(time, &Zone::UTC, out)), expected);
    }
    let span = TimeSpan::new(-1, -2, -3, -4, -500).unwrap();
    let span = |format| text(|out| SpanFormat::new(format).unwrap().write(span, out));
    assert_eq!(["c", "g", "hh\\:mm"].map(span), ["-1.02:03:04.5000000", "-1:2:03:04.5", "02:03"]);
}

#[test]
fn the_repeated_hour_keeps_its_instant() {
    let clock = clock("America/Los_Angeles");
    for (hour, expected) in [(8, "2016-11-06T01:30:00-07:00"), (9, "2016-11-06T01:30:00-08:00")] {
        let utc = DateTime::from_date(2016, 11, 6).unwrap().at(hour, 30, 0, 0).unwrap().with_kind(DateTimeKind::Utc);
        let local = clock.zone.to_local(utc);
        assert_eq!((shown(Ok(local), &clock).as_str(), clock.zone.to_utc(local)), (expected, utc));
    }
}

#[test]
fn adding_stays_in_range() {
    let (clock, time) = (clock("UTC"), DateTime::from_date(2016, 1, 31).unwrap());
    assert_eq!(shown(time.add_months(1), &clock), "2016-02-29T00:00:00");
    assert_eq!(shown(time.add_units(0.0016, TimeSpan::SECOND), &clock), "2016-01-31T00:00:00.0020000");
    for result in [time.add_years(i32::MAX), time.add_months(i32::MIN), DateTime::MAX.add_ticks(1)] {
        assert_eq!(shown(result, &clock), "ArgumentOutOfRangeException");
    }
}

#[test]
fn the_calendar_agrees_with_jiff() {
    let (mut date, mut time) = (jiff::civil::date(1, 1, 1), Ok(DateTime::MIN));
    while let Ok(today) = time {
        let parts = (date.year().into(), date.month().into(), date.day().into());
        assert_eq!((today.ymd(), DateTime::from_date(parts.0, parts.1, parts.2)), (parts, Ok(today)));
        assert_eq!(DateTime::days_in_month(parts.0, parts.1), Ok(date.days_in_month().into()));
        assert_eq!(today.day_of_year(), date.day_of_year().into());
        assert_eq!(today.day_of_week(), date.weekday().to_sunday_zero_offset().into());
        (date, time) = (date.saturating_add(jiff::Span::new().days(17)), today.add_ticks(17 * TimeSpan::DAY));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn standard_formats_are_read_back(seconds in 0..DateTime::MAX.0 / TimeSpan::SECOND, format in "[OsGFRu]", invariant: bool) {
        let (clock, time) = (clock("UTC"), DateTime(seconds * TimeSpan::SECOND));
        let format = DateFormat::new(&format, if invariant { Culture::Invariant } else { Culture::EnUs }).unwrap();
        let written = text(|out| format.write(time, &clock.zone, out));
        prop_assert_eq!(format.parse(written.as_bytes(), DateTimeStyles::NONE, &clock), Ok(time));
        prop_assert_eq!(DateTime::parse(written.as_bytes(), DateTimeStyles::NONE, &clock).map(DateTime::ticks), Ok(time.0));
    }

    #[test]
    fn spans_are_read_back(bits: i64, shift in 0..64u32, format in "[cgG]") {
        let (span, format) = (TimeSpan(bits >> shift), SpanFormat::new(&format).unwrap());
        prop_assert_eq!(format.parse(text(|out| format.write(span, out)).as_bytes()), Ok(span));
    }
}
