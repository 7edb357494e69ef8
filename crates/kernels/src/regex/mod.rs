//! Regular expressions with .NET's meaning, over two engines.
//!
//! A pattern runs on finite automata, in linear time, unless it has back-references, look-around, atomic groups or
//! conditions. Only those run on the backtracking engine, under the `backtracking` limit.

mod classes;
mod linear;
mod replacement;
mod subject;
mod syntax;

use std::ops::Range;

use linear::Linear;
use regex_automata::util::primitives::NonMaxUsize;
pub(crate) use replacement::Replacement;
pub(crate) use subject::Subject;
use syntax::Group;
use towada_ir::limits::BACKTRACKING;

use crate::fault::{Fault, Result};

pub(crate) struct Pattern {
    /// In the order of their numbers, from the whole match.
    groups: Vec<Group>,
    engine: Engine,
    /// The start and end of each of the engine's groups in the last match.
    slots: Vec<Option<NonMaxUsize>>,
}

enum Engine {
    Linear(Box<Linear>),
    /// The engine's limit is fixed when it is built, so there is one for each doubling of the subject's length.
    Backtracking(String, Vec<Option<fancy_regex::Regex>>),
}

/// How much of a match is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    Whole,
    Groups,
}

impl Pattern {
    /// `options` are the bits of `RegexOptions`.
    pub(crate) fn new(pattern: &str, options: i32) -> Result<Self> {
        let translation = syntax::translate(pattern, options).map_err(|fault| fault.on(pattern))?;
        let slots = vec![None; 2 * translation.groups.iter().map(|group| group.places.len()).sum::<usize>()];
        let engine = match translation.backtracks {
            true => Engine::Backtracking(translation.source, Vec::new()),
            false => Engine::Linear(Linear::new(&translation.source)?.into()),
        };
        Ok(Self { groups: translation.groups, engine, slots })
    }

    pub(crate) fn is_match(&mut self, subject: &Subject) -> Result<bool> {
        match &mut self.engine {
            Engine::Linear(linear) => linear.is_match(subject),
            Engine::Backtracking(..) => Ok(self.find(subject, 0, Detail::Whole)?.is_some()),
        }
    }

    /// The first match that begins at `from` or later.
    pub(crate) fn find(&mut self, subject: &Subject, from: usize, detail: Detail) -> Result<Option<Range<usize>>> {
        let slots = if detail == Detail::Whole { &mut self.slots[..2] } else { &mut self.slots[..] };
        slots.fill(None);
        let found = match &mut self.engine {
            Engine::Linear(linear) => linear.find(subject, from, slots)?,
            Engine::Backtracking(source, engines) => backtrack(source, engines, subject.text(), from, slots)?,
        };
        Ok(if found { self.place(0) } else { None })
    }

    /// Visits up to `limit` matches. After an empty one the search moves on by a unit, but an empty match may follow
    /// straight after any other.
    pub(crate) fn each_match(
        &mut self,
        subject: &Subject,
        detail: Detail,
        limit: usize,
        mut visit: impl FnMut(&Self, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let mut from = 0;
        for _ in 0..limit {
            let Some(found) = self.find(subject, from, detail)? else { break };
            visit(self, found.clone())?;
            from = found.end;
            if found.is_empty() {
                let Some(next) = subject.text()[from..].chars().next() else { break };
                from += next.len_utf8();
            }
        }
        Ok(())
    }

    fn place(&self, place: usize) -> Option<Range<usize>> {
        Some(self.slots[2 * place]?.get()..self.slots[2 * place + 1]?.get())
    }

    /// The groups, the whole match included.
    pub(crate) fn group_count(&self) -> usize {
        self.groups.len()
    }

    /// What the nth group captured in the last match that was found with [`Detail::Groups`].
    pub(crate) fn group(&self, index: usize) -> Option<Range<usize>> {
        self.groups[index].places.iter().filter_map(|&place| self.place(place)).max_by_key(|range| range.end)
    }

    pub(crate) fn group_numbered(&self, number: i32) -> Option<usize> {
        self.groups.iter().position(|group| group.number == number)
    }

    pub(crate) fn group_named(&self, name: &str) -> Option<usize> {
        self.groups.iter().position(|group| group.name == name)
    }
}

fn backtrack(
    source: &str,
    engines: &mut Vec<Option<fancy_regex::Regex>>,
    text: &str,
    from: usize,
    slots: &mut [Option<NonMaxUsize>],
) -> Result<bool> {
    let size = (text.len() / 256).checked_ilog2().map_or(0, |log| log as usize + 1);
    engines.resize(engines.len().max(size + 1), None);
    let engine = match &mut engines[size] {
        Some(engine) => engine,
        empty => {
            let mut builder = fancy_regex::RegexBuilder::new(source);
            builder.backtrack_limit(BACKTRACKING.max + 100 * (256 << size)).delegate_size_limit(linear::SIZE_LIMIT);
            let refuse = |error| Fault::unsupported("this regular expression").help(format!("{error}"));
            empty.insert(builder.build().map_err(refuse)?)
        }
    };
    let gave_up = |_| Fault::from(BACKTRACKING.exceeded("matching this value takes too many steps"));
    let Some(captures) = engine.captures_from_pos(text, from).map_err(gave_up)? else { return Ok(false) };
    for (pair, group) in slots.as_chunks_mut::<2>().0.iter_mut().zip(captures.iter()) {
        *pair = group.map_or([None; 2], |group| [group.start(), group.end()].map(NonMaxUsize::new));
    }
    Ok(true)
}
