//! `Regex`, and its matches and groups.
//!
//! A match is a struct of its text and place and of what it was found with. Its groups are found when they are asked
//! for, by matching again from that place.

use std::cell::RefMut;
use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;

use super::editing::non_negative;
use super::{Definition, def};
use crate::column::{Output, Reader, collect};
use crate::datum::{Datum, Picks};
use crate::eval::Call;
use crate::fault::Result;
use crate::layout::struct_array;
use crate::list::{Lists, Offsets};
use crate::memo::Memo;
use crate::regex::{Detail, Pattern, Replacement, Subject};
use crate::text::{Pieces, Text, cut_texts, write_texts};

/// The fields of a match, as `Shape::Match` lists them. `FROM` is its first byte, or -1 if it failed.
const VALUE: usize = 0;
const INDEX: usize = 1;
const INPUT: usize = 2;
const FROM: usize = 3;
const PATTERN: usize = 4;

pub(super) static TABLE: &[Definition] = &[
    def(
        "new Regex(string pattern); new Regex(string pattern, RegexOptions options)",
        "A pattern, compiled once.",
        |c| {
            let search = Search::new(c)?;
            let mut patterns = search.patterns(c);
            (0..c.rows).try_for_each(|row| patterns.at(row).map(|_| ()))?;
            Ok(struct_array(vec![search.pattern.column(c.rows)?, search.options.column(c.rows)?], c.rows, None))
        },
    ),
    def(
        "static bool Regex.IsMatch(string input, string pattern);
         static bool Regex.IsMatch(string input, string pattern, RegexOptions options);
         bool Regex.IsMatch(string input)",
        "Whether the pattern matches anywhere.",
        is_match,
    ),
    def(
        "static Match Regex.Match(string input, string pattern);
         static Match Regex.Match(string input, string pattern, RegexOptions options);
         Match Regex.Match(string input)",
        "The first match. One that failed has `Value` `\"\"` and `Index` 0.",
        |c| first(c, None),
    ),
    def(
        "static MatchCollection Regex.Matches(string input, string pattern);
         static MatchCollection Regex.Matches(string input, string pattern, RegexOptions options);
         MatchCollection Regex.Matches(string input)",
        "All the matches.",
        |c| all(c, &Search::new(c)?)?.0.into_array(),
    ),
    def(
        "static string Regex.Replace(string input, string pattern, string replacement);
         static string Regex.Replace(string input, string pattern, string replacement, RegexOptions options);
         string Regex.Replace(string input, string replacement);
         string Regex.Replace(string input, string replacement, int count)",
        "Replaces each match, filling in `$1`, `${name}` and the other substitutions.",
        replace,
    ),
    def(
        "static string Regex.Replace(string input, string pattern, Func<Match, string> evaluator);
         static string Regex.Replace(string input, string pattern, Func<Match, string> evaluator, RegexOptions options);
         string Regex.Replace(string input, Func<Match, string> evaluator)",
        "Replaces each match with what a lambda makes of it.",
        replace_with_lambda,
    ),
    def(
        "static string[] Regex.Split(string input, string pattern);
         static string[] Regex.Split(string input, string pattern, RegexOptions options);
         string[] Regex.Split(string input);
         string[] Regex.Split(string input, int count)",
        "The pieces between the matches, and what their groups captured.",
        split,
    ),
    def("static string Regex.Escape(string str)", "A pattern that matches just that text.", |c| {
        c.write(|text: &str, out| {
            for byte in text.bytes() {
                match b"\t\n\x0c\r".iter().position(|&control| control == byte) {
                    Some(control) => out.bytes.extend([b'\\', b"tnfr"[control]]),
                    None => {
                        out.bytes.extend(br"\*+?|{[()^$.# ".contains(&byte).then_some(b'\\').into_iter().chain([byte]))
                    }
                }
            }
            Ok(())
        })
    }),
    def("string Group.Value; string Group.ToString()", "The text that was matched.", |c| {
        field(c, VALUE)?.column(c.rows)
    }),
    def("int Group.Index", "Where it begins.", |c| field(c, INDEX)?.column(c.rows)),
    def("int Group.Length", "Its length.", |c| {
        let values = field(c, VALUE)?;
        let values = Reader::<Text>::new(&values);
        collect(c.rows, |row| Ok(values.at(row).units() as i32))
    }),
    def("bool Group.Success", "Whether there was a match.", |c| {
        let starts = field(c, FROM)?;
        let starts = Reader::<i32>::new(&starts);
        collect(c.rows, |row| Ok(starts.at(row) >= 0))
    }),
    def("GroupCollection Match.Groups", "Its groups. Named ones are numbered after the others.", |c| {
        c.required(0)?.column(c.rows)
    }),
    def(
        "Group GroupCollection.this[int groupnum]; Group GroupCollection.this[string groupname]",
        "A group. One that does not exist has failed.",
        |c| first(c, Some(1)),
    ),
    def("int GroupCollection.Count", "The number of groups, the whole match included.", |c| {
        let (search, starts) = (Search::new(c)?, field(c, FROM)?);
        let (mut patterns, starts) = (search.patterns(c), Reader::<i32>::new(&starts));
        collect(c.rows, |row| Ok(if starts.at(row) < 0 { 1 } else { patterns.at(row)?.0.group_count() as i32 }))
    }),
    def("int MatchCollection.Count", "The number of matches.", super::collections::length),
    def("Match MatchCollection.this[int i]", "A match, from 0.", |c| {
        super::collections::indexed(c, super::split::Missing::Range)
    }),
];

/// A field of the receiver.
fn field(c: &Call, index: usize) -> Result<Datum> {
    c.required(0).map(|receiver| receiver.with(receiver.array.as_struct().column(index).clone()))
}

/// What is searched for what, however the member is given them.
struct Search {
    input: Datum,
    pattern: Datum,
    options: Datum,
}

impl Search {
    fn new(c: &Call) -> Result<Self> {
        let named = |name| c.position(name).map(|index| c.required(index).cloned()).transpose();
        let (pattern, options) = match (named("pattern")?, c.position("input")) {
            (Some(pattern), _) => {
                (pattern, named("options")?.unwrap_or_else(|| Datum::scalar(i32::array(vec![0], None))))
            }
            (None, Some(_)) => (field(c, 0)?, field(c, 1)?),
            (None, None) => {
                return Ok(Self {
                    input: field(c, INPUT)?,
                    pattern: field(c, PATTERN)?,
                    options: field(c, PATTERN + 1)?,
                });
            }
        };
        Ok(Self { input: named("input")?.unwrap_or_else(|| pattern.clone()), pattern, options })
    }

    fn patterns<'a>(&'a self, c: &Call<'a>) -> Patterns<'a> {
        let (texts, options) = (Reader::new(&self.pattern), Reader::new(&self.options));
        Patterns { memo: c.memo(texts.is_scalar() && options.is_scalar()), texts, options }
    }
}

/// A pattern, with the replacement that it was last used with.
type Compiled = (Pattern, Option<(String, Replacement)>);

struct Patterns<'a> {
    texts: Reader<'a, &'a str>,
    options: Reader<'a, i32>,
    memo: RefMut<'a, Memo<Compiled>>,
}

impl Patterns<'_> {
    #[inline(always)]
    fn at(&mut self, row: usize) -> Result<&mut Compiled> {
        let key = || Ok((self.texts.at(row), self.options.at(row)));
        self.memo.get(key, |text, options| Ok((Pattern::new(text, options)?, None)))
    }
}

/// Matches or groups that are being collected.
#[derive(Default)]
struct Found {
    indices: Vec<i32>,
    starts: Vec<i32>,
}

impl Found {
    #[inline]
    fn push(&mut self, subject: &Subject, range: Option<Range<usize>>, values: &mut Pieces) -> Result<()> {
        self.indices.push(range.as_ref().map_or(0, |range| subject.unit_at(range.start)));
        self.starts.push(range.as_ref().map_or(-1, |range| range.start as i32));
        subject.cut(range.unwrap_or_default(), values)
    }

    /// `owners` gives each one's row, unless there is one for each row.
    fn finish(self, values: ArrayRef, search: &Search, owners: Option<Picks>) -> Result<ArrayRef> {
        let count = self.starts.len();
        let spread =
            |datum: &Datum| owners.as_ref().map_or(Ok(datum.clone()), |owners| datum.select(owners))?.column(count);
        let (indices, starts) = (i32::array(self.indices, None), i32::array(self.starts, None));
        let fields =
            vec![values, indices, spread(&search.input)?, starts, spread(&search.pattern)?, spread(&search.options)?];
        Ok(struct_array(fields, count, None))
    }
}

fn is_match(c: &Call) -> Result<ArrayRef> {
    let search = Search::new(c)?;
    let (mut patterns, inputs, mut subject) = (search.patterns(c), Reader::new(&search.input), Subject::default());
    collect(c.rows, |row| {
        subject.load(inputs.at(row));
        patterns.at(row)?.0.is_match(&subject)
    })
}

/// Each row's first match, or the group of it that an argument names. A receiver that is a match says where to begin.
pub(super) fn first(c: &Call, group: Option<usize>) -> Result<ArrayRef> {
    let (search, starts) = (Search::new(c)?, c.position("input").is_none().then(|| field(c, FROM)).transpose()?);
    let (mut patterns, starts) = (search.patterns(c), starts.as_ref().map(Reader::<i32>::new));
    let by_name = group.filter(|&index| c.arg_type(index).kind == towada_ir::Kind::String);
    let names = by_name.map(|index| c.read::<&str>(index)).transpose()?;
    let numbers = group.filter(|_| names.is_none()).map(|index| c.read::<i32>(index)).transpose()?;
    let (mut subject, mut found) = (Subject::default(), Found::default());
    let values = cut_texts(&search.input, c.rows, |row, text, values| {
        subject.load(text);
        let pattern = &mut patterns.at(row)?.0;
        let group = match (&names, &numbers) {
            (Some(names), _) => pattern.group_named(names.at(row)),
            (_, numbers) => pattern.group_numbered(numbers.as_ref().map_or(0, |numbers| numbers.at(row))),
        };
        let range = match (group, starts.as_ref().map_or(0, |starts| starts.at(row))) {
            (None, _) | (_, ..0) => None,
            (Some(0), from) => pattern.find(&subject, from as usize, Detail::Whole)?,
            (Some(group), from) => {
                pattern.find(&subject, from as usize, Detail::Groups)?.and_then(|_| pattern.group(group))
            }
        };
        found.push(&subject, range, values)
    })?;
    found.finish(values, &search, None)
}

/// Each row's matches, and the place of each.
fn all(c: &Call, search: &Search) -> Result<(Lists, Vec<Range<usize>>)> {
    let (mut patterns, mut offsets, mut ranges) = (search.patterns(c), Offsets::new(c.rows), Vec::new());
    let (mut subject, mut found) = (Subject::default(), Found::default());
    let values = cut_texts(&search.input, c.rows, |row, text, values| {
        subject.load(text);
        patterns.at(row)?.0.each_match(&subject, Detail::Whole, usize::MAX, |_, range| {
            ranges.push(range.clone());
            found.push(&subject, Some(range), values)
        })?;
        offsets.end_row(values.count())
    })?;
    let lists = offsets.finish(values.clone());
    Ok((lists.with(found.finish(values, search, Some(lists.owners()))?), ranges))
}

fn replace(c: &Call) -> Result<ArrayRef> {
    let (search, counts) = (Search::new(c)?, c.optional::<i32>("count")?);
    let replacements = c.optional::<&str>("replacement")?;
    let (mut patterns, inputs, mut subject) = (search.patterns(c), Reader::new(&search.input), Subject::default());
    write_texts(c.rows, |row, out| {
        subject.load(inputs.at(row));
        let limit =
            counts.at(row).filter(|&count| count != -1).map_or(Ok(usize::MAX), |count| non_negative(count, "count"))?;
        let ((pattern, parsed), text) = (patterns.at(row)?, replacements.at(row).unwrap_or_default());
        parsed.take_if(|parsed| parsed.0 != text);
        let replacement = &parsed.get_or_insert_with(|| (text.to_owned(), Replacement::new(text, pattern))).1;
        let mut done = 0;
        pattern.each_match(&subject, replacement.detail(), limit, |pattern, found| {
            subject.write(std::mem::replace(&mut done, found.end)..found.start, out)?;
            replacement.write(pattern, &subject, &found, out)
        })?;
        subject.write(done..subject.text().len(), out)
    })
}

fn replace_with_lambda(c: &Call) -> Result<ArrayRef> {
    let search = Search::new(c)?;
    let (matches, ranges) = all(c, &search)?;
    let (matches, texts) = c.apply_to_items(c.position("evaluator").unwrap_or_default(), matches)?;
    c.settle()?;
    let (inputs, texts, mut subject) =
        (Reader::new(&search.input), Reader::<Option<Text>>::of(&texts), Subject::default());
    write_texts(c.rows, |row, out| {
        subject.load(inputs.at(row));
        let mut done = 0;
        for item in matches.range(row) {
            subject.write(std::mem::replace(&mut done, ranges[item].end)..ranges[item].start, out)?;
            out.push_text(texts.at(item).unwrap_or_default())?;
        }
        subject.write(done..subject.text().len(), out)
    })
}

fn split(c: &Call) -> Result<ArrayRef> {
    let (search, counts) = (Search::new(c)?, c.optional::<i32>("count")?);
    let (mut patterns, mut offsets, mut subject) = (search.patterns(c), Offsets::new(c.rows), Subject::default());
    let pieces = cut_texts(&search.input, c.rows, |row, text, pieces| {
        subject.load(text);
        let limit = non_negative(counts.at(row).unwrap_or(0), "count")?.wrapping_sub(1);
        let (pattern, mut done) = (&mut patterns.at(row)?.0, 0);
        pattern.each_match(&subject, Detail::Groups, limit, |pattern, found| {
            subject.cut(std::mem::replace(&mut done, found.end)..found.start, pieces)?;
            (1..pattern.group_count())
                .filter_map(|group| pattern.group(group))
                .try_for_each(|range| subject.cut(range, pieces))
        })?;
        subject.cut(done..subject.text().len(), pieces)?;
        offsets.end_row(pieces.count())
    });
    offsets.finish(pieces?).into_array()
}
