//! ORC's bloom filters, whose hashes every reader and writer must agree on.

use super::proto::BloomFilter;

impl BloomFilter {
    /// A filter of these hashes that lets about one other value in a hundred through.
    pub(super) fn of(hashes: &mut Vec<u64>) -> Self {
        hashes.sort_unstable();
        hashes.dedup();
        // Java's reader wants whole words.
        let mut filter = Self { hashes: 7, bits: vec![0; (hashes.len() * 10).div_ceil(64).max(1) * 8] };
        for hash in hashes.drain(..) {
            filter.places(hash).for_each(|bit| filter.bits[bit / 8] |= 1 << (bit % 8));
        }
        filter
    }

    pub(super) fn may_hold(&self, hash: u64) -> bool {
        let is_sound = !self.bits.is_empty() && self.bits.len().is_multiple_of(8) && self.hashes <= 64;
        !is_sound || self.places(hash).all(|bit| self.bits[bit / 8] >> (bit % 8) & 1 == 1)
    }

    fn places(&self, hash: u64) -> impl Iterator<Item = usize> + use<> {
        let (first, step, bits) = (hash as i32, (hash >> 32) as i32, self.bits.len() * 8);
        (1..=self.hashes as i32).map(move |round| {
            let mixed = first.wrapping_add(round.wrapping_mul(step));
            (if mixed < 0 { !mixed } else { mixed }) as usize % bits
        })
    }
}

/// Thomas Wang's mix, with Java's signed shifts.
pub(super) fn hash_integer(mut key: i64) -> u64 {
    key = (!key).wrapping_add(key << 21);
    key = (key ^ key >> 24).wrapping_mul(265);
    key = (key ^ key >> 14).wrapping_mul(21);
    key ^= key >> 28;
    key.wrapping_add(key << 31) as u64
}

pub(super) fn hash_real(value: f64) -> u64 {
    hash_integer(if value.is_nan() { f64::NAN } else { value }.to_bits() as i64)
}

/// Hive's one-lane variant of Murmur3.
pub(super) fn hash_bytes(bytes: &[u8]) -> u64 {
    let scramble =
        |word: u64| word.wrapping_mul(0x87c3_7b91_1142_53d5).rotate_left(31).wrapping_mul(0x4cf5_ad43_2745_937f);
    let (words, rest) = bytes.as_chunks::<8>();
    let mut hash = words.iter().fold(104_729, |hash: u64, word| {
        (hash ^ scramble(u64::from_le_bytes(*word))).rotate_left(27).wrapping_mul(5).wrapping_add(0x52dc_e729)
    });
    hash ^= scramble(rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))) ^ bytes.len() as u64;
    hash = (hash ^ hash >> 33).wrapping_mul(0xff51_afd7_ed55_8ccd);
    hash = (hash ^ hash >> 33).wrapping_mul(0xc4ce_b9fe_1a85_ec53);
    hash ^ hash >> 33
}
