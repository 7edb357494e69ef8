//! Joins a group of rows from the pieces of their columns.

use crate::text::search::WINDOW;

/// How many rows are laid out at a time, so that their pieces stay in the first-level cache.
pub(super) const GROUP: usize = 128;

/// The source that holds text made for this group. The others are buffers of the batch.
pub(super) const RENDERED: u32 = u32::MAX;

/// Where the text of one column lies, for each row of a group.
#[derive(Clone)]
pub(super) struct Pieces {
    pub(super) source: [u32; GROUP],
    pub(super) start: [usize; GROUP],
    pub(super) len: [usize; GROUP],
}

impl Pieces {
    pub(super) const EMPTY: Self = Self { source: [RENDERED; GROUP], start: [0; GROUP], len: [0; GROUP] };

    /// Makes a row's piece from what `write` appends to the rendered text.
    #[inline(always)]
    pub(super) fn render(&mut self, row: usize, text: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        let start = text.len();
        write(text);
        (self.source[row], self.start[row], self.len[row]) = (RENDERED, start, text.len() - start);
    }
}

/// Fixed text between values, such as a delimiter or a key.
pub(super) struct Marker {
    text: Vec<u8>,
    front: [u8; 16],
}

impl Marker {
    pub(super) fn new(text: Vec<u8>) -> Self {
        Self { front: std::array::from_fn(|index| text.get(index).copied().unwrap_or(0)), text }
    }

    #[inline(always)]
    fn put(&self, out: &mut [u8], at: usize) -> usize {
        match self.text.len() {
            ..=16 => out[at..at + 16].copy_from_slice(&self.front),
            len => out[at..at + len].copy_from_slice(&self.text),
        }
        at + self.text.len()
    }
}

/// Appends the rows. There is a marker before each column, and one after the last.
///
/// A short piece is copied as a whole window, and the next is written over the excess. That costs less than a copy
/// of exactly its bytes.
#[inline(always)]
pub(super) fn join(
    columns: &[Pieces],
    rendered: &[u8],
    sources: &[&[u8]],
    markers: &[Marker],
    rows: usize,
    out: &mut Vec<u8>,
) {
    let rows = rows.min(GROUP);
    let mut size = rows * markers.iter().map(|marker| marker.text.len()).sum::<usize>();
    for column in columns {
        column.len[..rows].iter().for_each(|&len| size += len);
    }
    let start = out.len();
    out.resize(start + size + WINDOW, 0);
    let (text, mut at) = (&mut out[start..], 0);
    let (first, after) = markers.split_first().expect("there is one marker more than there are columns");
    for row in 0..rows {
        at = first.put(text, at);
        for (column, marker) in columns.iter().zip(after) {
            let source = sources.get(column.source[row] as usize).copied().unwrap_or(rendered);
            let (from, len) = (column.start[row], column.len[row]);
            match source.get(from..from + WINDOW) {
                Some(window) if len <= WINDOW => text[at..at + WINDOW].copy_from_slice(window),
                _ => copy(&source[from..from + len], &mut text[at..]),
            }
            at = marker.put(text, at + len);
        }
    }
    out.truncate(start + size);
}

/// Out of line, or the compiler merges it with the copy of a fixed size.
#[inline(never)]
fn copy(piece: &[u8], out: &mut [u8]) {
    out[..piece.len()].copy_from_slice(piece);
}
