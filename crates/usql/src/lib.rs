//! The U-SQL front end: script text to a job.
//!
//! [`syntax`] parses the whole language. `script` runs the statements at compile time, `query` lowers rowsets, `files`
//! lowers `EXTRACT` and `OUTPUT`, and `csharp` types and lowers scalar expressions. Lowering is plain: rewrites come
//! later. What cannot run is refused by name, and compiling goes on, so that one pass finds every cause.

mod csharp;
mod files;
mod query;
mod script;
pub mod syntax;

use towada_ir::{Diagnostic, Host, Job, Settings};

/// What a script is compiled with.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub settings: Settings,
    /// The names and texts of `-p NAME=TEXT`.
    pub parameters: Vec<(String, String)>,
    pub job_name: String,
    /// The database that the script starts in, in place of `master`.
    pub database: Option<String>,
    /// The text of `SCRIPT.cs`.
    pub code_behind: Option<String>,
}

#[derive(Debug)]
pub struct Compiled {
    /// `None` if any diagnostic is an error.
    pub job: Option<Job>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Compiles a script whose byte order mark has been removed. The thread needs [`towada_ir::limits::STACK_BYTES`].
pub fn compile(source: &str, options: &Options, host: &dyn Host) -> Compiled {
    let (statements, mut diagnostics) = syntax::parse(source);
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Compiled { job: None, diagnostics };
    }
    let (job, found) = script::lower(source, &statements, options, host);
    diagnostics.extend(found);
    Compiled { job: (!diagnostics.iter().any(Diagnostic::is_error)).then_some(job), diagnostics }
}
