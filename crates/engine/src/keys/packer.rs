//! Packs a row's key columns into a few 64-bit words, so that comparing keys never follows a pointer.
//!
//! Narrow columns share a word. A string takes two: its bytes and length when it has at most 15, or else its place
//! among the long strings seen so far.

use arrow_array::ArrayRef;
use arrow_buffer::Buffer;
use arrow_schema::DataType;
use hashbrown::HashTable;
use towada_ir::Type;

use super::hash::hash_bytes;
use super::{Lanes, view_bytes};

pub(super) struct Packer {
    fields: Vec<Field>,
    /// The words in a key: at least one.
    pub width: usize,
}

struct Field {
    value: Place,
    bits: u32,
    /// A string needs no flag, having lengths to spare.
    null_flag: Option<Place>,
}

#[derive(Clone, Copy)]
struct Place {
    word: usize,
    shift: u32,
}

const fn tag(byte: u8) -> u128 {
    (byte as u128) << 120
}

const LONG: u128 = tag(0xff);
const NULL: u128 = tag(0xfe);
const UNSEEN: u128 = tag(0xfd);

impl Packer {
    pub(super) fn new(types: &[Type]) -> Self {
        let (mut width, mut open) = (0, Place { word: 0, shift: 64 });
        let mut allot = |bits: u32| {
            if bits >= 64 {
                width += bits as usize / 64;
                return Place { word: width - bits as usize / 64, shift: 0 };
            }
            if open.shift + bits > 64 {
                open = Place { word: width, shift: 0 };
                width += 1;
            }
            open.shift += bits;
            Place { shift: open.shift - bits, ..open }
        };
        let field = |ty: &Type| {
            let (bits, is_string) = match towada_kernels::arrow_type(&ty.key().unwrap_or_else(|| ty.clone())) {
                DataType::Boolean => (1, false),
                DataType::FixedSizeBinary(_) => (128, false),
                other => other.primitive_width().map_or((128, true), |bytes| (8 * bytes as u32, false)),
            };
            let null_flag = (ty.nullable && !is_string).then(|| allot(1));
            Field { null_flag, value: allot(bits), bits }
        };
        let fields = types.iter().map(field).collect();
        Self { fields, width: width.max(1) }
    }

    /// Fills `words` with the keys, row after row. `long` gives the place of a long string, if it has one.
    pub(super) fn pack(
        &self,
        keys: &[ArrayRef],
        rows: usize,
        words: &mut Vec<u64>,
        mut long: impl FnMut(&[u8]) -> Option<usize>,
    ) {
        words.clear();
        words.resize(rows * self.width, 0);
        for (field, key) in self.fields.iter().zip(keys) {
            let Place { word, shift } = field.value;
            let targets = words.chunks_exact_mut(self.width);
            let put = |key: &mut [u64], value: u128| {
                key[word..word + 2].copy_from_slice(&[value as u64, (value >> 64) as u64])
            };
            match Lanes::of(key) {
                Lanes::Wide(values) => {
                    targets.zip(values).for_each(|(key, value)| put(key, u128::from_le_bytes(*value)))
                }
                Lanes::Views(views, buffers) => {
                    targets.zip(views).for_each(|(key, &view)| put(key, pack_view(view, buffers, &mut long)));
                }
                lanes if self.width == 1 => lanes.zip_words(words.iter_mut(), |key, value| *key |= value << shift),
                lanes => lanes.zip_words(targets, |key, value| key[word] |= value << shift),
            }
            for row in key.nulls().map(|nulls| !nulls.inner()).iter().flat_map(|nulls| nulls.set_indices()) {
                let key = &mut words[row * self.width..][..self.width];
                match field.bits {
                    128 => put(key, NULL),
                    bits => key[word] &= !((u64::MAX >> (64 - bits)) << shift),
                }
                field.null_flag.inspect(|flag| key[flag.word] |= 1 << flag.shift);
            }
        }
    }
}

#[inline]
fn pack_view(view: u128, buffers: &[Buffer], long: &mut impl FnMut(&[u8]) -> Option<usize>) -> u128 {
    let length = view as u32 as usize;
    if length <= 12 {
        return view >> 32 | tag(length as u8);
    }
    let bytes = view_bytes(view, buffers);
    match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&head), Some(&tail)) if length <= 15 => {
            let rest = u64::from_le_bytes(tail) >> (8 * (16 - length));
            u128::from(u64::from_le_bytes(head)) | u128::from(rest) << 64 | tag(length as u8)
        }
        _ => long(bytes).map_or(UNSEEN, |place| LONG | (length as u128) << 64 | place as u128),
    }
}

/// One copy of each long string.
pub(super) struct LongStrings {
    entries: HashTable<Entry>,
    bytes: Vec<u8>,
    seed: u64,
}

struct Entry {
    start: usize,
    length: u32,
    hash: u32,
}

/// The table takes its slot from the low bits and its tag from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl LongStrings {
    pub(super) fn new(seed: u64) -> Self {
        Self { entries: HashTable::new(), bytes: Vec::new(), seed }
    }

    #[inline]
    fn find_hashed(&self, string: &[u8], hash: u32) -> Option<usize> {
        let same = |entry: &Entry| entry.hash == hash && self.bytes[entry.start..][..entry.length as usize] == *string;
        self.entries.find(spread(hash), same).map(|entry| entry.start)
    }

    pub(super) fn find(&self, string: &[u8]) -> Option<usize> {
        self.find_hashed(string, hash_bytes(string, self.seed) as u32)
    }

    pub(super) fn insert(&mut self, string: &[u8]) -> usize {
        let hash = hash_bytes(string, self.seed) as u32;
        self.find_hashed(string, hash).unwrap_or_else(|| {
            let start = self.bytes.len();
            self.bytes.extend_from_slice(string);
            let entry = Entry { start, length: string.len() as u32, hash };
            self.entries.insert_unique(spread(hash), entry, |entry| spread(entry.hash));
            start
        })
    }

    pub(super) fn size(&self) -> usize {
        self.bytes.capacity() + self.entries.allocation_size()
    }
}
