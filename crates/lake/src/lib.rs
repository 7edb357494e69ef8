//! What jobs read and write: paths under the root and its mounts, file sets, the catalog and its tables, and
//! all-or-nothing commits.

mod commit;
mod file_set;
mod log;
mod path_value;
mod paths;
mod pattern;
mod tables;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use towada_ir::catalog::Catalog;
use towada_ir::{Diagnostic, FileInfo, Host, Result};
use towada_storage::Location;

pub use commit::{Outcome, StagedFile, Staging, Work, start_writeback};
pub use file_set::Listed;
pub use path_value::{spell_path, spell_value};
pub use tables::{Bucket, DataFile, StagedData};

/// The folder under the root that is towada's own.
const RESERVED: &str = "_towada";

/// The root's settings. It can hold mounts, so a script that could write it could reach any folder.
pub const CONFIG_FILE: &str = "towada.toml";

/// A root, and the mounts that reach beyond it. A script's paths lead nowhere else.
pub struct Lake {
    /// With symbolic links resolved, as every location here has.
    root: Location,
    /// Each prefix and its place, the longest prefix first.
    mounts: Vec<(String, Location)>,
    /// The local folder that holds a folder of staged files for each running job.
    jobs: PathBuf,
    /// How long files outlive the commit that took them out of a table.
    grace: Duration,
    /// The catalog that jobs are compiled against and read.
    snapshot: Mutex<Option<Arc<log::Snapshot>>>,
    /// The folders of staged files that this process has made. It is locked throughout a commit.
    staged: Mutex<Vec<PathBuf>>,
    on_step: Box<dyn Fn() + Send + Sync>,
}

/// Paths that start with the prefix lie in the folder, which may be a store's URL.
#[derive(Clone, Debug)]
pub struct Mount {
    pub prefix: String,
    pub folder: PathBuf,
}

impl Lake {
    /// Of two mounts with one prefix, the first holds.
    pub fn open(root: &Path, mounts: Vec<Mount>) -> Result<Self> {
        let mount = |Mount { prefix, folder }| Ok((paths::mount_prefix(&prefix), place(&folder, "mount")?));
        let mut mounts = mounts.into_iter().map(mount).collect::<Result<Vec<_>>>()?;
        mounts.sort_by_key(|mount| std::cmp::Reverse(mount.0.len()));
        let root = place(root, "root")?;
        Ok(Self {
            jobs: root
                .as_local()
                .map_or_else(|| staging_under(&std::env::temp_dir()), |root| root.join(RESERVED).join("jobs")),
            root,
            mounts,
            grace: Duration::from_hours(7 * 24),
            snapshot: Mutex::default(),
            staged: Mutex::default(),
            on_step: Box::new(|| ()),
        })
    }

    /// Sets how long files that have left a table are kept for the jobs that may still be reading them.
    #[must_use]
    pub fn with_grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// Sets where files are staged for a root that is in a store.
    #[must_use]
    pub fn with_temp_dir(self, folder: &Path) -> Self {
        if self.root.as_local().is_some() { self } else { Self { jobs: staging_under(folder), ..self } }
    }

    /// Calls `probe` after each step of a commit, which lets a test see every state that a crash could leave.
    #[must_use]
    pub fn with_probe(self, probe: impl Fn() + Send + Sync + 'static) -> Self {
        Self { on_step: Box::new(probe), ..self }
    }

    fn own(&self, names: &str) -> Location {
        self.root.join(RESERVED).join(names)
    }
}

fn staging_under(temp_dir: &Path) -> PathBuf {
    temp_dir.join(format!("towada-{}", rustix::process::getuid().as_raw())).join("jobs")
}

/// No lock here guards an invariant that a panic could break.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn place(folder: &Path, what: &str) -> Result<Location> {
    let resolved = Location::parse(folder).and_then(|location| match location {
        Location::Local(path) if path.metadata()?.is_dir() => path.canonicalize().map(Location::Local),
        Location::Local(_) => Err(ErrorKind::NotADirectory.into()),
        remote => Ok(remote),
    });
    resolved.map_err(|error| Diagnostic::io(&format!("open the {what}"), folder.display(), &error))
}

impl Host for Lake {
    fn file(&self, path: &str) -> Result<Option<FileInfo>> {
        match self.resolve(path)?.status() {
            Ok(status) => {
                Ok(Some(FileInfo { length: status.length, created: status.created, modified: status.modified }))
            }
            Err(error) if paths::is_absence(&error) || error.kind() == ErrorKind::IsADirectory => Ok(None),
            Err(error) => Err(Diagnostic::io("read", path, &error)),
        }
    }

    fn catalog(&self) -> Result<Arc<Catalog>> {
        Ok(self.snapshot()?.catalog.clone())
    }
}
