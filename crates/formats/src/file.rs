//! An input file, which must stay as it was listed or only grow.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use towada_ir::{Diagnostic, Result};
use towada_storage::{Handle, Location, Status};

use crate::text::compression::Compression;

/// A file as it was listed. It is read only to that length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputFile {
    pub location: Location,
    /// For messages.
    pub name: String,
    pub status: Status,
}

impl InputFile {
    /// By the name that the script knows, since the path may be the target of a link.
    pub(crate) fn compression(&self) -> Option<Compression> {
        Compression::of(&self.name).or_else(|| Compression::of(&self.location.path().to_string_lossy()))
    }
}

/// A hash of samples of each large file, from when it was first opened. It tells a file that has grown from one
/// that was rewritten longer.
#[derive(Default)]
pub(crate) struct Fingerprints(Mutex<HashMap<Location, u64>>);

/// A file up to this size is taken in one read.
const SMALL_FILE: u64 = 256 << 10;

pub(crate) struct OpenFile {
    pub(crate) listed: InputFile,
    pub(crate) handle: Handle,
    fingerprint: Option<u64>,
    may_grow: bool,
}

impl OpenFile {
    pub(crate) fn open(listed: &InputFile, fingerprints: &Fingerprints) -> Result<Self> {
        let mut file = Self { may_grow: true, ..Self::open_exact(listed)? };
        if listed.status.length > SMALL_FILE && listed.status.tag.is_none() {
            let fingerprint = file.take_fingerprint()?;
            let mut known = fingerprints.0.lock().unwrap_or_else(PoisonError::into_inner);
            file.fingerprint = Some(*known.entry(listed.location.clone()).or_insert(fingerprint));
        }
        Ok(file)
    }

    /// For a file that cannot grow and stay valid, so that no sample of it is needed.
    pub(crate) fn open_exact(listed: &InputFile) -> Result<Self> {
        let handle = Handle::open(&listed.location, &listed.status)
            .map_err(|error| Diagnostic::io("read", &listed.name, &error))?;
        Ok(Self { listed: listed.clone(), handle, fingerprint: None, may_grow: false })
    }

    /// Fills the buffer from bytes that lie inside the listed length.
    pub(crate) fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.handle.read_at(buffer, offset).map_err(|error| self.failure(&error))
    }

    /// Several ranges inside the listed length, which a store is asked for side by side.
    pub(crate) fn read_ranges(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        self.handle.read_ranges(ranges).map_err(|error| self.failure(&error))
    }

    fn failure(&self, error: &std::io::Error) -> Diagnostic {
        match towada_storage::is_change(error) {
            true => self.changed(),
            false => Diagnostic::io("read", &self.listed.name, error),
        }
    }

    fn take_fingerprint(&self) -> Result<u64> {
        let (mut sample, mut hasher) = ([0; 256], DefaultHasher::new());
        for offset in [0, self.listed.status.length - sample.len() as u64] {
            self.read_at(&mut sample, offset)?;
            hasher.write(&sample);
        }
        Ok(hasher.finish())
    }

    /// Fails unless the file is as it was listed, or has only grown.
    pub(crate) fn check_unchanged(&self) -> Result<()> {
        let now = self.handle.status().map_err(|error| Diagnostic::io("read", &self.listed.name, &error))?;
        let unchanged = match now.length.cmp(&self.listed.status.length) {
            std::cmp::Ordering::Less => false,
            std::cmp::Ordering::Equal => now.modified == self.listed.status.modified,
            std::cmp::Ordering::Greater => {
                let replaced = now.created != now.modified && now.created > self.listed.status.modified;
                self.may_grow
                    && !replaced
                    && (self.fingerprint.is_none() || self.fingerprint == Some(self.take_fingerprint()?))
            }
        };
        if unchanged { Ok(()) } else { Err(self.changed()) }
    }

    fn changed(&self) -> Diagnostic {
        Diagnostic::error(format!("{} changed while it was being read", self.listed.name))
            .help("run the job again when nothing is writing the file")
    }
}
