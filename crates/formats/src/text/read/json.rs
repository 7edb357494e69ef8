//! Cuts a block of JSON Lines into cells. Every line is checked in full, but only wanted values are unescaped.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use towada_ir::{Column, Kind, Type};

use super::block::Block;
use super::cell::{Cell, Cells};
use super::fault::Fault;
use super::json_syntax::{Value, each_item, expected, read_key, read_value, skip_blanks, unescape};
use super::{Cut, TextPlan};

/// Where each key's value goes.
pub(super) struct Keys {
    /// Nowhere, for a field that is not wanted.
    exact: HashMap<Arc<[u8]>, Option<Slot>>,
    /// By the name in lower case.
    folded: HashMap<String, Slot>,
}

#[derive(Clone, Copy)]
struct Slot {
    /// Among the wanted columns.
    column: u32,
    /// The key is in another letter case, and so counts only if the object has no other for the column.
    is_folded: bool,
}

impl Keys {
    pub(super) fn new(fields: &[Column], wanted: &[usize]) -> Self {
        let mut exact: HashMap<Arc<[u8]>, _> =
            fields.iter().map(|field| (Arc::clone(&field.name).into(), None)).collect();
        let mut folded = HashMap::default();
        for (name, column) in wanted.iter().map(|&field| &fields[field].name).zip(0..) {
            exact.insert(Arc::clone(name).into(), Some(Slot { column, is_folded: false }));
            folded.entry(name.to_lowercase()).or_insert(Slot { column, is_folded: true });
        }
        Self { exact, folded }
    }

    fn find(&self, key: &[u8]) -> Option<Slot> {
        let folded = || self.folded.get(&std::str::from_utf8(key).ok()?.to_lowercase()).copied();
        self.exact.get(key).copied().unwrap_or_else(folded)
    }
}

/// The keys of the last object, in its order. The next usually has the same, spelt the same.
#[derive(Default)]
pub(super) struct Shape(Vec<Member>);

/// The text from the end of one value to the start of the next, such as `,"name":`.
#[derive(Clone, Copy)]
struct Member {
    text: [u128; 2],
    mask: [u128; 2],
    len: u32,
    slot: Option<Slot>,
}

const REMEMBERED_MEMBERS: usize = 4096;

#[inline(always)]
fn load(text: &[u8], at: usize) -> [u128; 2] {
    let (halves, _) = text[at..at + 32].as_chunks();
    [halves[0], halves[1]].map(u128::from_le_bytes)
}

impl Member {
    fn new(text: &[u8], at: usize, len: usize, slot: Option<Slot>) -> Self {
        let mask = [len, len.saturating_sub(16)].map(|bytes| !u128::MAX.unbounded_shl(8 * bytes.min(16) as u32));
        let [low, high] = load(text, at);
        // Text too long to hold is replaced by bytes that are not UTF-8, which match no valid line.
        let text = if len <= 32 { [low & mask[0], high & mask[1]] } else { [u128::MAX; 2] };
        Self { text, mask, len: len.min(32) as u32, slot }
    }

    #[inline(always)]
    fn is_at(&self, text: &[u8], at: usize) -> bool {
        let [low, high] = load(text, at);
        (low & self.mask[0] ^ self.text[0]) | (high & self.mask[1] ^ self.text[1]) == 0
    }
}

/// Takes every complete line, up to the first faulty one.
pub(super) fn cut(
    plan: &TextPlan,
    keys: &Keys,
    block: &mut Block,
    cut: &mut Cut,
    cells: &mut [Cells],
    shape: &mut Shape,
) -> Result<(), Fault> {
    let end = memchr::memrchr2(b'\n', b'\r', block.text()).map_or(0, |last| last + 1);
    let text = block.padded_mut();
    let mut outcome = Ok(());
    while cut.next < end && outcome.is_ok() {
        let start = skip_blanks(text, cut.next);
        if matches!(text[start], b'\n' | b'\r') {
            cut.next = start + 1;
            continue;
        }
        cells.iter_mut().for_each(|cells| cells.values.push(Cell::null(start)));
        outcome =
            read_row(text, start, keys, shape, cut.rows, cells).map(|next| (cut.next, cut.rows) = (next, cut.rows + 1));
    }
    for (cells, column) in cells.iter_mut().zip(plan.wanted_columns()) {
        cells.values.truncate(cut.rows);
        cut_items(text, &column.ty, cells);
    }
    outcome
}

/// Reads the object at `at` into row `row`, and gives the start of the next line.
#[inline(always)]
fn read_row(
    text: &mut [u8],
    mut at: usize,
    keys: &Keys,
    shape: &mut Shape,
    row: usize,
    cells: &mut [Cells],
) -> Result<usize, Fault> {
    let unset = Cell::null(at);
    for index in 0.. {
        let slot;
        (at, slot) = match shape.0.get(index) {
            Some(member) if member.is_at(text, at) => (skip_blanks(text, at + member.len as usize), member.slot),
            _ if index > 0 && text[at] == b'}' => break,
            _ => match find_member(text, &mut at, index, keys, shape)? {
                Some(member) => member,
                None => break,
            },
        };
        let value = read_value(text, at, 1)?;
        at = value.next;
        if let Some(slot) = slot
            && let cell = &mut cells[slot.column as usize].values[row]
            && (!slot.is_folded || *cell == unset)
        {
            *cell = unescaped(value, text);
        }
    }
    match skip_blanks(text, at + 1) {
        end if matches!(text[end], b'\n' | b'\r') => Ok(end + 1),
        end => Err(expected("the end of the line", end)),
    }
}

/// Reads up to the next member's value, and gives its place and slot. At the object's end, moves `at` to the brace.
#[inline(never)]
fn find_member(
    text: &[u8],
    at: &mut usize,
    index: usize,
    keys: &Keys,
    shape: &mut Shape,
) -> Result<Option<(usize, Option<Slot>)>, Fault> {
    let mark = skip_blanks(text, *at);
    let key = match (index, text[mark]) {
        (0, b'{') | (1.., b',') => skip_blanks(text, mark + 1),
        (1.., b'}') => mark,
        (0, _) => return Err(expected("an object", mark)),
        _ => return Err(expected("a comma or a closing brace", mark)),
    };
    if text[key] == b'}' && text[mark] != b',' {
        *at = key;
        return Ok(None);
    }
    let key = read_key(text, key)?;
    let slot = if key.escaped {
        let mut copy = text[key.cell.start()..key.cell.range().end + 8].to_vec();
        let mut cell = Cell::bare(0..key.cell.len());
        unescape(&mut cell, &mut copy);
        keys.find(&copy[cell.range()])
    } else {
        keys.find(&text[key.cell.range()])
    };
    let member = Member::new(text, *at, key.next - *at, slot);
    match shape.0.get_mut(index) {
        Some(known) => *known = member,
        None => shape.0.extend((index < REMEMBERED_MEMBERS).then_some(member)),
    }
    Ok(Some((key.next, slot)))
}

#[inline(always)]
fn unescaped(mut value: Value, text: &mut [u8]) -> Cell {
    if value.escaped {
        unescape(&mut value.cell, text);
    }
    value.cell
}

/// Cuts the arrays or objects of a nested column into cells of their own. Of repeated keys, the last counts.
fn cut_items(text: &mut [u8], ty: &Type, column: &mut Cells) {
    let (opener, item_type) = match &ty.kind {
        Kind::Array(item) => (b'[', item),
        Kind::Map(_, value) => (b'{', value),
        _ => return,
    };
    let (mut keys, mut items, mut found) = (Cells::default(), Cells::default(), Vec::new());
    for cell in &column.values {
        if !cell.is_quoted() && !cell.is_null() && text[cell.start()] == opener {
            each_item(text, cell.start(), 0, &mut |key, value| found.push((key, value)))
                .ok()
                .expect("the line was checked");
        }
        let first = items.values.len();
        for (key, value) in found.drain(..) {
            keys.values.extend(key.map(|key| unescaped(key, text)));
            items.values.push(unescaped(value, text));
        }
        if opener == b'{' {
            let mut seen = HashSet::default();
            let repeats: Vec<usize> = (first..keys.values.len())
                .rev()
                .filter(|&entry| !seen.insert(&text[keys.values[entry].range()]))
                .collect();
            for entry in repeats {
                keys.values.swap_remove(entry);
                items.values.swap_remove(entry);
            }
        }
        column.lengths.push(items.values.len() - first);
    }
    cut_items(text, item_type, &mut items);
    column.children.extend((opener == b'{').then_some(keys).into_iter().chain([items]));
}
