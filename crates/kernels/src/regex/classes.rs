//! Sets of UTF-16 units, with surrogates [widened](super::subject).

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::subject::{narrow, widen};
use crate::fault::{Fault, Result};

/// The named blocks that are native.
#[rustfmt::skip]
const BLOCKS: &[(&str, u16, u16)] = &[
    ("BasicLatin", 0, 0x7f), ("Latin-1Supplement", 0x80, 0xff), ("LatinExtended-A", 0x100, 0x17f),
    ("LatinExtended-B", 0x180, 0x24f), ("CombiningDiacriticalMarks", 0x300, 0x36f), ("Greek", 0x370, 0x3ff),
    ("GreekandCoptic", 0x370, 0x3ff), ("Cyrillic", 0x400, 0x4ff), ("Hebrew", 0x590, 0x5ff), ("Arabic", 0x600, 0x6ff),
    ("Devanagari", 0x900, 0x97f), ("Thai", 0xe00, 0xe7f), ("GeneralPunctuation", 0x2000, 0x206f),
    ("CurrencySymbols", 0x20a0, 0x20cf), ("CJKSymbolsandPunctuation", 0x3000, 0x303f), ("Hiragana", 0x3040, 0x309f),
    ("Katakana", 0x30a0, 0x30ff), ("CJKUnifiedIdeographs", 0x4e00, 0x9fff), ("HangulSyllables", 0xac00, 0xd7af),
    ("HighSurrogates", 0xd800, 0xdb7f), ("LowSurrogates", 0xdc00, 0xdfff),
    ("HalfwidthandFullwidthForms", 0xff00, 0xffef),
];

pub(super) fn range(first: char, last: char) -> ClassUnicode {
    ClassUnicode::new([ClassUnicodeRange::new(first, last)])
}

fn surrogates() -> ClassUnicode {
    range(widen(0xd800), widen(0xdfff))
}

/// The units from one to another, in the order of UTF-16, where surrogates come before U+E000.
pub(super) fn units(first: char, last: char) -> Option<ClassUnicode> {
    let (first, last) = (narrow(first), narrow(last));
    let part = |(low, high): (u16, u16)| {
        let (low, high) = (low.max(first), high.min(last));
        (low <= high).then(|| ClassUnicodeRange::new(widen(low), widen(high)))
    };
    let parts = [(0, 0xd7ff), (0xd800, 0xdfff), (0xe000, 0xffff)];
    (first <= last).then(|| ClassUnicode::new(parts.into_iter().filter_map(part)))
}

pub(super) fn union(mut class: ClassUnicode, other: &ClassUnicode) -> ClassUnicode {
    class.union(other);
    class
}

pub(super) fn complement(class: ClassUnicode) -> ClassUnicode {
    let mut all = union(range('\0', '\u{ffff}'), &surrogates());
    all.difference(&class);
    all
}

/// The single units in a class that is written in the `regex` crate's syntax.
pub(super) fn unicode(source: &str) -> Option<ClassUnicode> {
    let mut class = match regex_syntax::parse(source).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => class,
        HirKind::Literal(only) => std::str::from_utf8(&only.0).ok()?.chars().next().map(|only| range(only, only))?,
        _ => return None,
    };
    class.intersect(&range('\0', '\u{ffff}'));
    Some(class)
}

/// `\p{name}`: a general category or a block.
pub(super) fn property(name: &str, ignore_case: bool) -> Result<Option<ClassUnicode>> {
    if let Some(block) = name.strip_prefix("Is") {
        let unknown = || Fault::unsupported(format!(r"\p{{{name}}} in a regular expression"));
        let (_, first, last) = BLOCKS.iter().find(|known| known.0 == block).ok_or_else(unknown)?;
        return Ok(Some(range(widen(*first), widen(*last))));
    }
    Ok(match name.as_bytes() {
        b"Cs" => Some(surrogates()),
        b"C" => unicode(r"\pC").map(|class| union(class, &surrogates())),
        b"Lu" | b"Ll" | b"Lt" if ignore_case => unicode(r"\p{gc=LC}"),
        [b'A'..=b'Z'] | [b'A'..=b'Z', b'a'..=b'z'] => unicode(&format!(r"\p{{gc={name}}}")),
        _ => None,
    })
}
