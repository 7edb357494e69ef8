//! `towada.toml`, the settings that belong to a root.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;
use towada_ir::{Diagnostic, Result};
use towada_storage::Location;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Config {
    #[serde(alias = "time_zone")]
    pub time_zone: Option<String>,
    /// Each prefix's URL, or its folder, which if relative starts at the root.
    pub mounts: BTreeMap<String, String>,
    /// How long files outlive the commit that took them out of a table.
    pub grace_hours: Option<u32>,
}

impl Config {
    pub(crate) fn read(root: &Path) -> Result<Self> {
        let root = Location::parse(root).map_err(|error| Diagnostic::io("open the root", root.display(), &error))?;
        let path = root.join(towada_lake::CONFIG_FILE);
        match path.read() {
            Ok(bytes) => toml::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|error| {
                Diagnostic::error(format!("{}: {}", path, error.to_string().trim_end().replace('\n', " ")))
            }),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Self::default()),
            Err(error) => Err(Diagnostic::io("read", path, &error)),
        }
    }
}
