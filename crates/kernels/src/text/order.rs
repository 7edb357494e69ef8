//! The orders of text that are not that of its bytes.

use std::cmp::Ordering;

use feruca::Tailoring;

/// The difference of the first UTF-16 units that differ, or else of the lengths.
pub(crate) fn compare_units(a: &str, b: &str) -> i32 {
    let same = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let same = a.floor_char_boundary(same);
    let (a, b) = (a[same..].encode_utf16(), b[same..].encode_utf16());
    match a.clone().zip(b.clone()).find(|(a, b)| a != b) {
        Some((a, b)) => i32::from(a) - i32::from(b),
        None => a.count() as i32 - b.count() as i32,
    }
}

/// The order of a dictionary (`a` < `A` < `b`): Unicode's collation algorithm, with CLDR's root order.
pub(crate) struct Collator(feruca::Collator);

impl Default for Collator {
    fn default() -> Self {
        Self(feruca::Collator::new(Tailoring::default(), false, false))
    }
}

impl Collator {
    pub(crate) fn compare(&mut self, a: &str, b: &str) -> Ordering {
        self.0.collate(a, b)
    }
}
