//! Cuts a block of delimited text into cells: by the vector scan where the block allows, and otherwise row by row.

use std::ops::Range;

use super::cell::{Cell, Cells};
use super::dialect::{Dialect, Row, RowEnd};
use super::fault::{Fault, Problem};
use super::scan::{Pattern, Structure};
use super::{Cut, Tail, TextPlan};

/// Never part of UTF-8, so it stands for a byte that a dialect lacks.
const NO_BYTE: u8 = 0xFF;

#[derive(Default)]
pub(super) struct Scratch {
    structure: Structure,
    /// Where each good row starts, if the block has bad rows too.
    row_starts: Vec<u32>,
    ranges: Vec<Range<usize>>,
}

pub(super) struct Cutter<'a> {
    pub(super) plan: &'a TextPlan,
    pub(super) dialect: &'a Dialect,
    pub(super) cut: &'a mut Cut,
    pub(super) cells: &'a mut [Cells],
    pub(super) scratch: &'a mut Scratch,
}

impl Cutter<'_> {
    /// Takes every complete row, up to the first faulty one.
    pub(super) fn run(&mut self, text: &mut [u8], rows_to_skip: &mut u64) -> Result<(), Fault> {
        while *rows_to_skip > 0 {
            // A title may have any shape, so one whose quotes make no sense is taken as a single line.
            let next = match self.dialect.split_row(text, self.cut.next, &mut self.scratch.ranges) {
                Row::Complete { next, .. } => Some(next),
                Row::Unfinished { .. } if self.may_continue() => None,
                _ => self.dialect.row_end.next_row(text, self.cut.next),
            };
            let Some(next) = next else { return Ok(()) };
            (self.cut.next, *rows_to_skip) = (next, *rows_to_skip - 1);
        }
        if self.cut_by_scan(text).is_some() && self.cut.tail == Tail::More {
            return Ok(());
        }
        self.cut_by_rows(text)
    }

    /// Whether the row at the cut, if it is unfinished, could end in a later block.
    fn may_continue(&self) -> bool {
        match self.cut.tail {
            Tail::More | Tail::RangeEnd => true,
            Tail::Full => self.cut.next > 0,
            Tail::FileEnd => false,
        }
    }

    /// What the scan must look for, if the dialect has only single bytes to find in this text.
    fn pattern(&self, text: &[u8]) -> Option<Pattern> {
        let paired =
            |at: usize| if text[at] == b'\r' { text.get(at + 1) == Some(&b'\n') } else { text[..at].ends_with(b"\r") };
        let (cr, lf) = match &self.dialect.row_end {
            RowEnd::AnyBreak => (b'\r', b'\n'),
            RowEnd::Exactly(bytes) => match bytes[..] {
                [byte] => (NO_BYTE, byte),
                [b'\r', b'\n'] if memchr::memchr2_iter(b'\r', b'\n', text).all(paired) => (b'\r', b'\n'),
                _ => return None,
            },
        };
        let delimiter = match self.dialect.delimiter[..] {
            [byte] if byte == cr || byte == lf => NO_BYTE,
            [byte] => byte,
            _ => return None,
        };
        let quote = if self.dialect.quoting { b'"' } else { NO_BYTE };
        let escaped = self.dialect.escape.as_ref().is_some_and(|escape| memchr::memmem::find(text, escape).is_some());
        (!escaped).then_some(Pattern { delimiter, cr, lf, quote, skip_blank_lines: self.dialect.slots.len() != 1 })
    }

    /// Gives nothing, and changes nothing, unless all the text is well formed.
    fn cut_by_scan(&mut self, text: &mut [u8]) -> Option<()> {
        let start = self.cut.next;
        simdutf8::basic::from_utf8(&text[..start]).ok()?;
        let pattern = self.pattern(&text[start..])?;
        let end = start + memchr::memrchr2(pattern.cr, pattern.lf, &text[start..])? + 1;
        self.scratch.structure.scan(self.plan.instructions, &text[..end], start, pattern)?;
        let last_end = self.keep_good_rows(text, pattern)?;

        let Scratch { structure, row_starts, .. } = &*self.scratch;
        let (ends, width, view) = (&structure.ends[..], self.dialect.slots.len(), &*text);
        for (cells, &field) in self.cells.iter_mut().zip(&self.plan.wanted) {
            let (cells, bounds) = (&mut cells.values, &ends[field.min(ends.len())..]);
            match width {
                1 => cells.extend(bounds.array_windows().copied().map(Cell::between)),
                _ => {
                    let (full, last) = (bounds.chunks_exact(width), bounds.chunks_exact(width).remainder());
                    cells.extend(full.map(|row| Cell::between([row[0], row[1]])));
                    cells.extend(last.first_chunk().copied().map(Cell::between));
                }
            }
            if field == 0 && row_starts.is_empty() {
                cells.iter_mut().for_each(move |cell| {
                    *cell = Cell::bare(row_start(view, cell.start(), start, pattern)..cell.range().end)
                });
            } else if field == 0 {
                for ((cell, &from), &to) in cells.iter_mut().zip(row_starts).zip(ends[1..].iter().step_by(width)) {
                    *cell = Cell::bare(row_start(view, from as usize, start, pattern)..to as usize);
                }
            }
            if structure.has_quotes {
                cells.iter_mut().for_each(move |cell| *cell = cell.unquoted(view[cell.start()] == b'"'));
            }
            if self.dialect.has_null_text() {
                cells.iter_mut().for_each(|cell| *cell = self.dialect.or_null(*cell, view));
            }
        }
        for &end in &structure.doubled {
            let (row, field) = ((end as usize - 1) / width, (end as usize - 1) % width);
            if let Some(slot) = self.dialect.slots[field].filter(|_| row < structure.row_count) {
                self.dialect.unescape(&mut self.cells[slot as usize].values[row], text, self.plan.instructions);
            }
        }
        self.cut.rows = structure.row_count;
        self.cut.validated = end;
        self.cut.next = match structure.ends_inside_quotes {
            true => row_start(text, last_end.wrapping_add(1) as usize, start, pattern),
            false => end,
        };
        Some(())
    }

    /// Keeps only the ends of complete rows with the right number of fields. Gives the last complete row's end.
    fn keep_good_rows(&mut self, text: &[u8], pattern: Pattern) -> Option<u32> {
        let Scratch { structure: Structure { ends, doubled, row_count, .. }, row_starts, .. } = &mut *self.scratch;
        let width = Some(self.dialect.slots.len()).filter(|&width| width > 0)?;
        let ends_row = move |end: &u32| text[*end as usize] != pattern.delimiter;
        ends.truncate(ends[1..].iter().rposition(ends_row).map_or(1, |last| last + 2));
        let last_end = *ends.last()?;
        row_starts.clear();
        // If there are as many row ends as rows, and one is last in each row, then none is anywhere else.
        if ends.len() - 1 == *row_count * width && ends[1..].chunks_exact(width).all(|row| ends_row(&row[width - 1])) {
            return Some(last_end);
        }
        let mut skipped = 0;
        let (all_ends, all_doubled) = (ends.split_off(1), std::mem::take(doubled));
        let (mut all_doubled, mut first, mut previous) = (all_doubled.into_iter().peekable(), 1, ends[0]);
        for row in all_ends.split_inclusive(ends_row) {
            let (next, moved) = (first + row.len() as u32, first - ends.len() as u32);
            while let Some(end) = all_doubled.next_if(|&end| end < next) {
                doubled.extend((row.len() == width).then_some(end - moved));
            }
            if row.len() == width {
                ends.extend_from_slice(row);
                row_starts.push(previous.wrapping_add(1));
            } else if row.len() > 1
                || !is_blank(&text[row_start(text, previous.wrapping_add(1) as usize, 0, pattern)..row[0] as usize])
            {
                self.plan.silent.then_some(())?;
                skipped += 1;
            }
            (first, previous) = (next, *row.last()?);
        }
        (*row_count, self.cut.rows_skipped) = (row_starts.len(), self.cut.rows_skipped + skipped);
        Some(last_end)
    }

    fn cut_by_rows(&mut self, text: &mut [u8]) -> Result<(), Fault> {
        let width = self.dialect.slots.len();
        while self.cut.next < text.len() {
            let start = self.cut.next;
            if let Some(length) = self.dialect.row_end.starts(&text[start..]).filter(|_| width != 1) {
                self.cut.next += length;
                continue;
            }
            let (fault, next) = match self.dialect.split_row(text, start, &mut self.scratch.ranges) {
                Row::Complete { fields, next } if fields == width => {
                    self.push_row(text);
                    self.cut.next = next;
                    continue;
                }
                Row::Complete { fields: 1, next }
                    if self.scratch.ranges.first().is_some_and(|only| is_blank(&text[only.clone()])) =>
                {
                    self.cut.next = next;
                    continue;
                }
                Row::Complete { fields, next } => (Fault::new(start, Problem::FieldCount(fields)), Some(next)),
                Row::Unfinished { .. } if self.may_continue() => break,
                Row::Unfinished { open_quote: None } => break,
                Row::Unfinished { open_quote: Some(at) } if self.cut.tail == Tail::Full => {
                    self.cut.long_quote = Some(at);
                    (Fault::new(at, Problem::LongQuote), None)
                }
                Row::Unfinished { open_quote: Some(at) } => (Fault::new(at, Problem::UnclosedQuote), None),
                Row::StrayQuote { at } => (Fault::new(at, Problem::StrayQuote), None),
                Row::TextAfterQuote { opened } => (Fault::new(opened, Problem::TextAfterQuote), None),
            };
            if !self.plan.silent {
                return Err(fault);
            }
            // Bad quotes cost one line, since the lines that they seemed to enclose may be good rows.
            let Some(next) = next.or_else(|| self.dialect.row_end.next_row(text, start)) else { break };
            self.cut.next = next;
            self.cut.rows_skipped += 1;
        }
        Ok(())
    }

    fn push_row(&mut self, text: &mut [u8]) {
        for (cells, &field) in self.cells.iter_mut().zip(&self.plan.wanted) {
            let range = self.scratch.ranges[field].clone();
            let quoted = self.dialect.quoting && text[range.start] == b'"';
            let mut cell = self.dialect.or_null(Cell::bare(range).unquoted(quoted), text);
            self.dialect.unescape(&mut cell, text, self.plan.instructions);
            cells.values.push(cell);
        }
        self.cut.rows += 1;
    }
}

/// A line of white space looks blank, so it counts as blank.
fn is_blank(line: &[u8]) -> bool {
    towada_values::trim_blanks(line).is_empty()
}

/// The scan marks the first byte of a row end. From the byte after that, passes the rest of it and any blank lines.
#[inline]
fn row_start(text: &[u8], mut at: usize, scan_start: usize, pattern: Pattern) -> usize {
    if !pattern.skip_blank_lines {
        return at + usize::from(at > scan_start && text[at - 1] == pattern.cr && text[at] == pattern.lf);
    }
    while text[at] == pattern.lf || text[at] == pattern.cr {
        at += 1;
    }
    at
}
