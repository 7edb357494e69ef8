//! SQL's `LIKE`, in time linear in the value.

use std::fmt::Write;

use regex_automata::meta::Regex;

use super::{Needle, Text};
use crate::fault::{Fault, Result};

pub(crate) enum Like {
    /// The texts between the `%` signs of a pattern that has no other wildcard.
    Texts(Vec<String>),
    Regex(Regex),
}

impl Like {
    /// Reads `%`, `_`, `[a-f]` and `[^a-f]`. A `[` that never closes, like a trailing escape, matches nothing.
    pub(crate) fn new(pattern: &str, escape: Option<char>) -> Result<Self> {
        const NOTHING: &str = r"[^\s\S]";
        let code = |character: char| format!(r"\x{{{:x}}}", u32::from(character));
        let (mut regex, mut texts, mut plain) = (String::from(r"(?s)\A"), vec![String::new()], true);
        let mut characters = pattern.chars();
        while let Some(character) = characters.next() {
            let literal = match character {
                _ if Some(character) == escape => characters.next().ok_or(NOTHING.to_owned()),
                '%' => {
                    regex += ".*";
                    texts.push(String::new());
                    continue;
                }
                '_' => Err(".".to_owned()),
                '[' => Err(match class(&mut characters, escape) {
                    Some((negated, ranges)) => {
                        let mut class = format!("[{}{NOTHING}", if negated { "^" } else { "" });
                        for (low, high) in ranges.into_iter().filter(|(low, high)| low <= high) {
                            _ = write!(class, "{}-{}", code(low), code(high));
                        }
                        class + "]"
                    }
                    None => NOTHING.to_owned(),
                }),
                _ => Ok(character),
            };
            plain &= literal.is_ok();
            texts.last_mut().into_iter().for_each(|text| text.extend(literal.as_ref().ok()));
            regex += &literal.map_or_else(|wildcard| wildcard, code);
        }
        if plain {
            return Ok(Self::Texts(texts));
        }
        let regex = Regex::builder().configure(Regex::config().nfa_size_limit(Some(1 << 28))).build(&(regex + r"\z"));
        regex.map(Self::Regex).map_err(|_| Fault::unsupported("a LIKE pattern this long"))
    }

    pub(crate) fn matcher(&self) -> Matcher<'_> {
        match self {
            Self::Regex(regex) => Matcher::Regex(regex),
            Self::Texts(texts) => {
                Matcher::Needles(texts.iter().map(|text| Needle::new(text.as_str().into())).collect())
            }
        }
    }
}

/// Whether the class is negated, and its ranges.
fn class(characters: &mut std::str::Chars, escape: Option<char>) -> Option<(bool, Vec<(char, char)>)> {
    let negated = characters.as_str().starts_with('^') && characters.next().is_some();
    let mut ranges = Vec::new();
    loop {
        let low = match characters.next()? {
            character if Some(character) == escape => characters.next()?,
            ']' => return Some((negated, ranges)),
            character => character,
        };
        let rest = characters.as_str();
        let high = if rest.starts_with('-') && !rest.starts_with("-]") { characters.nth(1)? } else { low };
        ranges.push((low, high));
    }
}

pub(crate) enum Matcher<'a> {
    Needles(Vec<Needle<'a>>),
    Regex(&'a Regex),
}

impl Matcher<'_> {
    #[inline(always)]
    pub(crate) fn matches(&self, text: Text) -> bool {
        let needles = match self {
            Self::Regex(regex) => return regex.is_match(text.as_str()),
            Self::Needles(needles) => needles.as_slice(),
        };
        let [first, middle @ .., last] = needles else {
            return (needles[0].len() == text.len()) & needles[0].starts(text);
        };
        let ends = (first.len() + last.len() <= text.len()) & first.starts(text) & last.ends(text);
        if middle.is_empty() || !ends {
            return ends;
        }
        let mut rest = text.slice(first.len()..text.len() - last.len());
        if let [only] = middle {
            return only.is_in(rest);
        }
        middle
            .iter()
            .all(|needle| needle.find(rest).map(|at| rest = rest.slice(at + needle.len()..rest.len())).is_some())
    }
}
