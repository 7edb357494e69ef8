//! Matches the name of a file or folder against one level of a file set's pattern.

use std::collections::HashSet;

use towada_ir::{PathPart, PathPattern, Value, VirtualColumn};
use towada_values::Clock;

use crate::path_value::{date_field, date_of, parse_value};

/// The parts of a pattern between each `/` and the next, from the end of its fixed folder on.
pub(crate) fn levels(pattern: &PathPattern, fixed_folder: &str) -> Vec<Vec<PathPart>> {
    let (mut levels, mut fixed) = (vec![Vec::new()], fixed_folder.len());
    for part in &pattern.parts {
        let PathPart::Text(text) = part else {
            levels.last_mut().expect("there is a level").push(part.clone());
            continue;
        };
        let skipped = fixed.min(text.len());
        fixed -= skipped;
        for (index, name) in text[skipped..].split('/').enumerate() {
            levels.extend((index > 0).then(Vec::new));
            levels
                .last_mut()
                .expect("there is a level")
                .extend((!name.is_empty()).then(|| PathPart::Text(name.to_owned())));
        }
    }
    levels.retain(|level| !level.is_empty());
    levels
}

/// What the names so far say of each virtual column.
#[derive(Clone)]
pub(crate) struct Captures(Vec<Capture>);

#[derive(Clone, Default)]
struct Capture {
    whole: Option<Value>,
    date: [Option<i32>; 6],
}

impl Captures {
    pub(crate) fn new(columns: usize) -> Self {
        Self(vec![Capture::default(); columns])
    }

    /// Each column's value, null for one that the path lacks. There are none if a date's parts make no date.
    pub(crate) fn into_values(self) -> Option<Vec<Value>> {
        let value = |capture: Capture| match capture.whole {
            None if capture.date.iter().any(Option::is_some) => date_of(capture.date),
            whole => Some(whole.unwrap_or(Value::Null)),
        };
        self.0.into_iter().map(value).collect()
    }
}

pub(crate) struct Matcher<'a> {
    parts: &'a [PathPart],
    columns: &'a [VirtualColumn],
    clock: &'a Clock,
    /// The parts and offsets from which no match exists, whatever was captured before. They keep the time polynomial.
    dead_ends: HashSet<(usize, usize)>,
    /// How often a capture has clashed with an earlier one. A failure that involves a clash is not a dead end.
    clashes: usize,
}

impl<'a> Matcher<'a> {
    pub(crate) fn new(parts: &'a [PathPart], columns: &'a [VirtualColumn], clock: &'a Clock) -> Self {
        Self { parts, columns, clock, dead_ends: HashSet::new(), clashes: 0 }
    }

    /// The captures with this name's added, if it matches. Each wildcard takes as little as it can.
    pub(crate) fn matches(&mut self, name: &str, captures: &Captures) -> Option<Captures> {
        let mut captures = captures.clone();
        self.dead_ends.clear();
        self.match_from(0, name, &mut captures).then_some(captures)
    }

    fn match_from(&mut self, index: usize, rest: &str, captures: &mut Captures) -> bool {
        let Some(part) = self.parts.get(index) else { return rest.is_empty() };
        if let PathPart::Text(text) = part {
            return rest.strip_prefix(text.as_str()).is_some_and(|rest| self.match_from(index + 1, rest, captures));
        }
        if self.dead_ends.contains(&(index, rest.len())) {
            return false;
        }
        let clashes = self.clashes;
        for (taken, after) in (0..=rest.len()).filter_map(|length| rest.split_at_checked(length)) {
            let can_go_on = match self.parts.get(index + 1) {
                Some(PathPart::Text(text)) => after.starts_with(text.as_str()),
                next => next.is_some() || after.is_empty(),
            };
            if can_go_on && self.capture_and_go_on(index, taken, after, captures) {
                return true;
            }
        }
        if clashes == self.clashes {
            self.dead_ends.insert((index, rest.len()));
        }
        false
    }

    fn capture_and_go_on(&mut self, index: usize, taken: &str, after: &str, captures: &mut Captures) -> bool {
        let PathPart::Column(column, part) = self.parts[index] else {
            return self.match_from(index + 1, after, captures);
        };
        let before = captures.0[column].clone();
        let agrees = match part.map(date_field) {
            Some((field, digits)) => {
                const RANGES: [std::ops::Range<i32>; 6] = [1..10_000, 1..13, 1..32, 0..24, 0..60, 0..60];
                let is_number = digits.contains(&taken.len()) && taken.bytes().all(|byte| byte.is_ascii_digit());
                let Some(number) = taken.parse().ok().filter(|number| is_number && RANGES[field].contains(number))
                else {
                    return false;
                };
                *captures.0[column].date[field].get_or_insert(number) == number
            }
            None => {
                let Some(value) = parse_value(taken, &self.columns[column].column.ty.kind, self.clock) else {
                    return false;
                };
                *captures.0[column].whole.get_or_insert_with(|| value.clone()) == value
            }
        };
        self.clashes += usize::from(!agrees);
        let matched = agrees && self.match_from(index + 1, after, captures);
        if !matched {
            captures.0[column] = before;
        }
        matched
    }
}
