//! The members of `string` that search and compare.
//!
//! Searches are ordinal whatever the comparison names. Case is ignored by folding whole columns first, which moves no
//! UTF-16 position.

use std::cmp::Ordering;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use towada_ir::{Comparison, Type};

use super::editing::{non_negative, outside, span};
use super::{Definition, def};
use crate::column::{Native, Reader, booleans, collect};
use crate::datum::{Datum, filled, merge, picks_of};
use crate::eval::{Call, Optional};
use crate::fault::{Fault, Result};
use crate::operators;
use crate::text::{Case, Collator, Needle, Text, change_case, compare_units, cut_texts};

pub(super) static TABLE: &[Definition] = &[
    def("bool string.Contains(string value)", "Whether it holds the value.", |c| {
        test(c, |needle, text| needle.is_in(text))
    }),
    def(
        "bool string.StartsWith(string value);
         bool string.StartsWith(string value, StringComparison comparisonType);
         bool string.StartsWith(string value, bool ignoreCase, CultureInfo culture)",
        "Whether it begins with the value.",
        |c| test(c, |needle, text| needle.starts(text)),
    ),
    def(
        "bool string.EndsWith(string value);
         bool string.EndsWith(string value, StringComparison comparisonType);
         bool string.EndsWith(string value, bool ignoreCase, CultureInfo culture)",
        "Whether it ends with the value.",
        |c| test(c, |needle, text| needle.ends(text)),
    ),
    def(
        "int string.IndexOf(string value);
         int string.IndexOf(string value, int startIndex);
         int string.IndexOf(string value, int startIndex, int count);
         int string.IndexOf(string value, StringComparison comparisonType);
         int string.IndexOf(string value, int startIndex, StringComparison comparisonType);
         int string.IndexOf(string value, int startIndex, int count, StringComparison comparisonType)",
        "The first position of the value, or -1.",
        |c| find_text(c, Direction::Forward),
    ),
    def(
        "int string.LastIndexOf(string value);
         int string.LastIndexOf(string value, int startIndex);
         int string.LastIndexOf(string value, int startIndex, int count);
         int string.LastIndexOf(string value, StringComparison comparisonType);
         int string.LastIndexOf(string value, int startIndex, StringComparison comparisonType);
         int string.LastIndexOf(string value, int startIndex, int count, StringComparison comparisonType)",
        "The last position of the value, searching back from `startIndex`, or -1.",
        |c| find_text(c, Direction::Backward),
    ),
    def(
        "int string.IndexOf(char value);
         int string.IndexOf(char value, int startIndex);
         int string.IndexOf(char value, int startIndex, int count);
         int string.IndexOfAny(char[] anyOf);
         int string.IndexOfAny(char[] anyOf, int startIndex);
         int string.IndexOfAny(char[] anyOf, int startIndex, int count)",
        "The first position of the character, or of any of them, or -1.",
        |c| find_unit(c, Direction::Forward),
    ),
    def(
        "int string.LastIndexOf(char value);
         int string.LastIndexOf(char value, int startIndex);
         int string.LastIndexOf(char value, int startIndex, int count);
         int string.LastIndexOfAny(char[] anyOf);
         int string.LastIndexOfAny(char[] anyOf, int startIndex);
         int string.LastIndexOfAny(char[] anyOf, int startIndex, int count)",
        "The last position of the character, or of any of them, or -1.",
        |c| find_unit(c, Direction::Backward),
    ),
    def(
        "bool string.Equals(string value);
         bool string.Equals(string value, StringComparison comparisonType);
         static bool string.Equals(string a, string b);
         static bool string.Equals(string a, string b, StringComparison comparisonType)",
        "Whether they are equal; by default, ordinally.",
        equals,
    ),
    def(
        "int string.CompareTo(string strB);
         static int string.Compare(string strA, string strB);
         static int string.Compare(string strA, string strB, bool ignoreCase);
         static int string.Compare(string strA, string strB, bool ignoreCase, CultureInfo culture);
         static int string.Compare(string strA, string strB, StringComparison comparisonType);
         static int string.Compare(string strA, int indexA, string strB, int indexB, int length);
         static int string.Compare(string strA, int indexA, string strB, int indexB, int length, bool ignoreCase);
         static int string.Compare(string strA, int indexA, string strB, int indexB, int length, StringComparison comparisonType)",
        "Negative, zero or positive; by default in dictionary order. Null comes first.",
        |c| compare(c, CULTURE, |order| order),
    ),
    def("static int string.CompareOrdinal(string strA, string strB);
         static int string.CompareOrdinal(string strA, int indexA, string strB, int indexB, int length)", "The same, by UTF-16 unit.", |c| {
        compare(c, ORDINAL, |order| order)
    }),
    def(
        "static StringComparer StringComparer.CurrentCulture;
         static StringComparer StringComparer.CurrentCultureIgnoreCase;
         static StringComparer StringComparer.InvariantCulture;
         static StringComparer StringComparer.InvariantCultureIgnoreCase;
         static StringComparer StringComparer.Ordinal;
         static StringComparer StringComparer.OrdinalIgnoreCase",
        "A comparer for `OrderBy`, `Distinct` and `Contains`.",
        |c| {
            let mode = super::library_type("StringComparison").and_then(|ty| ty.constant(c.member().signature.name));
            collect(c.rows, |_| Ok(mode.unwrap_or_default()))
        },
    )
    .total(),
];

/// Values of `StringComparison`. One more than each ignores case.
pub(super) const CULTURE: i32 = 0;
pub(super) const ORDINAL: i32 = 4;

/// Orders two strings whose case is already folded if it is to be ignored.
pub(super) fn order(a: Option<&str>, b: Option<&str>, mode: i32, collator: &mut Collator) -> i32 {
    match (a, b) {
        (Some(a), Some(b)) if mode >= ORDINAL => compare_units(a, b),
        (Some(a), Some(b)) => collator.compare(a, b) as i32,
        _ => a.is_some().cmp(&b.is_some()) as i32,
    }
}

/// The texts, folded in the rows that ignore case.
pub(super) fn fold_where(texts: &Datum, ignore: &BooleanBuffer) -> Result<Datum> {
    let folded = || change_case(&texts.array, Case::FOLD).map(|folded| texts.with(folded));
    match ignore.count_set_bits() {
        0 => Ok(texts.clone()),
        count if count == ignore.len() => folded(),
        _ => {
            let (all, picks) = ((0..ignore.len() as u32).collect(), picks_of(ignore));
            Ok(merge(&[(all, texts.clone()), (picks.clone(), folded()?.select(&picks)?)], ignore.len())?.into())
        }
    }
}

/// Each row's `StringComparison`.
struct Modes<'a> {
    given: Optional<'a, i32>,
    ignore_case: Optional<'a, bool>,
    default: i32,
}

impl Modes<'_> {
    fn at(&self, row: usize) -> i32 {
        self.given.at(row).or(self.ignore_case.at(row).map(i32::from)).unwrap_or(self.default)
    }

    fn is_scalar(&self) -> bool {
        self.given.is_scalar() && self.ignore_case.is_scalar()
    }
}

/// The first two arguments, folded as the comparison asks.
fn operands<'a>(c: &Call<'a>, default: i32) -> Result<(Datum, Datum, Modes<'a>)> {
    if !c.member().signature.is_static {
        c.required(0)?;
    }
    let modes = Modes { given: c.optional("comparisonType")?, ignore_case: c.optional("ignoreCase")?, default };
    if (0..if modes.is_scalar() { 1 } else { c.rows }).any(|row| !(0..=5).contains(&modes.at(row))) {
        return Err(Fault::argument("The string comparison type passed in is currently not supported."));
    }
    let ignores = |row| modes.at(row) % 2 == 1;
    let ignore =
        if modes.is_scalar() { filled(ignores(0), c.rows) } else { BooleanBuffer::collect_bool(c.rows, ignores) };
    let operand = |index| match c.position("indexA") {
        Some(_) => fold_where(&compared_part(c, 2 * index)?.into(), &ignore),
        None => fold_where(&c.args[index], &ignore),
    };
    Ok((operand(0)?, operand(1)?, modes))
}

/// Up to `length` units of an argument, from the position that the next gives.
fn compared_part(c: &Call, index: usize) -> Result<ArrayRef> {
    let (starts, lengths, valid) = (c.read::<i32>(index + 1)?, c.read::<i32>(4)?, c.args[index].validity(c.rows));
    cut_texts(&c.args[index], c.rows, |row, text, out| {
        if !valid.value(row) {
            out.push_null();
            return Ok(());
        }
        let (start, length) = (starts.at(row), non_negative(lengths.at(row), "length")? as i32);
        out.push_span(text, text.span(start, Some(length)).map_or_else(|| span(text, start, None), Ok)?)
    })
}

#[inline(always)]
fn test(c: &Call, holds: impl Fn(&Needle, Text) -> bool) -> Result<ArrayRef> {
    let (texts, needles, _) = operands(c, ORDINAL)?;
    c.required(1)?;
    let (texts, needles) = (Reader::<Text>::new(&texts), Reader::<Text>::new(&needles));
    if needles.is_scalar() {
        let needle = Needle::new(needles.at(0));
        return collect(c.rows, |row| Ok(holds(&needle, texts.at(row))));
    }
    collect(c.rows, |row| Ok(holds(&Needle::new(needles.at(row)), texts.at(row))))
}

fn equals(c: &Call) -> Result<ArrayRef> {
    let (a, b, modes) = operands(c, ORDINAL)?;
    if modes.is_scalar() && modes.at(0) >= ORDINAL {
        return Ok(booleans(operators::compare(Comparison::Equal, &a, &b, &Type::STRING, c.rows)?, None));
    }
    compare(c, ORDINAL, |order| order.cmp(&0) == Ordering::Equal)
}

fn compare<O: crate::column::Output>(c: &Call, default: i32, result: impl Fn(i32) -> O) -> Result<ArrayRef> {
    let (a, b, modes) = operands(c, default)?;
    let (a, b, mut collator) = (Reader::new(&a), Reader::new(&b), c.state::<Collator>());
    collect(c.rows, |row| Ok(result(order(a.at(row), b.at(row), modes.at(row), &mut collator))))
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Forward,
    Backward,
}

/// The part of a text to search, as a start and a count, given .NET's `startIndex` and `count`.
fn backward_part(text: Text, start: i32, count: Option<i32>, past_end: bool) -> Result<(i32, Option<i32>)> {
    let length = text.units() as i32;
    if length == 0 && (!past_end || matches!(start, -1 | 0)) {
        return Ok((0, None));
    }
    let (mut last, mut units) = (start, count.unwrap_or(start.saturating_add(1)));
    if past_end && last == length {
        (last, units) = (last - 1, units - i32::from(units > 0));
    }
    if !(0..length).contains(&last) || !(0..=last + 1).contains(&units) {
        return Err(outside(text, start, count));
    }
    Ok((last + 1 - units, Some(units)))
}

#[inline(always)]
fn find(text: Text, needle: &Needle, direction: Direction, part: Option<(i32, Option<i32>)>) -> Result<i32> {
    let (from, to) = match part {
        Some((start, count)) => span(text, start, count).map(|span| (span.start.next_whole(), span.end.byte))?,
        None => (0, text.len()),
    };
    let within = if part.is_some() { text.slice(from.min(to)..to) } else { text };
    let found = if direction == Direction::Forward { needle.find(within) } else { needle.find_last(within) };
    Ok(found.map_or(-1, |at| text.units_before(from + at) as i32))
}

fn find_text(c: &Call, direction: Direction) -> Result<ArrayRef> {
    let (texts, needles, _) = operands(c, ORDINAL)?;
    c.required(1)?;
    let (texts, needles) = (Reader::<Text>::new(&texts), Reader::<Text>::new(&needles));
    let (starts, counts) = (c.optional::<i32>("startIndex")?, c.optional::<i32>("count")?);
    let mut needle = Needle::new(needles.at(0));
    collect(c.rows, |row| {
        if !needles.is_scalar() {
            needle = Needle::new(needles.at(row));
        }
        let text = texts.at(row);
        let part = match (starts.at(row), direction) {
            (Some(start), Direction::Backward) => Some(backward_part(text, start, counts.at(row), true)?),
            (start, _) => start.map(|start| (start, counts.at(row))),
        };
        if needle.len() > 0 {
            return find(text, &needle, direction, part);
        }
        let (start, count) = part.unwrap_or((0, None));
        span(text, start, count)?;
        // Framework finds the empty string at the last character, not after it.
        let last = start + count.unwrap_or(text.units() as i32) - 1;
        Ok(if direction == Direction::Forward { start } else { last.max(0) })
    })
}

fn find_unit(c: &Call, direction: Direction) -> Result<ArrayRef> {
    let texts = c.read::<Text>(0)?;
    let sets = c.position("anyOf").map(|index| c.lists(index)).transpose()?;
    let units = u16::slice(sets.as_ref().map_or(&c.args[1].array, |sets| &sets.items));
    let (starts, counts, mask) = (c.optional::<i32>("startIndex")?, c.optional::<i32>("count")?, c.args[1].mask());
    collect(c.rows, |row| {
        let text = texts.at(row);
        let part = match (starts.at(row), direction) {
            (Some(start), Direction::Backward) => Some(backward_part(text, start, counts.at(row), false)?),
            (start, _) => start.map(|start| (start, counts.at(row))),
        };
        let set =
            sets.as_ref().map_or_else(|| std::slice::from_ref(&units[row & mask]), |sets| &units[sets.range(row)]);
        if let &[unit @ ..0x80] = set {
            return find(text, &Needle::ascii(unit as u8), direction, part);
        }
        let (start, count) = part.unwrap_or((0, None));
        span(text, start, count)?;
        let searched = text.as_str().encode_utf16().zip(0..).skip(start as usize);
        let mut found =
            searched.take(count.map_or(usize::MAX, |count| count as usize)).filter(|unit| set.contains(&unit.0));
        Ok(if direction == Direction::Forward { found.next() } else { found.last() }.map_or(-1, |unit| unit.1))
    })
}
