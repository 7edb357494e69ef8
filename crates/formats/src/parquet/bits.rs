//! Bit packing, and the hybrid of it with runs in which Parquet keeps levels and dictionary indices.

use bytes::{Buf, Bytes};

use super::thrift::{read_varint, write_varint};
use super::{Flaw, Result, ensure};

/// The bits that a number takes.
pub(super) fn width_of(greatest: u64) -> usize {
    (u64::BITS - greatest.leading_zeros()) as usize
}

/// Unpacks groups of eight numbers of up to 32 bits. What lies past the end of the bytes counts as zero.
pub(super) fn unpack(bytes: &[u8], width: usize, groups: &mut [[u32; 8]]) {
    #[inline(always)]
    fn group<const WIDTH: usize>(bytes: &[u8; 40]) -> [u32; 8] {
        std::array::from_fn(|index| {
            let word = bytes[index * WIDTH / 8..].first_chunk().expect("a word follows each number's start");
            (u64::from_le_bytes(*word) >> (index * WIDTH % 8) & ((1 << WIDTH) - 1)) as u32
        })
    }
    fn all<const WIDTH: usize>(bytes: &[u8], groups: &mut [[u32; 8]]) {
        for (index, numbers) in groups.iter_mut().enumerate() {
            let rest = bytes.get(index * WIDTH..).unwrap_or_default();
            *numbers = match rest.first_chunk() {
                Some(bytes) => group::<WIDTH>(bytes),
                None => group::<WIDTH>(&padded(rest)),
            };
        }
    }
    macro_rules! widths {
        ($($width:literal)*) => {
            match width {
                $($width => all::<$width>(bytes, groups),)*
                _ => groups.fill([0; 8]),
            }
        };
    }
    widths!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32)
}

/// The first bytes, and zeros if there are too few.
#[inline]
pub(super) fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; N];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    })
}

/// Appends numbers of `width` bits, and zeros to fill the last group of eight.
#[inline]
pub(super) fn pack<T: Copy + Default + Into<u64>>(numbers: &[T], width: usize, out: &mut Vec<u8>) {
    let (mut at, end) = (out.len(), out.len() + numbers.len().div_ceil(8) * width);
    out.resize(end + 16, 0);
    let (groups, rest) = numbers.as_chunks::<8>();
    let last = (!rest.is_empty()).then(|| std::array::from_fn(|index| rest.get(index).copied().unwrap_or_default()));
    for group in groups.iter().chain(&last) {
        let group: [u64; 8] = group.map(Into::into);
        if width <= 16 {
            let half = |at: usize| {
                group[at] | group[at + 1] << width | (group[at + 2] | group[at + 3] << width) << (2 * width)
            };
            let bits = u128::from(half(0)) | u128::from(half(4)) << (4 * width);
            out[at..at + 16].copy_from_slice(&bits.to_le_bytes());
            at += width;
            continue;
        }
        let (mut bits, mut count) = (0u128, 0);
        let mut put = |number: u64, width: usize| {
            bits |= u128::from(number) << (count & 7);
            count += width;
            out[at..at + 16].copy_from_slice(&bits.to_le_bytes());
            (at, bits, count) = (at + count / 8, bits >> (count & !7), count & 7);
        };
        match width {
            ..=32 => group.as_chunks::<2>().0.iter().for_each(|pair| put(pair[0] | pair[1] << width, 2 * width)),
            _ => group.iter().for_each(|&number| put(number, width)),
        }
    }
    out.truncate(end);
}

/// Appends numbers in the hybrid encoding.
pub(super) fn write_hybrid<T: Copy + Default + Eq + Into<u64>>(numbers: &[T], width: usize, out: &mut Vec<u8>) {
    let write_packed = |numbers: &[T], out: &mut Vec<u8>| {
        if !numbers.is_empty() {
            write_varint((numbers.len().div_ceil(8) as u64) << 1 | 1, out);
            pack(numbers, width, out);
        }
    };
    // A shorter run saves less than the two headers that it costs.
    let shortest_run = (40 / width.max(1)).max(8);
    let (mut start, mut at) = (0, 0);
    while let Some(group) = numbers[at..].first_chunk::<8>() {
        let is_same = |group: &[T; 8], number: T| group.iter().fold(true, |same, &other| same & (other == number));
        let (number, mut run) = (group[0], 0);
        while numbers[at + run..].first_chunk().is_some_and(|group| is_same(group, number)) {
            run += 8;
        }
        if run < shortest_run {
            at += run.max(8);
            continue;
        }
        run += numbers[at + run..].iter().take_while(|&&other| other == number).count();
        write_packed(&numbers[start..at], out);
        write_run(number.into(), run, width, out);
        at += run;
        start = at;
    }
    write_packed(&numbers[start..], out);
}

pub(super) fn write_run(number: u64, count: usize, width: usize, out: &mut Vec<u8>) {
    write_varint((count as u64) << 1, out);
    out.extend_from_slice(&number.to_le_bytes()[..width.div_ceil(8)]);
}

/// Reads the hybrid encoding, a part at a time.
#[derive(Default)]
pub(super) struct Hybrid {
    bytes: Bytes,
    width: usize,
    /// What is left of the current run: repeats of a number, or packed groups after what is left of one.
    repeats: usize,
    number: u32,
    groups: usize,
    group: [u32; 8],
    group_left: usize,
}

impl Hybrid {
    pub(super) fn new(bytes: Bytes, width: usize) -> Result<Self> {
        ensure(width <= 32, "numbers are packed too wide")?;
        Ok(Self { bytes, width, ..Self::default() })
    }

    fn start_run(&mut self) -> Result<()> {
        let mut rest = &self.bytes[..];
        let header = read_varint(&mut rest)? as usize;
        if header & 1 == 0 {
            let number = rest.split_off(..self.width.div_ceil(8)).ok_or(Flaw::EndsEarly)?;
            (self.repeats, self.number) =
                (header >> 1, number.iter().rev().fold(0, |high, &low| high << 8 | u32::from(low)));
        } else {
            // Some writers cut the last group short.
            self.groups = (header >> 1).min(if self.width == 0 { 1 << 32 } else { rest.len().div_ceil(self.width) });
        }
        self.bytes.advance(self.bytes.len() - rest.len());
        Ok(())
    }

    /// Passes the next `count` numbers if they are a run of this one.
    pub(super) fn pass_run(&mut self, number: u32, count: usize) -> Result<bool> {
        if self.repeats + self.groups + self.group_left == 0 {
            self.start_run()?;
        }
        let passes = self.repeats >= count && self.number == number;
        self.repeats -= if passes { count } else { 0 };
        Ok(passes)
    }

    pub(super) fn read(&mut self, mut out: &mut [u32]) -> Result<()> {
        while !out.is_empty() {
            let count = if self.repeats > 0 {
                let count = self.repeats.min(out.len());
                out[..count].fill(self.number);
                self.repeats -= count;
                count
            } else if self.group_left > 0 {
                let count = self.group_left.min(out.len());
                out[..count].copy_from_slice(&self.group[8 - self.group_left..][..count]);
                self.group_left -= count;
                count
            } else if self.groups > 0 {
                let whole = self.groups.min(out.len() / 8);
                if whole == 0 {
                    unpack(&self.bytes, self.width, std::slice::from_mut(&mut self.group));
                    self.group_left = 8;
                }
                unpack(&self.bytes, self.width, &mut out.as_chunks_mut().0[..whole]);
                self.groups -= whole.max(1);
                self.bytes.advance(self.bytes.len().min(whole.max(1) * self.width));
                8 * whole
            } else {
                self.start_run().map(|()| 0)?
            };
            out = &mut out[count..];
        }
        Ok(())
    }

    /// Appends the next `count` numbers.
    pub(super) fn append(&mut self, count: usize, out: &mut Vec<u32>) -> Result<()> {
        let start = out.len();
        out.resize(start + count, 0);
        self.read(&mut out[start..])
    }
}
