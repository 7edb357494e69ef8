//! The hash table behind groups and joins. It numbers distinct keys from 0, in the order first seen.
//!
//! A batch is looked up in two passes. The first tries each key's home slot with no branch, so the processor has many
//! cache misses in flight; the second takes the few keys that were not at home. Small integers skip hashing.

use arrow_array::ArrayRef;
use towada_ir::Type;

use super::hash::{ODD, fold_multiply};
use super::packer::{LongStrings, Packer};

/// The number of a key that is not in the table.
pub(crate) const ABSENT: u32 = u32::MAX;

pub(crate) struct KeyTable {
    packer: Packer,
    long_strings: LongStrings,
    /// The packed keys in order, after one dummy for empty slots to point to.
    keys: Vec<u64>,
    /// A key's number plus one, or 0. The length is a power of two.
    slots: Vec<u32>,
    /// The keys in `slots`.
    hashed: usize,
    /// The same for one-word keys below `direct_limit`, indexed by the key itself.
    direct: Vec<u32>,
    direct_limit: u64,
    /// Random, so that no input can be made to collide. Numbers do not depend on it.
    seed: u64,
}

/// A lookup's result, and buffers that the next one reuses.
#[derive(Default)]
pub(crate) struct Scratch {
    /// The number of each row's key.
    pub ids: Vec<u32>,
    /// The rows whose keys were new, in the order of their numbers.
    pub fresh: Vec<u32>,
    words: Vec<u64>,
    missed: Vec<u32>,
}

/// Runs a method that is generic over the key's width in words, where 0 stands for any width.
macro_rules! with_width {
    ($table:ident.$method:ident($($arg:expr),*)) => {
        match $table.packer.width {
            1 => $table.$method::<1>($($arg),*),
            2 => $table.$method::<2>($($arg),*),
            3 => $table.$method::<3>($($arg),*),
            4 => $table.$method::<4>($($arg),*),
            _ => $table.$method::<0>($($arg),*),
        }
    };
}

impl KeyTable {
    /// `direct_limit` bounds the array for small integer keys, at four bytes each.
    pub(crate) fn new(types: &[Type], direct_limit: usize) -> Self {
        let (packer, seed) = (Packer::new(types), fastrand::u64(..));
        Self {
            keys: vec![0; packer.width],
            direct_limit: if packer.width == 1 { direct_limit as u64 } else { 0 },
            packer,
            long_strings: LongStrings::new(seed),
            slots: vec![0; 16],
            hashed: 0,
            direct: Vec::new(),
            seed,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.keys.len() / self.packer.width - 1
    }

    pub(crate) fn size(&self) -> usize {
        8 * self.keys.capacity() + 4 * (self.slots.len() + self.direct.len()) + self.long_strings.size()
    }

    /// Makes room for this many more keys.
    pub(crate) fn reserve(&mut self, keys: usize) {
        self.keys.reserve(keys * self.packer.width);
        with_width!(self.make_room(keys));
    }

    /// Numbers each row's key, adding those that are new.
    pub(crate) fn insert(&mut self, keys: &[ArrayRef], rows: usize, scratch: &mut Scratch) {
        self.packer.pack(keys, rows, &mut scratch.words, |string| Some(self.long_strings.insert(string)));
        with_width!(self.insert_packed(scratch));
    }

    /// Finds the number of each row's key, or [`ABSENT`].
    pub(crate) fn find(&self, keys: &[ArrayRef], rows: usize, scratch: &mut Scratch) {
        self.packer.pack(keys, rows, &mut scratch.words, |string| self.long_strings.find(string));
        with_width!(self.find_packed(scratch));
    }

    #[inline(always)]
    fn width<const W: usize>(&self) -> usize {
        if W == 0 { self.packer.width } else { W }
    }

    #[inline(always)]
    fn home(&self, key: &[u64]) -> usize {
        let hash = key.iter().fold(self.seed, |hash, word| fold_multiply(hash ^ word, ODD));
        (hash.wrapping_mul(ODD) >> 32) as usize & (self.slots.len() - 1)
    }

    #[inline(always)]
    fn holds(&self, slot: u32, key: &[u64]) -> bool {
        let stored = &self.keys[slot as usize * key.len()..][..key.len()];
        stored.iter().zip(key).fold(0, |difference, (a, b)| difference | (a ^ b)) == 0
    }

    /// The place in `slots` that holds the key, or else the empty one where it belongs.
    #[inline(always)]
    fn locate(&self, key: &[u64]) -> usize {
        let mut place = self.home(key);
        while self.slots[place] != 0 && !self.holds(self.slots[place], key) {
            place = (place + 1) & (self.slots.len() - 1);
        }
        place
    }

    /// The first pass. It sets `ids`, but for the rows that it lists in `missed`.
    fn look_at_home<const W: usize>(&self, scratch: &mut Scratch) {
        let Scratch { ids, words, missed, .. } = scratch;
        let keys = words.chunks_exact(self.width::<W>());
        ids.clear();
        missed.resize(keys.len(), 0);
        let mut misses = 0;
        if W == 1 && self.hashed == 0 {
            ids.extend(
                words.iter().map(|&word| self.direct.get(word as usize).map_or(0, |&slot| slot).wrapping_sub(1)),
            );
            for (row, &id) in ids.iter().enumerate() {
                missed[misses] = row as u32;
                misses += usize::from(id == ABSENT);
            }
        } else {
            ids.extend(keys.clone().map(|key| self.slots[self.home(key)]));
            for (row, (slot, key)) in ids.iter_mut().zip(keys).enumerate() {
                missed[misses] = row as u32;
                misses += usize::from((*slot == 0) | !self.holds(*slot, key));
                *slot = slot.wrapping_sub(1);
            }
        }
        missed.truncate(misses);
    }

    fn find_packed<const W: usize>(&self, scratch: &mut Scratch) {
        self.look_at_home::<W>(scratch);
        let width = self.width::<W>();
        for &row in &scratch.missed {
            let key = &scratch.words[row as usize * width..][..width];
            let slot = match key[0] {
                word if W == 1 && word < self.direct_limit => self.direct.get(word as usize).map_or(0, |&slot| slot),
                _ => self.slots[self.locate(key)],
            };
            scratch.ids[row as usize] = slot.wrapping_sub(1);
        }
    }

    fn insert_packed<const W: usize>(&mut self, scratch: &mut Scratch) {
        self.look_at_home::<W>(scratch);
        let width = self.width::<W>();
        let mut next = self.len() as u32 + 1;
        scratch.fresh.clear();
        for &row in &scratch.missed {
            let key = &scratch.words[row as usize * width..][..width];
            let is_direct = W == 1 && key[0] < self.direct_limit;
            let slot = if is_direct {
                if key[0] as usize >= self.direct.len() {
                    self.direct.resize((key[0] as usize + 1).next_power_of_two(), 0);
                }
                &mut self.direct[key[0] as usize]
            } else {
                self.make_room::<W>(1);
                let place = self.locate(key);
                &mut self.slots[place]
            };
            if *slot == 0 {
                *slot = next;
                next += 1;
                self.hashed += usize::from(!is_direct);
                self.keys.extend_from_slice(key);
                scratch.fresh.push(row);
            }
            scratch.ids[row as usize] = *slot - 1;
        }
    }

    /// Keeps the slots at most a quarter full, which leaves nearly every key at home.
    #[inline(always)]
    fn make_room<const W: usize>(&mut self, keys: usize) {
        if 4 * (self.hashed + keys) > self.slots.len() {
            self.rehash::<W>(self.hashed + keys);
        }
    }

    #[cold]
    fn rehash<const W: usize>(&mut self, keys: usize) {
        const SMALL: usize = 1 << 16;
        self.slots = vec![0; (if keys < SMALL { 8 } else { 4 } * keys).next_power_of_two()];
        // In order of number, so that the common keys, which come early, get their homes.
        for (number, key) in self.keys.chunks_exact(self.width::<W>()).enumerate().skip(1) {
            if W != 1 || key[0] >= self.direct_limit {
                let mut place = self.home(key);
                while self.slots[place] != 0 {
                    place = (place + 1) & (self.slots.len() - 1);
                }
                self.slots[place] = number as u32;
            }
        }
    }
}
