//! A job's files and changes appear all together or not at all, even across a crash.
//!
//! Everything is first staged, and a commit is then a list of *moves*, recorded before the first is made so that the
//! next job can finish them. On a disk, commits take turns under a lock, and the log's new entry is the last move. A
//! store has no locks: there the entry comes first, settles whose turn it is, and is itself the record of the moves.

mod local;
mod moves;
mod remote;
mod staging;
mod sync;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::SystemTime;

use towada_ir::Result;
use towada_ir::catalog::{Change, Id};
use towada_storage::Location;

pub(crate) use moves::{Move, side_by_side};
pub use staging::Staging;
pub(crate) use staging::is_staging_folder;
pub use sync::start_writeback;

use crate::StagedData;
use crate::log::{self, Entry, Snapshot};

/// All that a job has done.
#[derive(Default)]
pub struct Work<'a> {
    pub files: Vec<StagedFile>,
    pub changes: &'a [Change],
    pub data: Vec<StagedData>,
    pub tables_read: HashSet<Id>,
}

pub struct StagedFile {
    pub staged: PathBuf,
    pub target: Location,
    /// The target as the script names it.
    pub name: String,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Committed,
    /// Nothing has changed, because another job first changed this, which the job relied on.
    Conflict(String),
}

impl Staging<'_> {
    /// On an error nothing has changed, unless the message says that the commit will be finished.
    pub fn commit(mut self, work: &Work<'_>) -> Result<Outcome> {
        match self.lake.root {
            Location::Local(_) => self.commit_on_disk(work),
            Location::Remote(_) => self.commit_in_store(work),
        }
    }
}

fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as i64)
}

/// The checkpoint to write after an entry of this many bytes, if one is due.
fn checkpoint(mut latest: Snapshot, entry: Entry, entry_bytes: usize) -> Option<Vec<u8>> {
    const LARGE_ENTRY: usize = 32 << 10;
    latest
        .apply(entry)
        .ok()
        .filter(|()| latest.commits.is_multiple_of(log::CHECKPOINT_INTERVAL) || entry_bytes > LARGE_ENTRY)?;
    log::encode(&latest).ok()
}
