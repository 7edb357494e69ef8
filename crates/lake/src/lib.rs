//! The files that jobs read and write: paths under the root and its mounts, file sets, and all-or-nothing commits.

mod file_set;
mod path_value;
mod paths;
mod pattern;
mod staging;
mod sync;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use towada_ir::{Diagnostic, FileInfo, Host, Result};

pub use file_set::Listed;
pub use path_value::{spell_path, spell_value};
pub use staging::{StagedFile, Staging};
pub use sync::start_writeback;

/// The folder under the root that is towada's own.
const RESERVED: &str = "_towada";

/// The root's settings. It can hold mounts, so a script that could write it could reach any folder.
pub const CONFIG_FILE: &str = "towada.toml";

/// A root folder, and the mounts that reach beyond it. A script's paths lead nowhere else.
pub struct Lake {
    /// With symbolic links resolved, as every path here has.
    root: PathBuf,
    /// The longest prefix first.
    mounts: Vec<Mount>,
    /// The folders of staged files that this process has made. It is locked throughout a commit.
    staged: Mutex<Vec<PathBuf>>,
}

/// Paths that start with the prefix lie in the folder.
#[derive(Clone, Debug)]
pub struct Mount {
    pub prefix: String,
    pub folder: PathBuf,
}

impl Lake {
    /// Of two mounts with one prefix, the first holds.
    pub fn open(root: &Path, mounts: Vec<Mount>) -> Result<Self> {
        let mount = |Mount { prefix, folder }| {
            Ok(Mount { prefix: paths::mount_prefix(&prefix), folder: place(&folder, "mount")? })
        };
        let mut mounts = mounts.into_iter().map(mount).collect::<Result<Vec<_>>>()?;
        mounts.sort_by_key(|mount| std::cmp::Reverse(mount.prefix.len()));
        Ok(Self { root: place(root, "root")?, mounts, staged: Mutex::default() })
    }
}

fn place(folder: &Path, what: &str) -> Result<PathBuf> {
    if folder.to_string_lossy().contains("://") {
        let help = "copy the files to a local folder, or mount the store as one";
        return Err(Diagnostic::unsupported(format!("a URL as a {what}")).help(help));
    }
    let failure = |error| Diagnostic::io(&format!("open the {what}"), folder.display(), &error);
    let resolved = folder.canonicalize().map_err(failure)?;
    if resolved.is_dir() { Ok(resolved) } else { Err(failure(std::io::ErrorKind::NotADirectory.into())) }
}

impl Host for Lake {
    fn catalog(&self) -> Result<std::sync::Arc<towada_ir::catalog::Catalog>> {
        Err(Diagnostic::unsupported("the catalog"))
    }

    fn file(&self, path: &str) -> Result<Option<FileInfo>> {
        let resolved = self.resolve(path)?;
        match resolved.metadata() {
            Ok(status) if status.is_dir() => Ok(None),
            Ok(status) => file_set::file_info(&status, path).map(Some),
            Err(error) if paths::is_absence(&error) => Ok(None),
            Err(error) => Err(Diagnostic::io("read", path, &error)),
        }
    }
}
