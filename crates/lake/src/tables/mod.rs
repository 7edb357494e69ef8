//! The files of tables. A table's folder holds its Parquet files, the manifests that list them, and its Delta mirror.

mod edit;
mod garbage;
mod mirror;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use towada_ir::catalog::{Id, Label, Name};
use towada_ir::{Bounds, Result};
use towada_storage::Location;

use crate::{Lake, log};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TableFiles {
    /// Under `_towada`.
    folder: String,
    /// Oldest first.
    manifests: Vec<Manifest>,
}

/// Names a list of [`DataFile`]s, which never changes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Manifest {
    id: Id,
    files: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DataFile {
    pub id: Id,
    pub length: u64,
    pub rows: u64,
    /// The partition that all its rows are in.
    pub label: Label,
    pub bucket: Option<Bucket>,
    /// By stored name, for some of the columns.
    pub bounds: BTreeMap<Arc<str>, Bounds>,
}

/// The hash of these columns, by stored name, leaves the remainder `index` in every row of a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bucket {
    pub columns: Vec<Arc<str>>,
    pub index: u32,
    pub count: u32,
}

/// A table's new file, from the job's output with this number.
pub struct StagedData {
    pub output: usize,
    pub staged: PathBuf,
    pub file: DataFile,
}

impl DataFile {
    fn name(&self) -> String {
        format!("{}.parquet", self.id)
    }
}

impl Manifest {
    fn name(self) -> String {
        format!("_manifests/{}.json", self.id)
    }
}

/// A name that is safe in any path or URL stands for itself. Another keeps what it can, and gains a checksum.
fn folder_of(name: &Name) -> String {
    let part = |name: &Arc<str>| {
        let safe: String = name.chars().filter(|&c| c.is_alphanumeric() || matches!(c, '_' | '-')).take(56).collect();
        let checksum = name
            .bytes()
            .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
        match safe.as_str() {
            "" | "_delta_log" => format!("name.{checksum:016x}"),
            _ if safe == **name => safe,
            _ => format!("{safe}.{checksum:016x}"),
        }
    };
    format!("tables/{}/{}/{}", part(&name.database), part(&name.schema), part(&name.object))
}

impl Lake {
    /// A table's files as the job sees them, oldest first.
    pub fn table_files(&self, table: Id) -> Result<Vec<(Location, DataFile)>> {
        let snapshot = self.snapshot()?;
        let Some(own) = snapshot.tables.get(&table) else { return Ok(Vec::new()) };
        self.finish_moves(&snapshot.moves)?;
        let (folder, mut files) = (self.own(&own.folder), Vec::new());
        for &manifest in &own.manifests {
            files.extend(
                self.read_manifest(&own.folder, manifest)?.into_iter().map(|file| (folder.join(file.name()), file)),
            );
        }
        Ok(files)
    }

    fn read_manifest(&self, folder: &str, manifest: Manifest) -> Result<Vec<DataFile>> {
        let location = self.own(folder).join(manifest.name());
        log::read(&location)?.ok_or_else(|| log::damaged(&location, "it is missing"))
    }
}
