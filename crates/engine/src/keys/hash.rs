//! The hash that puts rows in buckets. It depends on values alone, so every task agrees on it.
//!
//! It also picks a row's file in a table that is distributed by hash, so **it is part of the storage format**.

use arrow_array::ArrayRef;

use super::{Lanes, view_bytes};

#[inline]
pub(super) fn fold_multiply(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

/// 2^64 divided by the golden ratio.
pub(super) const ODD: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline]
fn mix(hash: u64, word: u64) -> u64 {
    fold_multiply(hash ^ word, ODD)
}

/// For more than 12 bytes. It takes them 16 at a time, and last the 16 at the end, or the 8 at each end.
#[inline]
pub(super) fn hash_bytes(bytes: &[u8], seed: u64) -> u64 {
    let word = |at: usize| bytes[at..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
    let pair = |hash: u64, a: usize, b: usize| fold_multiply(word(a) ^ hash, word(b) ^ seed ^ ODD).wrapping_add(hash);
    let last = bytes.len().saturating_sub(16);
    let hash = (0..last).step_by(16).fold(mix(seed, bytes.len() as u64), |hash, at| pair(hash, at, at + 8));
    pair(hash, last, bytes.len() - 8)
}

pub(crate) fn hash_rows(keys: &[ArrayRef], rows: usize) -> Vec<u64> {
    let mut hashes = vec![ODD; rows];
    for key in keys {
        let before = key.nulls().map(|nulls| (nulls, hashes.clone()));
        let mix_wide = |hash: u64, value: u128| mix(mix(hash, value as u64), (value >> 64) as u64);
        match Lanes::of(key) {
            Lanes::Wide(values) => {
                hashes
                    .iter_mut()
                    .zip(values)
                    .for_each(|(hash, value)| *hash = mix_wide(*hash, u128::from_le_bytes(*value)));
            }
            Lanes::Views(views, buffers) => {
                for (hash, &view) in hashes.iter_mut().zip(views) {
                    let inline = view as u32 <= 12;
                    *hash = if inline {
                        mix_wide(*hash, view)
                    } else {
                        mix(*hash, hash_bytes(view_bytes(view, buffers), 0))
                    };
                }
            }
            lanes => lanes.zip_words(hashes.iter_mut(), |hash, word| *hash = mix(*hash, word)),
        }
        if let Some((nulls, before)) = before {
            (!nulls.inner()).set_indices().for_each(|row| hashes[row] = mix(before[row], u64::MAX));
        }
    }
    hashes
}
