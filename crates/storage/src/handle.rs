//! Reading parts of one file, by position. Nothing is mapped, so a file that shrinks gives an error and never a signal.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;

use crate::remote::Pending;
use crate::{Location, Object, Status};

pub(crate) const CHANGED: io::ErrorKind = io::ErrorKind::UnexpectedEof;

/// Whether a read failed because the file is no longer as it was listed.
pub fn is_change(error: &io::Error) -> bool {
    error.kind() == CHANGED
}

pub struct Handle(Inner);

enum Inner {
    Local(File),
    Remote { object: Object, status: Status, ahead: Mutex<ReadAhead> },
}

/// A request to a store takes as long as many megabytes do, so a reader that goes forward is kept supplied.
#[derive(Default)]
struct ReadAhead {
    /// What the reader expects to go through.
    expected: Range<u64>,
    current: (u64, Bytes),
    coming: VecDeque<(u64, Pending<Bytes>)>,
}

const WINDOW_BYTES: u64 = 4 << 20;
const WINDOWS_AHEAD: usize = 3;

impl Handle {
    /// `status` is the file's when it was listed. An object that has since been replaced fails to read.
    pub fn open(location: &Location, status: &Status) -> io::Result<Self> {
        Ok(Self(match location {
            Location::Local(path) => Inner::Local(File::open(path)?),
            Location::Remote(object) => {
                Inner::Remote { object: object.clone(), status: status.clone(), ahead: Mutex::default() }
            }
        }))
    }

    /// Says that [`Handle::read_at`] is about to go through this range in order.
    pub fn expect(&self, range: Range<u64>) {
        if let Inner::Remote { ahead, status, .. } = &self.0 {
            ahead.lock().unwrap_or_else(PoisonError::into_inner).expected = range.start..range.end.min(status.length);
        }
    }

    /// Fills the buffer.
    pub fn read_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        let (object, status, ahead) = match &self.0 {
            Inner::Local(file) => return file.read_exact_at(buffer, offset),
            Inner::Remote { object, status, ahead } => (object, status, ahead),
        };
        let mut ahead = ahead.lock().unwrap_or_else(PoisonError::into_inner);
        while !buffer.is_empty() {
            let held = ahead.bytes_from(offset, buffer.len() as u64, object, status)?;
            let length = held.len().min(buffer.len());
            buffer.split_off_mut(..length).expect("the length fits").copy_from_slice(&held[..length]);
            offset += length as u64;
        }
        Ok(())
    }

    /// Several ranges, which a store is asked for side by side.
    pub fn read_ranges(&self, ranges: &[Range<u64>]) -> io::Result<Vec<Bytes>> {
        const AT_ONCE: usize = 16;
        let mut parts = Vec::with_capacity(ranges.len());
        match &self.0 {
            Inner::Local(file) => {
                for range in ranges {
                    let mut bytes = vec![0; (range.end - range.start) as usize];
                    file.read_exact_at(&mut bytes, range.start)?;
                    parts.push(bytes.into());
                }
            }
            Inner::Remote { object, status, .. } => {
                for ranges in ranges.chunks(AT_ONCE) {
                    let fetch = |range: &Range<u64>| {
                        (!range.is_empty()).then(|| object.fetch(range.clone(), status.tag.clone())).transpose()
                    };
                    for (pending, range) in
                        ranges.iter().map(fetch).collect::<io::Result<Vec<_>>>()?.into_iter().zip(ranges)
                    {
                        let bytes = pending.map_or(Ok(Bytes::new()), Pending::wait)?;
                        parts.push(
                            Some(bytes).filter(|bytes| bytes.len() as u64 == range.end - range.start).ok_or(CHANGED)?,
                        );
                    }
                }
            }
        }
        Ok(parts)
    }

    /// A local file's status now. An object's cannot change unnoticed.
    pub fn status(&self) -> io::Result<Status> {
        match &self.0 {
            Inner::Local(file) => Status::of(&file.metadata()?),
            Inner::Remote { status, .. } => Ok(status.clone()),
        }
    }
}

impl ReadAhead {
    /// At least one byte from the offset on.
    fn bytes_from(&mut self, offset: u64, wanted: u64, object: &Object, status: &Status) -> io::Result<Bytes> {
        let fetch = |range: Range<u64>| object.fetch(range, status.tag.clone());
        let within = |(start, bytes): &(u64, Bytes)| {
            offset
                .checked_sub(*start)
                .filter(|&skip| skip < bytes.len() as u64)
                .map(|skip| bytes.slice(skip as usize..))
        };
        if let Some(bytes) = within(&self.current) {
            return Ok(bytes);
        }
        if !self.expected.contains(&offset) {
            return within(&(offset, fetch(offset..offset + wanted)?.wait()?)).ok_or(CHANGED.into());
        }
        let window = offset - (offset - self.expected.start) % WINDOW_BYTES;
        if self.coming.front().is_some_and(|coming| coming.0 != window) {
            self.coming.clear();
        }
        for start in
            (window..self.expected.end).step_by(WINDOW_BYTES as usize).take(WINDOWS_AHEAD).skip(self.coming.len())
        {
            self.coming.push_back((start, fetch(start..self.expected.end.min(start + WINDOW_BYTES))?));
        }
        let (start, pending) = self.coming.pop_front().expect("the offset's window was asked for");
        self.current = (start, pending.wait()?);
        within(&self.current).ok_or(CHANGED.into())
    }
}
