//! Tests of the front end alone. What a job computes is tested end to end, in the `towada` crate.

mod limits;
mod mutation;
mod programs;

use std::time::SystemTime;

use towada_ir::{FileInfo, Host, Result};
use towada_usql::{Compiled, Options};

/// A lake with every file whose path does not say `absent`.
struct Lake;

impl Host for Lake {
    fn catalog(&self) -> Result<std::sync::Arc<towada_ir::catalog::Catalog>> {
        Ok(Default::default())
    }

    fn file(&self, path: &str) -> Result<Option<FileInfo>> {
        let time = SystemTime::UNIX_EPOCH;
        Ok((!path.contains("absent")).then_some(FileInfo { length: 1, created: time, modified: time }))
    }
}

fn compile(source: &str) -> Compiled {
    towada_usql::compile(source, &Options::default(), &Lake)
}

/// Runs a test with the stack that the compiler is promised.
fn with_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(towada_ir::limits::STACK_BYTES).spawn(test).unwrap().join().unwrap();
}
