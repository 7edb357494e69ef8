//! Tests of the front end alone. What a job computes is tested end to end, in the `towada` crate.

mod catalog;
mod limits;
mod mutation;
mod programs;

use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use towada_ir::catalog::Catalog;
use towada_ir::{FileInfo, Host, Result};
use towada_usql::{Compiled, Options};

/// A lake with this catalog, and every file whose path does not say `absent`.
struct Lake(Arc<Catalog>);

static STORED: LazyLock<Lake> = LazyLock::new(|| {
    let compiled =
        towada_usql::compile(include_str!("../programs/stored.usql"), &Options::default(), &Lake(Arc::default()));
    let mut catalog = Catalog::default();
    for change in compiled.job.unwrap_or_else(|| panic!("{:?}", compiled.diagnostics)).changes {
        catalog.apply(&change, 0).unwrap();
    }
    Lake(Arc::new(catalog))
});

impl Host for Lake {
    fn catalog(&self) -> Result<Arc<Catalog>> {
        Ok(self.0.clone())
    }

    fn file(&self, path: &str) -> Result<Option<FileInfo>> {
        let time = SystemTime::UNIX_EPOCH;
        Ok((!path.contains("absent")).then_some(FileInfo { length: 1, created: time, modified: time }))
    }
}

fn compile(source: &str) -> Compiled {
    towada_usql::compile(source, &Options::default(), &*STORED)
}

/// Runs a test with the stack that the compiler is promised.
fn with_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(towada_ir::limits::STACK_BYTES).spawn(test).unwrap().join().unwrap();
}
