//! Scripts in folders. Those in `well_formed` must parse. Each in `diagnostics` has its messages pinned in a `.txt`
//! file beside it, which `TOWADA_BLESS=1` rewrites.

use std::fs;
use std::path::{Path, PathBuf};

use towada_ir::{Cause, Diagnostic};

use crate::compile;

pub(crate) fn scripts(folder: &str) -> Vec<(PathBuf, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(folder);
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().unwrap() == "usql");
    paths.sort();
    assert!(!paths.is_empty());
    paths.into_iter().map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn render(source: &str, diagnostic: &Diagnostic) -> String {
    let span = diagnostic.span.expect("a diagnostic of a script has a place");
    let line = source[..span.start as usize].matches('\n').count() + 1;
    let kind = match &diagnostic.cause {
        _ if !diagnostic.is_error() => "warning".to_owned(),
        Cause::Fault | Cause::Raised => "error".to_owned(),
        Cause::Needs(what) => format!("needs {what}"),
        Cause::Unsupported(what) => format!("unsupported {what}"),
    };
    let place = source[span.range()].lines().next().unwrap_or_default();
    format!("{line}: {place}\n    {kind}: {}\n", diagnostic.to_string().replace('\n', "\n    "))
}

#[test]
fn well_formed_scripts_parse() {
    for (path, source) in scripts("well_formed") {
        let (statements, diagnostics) = towada_usql::syntax::parse(&source);
        let errors: String =
            diagnostics.iter().filter(|found| found.is_error()).map(|error| render(&source, error)).collect();
        assert!(errors.is_empty(), "{}\n{errors}", path.display());
        assert!(statements.is_sorted_by(|first, second| first.span.end <= second.span.start));
    }
}

#[test]
fn diagnostics_are_as_pinned() {
    for (path, source) in scripts("diagnostics") {
        let found: String = compile(&source).diagnostics.iter().map(|found| render(&source, found)).collect();
        if std::env::var_os("TOWADA_BLESS").is_some() {
            fs::write(path.with_extension("txt"), &found).unwrap();
        }
        assert!(found == fs::read_to_string(path.with_extension("txt")).unwrap(), "{} gives\n{found}", path.display());
    }
}
