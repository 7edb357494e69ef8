//! The engine for patterns that need no backtracking.
//!
//! A pattern is compiled for each kind of subject that it meets. Without its non-ASCII classes the automaton is far
//! smaller and often one-pass. And .NET's `$` also matches before a last line feed, which automata cannot look ahead
//! for: such a subject is searched with that line feed changed to a byte of its own, which is made the line terminator.

use regex_automata::Input;
use regex_automata::meta::{Cache, Regex};
use regex_automata::util::primitives::NonMaxUsize;
use regex_syntax::hir::{Capture, Class, Hir, HirKind, Look, Repetition};

use super::Subject;
use super::classes::range;
use super::subject::LAST_LINE_FEED;
use crate::fault::{Fault, Result};

pub(super) const SIZE_LIMIT: usize = 1 << 28;

pub(super) struct Linear {
    /// `Look::EndCRLF` stands for .NET's `$`.
    hir: Hir,
    has_dollar: bool,
    /// By whether the subject is ASCII, and whether its last line feed is marked.
    variants: [[Option<(Regex, Cache)>; 2]; 2],
}

fn too_large() -> Fault {
    Fault::unsupported("a regular expression this large or deep")
}

impl Linear {
    pub(super) fn new(source: &str) -> Result<Self> {
        let hir = regex_syntax::Parser::new().parse(source).map_err(|_| too_large())?;
        Ok(Self { has_dollar: hir.properties().look_set().contains(Look::EndCRLF), hir, variants: Default::default() })
    }

    #[inline]
    fn prepare<'s>(&mut self, subject: &'s Subject) -> Result<(&mut (Regex, Cache), Input<'s>)> {
        let marked = subject.marked().filter(|_| self.has_dollar);
        let variant = match &mut self.variants[usize::from(subject.is_ascii())][usize::from(marked.is_some())] {
            Some(variant) => variant,
            empty => empty.insert(build(&self.hir, subject.is_ascii(), marked.is_some())?),
        };
        Ok((variant, Input::new(marked.unwrap_or(subject.text().as_bytes()))))
    }

    pub(super) fn is_match(&mut self, subject: &Subject) -> Result<bool> {
        let ((regex, cache), input) = self.prepare(subject)?;
        Ok(regex.search_half_with(cache, &input.earliest(true)).is_some())
    }

    pub(super) fn find(&mut self, subject: &Subject, from: usize, slots: &mut [Option<NonMaxUsize>]) -> Result<bool> {
        let ((regex, cache), input) = self.prepare(subject)?;
        Ok(regex.search_slots_with(cache, &input.range(from..), slots).is_some())
    }
}

#[cold]
fn build(hir: &Hir, ascii: bool, marked: bool) -> Result<(Regex, Cache)> {
    let terminator = if marked { LAST_LINE_FEED } else { b'\n' };
    let config = Regex::config().utf8_empty(false).line_terminator(terminator).nfa_size_limit(Some(SIZE_LIMIT));
    let regex =
        Regex::builder().configure(config).build_from_hir(&adapt(hir, ascii, marked)).map_err(|_| too_large())?;
    let cache = regex.create_cache();
    Ok((regex, cache))
}

fn adapt(hir: &Hir, ascii: bool, marked: bool) -> Hir {
    let inner = |hir: &Hir| adapt(hir, ascii, marked);
    let or_mark = |hir| Hir::alternation(vec![hir, Hir::literal([LAST_LINE_FEED])]);
    match hir.kind() {
        HirKind::Look(Look::EndCRLF) => Hir::look(if marked { Look::EndLF } else { Look::End }),
        HirKind::Look(Look::WordUnicode) if ascii => Hir::look(Look::WordAscii),
        HirKind::Look(Look::WordUnicodeNegate) if ascii => Hir::look(Look::WordAsciiNegate),
        HirKind::Literal(literal) if marked => {
            let byte = |&byte: &u8| if byte == b'\n' { or_mark(Hir::literal([byte])) } else { Hir::literal([byte]) };
            Hir::concat(literal.0.iter().map(byte).collect())
        }
        HirKind::Class(Class::Unicode(class)) => {
            let mut class = class.clone();
            if ascii {
                class.intersect(&range('\0', '\x7f'));
            }
            let has_line_feed = class.iter().any(|range| (range.start()..=range.end()).contains(&'\n'));
            let class = Hir::class(Class::Unicode(class));
            if marked && has_line_feed { or_mark(class) } else { class }
        }
        HirKind::Repetition(repetition) => {
            Hir::repetition(Repetition { sub: inner(&repetition.sub).into(), ..*repetition })
        }
        HirKind::Capture(capture) => {
            Hir::capture(Capture { index: capture.index, name: None, sub: inner(&capture.sub).into() })
        }
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(inner).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(inner).collect()),
        _ => hir.clone(),
    }
}
