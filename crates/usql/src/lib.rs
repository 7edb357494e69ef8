//! The U-SQL front end: script text to a job.

pub mod syntax;

use towada_ir::{Diagnostic, Host, Job, Settings};

/// What a script is compiled with.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub settings: Settings,
    /// The names and texts of `-p NAME=TEXT`.
    pub parameters: Vec<(String, String)>,
    pub job_name: String,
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
pub fn compile(source: &str, _options: &Options, _host: &dyn Host) -> Compiled {
    let (_, mut diagnostics) = syntax::parse(source);
    diagnostics.push(Diagnostic::unsupported("binding a U-SQL script"));
    Compiled { job: None, diagnostics }
}
