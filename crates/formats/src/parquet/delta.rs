//! `DELTA_BINARY_PACKED`: the differences between neighbours, less the least in their block, bit-packed.

use towada_ir::limits;

use super::bits::{pack, padded, unpack, width_of};
use super::thrift::{read_varint, read_zigzag, write_varint, write_zigzag};
use super::{Flaw, Result, ensure};

const BLOCK: usize = 256;
const MINIBLOCK: usize = 64;

/// An integer whose differences wrap at its own width.
pub(super) trait Integer: Copy + Default + Ord + Into<i64> {
    fn wrapped(number: i64) -> Self;
    fn minus(self, other: Self) -> Self;
    fn unsigned(self) -> u64;
}

macro_rules! integer {
    ($signed:ty, $unsigned:ty) => {
        impl Integer for $signed {
            #[inline(always)]
            fn wrapped(number: i64) -> Self {
                number as Self
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn unsigned(self) -> u64 {
                self as $unsigned as u64
            }
        }
    };
}

integer!(i32, u32);
integer!(i64, u64);

/// The least difference between neighbours, and by how much each exceeds it. There is one number more than a block.
#[inline(always)]
fn excesses<T: Integer>(numbers: &[T]) -> (T, [u64; BLOCK]) {
    let steps = || numbers[1..].iter().zip(numbers).map(|(next, &last)| next.minus(last));
    let (least, mut excesses) = (steps().min().unwrap_or_default(), [0; BLOCK]);
    excesses.iter_mut().zip(steps()).for_each(|(excess, step)| *excess = step.minus(least).unsigned());
    (least, excesses)
}

#[inline(always)]
fn width_of_all(excesses: &[u64]) -> usize {
    width_of(excesses.iter().fold(0, |all, excess| all | excess))
}

/// About how many bytes [`write`] would append, from a sample of blocks.
pub(super) fn estimate<T: Integer>(numbers: &[T]) -> usize {
    let starts = (0..numbers.len()).step_by(BLOCK.max(numbers.len() / 16));
    let block_bits = |start: usize| {
        let (_, excesses) = excesses(&numbers[start..numbers.len().min(start + BLOCK + 1)]);
        64 + excesses.chunks(MINIBLOCK).map(|part| width_of_all(part) * MINIBLOCK).sum::<usize>()
    };
    let sampled = starts.len().max(1);
    8 + starts.map(block_bits).sum::<usize>() / 8 * numbers.len().div_ceil(BLOCK) / sampled
}

#[inline(always)]
pub(super) fn write<T: Integer>(numbers: &[T], out: &mut Vec<u8>) {
    [BLOCK, BLOCK / MINIBLOCK, numbers.len()].into_iter().for_each(|count| write_varint(count as u64, out));
    write_zigzag(numbers.first().map_or(0, |&first| first.into()), out);
    for start in (0..numbers.len().saturating_sub(1)).step_by(BLOCK) {
        let (least, excesses) = excesses(&numbers[start..numbers.len().min(start + BLOCK + 1)]);
        let parts = excesses.as_chunks::<MINIBLOCK>().0;
        let widths: [u8; BLOCK / MINIBLOCK] = std::array::from_fn(|part| width_of_all(&parts[part]) as u8);
        write_zigzag(least.into(), out);
        out.extend_from_slice(&widths);
        parts.iter().zip(widths).for_each(|(part, width)| pack(part, width.into(), out));
    }
}

/// Reads at most `most` numbers, and leaves `bytes` after them.
pub(super) fn read<T: Integer>(bytes: &mut &[u8], most: usize) -> Result<Vec<T>> {
    let (block, parts, count) =
        (read_varint(bytes)? as usize, read_varint(bytes)? as usize, read_varint(bytes)? as usize);
    let part = block.checked_div(parts).unwrap_or(0);
    ensure(part > 0 && part % 8 == 0 && block < 1 << 31 && count <= most, "a delta encoding has an invalid header")?;
    if count > limits::DECOMPRESSION.max / 16 {
        return Err(Flaw::refused(limits::DECOMPRESSION.exceeded("a page has too many values")));
    }
    let mut last = read_zigzag(bytes)?;
    let mut numbers = Vec::with_capacity(count.min(64 * bytes.len()));
    numbers.extend((count > 0).then(|| T::wrapped(last)));
    let mut groups = [[0; 8]; 32];
    while numbers.len() < count {
        let least = read_zigzag(bytes)?;
        for &width in bytes.split_off(..parts).ok_or(Flaw::EndsEarly)? {
            let (width, wanted) = (usize::from(width), part.min(count - numbers.len()));
            if wanted == 0 {
                break;
            }
            ensure(width <= 64 && (wanted * width).div_ceil(8) <= bytes.len(), "a delta encoding ends early")?;
            let mut next = |excess: u64| {
                last = last.wrapping_add(least.wrapping_add(excess as i64));
                T::wrapped(last)
            };
            if width > 32 {
                let bits =
                    |index: usize| u128::from_le_bytes(padded(&bytes[index * width / 8..])) >> (index * width % 8);
                numbers.extend((0..wanted).map(|index| next(bits(index) as u64 & u64::MAX >> (64 - width))));
            }
            for start in (0..if width > 32 { 0 } else { wanted }).step_by(8 * groups.len()) {
                let length = (wanted - start).min(8 * groups.len());
                unpack(&bytes[start / 8 * width..], width, &mut groups[..length.div_ceil(8)]);
                numbers.extend(groups.as_flattened()[..length].iter().map(|&excess| next(excess.into())));
            }
            *bytes = bytes.get(part / 8 * width..).unwrap_or_default();
        }
    }
    Ok(numbers)
}
