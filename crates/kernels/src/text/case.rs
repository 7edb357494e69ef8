//! Upper and lower case, one character to one.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};

use super::view::map_inline_ascii;
use super::{Bytes, Texts, write_texts};
use crate::fault::Result;

#[derive(Clone, Copy)]
pub(crate) struct Case {
    pub(crate) upper: bool,
    /// Whether `ı`, `İ` and `ſ` stay as they are, in place of becoming ASCII letters.
    pub(crate) invariant: bool,
}

impl Case {
    /// What ordinal comparisons without case use.
    pub(crate) const FOLD: Case = Case { upper: true, invariant: true };

    /// Unicode's simple mapping. The standard library has only the full one, which differs in the cases named here.
    pub(crate) fn map(self, character: char) -> char {
        fn single(mut mapped: impl ExactSizeIterator<Item = char>) -> Option<char> {
            if mapped.len() == 1 { mapped.next() } else { None }
        }
        let mapped = match (character, self.upper) {
            ('ı' | 'İ' | 'ſ', _) if self.invariant => None,
            ('İ', false) => Some('i'),
            ('ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ', true) => char::from_u32(u32::from(character) + 8),
            ('ᾳ' | 'ῃ' | 'ῳ', true) => char::from_u32(u32::from(character) + 9),
            (_, true) => single(character.to_uppercase()),
            (_, false) => single(character.to_lowercase()),
        };
        mapped.unwrap_or(character)
    }
}

/// The first bytes of every character beyond ASCII that has another case. Most East Asian and Indic text has none.
const CASED: [Bytes; 4] =
    [Bytes::Between(0xc2, 0xd6), Bytes::Between(0xe1, 0xe2), Bytes::Equal(0xea), Bytes::Between(0xef, 0xf0)];

/// Null stays null.
pub(crate) fn change_case(array: &ArrayRef, case: Case) -> Result<ArrayRef> {
    let first = if case.upper { b'a' } else { b'A' };
    let ascii = move |byte: u8| byte ^ (u8::from(byte.wrapping_sub(first) < 26) << 5);
    if let Some(mapped) = map_inline_ascii(array.as_string_view(), ascii) {
        return Ok(mapped);
    }
    let texts = Texts::new(array.as_string_view());
    let mapped = write_texts(array.len(), |row, out| {
        let text = texts.get(row);
        if text.is_ascii() || !CASED.iter().any(|&test| text.has(test)) {
            out.push_mapped(text, ascii);
            return Ok(());
        }
        let mut done = 0;
        for (at, other) in text.as_str().match_indices(|character: char| !character.is_ascii()) {
            out.push_mapped(text.slice(done..at), ascii);
            other.chars().for_each(|character| out.push_char(case.map(character)));
            done = at + other.len();
        }
        out.push_mapped(text.slice(done..text.len()), ascii);
        Ok(())
    })?;
    Ok(match array.nulls() {
        Some(nulls) => {
            let null = arrow_array::BooleanArray::new(!nulls.inner(), None);
            arrow_select::nullif::nullif(&mapped, &null)?
        }
        None => mapped,
    })
}

#[cfg(test)]
mod tests {
    use arrow_array::StringViewArray;

    use super::*;

    #[test]
    fn the_fast_paths_map_every_character_as_the_plain_one_does() {
        let texts: ArrayRef =
            std::sync::Arc::new(StringViewArray::from_iter_values(('\0'..'\u{20000}').map(String::from)));
        for case in [true, false].map(|upper| Case { upper, invariant: false }) {
            let mapped = change_case(&texts, case).unwrap();
            let expected = ('\0'..'\u{20000}').map(|character| Some(case.map(character).to_string()));
            assert!(mapped.as_string_view().iter().map(|text| text.map(String::from)).eq(expected));
        }
    }
}
