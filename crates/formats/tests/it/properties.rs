use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{ArrayRef, FixedSizeBinaryArray, Float64Array, Int64Array, StringViewArray};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use towada_formats::InstructionSet;
use towada_ir::{CodePage, InputFormat, Kind, OutputFormat, TextDialect, TextInput, TextOutput, Type};
use towada_values::{Clock, DateTime, Decimal};

use crate::support::{Reading, columns, csv, save, write};

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn soup(pieces: &'static [&'static str], longest: usize) -> impl Strategy<Value = String> {
    vec(select(pieces), 0..longest).prop_map(|pieces| pieces.concat())
}

fn awkward_text() -> impl Strategy<Value = String> {
    soup(&["a", "n", "plain words", ",", "\"", "\n", "\r", "\r\n", "#", "|", "湖", "、", "😀", "\\", "\u{1}", " "], 12)
}

/// Rows that are mostly well formed.
fn rough_text() -> impl Strategy<Value = String> {
    let field = prop_oneof![
        30 => soup(&["a", "湖", "some words", "N"], 4),
        30 => awkward_text().prop_map(|text| format!("\"{}\"", text.replace('"', "\"\""))),
        1 => awkward_text(),
    ];
    let end = select(&["\n", "\n", "\r\n", "\r\n", "\r", "\n\n", "\n \n", "\r\n\r\n", "|"][..]);
    let row = (prop_oneof![20 => vec(field.clone(), 2), 1 => vec(field, 1..4)], end);
    vec(row.prop_map(|(fields, end)| fields.join(",") + end), 0..12).prop_map(|rows| rows.concat())
}

prop_compose! {
    fn ways()(block_bytes in 4..400usize, range_bytes in 1..400u64, instructions in select(InstructionSet::available()))
        -> (usize, u64, InstructionSet) { (block_bytes, range_bytes, instructions) }
}

fn varied(reading: &Reading, (block_bytes, range_bytes, instructions): (usize, u64, InstructionSet)) -> Reading {
    Reading { block_bytes, range_bytes, instructions, ..reading.clone() }
}

proptest! {
    #![proptest_config(config())]

    /// The scan takes only ASCII delimiters, so the same text with another delimiter is read row by row.
    #[test]
    fn every_way_of_reading_agrees_with_the_plain_grammar(
        text in rough_text(), cut in 0..3usize, ways in ways(), width in 1..=2usize, silent: bool, quoting in prop::bool::weighted(0.8),
        skip_rows in 0..3u64, row_delimiter in select(&[None, None, None, Some("\n"), Some("\r\n"), Some("|")][..]), last_only: bool,
    ) {
        let text: String = text.chars().take(text.chars().count().saturating_sub(cut)).collect();
        let text = if width == 1 { text.replace(',', "\n") } else { text };
        let reading = |delimiter| {
            let dialect = TextDialect { quoting, row_delimiter: row_delimiter.map(Into::into), null_text: Some("N".into()), ..TextDialect::new(delimiter) };
            let reading = Reading::text(TextInput { silent, skip_rows, ..TextInput::new(dialect) }, &vec![Type::STRING; width]);
            Reading { wanted: (if last_only { width - 1 } else { 0 }..width).collect(), ..reading }
        };
        let outcome = |reading: Reading, text: &str| match reading.read(text.as_bytes()) {
            Ok((rows, counts)) => Ok((rows.replace('¦', ","), counts.rows_skipped)),
            Err(message) => Err(message.split('`').next().unwrap().to_owned()),
        };
        let expected = outcome(reading('¦'), &text.replace(',', "¦"));
        prop_assert_eq!(&outcome(reading(','), &text), &expected);
        prop_assert_eq!(&outcome(varied(&reading(','), ways), &text), &expected);
        prop_assert_eq!(&outcome(varied(&reading('¦'), ways), &text.replace(',', "¦")), &expected);
    }

    #[test]
    fn what_is_written_is_read_back(
        rows in vec((prop::option::of(awkward_text()), any::<Option<i64>>(), 0..64u32, awkward_text()), 0..20), ways in ways(),
        json in prop::bool::weighted(0.25), escaping in select(&[(true, None), (true, Some('#')), (false, Some('#')), (false, Some('湖'))][..]),
        delimiter in select(&[',', '、'][..]), page in select(&[65001, 65001, 65001, 1200, 1201, 12000, 65000, 54936][..]),
        name in select(&["t", "t", "t", "t.gz", "t.ZST", "t.bz2"][..]),
    ) {
        let types = [Type::STRING, Type::optional(Kind::I64), Type::STRING];
        let arrays: [ArrayRef; 3] = [
            Arc::new(rows.iter().map(|row| row.0.as_deref()).collect::<StringViewArray>()),
            Arc::new(rows.iter().map(|row| row.1.map(|value| value >> row.2)).collect::<Int64Array>()),
            Arc::new(StringViewArray::from_iter_values(rows.iter().map(|row| &row.3))),
        ];
        let (quoting, escape) = escaping;
        let dialect = TextDialect { quoting, escape, null_text: Some("NULL".into()), encoding: CodePage(page), ..TextDialect::new(delimiter) };
        let (output, input) = match json {
            true => (OutputFormat::JsonLines, InputFormat::JsonLines(CodePage::UTF8)),
            false => (
                OutputFormat::Text(TextOutput { header: true, ..TextOutput::new(dialect.clone()) }),
                InputFormat::Text(TextInput { skip_rows: 1, ..TextInput::new(dialect) }),
            ),
        };
        let bytes = write(&output, &columns(&types), name, &arrays, rows.len());
        let (batches, counts) = varied(&Reading { name, ..Reading::new(input, &types) }, ways).batches(&bytes).unwrap();
        let mut start = 0;
        for batch in batches {
            prop_assert_eq!(batch.columns, arrays.iter().map(|array| array.slice(start, batch.rows)).collect::<Vec<_>>());
            start += batch.rows;
        }
        prop_assert_eq!((start, counts.bytes_read), (rows.len(), bytes.len() as u64));
    }

    #[test]
    fn quoted_line_breaks_do_not_spoil_a_split(notes in vec(awkward_text(), 1..20), range_bytes in 1..100u64) {
        let text: String = notes.iter().map(|note| format!("1,\"{}.\"\r\n", note.replace('"', "\"\""))).collect::<String>() + "1,\"end\"";
        let (_stored, file) = save("in.csv", text.as_bytes());
        let reading = Reading { range_bytes, ..Reading::text(csv(), &[Type::STRING, Type::STRING]) };
        let rows: usize = reading.ranges(&file).unwrap().0.iter().map(|batch| batch.rows).sum();
        prop_assert_eq!(rows, notes.len() + 1);
    }

    #[test]
    fn every_scan_accepts_exactly_utf8(
        padding in 50..70usize,
        lead in select(&[0x41, 0x80, 0xBF, 0xC0, 0xC1, 0xC2, 0xDF, 0xE0, 0xE1, 0xED, 0xEF, 0xF0, 0xF1, 0xF4, 0xF5, 0xFF][..]),
        tails in vec(vec(select(&[0x41u8, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC2][..]), 0..5), 8),
    ) {
        for (tail, instructions) in tails.iter().flat_map(|tail| InstructionSet::available().into_iter().map(move |set| (tail, set))) {
            let bytes = [&vec![b'x'; padding][..], &[lead], tail, b"\n"].concat();
            let reading = Reading { instructions, wanted: vec![], ..Reading::text(csv(), &[Type::STRING]) };
            prop_assert_eq!(reading.batches(&bytes).is_ok(), str::from_utf8(&bytes).is_ok(), "{:?}", instructions);
        }
    }

    #[test]
    fn numbers_agree_with_the_standard_library(cells in prop_oneof![vec("-?[0-9]{0,20}\\.?[0-9]{0,9}[./x-]??", 1..70), vec("-?[0-9]{0,7}[.-]?[0-9]{0,8}", 1..70), vec("-?[0-9]{0,3}[./]?[0-9]{0,3}", 1..70)], instructions in select(InstructionSet::available())) {
        let types = [Kind::I64, Kind::F64, Kind::Decimal].map(Type::optional);
        let text: String = cells.iter().map(|cell| format!("{cell},{cell},{cell}\n")).collect();
        let reading = Reading { block_bytes: 1 << 16, ..Reading::text(TextInput { silent: true, ..csv() }, &types) };
        let reading = Reading { instructions, ..reading };
        let columns = reading.batches(text.as_bytes()).unwrap().0.remove(0).columns;
        prop_assert_eq!(columns[0].as_primitive::<Int64Type>().iter().collect::<Vec<_>>(), cells.iter().map(|cell| cell.parse().ok()).collect::<Vec<_>>());
        prop_assert_eq!(columns[1].as_primitive::<Float64Type>().iter().collect::<Vec<_>>(), cells.iter().map(|cell| cell.parse().ok()).collect::<Vec<_>>());
        for (cell, read) in cells.iter().zip(columns[2].as_fixed_size_binary()) {
            // The blank sends the text down the general path.
            let styles = towada_values::NumberStyles::INTEGER | towada_values::NumberStyles::DECIMAL_POINT;
            let expected = towada_values::parse_decimal(format!(" {cell}").as_bytes(), styles, Default::default());
            prop_assert_eq!(read.map(<[u8]>::to_vec), expected.ok().map(|value| value.to_bytes().to_vec()));
        }
    }

    #[test]
    fn columns_of_numbers_are_written_as_single_numbers_are(rows in vec((any::<i64>(), 0..64u32, 0..24u32), 1..200)) {
        let integers = Int64Array::from_iter_values(rows.iter().map(|row| row.0 >> row.1));
        let reals = Float64Array::from_iter_values(rows.iter().map(|row| (row.0 >> row.1) as f64 / 10f64.powi(row.2 as i32)));
        let decimals: Vec<Decimal> = rows.iter().map(|row| Decimal::new(row.0 < 0, (row.0.unsigned_abs() >> row.1).into(), row.2).unwrap()).collect();
        let mut expected = Vec::new();
        for (row, &decimal) in decimals.iter().enumerate() {
            expected.extend(format!("{},", integers.value(row)).bytes());
            towada_values::write_f64(reals.value(row), &mut expected);
            expected.extend(format!(",{decimal}\r\n").bytes());
        }
        let decimals = FixedSizeBinaryArray::try_from_iter(decimals.iter().map(|value| value.to_bytes())).unwrap();
        let arrays: [ArrayRef; 3] = [Arc::new(integers), Arc::new(reals), Arc::new(decimals)];
        let (format, types) = (OutputFormat::Text(TextOutput::new(TextDialect::new(','))), [Kind::I64, Kind::F64, Kind::Decimal].map(Type::required));
        prop_assert_eq!(String::from_utf8(write(&format, &columns(&types), "out", &arrays, rows.len())), String::from_utf8(expected));
    }

    #[test]
    fn columns_of_dates_are_read_as_single_dates_are(
        cells in vec("(0000|1900|2000|2016|2019)-[01][0-3]-[0-3][0189]([T x][0-2][034]:[056][09]:[056][09]([.,][0-9]{0,9})?Z?)?", 1..100),
    ) {
        let reading = Reading { block_bytes: 1 << 16, ..Reading::text(TextInput { silent: true, ..TextInput::new(TextDialect::new('|')) }, &[Type::optional(Kind::DateTime)]) };
        let column = reading.batches(cells.join("\n").as_bytes()).unwrap().0.remove(0).columns.remove(0);
        // The blank sends the text down the general path.
        let clock = Clock::new("UTC", 0).unwrap();
        let expected = cells.iter().map(|cell| DateTime::parse(format!(" {cell}").as_bytes(), Default::default(), &clock).ok().map(DateTime::ticks));
        prop_assert_eq!(column.as_primitive::<Int64Type>().iter().collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    }

    #[test]
    fn json_is_accepted_when_serde_accepts_it(
        values in vec(soup(&["[", "]", "{", "}", "\"k\":", "\"\\u00e9\\n\"", "\"", "\\", ",", " ", "1.5e3,", "-7 ", "null", "true", "[]", "{}"], 6), 1..8),
    ) {
        let reading = Reading::new(InputFormat::JsonLines(CodePage::UTF8), &[Type::STRING]);
        for value in values {
            let line = format!("{{\"a\":\"x\",\"other\":{value}}}");
            let valid = serde_json::from_str::<serde_json::Value>(&line).is_ok();
            prop_assert_eq!(reading.read(format!("{line}\n{line}").as_bytes()).is_ok(), valid, "{}", line);
        }
    }
}
