//! Getting a file's bytes in few requests, without holding a whole row group.

use std::collections::VecDeque;
use std::ops::Range;

use bytes::Bytes;

use crate::file::OpenFile;
use crate::parquet::{Flaw, Result, ensure};

pub(super) struct Fetcher {
    pub file: OpenFile,
    pub bytes_read: u64,
}

/// Some ranges of a file, end to end.
pub(super) struct Stream {
    held: Bytes,
    fetched: VecDeque<Bytes>,
    unread: VecDeque<Range<u64>>,
    /// The least that is worth a request.
    window: u64,
}

impl Fetcher {
    pub(super) fn is_remote(&self) -> bool {
        self.file.listed.location.as_local().is_none()
    }

    pub(super) fn one(&mut self, range: Range<u64>) -> Result<Bytes> {
        Ok(self.all(&[range])?.remove(0))
    }

    /// Neighbours share a request, and all the requests are made at once.
    pub(super) fn all(&mut self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        const LARGEST_REQUEST: u64 = 8 << 20;
        ranges.iter().try_for_each(|range| self.check(range))?;
        let (gap, mut sorted) = (if self.is_remote() { 64 << 10 } else { 0 }, ranges.to_vec());
        sorted.sort_by_key(|range| range.start);
        sorted.dedup_by(|next, last| {
            let joins =
                next.start < last.end || (next.start <= last.end + gap && next.end <= last.start + LARGEST_REQUEST);
            last.end = if joins { last.end.max(next.end) } else { last.end };
            joins
        });
        let fetched = self.file.read_ranges(&sorted)?;
        self.bytes_read += fetched.iter().map(|bytes| bytes.len() as u64).sum::<u64>();
        let part = |range: &Range<u64>| {
            let index = sorted.partition_point(|request| request.start <= range.start) - 1;
            fetched[index]
                .slice((range.start - sorted[index].start) as usize..(range.end - sorted[index].start) as usize)
        };
        Ok(ranges.iter().map(part).collect())
    }

    fn check(&self, range: &Range<u64>) -> Result<()> {
        ensure(
            range.start <= range.end && range.end <= self.file.listed.status.length,
            "an offset is past the end of the file",
        )
    }

    /// A stream for each column. From a store, their first megabytes come together.
    pub(super) fn streams(&mut self, columns: Vec<Vec<Range<u64>>>) -> Result<Vec<Stream>> {
        let window =
            if self.is_remote() { ((32 << 20) / columns.len().max(1) as u64).max(256 << 10) } else { 16 << 10 };
        let (mut firsts, mut streams) = (Vec::new(), Vec::new());
        for ranges in columns {
            ranges.iter().try_for_each(|range| self.check(range))?;
            let mut stream = Stream { held: Bytes::new(), fetched: VecDeque::new(), unread: ranges.into(), window };
            let ranges = stream.next_ranges(window);
            streams.push((stream, ranges.len()));
            firsts.extend(ranges);
        }
        let mut fetched = self.all(&firsts)?.into_iter();
        Ok(streams
            .into_iter()
            .map(|(stream, count)| Stream { fetched: fetched.by_ref().take(count).collect(), ..stream })
            .collect())
    }
}

impl Stream {
    fn next_ranges(&mut self, mut bytes: u64) -> Vec<Range<u64>> {
        let mut ranges = Vec::new();
        while let Some(range) = self.unread.front_mut().filter(|_| bytes > 0) {
            let end = range.end.min(range.start + bytes);
            bytes -= end - range.start;
            ranges.push(std::mem::replace(&mut range.start, end)..end);
            self.unread.pop_front_if(|range| range.is_empty());
        }
        ranges
    }

    /// At least this many of the next bytes, or all that are left.
    pub(super) fn peek(&mut self, count: usize, fetcher: &mut Fetcher) -> Result<&[u8]> {
        if self.held.is_empty() {
            self.held = self.fetched.pop_front().unwrap_or_default();
        }
        if self.held.len() >= count || (self.fetched.is_empty() && self.unread.is_empty()) {
            return Ok(&self.held);
        }
        let mut parts = vec![std::mem::take(&mut self.held)];
        let mut have = parts[0].len();
        while let Some(next) = self.fetched.pop_front_if(|_| have < count) {
            have += next.len();
            parts.push(next);
        }
        // The header of the next page comes with this one.
        let ranges = self.next_ranges(if have < count { ((count - have) as u64 + 1024).max(self.window) } else { 0 });
        let mut joined =
            Vec::with_capacity(have + ranges.iter().map(|range| (range.end - range.start) as usize).sum::<usize>());
        parts.iter().for_each(|part| joined.extend_from_slice(part));
        if let [range] = ranges.as_slice() {
            joined.resize(have + (range.end - range.start) as usize, 0);
            fetcher.file.read_at(&mut joined[have..], range.start)?;
            fetcher.bytes_read += range.end - range.start;
        } else {
            fetcher.all(&ranges)?.iter().for_each(|part| joined.extend_from_slice(part));
        }
        self.held = joined.into();
        Ok(&self.held)
    }

    pub(super) fn take(&mut self, count: usize, fetcher: &mut Fetcher) -> Result<Bytes> {
        if self.peek(count, fetcher)?.len() < count { Err(Flaw::EndsEarly) } else { Ok(self.held.split_to(count)) }
    }
}
