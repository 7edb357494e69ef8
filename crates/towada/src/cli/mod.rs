//! The commands and their arguments.

mod check;
mod explain;
mod preview;
mod progress;
mod report;
mod resources;
mod run;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, ValueEnum};
use towada::{Diagnostic, Job, Language, Mount, Options, Script, Session};

/// Runs U-SQL scripts unchanged.
#[derive(Parser)]
#[command(name = "towada", version)]
pub(crate) enum Command {
    /// Run a script
    #[command(after_help = "Example:\n  towada run daily.usql --root lake -p day=2024-02-29")]
    Run(run::Run),
    /// Compile scripts, or every script under a folder, and change nothing
    #[command(after_help = "Example:\n  towada check scripts/ --format json")]
    Check(check::Check),
    /// Print a script's job graph
    #[command(after_help = "Example:\n  towada explain daily.usql --root lake")]
    Explain(explain::Explain),
    /// Show a file's first rows, and an EXTRACT that reads it
    #[command(after_help = "Example:\n  towada preview input/sales.parquet")]
    Preview(preview::Preview),
}

impl Command {
    pub(crate) fn execute(self) -> ExitCode {
        let outcome = match self {
            Command::Run(run) => run.execute(),
            Command::Check(check) => check.execute(),
            Command::Explain(explain) => explain.execute(),
            Command::Preview(preview) => preview.execute(),
        };
        outcome.map_or_else(Stop::exit, |()| ExitCode::SUCCESS)
    }
}

/// Why a command did not succeed.
pub(crate) enum Stop {
    /// The script or its data is at fault, and the user has been told.
    Reported,
    Fault(Diagnostic),
    /// The command line is at fault.
    Usage(Diagnostic),
    /// Nothing reads standard output any more.
    ClosedPipe,
}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Self {
        Stop::Fault(diagnostic)
    }
}

impl Stop {
    pub(crate) fn exit(self) -> ExitCode {
        if let Stop::Fault(diagnostic) | Stop::Usage(diagnostic) = &self {
            report::show(std::slice::from_ref(diagnostic), None);
        }
        ExitCode::from(match self {
            Stop::Reported | Stop::Fault(_) => 1,
            Stop::Usage(_) => 2,
            Stop::ClosedPipe => 128 + signal_hook::consts::SIGPIPE as u8,
        })
    }
}

fn print(text: &str) -> Result<(), Stop> {
    let mut out = std::io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).map_err(|error| match error.kind() {
        ErrorKind::BrokenPipe => Stop::ClosedPipe,
        _ => Diagnostic::io("write", "standard output", &error).into(),
    })
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Args)]
struct ScriptArgs {
    /// The script; its extension gives the language
    #[arg(required_unless_present = "text")]
    script: Option<PathBuf>,
    /// The script's text, in place of a file
    #[arg(
        short = 'e',
        long = "execute",
        value_name = "TEXT",
        conflicts_with = "script",
        requires = "language",
        allow_hyphen_values = true
    )]
    text: Option<String>,
    /// The script's language, whatever its extension
    #[arg(short, long, value_name = "LANG")]
    language: Option<Language>,
}

impl ScriptArgs {
    fn read(self) -> Result<Script, Stop> {
        let Some(path) = self.script else {
            let (language, text) = self.language.zip(self.text).expect("without a file, both are required");
            return Ok(Script::new("<inline>".to_owned(), language, text));
        };
        Ok(Script::read(&path, language_of(&path, self.language)?)?)
    }
}

fn language_of(path: &std::path::Path, given: Option<Language>) -> Result<Language, Stop> {
    given.or_else(|| Language::of(path)).ok_or_else(|| {
        let message = format!("the extension of {} names no language", path.display());
        Stop::Usage(Diagnostic::error(message).help("name the language, as in -l usql"))
    })
}

/// Shows the warnings and errors, and gives the job if there are no errors.
fn compile(session: &Session, script: &Script) -> Result<Job, Stop> {
    let compiled = session.compile(script);
    report::show(&compiled.diagnostics, Some(script));
    compiled.job.ok_or(Stop::Reported)
}

#[derive(Args)]
struct SessionArgs {
    /// The folder, or the s3://, abfss:// or gs:// URL, that holds the catalog and every path in a script
    #[arg(long, value_name = "DIR_OR_URL", env = "TOWADA_ROOT", default_value = ".")]
    root: PathBuf,
    /// Where paths with a prefix such as adl://account.azuredatalakestore.net/ lie
    #[arg(long = "mount", value_name = "PREFIX=DIR_OR_URL", value_parser = pair)]
    mounts: Vec<(String, String)>,
    /// The current database [default: master]
    #[arg(short, long, value_name = "NAME")]
    database: Option<String>,
    /// A value for DECLARE EXTERNAL @NAME
    #[arg(short, long = "parameter", value_name = "NAME=VALUE", value_parser = pair)]
    parameters: Vec<(String, String)>,
    /// The zone of DateTime.Now and local times, such as Asia/Tokyo or +09:00 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    time_zone: Option<String>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected a name, `=` and a value")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl SessionArgs {
    fn open(self, temp_dir: Option<PathBuf>) -> Result<Session, Stop> {
        let mounts = self.mounts.into_iter().map(|(prefix, folder)| Mount { prefix, folder: folder.into() }).collect();
        Session::open(Options {
            root: self.root,
            mounts,
            time_zone: self.time_zone,
            parameters: self.parameters,
            database: self.database,
            temp_dir,
        })
        .map_err(Stop::Usage)
    }
}
