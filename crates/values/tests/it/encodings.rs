use proptest::prelude::*;
use towada_values::Encoding;

use crate::{seeded, text};

#[test]
fn names_give_code_pages() {
    let names = ["utf-16", "Windows-1252", "shift_jis", "sjis", "ascii", "latin1", "EUC-JP", "gb2312"];
    assert_eq!(
        names.map(|name| Encoding::from_name(name).unwrap().code_page()),
        [1200, 1252, 932, 932, 20127, 28591, 51932, 936]
    );
    assert!(Encoding::from_name("ebcdic").is_err() && Encoding::from_code_page(437).is_err());
}

#[test]
fn bytes_become_text() {
    for (page, bytes, expected) in [
        (1252, &b"caf\xE9 \x80"[..], "café €"),
        (28591, b"\x80", "\u{80}"),
        (20127, b"a\xE9b", "a?b"),
        (65001, b"a\xE9b\xE6", "a\u{FFFD}b\u{FFFD}"),
        (12000, b"a\0\0\0b", "a\u{FFFD}"),
        (65000, b"Hi +Jjo--+-", "Hi ☺-+"),
    ] {
        assert_eq!(text(|out| Encoding::from_code_page(page).unwrap().decode_lossy(bytes, out)), expected);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn unicode_survives_in_pieces(original in "[a+\\-,湖é😀\n]{0,20}", page in prop::sample::select(&[65001, 65000, 1200, 1201, 12000, 12001, 54936][..]), size in 1..9usize) {
        let (encoding, mut bytes) = (Encoding::from_code_page(page).unwrap(), Vec::new());
        prop_assert_eq!(encoding.encode(&original, &mut bytes), None);
        let mut decoder = encoding.decoder();
        let read = text(|out| bytes.chunks(size).chain([&[][..]]).for_each(|piece| decoder.decode(piece, piece.is_empty(), out).unwrap()));
        prop_assert_eq!(read, original);
    }
}
