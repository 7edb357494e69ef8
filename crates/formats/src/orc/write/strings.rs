//! Lists of strings, and the dictionary of a stripe's column.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// The longest string that a view holds whole.
const INLINE: usize = 12;

/// The least and greatest of some strings.
#[derive(Default)]
pub(super) struct Extremes(pub Option<[(u64, Vec<u8>); 2]>);

impl Extremes {
    /// Most strings are ruled out by their first eight bytes, taken as a number.
    #[inline]
    pub(super) fn add(&mut self, view: u128, string: &[u8]) {
        let head = u64::from_be_bytes(string.first_chunk().copied().unwrap_or(((view >> 32) as u64).to_le_bytes()));
        let [least, greatest] = self.0.get_or_insert_with(|| [(head, string.to_vec()), (head, string.to_vec())]);
        let end = if head <= least.0 && *string < *least.1 {
            least
        } else if head >= greatest.0 && *string > *greatest.1 {
            greatest
        } else {
            return;
        };
        end.0 = head;
        string.clone_into(&mut end.1);
    }
}

/// Strings are numbered as they first come. Readers do not need them sorted.
#[derive(Default)]
pub(super) struct Dictionary {
    pub bytes: Vec<u8>,
    ends: Vec<usize>,
    /// A short string's view, or a long one's length and hash, and its number.
    table: HashTable<([u64; 2], u32)>,
    hasher: RandomState,
    /// For each entry, the last row group that had it.
    last_group: Vec<usize>,
}

impl Dictionary {
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.bytes.len() + 48 * self.len()
    }

    pub(super) fn get(&self, number: usize) -> &[u8] {
        entry(&self.bytes, &self.ends, number)
    }

    /// Gives a string's number, and whether it is new to this row group.
    #[inline]
    pub(super) fn intern(&mut self, view: u128, string: &[u8], group: usize) -> (usize, bool) {
        let is_inline = string.len() <= INLINE;
        let key = [view as u64, if is_inline { (view >> 64) as u64 } else { self.hasher.hash_one(string) }];
        let hash_of = |key: [u64; 2]| self.hasher.hash_one((key[0], key[1]));
        let is_same = |&(own, number): &([u64; 2], u32)| {
            own == key && (is_inline || entry(&self.bytes, &self.ends, number as usize) == string)
        };
        let number = match self.table.entry(hash_of(key), is_same, |entry| hash_of(entry.0)) {
            Entry::Occupied(entry) => entry.get().1 as usize,
            Entry::Vacant(vacant) => {
                vacant.insert((key, self.ends.len() as u32));
                self.bytes.extend_from_slice(string);
                self.ends.push(self.bytes.len());
                self.last_group.push(usize::MAX);
                self.ends.len() - 1
            }
        };
        (number, std::mem::replace(&mut self.last_group[number], group) != group)
    }
}

#[inline]
fn entry<'a>(bytes: &'a [u8], ends: &[usize], number: usize) -> &'a [u8] {
    &bytes[number.checked_sub(1).map_or(0, |before| ends[before])..ends[number]]
}
