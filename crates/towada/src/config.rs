//! `towada.toml`, the settings that belong to a root.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use towada_ir::{Diagnostic, Result};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Config {
    #[serde(alias = "time_zone")]
    pub time_zone: Option<String>,
    /// Each prefix's folder, which if relative starts at the root.
    pub mounts: BTreeMap<String, PathBuf>,
}

impl Config {
    pub(crate) fn read(root: &Path) -> Result<Self> {
        let path = root.join(towada_lake::CONFIG_FILE);
        match std::fs::read(&path) {
            Ok(bytes) => toml::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|error| {
                Diagnostic::error(format!("{}: {}", path.display(), error.to_string().trim_end().replace('\n', " ")))
            }),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Self::default()),
            Err(error) => Err(Diagnostic::io("read", path.display(), &error)),
        }
    }
}
