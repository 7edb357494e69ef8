//! An empty folder to run `towada` in.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output};

pub(crate) struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    /// A running job may remove a file as it is listed, and that one is left out.
    pub(crate) fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let name = |path: &Path| path.strip_prefix(self.path()).unwrap().to_str().unwrap().to_owned();
        let entries = walkdir::WalkDir::new(self.path()).into_iter().flatten();
        entries.filter_map(|entry| Some((name(entry.path()), std::fs::read(entry.path()).ok()?))).collect()
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_towada"));
        command.args(args).current_dir(self.path()).env_remove("TOWADA_ROOT");
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }
}
