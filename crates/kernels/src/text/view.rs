//! Reads and makes Arrow's string views without a branch on whether a value is inline, and without validating again
//! what is valid by construction.
//!
//! A view is 16 bytes: the length, then the text itself if it has at most 12 bytes, or else its first four, the
//! number of its buffer and its offset there.
#![allow(unsafe_code)]

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BinaryViewArray, StringViewArray};
use arrow_buffer::{Buffer, NullBuffer};

use super::window::{Window, load};
use crate::datum::Datum;
use crate::fault::{Result, check_bytes};

const INLINE: usize = 12;

/// A string, and the memory after it, which a wide load may read and then ignore.
#[derive(Clone, Copy, Default)]
pub(crate) struct Text<'a> {
    /// Its first `len` bytes are UTF-8.
    room: &'a [u8],
    len: usize,
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self { room: text.as_bytes(), len: text.len() }
    }
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn bytes(self) -> &'a [u8] {
        &self.room[..self.len]
    }

    #[inline(always)]
    pub(crate) fn as_str(self) -> &'a str {
        // SAFETY: a `Text` is made only from a `str`, a value of a string array, or a checked slice of another.
        unsafe { std::str::from_utf8_unchecked(self.bytes()) }
    }

    /// Panics unless the range is of whole characters.
    #[inline(always)]
    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        let boundary = |at: usize| (at == self.len) | (self.room.get(at).copied().unwrap_or(0) as i8 >= -0x40);
        assert!((range.start <= range.end) & (range.end <= self.len) & boundary(range.start) & boundary(range.end));
        Self { room: &self.room[range.start..], len: range.end - range.start }
    }

    /// The bytes from `at`, running on past the end of the text.
    #[inline(always)]
    pub(super) fn window(self, at: usize) -> Window {
        Window::new(&self.room[at..])
    }

    #[inline(always)]
    pub(super) fn load<const N: usize>(self, at: usize) -> [u8; N] {
        load(&self.room[at..])
    }
}

/// The values of a string array.
pub(crate) struct Texts<'a> {
    views: &'a [u128],
    /// The views themselves, where inline values lie, then the data buffers.
    memory: Vec<&'a [u8]>,
}

impl<'a> Texts<'a> {
    pub(crate) fn new(array: &'a StringViewArray) -> Self {
        let buffers = [array.views().inner()].into_iter().chain(array.data_buffers().iter());
        Self { views: array.views(), memory: buffers.map(Buffer::as_slice).collect() }
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> Text<'a> {
        let view = self.views[index];
        let len = view as u32 as usize;
        let buffer = select_unpredictable(len <= INLINE, 0, (view >> 64) as u32 as usize + 1);
        let offset = select_unpredictable(len <= INLINE, index * 16 + 4, (view >> 96) as usize);
        Text { room: &self.memory[buffer][offset..], len }
    }
}

/// The view of the first `len` bytes of `room`, which lies at `place`: a buffer's number under an offset.
#[inline(always)]
fn view(room: &[u8], len: usize, place: u64) -> u128 {
    const MASKS: [u128; INLINE + 1] = {
        let (mut masks, mut len) = ([0; INLINE + 1], 0);
        while len <= INLINE {
            masks[len] = (1 << (8 * len)) - 1;
            len += 1;
        }
        masks
    };
    let inline = (u128::from_le_bytes(load(room)) & MASKS[len.min(INLINE)]) << 32;
    let high = select_unpredictable(len <= INLINE, (inline >> 64) as u64, place);
    u128::from(high) << 64 | u128::from(inline as u64 | len as u64)
}

/// Collects parts of each row's text as views of the same buffers.
pub(crate) struct Pieces<'a> {
    views: Vec<u128>,
    text: Text<'a>,
    place: u64,
    /// Text that is in no buffer of the source. It becomes the buffer numbered `fresh_number`.
    fresh: Vec<u8>,
    fresh_number: u64,
    nulls: Vec<usize>,
}

impl Pieces<'_> {
    /// Adds a part of the row's text.
    #[inline(always)]
    pub(crate) fn push(&mut self, range: Range<usize>) {
        let place = self.place.wrapping_add((range.start as u64) << 32);
        let piece = self.text.slice(range);
        self.views.push(view(piece.room, piece.len, place));
    }

    pub(crate) fn push_other(&mut self, text: &str) -> Result<()> {
        check_bytes(text.len(), self.fresh.len() + text.len())?;
        self.views.push(view(text.as_bytes(), text.len(), (self.fresh.len() as u64) << 32 | self.fresh_number));
        if text.len() > INLINE {
            self.fresh.extend_from_slice(text.as_bytes());
        }
        Ok(())
    }

    pub(crate) fn push_null(&mut self) {
        self.nulls.push(self.views.len());
        self.views.push(0);
    }

    /// How many there are so far, of all rows.
    #[inline(always)]
    pub(crate) fn count(&self) -> usize {
        self.views.len()
    }
}

/// The column of the pieces that `cut` takes from each row's text.
#[inline(always)]
pub(crate) fn cut_texts<'a>(
    source: &'a Datum,
    rows: usize,
    mut cut: impl FnMut(usize, Text<'a>, &mut Pieces<'a>) -> Result<()>,
) -> Result<ArrayRef> {
    let (array, mask) = (source.array.as_string_view(), source.mask());
    let (texts, fresh_number) = (Texts::new(array), array.data_buffers().len() as u64);
    let (views, text) = (Vec::with_capacity(rows), Text::default());
    let mut pieces = Pieces { views, text, place: 0, fresh: Vec::new(), fresh_number, nulls: Vec::new() };
    for row in 0..rows {
        // The place of an inline text is nonsense, but every piece of it is inline too.
        (pieces.text, pieces.place) = (texts.get(row & mask), (texts.views[row & mask] >> 64) as u64);
        cut(row, pieces.text, &mut pieces)?;
    }
    Ok(pieces.finish(array))
}

impl Pieces<'_> {
    fn finish(self, source: &StringViewArray) -> ArrayRef {
        let mut buffers = source.data_buffers().to_vec();
        if !self.fresh.is_empty() {
            buffers.push(Buffer::from_vec(self.fresh));
        }
        let nulls = (!self.nulls.is_empty()).then(|| {
            let mut valid = vec![true; self.views.len()];
            self.nulls.iter().for_each(|&index| valid[index] = false);
            NullBuffer::from(valid)
        });
        // SAFETY: each view is of whole characters of a value in `source`, whose buffers keep their numbers, or of a
        // `str` in the buffer after those.
        Arc::new(unsafe { StringViewArray::new_unchecked(self.views.into(), buffers, nulls) })
    }
}

/// Writes one new value after another into one buffer.
pub(crate) struct Writer {
    /// Append a few bytes here, and anything long through the methods, which check the size first.
    pub(crate) bytes: Vec<u8>,
    start: usize,
    /// The last one written, and where it ended.
    high_surrogate: Option<(u16, usize)>,
}

impl Writer {
    /// Checks that the value may grow by so much.
    #[inline(always)]
    pub(crate) fn allow(&self, more: usize) -> Result<()> {
        let total = self.bytes.len().saturating_add(more);
        check_bytes(total - self.start, total)
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.allow(bytes.as_ref().len())?;
        self.bytes.extend_from_slice(bytes.as_ref());
        Ok(())
    }

    /// Copies short text with one fixed move in place of a call.
    #[inline(always)]
    pub(crate) fn push_text(&mut self, text: Text) -> Result<()> {
        match text.room.first_chunk::<64>() {
            Some(chunk) if text.len <= 64 => {
                self.allow(text.len)?;
                let end = self.bytes.len() + text.len;
                self.bytes.extend_from_slice(chunk);
                self.bytes.truncate(end);
                Ok(())
            }
            _ => self.push(text.bytes()),
        }
    }

    /// Copies text through a function of its bytes, a vector at a time.
    #[inline(always)]
    pub(crate) fn push_mapped(&mut self, text: Text, map: impl Fn(u8) -> u8) {
        let (mut at, end) = (0, self.bytes.len() + text.len);
        while at == 0 || at < text.len {
            let mut chunk = text.load::<32>(at);
            chunk.iter_mut().for_each(|byte| *byte = map(*byte));
            self.bytes.extend_from_slice(&chunk);
            at += chunk.len();
        }
        self.bytes.truncate(end);
    }

    /// Writes a UTF-16 unit. Half of a surrogate pair is U+FFFD until the other half is written straight after it.
    pub(crate) fn push_unit(&mut self, unit: u16) {
        let high = self.high_surrogate.take().filter(|&(_, end)| end == self.bytes.len() && end > self.start);
        if let Some(Ok(pair)) = high.and_then(|(high, _)| char::decode_utf16([high, unit]).next()) {
            self.bytes.truncate(self.bytes.len() - char::REPLACEMENT_CHARACTER.len_utf8());
            return self.push_char(pair);
        }
        self.push_char(char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER));
        self.high_surrogate = (0xd800..0xdc00).contains(&unit).then_some((unit, self.bytes.len()));
    }

    /// Pads what was written from `start` to a width in UTF-16 units: on the left, or on the right if it is negative.
    pub(crate) fn align(&mut self, start: usize, width: i32) -> Result<()> {
        let missing = (width.unsigned_abs() as usize).saturating_sub(super::units::count_units(&self.bytes[start..]));
        self.repeat(' ', missing)?;
        if width > 0 {
            self.bytes[start..].rotate_right(missing);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn push_char(&mut self, character: char) {
        self.bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    }

    pub(crate) fn repeat(&mut self, character: char, count: usize) -> Result<()> {
        self.allow(count.saturating_mul(character.len_utf8()))?;
        match u8::try_from(character) {
            Ok(byte @ ..0x80) => self.bytes.resize(self.bytes.len() + count, byte),
            _ => (0..count).for_each(|_| self.push_char(character)),
        }
        Ok(())
    }

    /// Where each value ends, and the bytes of all. Views are made afterwards, when the stores have settled.
    #[inline(always)]
    fn run(rows: usize, mut write: impl FnMut(usize, &mut Writer) -> Result<()>) -> Result<(Vec<u32>, Vec<u8>)> {
        let mut writer = Writer { bytes: Vec::with_capacity(rows * 24 + 64), start: 0, high_surrogate: None };
        let mut ends = vec![0; rows];
        for (row, end) in ends.iter_mut().enumerate() {
            write(row, &mut writer)?;
            writer.allow(0)?;
            writer.start = writer.bytes.len();
            *end = writer.start as u32;
        }
        Ok((ends, writer.bytes))
    }
}

fn binary_array(ends: &[u32], mut bytes: Vec<u8>, mut inspect: impl FnMut(u8)) -> BinaryViewArray {
    bytes.extend_from_slice(&[0; 64]);
    let (mut start, mut longest) = (0, 0);
    let next = |&end: &u32| {
        let (room, len) = (&bytes[start..end as usize + 16], end as usize - start);
        let view = view(room, len, (start as u64) << 32);
        inspect(room[0]);
        (start, longest) = (end as usize, longest.max(len));
        view
    };
    let views: Vec<u128> = ends.iter().map(next).collect();
    let buffers = if longest > INLINE { vec![Buffer::from_vec(bytes)] } else { Vec::new() };
    // SAFETY: each view was made from a checked slice of the one buffer, which is kept if any view points into it.
    unsafe { BinaryViewArray::new_unchecked(views.into(), buffers, None) }
}

fn string_array(ends: &[u32], bytes: Vec<u8>) -> ArrayRef {
    let mut valid = simdutf8::basic::from_utf8(&bytes).is_ok();
    let array = binary_array(ends, bytes, |first| valid &= first as i8 >= -0x40);
    assert!(valid, "kernels write whole characters of UTF-8");
    // SAFETY: the values lie end to end in valid UTF-8, and each begins at the start of a character.
    Arc::new(unsafe { array.to_string_view_unchecked() })
}

/// The column of the text that `write` gives for each row.
#[inline(always)]
pub(crate) fn write_texts(rows: usize, write: impl FnMut(usize, &mut Writer) -> Result<()>) -> Result<ArrayRef> {
    Writer::run(rows, write).map(|(ends, bytes)| string_array(&ends, bytes))
}

#[inline(always)]
pub(crate) fn write_bytes(rows: usize, write: impl FnMut(usize, &mut Writer) -> Result<()>) -> Result<ArrayRef> {
    Writer::run(rows, write).map(|(ends, bytes)| Arc::new(binary_array(&ends, bytes, |_| {})) as ArrayRef)
}

/// Maps the bytes of a column whose values are all inline and ASCII, in their views. Gives nothing for any other
/// column, or if `map` leaves ASCII or moves zero.
#[inline(always)]
pub(super) fn map_inline_ascii(array: &StringViewArray, map: impl Fn(u8) -> u8) -> Option<ArrayRef> {
    const LENGTH: u128 = u32::MAX as u128;
    if map(0) != 0 || array.views().iter().fold(0, |longest, &view| longest.max(view as u32)) as usize > INLINE {
        return None;
    }
    let mut seen = 0;
    let convert = |&view: &u128| {
        let mapped = u128::from_le_bytes(view.to_le_bytes().map(&map));
        seen |= view | mapped;
        mapped & !LENGTH | view & LENGTH
    };
    let views: Vec<u128> = array.views().iter().map(convert).collect();
    let nulls = arrow_array::Array::nulls(array).cloned();
    seen.to_le_bytes().is_ascii().then(|| {
        // SAFETY: every view is inline, has kept its length and its padding of zeros, and holds ASCII.
        Arc::new(unsafe { StringViewArray::new_unchecked(views.into(), Vec::new(), nulls) }) as ArrayRef
    })
}
