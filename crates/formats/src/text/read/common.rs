//! Values as programs write them, converted a group of cells at a time. Any other spelling is left to `towada-values`.
//!
//! Each function first loads whole words of every cell, running into the block's padding if need be, and then does
//! the same arithmetic on all of them with no branch, which the compiler turns into vector code.

use std::hint::select_unpredictable as select;

use towada_values::{DateTime, Decimal};

use super::cell::Cell;

pub(super) const GROUP: usize = 64;

/// The indexes of a group. Their count is hidden, or the compiler unrolls loops before it can vectorise them.
#[inline(always)]
fn indexes() -> std::ops::Range<usize> {
    0..std::hint::black_box(GROUP).min(GROUP)
}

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
    for index in indexes() {
        let at = place(cells[index]).min(last);
        words[index] = u64::from_le_bytes(*text[at..].first_chunk().expect("the place is a word from the end"));
    }
    words
}

#[inline(always)]
pub(super) fn longest(cells: &Cells) -> u32 {
    let mut longest = 0;
    for index in indexes() {
        longest = longest.max(cells[index].len() as u32);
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
struct Number {
    negative: bool,
    mantissa: u64,
    scale: u64,
}

/// The digits of one cell that have been read so far.
#[derive(Default)]
struct Digits {
    minus: u64,
    mantissa: u64,
    scale: u64,
    points: u64,
    invalid: bool,
}

impl Digits {
    /// Takes the next `count` bytes, from the front of a word. Only the cell's first word may hold a minus.
    #[inline(always)]
    fn push<const POINT: bool>(&mut self, word: u64, count: u64, first: bool) {
        let minus = first & (word & 0xFF == u64::from(b'-'));
        self.minus |= u64::from(minus);
        // A minus becomes a zero, and zeros fill the word from the front.
        let digits = word ^ select(minus, (ONES * 0x30) ^ u64::from(b'-' ^ b'0'), ONES * 0x30);
        let mut digits = select(count == 0, 0, digits << ((64 - 8 * count) & 63));
        let mut unit = 100_000_000;
        if POINT {
            let zeroed = digits ^ (ONES * u64::from(b'.' ^ b'0'));
            let marks = zeroed.wrapping_sub(ONES) & !zeroed & (ONES * 0x80);
            let point = marks & marks.wrapping_neg();
            // The digits before the point move up to close the gap.
            let moved = select(point == 0, 0, (point << 1).wrapping_sub(1));
            digits = (digits << 8 & moved) | (digits & !moved);
            self.scale += select(point == 0, 8 * self.points, u64::from(point.leading_zeros() / 8));
            self.points += u64::from(point != 0);
            unit = select(point == 0, unit, unit / 10);
        }
        let (value, valid) = eight_digits(digits);
        self.mantissa = self.mantissa.wrapping_mul(unit).wrapping_add(value);
        self.invalid |= !valid;
    }
}

/// Reads each cell as the fewest words that suit the group, of which all but the first are full.
#[inline(always)]
fn numbers<const POINT: bool, T: Copy + Default>(
    text: &[u8],
    cells: &Cells,
    group: &mut Group<T>,
    value: impl Fn(Number) -> (T, bool),
) {
    match longest(cells) {
        ..=8 => numbers_of::<POINT, 1, T>(text, cells, group, value),
        9..=16 => numbers_of::<POINT, 2, T>(text, cells, group, value),
        _ => numbers_of::<POINT, 3, T>(text, cells, group, value),
    }
}

#[inline(always)]
fn numbers_of<const POINT: bool, const WORDS: usize, T: Copy + Default>(
    text: &[u8],
    cells: &Cells,
    group: &mut Group<T>,
    value: impl Fn(Number) -> (T, bool),
) {
    // How many of a cell's bytes come before each of its words.
    let before = |cell: Cell, word: usize| if word == 0 { 0 } else { cell.len().saturating_sub(8 * (WORDS - word)) };
    let mut loaded = [[0; GROUP]; WORDS];
    for (word, loaded) in loaded.iter_mut().enumerate() {
        *loaded = words(text, cells, |cell| cell.start() + before(cell, word));
    }
    group.fill(
        #[inline(always)]
        |index| {
            let (cell, mut digits) = (cells[index], Digits::default());
            for (word, loaded) in loaded.iter().enumerate() {
                let count = (before(cell, word + 1) - before(cell, word)).min(8);
                digits.push::<POINT>(loaded[index], count as u64, before(cell, word) == 0);
            }
            let Digits { minus, mantissa, scale, points, invalid } = digits;
            let count = (cell.len() as u64).wrapping_sub(points + minus);
            let (value, fits) = value(Number { negative: minus != 0, mantissa, scale });
            (value, fits & !invalid & (count.wrapping_sub(1) < 19) & (points <= 1))
        },
    );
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
        for index in indexes() {
            (self.values[index], self.known[index]) = value(index);
        }
    }
}

/// The cells in groups, each with the number that are real. The last is filled up with copies.
pub(super) fn each_group(cells: &[Cell], mut visit: impl FnMut(&Cells, usize)) {
    let (full, rest) = cells.as_chunks();
    let last = rest.first().map(|&filler| std::array::from_fn(|index| *rest.get(index).unwrap_or(&filler)));
    for (members, count) in
        full.iter().map(|members| (members, GROUP)).chain(last.iter().map(|members| (members, rest.len())))
    {
        visit(members, count);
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
        numbers::<false, T>(
            text,
            cells,
            group,
            #[inline(always)]
            |number| {
                let magnitude = number.mantissa as i64;
                let value = T::try_from(select(number.negative, magnitude.wrapping_neg(), magnitude)).ok();
                (value.unwrap_or_default(), value.is_some() & (magnitude >= 0))
            },
        );
    }
}

pub(super) struct Reals;

impl Spelling<f64> for Reals {
    /// Both the digits and the power of ten are exact as doubles, so their quotient is correctly rounded.
    #[inline(always)]
    fn read(&self, text: &[u8], cells: &Cells, group: &mut Group<f64>) {
        numbers::<true, f64>(
            text,
            cells,
            group,
            #[inline(always)]
            |number| {
                let magnitude = number.mantissa as i64;
                let factor = |bit: u64, power: f64| select(number.scale & bit == 0, 1.0, power);
                let unit = factor(1, 1e1) * factor(2, 1e2) * factor(4, 1e4) * factor(8, 1e8) * factor(16, 1e16);
                (select(number.negative, magnitude.wrapping_neg(), magnitude) as f64 / unit, number.mantissa < 1 << 53)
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
        numbers::<true, i128>(
            text,
            cells,
            group,
            #[inline(always)]
            |number| {
                let value = Decimal::new(number.negative, number.mantissa.into(), number.scale as u32);
                (i128::from_ne_bytes(value.unwrap_or_default().to_bytes()), true)
            },
        );
    }
}

/// Arrow's views of strings: a length, and then the text if it is short, or else its start and its offset.
pub(super) struct Views;

impl Views {
    pub(super) const LONGEST_INLINE: usize = 12;
}

impl Spelling<[u64; 2]> for Views {
    #[inline(always)]
    fn read(&self, text: &[u8], cells: &Cells, group: &mut Group<[u64; 2]>) {
        let (fronts, backs) = (words(text, cells, Cell::start), words(text, cells, |cell| cell.start() + 4));
        for index in indexes() {
            let (start, len) = (cells[index].start() as u64, cells[index].len() as u64);
            let front = fronts[index] & !(u64::MAX << (8 * len.min(4)));
            let back = select(len <= 4, 0, backs[index] & u64::MAX >> (96u64.wrapping_sub(8 * len) & 63));
            group.values[index] = [len | front << 32, select(len <= Self::LONGEST_INLINE as u64, back, start << 32)];
        }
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
