//! The functions behind [`Intrinsic`](super::Intrinsic).

use std::hash::Hasher;

use arrow_array::ArrayRef;

use super::chars::lossy;
use super::collections::make_map;
use super::{Definition, def, print};
use crate::column::collect;
use crate::eval::Call;
use crate::fault::Result;
use crate::key::Keys;
use crate::layout::list_array;
use crate::list::Lists;
use crate::text::{Like, Text};

pub(super) static TABLE: &[Definition] = &[
    def("static string Intrinsic.Concat(params object[] values)", "", print::concat),
    def("static bool Intrinsic.Like(string value, string pattern, char escape)", "", like).total(),
    def("static SqlMap<K, V> Intrinsic.MakeMap<K, V>(IEnumerable<KeyValuePair<K, V>> entries)", "", |c| {
        make_map(c.lists(0)?, c.ty)
    }),
    def("static T[] Intrinsic.Items<T>(IEnumerable<T> source)", "", |c| {
        let (offsets, items) = Lists::new(&c.args[0], c.rows)?.compact()?.into_parts();
        Ok(list_array(offsets, items, c.args[0].nulls(c.rows)))
    })
    .total(),
    def("static double Intrinsic.Random()", "", |c| {
        let mut random = fastrand::Rng::new();
        collect(c.rows, |_| Ok(random.f64()))
    })
    .total()
    .volatile(),
    def("static double Intrinsic.UnitHash(params object[] values)", "", unit_hash).total(),
];

fn like(c: &Call) -> Result<ArrayRef> {
    let (values, patterns) = (c.read::<Option<Text>>(0)?, c.read::<Option<&str>>(1)?);
    let escapes = (c.args.len() > 2).then(|| c.read::<Option<u16>>(2)).transpose()?;
    let escape = |row| escapes.as_ref().and_then(|escapes| escapes.at(row));
    let mut parsed = c.memo::<Like>(false);
    macro_rules! pattern {
        ($text:expr, $row:expr) => {
            parsed.get(
                || Ok(($text, escape($row).map_or(-1, i32::from))),
                |text, _| Like::new(text, escape($row).map(lossy)),
            )?
        };
    }
    if let Some(text) = patterns.at(0).filter(|_| c.args[1..].iter().all(|arg| arg.is_scalar())) {
        let matcher = pattern!(text, 0).matcher();
        return collect(c.rows, |row| Ok(values.at(row).is_some_and(|value| matcher.matches(value))));
    }
    collect(c.rows, |row| match (values.at(row), patterns.at(row)) {
        (Some(value), Some(text)) => Ok(pattern!(text, row).matcher().matches(value)),
        _ => Ok(false),
    })
}

/// A hash that no library's release or machine changes: SplitMix64's finaliser over little-endian words.
struct StableHasher(u64);

impl Hasher for StableHasher {
    fn write(&mut self, bytes: &[u8]) {
        let word = |chunk: &[u8]| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        bytes.chunks(8).map(word).chain([bytes.len() as u64]).for_each(|word| self.write_u64(word));
    }

    fn write_u64(&mut self, word: u64) {
        let mut bits = (self.0 ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
        bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        self.0 = bits ^ bits >> 31;
    }

    fn write_u128(&mut self, value: u128) {
        self.write(&value.to_le_bytes());
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

fn unit_hash(c: &Call) -> Result<ArrayRef> {
    let keys = (0..c.args.len()).map(|index| Keys::new(&c.args[index].array, c.arg_type(index)));
    let keys = keys.collect::<Result<Vec<_>>>()?;
    collect(c.rows, |row| {
        let mut hasher = StableHasher(0);
        keys.iter().zip(c.args).for_each(|(keys, arg)| keys.hash(row & arg.mask(), &mut hasher));
        Ok((hasher.finish() >> 11) as f64 / (1u64 << 53) as f64)
    })
}
