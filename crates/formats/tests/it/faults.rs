use towada_ir::limits::RECORD_SIZE;
use towada_ir::{CodePage, Kind, TextDialect, TextInput, Type};

use crate::support::{INT, Reading, csv};

fn id_and_name(input: TextInput) -> Reading {
    Reading::text(input, &[INT, Type::STRING])
}

#[test]
fn messages_name_the_cause_and_the_cure() {
    let reading = id_and_name(csv());
    reading.assert_fault("1;ash\n2;elm\n", &["in.txt, line 1", "1 field, not 2", "delimiter: ';'"]);
    reading.assert_fault("1\tash\n", &["delimiter: '\\t'"]);
    reading.assert_fault("\"1\";\"ash\"\n", &["delimiter: ';'"]);
    reading.assert_fault("sep=;\n1;ash\n", &["skipFirstNRows: 1", "delimiter: ';'"]);
    reading.assert_fault("Id,Name\n1,ash\n", &["column `a`", "`Id`", "skipFirstNRows: 1"]);
    reading.assert_fault("\nTrees\nId,Name\n1,ash\n", &["line 2", "skipFirstNRows: 2"]);
    reading.assert_fault("1,ash,\n", &["ends with a delimiter"]);
    reading.assert_fault("1,ash\n,\n", &["line 2", "every cell is empty"]);
    reading.assert_fault("NULL,ash\n", &["nullEscape: \"NULL\"", "int?"]);
    reading.assert_fault("1.0,ash\n", &["no point", "decimal"]);
    reading.assert_fault("3000000000,ash\n", &["wider type"]);
    reading.assert_fault("1,12\" pipe\n", &["quote", "quoting: false"]);
    reading.assert_fault(b"1,ash\n2,Z\xFCrich\n", &["line 2", "not valid UTF-8", "encoding"]);
    reading.assert_fault(b"\xFF\xFE1\0,\0a\0", &["UTF-8", "encoding: Encoding.Unicode"]);
    reading.assert_fault(b"1\0,\0a\0s\0h\0", &["NUL", "UTF-8", "encoding: Encoding.Unicode"]);
    reading.assert_fault(b"\x1F\x8B\x08\0", &[".gz"]);
}

#[test]
fn only_the_first_row_is_taken_for_a_header() {
    let message = id_and_name(csv()).read(b"1,ash\nx,elm\n").unwrap_err();
    assert!(message.contains("line 2") && !message.contains("skipFirstNRows"), "{message}");
}

#[test]
fn the_line_is_the_one_that_an_editor_shows() {
    let text = "1,\"two\nlines\"\r\n\r\n2,b\r".repeat(500) + "x,c\n3,too,many\n";
    for (block_bytes, range_bytes) in [(1 << 20, 1 << 20), (7, 1 << 20), (100, 333)] {
        let reading = Reading { block_bytes, range_bytes, ..id_and_name(csv()) };
        reading.assert_fault(&text, &["line 2001, column `a`", "`x`"]);
        let utf16 = TextInput::new(TextDialect { encoding: CodePage(1200), ..TextDialect::new(',') });
        let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        Reading { block_bytes, range_bytes, ..id_and_name(utf16) }.assert_fault(wide, &["line 2001, column `a`"]);
    }
}

#[test]
fn the_first_bad_value_is_reported_whichever_its_column() {
    Reading::text(csv(), &[INT, INT]).assert_fault("1,1\n1,x\ny,1\n", &["line 2, column `b`"]);
}

#[test]
fn bytes_outside_a_named_encoding_are_a_fault() {
    for page in [20127, 932] {
        let dialect = TextDialect { encoding: CodePage(page), ..TextDialect::new(',') };
        let input = TextInput { silent: true, ..TextInput::new(dialect) };
        id_and_name(input).assert_fault(b"1,a\n2,\x82\n", &["line 2", "not valid", "encoding"]);
    }
}

#[test]
fn lax_validation_replaces_invalid_bytes() {
    let reading = id_and_name(TextInput { lax_utf8: true, ..csv() });
    assert_eq!(reading.rows(b"1,Z\xFCrich"), "{\"a\":1,\"b\":\"Z\u{FFFD}rich\"}\n");
}

#[test]
fn silent_loses_only_what_is_bad() {
    let reading = Reading::text(TextInput { silent: true, ..csv() }, &[INT, Type::optional(Kind::I32)]);
    let (rows, counts) = reading.read(b"1,\"ajar\n2,x\n3\n4,\"4\"\n5,\"ajar\n6,\n").unwrap();
    assert_eq!(rows, "{\"a\":2,\"b\":null}\n{\"a\":4,\"b\":4}\n{\"a\":6,\"b\":null}\n");
    assert_eq!((counts.rows_skipped, counts.values_nulled), (3, 1));
    reading.assert_fault("x,1\n", &["column `a`"]);
}

#[test]
fn an_open_quote_is_reported_where_it_opened() {
    id_and_name(csv()).assert_fault("1,a\n2,\"ajar\n3,c\n", &["line 2", "quote", "never closes"]);
    id_and_name(csv()).assert_fault("1,a\n2,\"ajar\n3,\"c\"\n", &["line 2", "quote"]);
}

#[test]
fn a_row_may_reach_the_limit_but_not_pass_it() {
    let reading =
        |silent| Reading { wanted: vec![0], block_bytes: 32 << 20, ..id_and_name(TextInput { silent, ..csv() }) };
    let mut text = b"1,a\n2,".to_vec();
    text.resize(4 + RECORD_SIZE.max, b'x');
    text.extend(b"\n3,c\n");
    assert_eq!(reading(false).rows(&text).lines().count(), 3);
    text.insert(6, b'"');
    reading(false).assert_fault(&text, &["line 2", "quote", "record-size"]);
    text[6] = b'x';
    reading(true).assert_fault(&text, &["line 2", "record-size", "64 MiB"]);
}

#[test]
fn silent_forgives_an_open_quote_but_not_a_long_field() {
    let reading = Reading { wanted: vec![0], block_bytes: 1 << 30, ..id_and_name(TextInput { silent: true, ..csv() }) };
    let row = format!("2,{}\n", "x".repeat(1 << 20));
    let text = format!("1,\"ajar\n{}", row.repeat(65));
    assert_eq!(reading.rows(&text).lines().count(), 65);
    reading.assert_fault(text + "\"\n", &["line 1", "record-size"]);
}

#[test]
fn advice_fits_the_encoding_the_line_end_and_the_date() {
    let with = |dialect, ty| Reading::text(TextInput::new(dialect), &[INT, ty]);
    let wide = TextDialect { encoding: CodePage(1200), ..TextDialect::new(',') };
    with(wide, Type::STRING).assert_fault("1,ash\n2,elm\n", &["leave `encoding` out"]);
    let unix = TextDialect { row_delimiter: Some("\n".into()), ..TextDialect::new(',') };
    with(unix, Type::optional(Kind::F64)).assert_fault("1,\r\n", &["CRLF", "`rowDelimiter`"]);
    let dates = with(TextDialect::new(','), Type::required(Kind::DateTime));
    dates.assert_fault("1,2020-01-31 10:00:00 PST\n", &["a zone is"]);
    dates.assert_fault("1,0000-00-00\n", &["no year 0", "nullEscape"]);
    dates.assert_fault("1,2021-02-29\n", &["the day and the time exist"]);
    dates.assert_fault("1,31/01/2021\n", &["month comes before"]);
}

#[test]
fn zeros_may_follow_a_gzip_member_but_there_must_be_one() {
    let format = towada_ir::OutputFormat::Text(towada_ir::TextOutput::new(TextDialect::new(',')));
    let ones = towada_kernels::repeat(&towada_ir::Value::Int(1), &INT, 1);
    let member = crate::support::write(&format, &crate::support::columns(&[INT]), "a.gz", &[ones], 1);
    let reading = Reading { name: "in.gz", ..Reading::text(csv(), &[INT]) };
    assert_eq!(reading.rows([&member[..], &[0; 600], &member, &[0; 3]].concat()), "{\"a\":1}\n{\"a\":1}\n");
    reading.assert_fault([&member[..], b"\0and more text"].concat(), &["corrupt"]);
    reading.assert_fault("", &["in.gz is truncated"]);
}
