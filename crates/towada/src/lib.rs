//! Runs U-SQL scripts unchanged.
//!
//! [`Script`] is a script's text, and [`Session`] compiles and runs scripts against one root. Call both on a thread
//! with a stack of [`STACK_BYTES`].

mod config;
mod script;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use script::{Language, Position, Script};
pub use towada_engine::{Monitor, Resources};
pub use towada_ir::limits::STACK_BYTES;
pub use towada_ir::{Cause, Diagnostic, Job, Result, Severity};
pub use towada_lake::Mount;

use config::Config;
use towada_engine::Ended;
use towada_ir::catalog::Catalog;
use towada_ir::{FileInfo, Host, Settings};
use towada_lake::{Lake, Outcome};

/// What is left out here comes from `towada.toml` in the root.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub root: PathBuf,
    pub mounts: Vec<Mount>,
    pub time_zone: Option<String>,
    pub parameters: Vec<(String, String)>,
    pub database: Option<String>,
    /// Where to stage the files of a root that is in an object store.
    pub temp_dir: Option<PathBuf>,
}

pub struct Session {
    lake: Lake,
    settings: Settings,
    parameters: Vec<(String, String)>,
    database: Option<String>,
}

pub struct Compiled {
    /// The optimised job, unless there is an error among the diagnostics.
    pub job: Option<Job>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Session {
    /// The job's clock is read here, once.
    pub fn open(Options { root, mut mounts, time_zone, parameters, database, temp_dir }: Options) -> Result<Self> {
        let config = Config::read(&root)?;
        let place = |folder: String| if folder.contains("://") { folder.into() } else { root.join(folder) };
        mounts.extend(config.mounts.into_iter().map(|(prefix, folder)| Mount { prefix, folder: place(folder) }));
        let settings = Settings {
            time_zone: time_zone.or(config.time_zone).unwrap_or_else(|| Settings::default().time_zone),
            start_micros: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as i64),
        };
        towada_values::Zone::new(&settings.time_zone).map_err(|error| Diagnostic::error(error.message))?;
        let lake = Lake::open(&root, mounts)?.with_temp_dir(&temp_dir.unwrap_or_else(std::env::temp_dir));
        let lake = config
            .grace_hours
            .into_iter()
            .fold(lake, |lake, hours| lake.with_grace(Duration::from_hours(hours.into())));
        Ok(Self { lake, settings, parameters, database })
    }

    pub fn lake(&self) -> &Lake {
        &self.lake
    }

    /// Changes nothing.
    pub fn compile(&self, script: &Script) -> Compiled {
        self.compile_against(script, &self.lake)
    }

    /// What is wrong with a script, apart from data files that are not there. Changes nothing.
    pub fn check(&self, script: &Script) -> Vec<Diagnostic> {
        let hopeful = self.compile_against(script, &WithEveryFile(&self.lake)).diagnostics;
        if hopeful.iter().all(|diagnostic| diagnostic.cause != Cause::Raised) {
            return hopeful;
        }
        // The script may stop itself because a file exists.
        let mut actual = self.compile(script).diagnostics;
        actual.retain(|diagnostic| !matches!(&diagnostic.cause, Cause::Needs(what) if what == "an input file"));
        actual
    }

    fn compile_against(&self, script: &Script, host: &dyn Host) -> Compiled {
        if script.language != Language::Usql {
            return Compiled { job: None, diagnostics: vec![Diagnostic::unsupported(script.language.title())] };
        }
        let options = towada_usql::Options {
            settings: self.settings.clone(),
            parameters: self.parameters.clone(),
            job_name: script.stem().to_owned(),
            database: self.database.clone(),
            code_behind: script.code_behind.clone(),
        };
        let compiled = towada_usql::compile(&script.text, &options, host);
        Compiled { job: compiled.job.map(towada_ir::optimise), diagnostics: compiled.diagnostics }
    }

    /// Runs a script's job and commits its outputs and changes, all or none. Gives the warnings.
    ///
    /// If another job first changes what this one relied on, the script is compiled and run again.
    pub fn run(
        &self,
        script: &Script,
        mut job: Job,
        resources: &Resources,
        monitor: &Arc<Monitor>,
    ) -> Result<Vec<Diagnostic>> {
        const MOST_RUNS: usize = 32;
        let mut runs = 0;
        loop {
            let ended = towada_engine::run(&job, &self.lake, &self.settings, resources, monitor);
            self.lake.refresh();
            let Ended { outcome, warnings } = ended?;
            let Outcome::Conflict(changed) = outcome else { return Ok(warnings) };
            runs += 1;
            let conflict = format!("conflict: another job changed {changed} while this one ran");
            if runs == MOST_RUNS {
                return Err(Diagnostic::error(format!("{conflict}, {runs} times over"))
                    .help("run it when fewer jobs are writing there"));
            }
            let compiled = self.compile(script);
            job = compiled.job.ok_or_else(|| {
                let fault = compiled
                    .diagnostics
                    .into_iter()
                    .find(Diagnostic::is_error)
                    .expect("there is an error when there is no job");
                Diagnostic { message: format!("{conflict}, and now {}", fault.message), ..fault }
            })?;
        }
    }
}

/// A lake in which no file is absent, so that the branches which a script takes when it has data are the ones checked.
struct WithEveryFile<'a>(&'a Lake);

impl Host for WithEveryFile<'_> {
    fn file(&self, path: &str) -> Result<Option<FileInfo>> {
        let now = SystemTime::now();
        Ok(self.0.file(path)?.or(Some(FileInfo { length: 1, created: now, modified: now })))
    }

    fn catalog(&self) -> Result<Arc<Catalog>> {
        self.0.catalog()
    }
}
