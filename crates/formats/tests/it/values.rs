use std::sync::Arc;

use arrow_array::{ArrayRef, StringViewArray};
use towada_formats::Encoder;
use towada_ir::{CodePage, Kind, OutputFormat, Settings, TextDialect, TextInput, TextOutput, Type};

use crate::support::{Reading, columns, csv, write};

/// Reads one cell and writes it again.
fn respell(kind: Kind, cell: &str) -> Option<String> {
    let reading = Reading::text(TextInput::new(TextDialect::new('|')), &[Type::optional(kind)]);
    let batch = reading.batches(format!("{cell}\n").as_bytes()).ok()?.0.remove(0);
    let format = OutputFormat::Text(TextOutput::new(TextDialect::new('|')));
    Some(String::from_utf8(write(&format, &reading.fields, "out", &batch.columns, 1)).unwrap().trim_end().to_owned())
}

#[test]
fn each_type_has_its_spellings() {
    let guid = "0a1b2c3d-0000-4000-8000-00000000abcd";
    for (kind, cell, expected) in [
        (Kind::I32, " +12 ", Some("12")),
        (Kind::I32, "\"-7\"", Some("-7")),
        (Kind::I32, "", Some("")),
        (Kind::I32, "\"\"", None),
        (Kind::I32, "1,000", None),
        (Kind::I32, "1.0", None),
        (Kind::U8, "256", None),
        (Kind::U8, "-1", None),
        (Kind::I64, "-9223372036854775808", Some("-9223372036854775808")),
        (Kind::U64, "18446744073709551615", Some("18446744073709551615")),
        (Kind::F64, "-.5", Some("-0.5")),
        (Kind::F64, "1.5D2", Some("150")),
        (Kind::F64, "-0", Some("0")),
        (Kind::F64, "1e20", Some("1E+20")),
        (Kind::F64, "-Infinity", Some("-Infinity")),
        (Kind::F64, "inf", None),
        (Kind::F64, "1e999", None),
        (Kind::F64, "2,5", None),
        (Kind::F32, "0.333333333", Some("0.3333333")),
        (Kind::F32, "1e39", None),
        (Kind::Decimal, "1.50", Some("1.50")),
        (Kind::Decimal, "0.12345678901234567890123456789", Some("0.1234567890123456789012345679")),
        (Kind::Decimal, "1e3", None),
        (Kind::Bool, "TRUE", Some("True")),
        (Kind::Bool, "1", None),
        (Kind::DateTime, "3/4/2019 1:05:09 PM", Some("2019-03-04T13:05:09.0000000")),
        (Kind::DateTime, "03.04.2019", Some("2019-03-04T00:00:00.0000000")),
        (Kind::DateTime, "2019-03-04T09:00:00+09:00", Some("2019-03-04T00:00:00.0000000")),
        (Kind::DateTime, "31/12/2019", None),
        (Kind::Guid, "{0A1B2C3D-0000-4000-8000-00000000ABCD}", Some(guid)),
        (Kind::Bytes, "00fF", Some("00FF")),
        (Kind::Bytes, "abc", None),
        (Kind::Char, "65", Some("65")),
    ] {
        assert_eq!(respell(kind.clone(), cell).as_deref(), expected, "{cell} as {kind}");
    }
}

#[test]
fn only_an_unquoted_field_can_be_null() {
    let dialect = TextDialect { null_text: Some("\\N".into()), escape: Some('\\'), ..TextDialect::new(',') };
    let reading = Reading::text(TextInput { dialect, empty_is_null: true, ..csv() }, &vec![Type::STRING; 5]);
    assert_eq!(
        reading.rows(r#"\N,"\N",,"",\\N\,\n"#),
        "{\"a\":null,\"b\":\"N\",\"c\":null,\"d\":\"\",\"e\":\"\\\\N,\\n\"}\n"
    );
}

#[test]
fn a_code_page_writes_a_question_mark_and_ascii_refuses() {
    let text: ArrayRef = Arc::new(StringViewArray::from_iter_values(["é湖"]));
    let encode = |page| {
        let format =
            OutputFormat::Text(TextOutput::new(TextDialect { encoding: CodePage(page), ..TextDialect::new(',') }));
        let mut encoder = Encoder::new(&format, &columns(&[Type::STRING]), "out", &Settings::default()).unwrap();
        let mut out = Vec::new();
        encoder.encode(std::slice::from_ref(&text), 1, &mut out).map(|()| out).map_err(|fault| fault.message)
    };
    assert_eq!(encode(1252), Ok(b"\"\xE9?\"\r\n".to_vec()));
    assert_eq!(encode(20127), Err("cannot write out: ASCII has no `é` (U+00E9)".to_owned()));
}
