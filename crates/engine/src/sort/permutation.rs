//! Sorts rows in memory, one 64-bit word of the key at a time. Only rows that tie on a word look at the next.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_schema::SortOptions;

use super::words::{continues, long_word, order_words};
use crate::keys::Lanes;

/// The rows in sorted order.
pub(crate) fn permutation(keys: &[(ArrayRef, SortOptions)], rows: usize) -> Vec<u32> {
    let mut sorter = Sorter { rows: (0..rows as u32).collect(), ..Sorter::default() };
    let mut ties: Vec<Range<usize>> = std::iter::once(0..rows).collect();
    for (index, (array, options)) in keys.iter().enumerate() {
        if ties.is_empty() {
            break;
        }
        let mut later = Vec::new();
        let is_last = index + 1 == keys.len();
        let mut tie = |run: Range<usize>| later.extend((!is_last && run.len() > 1).then_some(run));
        if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
            for run in &mut ties {
                let (valid, null): (Vec<u32>, Vec<u32>) =
                    sorter.rows[run.clone()].iter().partition(|&&row| nulls.is_valid(row as usize));
                let (null_start, valid_start) = if options.nulls_first {
                    (run.start, run.start + null.len())
                } else {
                    (run.end - null.len(), run.start)
                };
                sorter.rows[null_start..][..null.len()].copy_from_slice(&null);
                sorter.rows[valid_start..][..valid.len()].copy_from_slice(&valid);
                tie(null_start..null_start + null.len());
                *run = valid_start..valid_start + valid.len();
            }
        }
        let flip = if options.descending { u64::MAX } else { 0 };
        match Lanes::of(array) {
            lanes @ (Lanes::Wide(_) | Lanes::Views(..)) => {
                let mut pending: Vec<(Range<usize>, usize)> = ties.into_iter().map(|run| (run, 0)).collect();
                while let Some((run, depth)) = pending.pop() {
                    sorter.sort(run.clone(), |row| long_word(&lanes, row, depth) ^ flip);
                    sorter.for_each_tie(run.start, |run, word| {
                        if continues(word ^ flip) { pending.push((run, depth + 1)) } else { tie(run) }
                    });
                }
            }
            _ => {
                let words = order_words(array);
                for run in ties {
                    sorter.sort(run.clone(), |row| words[row] ^ flip);
                    if !is_last {
                        sorter.for_each_tie(run.start, |run, _| tie(run));
                    }
                }
            }
        }
        ties = later;
    }
    sorter.rows
}

#[derive(Default)]
struct Sorter {
    rows: Vec<u32>,
    /// The words and rows of the run last sorted.
    entries: Vec<(u64, u32)>,
    spare: Vec<(u64, u32)>,
}

impl Sorter {
    fn sort(&mut self, run: Range<usize>, word: impl Fn(usize) -> u64) {
        let rows = &mut self.rows[run];
        self.entries.clear();
        self.entries.extend(rows.iter().map(|&row| (word(row as usize), row)));
        if self.entries.is_sorted_by_key(|entry| entry.0) {
            return;
        }
        self.spare.resize(self.entries.len().max(self.spare.len()), (0, 0));
        radix_sort(&mut self.entries, &mut self.spare[..rows.len()]);
        rows.iter_mut().zip(&self.entries).for_each(|(row, entry)| *row = entry.1);
    }

    fn for_each_tie(&self, mut start: usize, mut visit: impl FnMut(Range<usize>, u64)) {
        for tie in self.entries.chunk_by(|a, b| a.0 == b.0) {
            if tie.len() > 1 {
                visit(start..start + tie.len(), tie[0].0);
            }
            start += tie.len();
        }
    }
}

/// A stable sort by word. It deals the entries out by the leading bits of the range that they span, and repeats
/// within each pile.
fn radix_sort(entries: &mut [(u64, u32)], spare: &mut [(u64, u32)]) {
    const SHORT: usize = 24;
    const MOST_BITS: u32 = 11;
    if entries.len() <= SHORT {
        return insertion_sort(entries);
    }
    let (least, most) =
        entries.iter().fold((u64::MAX, 0), |(least, most), entry| (entry.0.min(least), entry.0.max(most)));
    if least == most {
        return;
    }
    let bits = entries.len().ilog2().min(MOST_BITS);
    let shift = ((most - least).ilog2() + 1).saturating_sub(bits);
    let pile = |entry: &(u64, u32)| ((entry.0 - least) >> shift) as usize;
    let mut ends = vec![0u32; 1 << bits];
    entries.iter().for_each(|entry| ends[pile(entry)] += 1);
    let (mut total, mut largest) = (0, 0);
    for end in &mut ends {
        largest = largest.max(*end as usize);
        total += std::mem::replace(end, total);
    }
    for entry in entries.iter() {
        let end = &mut ends[pile(entry)];
        spare[*end as usize] = *entry;
        *end += 1;
    }
    entries.copy_from_slice(spare);
    if shift == 0 {
        return;
    }
    if largest <= SHORT {
        return insertion_sort(entries);
    }
    let mut start = 0;
    for end in ends.into_iter().map(|end| end as usize) {
        radix_sort(&mut entries[start..end], &mut spare[start..end]);
        start = end;
    }
}

fn insertion_sort(entries: &mut [(u64, u32)]) {
    for next in 1..entries.len() {
        let (entry, mut place) = (entries[next], next);
        while place > 0 && entries[place - 1].0 > entry.0 {
            entries[place] = entries[place - 1];
            place -= 1;
        }
        entries[place] = entry;
    }
}
