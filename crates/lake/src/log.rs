//! The commit log: one for the whole root, so that a job's changes to any number of tables are one commit.
//!
//! Commit N is the file `_towada/log/N.json`, which is made only if it does not exist and never changes. The
//! checkpoint beside them is the state after some commit, so opening a lake reads it and at most a few entries. Neither
//! lists a table's files: they point to manifests, which only a job that touches the table reads.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use towada_ir::catalog::{Catalog, Change, Id};
use towada_ir::{Diagnostic, Result};
use towada_storage::Location;

use crate::commit::{Move, side_by_side};
use crate::paths::is_absence;
use crate::tables::TableFiles;
use crate::{Lake, lock};

/// The version of every JSON file that the lake stores.
const FORMAT_VERSION: u32 = 1;

pub(crate) const CHECKPOINT: &str = "log/checkpoint.json";
pub(crate) const CHECKPOINT_INTERVAL: u64 = 8;

/// The lake after some commit.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// The number of commits.
    pub commits: u64,
    pub catalog: Arc<Catalog>,
    pub tables: BTreeMap<Id, TableFiles>,
    /// The number of versions of the mirror in each table folder. A table of a dropped one's name goes on from there.
    pub mirrors: BTreeMap<String, u64>,
    /// The number of commits whose garbage has been deleted.
    pub collected: u64,
    /// The last commit's moves, which may not all have been made.
    #[serde(skip)]
    pub moves: Vec<Move>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// Lets a writer whose request timed out tell whether the entry is its own.
    pub job: Option<Id>,
    /// In microseconds since 1970 UTC.
    pub time: i64,
    pub changes: Vec<Change>,
    /// The files that each changed table now has. A dropped table has none.
    pub tables: BTreeMap<Id, Option<TableFiles>>,
    pub mirrors: BTreeMap<String, u64>,
    /// The files, under `_towada`, that this commit no longer needs and earlier ones do.
    pub garbage: Vec<String>,
    pub collected: u64,
    /// In a store, where nothing can be locked, a job commits first and moves its files into place after. Whoever
    /// reads the entry finishes the moves before going on.
    pub moves: Vec<Move>,
}

pub(crate) fn entry_name(commit: u64) -> String {
    format!("log/{commit:020}.json")
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    body: T,
}

pub(crate) fn encode(body: &impl Serialize) -> Result<Vec<u8>> {
    let encoded = serde_json::to_vec(&Versioned { version: FORMAT_VERSION, body });
    encoded.map_err(|error| Diagnostic::error(format!("cannot record the commit: {error}")))
}

/// One of the lake's JSON files, if it exists.
pub(crate) fn read<T: DeserializeOwned>(location: &Location) -> Result<Option<T>> {
    let bytes = match location.read() {
        Err(error) if is_absence(&error) => return Ok(None),
        bytes => bytes.map_err(|error| Diagnostic::io("read", location, &error))?,
    };
    #[derive(Deserialize)]
    struct Version {
        version: u32,
    }
    match serde_json::from_slice::<Versioned<T>>(&bytes) {
        Ok(file) if file.version <= FORMAT_VERSION => Ok(Some(file.body)),
        parsed => Err(match serde_json::from_slice(&bytes) {
            Ok(Version { version }) if version > FORMAT_VERSION => {
                let message = format!(
                    "{location} has format version {version}, and this towada reads up to version {FORMAT_VERSION}"
                );
                Diagnostic::error(message).help("a newer towada wrote this store; upgrade to it")
            }
            _ => damaged(location, parsed.err().map_or_else(String::new, |error| error.to_string())),
        }),
    }
}

pub(crate) fn damaged(location: &Location, how: impl std::fmt::Display) -> Diagnostic {
    let cure = if location.path().ends_with(CHECKPOINT) {
        "delete it: the log has all that it holds"
    } else {
        "restore it from a backup"
    };
    Diagnostic::error(format!("{location} is damaged: {how}")).help(cure)
}

impl Snapshot {
    pub(crate) fn apply(&mut self, entry: Entry) -> Result<()> {
        for change in
            entry.changes.iter().filter(|change| !matches!(change, Change::Insert { .. } | Change::Truncate { .. }))
        {
            Arc::make_mut(&mut self.catalog).apply(change, entry.time)?;
        }
        for (id, files) in entry.tables {
            match files {
                Some(files) => self.tables.insert(id, files),
                None => self.tables.remove(&id),
            };
        }
        self.mirrors.extend(entry.mirrors);
        (self.commits, self.collected, self.moves) = (self.commits + 1, entry.collected, entry.moves);
        Ok(())
    }
}

impl Lake {
    /// The state that the job sees, which is the latest when it first asks.
    pub(crate) fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let mut held = lock(&self.snapshot);
        match &*held {
            Some(snapshot) => Ok(snapshot.clone()),
            None => Ok(held.insert(Arc::new(self.catch_up(read(&self.own(CHECKPOINT))?.unwrap_or_default())?)).clone()),
        }
    }

    /// Lets the next job see what has been committed since.
    pub fn refresh(&self) {
        *lock(&self.snapshot) = None;
    }

    pub(crate) fn catch_up(&self, mut snapshot: Snapshot) -> Result<Snapshot> {
        loop {
            let location = self.own(&entry_name(snapshot.commits));
            let Some(entry) = read(&location)? else { break };
            snapshot.apply(entry).map_err(|fault| damaged(&location, fault.message))?;
        }
        // Entries that were lost would otherwise hide the later ones, and the next commit would take their place. Those
        // can only be since the checkpoint, so a short look ahead is enough.
        let later: Vec<Location> =
            (1..=2 * CHECKPOINT_INTERVAL).map(|gap| self.own(&entry_name(snapshot.commits + gap))).collect();
        let is_absent = |entry: &Location| entry.status().map_or(Ok(()), |_| Err(()));
        let is_end = if self.root.as_local().is_some() {
            later.iter().try_for_each(is_absent)
        } else {
            side_by_side(&later, is_absent)
        };
        let next = self.own(&entry_name(snapshot.commits));
        match is_end {
            Ok(()) => Ok(snapshot),
            Err(()) if next.status().is_ok() => self.catch_up(snapshot),
            Err(()) => Err(damaged(&next, "it is missing, and later commits are not")),
        }
    }
}
