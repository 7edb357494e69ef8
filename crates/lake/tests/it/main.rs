mod commit;
mod file_sets;
mod tables;

use std::path::{Path, PathBuf};

use towada_lake::{Lake, Mount};

struct Root {
    _folder: tempfile::TempDir,
    /// Holds `lake`, which is the root, and `far`, which is mounted at `adl://acct/`.
    base: PathBuf,
    lake: Lake,
}

impl Root {
    fn with_files(names: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        ["lake", "far"].iter().for_each(|name| std::fs::create_dir(base.join(name)).unwrap());
        names.iter().for_each(|name| write(&base.join(name), "old"));
        let lake =
            Lake::open(&base.join("lake"), vec![Mount { prefix: "adl://acct/".to_owned(), folder: base.join("far") }])
                .unwrap();
        Self { _folder: folder, base, lake }
    }
}

fn write(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}
