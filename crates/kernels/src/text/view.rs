//! Reads and makes Arrow's string views without a branch on whether a value is inline, and without validating again
//! what is valid by construction.
//!
//! A view is 16 bytes: the length, then the text itself if it has at most 12 bytes, or else its first four, the
//! number of its buffer and its offset there.
#![allow(unsafe_code)]

use std::hint::select_unpredictable;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BinaryViewArray, StringViewArray};
use arrow_buffer::{Buffer, MutableBuffer, NullBuffer};

use super::window::{Bytes, WIDTH, head, padded};
use crate::datum::Datum;
use crate::fault::{Result, check_bytes};

const INLINE: usize = 12;

/// A string, and the memory after it, which a wide load may read and then ignore.
///
/// It is two words, so that it passes in registers. With three it is copied through the stack for every row, and the
/// wide load of narrow stores stalls the loop.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    start: NonNull<u8>,
    /// The bytes of UTF-8, under those that may be read, which are no fewer.
    sizes: u64,
    memory: PhantomData<&'a [u8]>,
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        assert!(u32::try_from(text.len()).is_ok(), "every text is within the limit on values");
        Self::new(text.as_bytes(), text.len())
    }
}

impl Default for Text<'_> {
    fn default() -> Self {
        Self::new(&[0; WIDTH], 0)
    }
}

impl<'a> Text<'a> {
    /// The first `len` bytes of `room` must be UTF-8, and under 4 GiB.
    #[inline(always)]
    fn new(room: &'a [u8], len: usize) -> Self {
        let readable = room.len().min(u32::MAX as usize);
        Self { start: NonNull::from(room).cast(), sizes: (readable as u64) << 32 | len as u64, memory: PhantomData }
    }

    #[inline(always)]
    fn room(self) -> &'a [u8] {
        // SAFETY: `new` took the start and at most the length of a slice that lives for `'a`.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), (self.sizes >> 32) as usize) }
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.sizes as u32 as usize
    }

    #[inline(always)]
    pub(crate) fn bytes(self) -> &'a [u8] {
        &self.room()[..self.len()]
    }

    #[inline(always)]
    pub(crate) fn as_str(self) -> &'a str {
        // SAFETY: a `Text` is made only from a `str`, a value of a string array, or a checked slice of another.
        unsafe { std::str::from_utf8_unchecked(self.bytes()) }
    }

    /// Panics unless the range is of whole characters.
    #[inline(always)]
    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        // The signs of the tests are combined, since a branch on whether a piece is the last would be mispredicted.
        let inside = |at: usize| {
            (self.room().get(at).map_or(0, |&byte| byte as i8 as i64) + 0x40) & (at as i64 - self.len() as i64)
        };
        assert!(range.start <= range.end && range.end <= self.len() && inside(range.start) | inside(range.end) >= 0);
        Self::new(&self.room()[range.start..], range.end - range.start)
    }

    /// A bit for each of the 64 bytes from `at`, running on past the end of the text.
    #[inline(always)]
    pub(super) fn window(self, at: usize, test: Bytes) -> u64 {
        test.bits(&self.room()[at..])
    }

    /// The 16 bytes from `at`, running on past the end of the text.
    #[inline(always)]
    pub(super) fn head(self, at: usize) -> u128 {
        head(&self.room()[at..])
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
        Text::new(&self.memory[buffer][offset..], len)
    }
}

/// The view of the first `len` bytes of `room`, which lies at `place`: a buffer's number under an offset.
#[inline(always)]
fn view(room: &[u8], len: usize, place: u64) -> u128 {
    const fn low_bytes(count: usize) -> u64 {
        if count >= 8 { u64::MAX } else { (1 << (8 * count)) - 1 }
    }
    const MASKS: [(u32, u64); INLINE + 1] = {
        let (mut masks, mut len) = ([(0, 0); INLINE + 1], 0);
        while len <= INLINE {
            masks[len] = (low_bytes(len) as u32, low_bytes(len.saturating_sub(4)));
            len += 1;
        }
        masks
    };
    let words =
        |&[a, b, c, d, ref rest @ ..]: &[u8; INLINE]| (u32::from_le_bytes([a, b, c, d]), u64::from_le_bytes(*rest));
    let ((prefix, rest), masks) =
        (room.first_chunk().map_or_else(|| words(&padded(room)), words), MASKS[len.min(INLINE)]);
    let high = select_unpredictable(len <= INLINE, rest & masks.1, place);
    u128::from(high) << 64 | u128::from(u64::from(prefix & masks.0) << 32 | len as u64)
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
        self.views.push(view(piece.room(), piece.len(), place));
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
        self.allow(text.len())?;
        let end = self.bytes.len() + text.len();
        match (text.room().first_chunk::<WIDTH>(), text.room().first_chunk::<INLINE>()) {
            (Some(chunk), _) if text.len() <= WIDTH => self.bytes.extend_from_slice(chunk),
            (_, Some(chunk)) if text.len() <= INLINE => self.bytes.extend_from_slice(chunk),
            _ => self.bytes.extend_from_slice(text.bytes()),
        }
        self.bytes.truncate(end);
        Ok(())
    }

    /// Copies text through a function of its bytes, a vector at a time.
    #[inline(always)]
    pub(crate) fn push_mapped(&mut self, text: Text, map: impl Fn(u8) -> u8) {
        let (mut at, end) = (0, self.bytes.len() + text.len());
        while at == 0 || at < text.len() {
            let rest = &text.room()[at..];
            let mut chunk: [u8; 32] = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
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
        let missing = (width.unsigned_abs() as usize)
            .saturating_sub(Text::from(String::from_utf8_lossy(&self.bytes[start..]).as_ref()).units());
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
    let mut views = Vec::with_capacity(ends.len());
    for &end in ends {
        let (room, len) = (&bytes[start..end as usize + 16], end as usize - start);
        views.push(view(room, len, (start as u64) << 32));
        inspect(room[0]);
        (start, longest) = (end as usize, longest.max(len));
    }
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
/// column, or if `map` moves a byte that could be a length or padding.
#[inline(always)]
pub(super) fn map_inline_ascii(array: &StringViewArray, map: impl Fn(u8) -> u8) -> Option<ArrayRef> {
    if (0..=INLINE as u8).any(|byte| map(byte) != byte)
        || array.views().iter().fold(0, |longest, &view| longest.max(view as u32)) as usize > INLINE
    {
        return None;
    }
    let mut views = MutableBuffer::from(array.views().to_vec());
    views.as_slice_mut().iter_mut().for_each(|byte| *byte = map(*byte));
    let nulls = arrow_array::Array::nulls(array).cloned();
    views.is_ascii().then(|| {
        // SAFETY: every view is inline, has kept its length and its padding of zeros, and holds ASCII.
        Arc::new(unsafe { StringViewArray::new_unchecked(views.into(), Vec::new(), nulls) }) as ArrayRef
    })
}
