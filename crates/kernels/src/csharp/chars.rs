//! The members of `char`.

use arrow_array::ArrayRef;
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup as Group};

use super::editing::outside;
use super::{Definition, def};
use crate::eval::Call;
use crate::fault::{Fault, Result};
use crate::text::{Case, Text};

macro_rules! test {
    ($name:literal, $help:literal, $test:expr) => {
        def(
            concat!("static bool char.", $name, "(char c); static bool char.", $name, "(string s, int index)"),
            $help,
            |c| classify(c, $test),
        )
    };
}

pub(super) static TABLE: &[Definition] = &[
    test!("IsDigit", "Whether it is a decimal digit of any script.", |code| is(code, Group::DecimalNumber)),
    test!("IsNumber", "Whether it is any kind of number.", |code| is(code, Group::Number)),
    test!("IsLetter", "Whether it is a letter.", |code| is(code, Group::Letter)),
    test!("IsLetterOrDigit", "Whether it is either.", |code| is(code, Group::Letter.union(Group::DecimalNumber))),
    test!("IsUpper", "Whether it is a capital letter.", |code| is(code, Group::UppercaseLetter)),
    test!("IsLower", "Whether it is a small letter.", |code| is(code, Group::LowercaseLetter)),
    test!("IsWhiteSpace", "Whether it is white space.", |code| char::from_u32(code).is_some_and(char::is_whitespace)),
    test!("IsSeparator", "Whether it is a space, line or paragraph separator.", |code| is(code, Group::Separator)),
    test!("IsPunctuation", "Whether it is punctuation.", |code| is(code, Group::Punctuation)),
    test!("IsSymbol", "Whether it is a symbol.", |code| is(code, Group::Symbol)),
    test!("IsControl", "Whether it is a control character.", |code| is(code, Group::Control)),
    test!("IsSurrogate", "Whether it is half of a surrogate pair.", |code| is(code, Group::Surrogate)),
    test!("IsHighSurrogate", "Whether it is the first half of one.", |code| code >> 10 == 0xd800 >> 10),
    test!("IsLowSurrogate", "Whether it is the second half of one.", |code| code >> 10 == 0xdc00 >> 10),
    def("static char char.ToUpper(char c); static char char.ToUpperInvariant(char c)", "Upper case.", |c| {
        recase(c, true)
    })
    .total(),
    def("static char char.ToLower(char c); static char char.ToLowerInvariant(char c)", "Lower case.", |c| {
        recase(c, false)
    })
    .total(),
    def("static string char.ConvertFromUtf32(int utf32)", "The string of one code point.", |c| {
        c.write(|code: i32, out| {
            let character = char::from_u32(code as u32);
            out.push_char(
                character.ok_or_else(|| Fault::out_of_range(format!("{code} is not a valid UTF-32 value.")))?,
            );
            Ok(())
        })
    }),
];

/// The unit as a character, or U+FFFD if it is half of one.
#[inline]
pub(super) fn lossy(unit: u16) -> char {
    char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER)
}

/// The unit as a character to cut text at.
pub(super) fn whole(unit: u16) -> Result<char> {
    char::from_u32(unit.into()).ok_or_else(|| Fault::unsupported("cutting text at half of a surrogate pair"))
}

#[inline]
fn is(code: u32, group: Group) -> bool {
    group.contains(CodePointMapData::<GeneralCategory>::new().get32(code))
}

/// Given a string, all but the tests for surrogates look at the whole character that begins at the index.
fn classify(c: &Call, test: fn(u32) -> bool) -> Result<ArrayRef> {
    if c.args.len() == 1 {
        let ascii: [bool; 128] = std::array::from_fn(|code| test(code as u32));
        return c.map(|unit: u16| ascii.get(usize::from(unit)).copied().unwrap_or_else(|| test(unit.into())));
    }
    let by_unit = c.member().signature.name.ends_with("Surrogate");
    c.try_map(|(text, index): (Text, i32)| {
        let unit = text.unit(index).ok_or_else(|| outside(text, index, None))?;
        let units =
            std::iter::once(unit).chain(std::iter::from_fn(|| text.unit(index + 1)).take(usize::from(!by_unit)));
        let whole = char::decode_utf16(units).next().and_then(|decoded| decoded.ok());
        Ok::<_, Fault>(test(whole.map_or(unit.into(), u32::from)))
    })
}

fn recase(c: &Call, upper: bool) -> Result<ArrayRef> {
    let case = Case { upper, invariant: c.member().signature.name.ends_with("Invariant") };
    c.map(|unit: u16| char::from_u32(unit.into()).map_or(unit, |character| case.map(character) as u16))
}
