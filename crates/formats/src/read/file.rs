//! The only code that touches an input file. It reads by position and maps nothing, so a file that shrinks gives an
//! error and never a signal.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use towada_ir::{Diagnostic, Result};

use crate::compression::Compression;

/// A file as it was listed. It is read only to that length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputFile {
    pub path: PathBuf,
    /// For messages.
    pub name: String,
    pub length: u64,
    pub modified: SystemTime,
}

impl InputFile {
    /// By the name that the script knows, since the path may be the target of a link.
    pub(super) fn compression(&self) -> Option<Compression> {
        Compression::of(&self.name).or_else(|| Compression::of(&self.path.to_string_lossy()))
    }
}

/// A hash of samples of each large file, from when it was first opened. It tells a file that has grown from one
/// that was rewritten longer.
#[derive(Default)]
pub(super) struct Fingerprints(Mutex<HashMap<PathBuf, u64>>);

/// A file up to this size is taken in one read.
const SMALL_FILE: u64 = super::BLOCK_BYTES as u64;

pub(super) struct OpenFile {
    pub(super) listed: InputFile,
    handle: File,
    fingerprint: Option<u64>,
}

impl OpenFile {
    pub(super) fn open(listed: &InputFile, fingerprints: &Fingerprints) -> Result<Self> {
        let handle = File::open(&listed.path).map_err(|error| Diagnostic::io("read", &listed.name, &error))?;
        let mut file = Self { listed: listed.clone(), handle, fingerprint: None };
        if listed.length > SMALL_FILE {
            let fingerprint = file.take_fingerprint()?;
            let mut known = fingerprints.0.lock().unwrap_or_else(PoisonError::into_inner);
            file.fingerprint = Some(*known.entry(listed.path.clone()).or_insert(fingerprint));
        }
        Ok(file)
    }

    /// Fills the buffer from bytes that lie inside the listed length.
    pub(super) fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.handle.read_exact_at(buffer, offset).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => self.changed(),
            _ => Diagnostic::io("read", &self.listed.name, &error),
        })
    }

    fn take_fingerprint(&self) -> Result<u64> {
        let (mut sample, mut hasher) = ([0; 256], DefaultHasher::new());
        for offset in [0, self.listed.length - sample.len() as u64] {
            self.read_at(&mut sample, offset)?;
            hasher.write(&sample);
        }
        Ok(hasher.finish())
    }

    /// Fails unless the file is as it was listed, or has only grown.
    pub(super) fn check_unchanged(&self) -> Result<()> {
        let now = self.handle.metadata().map_err(|error| Diagnostic::io("read", &self.listed.name, &error))?;
        let unchanged = match now.len().cmp(&self.listed.length) {
            std::cmp::Ordering::Less => false,
            std::cmp::Ordering::Equal => now.modified().ok().is_none_or(|time| time == self.listed.modified),
            std::cmp::Ordering::Greater => {
                let replaced = now.created().is_ok_and(|time| time > self.listed.modified);
                !replaced && (self.fingerprint.is_none() || self.fingerprint == Some(self.take_fingerprint()?))
            }
        };
        if unchanged { Ok(()) } else { Err(self.changed()) }
    }

    fn changed(&self) -> Diagnostic {
        Diagnostic::error(format!("{} changed while it was being read", self.listed.name))
            .help("run the job again when nothing is writing the file")
    }
}
