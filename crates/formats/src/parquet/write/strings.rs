//! Strings and bytes. They go into a dictionary as they come, until it is plain that few of them repeat.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryViewArray};
use foldhash::fast::RandomState;

use super::chunk::{Extremes, Store, index_width, write_indices};
use crate::InstructionSet;
use crate::parquet::bits::padded;
use crate::parquet::delta;
use crate::parquet::metadata::Encoding;

/// A reader must load the whole dictionary for any page.
const DICTIONARY_BYTES: usize = 4 << 20;
/// The values that are looked up at a time.
const STEP: usize = 1024;
const VACANT: u32 = u32::MAX;

/// Whether a view's string lies outside it.
#[inline(always)]
fn is_long(view: u128) -> bool {
    view as u32 > 12
}

#[derive(Default)]
pub(super) struct Strings {
    /// The dictionary's entries, or else every value.
    list: List,
    is_plain: bool,
    indices: Vec<u32>,
    /// Entries, by the hash of their keys.
    table: Vec<u32>,
    /// For each entry, its view if that holds it whole, and otherwise its length and hash.
    keys: Vec<u128>,
    hasher: RandomState,
    /// Of all the values.
    total_bytes: usize,
    encoding: Encoding,
    /// Places in the list.
    extremes: Option<(usize, usize)>,
}

/// Strings end to end.
struct List {
    bytes: Vec<u8>,
    starts: Vec<usize>,
}

impl Default for List {
    fn default() -> Self {
        Self { bytes: Vec::new(), starts: vec![0] }
    }
}

impl List {
    fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.starts[index]..self.starts[index + 1]]
    }

    #[inline]
    fn push(&mut self, string: &[u8]) {
        self.bytes.extend_from_slice(string);
        self.starts.push(self.bytes.len());
    }

    /// A short string is copied with what follows it, since a copy of a fixed size needs no branches.
    #[inline(always)]
    fn push_view(&mut self, strings: &BinaryViewArray, slot: usize) {
        let view = strings.views()[slot];
        let (length, end) = (view as u32 as usize, self.bytes.len() + view as u32 as usize);
        let buffer = || &strings.data_buffers()[(view >> 64) as u32 as usize][(view >> 96) as usize..];
        if !is_long(view) {
            self.bytes.extend_from_slice(&(view >> 32).to_le_bytes());
        } else if let Some(window) = buffer().first_chunk::<128>().filter(|_| length <= 128) {
            self.bytes.extend_from_slice(window);
        } else {
            self.bytes.extend_from_slice(&buffer()[..length]);
        }
        self.bytes.truncate(end);
        self.starts.push(end);
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.starts.truncate(1);
    }

    /// The first eight bytes, as a number in the same order.
    #[inline]
    fn head(&self, index: usize) -> u64 {
        let (start, length) = (self.starts[index], self.starts[index + 1] - self.starts[index]);
        u64::from_be_bytes(padded(&self.bytes[start..])) & !((u64::MAX as u128 >> (8 * length.min(8))) as u64)
    }

    fn extremes(&self, mut indices: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
        let first = indices.next()?;
        let (mut least, mut greatest) = ((self.head(first), first), (self.head(first), first));
        for index in indices {
            let head = self.head(index);
            if head <= least.0 && self.get(index) < self.get(least.1) {
                least = (head, index);
            }
            if head >= greatest.0 && self.get(index) > self.get(greatest.1) {
                greatest = (head, index);
            }
        }
        Some((least.1, greatest.1))
    }

    fn write_plain(&self, indices: Range<usize>, out: &mut Vec<u8>) {
        for string in indices.map(|index| self.get(index)) {
            out.extend_from_slice(&(string.len() as u32).to_le_bytes());
            out.extend_from_slice(string);
        }
    }

    fn lengths(&self, indices: Range<usize>) -> Vec<i32> {
        self.starts[indices.start..=indices.end].windows(2).map(|ends| (ends[1] - ends[0]) as i32).collect()
    }

    /// How much of its start each string shares with the one before.
    fn shared(&self, indices: Range<usize>) -> impl Iterator<Item = i32> {
        let first = indices.start;
        indices.map(move |index| match index == first {
            true => 0,
            false => self.get(index).iter().zip(self.get(index - 1)).take_while(|(a, b)| a == b).count() as i32,
        })
    }
}

impl Strings {
    /// Finds these slots' entries, or makes them. Whether a string is long, and whether it is new, are both hard to
    /// predict, so each kind is put on a list without a branch and dealt with in a loop of its own.
    fn intern(&mut self, strings: &BinaryViewArray, slots: &[u32]) {
        self.reserve(slots.len());
        let (mut keys, mut long, mut long_count) = ([0; STEP], [0u16; STEP], 0);
        let views = strings.views();
        for (at, (&slot, key)) in slots.iter().zip(&mut keys).enumerate() {
            (*key, long[long_count % STEP]) = (views[slot as usize], at as u16);
            long_count += usize::from(is_long(*key));
        }
        let (long, string) = (&long[..long_count], |at: usize| strings.value(slots[at] as usize));
        for at in long.iter().map(|&at| usize::from(at)) {
            let mut hasher = self.hasher.build_hasher();
            hasher.write(string(at));
            keys[at] = u128::from(keys[at] as u64) | u128::from(hasher.finish()) << 64;
        }

        let (start, keys) = (self.indices.len(), &keys[..slots.len()]);
        let (table, known, hasher) =
            (&self.table[..], if self.keys.is_empty() { &[0] } else { &self.keys[..] }, &self.hasher);
        self.indices.extend(keys.iter().map(|&key| {
            let entry = table[hasher.hash_one(key) as usize & (table.len() - 1)];
            // A vacant place gives `VACANT` whichever way the comparison goes.
            let other = known[(entry as usize).min(known.len() - 1)];
            std::hint::select_unpredictable(other == key, entry, VACANT)
        }));
        let indices = &mut self.indices[start..];
        for at in long.iter().map(|&at| usize::from(at)) {
            if indices[at] != VACANT && self.list.get(indices[at] as usize) != string(at) {
                indices[at] = VACANT;
            }
        }
        let (mut missed, mut missed_count) = ([0u16; STEP], 0);
        for (at, &index) in indices.iter().enumerate() {
            missed[missed_count % STEP] = at as u16;
            missed_count += usize::from(index == VACANT);
        }
        for at in missed[..missed_count].iter().map(|&at| usize::from(at)) {
            let (key, mask) = (keys[at], self.table.len() - 1);
            let mut place = self.hasher.hash_one(key) as usize & mask;
            indices[at] = loop {
                match self.table[place] {
                    VACANT => {
                        self.table[place] = self.keys.len() as u32;
                        self.keys.push(key);
                        self.list.push_view(strings, slots[at] as usize);
                        break self.table[place];
                    }
                    entry
                        if self.keys[entry as usize] == key
                            && (!is_long(key) || self.list.get(entry as usize) == string(at)) =>
                    {
                        break entry;
                    }
                    _ => place = (place + 1) & mask,
                }
            };
        }
    }

    /// Keeps the table at most a third full, with this many more entries.
    fn reserve(&mut self, more: usize) {
        let needed = 3 * (self.keys.len() + more) + 1;
        if self.table.len() >= needed {
            return;
        }
        let size = (2 * needed).next_power_of_two();
        self.table.clear();
        self.table.resize(size, VACANT);
        for (key, entry) in self.keys.iter().zip(0..) {
            let mut place = self.hasher.hash_one(key) as usize & (size - 1);
            while self.table[place] != VACANT {
                place = (place + 1) & (size - 1);
            }
            self.table[place] = entry;
        }
    }

    /// Few values repeat at first even where a dictionary pays, so the bar rises as they come.
    fn is_hopeless(&self) -> bool {
        let percent = match self.indices.len() {
            ..4096 => 100,
            4096..16_384 => 96,
            16_384..65_536 => 75,
            _ => 60,
        };
        100 * self.list.len() > percent * self.indices.len() || self.list.bytes.len() > DICTIONARY_BYTES
    }

    fn give_up_dictionary(&mut self) {
        let entries = List { bytes: self.list.bytes.clone(), starts: self.list.starts.clone() };
        self.list.clear();
        self.indices.drain(..).for_each(|index| self.list.push(entries.get(index as usize)));
        self.is_plain = true;
    }

    fn plain_extremes(&self, extremes: Option<(usize, usize)>) -> Extremes {
        extremes.map(|(least, greatest)| (self.list.get(least).to_vec(), self.list.get(greatest).to_vec()))
    }
}

impl Store for Strings {
    fn push(&mut self, array: &ArrayRef) -> usize {
        let strings = array
            .as_string_view_opt()
            .map_or_else(|| array.as_binary_view().clone(), |text| text.clone().to_binary_view());
        let (nulls, mut bytes) = (strings.nulls().filter(|nulls| nulls.null_count() > 0), 0);
        let slots: Vec<u32> = nulls
            .map_or_else(|| (0..strings.len() as u32).collect(), |nulls| nulls.inner().set_indices_u32().collect());
        for slots in slots.chunks(STEP) {
            bytes += slots.iter().map(|&slot| strings.views()[slot as usize] as u32 as usize).sum::<usize>();
            if self.is_plain {
                slots.iter().for_each(|&slot| self.list.push_view(&strings, slot as usize));
                continue;
            }
            self.intern(&strings, slots);
            // Giving up spells every value out, which must not take much more memory than is held.
            if self.is_hopeless() && self.total_bytes + bytes < 4 * (self.list.bytes.len() + DICTIONARY_BYTES) {
                self.give_up_dictionary();
            }
        }
        self.total_bytes += bytes;
        if self.is_plain { bytes + array.len() } else { 4 * array.len() }
    }

    fn held_bytes(&self) -> usize {
        self.list.bytes.len() + 8 * self.list.len() + 4 * self.indices.len() + 24 * self.keys.len()
    }

    fn choose(&mut self) -> Encoding {
        let (count, entries) = (self.indices.len(), self.list.len());
        let runs = self.indices.chunk_by(u32::eq).count();
        let index_bytes = (count * index_width(entries) / 8).min(runs * (4 + index_width(entries)));
        if !self.is_plain && self.list.bytes.len() + 4 * entries + index_bytes >= self.total_bytes + count {
            self.give_up_dictionary();
        }
        let sample = 0..self.list.len().min(1024);
        self.encoding = match self.list.len() {
            _ if !self.is_plain => Encoding::RLE_DICTIONARY,
            ..64 => Encoding::PLAIN,
            _ if 3 * self.list.shared(sample.clone()).map(|bytes| bytes as usize).sum::<usize>()
                > 2 * self.list.starts[sample.end] =>
            {
                Encoding::DELTA_BYTE_ARRAY
            }
            _ => Encoding::DELTA_LENGTH_BYTE_ARRAY,
        };
        self.encoding
    }

    fn write_dictionary(&self, out: &mut Vec<u8>) -> usize {
        self.list.write_plain(0..self.list.len(), out);
        self.list.len()
    }

    fn write_page(&mut self, range: Range<usize>, _: InstructionSet, out: &mut Vec<u8>) -> Extremes {
        let list = &self.list;
        match self.encoding {
            Encoding::RLE_DICTIONARY => write_indices(&self.indices[range.clone()], list.len(), out),
            Encoding::DELTA_LENGTH_BYTE_ARRAY => {
                delta::write(&list.lengths(range.clone()), out);
                out.extend_from_slice(&list.bytes[list.starts[range.start]..list.starts[range.end]]);
            }
            Encoding::DELTA_BYTE_ARRAY => {
                let (shared, mut rests): (Vec<i32>, _) =
                    (list.shared(range.clone()).collect(), list.lengths(range.clone()));
                rests.iter_mut().zip(&shared).for_each(|(rest, shared)| *rest -= shared);
                delta::write(&shared, out);
                delta::write(&rests, out);
                range
                    .clone()
                    .zip(shared)
                    .for_each(|(index, shared)| out.extend_from_slice(&list.get(index)[shared as usize..]));
            }
            _ => list.write_plain(range.clone(), out),
        }
        let extremes = if self.is_plain {
            list.extremes(range)
        } else {
            let mut is_used = vec![false; list.len()];
            self.indices[range].iter().for_each(|&index| is_used[index as usize] = true);
            list.extremes(arrow_buffer::BooleanBuffer::from(is_used).set_indices())
        };
        self.extremes = list.extremes(self.extremes.into_iter().chain(extremes).flat_map(<[usize; 2]>::from));
        self.plain_extremes(extremes)
    }

    fn extremes(&self) -> Extremes {
        self.plain_extremes(self.extremes)
    }

    fn for_each(&self, visit: &mut dyn FnMut(&[u8])) {
        (0..self.list.len()).for_each(|index| visit(self.list.get(index)));
    }

    fn clear(&mut self) {
        self.list.clear();
        self.indices.clear();
        self.table.clear();
        self.keys.clear();
        (self.is_plain, self.total_bytes, self.extremes) = (false, 0, None);
    }
}
