//! The bytes of a stream, fetched and unpacked as they are needed, so that memory does not grow with the stripe.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::{Buf, Bytes, BytesMut};
use prost::Message;
use towada_ir::limits::DECOMPRESSION;
use towada_ir::{Diagnostic, Result};

use crate::InputFile;
use crate::file::OpenFile;
use crate::orc::codec::{Codec, HEADER_BYTES, block_header};
use crate::orc::{Decoded, Fault};

pub(super) const ENDS_EARLY: Fault = Fault::Corrupt("a stream ends early");

/// An open file, with a count of what has been read from it.
pub(super) struct Counted {
    pub file: OpenFile,
    pub bytes_read: AtomicU64,
}

/// A file, and parts of it that are already in memory.
#[derive(Clone)]
pub(super) struct Store {
    pub counted: Arc<Counted>,
    /// By offset. None lies inside another.
    pub held: Arc<[(u64, Bytes)]>,
    pub codec: Codec,
}

impl Counted {
    pub(super) fn open(file: &InputFile) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { file: OpenFile::open_exact(file)?, bytes_read: 0.into() }))
    }

    /// A file that was rewritten under a reader looks corrupt, and is not.
    pub(super) fn explain(&self, fault: Fault) -> Diagnostic {
        self.file.check_unchanged().err().unwrap_or_else(|| fault.in_file(&self.file.listed.name))
    }

    /// Appends a range that lies inside the file.
    pub(super) fn append(&self, range: Range<u64>, out: &mut BytesMut) -> Decoded<()> {
        let start = out.len();
        out.resize(start + (range.end - range.start) as usize, 0);
        self.bytes_read.fetch_add(range.end - range.start, Ordering::Relaxed);
        Ok(self.file.read_at(&mut out[start..], range.start)?)
    }
}

impl Store {
    fn held(&self, range: &Range<u64>) -> Option<Bytes> {
        let (start, bytes) = self.held[..self.held.partition_point(|part| part.0 <= range.start)].last()?;
        let inside = (range.start - start) as usize..(range.end - start) as usize;
        (inside.end <= bytes.len()).then(|| bytes.slice(inside))
    }

    /// The same file with these ranges in memory too. An object store is asked for them side by side.
    pub(super) fn holding(&self, ranges: impl Iterator<Item = Range<u64>>) -> Decoded<Self> {
        let mut ranges: Vec<_> = ranges.filter(|range| !range.is_empty() && self.held(range).is_none()).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            last.end = if touches { last.end.max(next.end) } else { last.end };
            touches
        });
        self.counted.bytes_read.fetch_add(ranges.iter().map(|range| range.end - range.start).sum(), Ordering::Relaxed);
        let parts = ranges.iter().map(|range| range.start).zip(self.counted.file.read_ranges(&ranges)?);
        let mut held: Vec<_> = parts.chain(self.held.iter().cloned()).collect();
        held.sort_by_key(|part| part.0);
        Ok(Self { held: held.into(), ..self.clone() })
    }

    pub(super) fn input(&self, range: Range<u64>) -> Input {
        let stored = Stored { store: self.clone(), rest: range.clone(), ahead: FIRST_READ };
        Input { stored, start: range.start, packed: BytesMut::new(), ready: BytesMut::new() }
    }

    /// The message that fills a range.
    pub(super) fn message<M: Message + Default>(&self, range: Range<u64>, damage: &'static str) -> Decoded<M> {
        let mut input = self.input(range.clone());
        input.stored.ahead = range.end - range.start;
        if input.peek(DECOMPRESSION.max + 1)?.len() > DECOMPRESSION.max {
            let name = &self.counted.file.listed.name;
            return Err(DECOMPRESSION.exceeded(format_args!("a footer or index of {name} is too large")).into());
        }
        M::decode(input.ready.freeze()).map_err(|_| Fault::Corrupt(damage))
    }
}

/// Reads start small, in case only a row group is wanted, and double.
const FIRST_READ: u64 = 8 << 10;
const LARGEST_READ_AHEAD: u64 = 64 << 10;

/// The bytes of a stream that have not been fetched.
struct Stored {
    store: Store,
    rest: Range<u64>,
    ahead: u64,
}

impl Stored {
    /// Extends `bytes` to the wanted length, or as far as the stream goes.
    fn extend(&mut self, bytes: &mut BytesMut, wanted: usize) -> Decoded<()> {
        if bytes.len() >= wanted || self.rest.is_empty() {
            return Ok(());
        }
        let length = ((wanted - bytes.len()) as u64).max(self.ahead).min(self.rest.end - self.rest.start);
        let range = self.rest.start..self.rest.start + length;
        (self.rest.start, self.ahead) = (range.end, LARGEST_READ_AHEAD.min(self.ahead * 2));
        match self.store.held(&range) {
            Some(held) => bytes.extend_from_slice(&held),
            None => self.store.counted.append(range, bytes)?,
        }
        Ok(())
    }
}

/// Its buffers are used again once no batch points into them.
pub(super) struct Input {
    stored: Stored,
    start: u64,
    packed: BytesMut,
    ready: BytesMut,
}

/// The numbers of a row index entry that are still to be used. Each stream takes its own from the front.
pub(super) type Positions<'a> = &'a [u64];

pub(super) fn next_position(positions: &mut Positions) -> Decoded<usize> {
    positions.split_off_first().map(|&position| position as usize).ok_or(Fault::Corrupt("a row index is too short"))
}

impl Input {
    /// The next bytes: at least as many as are wanted, unless the stream ends first.
    #[inline]
    pub(super) fn peek(&mut self, wanted: usize) -> Decoded<&[u8]> {
        if self.ready.len() < wanted && !(self.stored.rest.is_empty() && self.packed.is_empty()) {
            self.fill(wanted)?;
        }
        Ok(&self.ready)
    }

    /// Passes bytes that [`Input::peek`] gave.
    #[inline]
    pub(super) fn advance(&mut self, bytes: usize) {
        self.ready.advance(bytes);
    }

    pub(super) fn take(&mut self, bytes: usize) -> Decoded<Bytes> {
        if self.peek(bytes)?.len() < bytes { Err(ENDS_EARLY) } else { Ok(self.ready.split_to(bytes).freeze()) }
    }

    fn fill(&mut self, wanted: usize) -> Decoded<()> {
        let codec = self.stored.store.codec;
        if !codec.is_on() {
            return self.stored.extend(&mut self.ready, wanted);
        }
        let ready = &mut self.ready;
        while ready.len() < wanted && !(self.stored.rest.is_empty() && self.packed.is_empty()) {
            self.stored.extend(&mut self.packed, HEADER_BYTES)?;
            let (length, is_packed) = block_header(*self.packed.first_chunk().ok_or(ENDS_EARLY)?);
            self.stored.extend(&mut self.packed, 2 * HEADER_BYTES + length)?;
            let block = self.packed.get(HEADER_BYTES..HEADER_BYTES + length).ok_or(ENDS_EARLY)?;
            match is_packed && length > 0 {
                true => codec.unpack(block, ready)?,
                false => ready.extend_from_slice(block),
            }
            self.packed.advance(HEADER_BYTES + length);
        }
        Ok(())
    }

    pub(super) fn seek(&mut self, positions: &mut Positions) -> Decoded<()> {
        let offset = self.start.checked_add(next_position(positions)? as u64).filter(|&at| at <= self.stored.rest.end);
        self.stored.rest.start = offset.ok_or(Fault::Corrupt("a row index points past its stream"))?;
        self.stored.ahead = FIRST_READ;
        self.packed.clear();
        self.ready.clear();
        if self.stored.store.codec.is_on() {
            self.take(next_position(positions)?)?;
        }
        Ok(())
    }
}
