//! What a front end may ask of the world while it compiles.

use std::sync::Arc;
use std::time::SystemTime;

use crate::Result;
use crate::catalog::Catalog;

pub trait Host {
    /// The file at a script's path, or `None` when it is absent or a folder. A path outside the root is an error,
    /// and one under a prefix that has no mount is a [`Cause::Needs`](crate::Cause::Needs).
    fn file(&self, path: &str) -> Result<Option<FileInfo>>;

    /// The catalog as it was before the job. It is read on first use, so a script that needs none pays nothing.
    fn catalog(&self) -> Result<Arc<Catalog>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileInfo {
    pub length: u64,
    pub created: SystemTime,
    pub modified: SystemTime,
}
