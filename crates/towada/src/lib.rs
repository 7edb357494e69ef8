//! Runs U-SQL scripts unchanged.
//!
//! [`Script`] is a script's text, and [`Session`] compiles and runs scripts against one root. Call both on a thread
//! with a stack of [`STACK_BYTES`].

mod config;
mod script;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

pub use script::{Language, Position, Script};
pub use towada_engine::{Monitor, Resources};
pub use towada_ir::limits::STACK_BYTES;
pub use towada_ir::{Cause, Diagnostic, Job, Result, Severity};
pub use towada_lake::Mount;

use config::Config;
use towada_ir::Settings;
use towada_lake::Lake;

/// What is left out here comes from `towada.toml` in the root.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub root: PathBuf,
    pub mounts: Vec<Mount>,
    pub time_zone: Option<String>,
    pub parameters: Vec<(String, String)>,
}

pub struct Session {
    lake: Lake,
    settings: Settings,
    parameters: Vec<(String, String)>,
}

pub struct Compiled {
    /// The optimised job, unless there is an error among the diagnostics.
    pub job: Option<Job>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Session {
    /// The job's clock is read here, once.
    pub fn open(Options { root, mut mounts, time_zone, parameters }: Options) -> Result<Self> {
        let config = Config::read(&root)?;
        mounts.extend(config.mounts.into_iter().map(|(prefix, folder)| Mount { prefix, folder: root.join(folder) }));
        let settings = Settings {
            time_zone: time_zone.or(config.time_zone).unwrap_or_else(|| Settings::default().time_zone),
            start_micros: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as i64),
        };
        towada_values::Zone::new(&settings.time_zone).map_err(|error| Diagnostic::error(error.message))?;
        Ok(Self { lake: Lake::open(&root, mounts)?, settings, parameters })
    }

    pub fn lake(&self) -> &Lake {
        &self.lake
    }

    /// Changes nothing.
    pub fn compile(&self, script: &Script) -> Compiled {
        if script.language != Language::Usql {
            return Compiled { job: None, diagnostics: vec![Diagnostic::unsupported(script.language.title())] };
        }
        let options = towada_usql::Options {
            settings: self.settings.clone(),
            parameters: self.parameters.clone(),
            job_name: script.stem().to_owned(),
            database: None,
            code_behind: script.code_behind.clone(),
        };
        let compiled = towada_usql::compile(&script.text, &options, &self.lake);
        Compiled { job: compiled.job.map(towada_ir::optimise), diagnostics: compiled.diagnostics }
    }

    /// Runs a job and commits its outputs, all or none. Gives the warnings.
    pub fn run(&self, job: &Job, resources: &Resources, monitor: &Arc<Monitor>) -> Result<Vec<Diagnostic>> {
        towada_engine::run(job, &self.lake, &self.settings, resources, monitor)
    }
}
