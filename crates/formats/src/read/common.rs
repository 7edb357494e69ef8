//! Values as programs write them, converted a group of cells at a time. Any other spelling is left to `towada-values`.
//!
//! Each function first loads whole words of every cell, running into the block's padding if need be, and then does
//! the same arithmetic on all of them with no branch, which the compiler turns into vector code.

use std::hint::select_unpredictable as select;

use towada_values::{DateTime, Decimal};

use super::cell::Cell;

pub(super) const GROUP: usize = 64;

/// Each cell's value, where it is `known`.
pub(super) struct Group<T> {
    pub(super) values: [T; GROUP],
    pub(super) known: [bool; GROUP],
}

type Cells = [Cell; GROUP];

const ONES: u64 = 0x0101_0101_0101_0101;

#[inline(always)]
fn words(text: &[u8], cells: &Cells, place: impl Fn(Cell) -> usize) -> [u64; GROUP] {
    let (mut words, last) = ([0; GROUP], text.len().checked_sub(8).expect("a block has padding"));
    for (word, &cell) in words.iter_mut().zip(cells) {
        let at = place(cell).min(last);
        *word = u64::from_le_bytes(*text[at..].first_chunk().expect("the place is a word from the end"));
    }
    words
}

#[inline(always)]
fn longest(cells: &Cells) -> u32 {
    let mut longest = 0;
    for cell in cells {
        longest = longest.max(cell.len() as u32);
    }
    longest
}

/// The number that eight digits make, given as values in bytes, and whether they are all digits.
#[inline(always)]
fn eight_digits(digits: u64) -> (u64, bool) {
    let valid = (digits.wrapping_add(ONES * 0x76) | digits) & (ONES * 0x80) == 0;
    let pairs = (digits.wrapping_mul(10).wrapping_add(digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    ((fours & 0xFFFF) * 10_000 + (fours >> 32), valid)
}

/// Up to 19 digits, perhaps after a minus and perhaps with a point among them.
struct Numbers {
    negative: [bool; GROUP],
    mantissa: [u64; GROUP],
    scale: [u64; GROUP],
    known: [bool; GROUP],
}

/// Reads cells of at most `most_words` words. The last word of each is the full one.
#[inline(always)]
fn numbers<const POINT: bool>(text: &[u8], cells: &Cells, most_words: u32) -> Numbers {
    let word_count = longest(cells).div_ceil(8).clamp(1, most_words) as usize;
    let mut numbers =
        Numbers { negative: [false; GROUP], mantissa: [0; GROUP], scale: [0; GROUP], known: [true; GROUP] };
    let mut points = [0u64; GROUP];
    for later_words in (0..word_count).rev() {
        let skipped = |cell: Cell| cell.len().saturating_sub(8 * later_words + 8);
        let words = match later_words + 1 == word_count {
            true => words(text, cells, Cell::start),
            false => words(text, cells, |cell| cell.start() + skipped(cell)),
        };
        for index in 0..GROUP {
            let count = cells[index].len().saturating_sub(8 * later_words).min(8) as u32;
            let minus = (skipped(cells[index]) == 0) & (words[index] as u8 == b'-');
            numbers.negative[index] |= minus;
            // A minus becomes a zero, and zeros fill the word from the front.
            let digits = words[index] ^ (ONES * 0x30) ^ select(minus, u64::from(b'-' ^ b'0'), 0);
            let mut digits = digits.unbounded_shl(64 - 8 * count);
            let mut shifted = numbers.mantissa[index].wrapping_mul(10_000_000);
            if POINT {
                let zeroed = digits ^ (ONES * u64::from(b'.' ^ b'0'));
                let marks = zeroed.wrapping_sub(ONES) & !zeroed & (ONES * 0x80);
                let point = marks & marks.wrapping_neg();
                // The digits before the point move up to close the gap.
                let moved = select(point == 0, 0, (point << 1).wrapping_sub(1));
                digits = (digits << 8 & moved) | (digits & !moved);
                numbers.scale[index] += select(point == 0, 8 * points[index], u64::from(point.leading_zeros() / 8));
                points[index] += u64::from(point != 0);
                shifted = select(point == 0, shifted.wrapping_mul(10), shifted);
            } else {
                shifted = shifted.wrapping_mul(10);
            }
            let (value, valid) = eight_digits(digits);
            numbers.mantissa[index] = shifted.wrapping_add(value);
            numbers.known[index] &= valid;
        }
    }
    for index in 0..GROUP {
        let len = cells[index].len() as u64;
        let digits = len.wrapping_sub(points[index] + u64::from(numbers.negative[index]));
        numbers.known[index] &= (len <= 8 * word_count as u64) & (digits.wrapping_sub(1) < 19) & (points[index] <= 1);
    }
    numbers
}

impl<T: Copy + Default> Group<T> {
    pub(super) fn new() -> Self {
        Self { values: [T::default(); GROUP], known: [false; GROUP] }
    }

    /// A bit for each cell that is known.
    #[inline(always)]
    pub(super) fn known_bits(&self) -> u64 {
        let gather =
            |flags: &[bool; 8]| u64::from_le_bytes(flags.map(u8::from)).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        self.known.as_chunks().0.iter().rfold(0, |bits, flags| bits << 8 | gather(flags))
    }

    #[inline(always)]
    fn fill(&mut self, value: impl Fn(usize) -> (T, bool)) {
        for index in 0..GROUP {
            (self.values[index], self.known[index]) = value(index);
        }
    }
}

/// Converts the cells that it can.
pub(super) trait Spelling<T> {
    fn read(&self, text: &[u8], cells: &Cells, group: &mut Group<T>);
}

/// For types whose every value takes the general path.
pub(super) struct Nothing;

impl<T> Spelling<T> for Nothing {
    fn read(&self, _: &[u8], _: &Cells, _: &mut Group<T>) {}
}

pub(super) struct Integers;

impl<T: Copy + Default + TryFrom<i64>> Spelling<T> for Integers {
    #[inline(always)]
    fn read(&self, text: &[u8], cells: &Cells, group: &mut Group<T>) {
        let numbers = numbers::<false>(text, cells, 3);
        group.fill(
            #[inline(always)]
            |index| {
                let magnitude = numbers.mantissa[index] as i64;
                let value = T::try_from(select(numbers.negative[index], magnitude.wrapping_neg(), magnitude)).ok();
                (value.unwrap_or_default(), numbers.known[index] & value.is_some() & (magnitude >= 0))
            },
        );
    }
}

pub(super) struct Reals;

impl Spelling<f64> for Reals {
    /// Both the digits and the power of ten are exact as doubles, so their quotient is correctly rounded.
    #[inline(always)]
    fn read(&self, text: &[u8], cells: &Cells, group: &mut Group<f64>) {
        let numbers = numbers::<true>(text, cells, 2);
        group.fill(
            #[inline(always)]
            |index| {
                let (magnitude, scale) = (numbers.mantissa[index] as i64, numbers.scale[index]);
                let factor = |bit: u64, power: f64| select(scale & bit == 0, 1.0, power);
                let unit = factor(1, 1e1) * factor(2, 1e2) * factor(4, 1e4) * factor(8, 1e8);
                let value = select(numbers.negative[index], magnitude.wrapping_neg(), magnitude) as f64 / unit;
                (value, numbers.known[index] & (magnitude < 1 << 53))
            },
        );
    }
}

impl Spelling<f32> for Reals {
    #[inline(always)]
    fn read(&self, text: &[u8], cells: &Cells, group: &mut Group<f32>) {
        let mut wide = Group::<f64>::new();
        self.read(text, cells, &mut wide);
        group.fill(|index| (wide.values[index] as f32, wide.known[index]));
    }
}

pub(super) struct Decimals;

impl Spelling<i128> for Decimals {
    #[inline(always)]
    fn read(&self, text: &[u8], cells: &Cells, group: &mut Group<i128>) {
        let numbers = numbers::<true>(text, cells, 3);
        group.fill(
            #[inline(always)]
            |index| {
                let value =
                    Decimal::new(numbers.negative[index], numbers.mantissa[index].into(), numbers.scale[index] as u32);
                (i128::from_ne_bytes(value.unwrap_or_default().to_bytes()), numbers.known[index])
            },
        );
    }
}

pub(super) struct Booleans;

impl Spelling<bool> for Booleans {
    #[inline(always)]
    fn read(&self, text: &[u8], cells: &Cells, group: &mut Group<bool>) {
        let words = words(text, cells, Cell::start);
        group.fill(
            #[inline(always)]
            |index| {
                let (lower, len) = (words[index] | (ONES * 0x20), cells[index].len());
                let is_true = (len == 4) & (lower << 32 == u64::from_le_bytes(*b"\0\0\0\0true"));
                (is_true, is_true | ((len == 5) & (lower << 24 == u64::from_le_bytes(*b"\0\0\0false"))))
            },
        );
    }
}

/// `yyyy-MM-dd`, or that with `HH:mm:ss`, perhaps a fraction, and perhaps `Z`.
pub(super) struct IsoDates {
    /// The bits to set for a `Z`, unless the time would have to be shifted.
    pub(super) utc_kind: Option<i64>,
}

impl Spelling<i64> for IsoDates {
    #[inline(always)]
    fn read(&self, text: &[u8], cells: &Cells, group: &mut Group<i64>) {
        if text[cells[0].start() + 4] != b'-' && !cells[0].is_absent() {
            return group.known.fill(false);
        }
        let word = |offset: usize| words(text, cells, |cell| cell.start() + offset);
        let (month, day, time) = (word(0), word(8), word(11));
        let (mut ends, mut fractions) = ([0; GROUP], [0; GROUP]);
        if longest(cells) > 19 {
            (ends, fractions) = (words(text, cells, |cell| cell.range().end.wrapping_sub(1)), word(19));
        }
        group.fill(
            #[inline(always)]
            |index| {
                let (date, valid_date) = DateTime::iso_date(month[index], day[index]);
                let (time, valid_time) = DateTime::iso_time(day[index], time[index]);
                let utc = (ends[index] as u8 == b'Z') & self.utc_kind.is_some();
                // The point becomes a leading zero, and zeros follow the last digit.
                let count = cells[index].len().wrapping_sub(19 + usize::from(utc)) as u64;
                let kept = !u64::MAX.unbounded_shl(8 * count.min(8) as u32);
                let digits = (fractions[index] ^ u64::from_le_bytes(*b".0000000")) & kept;
                let (fraction, valid_fraction) = eight_digits(digits);
                let has_time = valid_time & valid_fraction & (digits as u8 == 0) & (count <= 8) & (count != 1);
                let time = (time + fraction as i64) | select(utc, self.utc_kind.unwrap_or(0), 0);
                (date.wrapping_add(select(has_time, time, 0)), valid_date & (has_time | (cells[index].len() == 10)))
            },
        );
    }
}
