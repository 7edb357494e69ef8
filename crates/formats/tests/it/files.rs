use std::io::{Seek, Write};
use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, Int32Array};
use towada_formats::ReadError;
use towada_ir::{CodePage, OutputFormat, TextDialect, TextInput, TextOutput, Type};

use crate::support::{INT, Reading, columns, csv, save, write};

#[test]
fn marks_and_line_ends_change_nothing() {
    let reading = Reading::text(csv(), &[INT, Type::STRING]);
    for text in ["1,a\n2,b\n", "\u{FEFF}1,a\r\n2,b", "1,a\r2,b\r", "\n\r\n1,a\n \t\n\"2\",\"b\"\r\n\r\n"] {
        assert_eq!(reading.rows(text), "{\"a\":1,\"b\":\"a\"}\n{\"a\":2,\"b\":\"b\"}\n");
    }
    assert_eq!(reading.rows("") + &reading.rows("\u{FEFF}"), "");
}

#[test]
fn a_blank_line_is_a_row_when_there_is_one_column() {
    assert_eq!(
        Reading::text(csv(), &[Type::STRING]).rows("\r\nx\r\n\n"),
        "{\"a\":\"\"}\n{\"a\":\"x\"}\n{\"a\":\"\"}\n"
    );
}

#[test]
fn skipped_rows_may_have_any_shape() {
    let reading = Reading::text(TextInput { skip_rows: 4, ..csv() }, &[INT]);
    assert_eq!(reading.rows("12\" pipes\n\n\"two\nlines\",x\n\"ajar\n7\n"), "{\"a\":7}\n");
}

#[test]
fn the_mark_of_utf8_outweighs_a_code_page() {
    let reading = Reading::text(
        TextInput::new(TextDialect { encoding: CodePage(1252), ..TextDialect::new(',') }),
        &[Type::STRING],
    );
    assert_eq!(reading.rows("\u{FEFF}café"), reading.rows(b"caf\xE9"));
}

#[test]
fn damaged_compressed_files_are_refused() {
    let numbers: ArrayRef = Arc::new(Int32Array::from_iter_values(0..5000));
    let format = OutputFormat::Text(TextOutput::new(TextDialect::new(',')));
    for name in ["n.gz", "n.bz2", "n.zst"] {
        let reading = Reading { name, ..Reading::text(csv(), &[INT]) };
        let mut bytes = write(&format, &columns(&[INT]), name, std::slice::from_ref(&numbers), 5000);
        assert_eq!(reading.rows(&bytes).lines().count(), 5000);
        assert_eq!(reading.rows(write(&format, &columns(&[INT]), name, &[], 0)), "");
        for length in [3, bytes.len() / 2, bytes.len() - 1] {
            reading.assert_fault(&bytes[..length], &[name, "truncated"]);
        }
        let middle = bytes.len() / 2;
        bytes[middle] ^= 0x55;
        reading.assert_fault(&bytes, &[name, "corrupt"]);
    }
}

#[test]
fn a_zstandard_window_has_a_limit() {
    let frame_with_4_gib_window = [0x28, 0xB5, 0x2F, 0xFD, 0, 22 << 3, 1, 0, 0];
    Reading { name: "n.zst", ..Reading::text(csv(), &[INT]) }
        .assert_fault(frame_with_4_gib_window, &["decompression", "2 GiB"]);
}

#[test]
fn a_file_may_grow_but_not_change() {
    let text = "12345\n".repeat(50_000);
    let rows_after = |change: &dyn Fn(&mut std::fs::File)| {
        let (mut stored, file) = save("in.csv", text.as_bytes());
        let mut reader = Reading::text(csv(), &[INT]).plan().open(&file, 0..file.status.length).unwrap();
        let mut rows = reader.next_batch().unwrap().unwrap().rows;
        change(stored.as_file_mut());
        stored.as_file().set_modified(file.status.modified + Duration::from_secs(1)).unwrap();
        loop {
            match reader.next_batch() {
                Ok(Some(batch)) => rows += batch.rows,
                Ok(None) => return Ok(rows),
                Err(ReadError::Fault(fault)) => return Err(fault.message),
                Err(ReadError::BadSplit) => panic!("the file is read whole"),
            }
        }
    };
    let rewrite = |file: &mut std::fs::File, rows| {
        file.rewind().and_then(|()| file.write_all("54321\n".repeat(rows).as_bytes())).unwrap()
    };
    let changed = Err("in.csv changed while it was being read".to_owned());
    assert_eq!(rows_after(&|file| file.write_all(b"6\n").unwrap()), Ok(50_000));
    assert_eq!(rows_after(&|file| file.set_len(10_000).unwrap()), changed);
    assert_eq!(rows_after(&|file| rewrite(file, 50_000)), changed);
    assert_eq!(rows_after(&|file| rewrite(file, 60_000)), changed);
}
