use towada_ir::{CodePage, InputFormat, Kind, Type};

use crate::support::{INT, Reading};

fn json(types: &[Type]) -> Reading {
    Reading::new(InputFormat::JsonLines(CodePage::UTF8), types)
}

#[test]
fn columns_are_found_by_key() {
    let text = r#"{"a": 1, "b": "ann"}

        { "x" : {"b": [1, {}]}, "\u0062" : "\u6e56\ud83d\ude00\ud83d!" , "a" : "2" }
        {"a":3.0,"b":{"k": [true]}}
        {"a":0,"a":4}"#;
    let expected =
        [r#"{"a":1,"b":"ann"}"#, r#"{"a":2,"b":"湖😀�!"}"#, r#"{"a":3,"b":"{\"k\": [true]}"}"#, r#"{"a":4,"b":null}"#];
    assert_eq!(json(&[INT, Type::STRING]).rows(text).lines().collect::<Vec<_>>(), expected);
}

#[test]
fn values_come_back_exactly() {
    let kinds = [Kind::I64, Kind::Decimal, Kind::DateTime, Kind::F64, Kind::F32, Kind::Char, Kind::Bytes, Kind::Bool];
    let line = concat!(
        r#"{"a":9007199254740993,"b":79228162514264337593543950.330,"c":"2016-05-06T07:08:09.1234567Z","#,
        r#""d":0.30000000000000004,"e":"NaN","f":"\"","g":"00FF","h":true}"#,
        "\n"
    );
    assert_eq!(json(&kinds.map(Type::required)).rows(line), line);
}

#[test]
fn arrays_and_maps_nest() {
    let array = Type::optional(Kind::Array(Type::STRING.into()));
    let reading = json(&[array.clone(), Type::optional(Kind::Map(INT.into(), array.into()))]);
    let text = r#"{"a":["x\n",null],"b":{"1":[],"2":["y"]}}
{"a":null,"b":{}}
"#;
    assert_eq!(reading.rows(text), text);
    assert_eq!(reading.rows(r#"{"b":{"1":["x"],"1":null}}"#), "{\"a\":null,\"b\":{\"1\":null}}\n");
    reading.assert_fault(r#"{"a":"[]"}"#, &["column `a`", "SQL.ARRAY<string>"]);
}

#[test]
fn faults_have_a_line() {
    let reading = json(&[INT]);
    reading.assert_fault("{\"a\":1}\n{\"a\":1", &["line 2", "invalid JSON"]);
    reading.assert_fault("[\n{\"a\":1}\n]", &["line 1", "expected an object", "jq"]);
    reading.assert_fault("{\"a\":1}\n{\"x\":1}", &["line 2, column `a`", "missing", "int?"]);
    reading.assert_fault("{\"a\":1.5}", &["`1.5`"]);
}

#[test]
fn depth_has_a_limit() {
    let nested = |depth: usize| format!("{{\"a\":1,\"b\":{}{}}}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    assert_eq!(json(&[INT]).rows(nested(128)), "{\"a\":1}\n");
    json(&[INT]).assert_fault(nested(129), &["line 1", "data-depth", "128"]);
    json(&[INT]).assert_fault(nested(100_000), &["data-depth"]);
}

#[test]
fn a_key_in_another_case_counts_when_there_is_no_exact_one() {
    let reading = Reading::new(InputFormat::JsonLines(CodePage::UTF8), &[Type::optional(Kind::I32)]);
    let rows = reading.rows("{\"A\":1}\n{\"A\":1,\"a\":2}\n{\"a\":null,\"A\":3}\n");
    assert_eq!(rows, "{\"a\":1}\n{\"a\":2}\n{\"a\":null}\n");
}
