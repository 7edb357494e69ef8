//! Encoding runs of bytes and integers. Each call ends its last run, so a row group starts a run of its own.

use crate::orc::{Sign, WIDTHS, for_each_width, vectorised};

const LONGEST_RUN: usize = 512;

pub(super) fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    let literals = |bytes: &[u8], out: &mut Vec<u8>| {
        for literals in bytes.chunks(128) {
            out.push((literals.len() as u8).wrapping_neg());
            out.extend_from_slice(literals);
        }
    };
    let (mut written, mut at) = (0, 0);
    for run in bytes.chunk_by(u8::eq).flat_map(|run| run.chunks(130)) {
        if run.len() >= 3 {
            literals(&bytes[written..at], out);
            out.extend([run.len() as u8 - 3, run[0]]);
            written = at + run.len();
        }
        at += run.len();
    }
    literals(&bytes[written..], out);
}

#[inline]
pub(super) fn write_varint(mut value: u128, out: &mut Vec<u8>) {
    while value >= 128 {
        out.push(value as u8 | 128);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Writes integers in the second version of ORC's run-length encoding.
#[derive(Clone, Copy)]
pub(super) struct Integers {
    pub sign: Sign,
    /// Whether values keep to whole bytes, which suits a codec that gives common bytes short codes.
    pub is_aligned: bool,
}

fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

fn bits_of(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

#[inline(always)]
pub(super) fn extremes<T: Copy + Ord>(values: &[T]) -> Option<(T, T)> {
    let (mut least, mut greatest) = (*values.first()?, *values.first()?);
    for &value in values {
        (least, greatest) = (least.min(value), greatest.max(value));
    }
    Some((least, greatest))
}

impl Integers {
    /// Stretches with an even step become runs, if they are long enough to pay for the headers that they add.
    pub(super) fn write(self, values: &[i64], out: &mut Vec<u8>) {
        let sample = values.iter().take(64).fold(0, |all, &value| all | self.stored(value));
        let shortest = (96 / bits_of(sample).max(1) as usize).clamp(4, 32);
        // Every stretch that long covers a whole probe, so most values are never looked at here.
        let probe = shortest / 2;
        let (mut written, mut at) = (0, 0);
        while at + probe < values.len() {
            let step = values[at + 1].wrapping_sub(values[at]);
            let is_even = |pair: &&[i64]| pair[1].wrapping_sub(pair[0]) == step;
            if values[at + probe].wrapping_sub(values[at]) != step.wrapping_mul(probe as i64) {
                at += probe;
                continue;
            }
            let start = at - values[written..=at].windows(2).rev().take_while(is_even).count();
            let end = at + 1 + values[at..].windows(2).take_while(is_even).count();
            if end - start < shortest || values[start].checked_add(step).is_none() {
                at += probe;
                continue;
            }
            values[written..start].chunks(LONGEST_RUN).for_each(|values| self.write_uneven(values, out));
            values[start..end].chunks(LONGEST_RUN).for_each(|values| self.write_even(values, step, out));
            (written, at) = (end, end);
        }
        values[written..].chunks(LONGEST_RUN).for_each(|values| self.write_uneven(values, out));
    }

    #[inline(always)]
    fn stored(self, value: i64) -> u64 {
        match self.sign {
            Sign::Signed => zigzag(value),
            Sign::Unsigned => value as u64,
        }
    }

    /// The code of the narrowest width that holds this value.
    fn code(self, value: u64) -> usize {
        let bits = match bits_of(value) {
            bits @ ..8 if self.is_aligned => bits.next_power_of_two(),
            bits if self.is_aligned => bits.next_multiple_of(8),
            bits => bits,
        };
        WIDTHS.partition_point(|&width| width < bits)
    }

    fn write_even(self, values: &[i64], step: i64, out: &mut Vec<u8>) {
        let first = self.stored(values[0]);
        match values.len() {
            ..3 => self.write_uneven(values, out),
            count @ ..=10 if step == 0 => {
                let bytes = bits_of(first).div_ceil(8).max(1) as usize;
                out.push(((bytes - 1) << 3 | (count - 3)) as u8);
                out.extend_from_slice(&first.to_be_bytes()[8 - bytes..]);
            }
            count => {
                write_header(DELTA, 0, count, out);
                write_varint(first.into(), out);
                write_varint(zigzag(step).into(), out);
            }
        }
    }

    fn write_uneven(self, values: &[i64], out: &mut Vec<u8>) {
        vectorised(
            #[inline(always)]
            || self.write_smallest(values, out),
        );
    }

    /// Takes the smallest of the values themselves, their distances from the least, and their steps.
    #[inline(always)]
    fn write_smallest(self, values: &[i64], out: &mut Vec<u8>) {
        let (least, greatest) = extremes(values).expect("a run has values");
        let (count, mut numbers) = (values.len(), [0; LONGEST_RUN]);
        let cost = |code: usize, extra_bytes: usize| count * WIDTHS[code] as usize + 8 * extra_bytes;
        let direct = self.code(self.stored(least) | self.stored(greatest));
        // A base has a sign bit of its own, and patches need a bit above the width.
        let is_near = count > 2 && least.unsigned_abs() < 1 << 62 && greatest.abs_diff(least) < 1 << 56;
        let (based, base_bytes) = (self.code(greatest.abs_diff(least)), bits_of(least.unsigned_abs()) as usize / 8 + 1);
        let based_cost = if is_near { cost(based, 3 + base_bytes) } else { usize::MAX };

        // The first step gives the direction, and zero is upwards.
        if is_near && (values.is_sorted() || values[0] > values[1] && values.is_sorted_by(|a, b| a >= b)) {
            let steps = &mut numbers[..count - 2];
            steps.iter_mut().zip(values[1..].windows(2)).for_each(|(step, pair)| *step = pair[0].abs_diff(pair[1]));
            // The code of one bit means an even step here.
            let code = self.code(steps.iter().fold(2, |all, step| all | step));
            if cost(code, 2 + base_bytes) < based_cost.min(cost(direct, 0)) {
                write_header(DELTA, code, count, out);
                write_varint(self.stored(values[0]).into(), out);
                write_varint(zigzag(values[1] - values[0]).into(), out);
                return pack(steps, code, out);
            }
        }
        let numbers = &mut numbers[..count];
        // A base that changes from run to run hides repeats from a codec, so it must save more than a little.
        if based_cost < cost(direct, 0) - cost(direct, 0) / 16 {
            write_header(PATCHED, based, count, out);
            // Readers insist on a patch, so there is one, of two bits, that changes nothing.
            out.extend([(base_bytes as u8 - 1) << 5, 1]);
            let base = least.unsigned_abs() | u64::from(least < 0) << (base_bytes * 8 - 1);
            out.extend_from_slice(&base.to_be_bytes()[8 - base_bytes..]);
            numbers.iter_mut().zip(values).for_each(|(number, &value)| *number = value.wrapping_sub(least) as u64);
            pack(numbers, based, out);
            out.push(0);
        } else {
            write_header(DIRECT, direct, count, out);
            numbers.iter_mut().zip(values).for_each(|(number, &value)| *number = self.stored(value));
            pack(numbers, direct, out);
        }
    }
}

const DIRECT: usize = 1;
const PATCHED: usize = 2;
const DELTA: usize = 3;

fn write_header(form: usize, code: usize, count: usize, out: &mut Vec<u8>) {
    out.extend(((form << 14 | code << 9 | (count - 1)) as u16).to_be_bytes());
}

fn pack(numbers: &[u64], code: usize, out: &mut Vec<u8>) {
    type Pack = fn(&[[u64; 8]], &mut Vec<u8>);
    const BY_CODE: [Pack; 32] = for_each_width!(pack_eights);
    let end = out.len() + (numbers.len() * WIDTHS[code] as usize).div_ceil(8);
    let ((eights, rest), mut last) = (numbers.as_chunks(), [0; 8]);
    last[..rest.len()].copy_from_slice(rest);
    BY_CODE[code](eights, out);
    BY_CODE[code](&[last], out);
    out.truncate(end);
}

fn pack_eights<const WIDTH: usize>(eights: &[[u64; 8]], out: &mut Vec<u8>) {
    for eight in eights {
        let mut words = [0u64; 9];
        for (index, &number) in eight.iter().enumerate() {
            let placed = u128::from(number) << (128 - WIDTH - index * WIDTH % 64);
            words[index * WIDTH / 64] |= (placed >> 64) as u64;
            words[index * WIDTH / 64 + 1] |= placed as u64;
        }
        out.extend_from_slice(&words.map(u64::to_be_bytes).as_flattened()[..WIDTH]);
    }
}
