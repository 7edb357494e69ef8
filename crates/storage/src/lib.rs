//! Files on local disks and in object stores, behind one blocking interface.
//!
//! Every fault is an `io::Error`, with the kinds `NotFound` and `AlreadyExists` where they apply.

mod handle;
mod remote;

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use handle::{Handle, is_change};

/// A file or a folder, which need not exist.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Location {
    Local(PathBuf),
    Remote(Object),
}

/// A key in a store. It has no `/` at either end, and is empty for the top of the store.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Object {
    /// A URL up to its path, such as `s3://bucket`.
    store: Arc<str>,
    key: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub length: u64,
    pub created: SystemTime,
    pub modified: SystemTime,
    /// An object store's name for these contents.
    pub tag: Option<String>,
}

/// A name in a folder.
#[derive(Debug)]
pub struct Entry {
    pub name: std::ffi::OsString,
    pub kind: EntryKind,
}

#[derive(Debug)]
pub enum EntryKind {
    Folder,
    /// With its status, if the listing gave that for nothing.
    File(Option<Status>),
    Link,
}

impl Location {
    /// A URL of a store, or else a local path.
    pub fn parse(text: &Path) -> io::Result<Self> {
        match text.to_str().and_then(|text| text.split_once("://")) {
            Some(("file", path)) => Ok(Location::Local(path.into())),
            Some((scheme, rest)) => Object::parse(scheme, rest).map(Location::Remote),
            None => Ok(Location::Local(text.to_owned())),
        }
    }

    pub fn as_local(&self) -> Option<&Path> {
        match self {
            Location::Local(path) => Some(path),
            Location::Remote(_) => None,
        }
    }

    /// `names` has no `..`, and does not start with `/`.
    #[must_use]
    pub fn join(&self, names: impl AsRef<Path>) -> Self {
        match self {
            Location::Local(path) => Location::Local(path.join(names)),
            Location::Remote(Object { store, key }) => {
                let key = format!("{key}/{}", names.as_ref().to_string_lossy()).trim_matches('/').to_owned();
                Location::Remote(Object { store: store.clone(), key })
            }
        }
    }

    #[must_use]
    pub fn with_suffix(&self, suffix: &str) -> Self {
        let mut longer = self.clone();
        match &mut longer {
            Location::Local(path) => path.as_mut_os_string().push(suffix),
            Location::Remote(object) => object.key.push_str(suffix),
        }
        longer
    }

    /// The names that lead from `folder` to here, if this is under it.
    pub fn under(&self, folder: &Location) -> Option<&Path> {
        match (self, folder) {
            (Location::Local(path), Location::Local(folder)) => path.strip_prefix(folder).ok(),
            (Location::Remote(own), Location::Remote(folder)) if own.store == folder.store => {
                Path::new(&own.key).strip_prefix(&folder.key).ok()
            }
            _ => None,
        }
    }

    /// The path, or the key.
    pub fn path(&self) -> &Path {
        match self {
            Location::Local(path) => path,
            Location::Remote(object) => Path::new(&object.key),
        }
    }

    /// A folder is `IsADirectory` on a disk, and `NotFound` in a store.
    pub fn status(&self) -> io::Result<Status> {
        match self {
            Location::Local(path) => Status::of(&path.metadata()?),
            Location::Remote(object) => object.status(),
        }
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        match self {
            Location::Local(path) => std::fs::read(path),
            Location::Remote(object) => object.read(),
        }
    }

    /// A folder's entries, in no order. In a store, a folder that does not exist has none.
    pub fn list(&self) -> io::Result<Vec<Entry>> {
        let entry = |entry: io::Result<std::fs::DirEntry>| {
            let entry = entry?;
            Ok(Entry { name: entry.file_name(), kind: entry.file_type()?.into() })
        };
        match self {
            Location::Local(path) => path.read_dir()?.map(entry).collect(),
            Location::Remote(object) => object.list(),
        }
    }

    /// Removes a file. That there is none is no fault.
    pub fn remove(&self) -> io::Result<()> {
        let removed = match self {
            Location::Local(path) => std::fs::remove_file(path),
            Location::Remote(object) => object.remove(),
        };
        removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }
}

impl Status {
    pub fn of(metadata: &std::fs::Metadata) -> io::Result<Self> {
        if metadata.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        if !metadata.is_file() {
            return Err(io::Error::other("it is a pipe or a device, and not a regular file"));
        }
        let modified = metadata.modified()?;
        Ok(Status { length: metadata.len(), created: metadata.created().unwrap_or(modified), modified, tag: None })
    }
}

impl From<std::fs::FileType> for EntryKind {
    fn from(kind: std::fs::FileType) -> Self {
        match kind {
            _ if kind.is_dir() => EntryKind::Folder,
            _ if kind.is_symlink() => EntryKind::Link,
            _ => EntryKind::File(None),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Local(path) => path.display().fmt(f),
            Location::Remote(Object { store, key }) => write!(f, "{store}/{key}"),
        }
    }
}
