//! Unpacking Snappy, which most Parquet files use.
//!
//! The `snap` crate branches on the kind of each element, and on text half of those branches are mispredicted. Here a
//! short literal and a short copy take the same path: both move a fixed number of bytes from a selected address.

#![allow(unsafe_code)]

use super::bits::padded;
use super::thrift::read_varint;

/// The bytes that the short path moves.
const MOVE: usize = 32;

/// Nothing, unless the bytes unpack to exactly `size`.
pub(super) fn unpack(mut packed: &[u8], size: usize) -> Option<Vec<u8>> {
    // Three bytes make 64 at the most.
    (read_varint(&mut packed).ok()? == size as u64 && size <= 22 * packed.len()).then_some(())?;
    let mut page = Vec::with_capacity(size + MOVE);
    while !packed.is_empty() {
        packed = &packed[short_elements(packed, &mut page, size)..];
        any_element(&mut packed, &mut page, size)?;
    }
    (page.len() == size).then_some(page)
}

/// Unpacks elements until one is long, overlaps itself, is invalid or is near the end, and gives the bytes that they
/// took. At least one byte is left.
fn short_elements(packed: &[u8], page: &mut Vec<u8>, size: usize) -> usize {
    /// For each tag: the length that it makes, the bytes of its offset, and the part of the offset that it holds.
    const TAGS: [(u8, u16, u16); 256] = {
        let (mut tags, mut tag) = ([(u8::MAX, 0, 0); 256], 0);
        while tag < 256 {
            tags[tag] = match tag & 3 {
                0 => ((tag >> 2) as u8 + 1, 0, 0),
                1 => ((tag >> 2 & 7) as u8 + 4, 0xFF, (tag >> 5 << 8) as u16),
                2 => ((tag >> 2) as u8 + 1, 0xFFFF, 0),
                _ => tags[tag],
            };
            tag += 1;
        }
        tags
    };
    assert!(page.capacity() >= size + MOVE, "the page was made with room to spare");
    let (start, mut read, mut written) = (page.as_mut_ptr(), 0, page.len());
    while read + MOVE + 1 < packed.len() && written <= size {
        let element: &[u8; MOVE + 1] = packed[read..].first_chunk().expect("that many bytes are left");
        let (tag, (length, mask, high)) = (usize::from(element[0]), TAGS[usize::from(element[0])]);
        let (length, offset) =
            (usize::from(length), usize::from(u16::from_le_bytes([element[1], element[2]]) & mask | high));
        let is_literal = tag & 3 == 0;
        let least_offset = std::hint::select_unpredictable(is_literal, 0, length);
        if length > MOVE || offset < least_offset || offset > written {
            break;
        }
        // SAFETY: `written` is at most `size`, so `MOVE` bytes from there, or from `offset` before, are inside the
        // allocation, and a literal has as many in `element`. The copy is untyped and may overlap. Its first `length`
        // bytes were initialised, since a copy's offset is at least its length.
        unsafe {
            let to = start.add(written);
            std::ptr::copy(
                std::hint::select_unpredictable(is_literal, element[1..].as_ptr(), to.sub(offset)),
                to,
                MOVE,
            );
        }
        written += length;
        read += 1 + std::hint::select_unpredictable(is_literal, (tag >> 2) + 1, tag & 3);
    }
    // SAFETY: every byte before `written` has been initialised, and it is at most `size + MOVE`.
    unsafe { page.set_len(written) };
    read
}

/// The plain twin, which takes any one element.
fn any_element(packed: &mut &[u8], page: &mut Vec<u8>, size: usize) -> Option<()> {
    let tag = usize::from(*packed.split_off_first()?);
    let mut number = |bytes: usize| Some(u32::from_le_bytes(padded(packed.split_off(..bytes)?)) as usize);
    let (length, offset) = match (tag & 3, tag >> 2) {
        (0, short @ ..60) => (short + 1, None),
        (0, long) => (number(long - 59)? + 1, None),
        (1, rest) => ((rest & 7) + 4, Some(rest >> 3 << 8 | number(1)?)),
        (kind, rest) => (rest + 1, Some(number(2 * kind - 2)?)),
    };
    let end = Some(page.len() + length).filter(|&end| end <= size)?;
    let Some(offset) = offset else { return packed.split_off(..length).map(|literal| page.extend_from_slice(literal)) };
    let from = page.len().checked_sub(offset).filter(|_| offset > 0)?;
    while page.len() < end {
        page.extend_from_within(from..page.len().min(from + end - page.len()));
    }
    Some(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_the_library_on_sound_and_damaged_input() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let words: Vec<Vec<u8>> = (0..rng.u8(1..20))
                .map(|_| (0..rng.usize(1..90) / rng.usize(1..9)).map(|_| rng.u8(..)).collect())
                .collect();
            let text: Vec<u8> = (0..rng.u8(..)).flat_map(|_| words[rng.usize(..words.len())].clone()).collect();
            let mut packed = snap::raw::Encoder::new().compress_vec(&text).unwrap();
            assert_eq!(super::unpack(&packed, text.len()).as_ref(), Some(&text));
            if packed.len() > 3 {
                let at = rng.usize(3..packed.len());
                packed[at] = rng.u8(..);
                assert_eq!(super::unpack(&packed, text.len()), snap::raw::Decoder::new().decompress_vec(&packed).ok());
            }
        }
    }
}
