//! Decoding runs of bytes, bits and integers. Output grows only as the input bears it out.

use arrow_buffer::BooleanBuffer;

use super::input::{ENDS_EARLY, Input, Positions, next_position};
use crate::orc::{Decoded, Fault, Sign, WIDTHS, for_each_width, vectorised};

/// No run is longer, in bytes or in values.
const RUN_BYTES: usize = 4400;
const RUN_VALUES: usize = 512;

/// Appends the values of the run at the start of the input, and passes it.
type DecodeRun<T> = fn(&mut &[u8], &mut Vec<T>) -> Option<()>;

pub(super) struct Runs<T> {
    input: Input,
    decode: DecodeRun<T>,
    /// The rest of the last run.
    spare: Vec<T>,
}

impl Runs<u8> {
    pub(super) fn bytes(input: Input) -> Self {
        Self { input, decode: byte_run, spare: Vec::new() }
    }
}

impl Runs<i64> {
    pub(super) fn integers(input: Input, is_second_version: bool, sign: Sign) -> Self {
        let decode: DecodeRun<i64> = match (is_second_version, sign) {
            (false, Sign::Signed) => first_version_run::<true>,
            (false, Sign::Unsigned) => first_version_run::<false>,
            (true, Sign::Signed) => second_version_run::<true>,
            (true, Sign::Unsigned) => second_version_run::<false>,
        };
        Self { input, decode, spare: Vec::new() }
    }
}

impl<T: Copy> Runs<T> {
    pub(super) fn read(&mut self, count: usize) -> Decoded<Vec<T>> {
        let mut values = Vec::with_capacity(count.min(1 << 16) + RUN_VALUES + 8);
        values.append(&mut self.spare);
        while values.len() < count {
            let all = self.input.peek(RUN_BYTES)?;
            let mut rest = all;
            loop {
                let fault = if rest.is_empty() { ENDS_EARLY } else { Fault::Corrupt("a run of values is malformed") };
                (self.decode)(&mut rest, &mut values).ok_or(fault)?;
                if values.len() >= count || rest.len() < RUN_BYTES {
                    break;
                }
            }
            let used = all.len() - rest.len();
            self.input.advance(used);
        }
        self.spare.extend(values.drain(count..));
        Ok(values)
    }

    pub(super) fn seek(&mut self, positions: &mut Positions) -> Decoded<()> {
        self.input.seek(positions)?;
        self.spare.clear();
        self.read(next_position(positions)?).map(drop)
    }
}

/// Runs of bytes, each with its first bit highest.
pub(super) struct Bits {
    bytes: Runs<u8>,
    last: u8,
    /// How many bits of the last byte are unread.
    left: usize,
}

impl Bits {
    pub(super) fn new(input: Input) -> Self {
        Self { bytes: Runs::bytes(input), last: 0, left: 0 }
    }

    pub(super) fn read(&mut self, count: usize) -> Decoded<BooleanBuffer> {
        let fresh = self.bytes.read(count.saturating_sub(self.left).div_ceil(8))?;
        let bytes: Vec<u8> = std::iter::once(self.last).chain(fresh.iter().map(|byte| byte.reverse_bits())).collect();
        let offset = 8 - self.left;
        (self.last, self.left) = (bytes[fresh.len()], bytes.len() * 8 - offset - count);
        Ok(BooleanBuffer::new(bytes.into(), offset, count))
    }

    pub(super) fn seek(&mut self, positions: &mut Positions) -> Decoded<()> {
        self.bytes.seek(positions)?;
        self.left = 0;
        self.read(next_position(positions)?).map(drop)
    }
}

fn byte(input: &mut &[u8]) -> Option<usize> {
    input.split_off_first().map(|&byte| byte.into())
}

fn byte_run(input: &mut &[u8], out: &mut Vec<u8>) -> Option<()> {
    match byte(input)? {
        head @ ..128 => out.resize(out.len() + head + 3, byte(input)? as u8),
        head => out.extend_from_slice(input.split_off(..256 - head)?),
    }
    Some(())
}

/// An integer in groups of seven bits, lowest first.
#[inline]
pub(super) fn varint(input: &mut &[u8]) -> Option<u128> {
    if let Some(&word) = input.first_chunk() {
        let word = u64::from_le_bytes(word);
        let ends = !word & 0x8080_8080_8080_8080;
        if ends != 0 {
            *input = &input[ends.trailing_zeros() as usize / 8 + 1..];
            let word = word & (ends ^ (ends - 1));
            let word = word & 0x007f_007f_007f_007f | (word & 0x7f00_7f00_7f00_7f00) >> 1;
            let word = word & 0x0000_3fff_0000_3fff | (word & 0x3fff_0000_3fff_0000) >> 2;
            return Some((word & 0x0fff_ffff | word >> 32 << 28).into());
        }
    }
    let mut value = 0;
    for shift in (0..128).step_by(7) {
        let byte = byte(input)? as u128;
        if (byte & 127).leading_zeros() < shift {
            break;
        }
        value |= (byte & 127) << shift;
        if byte < 128 {
            return Some(value);
        }
    }
    None
}

/// Signed values keep their sign in the lowest bit.
#[inline(always)]
fn value_of<const SIGNED: bool>(stored: u64) -> i64 {
    if SIGNED { (stored >> 1) as i64 ^ -((stored & 1) as i64) } else { stored as i64 }
}

fn integer<const SIGNED: bool>(input: &mut &[u8]) -> Option<i64> {
    varint(input).map(|stored| value_of::<SIGNED>(stored as u64))
}

fn steps(first: i64, step: i64, count: usize, out: &mut Vec<i64>) {
    let mut next = first;
    out.extend((0..count).map(move |_| {
        let value = next;
        next = next.wrapping_add(step);
        value
    }));
}

fn first_version_run<const SIGNED: bool>(input: &mut &[u8], out: &mut Vec<i64>) -> Option<()> {
    match byte(input)? {
        head @ ..128 => {
            let step = byte(input)? as i8;
            steps(integer::<SIGNED>(input)?, step.into(), head + 3, out);
        }
        head => {
            for _ in head..256 {
                out.push(integer::<SIGNED>(input)?);
            }
        }
    }
    Some(())
}

fn big_endian(input: &mut &[u8], bytes: usize) -> Option<u64> {
    Some(input.split_off(..bytes)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

fn second_version_run<const SIGNED: bool>(input: &mut &[u8], out: &mut Vec<i64>) -> Option<()> {
    let (head, start) = (byte(input)?, out.len());
    if head >> 6 == 0 {
        out.resize(start + (head & 7) + 3, value_of::<SIGNED>(big_endian(input, (head >> 3) + 1)?));
        return Some(());
    }
    let (code, count) = (head >> 1 & 31, ((head & 1) << 8 | byte(input)?) + 1);
    match head >> 6 {
        1 => unpack(input, code, count, SIGNED, out)?,
        2 => patched_run(input, code, count, out)?,
        _ => {
            let (first, step) = (integer::<SIGNED>(input)?, integer::<true>(input)?);
            if code == 0 {
                steps(first, step, count, out);
                return Some(());
            }
            let (mut last, sign) = (first.wrapping_add(step), if step < 0 { -1 } else { 1 });
            out.extend([first, last]);
            unpack(input, code, count.checked_sub(2)?, false, out)?;
            for value in &mut out[start + 2..] {
                last = last.wrapping_add(value.wrapping_mul(sign));
                *value = last;
            }
        }
    }
    Some(())
}

/// Distances from a base, of which the few that are too wide have their high bits in a list.
fn patched_run(input: &mut &[u8], code: usize, count: usize, out: &mut Vec<i64>) -> Option<()> {
    let (third, fourth, start) = (byte(input)?, byte(input)?, out.len());
    let (base_bytes, patch_bits, gap_bits) = ((third >> 5) + 1, WIDTHS[third & 31], (fourth >> 5) as u32 + 1);
    let (stored, sign) = (big_endian(input, base_bytes)?, 1 << (base_bytes * 8 - 1));
    let base = if stored & sign == 0 { stored as i64 } else { -((stored ^ sign) as i64) };
    unpack(input, code, count, false, out)?;
    unpack(input, WIDTHS.iter().position(|&width| width >= patch_bits + gap_bits)?, fourth & 31, false, out)?;
    let (values, patches) = out[start..].split_at_mut(count);
    let mut at = 0;
    for &mut patch in patches {
        at += (patch as u64 >> patch_bits) as usize;
        *values.get_mut(at)? |= (patch & ((1 << patch_bits) - 1)).unbounded_shl(WIDTHS[code]);
    }
    values.iter_mut().for_each(|value| *value = value.wrapping_add(base));
    out.truncate(start + count);
    Some(())
}

/// Appends values of the width that has this code, packed with the first highest.
fn unpack(input: &mut &[u8], code: usize, count: usize, is_signed: bool, out: &mut Vec<i64>) -> Option<()> {
    type Unpack = fn(&[u8], usize, u64, &mut Vec<i64>);
    const BY_CODE: [Unpack; 32] = for_each_width!(unpack_eights);
    let (all, start) = (*input, out.len());
    input.split_off(..(count * WIDTHS[code] as usize).div_ceil(8))?;
    BY_CODE[code](all, count.div_ceil(8), is_signed.into(), out);
    out.truncate(start + count);
    Some(())
}

/// Eight values fill whole bytes, so every load and shift is known in advance. Narrow values share a load.
fn unpack_eights<const WIDTH: usize>(input: &[u8], groups: usize, sign_bits: u64, out: &mut Vec<i64>) {
    #[inline(always)]
    fn eight<const WIDTH: usize>(bytes: &[u8; 72], sign_bits: u64) -> [i64; 8] {
        let (sharing, mut values) = (if WIDTH > 32 { 1 } else { 8 / WIDTH.div_ceil(8).next_power_of_two() }, [0; 8]);
        for (index, value) in values.iter_mut().enumerate() {
            let first_byte = index / sharing * sharing * WIDTH / 8;
            let word = u64::from_be_bytes(*bytes[first_byte..].first_chunk().expect("the last word fits"));
            let stored = word >> (64 - WIDTH - (index * WIDTH - 8 * first_byte)) & u64::MAX >> (64 - WIDTH);
            *value = (stored >> sign_bits) as i64 ^ -((stored & sign_bits) as i64);
        }
        values
    }
    vectorised(
        #[inline(always)]
        || {
            let mut values = std::mem::take(out);
            for group in 0..groups {
                let (bytes, spare) = (&input[group * WIDTH..], &mut None);
                let bytes = bytes.first_chunk().unwrap_or_else(|| spare.insert(padded(bytes)));
                values.extend_from_slice(&eight::<WIDTH>(bytes, sign_bits));
            }
            *out = values;
        },
    );
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; 72] {
    let mut padded = [0; 72];
    padded[..bytes.len()].copy_from_slice(bytes);
    padded
}
