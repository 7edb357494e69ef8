use proptest::prelude::*;
use towada_values::*;

use crate::{outcome, seeded, text};

fn formatted(value: f64, format: &str) -> String {
    text(|out| NumberFormat::new(format, Culture::EnUs).write_f64(value, out).unwrap())
}

#[test]
fn reals_have_fifteen_digits() {
    let values =
        [0.1 + 0.2, 2.0 / 3.0, 1e15, 999999999999999.9, 1e14, 0.0001, 0.00001, -0.0, 5e-324, f64::NEG_INFINITY];
    let expected = "0.3 0.666666666666667 1E+15 1E+15 100000000000000 0.0001 1E-05 0 4.94065645841247E-324 -Infinity";
    assert_eq!(values.map(|value| text(|out| write_f64(value, out))).join(" "), expected);
    assert_eq!([1.0 / 3.0, 16777216.0].map(|value| text(|out| write_f32(value, out))), ["0.3333333", "1.677722E+07"]);
}

#[test]
fn standard_and_custom_formats() {
    for (value, format, expected) in [
        (2.675, "F2", "2.68"),
        (2.5, "F0", "3"),
        (-0.001, "F2", "0.00"),
        (1234567.891, "N", "1,234,567.89"),
        (-1.0, "C", "($1.00)"),
        (-1234.5678, "E2", "-1.23E+003"),
        (1234.5, "G3", "1.23E+03"),
        (0.1 + 0.2, "R", "0.30000000000000004"),
        (0.5, "#.##", ".5"),
        (-7.0, "000-0000", "-000-0007"),
        (-12.345678, "0.0%", "-1234.6%"),
        (1234567.0, "#,##0,'k'", "1,235k"),
        (-5.0, "0;(0);nil", "(5)"),
        (0.2, "0;(0);nil", "nil"),
        (12345.0, "0.00e+00", "1.23e+04"),
    ] {
        assert_eq!(formatted(value, format), expected, "{value} as {format}");
    }
    let integer = |format| text(|out| NumberFormat::new(format, Culture::EnUs).write_integer(-7, out).unwrap());
    assert_eq!(["D5", "x", "N0"].map(integer), ["-00007", "fffffff9", "-7"]);
}

#[test]
fn styles_decide_what_parses() {
    for (text, styles, expected) in [
        (" +007 ", NumberStyles::INTEGER, "7"),
        ("1,000", NumberStyles::INTEGER, "FormatException"),
        ("2147483648", NumberStyles::INTEGER, "OverflowException"),
        ("-1", NumberStyles::NONE, "FormatException"),
        ("FFFFFFFF", NumberStyles::HEX_NUMBER, "-1"),
        ("($1,000.00)", NumberStyles::CURRENCY, "-1000"),
        ("12-", NumberStyles::NUMBER, "-12"),
        ("1.5", NumberStyles::FLOAT, "OverflowException"),
    ] {
        assert_eq!(outcome(parse_integer::<i32>(text.as_bytes(), styles, Culture::EnUs)), expected, "{text}");
    }
    let real = |text: &str| outcome(parse_f64(text.as_bytes(), NumberStyles::REAL, Culture::EnUs));
    assert_eq!(["1,234.50", " 3. ", "inf", "1e999"].map(real), ["1234.5", "3", "FormatException", "OverflowException"]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn integers_are_written_as_the_standard_library_does(bits: i64, shift in 0..64u32) {
        prop_assert_eq!(text(|out| write_integer(bits >> shift, out)), (bits >> shift).to_string());
    }

    #[test]
    fn reals_survive_their_round_trip_format(value in prop_oneof![prop::num::f64::NORMAL, -1e6..1e6, -1e-3..1e-3]) {
        let shown = format!(" {}", formatted(value, "R"));
        prop_assert_eq!(parse_f64(shown.as_bytes(), NumberStyles::REAL, Culture::EnUs), Ok(value));
        prop_assert_eq!(text(|out| write_f64(value, out)), formatted(value, "G15"));
    }

    #[test]
    fn guids_survive_every_format(bytes: [u8; 16], format in "[NDBPX]", place in 0..32usize, stray in "[/:@G`g]") {
        let mut shown = text(|out| Guid(bytes).write(GuidFormat::new(&format).unwrap(), out)).to_uppercase();
        prop_assert_eq!(Guid::parse(shown.as_bytes()), Ok(Guid(bytes)));
        shown.replace_range(place..=place, &stray);
        prop_assert!(Guid::parse(shown.as_bytes()).is_err());
    }
}
