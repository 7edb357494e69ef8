//! .NET's substitutions: `$1`, `${name}`, `$&`, `` $` ``, `$'`, `$+`, `$_` and `$$`. Any other `$` is itself.

use std::ops::Range;

use super::{Detail, Pattern, Subject};
use crate::fault::Result;
use crate::text::Writer;

pub(crate) struct Replacement(Vec<Part>);

enum Part {
    Text(String),
    Group(usize),
    Before,
    After,
    Input,
}

impl Replacement {
    pub(crate) fn new(mut text: &str, pattern: &Pattern) -> Self {
        let (mut parts, mut literal) = (Vec::new(), String::new());
        while let Some((before, rest)) = text.split_once('$') {
            literal += before;
            let numbered = |digits: &str| pattern.group_numbered(digits.parse().ok()?);
            let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
            let found = match rest.bytes().next() {
                Some(b'0'..=b'9') => numbered(&rest[..digits]).map(|group| (Part::Group(group), digits)),
                Some(b'{') => rest[1..].split_once('}').and_then(|(name, _)| {
                    let by_number = name.bytes().all(|byte| byte.is_ascii_digit());
                    let group = if by_number { numbered(name) } else { pattern.group_named(name) };
                    Some((Part::Group(group?), name.len() + 2))
                }),
                Some(b'&') => Some((Part::Group(0), 1)),
                Some(b'`') => Some((Part::Before, 1)),
                Some(b'\'') => Some((Part::After, 1)),
                Some(b'+') => Some((Part::Group(pattern.group_count() - 1), 1)),
                Some(b'_') => Some((Part::Input, 1)),
                _ => None,
            };
            let Some((part, length)) = found else {
                literal.push('$');
                text = rest.strip_prefix('$').unwrap_or(rest);
                continue;
            };
            parts.extend([Part::Text(std::mem::take(&mut literal)), part]);
            text = &rest[length..];
        }
        parts.push(Part::Text(literal + text));
        parts.retain(|part| !matches!(part, Part::Text(text) if text.is_empty()));
        Self(parts)
    }

    pub(crate) fn detail(&self) -> Detail {
        if self.0.iter().any(|part| matches!(part, Part::Group(1..))) { Detail::Groups } else { Detail::Whole }
    }

    /// Writes what replaces the pattern's last match.
    pub(crate) fn write(
        &self,
        pattern: &Pattern,
        subject: &Subject,
        found: &Range<usize>,
        out: &mut Writer,
    ) -> Result<()> {
        self.0.iter().try_for_each(|part| match part {
            Part::Text(text) => out.push(text),
            Part::Group(index) => subject.write(pattern.group(*index).unwrap_or_default(), out),
            Part::Before => subject.write(0..found.start, out),
            Part::After => subject.write(found.end..subject.text().len(), out),
            Part::Input => subject.write(0..subject.text().len(), out),
        })
    }
}
